//! Which of a file's candidates serve requests, and which check it.

use super::{Candidate, LaunchError};
use lspd_config::catalog::{Role, resolve_alias};

/// `requested_ids` are from `--server`.
pub fn select_servers(candidates: &mut [Candidate], requested_ids: &[String]) {
    apply_exclusive_server(candidates);
    if !requested_ids.is_empty() {
        return candidates.iter_mut().for_each(|candidate| {
            candidate.is_selected =
                requested_ids.iter().any(|id| resolve_alias(id) == candidate.spec.id);
            (candidate.is_checker, candidate.is_configured) = (candidate.is_selected, false);
        });
    }
    apply_superseding_servers(candidates);
    let has_custom_server =
        candidates.iter().any(|candidate| candidate.spec.is_custom && is_language(candidate));
    for candidate in candidates.iter_mut() {
        candidate.is_configured &= !(has_custom_server && is_language(candidate));
        let is_chosen = candidate.is_configured || candidate.spec.role == Role::Linter;
        candidate.is_selected =
            candidate.spec.is_custom || is_chosen && candidate.applies && is_eligible(candidate);
        candidate.is_checker = candidate.is_selected;
    }
    let has_configured_checker =
        candidates.iter().any(|candidate| candidate.is_configured && candidate.launch.is_ok());
    if !candidates.iter().any(|candidate| candidate.is_selected && is_language(candidate)) {
        // If none can run, select the one with the most actionable launch error.
        let get_rank = |candidate: &&mut Candidate| match candidate.launch {
            _ if is_eligible(candidate) => 0,
            _ if candidate.is_configured => 1,
            Err(LaunchError::Untrusted(_)) => 2,
            _ => 3,
        };
        if let Some(best) =
            candidates.iter_mut().filter(|candidate| is_language(candidate)).min_by_key(get_rank)
        {
            (best.is_selected, best.is_checker) = (true, !has_configured_checker);
        }
    }
    // Where another configured checker runs, one that cannot is only noted.
    for candidate in candidates.iter_mut().filter(|candidate| candidate.is_configured) {
        candidate.is_checker |= !has_configured_checker;
        if let Err(error) = &mut candidate.launch {
            error.add_prefix(&format!(
                "the project is configured for `{}`, but ",
                candidate.spec.id
            ));
        }
    }
}

fn is_eligible(candidate: &Candidate) -> bool {
    candidate.spec.is_required || candidate.launch.is_ok()
}

fn is_language(candidate: &Candidate) -> bool {
    candidate.spec.role == Role::Language && candidate.applies
}

/// basedpyright replaces pyright where the project configures it, or where only it is installed.
fn apply_superseding_servers(candidates: &mut [Candidate]) {
    for index in 0..candidates.len() {
        let superseded = candidates[index].spec.supersedes.as_ref().and_then(|id| {
            candidates.iter().position(|other| other.spec.id == *id && other.is_configured)
        });
        let Some(superseded) = superseded else { continue };
        let is_only_one = is_eligible(&candidates[index]) && !is_eligible(&candidates[superseded]);
        if candidates[index].is_configured || is_only_one {
            (candidates[index].is_configured, candidates[superseded].is_configured) = (true, false);
        }
    }
}

/// A Deno project gets no TypeScript server, but an npm package below it does.
fn apply_exclusive_server(candidates: &mut [Candidate]) {
    let Some(index) =
        candidates.iter().position(|candidate| candidate.spec.exclusive && candidate.applies)
    else {
        return;
    };
    let exclusive_root = candidates[index].root.dir.clone();
    let is_excludable = |candidate: &Candidate| {
        candidate.spec.role == Role::Language
            && !candidate.spec.exclusive
            && !candidate.spec.is_custom
    };
    let is_nested = |candidate: &Candidate| {
        candidate.root.marker.is_some()
            && candidate.root.dir.starts_with(&exclusive_root)
            && candidate.root.dir != exclusive_root
    };
    match candidates.iter().any(|candidate| is_excludable(candidate) && is_nested(candidate)) {
        true => candidates[index].applies = false,
        false => candidates
            .iter_mut()
            .filter(|candidate| is_excludable(candidate))
            .for_each(|candidate| candidate.applies = false),
    }
}

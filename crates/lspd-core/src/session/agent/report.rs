//! Selects what one listener receives from the results of its projects' checks.

use super::{
    AgentRequest, AgentSession,
    attribution::{Attribution, Authorship, TrackedError},
    check_job::CheckResult,
    state_file::SessionRecord,
};
use crate::request::RequestContext;
use lspd_api::{NewDiagnostics, NewDiagnosticsAnswer};
use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

const DEFAULT_LIMIT: usize = 10;
const AUTHORSHIP_NOTES: [(Authorship, &str); 2] = [
    (Authorship::Possible, "another agent or the user may have caused"),
    (Authorship::Earlier, "changes that are older than this session, and not committed, caused"),
];

impl AgentRequest<'_> {
    /// `notes` are each reported once. `finished` is false if the wait for a check timed out.
    pub(super) fn build_answer(
        &self,
        session: &mut AgentSession,
        context: &RequestContext,
        request: &NewDiagnostics,
        mut notes: Vec<String>,
        finished: bool,
    ) -> NewDiagnosticsAnswer {
        let directories = session.record.get_listener(self.agent.listener).projects.clone();
        let is_done = session.list_checks(&directories).all(|(_, check)| check.is_done());
        let results: Vec<_> = session
            .list_checks(&directories)
            .map(|(it, check)| (it.clone(), check.get_result()))
            .collect();
        let record = &mut session.record;
        let (mut errors, authorship) = self.select_errors(record, &results, request.ends_turn);
        let is_open = |error: &&TrackedError| authorship[&error.key] != Authorship::Earlier;
        let open = errors.iter().copied().filter(is_open).count();
        let reasons: Vec<_> = results.iter().flat_map(|(_, it)| &it.incomplete_reasons).collect();
        let is_exhaustive = results.iter().all(|(_, result)| result.is_exhaustive);
        let listener = record.get_listener(self.agent.listener);
        if is_exhaustive {
            listener.retain_open(&errors, &reasons);
        }

        let mut answer = NewDiagnosticsAnswer { open, finished, ..NewDiagnosticsAnswer::default() };
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        errors.retain(|error| !error.is_outdated);
        let selected = if request.ends_turn {
            errors.retain(is_open);
            listener.take_reminders(&errors, limit)
        } else {
            notes.extend(results.iter().flat_map(|(_, it)| it.setup_problems.iter().cloned()));
            answer.notes = listener.take_unreported_notes(notes);
            answer.notes.extend(listener.take_unreported_reasons(&reasons));
            answer.caught_up = listener.is_waiting && is_done;
            listener.take_unreported_errors(&errors, limit)
        };
        listener.is_waiting = (listener.is_waiting || !finished) && !is_done;
        answer.all_fixed =
            listener.has_open_errors && open == 0 && is_exhaustive && reasons.is_empty();
        listener.has_open_errors =
            listener.has_open_errors && !answer.all_fixed || selected.iter().any(is_open);

        for (expected, note) in AUTHORSHIP_NOTES {
            let spans = selected
                .iter()
                .filter(|it| authorship[&it.key] == expected)
                .map(|it| &it.diagnostic.span);
            let mut locations: Vec<_> = spans
                .map(|span| format!("{}:{}", context.paths.display_path(&span.path), span.line))
                .collect();
            locations.dedup();
            answer.notes.extend(
                (!locations.is_empty()).then(|| format!("{note} {}", locations.join(", "))),
            );
        }
        answer.base = selected.first().and_then(|first| {
            let directory =
                directories.iter().rfind(|it| first.diagnostic.span.path.starts_with(it))?;
            record.bases.get(directory)?.clone()
        });
        answer.items = selected.iter().map(|error| error.diagnostic.clone()).collect();
        context.paths.map_to_client(&mut answer.items);
        answer
    }

    /// The errors that concern the listener, and the authorship of each by its key. Broken callers
    /// come first, because the agent has just seen the files that it edited.
    fn select_errors<'r>(
        &self,
        record: &mut SessionRecord,
        results: &'r [(PathBuf, Arc<CheckResult>)],
        ends_turn: bool,
    ) -> (Vec<&'r TrackedError>, HashMap<u64, Authorship>) {
        let (mut errors, mut authorship_by_key) = (Vec::new(), HashMap::new());
        let is_subagent = self.agent.listener.is_some();
        for (directory, result) in results {
            let stored = &mut record.projects.entry(directory.clone()).or_default().authorship;
            if result.is_exhaustive {
                let keys: HashSet<_> = result.errors.iter().map(|error| error.key).collect();
                // An older error that `git stash` removes for a while is still not the session's.
                stored.retain(|key, it| keys.contains(key) || *it == Authorship::Earlier);
            }
            let mut attribution = Attribution::new(self.edit_log, directory, self.agent, ends_turn);
            for error in &result.errors {
                let previous = stored.get(&error.key).copied();
                let Some(authorship) = attribution.attribute_error(error, previous) else {
                    continue;
                };
                stored.insert(error.key, authorship);
                let is_foreign = authorship == Authorship::Other
                    || is_subagent && attribution.is_from_other_listener(error);
                if !is_foreign && authorship_by_key.insert(error.key, authorship).is_none() {
                    errors.push(error);
                }
            }
        }
        // A subagent is not kept running for what only its parent has been given.
        if is_subagent && ends_turn {
            errors.retain(|error| {
                record.get_listener(self.agent.listener).has_received(error)
                    || !record.get_listener(None).has_received(error)
            });
        }
        errors.sort_by_cached_key(|error| {
            let is_earlier = authorship_by_key[&error.key] == Authorship::Earlier;
            (is_earlier, error.cause.files.contains_key(&error.diagnostic.span.path))
        });
        (errors, authorship_by_key)
    }
}

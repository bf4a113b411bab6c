//! Selects the server for a request, and waits for its index.

use crate::{
    instance::ServerInstance,
    request::RequestContext,
    routing::{Candidate, LaunchConfig, Route},
};
use lspd_base::{Error, Result};
use lspd_config::catalog::{Feature, ReadinessSignal};
use std::{path::Path, sync::Arc};

/// What an operation requires of a server.
pub struct RequiredCapability {
    /// For messages: "`pyright` has no …".
    pub description: &'static str,
    pub feature: Feature,
    pub capability_key: &'static str,
    pub method: &'static str,
    /// The request covers the whole project, so the server must have indexed all of it.
    pub searches_project: bool,
}

/// A dependency's file is routed to the running server of the caller's project, if there is one.
pub fn select_launch(
    context: &RequestContext,
    candidate: &Candidate,
    file: &Path,
) -> Result<Arc<LaunchConfig>> {
    let is_dependency =
        !file.starts_with(&candidate.root.project) && candidate.root.marker.is_none();
    let running = is_dependency
        .then(|| context.servers.pool.list_slots())
        .into_iter()
        .flatten()
        .map(|slot| slot.launch.clone());
    let mut running = running.filter(|launch| {
        launch.spec.id == candidate.spec.id
            && launch.root.dir.starts_with(context.project.get_root())
    });
    running.next().map_or_else(|| context.coverage.require_launch(candidate).cloned(), Ok)
}

/// Waits for the index for most of the remaining time, after which the answer is `partial`.
pub async fn wait_for_index(
    context: &RequestContext,
    server: &Arc<ServerInstance>,
    file: &Path,
    requirement: &RequiredCapability,
) -> Result<()> {
    let launch = &server.launch;
    if requirement.searches_project {
        server.adapter.prepare_search(server).await?;
    }
    if !matches!(requirement.feature, Feature::Outline | Feature::Format)
        && let Some(reason) = launch.explain_guessed_flags(file)
    {
        let note = launch.describe_guessed_flags(&context.paths.display_path(file), &reason);
        context.coverage.mark_server_incomplete(launch, note);
    }
    let finds_definitions_by_index = requirement.feature == Feature::Navigation
        && matches!(launch.spec.readiness, ReadinessSignal::Indexed | ReadinessSignal::Idle);
    if requirement.searches_project
        || finds_definitions_by_index
        || launch.spec.readiness == ReadinessSignal::Quiescent
    {
        match tokio::time::timeout_at(
            context.deadline.after_fraction(0.8),
            server.start_and_wait_for_index(file),
        )
        .await
        {
            Ok(indexed) => indexed?,
            Err(_) => context
                .coverage
                .mark_server_incomplete(launch, format!("`{}` is still indexing", server.id())),
        }
    }
    if requirement.searches_project && launch.root.is_single_file {
        context.coverage.mark_server_incomplete(
            launch,
            format!(
                "{} is outside any project, so other files were not searched",
                context.paths.display_path(file)
            ),
        );
    }
    if let Some(error) = server.client.state.borrow().project_error.as_ref() {
        context.coverage.mark_server_incomplete(
            launch,
            format!("`{}` reported: {}", server.id(), error.trim()),
        );
    }
    Ok(())
}

/// Names the missing capability and a server that has it, so that it is not mistaken for an empty
/// result. `attempted_ids` are known to lack it.
pub fn build_unsupported_error(
    context: &RequestContext,
    route: &Route,
    file: &Path,
    requirement: &RequiredCapability,
    attempted_ids: &[&String],
) -> Error {
    let selected_ids: Vec<_> =
        route.get_selected().map(|candidate| candidate.spec.id.as_str()).collect();
    if selected_ids.is_empty() {
        return Error::Unavailable(format!(
            "{}: {}",
            context.paths.display_path(file),
            route.explain_unsupported(file, &context.project.routing.requested_servers)
        ));
    }
    let mut alternatives = route
        .candidates
        .iter()
        .filter(|other| !other.is_selected && !attempted_ids.contains(&&other.spec.id));
    let summary = format!("`{}` has no {}", selected_ids.join("`, `"), requirement.description);
    let hint = match alternatives
        .find(|other| !other.spec.unsupported_features.contains(&requirement.feature))
    {
        Some(Candidate { spec, launch: Ok(_), .. }) => {
            format!("`{0}` supports it: add `--server {0}`", spec.id)
        }
        Some(Candidate { spec, launch: Err(launch_error), .. }) => {
            let prefix = format!("{summary}; `{}` supports it, but ", spec.id);
            return Error::CannotStart(launch_error.to_note().with_prefix(&prefix).into());
        }
        None => "no other known server supports it".into(),
    };
    Error::Unavailable(format!("{summary}; {hint}"))
}

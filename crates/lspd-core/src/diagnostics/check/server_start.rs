//! Starts the server of an edited file early. That file is always checked, so a cold server can load
//! it while `check --new` routes the other files and finds the affected ones.

use super::{CheckPlan, MAX_CONCURRENT_SERVERS};
use crate::{
    diagnostics::{CacheReuse, changes::ChangeTracker, snapshot_check::SnapshotCheck},
    instance::{DiagnosticsByFile, Overlay},
    request::{ProgressTracker, RequestContext},
    routing::LaunchConfig,
};
use futures_util::future::join_all;
use lspd_base::{Result, fs::TrackedFs};
use std::{path::PathBuf, sync::Arc};

/// If `paths` is a whole checkout in which no server runs, starts those of its first edited files.
/// The check itself reports any error.
pub async fn start_first_servers(
    context: &RequestContext,
    tracker: &ChangeTracker,
    paths: &[PathBuf],
    revision: Option<&str>,
) -> Result<()> {
    let [checkout] = paths else { return Ok(()) };
    if context.servers.pool.has_server_below(checkout)
        || !context.project.routing.requested_servers.is_empty()
        || TrackedFs::default().find_checkout(checkout).as_ref() != Some(checkout)
    {
        return Ok(());
    }
    let context = &context.fork(context.deadline.expires_at);
    let Some(commit) = tracker.resolve_base(context, checkout, revision).await? else {
        return Ok(());
    };
    let changes = tracker.find_changes(context, &commit, &Overlay::EMPTY);
    let changes = context.deadline.run("comparing with the base commit", changes).await?;
    let inventory = context.project.list_files(checkout).await?;
    let is_checked = |file: &&PathBuf| inventory.checked_files.binary_search(file).is_ok();
    let edited_files = changes.snapshot.contents.keys().filter(is_checked);
    let edited_files = edited_files.take(MAX_CONCURRENT_SERVERS).cloned().collect();
    let plan = CheckPlan::from_files(context, &edited_files).await?;
    join_all(plan.batches.iter().map(|it| start_server(context, &it.launch, it.files.first())))
        .await;
    Ok(())
}

pub(super) async fn start_server(
    context: &RequestContext,
    launch: &Arc<LaunchConfig>,
    edited_file: Option<&PathBuf>,
) {
    let is_cold = context.servers.pool.find_running(launch).is_none();
    let edited_file = edited_file.filter(|_| launch.spec.impact_analysis.follows_imports());
    if let Some(file) = edited_file.filter(|_| is_cold) {
        let context = &context.fork(context.deadline.expires_at);
        let (files, results) = (std::slice::from_ref(file), &DiagnosticsByFile::default());
        let (progress, reuse) = (&ProgressTracker::default(), CacheReuse::Exact);
        _ = SnapshotCheck { context, launch, files, results, progress, reuse }
            .run_with_texts(&Overlay::EMPTY)
            .await;
    }
}

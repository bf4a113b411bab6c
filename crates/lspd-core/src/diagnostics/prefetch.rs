//! Checking again after an edit, so that the result is often cached before it is requested.

use super::{CacheReuse, collect_diagnostics};
use crate::{
    instance::{DiagnosticsByFile, Overlay, Priority, ServerInstance, run_preemptible},
    request::ProgressTracker,
    watch::ChangeBatch,
};
use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

/// Lets an immediate request go first, and lets an edit of several files finish.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(30);
/// More changes than this are a branch switch or a build, which may never be checked.
const MAX_CHANGED_FILES: usize = 16;
/// Prefetching stops this long after the last request.
const PREFETCH_IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// After each small edit, checks the edited files and `files`, in place of those of the previous call.
pub fn start_prefetch(server: &Arc<ServerInstance>, files: Vec<PathBuf>, reuse: CacheReuse) {
    let owned = server.clone();
    let task = tokio::spawn(async move {
        tokio::select! {
            _ = owned.client.wait_until_closed() => {}
            () = prefetch_on_changes(&owned, &files, reuse) => {}
        }
    });
    if let Some(previous) = server.caches.prefetch_task.lock().replace(task.abort_handle()) {
        previous.abort();
    }
}

async fn prefetch_on_changes(server: &Arc<ServerInstance>, files: &[PathBuf], reuse: CacheReuse) {
    let (subscription, requested_at) = (server.subscription(), Instant::now());
    loop {
        let change = subscription.change_notifier.notified();
        if subscription.peek(ChangeBatch::is_empty) {
            change.await;
        }
        while tokio::time::timeout(DEBOUNCE_INTERVAL, subscription.change_notifier.notified())
            .await
            .is_ok()
        {}
        if requested_at.elapsed() > PREFETCH_IDLE_TIMEOUT
            || subscription
                .peek(|batch| batch.has_overflowed || batch.changes.len() > MAX_CHANGED_FILES)
        {
            return;
        }
        let changed = subscription.peek(|batch| Vec::from_iter(batch.changes.keys().cloned()));
        let is_source = |path: &PathBuf| {
            server.launch.spec.get_language(path).is_some()
                && server.launch.file_filter.includes(path)
                && path.starts_with(&server.launch.root.dir)
        };
        let files: Vec<_> =
            changed.into_iter().filter(is_source).chain(files.iter().cloned()).collect();
        let (results, progress, overlay) =
            (DiagnosticsByFile::default(), ProgressTracker::default(), Overlay::EMPTY);
        let check = run_preemptible(
            Priority::Background,
            collect_diagnostics(server, &overlay, &files, &results, &progress, reuse),
        );
        // The next edit cancels the check, whose results would be stale.
        tokio::select! {
            result = check => if let Some(Err(_)) = result { return },
            () = subscription.change_notifier.notified() => {}
        }
    }
}

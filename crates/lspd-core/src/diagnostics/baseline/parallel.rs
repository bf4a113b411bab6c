//! Finds the base's diagnostics on a second server, while the first checks the working tree.

use super::BaselineComparer;
use crate::{
    diagnostics::{CacheReuse, snapshot_check::SnapshotCheck},
    instance::DiagnosticsByFile,
    request::ProgressTracker,
};
use lspd_base::Result;
use std::{path::PathBuf, sync::Arc, thread::available_parallelism};

/// Fewer files do not pay for the start of a server.
const MIN_FILE_COUNT: usize = 48;

impl BaselineComparer<'_> {
    /// Whether so many of `files` will need the base's diagnostics that a second server saves time,
    /// going by the share of the `checked` files that have any.
    pub async fn needs_second_server(
        &self,
        files: &[PathBuf],
        checked: &DiagnosticsByFile,
    ) -> bool {
        let (checked_count, reported_count) = {
            let checked = checked.lock();
            (checked.len(), checked.values().filter(|it| !it.items.is_empty()).count())
        };
        let is_enough = |count: usize| count * reported_count > MIN_FILE_COUNT * checked_count;
        is_enough(files.len())
            && self.launch.spec.supports_overlays
            && available_parallelism().is_ok_and(|count| count.get() > 1)
            && self.list_unstored_files(files).await.is_ok_and(|it| is_enough(it.len()))
    }

    /// Stores the base's diagnostics of `files`. A failure leaves them to [`Self::compare`].
    pub async fn prefetch_base(&self, files: &[PathBuf]) -> Result<()> {
        let context = &self.context.fork(self.context.deadline.expires_at);
        let files = &self.list_unstored_files(files).await?;
        if files.is_empty() {
            return Ok(());
        }
        let (results, progress) = (&DiagnosticsByFile::default(), &ProgressTracker::default());
        let (launch, reuse) = (&Arc::new(self.launch.to_replica()), CacheReuse::Exact);
        SnapshotCheck { context, launch, files, results, progress, reuse }
            .run(&self.changes.snapshot, true)
            .await?;
        let (baseline, environment_hash) = self.open_baseline().await?;
        if self.is_current().await {
            let entries = self.build_entries(&results.lock(), environment_hash);
            baseline.insert(entries).await;
        }
        Ok(())
    }

    /// Those of `files` for which an overlay gives the base's diagnostics, and none are stored.
    async fn list_unstored_files(&self, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (baseline, environment_hash) = self.open_baseline().await?;
        let is_unstored = |file: &&PathBuf| {
            self.has_exact_base(file)
                && self.reach.beyond_overlay.get_rank(file).is_none()
                && baseline.get(file).is_none_or(|it| it.environment_hash != environment_hash)
        };
        Ok(files.iter().filter(is_unstored).cloned().collect())
    }
}

//! Confirms new diagnostics of a server whose results depend on the order of checks. The two sides
//! of a comparison come from different orders, so they can differ by an error that no edit caused.

use super::{BaselineComparer, Results, store::BaselineEntry};
use crate::{
    diagnostics::{CacheReuse, snapshot_check::SnapshotCheck},
    instance::{DiagnosticsByFile, Overlay, ServerInstance},
    request::ProgressTracker,
};
use lspd_api::Diagnostic;
use lspd_base::{Result, hash::stable_hash, text::split_words};
use lspd_config::catalog::OrderEffect;
use lspd_syntax::module_summary::hash_name;
use std::{path::PathBuf, sync::Arc};

impl BaselineComparer<'_> {
    /// Whether `item` may count as new only because of the order of checks, and its base can be
    /// checked again.
    pub(super) fn is_unconfirmed(&self, item: &Diagnostic, old: &[Arc<BaselineEntry>]) -> bool {
        let may_be_old = match self.launch.spec.check_order_affects {
            None => false,
            Some(OrderEffect::Messages) => has_old_counterpart(item, old),
            Some(OrderEffect::Diagnostics) => !self.changes.diff.is_on_new_line(item),
        };
        may_be_old && self.has_exact_base(&item.span.path)
    }

    /// Whether the line of `item` names an edited declaration, and had no such diagnostic before.
    pub(super) fn is_explained(&self, item: &Diagnostic, old: &[Arc<BaselineEntry>]) -> bool {
        let names = &self.reach.affected.edited_names;
        split_words(&item.span.text).any(|word| names.contains(&hash_name(word)))
            && !has_old_counterpart(item, old)
    }

    /// The diagnostics of `files` in the base and now, both found in the same order. `None` if
    /// files have changed since `changes` was found.
    ///
    /// A hook's check and `check --new` often run at once, so they share the result.
    pub(super) async fn recheck(
        &self,
        files: &[PathBuf],
        current: &Results,
    ) -> Result<Option<[Results; 2]>> {
        let server = self.context.servers.pool.find_running(self.launch);
        let Some(server) = server.filter(|_| self.changes.overlay.is_empty()) else {
            return self.check_both_sides(files).await;
        };
        let (baseline, environment_hash) = self.open_baseline().await?;
        let items = files.iter().filter_map(|file| current.get(file)).flat_map(|it| &it.items);
        let items = Vec::from_iter(items.map(|it| (&it.span, &it.message)));
        let key = stable_hash(&(server.get_revision(), environment_hash, files, items));
        let shared = baseline.rechecks.get_or_insert_default(key, 1);
        let lock = async { Ok(shared.lock().await) };
        let mut stored = self.context.deadline.run("comparing with the base commit", lock).await?;
        if stored.is_none() {
            *stored = self.check_both_sides(files).await?;
        }
        let is_current = self.is_current().await;
        Ok(stored.clone().filter(|_| is_current))
    }

    async fn check_both_sides(&self, files: &[PathBuf]) -> Result<Option<[Results; 2]>> {
        let (context, launch, overlay) = (self.context, self.launch, &self.changes.overlay);
        // Each side then starts with a switch, after which the server checks the edited files again.
        let leave_base = |server: Arc<ServerInstance>| async move {
            server.acquire(&Overlay::EMPTY).await.map(drop)
        };
        context.servers.with_server(launch, leave_base).await?;
        let reuse = CacheReuse::Never;
        let old = self.check_base(files, reuse).await?;
        let (results, progress) = (&DiagnosticsByFile::default(), &ProgressTracker::default());
        SnapshotCheck { context, launch, files, results, progress, reuse }
            .run_with_texts(overlay)
            .await?;
        let new = std::mem::take(&mut *results.lock());
        Ok(self.is_current().await.then_some([old, new]))
    }
}

/// Whether `old` has a diagnostic with the code of `item`, on an equal line of its file.
fn has_old_counterpart(item: &Diagnostic, old: &[Arc<BaselineEntry>]) -> bool {
    // The diagnostics of a file that the base's config leaves out are not the project's.
    let entries = old.iter().filter(|it| it.path == item.span.path && !it.is_excluded);
    let mut items = entries.flat_map(|it| &it.items);
    items.any(|it| it.code == item.code && it.span.text.trim() == item.span.text.trim())
}

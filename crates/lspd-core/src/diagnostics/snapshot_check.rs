//! One server's diagnostics for a snapshot: through an overlay where that is exact, and otherwise
//! from a second server on a shadow checkout.

use super::{CacheReuse, collect_diagnostics};
use crate::{
    blocking::run_blocking,
    instance::{DiagnosticsByFile, FileDiagnostics, IncompleteReason, Overlay},
    request::{ProgressTracker, RequestContext},
    routing::LaunchConfig,
    workspace::{Content, Snapshot},
};
use lspd_api::{Diagnostic, State};
use lspd_base::{Result, paths::rebase};
use lspd_config::catalog::ServerSpec;
use std::{path::PathBuf, sync::Arc};

/// The diagnostics of `files`, which go to `results` as they arrive.
pub struct SnapshotCheck<'a> {
    pub context: &'a RequestContext,
    pub launch: &'a Arc<LaunchConfig>,
    pub files: &'a [PathBuf],
    pub results: &'a DiagnosticsByFile,
    pub progress: &'a ProgressTracker,
    pub reuse: CacheReuse,
}

impl SnapshotCheck<'_> {
    /// For the disk with `overlay` on it.
    pub async fn run_with_texts(&self, overlay: &Overlay) -> Result<()> {
        let launch = self.launch;
        let has_only_own_text = self.files.iter().all(|file| overlay.get_text(file).is_some())
            && !launch.spec.checks_only_disk();
        let is_exact = overlay.iter().all(|(path, _)| {
            let is_source = launch.spec.get_language(path).is_some();
            is_source && (has_only_own_text || launch.spec.supports_overlays && path.is_file())
                || !path.starts_with(&launch.root.project)
        });
        if is_exact || launch.root.is_single_file {
            return self.run_on_overlay(overlay).await;
        }
        let contents =
            overlay.iter().map(|(path, text)| (path.clone(), Content::Text(text.clone())));
        let checkout = launch.root.project.clone();
        self.run_on_shadow(&Snapshot { checkout, contents: contents.collect() }).await
    }

    /// `is_overlay_exact` says that only the snapshot's texts of existing sources affect the files.
    pub async fn run(&self, snapshot: &Snapshot, is_overlay_exact: bool) -> Result<()> {
        let spec = &self.launch.spec;
        if !is_overlay_exact || !spec.supports_overlays {
            return self.run_on_shadow(snapshot).await;
        }
        self.run_on_overlay(&build_overlay(snapshot, spec)).await
    }

    async fn run_on_overlay(&self, overlay: &Overlay) -> Result<()> {
        let Self { files, results, progress, reuse, .. } = *self;
        let collect = |server| async move {
            collect_diagnostics(&server, overlay, files, results, progress, reuse).await
        };
        self.context.servers.with_server(self.launch, collect).await
    }

    async fn run_on_shadow(&self, snapshot: &Snapshot) -> Result<()> {
        let (context, checkout) = (self.context, &snapshot.checkout);
        let check_out = context.project.workspaces.check_out_snapshot(snapshot);
        let shadow = context.deadline.run("copying the project", check_out).await?;
        let directory = &shadow.directory;
        let (launch, from, to) = (self.launch.clone(), checkout.clone(), directory.clone());
        let launch = &Arc::new(run_blocking(move || launch.for_shadow_checkout(&from, &to)).await);
        let files =
            &Vec::from_iter(self.files.iter().map(|file| rebase(file, checkout, directory)));
        let results = &DiagnosticsByFile::default();
        SnapshotCheck { launch, files, results, ..*self }.run_on_overlay(&Overlay::EMPTY).await?;
        context.coverage.record_server(self.launch, State::Fresh);
        let map_to_checkout = |item: &Diagnostic| {
            let mut item = item.clone();
            item.span.path = rebase(&item.span.path, directory, checkout);
            item.message =
                item.message.replace(&*directory.to_string_lossy(), &checkout.to_string_lossy());
            item
        };
        for (path, diagnostics) in results.lock().iter() {
            let original = rebase(path, directory, checkout);
            // The snapshot's config may exclude a file that the checkout's includes.
            let is_excluded =
                !launch.file_filter.includes(path) && self.launch.file_filter.includes(&original);
            let exclusion = format!("excluded by {}", launch.file_filter.file);
            let diagnostics = FileDiagnostics {
                items: diagnostics.items.iter().map(map_to_checkout).collect(),
                incomplete: (diagnostics.incomplete.clone())
                    .or(is_excluded.then_some(IncompleteReason::OutsideProject(exclusion))),
            };
            self.results.lock().insert(original, Arc::new(diagnostics));
        }
        Ok(())
    }
}

/// The texts of `snapshot` for the sources of `spec` that exist on disk.
pub fn build_overlay(snapshot: &Snapshot, spec: &ServerSpec) -> Overlay {
    let sources = snapshot.contents.iter().filter(|(path, _)| spec.get_language(path).is_some());
    let texts = sources.filter_map(|(path, it)| Some((path.clone(), it.get_text()?.clone())));
    Overlay::new(texts.filter(|(path, _)| path.is_file()))
}

//! A base snapshot's diagnostics, so that new ones can be told apart from them.

mod compare;
mod inferred_types;
mod member_uses;
mod parallel;
mod queries;
mod recheck;
mod store;

pub use compare::{FileDiff, split_new_diagnostics};
pub use store::{BaselineStore, get_storage_path, prepare_storage};

use super::{
    CacheReuse,
    changes::{ChangeTracker, CheckoutChanges, Reach},
    impact::OracleAnswers,
    snapshot_check::SnapshotCheck,
};
use crate::{
    blocking::run_blocking,
    instance::{DiagnosticsByFile, FileDiagnostics, IncompleteReason, ServerInstance},
    request::{ProgressTracker, RequestContext},
    routing::{Candidate, LaunchConfig},
};
use lspd_api::Diagnostic;
use lspd_base::{Result, format::pluralize, fs::FileFingerprint, hash::stable_hash, text::Text};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};
use store::{Baseline, BaselineEntry};

type Results = BTreeMap<PathBuf, Arc<FileDiagnostics>>;

#[derive(Default)]
pub struct BaselineComparison {
    pub new: Vec<Diagnostic>,
    pub preexisting: Vec<Diagnostic>,
}

/// One server's view of a checkout's changes.
pub struct BaselineComparer<'a> {
    pub context: &'a RequestContext,
    pub tracker: &'a ChangeTracker,
    pub launch: &'a Arc<LaunchConfig>,
    pub candidate: &'a Candidate,
    pub changes: Arc<CheckoutChanges>,
    pub reach: Reach,
    /// `None` if the server is not asked for inferred types.
    pub answers: Option<Arc<OracleAnswers>>,
}

impl BaselineComparer<'_> {
    pub async fn update_reach(&mut self) -> Result<()> {
        let Self { context, candidate, .. } = *self;
        let reach = self.changes.find_reach(context, candidate, self.answers.clone());
        self.reach = context.deadline.run("finding the affected files", reach).await?;
        Ok(())
    }

    /// Finds the changes again, after files have changed.
    pub async fn update_changes(&mut self) -> Result<()> {
        let CheckoutChanges { commit, overlay, .. } = &*self.changes;
        self.changes = Arc::new(self.tracker.find_changes(self.context, commit, overlay).await?);
        self.answers.iter_mut().for_each(|it| *it = Arc::default());
        self.update_reach().await
    }

    /// Whether no input has changed since `changes` was found.
    async fn is_current(&self) -> bool {
        self.changes.list_later_changes(&self.launch.spec).await.is_some_and(|it| it.is_empty())
    }

    /// Splits `current`. `None` if files have changed since `changes` was found, so that the two
    /// sides do not belong together. `report_early` receives new diagnostics that still await a recheck.
    pub async fn compare(
        &self,
        current: &Results,
        report_early: impl Fn(&[Diagnostic]),
    ) -> Result<Option<BaselineComparison>> {
        let (changes, spec) = (&self.changes, &self.launch.spec);
        let items = list_items(current);
        if items.is_empty() {
            return Ok(Some(BaselineComparison::default()));
        }
        let required = self.list_required_files(&items);
        let (baseline, environment_hash) = self.open_baseline().await?;
        let (mut entries, mut missing, mut lost) = (Vec::new(), Vec::new(), BTreeSet::new());
        for file in &required {
            let is_lost = self.reach.beyond_snapshot.get_rank(file).is_some();
            // An entry from before a change to the packages is the only one that is truly the base's.
            let accepts_any = is_lost || !changes.ignored.rewritten_packages.is_empty();
            match baseline
                .get(file)
                .filter(|it| accepts_any || it.environment_hash == environment_hash)
            {
                Some(entry) => entries.push(entry),
                None if is_lost => _ = lost.insert(file),
                None => missing.push(file.clone()),
            }
        }
        let computed = self.check_base(&missing, CacheReuse::Unaffected).await?;
        let has_conflict = |path: &PathBuf| {
            required.contains(path)
                || !missing.is_empty() && !changes.snapshot.contents.contains_key(path)
        };
        if changes.list_later_changes(spec).await.is_none_or(|it| it.iter().any(has_conflict)) {
            return Ok(None);
        }
        let computed = self.build_entries(&computed, environment_hash);
        entries.extend(computed.iter().cloned());
        baseline.insert(computed).await;
        let lost_count = items.iter().filter(|item| lost.contains(&item.span.path)).count();
        if let Some(input) = self.reach.lost_input.as_ref().filter(|_| lost_count > 0) {
            self.context.coverage.add_note(format!(
                "{} has changed and its old content is not known, so every diagnostic that may depend on it counts as new",
                self.context.paths.display_path(input),
            ));
        }
        let comparison = self.split(current, entries.clone()).await;
        let (unconfirmed, mut confirmed): (Vec<_>, Vec<_>) =
            comparison.new.iter().cloned().partition(|item| self.is_unconfirmed(item, &entries));
        if unconfirmed.is_empty() {
            return Ok(Some(comparison));
        }
        confirmed.extend(unconfirmed.iter().filter(|it| self.is_explained(it, &entries)).cloned());
        report_early(&confirmed);
        let files = BTreeSet::from_iter(unconfirmed.into_iter().map(|item| item.span.path));
        let Some([old, mut new]) = self.recheck(&Vec::from_iter(files), current).await? else {
            return Ok(None);
        };
        entries.retain(|entry| !old.contains_key(&entry.path));
        entries.extend(self.build_entries(&old, environment_hash));
        let mut current = current.clone();
        current.append(&mut new);
        Ok(Some(self.split(&current, entries).await))
    }

    async fn split(
        &self,
        current: &Results,
        mut entries: Vec<Arc<BaselineEntry>>,
    ) -> BaselineComparison {
        // A file that the config has only now included had no diagnostics.
        entries.retain(|entry| {
            !entry.is_excluded
                || current.get(&entry.path).is_none_or(|it| self.is_excluded(&entry.path, it))
        });
        let items = list_items(current);
        let changes = self.changes.clone();
        let (new, preexisting) = run_blocking(move || {
            let old_items: Vec<_> = entries.iter().flat_map(|entry| &entry.items).collect();
            split_new_diagnostics(items, &old_items, &changes.diff, &changes.overlay)
        })
        .await;
        BaselineComparison { new, preexisting }
    }

    /// For when the base's diagnostics could not be found: those of `current` that are on new
    /// lines. A note counts the others.
    pub fn select_likely_new(&self, current: &Results) -> Vec<Diagnostic> {
        let diff = &self.changes.diff;
        let (new, unknown): (Vec<_>, Vec<_>) =
            list_items(current).into_iter().partition(|item| diff.is_on_new_line(item));
        if !unknown.is_empty() {
            let count = pluralize(unknown.len(), "diagnostic");
            let note =
                format!("{count} on unchanged lines could not be compared with the base commit");
            self.context.coverage.mark_server_incomplete(self.launch, note);
        }
        new
    }

    /// Stores those of `current` that the changes do not affect as the base's diagnostics. Returns
    /// false if an input has changed since.
    pub async fn record(&self, mut current: Results) -> Result<bool> {
        let (baseline, environment_hash) = self.open_baseline().await?;
        if !self.is_current().await {
            return Ok(false);
        }
        current.retain(|file, _| {
            self.reach.affected.get_rank(file).is_none()
                && baseline.get(file).is_none_or(|it| it.environment_hash != environment_hash)
        });
        baseline.insert(self.build_entries(&current, environment_hash)).await;
        Ok(true)
    }

    /// The files that have diagnostics now, and the edited files that one of those lines may have
    /// moved from.
    fn list_required_files(&self, items: &[Diagnostic]) -> BTreeSet<PathBuf> {
        let (changes, launch) = (&self.changes, self.launch);
        let mut required: BTreeSet<_> = items.iter().map(|item| item.span.path.clone()).collect();
        let is_moved = |item: &&Diagnostic| {
            let old = changes.diff.modified.get(&item.span.path);
            changes.is_edited(&item.span.path)
                && !old.is_some_and(|old| old.as_str().contains(item.span.text.trim()))
        };
        let lines: BTreeSet<_> =
            items.iter().filter(is_moved).map(|it| it.span.text.trim()).collect();
        for (path, content) in &changes.snapshot.contents {
            let is_source =
                path.starts_with(&launch.root.dir) && launch.spec.get_language(path).is_some();
            let has_line =
                |old: &Arc<Text>| old.as_str().lines().any(|line| lines.contains(line.trim()));
            if is_source && !lines.is_empty() && content.get_text().is_some_and(has_line) {
                required.insert(path.clone());
            }
        }
        required.retain(|path| changes.is_in_base(path));
        required
    }

    async fn check_base(&self, files: &[PathBuf], reuse: CacheReuse) -> Result<Results> {
        let (results, progress) = (&DiagnosticsByFile::default(), &ProgressTracker::default());
        if !files.is_empty() {
            let is_overlay_exact = files.iter().all(|file| {
                self.reach.beyond_overlay.get_rank(file).is_none()
                    && !self.launch.spec.is_checked_project_file(file)
            });
            let (context, launch) = (self.context, self.launch);
            let check = SnapshotCheck { context, launch, files, results, progress, reuse };
            check.run(&self.changes.snapshot, is_overlay_exact).await?;
        }
        Ok(std::mem::take(&mut results.lock()))
    }

    /// Whether a check of the source `file` in the snapshot gives the base's diagnostics.
    fn has_exact_base(&self, file: &Path) -> bool {
        self.changes.ignored.rewritten_packages.is_empty()
            && self.launch.spec.get_language(file).is_some()
            && self.changes.is_in_base(file)
            && self.reach.beyond_snapshot.get_rank(file).is_none()
    }

    fn is_excluded(&self, file: &Path, diagnostics: &FileDiagnostics) -> bool {
        matches!(diagnostics.incomplete, Some(IncompleteReason::OutsideProject(_)))
            || !self.launch.file_filter.includes(file)
    }

    fn build_entries(&self, results: &Results, environment_hash: u64) -> Vec<Arc<BaselineEntry>> {
        let entries = results.iter().map(|(path, diagnostics)| BaselineEntry {
            path: path.clone(),
            environment_hash,
            is_excluded: self.is_excluded(path, diagnostics),
            items: diagnostics.items.clone(),
            is_unproven: matches!(diagnostics.incomplete, Some(IncompleteReason::Unproven(_))),
        });
        entries.map(Arc::new).collect()
    }

    /// The baseline, with the hash of the server's present environment.
    async fn open_baseline(&self) -> Result<(Arc<Baseline>, u64)> {
        let (changes, launch) = (&self.changes, self.launch);
        let content_hash = changes.base.lock().await.as_mut().map(|it| it.get_content_hash(launch));
        let version = env!("CARGO_PKG_VERSION");
        let key = stable_hash(&(
            version,
            content_hash,
            changes.ignored.base_hash,
            launch.compute_identity(),
        ));
        let hash =
            |server| async move { Ok(run_blocking(move || hash_environment(&server)).await) };
        let environment = self.context.servers.with_server(launch, hash).await?;
        let baseline = self.tracker.baselines.open(&changes.snapshot.checkout, key).await;
        Ok((baseline, environment))
    }
}

fn list_items(results: &Results) -> Vec<Diagnostic> {
    results.values().flat_map(|it| it.items.iter().cloned()).collect()
}

/// A hash of the server's installed packages, and of its sources outside the checkout. Blocking.
fn hash_environment(server: &Arc<ServerInstance>) -> u64 {
    let (launch, scope) = (&server.launch, &server.subscription().scope);
    let mut files = scope.list_files(|name| launch.spec.get_language_by_name(name).is_some());
    files.retain(|file| !file.starts_with(&launch.root.project) && !launch.is_dependency(file));
    let hashes = files.iter().map(|file| stable_hash(&(file, FileFingerprint::of(file))));
    stable_hash(&(hashes.fold(0, u64::wrapping_add), scope.list_package_fingerprints()))
}

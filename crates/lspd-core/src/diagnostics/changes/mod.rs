//! How a checkout differs from a base commit, in every file that a server may read.

mod base;
mod ignored_inputs;
mod reach;
mod relevance;

pub use base::Base;
pub use ignored_inputs::IgnoredChanges;
pub use reach::Reach;

use super::{
    baseline::{BaselineStore, FileDiff},
    impact::ModuleIndex,
};
use crate::{
    blocking::run_blocking,
    git::{CommitCache, Repository},
    instance::Overlay,
    request::RequestContext,
    storage::Cache,
    watch::{DirectoryKind, Subscription, WatchRevision, WatchScope, WatcherRegistry},
    workspace::{Content, FileList, Snapshot, is_in_cache_directory},
};
use lspd_base::{Error, Result, paths::rebase};
use lspd_config::{catalog::ServerSpec, executables::get_tool_search_path};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::{Mutex as AsyncMutex, OnceCell};

const MAX_CHECKOUTS: usize = 32;
const MAX_BASES: usize = 4;
const MAX_INDEXES: usize = 8;

/// Follows each checkout's differences from its base commits.
pub struct ChangeTracker {
    pub baselines: BaselineStore,
    commits: CommitCache,
    watchers: Arc<WatcherRegistry>,
    checkouts: Cache<PathBuf, Arc<CheckoutState>, MAX_CHECKOUTS>,
}

struct WatchedIndex {
    subscription: Arc<Subscription>,
    index: Arc<ModuleIndex>,
    /// Otherwise only its configs have been read.
    has_summaries: bool,
}

#[derive(Default)]
struct CheckoutState {
    scope: OnceCell<Arc<WatchScope>>,
    /// By commit id.
    bases: Cache<String, Arc<AsyncMutex<Option<Base>>>, MAX_BASES>,
    /// By server id, because the analysis depends on what the server resolves and infers.
    indexes: Cache<String, Arc<AsyncMutex<Option<WatchedIndex>>>, MAX_INDEXES>,
    last_used: Mutex<Option<Instant>>,
}

#[derive(Clone)]
pub struct BaseCommit {
    pub repository: Repository,
    pub id: String,
}

/// The differences at one time, as seen by one request.
pub struct CheckoutChanges {
    pub commit: BaseCommit,
    /// The base commit, with the ignored files as they are now.
    pub snapshot: Snapshot,
    /// The texts among the snapshot's contents.
    pub diff: Arc<FileDiff>,
    pub overlay: Overlay,
    pub ignored: Arc<IgnoredChanges>,
    /// The changed files whose old content only a git filter can give.
    pub unreadable_files: BTreeSet<PathBuf>,
    pub base: Arc<AsyncMutex<Option<Base>>>,
    /// The symlinks in the commit that resolve into the checkout, with their targets.
    symlinks: Arc<[(PathBuf, PathBuf)]>,
    inventory: Arc<FileList>,
    /// It has every change after this comparison began.
    later_changes: Arc<Subscription>,
    /// That of the snapshot's checkout, as `state` and `inventory` are.
    scope: Arc<WatchScope>,
    state: Arc<CheckoutState>,
}

impl ChangeTracker {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        let commits = CommitCache::new(watchers.clone());
        Self { baselines: BaselineStore::default(), commits, watchers, checkouts: Cache::default() }
    }

    /// `None`, with a note, where there is nothing to compare with. `revision` defaults to `HEAD`.
    pub async fn resolve_base(
        &self,
        context: &RequestContext,
        checkout: &Path,
        revision: Option<&str>,
    ) -> Result<Option<BaseCommit>> {
        let (project, checkout) = (&context.project, &context.paths.map_to_worktree(checkout));
        let search_path =
            get_tool_search_path(&project.settings.trust, checkout, &project.routing.env);
        let Some(repository) = Repository::open(checkout, search_path) else {
            if let Some(revision) = revision {
                return Err(Error::Input(format!("`--base {revision}` needs a git repository")));
            }
            context.coverage.add_note("this is not a git repository, so everything counts as new");
            return Ok(None);
        };
        match (self.commits.resolve_revision(&repository, revision).await?, revision) {
            (Some(id), _) => Ok(Some(BaseCommit { repository, id })),
            (None, Some(revision)) => {
                Err(Error::Input(format!("`{revision}` is not a commit of this repository")))
            }
            (None, None) => {
                context
                    .coverage
                    .add_note("the repository has no commit yet, so everything counts as new");
                Ok(None)
            }
        }
    }

    /// How the checkout with `overlay` on it differs from `commit`.
    pub async fn find_changes(
        &self,
        context: &RequestContext,
        commit: &BaseCommit,
        overlay: &Overlay,
    ) -> Result<CheckoutChanges> {
        let checkout = &commit.repository.checkout;
        let (state, scope) = &self.watch_checkout(checkout).await;
        let later_changes = scope.subscribe(|_, _| true);
        // After the subscription, so that the copy lacks no change that `later_changes` lacks.
        context.synchronize().await?;
        let inventory = context.project.list_files(checkout).await?;
        let shared = state.bases.get_or_insert_default(commit.id.clone(), 1);
        let mut stored = shared.lock().await;
        stored.take_if(|base| !base.is_valid());
        let base = match &mut *stored {
            Some(base) => base,
            None => {
                let entries =
                    self.commits.load_commit(&commit.repository, commit.id.clone()).await?;
                stored.insert(Base::new(scope, commit.repository.clone(), entries).await?)
            }
        };
        let settings = &context.project.settings;
        let (mut contents, unreadable_files) = base.list_contents(settings, &inventory).await?;
        let edited = contents.keys().chain(&unreadable_files).cloned().collect();
        let ignored = base.find_ignored_changes(settings, &inventory, edited).await;
        let symlinks = base.symlinks.clone();
        drop(stored);
        // git knows only the worktree, and the servers only its shared checkout.
        let (from, to) = (checkout.clone(), context.paths.map_to_shared(checkout));
        let (state, scope) = self.watch_checkout(&to).await;
        let inventory =
            if from == to { inventory } else { context.project.list_files(&to).await? };
        let (overlay, checkout) = (overlay.clone(), to.clone());
        let map = move |path: &PathBuf| rebase(path, &from, &to);
        let unreadable_files = unreadable_files.iter().map(&map).collect();
        let ignored = Arc::new(ignored.map_paths(&map));
        let symlinks = symlinks.iter().map(|(link, target)| (map(link), map(target))).collect();
        let (snapshot, diff, overlay) = run_blocking(move || {
            base::remove_unchanged_texts(&mut contents);
            let mut contents = contents.into_iter().map(|(path, it)| (map(&path), it)).collect();
            let diff = base::add_overlay_and_diff(&mut contents, &overlay, &checkout);
            (Snapshot { checkout, contents }, Arc::new(diff), overlay)
        })
        .await;
        Ok(CheckoutChanges {
            commit: commit.clone(),
            snapshot,
            diff,
            overlay,
            ignored,
            unreadable_files,
            base: shared,
            symlinks,
            inventory,
            later_changes,
            scope,
            state,
        })
    }

    /// Whether `name` still resolves to `commit`, and no file has changed since `revision`.
    pub async fn is_unchanged_since(
        &self,
        commit: &BaseCommit,
        name: Option<&str>,
        revision: WatchRevision,
    ) -> bool {
        let state = self.get_state(&commit.repository.checkout);
        let Some(scope) = state.scope.get() else { return false };
        scope.is_unchanged_since(revision).await
            && (self.commits.resolve_revision(&commit.repository, name).await)
                .is_ok_and(|id| id.as_ref() == Some(&commit.id))
    }

    pub fn evict_unused(&self, timeout: Duration) {
        self.checkouts.retain(|checkout, state| {
            state.last_used.lock().is_some_and(|time| time.elapsed() < timeout) && checkout.is_dir()
        });
        if self.checkouts.is_empty() {
            self.baselines.clear_memory();
        }
    }

    /// The scope has every write that finished before the call.
    async fn watch_checkout(&self, checkout: &Path) -> (Arc<CheckoutState>, Arc<WatchScope>) {
        let state = self.get_state(checkout);
        let watch = || self.watchers.watch(checkout, DirectoryKind::Source);
        let scope = state.scope.get_or_init(watch).await.clone();
        scope.barrier().await;
        (state, scope)
    }

    fn get_state(&self, checkout: &Path) -> Arc<CheckoutState> {
        let state = self.checkouts.get_or_insert_default(checkout.to_owned(), 1);
        *state.last_used.lock() = Some(Instant::now());
        state
    }
}

impl CheckoutChanges {
    /// Whether `file` has other content than in the commit.
    pub fn is_edited(&self, file: &Path) -> bool {
        self.snapshot.contents.contains_key(file) || self.unreadable_files.contains(file)
    }

    /// Whether the base snapshot has `file`, which exists now or is deleted.
    pub fn is_in_base(&self, file: &Path) -> bool {
        !matches!(self.snapshot.contents.get(file), Some(Content::Absent))
    }

    /// The inputs of `spec` that have changed since the comparison. `None` if there are too many
    /// to list.
    pub async fn list_later_changes(&self, spec: &ServerSpec) -> Option<Vec<PathBuf>> {
        self.later_changes.scope.barrier().await;
        let map = |path: &PathBuf| {
            rebase(path, &self.commit.repository.checkout, &self.snapshot.checkout)
        };
        let is_input = |path: &PathBuf| match self.inventory.files.binary_search(path) {
            Ok(_) => spec.is_input(path),
            Err(_) => {
                spec.is_source_or_config(path)
                    && !spec.generated_files.matches(path)
                    && !is_in_cache_directory(path, &self.snapshot.checkout)
            }
        };
        self.later_changes.peek(|batch| {
            (!batch.has_overflowed)
                .then(|| batch.changes.keys().map(map).filter(is_input).collect())
        })
    }

    /// The index of the checkout's sources in the language of `spec`, as they are on disk now. It may
    /// lack their summaries unless `needs_summaries`.
    pub async fn load_index(
        &self,
        spec: &Arc<ServerSpec>,
        needs_summaries: bool,
    ) -> Arc<ModuleIndex> {
        let stored = self.state.indexes.get_or_insert_default(spec.id.clone(), 1);
        let mut stored = stored.lock_owned().await;
        let (spec, root, scope) =
            (spec.clone(), self.snapshot.checkout.clone(), self.scope.clone());
        // The task owns the lock, so its work is kept if the request is cancelled.
        run_blocking(move || {
            let batch = stored.as_ref().map(|it| it.subscription.take_batch()).unwrap_or_default();
            let changed = Vec::from_iter(batch.changes.into_keys());
            stored.take_if(|it| {
                batch.has_overflowed
                    || it.index.spec.impact_analysis != spec.impact_analysis
                    || changed.iter().any(|path| it.index.is_config(path))
            });
            let watched = stored.get_or_insert_with(|| WatchedIndex {
                subscription: scope.subscribe(|_, change| !change.in_packages),
                index: Arc::new(ModuleIndex::new(spec, root, &scope)),
                has_summaries: false,
            });
            if watched.has_summaries && !changed.is_empty() {
                Arc::make_mut(&mut watched.index).update(&changed);
            } else if needs_summaries && !std::mem::replace(&mut watched.has_summaries, true) {
                Arc::make_mut(&mut watched.index).add_all_sources(&scope);
            }

            watched.index.clone()
        })
        .await
    }
}

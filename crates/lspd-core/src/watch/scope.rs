//! One user's part of a watcher, and the barrier.

use super::{
    Change, DirectoryKind, PackageFingerprints, Subscription, WatchRevision,
    index::{FileIndex, ScopeId},
    watcher::Watcher,
};
use crate::blocking::run_blocking;
use lspd_base::fs::fingerprint::Timestamp;
use parking_lot::Mutex;
use std::{
    collections::HashSet,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};
use tokio::runtime::Handle;

/// A set of directories, each with a [`DirectoryKind`]. Its changes and files do not depend on the
/// other scopes of its watcher.
pub struct WatchScope {
    id: ScopeId,
    /// `None` only during `drop`.
    watcher: Option<Arc<Watcher>>,
    state: Arc<ScopeState>,
    runtime: Handle,
}

/// The part of a scope that its watcher updates, readable without the index lock.
#[derive(Default)]
pub(super) struct ScopeState {
    subscriptions: Mutex<Vec<Weak<Subscription>>>,
    /// The revision of the last change or `include`.
    revision: Mutex<WatchRevision>,
    polled_count: AtomicUsize,
}

impl WatchScope {
    pub(super) fn new(watcher: Arc<Watcher>) -> Arc<Self> {
        let (id, state) = (ScopeId::allocate(), Arc::<ScopeState>::default());
        watcher.add_scope(id, state.clone());
        Arc::new(Self { id, watcher: Some(watcher), state, runtime: Handle::current() })
    }

    pub fn subscribe(
        self: &Arc<Self>,
        filter: impl Fn(&Path, &Change) -> bool + Send + Sync + 'static,
    ) -> Arc<Subscription> {
        let subscription = Arc::new(Subscription::new(self.clone(), Box::new(filter)));
        let mut subscriptions = self.state.subscriptions.lock();
        subscriptions.retain(|subscription| subscription.strong_count() > 0);
        subscriptions.push(Arc::downgrade(&subscription));
        subscription
    }

    /// Returns when the subscriptions have every write that finished before the call.
    pub async fn barrier(self: &Arc<Self>) {
        let id = self.id;
        if !self.get_watcher().index.try_read().is_some_and(|index| index.is_current(id)) {
            self.update_index(move |index| index.synchronize(Some(id))).await;
        }
    }

    /// Adds `dirs` to the scope. Their files count as created if they changed at or after `since`.
    pub async fn add_directories(
        self: &Arc<Self>,
        dirs: Vec<(PathBuf, DirectoryKind)>,
        since: Timestamp,
    ) {
        let scope = self.clone();
        self.update_index(move |index| {
            index.include(scope.id, &dirs, since);
            scope.advance_revision();
        })
        .await;
    }

    /// Whether the whole scope has been watched since `revision`, and nothing in it has changed.
    pub async fn is_unchanged_since(self: &Arc<Self>, revision: WatchRevision) -> bool {
        self.barrier().await;
        *self.state.revision.lock() <= revision
    }

    /// Whether a write to `file` would be reported. False while the index is being updated.
    pub fn is_watching_file(&self, file: &Path) -> bool {
        self.get_watcher().index.try_read().is_some_and(|index| index.covers(self.id, file))
    }

    /// Returns those of `paths` that are directories in which every created or deleted entry is
    /// reported. Blocks.
    pub fn filter_source_directories<'p>(
        &self,
        paths: impl Iterator<Item = &'p Path>,
    ) -> HashSet<PathBuf> {
        let index = self.get_watcher().index.read();
        paths.filter(|path| index.is_source_directory(self.id, path)).map(Path::to_owned).collect()
    }

    /// Counts the directories that have no watch, and are therefore scanned by each request.
    pub fn count_polled_dirs(&self) -> usize {
        self.state.polled_count.load(Relaxed)
    }

    /// Returns the files whose names pass `filter`, including those that git ignores. Blocks.
    pub fn list_files(&self, filter: impl Fn(&OsStr) -> bool) -> Vec<PathBuf> {
        self.get_watcher().index.read().list_files(self.id, filter)
    }

    /// Returns the fingerprint of each installed package, as of the last barrier or later. It is the
    /// same `Arc` until a package changes. Blocks.
    pub fn list_package_fingerprints(&self) -> Arc<PackageFingerprints> {
        self.get_watcher().index.read().list_package_fingerprints(self.id)
    }

    pub(super) fn advance_revision(&self) -> WatchRevision {
        self.state.advance_revision()
    }

    pub(super) fn get_watcher(&self) -> &Arc<Watcher> {
        self.watcher.as_ref().expect("the watcher is taken only by drop")
    }

    async fn update_index(self: &Arc<Self>, update: impl FnOnce(&mut FileIndex) + Send + 'static) {
        let scope = self.clone();
        run_blocking(move || scope.get_watcher().update_index(update)).await;
    }
}

impl Drop for WatchScope {
    fn drop(&mut self) {
        // Removal waits for the index lock, and dropping the watcher closes its backend.
        if let (id, Some(watcher)) = (self.id, self.watcher.take()) {
            self.runtime.spawn_blocking(move || watcher.remove_scope(id));
        }
    }
}

impl ScopeState {
    pub fn publish(&self, changes: &[(PathBuf, Change)], polled_count: usize) {
        self.polled_count.store(polled_count, Relaxed);
        if changes.is_empty() {
            return;
        }
        let revision = self.advance_revision();
        let subscriptions = self.subscriptions.lock().clone();
        for subscription in subscriptions.iter().filter_map(Weak::upgrade) {
            subscription.deliver(changes, revision);
        }
    }

    fn advance_revision(&self) -> WatchRevision {
        let mut revision = self.revision.lock();
        *revision = WatchRevision::allocate();
        *revision
    }
}

//! Assigns directories to watchers, one watcher per checkout.

use super::{
    DirectoryKind, WatchScope, WatchedDependencies, backend, dependencies::DependencyTracker,
    watcher::Watcher,
};
use crate::blocking::run_blocking;
use lspd_base::{
    dirs,
    fs::{FileDependencies, TrackedFs, fingerprint::Timestamp},
    paths::is_shared_directory,
};
use lspd_config::WatcherBackend;
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

#[derive(Default)]
pub struct WatcherRegistry {
    options: Mutex<WatcherOptions>,
    /// Locked only on blocking threads.
    watchers: Arc<Mutex<WatchersByRoot>>,
    tracker: Arc<DependencyTracker>,
}

type WatchersByRoot = HashMap<PathBuf, Weak<Watcher>>;

#[derive(Clone, Copy)]
struct WatcherOptions {
    backend: WatcherBackend,
    max_watches: usize,
}

impl Default for WatcherOptions {
    fn default() -> Self {
        Self { backend: WatcherBackend::default(), max_watches: usize::MAX }
    }
}

impl WatcherRegistry {
    /// Applies to watchers that are created, and dependencies that are tracked, afterwards.
    pub fn configure(&self, backend: WatcherBackend, max_watches: usize) {
        *self.options.lock() = WatcherOptions { backend, max_watches };
    }

    /// Returns a new scope, once `dir` is indexed and watched as `kind`.
    pub async fn watch(&self, dir: &Path, kind: DirectoryKind) -> Arc<WatchScope> {
        let (watchers, options) = (self.watchers.clone(), *self.options.lock());
        let directory = dir.to_owned();
        let scope = run_blocking(move || {
            let checkout = find_checkout(&directory);
            let mut watchers = watchers.lock();
            watchers.retain(|_, watcher| watcher.strong_count() > 0);
            let root = checkout.unwrap_or_else(|| find_enclosing_root(&watchers, directory));
            let entry = watchers.entry(root).or_default();
            let watcher = entry.upgrade().unwrap_or_else(|| {
                Watcher::start(|wakeup| backend::open(options.backend, wakeup), options.max_watches)
            });
            *entry = Arc::downgrade(&watcher);
            WatchScope::new(watcher)
        })
        .await;
        scope.add_directories(vec![(dir.to_owned(), kind)], Timestamp::MAX).await;
        scope
    }

    /// Watches `dependencies`, so that validating them usually takes no `stat` call. May block.
    pub fn track(&self, dependencies: FileDependencies) -> WatchedDependencies {
        let backend = self.options.lock().backend;
        let uses_inotify = matches!(backend, WatcherBackend::Auto | WatcherBackend::Inotify);
        WatchedDependencies::new(dependencies, uses_inotify.then(|| self.tracker.clone()))
    }
}

/// The cache directory counts as one checkout. Otherwise the shadow checkouts in it would double
/// the number of inotify instances, which is usually limited to 128 per user.
fn find_checkout(directory: &Path) -> Option<PathBuf> {
    let cache = fs::canonicalize(dirs::get_cache_dir()).ok();
    cache
        .filter(|cache| directory.starts_with(cache))
        .or_else(|| TrackedFs::default().find_checkout(directory))
}

/// Returns the nearest root of a watcher that contains `directory`, or else `directory`.
fn find_enclosing_root(watchers: &WatchersByRoot, directory: PathBuf) -> PathBuf {
    let mut ancestors = directory.ancestors().take_while(|ancestor| !is_shared_directory(ancestor));
    ancestors.find(|ancestor| watchers.contains_key(*ancestor)).unwrap_or(&directory).to_owned()
}

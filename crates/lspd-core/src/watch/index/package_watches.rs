//! Rations the watches of `PackageContent` directories, and scans those that have none.
//!
//! Such a scan is too slow for each of a request's barriers. It runs once per request, which is
//! enough for an answer to reflect the writes that finished before its request came.

use super::{FileIndex, IndexedScope, ScopeId};
use crate::watch::{
    DirectoryKind,
    backend::{self, WatchId},
};
use std::{
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
};

static SCAN_EPOCH: AtomicU64 = AtomicU64::new(0);
static PERMIT_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The other half is left for the sources of all checkouts, and for the user's other programs.
static MAX_PERMITS: LazyLock<usize> = LazyLock::new(|| backend::read_watch_limit() / 2);

/// Makes the next barrier of each scope scan the package directories that have no watch. Call it
/// when a request arrives.
pub fn expire_package_scans() {
    SCAN_EPOCH.fetch_add(1, SeqCst);
}

/// One of the daemon's `MAX_PERMITS` watches for `PackageContent` directories.
pub(super) struct WatchPermit(());

impl WatchPermit {
    fn acquire() -> Option<Self> {
        let (previous_count, permit) = (PERMIT_COUNT.fetch_add(1, SeqCst), Self(()));
        (previous_count < *MAX_PERMITS).then_some(permit)
    }
}

impl Drop for WatchPermit {
    fn drop(&mut self) {
        PERMIT_COUNT.fetch_sub(1, SeqCst);
    }
}

impl IndexedScope {
    pub(super) fn is_package_scan_due(&self) -> bool {
        !self.polled_package_directories.is_empty()
            && self.package_scan_epoch != Some(SCAN_EPOCH.load(SeqCst))
    }
}

impl FileIndex {
    /// Adds a watch for `path`. At the limit, any other kind of directory takes over the watch of a
    /// `PackageContent` directory.
    pub(super) fn add_prioritized_watch(&mut self, path: &Path) -> Option<WatchId> {
        if self.get_views(path).iter().all(|view| view.kind == DirectoryKind::PackageContent) {
            let permit = WatchPermit::acquire()?;
            let watch = self.add_watch_within_limit(path)?;
            self.package_watches.insert(path.to_owned(), permit);
            return Some(watch);
        }
        self.add_watch_within_limit(path).or_else(|| {
            let evicted = self.package_watches.keys().next_back()?.clone();
            backend::is_watchable(path).then(|| self.set_watch(&evicted, None))?;
            self.add_watch_within_limit(path)
        })
    }

    /// Scans the `PackageContent` directories of `scope` whose events are missing or unordered,
    /// unless that was done since the last request arrived.
    pub(super) fn poll_packages(&mut self, scope: ScopeId) {
        let epoch = Some(SCAN_EPOCH.load(SeqCst));
        if std::mem::replace(&mut self.get_scope(scope).package_scan_epoch, epoch) == epoch {
            return;
        }
        let directories: Vec<PathBuf> = match self.backend.get_delivery().is_ordered() {
            true => self.get_scope(scope).polled_package_directories.iter().cloned().collect(),
            false => self.list_directories(scope, |kind| kind == DirectoryKind::PackageContent),
        };
        for path in directories {
            let Some(directory) = self.directories.get_mut(&path) else { continue };
            // Another scope may have scanned it for the same request.
            if std::mem::replace(&mut directory.package_scan_epoch, epoch) != epoch {
                self.scan_directory(&path);
            }
        }
    }
}

//! Validates the input files of a cache entry, usually without a `stat` call.
//!
//! One daemon-wide monitor watches the paths of all entries, and any relevant event advances its
//! epoch. An entry that was verified in the current epoch is current. Any other is watched again
//! and verified by fingerprint, in that order.

use super::backend::PathMonitor;
use lspd_base::fs::FileDependencies;
use parking_lot::Mutex;
use std::sync::Arc;

/// The number of watches, or of path components, at which the monitor is replaced.
const MAX_MONITOR_SIZE: usize = 8192;

pub struct WatchedDependencies {
    dependencies: FileDependencies,
    /// `None` if only fingerprints are used.
    tracker: Option<Arc<DependencyTracker>>,
    status: Mutex<Status>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unverified,
    /// All paths were watched, and then had their recorded fingerprints, in this epoch.
    Verified(u64),
    /// A path could not be watched in this epoch.
    Unwatchable(u64),
}

pub(super) struct DependencyTracker {
    max_size: usize,
    state: Mutex<TrackerState>,
}

#[derive(Default)]
struct TrackerState {
    monitor: Option<PathMonitor>,
    epoch: u64,
}

impl Default for DependencyTracker {
    fn default() -> Self {
        Self::new(MAX_MONITOR_SIZE)
    }
}

impl DependencyTracker {
    pub fn new(max_size: usize) -> Self {
        Self { max_size, state: Mutex::default() }
    }

    /// Opens the monitor, or replaces a full one to release the watches of dropped entries. Blocks.
    fn prepare_monitor(&self) {
        let mut state = self.state.lock();
        if state.monitor.as_ref().is_none_or(PathMonitor::is_full) {
            let _previous = std::mem::replace(&mut state.monitor, PathMonitor::open(self.max_size));
            state.epoch += 1;
            // Closing the previous monitor takes milliseconds, so the lock is released first.
            drop(state);
        }
    }
}

impl TrackerState {
    /// Returns the status that `dependencies` has if its fingerprints match after this call.
    fn watch_dependencies(&mut self, dependencies: &FileDependencies, status: Status) -> Status {
        let Some(monitor) = &mut self.monitor else { return Status::Unverified };
        self.epoch += u64::from(monitor.take_change());
        match status {
            Status::Verified(epoch) | Status::Unwatchable(epoch) if epoch == self.epoch => status,
            _ if dependencies.paths().all(|path| monitor.watch_path(path).is_some()) => {
                Status::Verified(self.epoch)
            }
            _ => Status::Unwatchable(self.epoch),
        }
    }
}

impl WatchedDependencies {
    /// Blocks.
    pub(super) fn new(
        dependencies: FileDependencies,
        tracker: Option<Arc<DependencyTracker>>,
    ) -> Self {
        // A larger set would evict all others again and again.
        let tracker = tracker.filter(|it| dependencies.paths().count() <= it.max_size / 4);
        let watched = Self { dependencies, tracker, status: Mutex::new(Status::Unverified) };
        if let Some(tracker) = &watched.tracker {
            tracker.prepare_monitor();
            let mut state = tracker.state.lock();
            let status = state.watch_dependencies(&watched.dependencies, Status::Unverified);
            drop(state);
            watched.verify_fingerprints(status);
        }
        watched
    }

    /// Whether every dependency is as it was recorded. A racy fingerprint is never current.
    pub fn is_current(&self) -> bool {
        // The async thread does not wait while another thread adds watches.
        let Some(mut state) = self.tracker.as_ref().and_then(|it| it.state.try_lock()) else {
            return self.dependencies.is_current();
        };
        let previous_status = *self.status.lock();
        let status = state.watch_dependencies(&self.dependencies, previous_status);
        drop(state);
        (status == previous_status && matches!(status, Status::Verified(_)))
            || self.verify_fingerprints(status)
    }

    /// Compares the fingerprints, and adopts `status` if they match.
    fn verify_fingerprints(&self, status: Status) -> bool {
        let is_current = self.dependencies.is_current();
        *self.status.lock() = if is_current { status } else { Status::Unverified };
        is_current
    }
}

#[cfg(test)]
mod tests;

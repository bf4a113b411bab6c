//! The counter that orders file changes across all watchers.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

static COUNTER: AtomicU64 = AtomicU64::new(0);

/// A value of the daemon's monotonic change counter. The default precedes every change.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WatchRevision(u64);

impl WatchRevision {
    pub fn now() -> Self {
        Self(COUNTER.load(SeqCst))
    }

    /// Returns a revision that is greater than every earlier one.
    pub(super) fn allocate() -> Self {
        Self(COUNTER.fetch_add(1, SeqCst) + 1)
    }
}

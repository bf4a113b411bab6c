//! Marks a slot as in use.

use super::slot::Slot;
use std::{ops::Deref, sync::Arc, time::Instant};
use tokio::sync::Notify;

/// A slot in use, which is not evicted for idleness or memory.
pub struct Lease {
    slot: Arc<Slot>,
    used: Arc<Notify>,
    is_on_standby: bool,
}

impl Lease {
    /// `used` is notified when the lease is dropped.
    pub(super) fn new(slot: Arc<Slot>, used: Arc<Notify>) -> Self {
        let mut stats = slot.stats.lock();
        stats.lease_count += 1;
        stats.request_count += 1;
        drop(stats);
        Self { slot, used, is_on_standby: false }
    }

    /// For a holder that is not waiting for a response: the server may be evicted for memory.
    pub fn into_standby(mut self) -> Self {
        self.slot.stats.lock().standby_count += usize::from(!self.is_on_standby);
        self.is_on_standby = true;
        self
    }
}

impl Deref for Lease {
    type Target = Arc<Slot>;

    fn deref(&self) -> &Arc<Slot> {
        &self.slot
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut stats = self.slot.stats.lock();
        stats.lease_count -= 1;
        stats.standby_count -= usize::from(self.is_on_standby);
        stats.last_used = Instant::now();
        self.used.notify_one();
    }
}

//! Starting a server only to see that it starts.

use super::Pool;
use crate::routing::LaunchConfig;
use lspd_api::ServerPhase;

/// Accounts for one lease that its holder takes and releases. Dropping it closes the slot, unless
/// another client has leased that. So a cancelled request leaves no server either.
pub struct Probe<'a> {
    pool: &'a Pool,
    launch: &'a LaunchConfig,
}

impl Pool {
    pub fn begin_probe<'a>(&'a self, launch: &'a LaunchConfig) -> Probe<'a> {
        if let Some(slot) = self.find_slot(launch) {
            let has_exited = matches!(slot.get_phase(), ServerPhase::Stopped | ServerPhase::Broken);
            let mut stats = slot.stats.lock();
            // Earlier clients used a process that no longer exists.
            if has_exited && stats.lease_count == 0 {
                stats.discounted_request_count = stats.request_count;
            }
        }
        Probe { pool: self, launch }
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        let Some(slot) = self.pool.find_slot(self.launch) else { return };
        let mut stats = slot.stats.lock();
        stats.discounted_request_count += 1;
        if stats.lease_count == 0 && stats.discounted_request_count >= stats.request_count {
            slot.close("only `doctor` used it");
        }
    }
}

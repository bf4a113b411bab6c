//! Stops servers that are idle, are over the memory budget, or whose root is missing.

use super::{Pool, budget::RECENT_USE_WINDOW, slot::Slot};
use lspd_config::Config;
use std::{sync::Arc, time::Duration};

/// A server for snapshots is rarely queried twice.
const TEMPORARY_IDLE_TIMEOUT: Duration = Duration::from_secs(120);

impl Pool {
    pub fn is_in_use(&self) -> bool {
        self.list_slots()
            .iter()
            .any(|slot| slot.is_busy() || slot.stats.lock().last_used.elapsed() < RECENT_USE_WINDOW)
    }

    pub async fn enforce_budget(&self, config: &Config) {
        self.budget.enforce(config).await;
    }

    pub async fn stop_missing_roots(&self) -> Vec<Arc<Slot>> {
        self.stop("its root was deleted", |slot| !slot.launch.root.dir.is_dir()).await
    }

    pub async fn stop_idle(&self, config: &Config) -> Vec<Arc<Slot>> {
        let is_idle = |slot: &Slot| {
            let (stats, is_temporary) = (slot.stats.lock(), slot.launch.is_temporary());
            let idle_time = stats.last_used.elapsed();
            let is_referenced = config.idle_timeout.is_zero() && stats.session_count > 0;
            let has_expired = idle_time >= config.idle_timeout && !is_referenced;
            stats.lease_count == 0
                && (has_expired || is_temporary && idle_time >= TEMPORARY_IDLE_TIMEOUT)
        };
        self.stop("idle", is_idle).await
    }
}

//! The language server pool: starts, supervises and evicts server processes.

mod admission;
mod budget;
mod eviction;
mod exit_reason;
mod lease;
mod probe;
mod server_process;
mod session_refs;
mod slot;
mod slot_table;
mod stop_log;
mod supervisor;
mod watchdog;

pub use budget::RECENT_USE_WINDOW;
pub use lease::Lease;
pub use session_refs::SessionServerRefs;
pub use slot::Slot;

use crate::{instance::ServerInstance, routing::LaunchConfig, watch::WatcherRegistry};
use admission::Admission;
use budget::MemoryBudget;
use futures_util::future::join_all;
use lspd_api::{ServerName, ServerStatus, ServerStop};
use lspd_base::{Error, Result};
use lspd_config::Config;
use slot_table::SlotTable;
use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};
use supervisor::Supervisor;
use tokio::sync::Notify;

pub const RESTART_REASON: &str = "restart requested by a client";

pub struct Pool {
    slots: Arc<SlotTable>,
    budget: Arc<MemoryBudget>,
    supervisor: Arc<Supervisor>,
    /// Notified when a lease is dropped, which schedules maintenance.
    pub lease_released: Arc<Notify>,
    /// The daemon is stopping, so no server may start.
    pub is_closed: AtomicBool,
}

impl Pool {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        let slots = Arc::<SlotTable>::default();
        let budget = Arc::new(MemoryBudget::new(slots.clone()));
        let admission = Admission::new(slots.clone(), budget.clone());
        let supervisor = Arc::new(Supervisor { watchers, admission, stop_log: Default::default() });
        Self {
            slots,
            budget,
            supervisor,
            lease_released: Arc::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    /// The open slot for `launch`, if there is one.
    pub fn find_running(&self, launch: &LaunchConfig) -> Option<Arc<ServerInstance>> {
        self.find_slot(launch)?.get_running()
    }

    pub fn find_slot(&self, launch: &LaunchConfig) -> Option<Arc<Slot>> {
        self.slots.find_open(launch)
    }

    /// The open slots, the most recently used first.
    pub fn list_slots(&self) -> Vec<Arc<Slot>> {
        self.slots.list_open()
    }

    pub fn has_server_below(&self, directory: &Path) -> bool {
        self.list_slots().iter().any(|slot| slot.is_below(directory))
    }

    pub fn is_loading_below(&self, directory: &Path) -> bool {
        self.list_slots().iter().any(|slot| slot.is_below(directory) && slot.is_loading())
    }

    /// Whether the memory budget allows a second set of the servers below `directory`.
    pub async fn has_memory_for_copy(&self, directory: &Path, config: &Config) -> bool {
        self.budget.configure(config);
        self.budget.has_memory_for_copy(|slot| slot.is_below(directory)).await
    }

    pub fn lease(&self, launch: &Arc<LaunchConfig>, config: &Config) -> Result<Lease> {
        if self.is_closed.load(Relaxed) {
            return Err(Error::Unavailable("the daemon is stopping".into()));
        }
        self.budget.configure(config);
        let slot = self.slots.get_or_insert_with(launch, || {
            let supervisor = self.supervisor.clone();
            Slot::new(launch.clone(), move |slot| {
                tokio::spawn(supervisor.clone().supervise(slot));
            })
        });
        Ok(Lease::new(slot, self.lease_released.clone()))
    }

    /// Stops the servers that `is_selected` accepts, and waits until their processes have exited.
    pub async fn stop(&self, reason: &str, is_selected: impl Fn(&Slot) -> bool) -> Vec<Arc<Slot>> {
        let mut selected = self.list_slots();
        selected.retain(|slot| is_selected(slot));
        selected.iter().for_each(|slot| slot.close(reason));
        self.remove_closed_slots().await;
        selected
    }

    /// Waits until their processes have exited.
    pub async fn remove_closed_slots(&self) {
        let closed = self.slots.list_closed();
        join_all(closed.iter().map(|slot| slot.wait_until_exited())).await;
        self.slots.remove(&closed);
    }

    /// Replaces the slots that `is_selected` accepts, which resets their failure counts.
    pub async fn restart(
        &self,
        config: &Config,
        is_selected: impl Fn(&Slot) -> bool,
    ) -> Result<Vec<Lease>> {
        let stopped = self.stop(RESTART_REASON, is_selected).await;
        let leases = stopped.iter().map(|old| {
            let lease = self.lease(&old.launch, config)?;
            lease.stats.lock().start_count += old.stats.lock().start_count;
            Ok(lease)
        });
        leases.collect()
    }

    /// The last stop of each server that is no longer in the pool.
    pub fn list_stopped(&self) -> Vec<ServerStop> {
        let (mut stops, open_names) =
            (self.supervisor.stop_log.list(), get_server_names(&self.list_slots()));
        stops.retain(|stop| {
            !open_names.iter().any(|name| (&name.id, &name.root) == (&stop.id, &stop.root))
        });
        stops
    }

    /// `list_checkouts` gives the checkouts that a server of a project serves.
    pub async fn get_status(
        &self,
        list_checkouts: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> Vec<ServerStatus> {
        let (slots, stops) = (self.list_slots(), self.supervisor.stop_log.list());
        let mut statuses: Vec<_> =
            slots.iter().map(|slot| slot.get_status(&list_checkouts)).collect();
        let memory = crate::process::tree::measure_memory(
            slots.iter().map(|slot| slot.get_process_tree()).collect(),
        )
        .await;
        for (status, bytes) in statuses.iter_mut().zip(memory) {
            let stop =
                stops.iter().find(|stop| (&stop.id, &stop.root) == (&status.id, &status.root));
            (status.memory_bytes, status.last_stop) = (bytes, stop.map(|stop| stop.reason.clone()));
        }
        statuses.sort_by(|a, b| (&a.root, &a.id).cmp(&(&b.root, &b.id)));
        statuses
    }
}

pub fn get_server_names(slots: &[Arc<Slot>]) -> Vec<ServerName> {
    let mut names: Vec<_> = slots.iter().map(|slot| slot.get_name()).collect();
    names.sort();
    names
}

//! Admission control: a server starts when few with its id are loading, and it fits the memory
//! budget.

use super::{budget::MemoryBudget, slot::Slot, slot_table::SlotTable};
use crate::{process::tree, storage::locks::KeyedLocks};
use std::{
    sync::{Arc, LazyLock},
    thread::available_parallelism,
    time::{Duration, Instant},
};

/// A server that uses no CPU for this long is blocked or loaded, and no longer delays other starts.
const CPU_SAMPLE_INTERVAL: Duration = Duration::from_millis(200);

/// Per server id. `available_parallelism` reads cgroup files, so it is called once.
static MAX_LOADING_SERVERS: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(0, |cores| cores.get() / 2).max(2));

pub struct Admission {
    slots: Arc<SlotTable>,
    budget: Arc<MemoryBudget>,
    /// The starts that wait for admission, by server id.
    start_queues: KeyedLocks,
}

impl Admission {
    pub fn new(slots: Arc<SlotTable>, budget: Arc<MemoryBudget>) -> Self {
        Self { slots, budget, start_queues: KeyedLocks::default() }
    }

    /// Each server id has its own queue, so that a fast server does not wait behind slow ones.
    pub async fn admit(&self, slot: &Slot) {
        let id = &slot.launch.spec.id;
        let _queue_lock = self.start_queues.lock(id.as_ref()).await;
        loop {
            let mut loading = self.slots.list_open();
            loading.retain(|other| other.is_loading());
            let is_below_limit = loading.iter().filter(|other| other.launch.spec.id == *id).count()
                < *MAX_LOADING_SERVERS;
            // If memory is short but no server is loading, waiting cannot help, so the budget is
            // exceeded.
            if is_below_limit && (self.budget.free_memory_for(slot).await || loading.is_empty()) {
                break;
            }
            release_idle_admissions(&loading).await;
        }
        slot.stats.lock().admitted_at = Some(Instant::now());
    }
}

async fn release_idle_admissions(loading: &[Arc<Slot>]) {
    let process_trees: Vec<_> = loading.iter().map(|slot| slot.get_process_tree()).collect();
    let before = tree::sample_cpu(process_trees.clone()).await;
    tokio::time::sleep(CPU_SAMPLE_INTERVAL).await;
    let after = tree::sample_cpu(process_trees.clone()).await;
    for (index, slot) in loading.iter().enumerate() {
        if process_trees[index].is_some() && !after[index].has_activity_since(before[index]) {
            slot.stats.lock().admitted_at = None;
        }
    }
}

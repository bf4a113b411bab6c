//! Keeps the servers' memory within `memory_budget` by evicting the least recently used.

use super::{slot::Slot, slot_table::SlotTable};
use crate::process::{table, tree};
use futures_util::future::join_all;
use lspd_config::Config;
use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

/// A server that exceeds the budget by itself is kept while it is used at least this often.
pub const RECENT_USE_WINDOW: Duration = Duration::from_secs(60);
const EVICTION_REASON: &str = "over the memory budget";

static MACHINE_MEMORY: LazyLock<u64> =
    LazyLock::new(|| table::read_total_memory_bytes().unwrap_or(u64::MAX));

#[derive(Clone, Copy)]
struct MemoryUsage {
    bytes: u64,
    is_evictable: bool,
}

pub struct MemoryBudget {
    slots: Arc<SlotTable>,
    /// `memory_budget` from the latest config.
    limit_bytes: AtomicU64,
}

impl MemoryBudget {
    pub fn new(slots: Arc<SlotTable>) -> Self {
        Self { slots, limit_bytes: AtomicU64::new(0) }
    }

    pub fn configure(&self, config: &Config) {
        self.limit_bytes.store(config.memory_budget.unwrap_or(*MACHINE_MEMORY / 4), Relaxed);
    }

    pub async fn enforce(&self, config: &Config) {
        self.configure(config);
        let (slots, mut usages) = self.measure_memory().await;
        if let Some(most_recent) = slots.first() {
            usages[0].is_evictable &=
                most_recent.stats.lock().last_used.elapsed() > RECENT_USE_WINDOW;
        }
        self.evict(&slots, &usages).await;
    }

    /// Evicts servers until `new_slot` fits, and returns whether it does. A loading server is
    /// estimated at 125% of the largest with its id, capped at a quarter of the budget.
    pub async fn free_memory_for(&self, new_slot: &Slot) -> bool {
        let (slots, measured) = self.measure_memory().await;
        let estimate = |(slot, usage): (&Arc<Slot>, &MemoryUsage)| {
            if !slot.is_loading() && !std::ptr::eq(&**slot, new_slot) {
                return *usage;
            }
            let same_id = slots
                .iter()
                .zip(&measured)
                .filter(|(other, _)| other.launch.spec.id == slot.launch.spec.id);
            let largest = same_id.map(|(_, usage)| usage.bytes).max().unwrap_or(0);
            MemoryUsage {
                bytes: (largest / 4 * 5).min(self.limit_bytes.load(Relaxed) / 4).max(usage.bytes),
                is_evictable: false,
            }
        };
        let usages: Vec<_> = slots.iter().zip(&measured).map(estimate).collect();
        self.evict(&slots, &usages).await
    }

    /// Whether a second set of the servers that `is_copied` accepts would fit without an eviction.
    pub async fn has_memory_for_copy(&self, is_copied: impl Fn(&Slot) -> bool) -> bool {
        let (slots, usages) = self.measure_memory().await;
        let bytes =
            slots.iter().zip(usages).map(|(slot, it)| it.bytes * (1 + u64::from(is_copied(slot))));
        bytes.sum::<u64>() <= self.limit_bytes.load(Relaxed)
    }

    async fn measure_memory(&self) -> (Vec<Arc<Slot>>, Vec<MemoryUsage>) {
        let slots = self.slots.list_open();
        let memory =
            tree::measure_memory(slots.iter().map(|slot| slot.get_process_tree()).collect()).await;
        let usages = slots
            .iter()
            .zip(memory)
            .map(|(slot, bytes)| MemoryUsage { bytes, is_evictable: !slot.is_busy() })
            .collect();
        (slots, usages)
    }

    /// Waits until the evicted servers have exited, and returns whether the rest fit the budget.
    async fn evict(&self, slots: &[Arc<Slot>], usages: &[MemoryUsage]) -> bool {
        let (evicted, fits) =
            select_evictions(usages, self.limit_bytes.load(Relaxed), *MACHINE_MEMORY);
        evicted.iter().for_each(|index| slots[*index].close(EVICTION_REASON));
        join_all(evicted.iter().map(|index| slots[*index].wait_until_exited())).await;
        fits
    }
}

/// The indexes to evict, and whether the rest fit `budget`. `usages` has the most recently used
/// first.
fn select_evictions(
    usages: &[MemoryUsage],
    budget: u64,
    read_total_memory_bytes: u64,
) -> (Vec<usize>, bool) {
    let (mut evicted, mut total_bytes) =
        (Vec::new(), usages.iter().map(|usage| usage.bytes).sum::<u64>());
    for (index, MemoryUsage { bytes, is_evictable }) in usages.iter().copied().enumerate().rev() {
        // A server that is exhausting the machine's memory is evicted even during a request.
        let is_runaway = bytes > budget.max(read_total_memory_bytes / 4 * 3);
        if is_runaway || total_bytes > budget && is_evictable && bytes > 0 {
            total_bytes -= bytes;
            evicted.push(index);
        }
    }
    (evicted, total_bytes <= budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_server_is_evicted_only_when_it_exhausts_machine_memory() {
        let (idle, busy) = (
            |bytes| MemoryUsage { bytes, is_evictable: true },
            |bytes| MemoryUsage { bytes, is_evictable: false },
        );
        assert_eq!(select_evictions(&[idle(10), idle(10), busy(10)], 25, 100), (vec![1], true));
        assert_eq!(select_evictions(&[busy(70), idle(10)], 25, 100), (vec![1], false));
        assert_eq!(select_evictions(&[idle(10), busy(80)], 25, 100), (vec![1], true));
        assert_eq!(select_evictions(&[busy(80)], 90, 100), (vec![], true));
    }
}

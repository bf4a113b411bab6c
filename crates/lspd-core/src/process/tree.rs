//! A process and its descendants.
//!
//! A descendant may leave the process group and be reparented. It still has the tree id that it
//! inherited in its environment.

use super::{table, table::ProcessInfo};
use crate::blocking::run_blocking;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

pub const TREE_ID_VARIABLE: &str = "LSPD_FAMILY";
/// A killed process remains while it is in uninterruptible sleep.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct ProcessTree {
    pub leader: u32,
    pub id: String,
}

/// The CPU time that a process tree has used.
#[derive(Clone, Copy, Default)]
pub struct CpuSample {
    ticks: u64,
    is_active: bool,
}

impl CpuSample {
    /// One tick may be a runtime's idle timers.
    pub fn has_activity_since(self, previous: Self) -> bool {
        self.is_active || self.ticks.abs_diff(previous.ticks) > 1
    }
}

impl ProcessTree {
    pub fn signal_group(&self, signal: Signal) {
        signal_group(self.leader, signal);
    }

    /// Returns when every process of the tree has exited.
    pub async fn kill(self) {
        run_blocking(move || kill_all(|process| self.contains(process))).await;
    }

    fn contains(&self, process: &ProcessInfo) -> bool {
        process.group_id == self.leader || process.tree_id.as_ref() == Some(&self.id)
    }
}

/// Returns the memory of each tree in bytes.
pub async fn measure_memory(process_trees: Vec<Option<ProcessTree>>) -> Vec<u64> {
    measure_trees(process_trees, |members| {
        members.iter().map(|member| table::read_memory_bytes(member.pid)).sum()
    })
    .await
}

pub async fn sample_cpu(process_trees: Vec<Option<ProcessTree>>) -> Vec<CpuSample> {
    measure_trees(process_trees, |members| CpuSample {
        ticks: members.iter().map(|member| member.cpu_ticks).sum(),
        // A tree that the process table does not show is not known to be idle.
        is_active: members.is_empty() || members.iter().any(|member| member.is_active),
    })
    .await
}

async fn measure_trees<T: Default + Send + 'static>(
    process_trees: Vec<Option<ProcessTree>>,
    measure: fn(&[&ProcessInfo]) -> T,
) -> Vec<T> {
    if process_trees.iter().all(Option::is_none) {
        return process_trees.iter().map(|_| T::default()).collect();
    }
    run_blocking(move || {
        let processes = table::list_processes();
        let measure_tree = |process_tree: ProcessTree| {
            measure(&select_with_descendants(&processes, |process| process_tree.contains(process)))
        };
        process_trees
            .into_iter()
            .map(|process_tree| process_tree.map(measure_tree).unwrap_or_default())
            .collect()
    })
    .await
}

pub fn signal_group(leader: u32, signal: Signal) {
    if let Some(leader) = Pid::from_raw(leader as i32) {
        _ = kill_process_group(leader, signal);
    }
}

/// Kills the processes that match `predicate` and their descendants, including new ones.
pub fn kill_all(predicate: impl Fn(&ProcessInfo) -> bool) {
    let started = Instant::now();
    while started.elapsed() < KILL_TIMEOUT {
        let processes = table::list_processes();
        let targets = select_with_descendants(&processes, &predicate);
        if targets.is_empty() {
            return;
        }
        for pid in targets.iter().filter_map(|process| Pid::from_raw(process.pid as i32)) {
            _ = kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn select_with_descendants(
    processes: &[ProcessInfo],
    predicate: impl Fn(&ProcessInfo) -> bool,
) -> Vec<&ProcessInfo> {
    let (mut found, mut pids) = (Vec::new(), HashSet::new());
    loop {
        let previous_count = found.len();
        for process in processes {
            if (pids.contains(&process.parent_pid) || predicate(process))
                && pids.insert(process.pid)
            {
                found.push(process);
            }
        }
        if found.len() == previous_count {
            return found;
        }
    }
}

//! The process table from `/proc`.

use super::{ProcessInfo, find_tree_id};
use procfs::{Current, process::Process};
use std::io::Read;

pub fn list_processes() -> Vec<ProcessInfo> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes.filter_map(|process| describe_process(&process)).collect()
}

fn describe_process(process: &Process) -> Option<ProcessInfo> {
    // A process whose main thread has exited is a zombie while its other threads run.
    let stat = process.stat().ok().filter(|stat| stat.state != 'Z' || stat.num_threads > 1)?;
    Some(ProcessInfo {
        pid: stat.pid as u32,
        parent_pid: stat.ppid as u32,
        group_id: stat.pgrp as u32,
        tree_id: read_tree_id(process),
        cpu_ticks: stat.utime + stat.stime + (stat.cutime + stat.cstime) as u64,
        is_active: matches!(stat.state, 'R' | 'D'),
    })
}

fn read_tree_id(process: &Process) -> Option<String> {
    let mut environment = Vec::new();
    process.open_relative("environ").ok()?.read_to_end(&mut environment).ok()?;
    find_tree_id(environment.split(|byte| *byte == 0))
}

/// Returns the proportional set size.
pub fn read_memory_bytes(pid: u32) -> u64 {
    let rollup = Process::new(pid as i32).and_then(|process| process.smaps_rollup());
    let maps = rollup.map(|rollup| rollup.memory_map_rollup.0);
    maps.iter().flatten().filter_map(|map| map.extension.map.get("Pss")).sum()
}

/// In bytes.
pub fn read_total_memory_bytes() -> Option<u64> {
    procfs::Meminfo::current().ok().map(|memory| memory.mem_total)
}

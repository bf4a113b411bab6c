//! The process table from `sysinfo`, for systems without `/proc`.

use super::{ProcessInfo, find_tree_id};
use sysinfo::{
    MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System,
    UpdateKind,
};

const MILLISECONDS_PER_TICK: u64 = 10;

pub fn list_processes() -> Vec<ProcessInfo> {
    let fields = ProcessRefreshKind::nothing().with_cpu().with_environ(UpdateKind::Always);
    let system = read_system(ProcessesToUpdate::All, fields);
    system.iter().flat_map(|it| it.processes().values()).filter_map(describe_process).collect()
}

fn read_system(processes: ProcessesToUpdate, fields: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(processes, true, fields.without_tasks());
    Some(system)
}

fn describe_process(process: &Process) -> Option<ProcessInfo> {
    let pid = process.pid().as_u32();
    // To `getpgid`, pid 0 means the calling process.
    if pid == 0 || process.status() == ProcessStatus::Zombie {
        return None;
    }
    // The `getpgid` of rustix assumes a positive result, but kernel processes are in group 0.
    let group = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid as i32))).ok()?;
    Some(ProcessInfo {
        pid,
        parent_pid: process.parent().map_or(0, Pid::as_u32),
        group_id: group.as_raw() as u32,
        tree_id: find_tree_id(process.environ().iter().map(|it| it.as_encoded_bytes())),
        cpu_ticks: process.accumulated_cpu_time() / MILLISECONDS_PER_TICK,
        // macOS gives sleeping processes the status `Run` too, so only CPU time shows work.
        is_active: false,
    })
}

/// Returns the resident set size, which counts a shared page in each process that maps it.
pub fn read_memory_bytes(pid: u32) -> u64 {
    let (pid, fields) = (Pid::from_u32(pid), ProcessRefreshKind::nothing().with_memory());
    let system = read_system(ProcessesToUpdate::Some(&[pid]), fields);
    system.and_then(|system| system.process(pid).map(Process::memory)).unwrap_or(0)
}

/// In bytes.
pub fn read_total_memory_bytes() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Some(system.total_memory()).filter(|bytes| *bytes > 0)
}

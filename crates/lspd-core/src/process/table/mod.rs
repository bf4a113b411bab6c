//! The system's process table. Every function blocks.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::{list_processes, read_memory_bytes, read_total_memory_bytes};
#[cfg(not(target_os = "linux"))]
pub use portable::{list_processes, read_memory_bytes, read_total_memory_bytes};

use super::tree::TREE_ID_VARIABLE;

/// One process that has not exited.
pub struct ProcessInfo {
    pub pid: u32,
    pub parent_pid: u32,
    pub group_id: u32,
    /// The value of [`TREE_ID_VARIABLE`] in its environment.
    pub tree_id: Option<String>,
    /// CPU time in units of 10 ms. On Linux it includes the children that it has waited for.
    pub cpu_ticks: u64,
    /// Known to be runnable or waiting for the disk.
    pub is_active: bool,
}

/// Finds the tree id among `variables`, each of the form `NAME=VALUE`.
fn find_tree_id<'a>(mut variables: impl Iterator<Item = &'a [u8]>) -> Option<String> {
    let name = TREE_ID_VARIABLE.as_bytes();
    let value = variables.find_map(|variable| variable.strip_prefix(name)?.strip_prefix(b"="))?;
    String::from_utf8(value.to_vec()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{
        io::Read,
        os::unix::process::CommandExt,
        process::{Command, Stdio},
        time::{Duration, Instant},
    };

    fn wait_until(description: &str, condition: impl Fn() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < Duration::from_secs(60), "timed out: {description}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn assert_describes_child(list: fn() -> Vec<ProcessInfo>, read_memory: fn(u32) -> u64) {
        // It uses 100 ms of CPU time and holds 32 MiB until its stdin closes.
        let script = "import sys, time\ndata = b'x' * (32 << 20)\n\
                      while time.process_time() < 0.1: pass\nprint(flush=True)\nsys.stdin.read()";
        let mut command = Command::new("python3");
        command.args(["-c", script]).env(TREE_ID_VARIABLE, "table-test").process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let pid = child.id();
        let find_child = || list().into_iter().find(|process| process.pid == pid);

        let process = find_child().unwrap();
        assert_eq!((process.parent_pid, process.group_id), (std::process::id(), pid));
        assert_eq!(process.tree_id.as_deref(), Some("table-test"));
        assert!((5..500).contains(&process.cpu_ticks), "{} ticks", process.cpu_ticks);
        assert!((32 << 20..256 << 20).contains(&read_memory(pid)), "{} bytes", read_memory(pid));
        wait_until("the child is idle", || !find_child().unwrap().is_active);

        drop(child.stdin.take());
        wait_until("the zombie is omitted", || find_child().is_none());
        child.wait().unwrap();
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn procfs_describes_a_child() {
        assert_describes_child(linux::list_processes, linux::read_memory_bytes);
        assert_eq!(linux::read_total_memory_bytes(), portable::read_total_memory_bytes());
    }

    #[test]
    fn sysinfo_describes_a_child() {
        assert_describes_child(portable::list_processes, portable::read_memory_bytes);
        assert!(portable::read_total_memory_bytes().unwrap() > 32 << 20);
    }
}

//! Inspects, signals and waits for the processes that a test has started.

pub use rustix::process::Signal;

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, PidfdFlags, kill_process, pidfd_open},
};
use std::{fs, path::Path};

pub fn send_signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[track_caller]
pub fn wait_for_exit(pid: u32) {
    assert!(exits_within(pid, 60), "process {pid} is still running");
}

pub fn has_exited(pid: u32) -> bool {
    exits_within(pid, 0)
}

fn exits_within(pid: u32, timeout_seconds: i64) -> bool {
    let Ok(process) = pidfd_open(Pid::from_raw(pid as i32).unwrap(), PidfdFlags::empty()) else {
        return true;
    };
    is_readable_within(&process, timeout_seconds)
}

/// Returns the PID and command line of each running process whose `HOME` is `home`.
pub fn find_by_home_dir(home: &Path) -> Vec<(u32, String)> {
    let expected_entry = format!("HOME={}", home.display());
    let read_process = |dir: &Path| {
        let pid = dir.file_name()?.to_str()?.parse().ok()?;
        let is_match = fs::read(dir.join("environ"))
            .ok()?
            .split(|byte| *byte == 0)
            .any(|pair| pair == expected_entry.as_bytes());
        is_match.then(|| {
            Some((pid, fs::read_to_string(dir.join("cmdline")).ok()?.replace('\0', " ")))
        })?
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| read_process(&entry.path()))
        .collect()
}

/// The proportional set size of the process, or 0 if it has exited.
pub fn get_pss_bytes(pid: u32) -> u64 {
    read_proc_field(pid, "smaps_rollup", "Pss:") << 10
}

pub fn get_peak_rss_bytes(pid: u32) -> u64 {
    read_proc_field(pid, "status", "VmHWM:") << 10
}

/// Parses the numeric `field` of `/proc/PID/FILE`.
pub fn read_proc_field(pid: u32, file: &str, field: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    value.map_or(0, |value| value.parse().unwrap())
}

/// The CPU time of the process, in hundredths of a second.
pub fn get_cpu_ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit(") ").next().unwrap().split(' ');
    after_name.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

/// Returns a function that blocks until a file has been renamed into `dir`.
pub fn watch_for_move_into(dir: &Path) -> impl FnOnce() + use<> {
    use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
    let events = init(CreateFlags::CLOEXEC).unwrap();
    add_watch(&events, dir, WatchFlags::MOVED_TO).unwrap();
    move || assert!(is_readable_within(&events, 600), "no file was moved")
}

fn is_readable_within(descriptor: &impl std::os::fd::AsFd, timeout_seconds: i64) -> bool {
    let timeout = Timespec { tv_sec: timeout_seconds, tv_nsec: 0 };
    poll(&mut [PollFd::new(descriptor, PollFlags::IN)], Some(&timeout)) == Ok(1)
}

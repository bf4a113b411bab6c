//! Resource usage of a tool's processes, which are identified by their `HOME` directory.

use lspd_test_kit::{
    Project,
    process::{Signal, find_by_home_dir},
    published::Package,
};
use rustix::process::{Pid, kill_process};
use std::{
    fs,
    ops::Deref,
    thread::sleep,
    time::{Duration, Instant},
};

/// One tool's copy of a package. Dropping it kills the tool's remaining processes.
pub struct Sandbox(pub Project);

impl Sandbox {
    pub fn new(package: &Package) -> Self {
        Self(package.create_project())
    }

    /// Waits until the processes use almost no CPU for `idle_period`, so that one tool's background
    /// work does not affect another's timings.
    pub fn wait_until_idle(&self, idle_period: Duration) {
        self.wait_until_idle_or_timeout(idle_period, idle_period * 200);
    }

    pub fn wait_until_idle_or_timeout(&self, idle_period: Duration, timeout: Duration) {
        let (start_time, mut cpu_time) = (Instant::now(), self.get_cpu_time());
        while start_time.elapsed() < timeout {
            sleep(idle_period);
            let before = std::mem::replace(&mut cpu_time, self.get_cpu_time());
            if cpu_time.saturating_sub(before) < idle_period / 20 {
                return;
            }
        }
    }

    pub fn get_cpu_time(&self) -> Duration {
        find_by_home_dir(&self.home_dir()).iter().map(|(pid, _)| get_cpu_time(*pid)).sum()
    }

    /// The total PSS of the processes whose command line satisfies `matches_command`.
    pub fn get_memory_mib(&self, matches_command: impl Fn(&str) -> bool) -> f64 {
        let processes = find_by_home_dir(&self.home_dir());
        processes
            .iter()
            .filter(|(_, command)| matches_command(command))
            .map(|(pid, _)| get_memory_mib(*pid, "Pss:"))
            .sum()
    }

    pub fn kill(&self, matches_command: impl Fn(&str) -> bool) {
        for (pid, _) in find_by_home_dir(&self.home_dir())
            .iter()
            .filter(|(_, command)| matches_command(command))
        {
            _ = kill_process(Pid::from_raw(*pid as i32).unwrap(), Signal::KILL);
        }
    }
}

impl Deref for Sandbox {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill(|_| true);
    }
}

pub fn get_cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let parse_nanos = |text: String| text.split(' ').next()?.parse::<u64>().ok();
    let thread_times = threads.filter_map(|thread| {
        parse_nanos(fs::read_to_string(thread.path().join("schedstat")).ok()?)
    });
    Duration::from_nanos(thread_times.sum())
}

/// Reads `field` from the process's `smaps_rollup`.
pub fn get_memory_mib(pid: u32, field: &str) -> f64 {
    read_field(&format!("/proc/{pid}/smaps_rollup"), field)
        .trim_end_matches(" kB")
        .parse()
        .unwrap_or(0.0)
        / 1024.0
}

pub fn describe_hardware() -> String {
    let cores = std::thread::available_parallelism().unwrap();
    let memory: f64 =
        read_field("/proc/meminfo", "MemTotal:").trim_end_matches(" kB").parse().unwrap();
    let model = read_field("/proc/cpuinfo", "model name");
    format!("{cores} cores ({model}) and {:.0} GiB, under Linux", memory / 1_048_576.0)
}

fn read_field(file: &str, name: &str) -> String {
    let text = fs::read_to_string(file).unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    value.trim_start_matches([' ', '\t', ':']).to_owned()
}

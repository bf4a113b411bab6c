//! The daemon's resource usage with all servers running and no client connected.

use crate::{SoakRun, client};
use lspd_test_kit::{Project, get_servers_dir, process, wait_until};
use std::{collections::BTreeSet, fs, path::PathBuf};

/// Its three pipes, its process, and the lock of its shared checkout.
const DESCRIPTORS_PER_SERVER: usize = 5;

#[derive(Debug)]
pub struct ResourceUsage {
    pid: u32,
    server_count: usize,
    heap_kib: u64,
    descriptor_count: usize,
    thread_count: u64,
}

impl ResourceUsage {
    /// Also asserts that no server process is orphaned.
    pub fn measure_idle(run: &SoakRun) -> Self {
        for checkout in &run.checkouts {
            wait_until("a fresh answer", || {
                client::run_random_query(run, checkout, &mut fastrand::Rng::new())
            });
        }
        let status = run.project.get_status();
        let servers = status["servers"].as_array().unwrap();
        let server_pids =
            Vec::from_iter(servers.iter().filter_map(|server| server["pid"].as_u64()));
        let running = servers.iter().filter(|server| server["pid"].is_u64());
        let served = BTreeSet::from_iter(
            running
                .flat_map(|it| it["checkouts"].as_array().unwrap())
                .map(|it| PathBuf::from(it.as_str().unwrap())),
        );
        assert_eq!(
            served,
            run.checkouts.iter().map(|it| run.project.path(&it.dir)).collect(),
            "{status:#}"
        );
        let parent = |pid: &u64| {
            Some(process::read_proc_field(*pid as u32, "status", "PPid:")).filter(|pid| *pid > 0)
        };
        let has_server_ancestor = |pid: u32| {
            std::iter::successors(Some(pid.into()), parent).any(|pid| server_pids.contains(&pid))
        };
        wait_until("orphaned server processes to exit", || {
            find_server_pids(run.project).into_iter().all(has_server_ancestor)
        });
        Self { server_count: servers.len(), ..Self::measure(run.project.get_daemon_pid()) }
    }

    fn measure(pid: u32) -> Self {
        Self {
            pid,
            server_count: 0,
            heap_kib: process::read_proc_field(pid, "status", "RssAnon:"),
            descriptor_count: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
            thread_count: process::read_proc_field(pid, "status", "Threads:"),
        }
    }

    pub fn assert_no_growth(&self, end: &Self) {
        assert_eq!(self.pid, end.pid);

        // Contention adds shared checkouts, which are retired only after minutes.
        let added_descriptors =
            end.server_count.saturating_sub(self.server_count) * DESCRIPTORS_PER_SERVER;
        // Idle pool threads exit and removed worktrees are released after some seconds, and a
        // connection may still be closing.
        wait_until("the heap, descriptors and threads to return to the baseline", || {
            let current = Self::measure(end.pid);
            current.heap_kib <= self.heap_kib * 11 / 10 + 3072
                && current.descriptor_count <= self.descriptor_count + added_descriptors
                && current.thread_count <= self.thread_count.max(4)
        });
    }
}

pub fn find_server_pids(project: &Project) -> Vec<u32> {
    let (all, servers_dir) =
        (process::find_by_home_dir(&project.home_dir()), get_servers_dir().display().to_string());
    let is_server =
        |command: &str| command.contains(&servers_dir) && !command.contains("/bin/git ");
    all.into_iter().filter(|(_, command)| is_server(command)).map(|(pid, _)| pid).collect()
}

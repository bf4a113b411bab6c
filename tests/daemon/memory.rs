//! Servers are evicted when idle, when their root is deleted, or over the memory budget. They
//! restart on demand.

use crate::support::*;
use lspd_test_kit::{Project, process, samples::PYRIGHT};
use serde_json::json;
use std::{fs, thread};

const MIB: u64 = 1 << 20;

/// Creates the root `name` with one erroneous file, and returns that file's path.
fn add_root(project: &Project, name: impl std::fmt::Display) -> String {
    project.write(format!("{name}/root.txt"), "");
    project.write(format!("{name}/a.fake"), "bad\n");
    format!("{name}/a.fake")
}

fn check_root(project: &Project, name: &str) {
    project.lspctl(&format!("check {name}/a.fake")).assert_error_at(name);
}

fn list_root_names(project: &Project) -> Vec<String> {
    let name = |server: &serde_json::Value| {
        server["root"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
    };
    list_servers(project).iter().map(name).collect()
}

#[test]
fn memory_usage_includes_detached_child() {
    let project = create_scripted_project("detached-child");
    assert_check_works(&project);
    let bytes = project.get_single_server()["memory_bytes"].as_u64().unwrap();
    assert!((100 * MIB..150 * MIB).contains(&bytes), "{bytes}");
}

#[test]
fn least_recently_used_server_is_evicted_and_restarts_on_demand() {
    let project = create_configured_project("memory_budget = '260MiB'", "detached-child");
    ["one", "two", "three"].iter().for_each(|name| _ = add_root(&project, name));
    ["one", "two", "one", "three"].iter().for_each(|name| check_root(&project, name));
    assert_eq!(list_root_names(&project), ["one", "three"]);
    assert_eq!(find_pids(&project, "pause()").len(), 2);
    project
        .lspctl("status")
        .assert_contains("fake for $ROOT/two stopped")
        .assert_contains("over the memory budget");

    check_root(&project, "two");
    assert_eq!(list_root_names(&project), ["three", "two"]);
    assert_eq!(list_servers(&project)[1]["last_stop"], "over the memory budget");
}

#[test]
fn lowered_budget_keeps_busy_and_most_recent_servers() {
    let project = create_scripted_project("high-memory");
    let mut busy_client = project.connect();
    busy_client.send("check", json!({ "paths": ["stuck.fake"] }));
    wait_until("the diagnostic request", || count_received(&project, DIAGNOSTIC_METHOD) == 1);
    for name in ["one", "two"] {
        add_root(&project, name);
        check_root(&project, name);
    }
    project.write_config(&format!(
        "memory_budget = '1MiB'\n{}",
        build_server_config("fake", "high-memory")
    ));
    wait_until("a server to be evicted", || list_root_names(&project).len() < 3);
    assert_eq!(list_root_names(&project), ["project", "two"]);
}

#[test]
fn idle_server_stops() {
    let project = create_configured_project("idle_timeout = '2s'", "");
    assert_check_works(&project);
    wait_until("the idle server to stop", || {
        project.get_status()["stopped"][0]["reason"] == "idle"
    });
    assert_eq!(find_pids(&project, "python3"), [0; 0]);
    assert_check_works(&project);
}

#[test]
fn deleting_root_removes_its_server_and_cache() {
    let project = create_scripted_project("");
    for name in ["kept", "gone"] {
        add_root(&project, name);
        project.run_shell(&format!("cd {name} && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t"));
        project.run_shell(&format!("cd {name} && echo >b.fake && lspctl check --new"));
    }
    let list_cache_dirs = || project.run_shell("cd ~/.cache/lspd && echo */");
    assert!(list_cache_dirs().contains("gone-"));
    assert_eq!(project.run_shell("stat -c %a ~/.cache/lspd"), "700\n");
    fs::remove_dir_all(project.path("gone")).unwrap();
    wait_until("the server and cache of the deleted root to be removed", || {
        !list_cache_dirs().contains("gone-") && !list_root_names(&project).contains(&"gone".into())
    });
    assert!(list_cache_dirs().contains("kept-") && project.path("kept/a.fake").exists());
    project.lspctl("status").assert_contains("its root was deleted");
}

#[test]
fn concurrent_starts_are_limited_without_blocking_light_server() {
    let project = create_scripted_project("busy-start");
    append_config(&project, &build_server_config("light", ""));
    project.write("a.light", "fine\n");
    let (mut client, max_concurrent_starts) =
        (project.connect(), (thread::available_parallelism().unwrap().get() / 2).max(2));
    for root in 0..max_concurrent_starts + 2 {
        client.send("check", json!({ "paths": [add_root(&project, root)] }));
    }
    wait_until("the first servers to start", || {
        find_pids(&project, "busy-start").len() >= max_concurrent_starts
    });
    project.lspctl("check a.light").assert_clean();
    assert_eq!(find_pids(&project, "busy-start").len(), max_concurrent_starts);

    project.write(project.home_dir().join("resume"), "");
    (0..max_concurrent_starts + 2).for_each(|_| assert_eq!(client.receive()["result"]["total"], 1));
}

#[test]
fn servers_hung_at_startup_do_not_block_other_starts() {
    let project = create_scripted_project("ignore-initialize");
    let mut client = project.connect();
    for root in 0..7 {
        client.send("check", json!({ "paths": [add_root(&project, root)] }));
    }
    // If hung servers kept their start slots, the first would reach `startup_timeout` before the
    // last starts.
    wait_until("7 `initialize` requests", || count_received(&project, "initialize") == 7);
    assert_eq!(find_pids(&project, "ignore-initialize").len(), 7);
}

#[test]
fn fifty_worktrees_stay_within_memory_budget() {
    let project = Project::with(PYRIGHT.files).with_programs(&["pyright-langserver"]);
    project.replace(PYRIGHT.library, PYRIGHT.breaking_edit.0, PYRIGHT.breaking_edit.1);
    let project = project.committed();
    project.write_config("memory_budget = '1GiB'\nshare_worktrees = false");
    project.run_shell("for n in $(seq 50); do git worktree add -q --detach ../tree$n; done");
    let (mut client, mut peak_mib) = (project.connect(), 0);
    thread::scope(|scope| {
        let request_thread = scope.spawn(|| {
            for tree in 1..=50 {
                client.send("check", json!({ "cwd": project.path(format!("../tree{tree}")), "paths": ["app.py"], "timeout": 600 }));
            }
            for answer in (0..50).map(|_| client.receive()["result"].take()) {
                assert_eq!((&answer["state"], &answer["total"]), (&json!("fresh"), &json!(1)), "{answer}");
            }
        });
        while !request_thread.is_finished() {
            peak_mib = peak_mib.max(
                find_pids(&project, "pyright").into_iter().map(process::get_pss_bytes).sum::<u64>()
                    / MIB,
            );
            thread::sleep(std::time::Duration::from_millis(250));
        }
    });
    eprintln!("the servers' memory peaked at {peak_mib} MiB");
    assert!((1..=1024).contains(&peak_mib), "{peak_mib} MiB");
    project.lspctl("status").assert_contains("over the memory budget");
}

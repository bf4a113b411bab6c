//! Input over a limit is rejected with an error that names the limit, by a memory-limited daemon.

use crate::support::*;
use lspd_test_kit::{Project, get_binary_path, process};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use std::{
    fs::{self, File},
    io::Write,
};

const MIB: usize = 1 << 20;

/// Runs `test` against a daemon that can allocate `limit_mib`, and asserts that the daemon
/// survives.
fn run_with_memory_limit(project: &Project, limit_mib: usize, test: impl FnOnce(u32)) {
    let mut shell = project.command("/bin/sh");
    shell.args(["-c", &format!("ulimit -d {} && exec \"$0\"", limit_mib << 10)]);
    let mut daemon = spawn_daemon(project, shell.arg(get_binary_path("lspd")));
    test(daemon.id());
    assert_eq!(project.get_daemon_pid(), daemon.id());
    project.lspctl("stop");
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn oversized_request_is_rejected_before_it_is_fully_read() {
    let project = create_scripted_project("");
    run_with_memory_limit(&project, 128, |_| {
        let (mut client, chunk) = (project.connect(), vec![b'x'; 17 * MIB]);
        client.stream.get_mut().write_all(&chunk).unwrap();
        assert_eq!(client.receive()["error"]["message"], "the request is over the limit of 16 MiB");
        (0..16).for_each(|_| client.stream.get_mut().write_all(&chunk).unwrap());
        client.send_line("");
        assert_eq!(client.call("check", json!({ "paths": ["a.fake"] }))["total"], 1);
    });
}

#[test]
fn oversized_file_is_rejected_without_reading() {
    let project = create_scripted_project("");
    let create_sparse_file =
        |path| File::create(project.path(path)).unwrap().set_len(8 << 30).unwrap();
    run_with_memory_limit(&project, 128, |_| {
        create_sparse_file("huge.fake".into());
        for command in ["check huge.fake", "hover huge.fake:1:1"] {
            project
                .lspctl(command)
                .assert_exit(2)
                .assert_contains("huge.fake")
                .assert_contains("16 MiB");
        }
        project
            .pipe_to_lspctl("check --stdin a.fake", &"x".repeat(17 * MIB))
            .assert_exit(2)
            .assert_contains("16 MiB");
        create_sparse_file(project.home_dir().join(".config/lspd/daemon.toml"));
        project
            .lspctl("reload")
            .assert_exit(2)
            .assert_contains("daemon.toml")
            .assert_contains("1 MiB");
        assert_check_works(&project);
    });
}

#[test]
fn connections_are_served_up_to_limit_then_rejected() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.current.max(Some(4096)), ..files })
        .unwrap();
    let project = create_scripted_project("");
    run_with_memory_limit(&project, 128, |_| {
        let mut clients: Vec<_> = (0..1000).map(|_| project.connect()).collect();
        clients
            .iter_mut()
            .for_each(|client| _ = client.send("check", json!({ "paths": ["a.fake"] })));
        clients.iter_mut().for_each(|client| assert_eq!(client.receive()["result"]["total"], 1));
        assert_eq!(clients[0].call("status", json!({}))["sessions"], 1000);

        clients.extend((1000..1024).map(|_| project.connect()));
        clients[1023].call("status", json!({}));
        project.lspctl("check a.fake").assert_exit(2).assert_contains("limit of 1024 connections");
        drop(clients);
        wait_until("the daemon to accept a connection again", || {
            project.lspctl("check a.fake").exit_code == 1
        });
    });
}

#[test]
fn open_document_count_is_bounded() {
    let project = create_scripted_project("");
    (0..1500).for_each(|file| project.write(format!("many/{file}.fake"), "fine\n"));
    project.lspctl("check many").assert_clean();
    assert_check_works(&project);
    let (opened, closed) = (
        count_received(&project, "textDocument/didOpen"),
        count_received(&project, "textDocument/didClose"),
    );
    assert!(opened > 1500 && opened - closed < 1000, "{opened} opened, {closed} closed");
}

#[test]
fn memory_grows_at_most_linearly_with_file_count() {
    let measure_cost = |files: usize| {
        let project = create_scripted_project("");
        project.write("root.txt", "");
        for dir in (0..files / 50).map(|dir| project.path(format!("{}/{dir}", dir % 20))) {
            fs::create_dir_all(&dir).unwrap();
            (0..50).for_each(|file| fs::write(dir.join(format!("{file}.fake")), "fine\n").unwrap());
        }
        let mut cost = (0, 0);
        run_with_memory_limit(&project, 512, |daemon| {
            assert_check_works(&project);
            project.write("0/0/new.fake", "bad\n");
            project.lspctl("check 0/0 --timeout 600").assert_error_at("0/0/new.fake");
            project.lspctl("references a.fake:1:5 --timeout 600").assert_exit(1);
            project.lspctl("check --max-files 10 --timeout 600").assert_contains("checked 10 of");
            cost = (process::get_cpu_ticks(daemon), process::get_peak_rss_bytes(daemon) >> 20);
            if files > 20_000 {
                project.lspctl("check --timeout 600").assert_exit(2).assert_contains("20000");
            }
        });
        eprintln!("{files} files: {} hundredths of a second, {} MiB", cost.0, cost.1);
        cost
    };
    let (small, large) = (measure_cost(10_000), measure_cost(100_000));
    assert!(large.1 <= small.1 * 10, "{small:?}, then {large:?}");
}

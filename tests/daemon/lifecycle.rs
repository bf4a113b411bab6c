//! Exactly one daemon starts, and no process outlives it.

use crate::support::*;
use lspd_test_kit::{
    Project, get_binary_path,
    process::{self, Signal},
    samples::PYRIGHT,
};
use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::net::UnixListener,
    thread,
};

#[test]
fn concurrent_clients_share_one_daemon_and_server() {
    let project = Project::with(PYRIGHT.files).with_programs(&["pyright-langserver"]);
    project.replace(PYRIGHT.library, PYRIGHT.breaking_edit.0, PYRIGHT.breaking_edit.1);
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| _ = project.lspctl("check app.py").assert_error_at("app.py:"));
        }
    });
    assert_eq!(find_pids(&project, "lspd --detach"), [project.get_daemon_pid()]);
    assert_eq!(find_pids(&project, "pyright-langserver"), [project.get_server_pid()]);
    assert_eq!(project.get_single_server()["restarts"], 0);
}

/// Starts a real server with children, and a scripted server that ignores `shutdown` and SIGTERM.
/// Its children ignore SIGTERM too, and one has left the process group.
fn create_project_with_process_tree() -> Project {
    let project = create_scripted_project("ignore-shutdown detached-child");
    project.write("tsconfig.json", "{}");
    project.write("b.ts", "export const b = 1;\n");
    project.lspctl("hover b.ts:1:14 --server typescript").assert_exit(0);
    assert_check_works(&project);
    assert!(
        !find_pids(&project, "tsserver.js").is_empty() && find_pids(&project, "pause()").len() == 2
    );
    project
}

#[test]
fn stop_returns_after_all_processes_exit() {
    let project = create_project_with_process_tree();
    project
        .lspctl("stop")
        .assert_exit(0)
        .assert_contains("stopped fake")
        .assert_contains("stopped typescript");
    assert_eq!(process::find_by_home_dir(&project.home_dir()), []);
    assert_eq!(count_received(&project, "shutdown"), 1);
    assert!(!project.socket_path().exists());
    project.lspctl("status").assert_exit(3).assert_contains("no daemon is running");
    project.lspctl("stop").assert_exit(0);
}

#[test]
fn sigterm_runs_finalizers() {
    let project = create_project_with_process_tree();
    let daemon = project.get_daemon_pid();
    process::send_signal(daemon, Signal::TERM);
    process::wait_for_exit(daemon);
    assert_eq!(process::find_by_home_dir(&project.home_dir()), []);
    assert_eq!(count_received(&project, "shutdown"), 1);
}

#[test]
fn no_process_outlives_killed_daemon() {
    let project = create_project_with_process_tree();
    let pids = find_pids(&project, "");
    process::send_signal(project.get_daemon_pid(), Signal::KILL);
    pids.into_iter().for_each(process::wait_for_exit);
    assert_eq!(process::find_by_home_dir(&project.home_dir()), []);
    assert_check_works(&project);
}

#[test]
fn killed_reaper_is_restarted() {
    let project = create_project_with_process_tree();
    let reaper = find_pids(&project, "--reap");
    process::send_signal(reaper[0], Signal::KILL);
    wait_until("a new reaper to start", || {
        find_pids(&project, "--reap").iter().any(|pid| *pid != reaper[0])
    });
    process::send_signal(project.get_daemon_pid(), Signal::KILL);
    wait_until("all processes to exit", || find_pids(&project, "").is_empty());
}

#[test]
fn new_daemon_kills_orphans_of_killed_daemon_and_reaper() {
    let (project, other_project) =
        (create_project_with_process_tree(), create_scripted_project("ignore-shutdown"));
    assert_check_works(&other_project);
    let (daemon, orphan_pids) = (project.get_daemon_pid(), find_pids(&project, "python3"));
    process::send_signal(daemon, Signal::STOP);
    process::send_signal(find_pids(&project, "--reap")[0], Signal::KILL);
    process::send_signal(daemon, Signal::KILL);
    process::wait_for_exit(daemon);
    assert!(!orphan_pids.iter().any(|pid| process::has_exited(*pid)));
    assert_check_works(&project);
    orphan_pids.into_iter().for_each(process::wait_for_exit);
    assert_eq!(find_pids(&other_project, "python3").len(), 2);
}

#[test]
fn children_of_killed_server_are_terminated() {
    let project = create_scripted_project("ignore-shutdown detached-child");
    assert_check_works(&project);
    process::send_signal(project.get_server_pid(), Signal::KILL);
    wait_until("the child processes to exit", || find_pids(&project, "python3").is_empty());
}

#[test]
fn status_watch_runs_until_stdout_closes() {
    let project = create_scripted_project("");
    let mut watch = spawn_lspctl(&project, "status --watch --json");
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("no daemon is running"));
    assert_check_works(&project);
    assert!(lines.any(|line| line.contains(r#""state":"ready""#)));
    drop(lines);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn request_is_retried_on_new_daemon_after_kill() {
    let project = create_scripted_project("block");
    let (wait_until_blocked, resume) = set_up_block_fault(&project);
    thread::scope(|scope| {
        scope.spawn(|| assert_check_works(&project));
        wait_until_blocked();
        let server = project.get_server_pid();
        process::send_signal(project.get_daemon_pid(), Signal::KILL);
        process::wait_for_exit(server);
        wait_until_blocked();
        resume();
    });
}

#[test]
fn retried_request_keeps_its_deadline() {
    let project = create_scripted_project("");
    thread::scope(|scope| {
        let request_thread = scope.spawn(|| project.lspctl("check stuck.fake --timeout 8"));
        wait_until("the daemon to have 1 s of uptime", || {
            project.lspctl("status --json").json()["uptime_seconds"].as_u64() >= Some(1)
        });
        process::send_signal(project.get_daemon_pid(), Signal::KILL);
        request_thread
            .join()
            .unwrap()
            .assert_exit(3)
            .assert_contains("did not answer within")
            .assert_not_contains("8s");
    });
}

#[test]
fn second_daemon_refuses_to_start() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    project
        .run(&mut project.command(get_binary_path("lspd")))
        .assert_exit(2)
        .assert_contains("a daemon already serves");
    assert_check_works(&project);
}

#[test]
fn stale_socket_is_replaced_but_regular_file_is_not() {
    let project = create_scripted_project("");
    project.write(project.socket_path(), "notes");
    project.lspctl("check a.fake").assert_exit(2).assert_contains("exists and is not a socket");
    assert_eq!(project.read(project.socket_path()), "notes");

    fs::remove_file(project.socket_path()).unwrap();
    drop(UnixListener::bind(project.socket_path()).unwrap());
    assert_check_works(&project);
}

#[test]
fn overlong_socket_path_is_reported() {
    let mut project = create_scripted_project("");
    let long_path = project.path(format!("../{}/lspd.sock", "x".repeat(120)));
    project.env.insert("LSPD_SOCKET".into(), long_path.display().to_string());
    project
        .lspctl("check a.fake")
        .assert_exit(2)
        .assert_contains("too long a path; set LSPD_SOCKET");
}

#[test]
fn deleted_socket_is_recreated_without_restarting_servers() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let server = project.get_server_pid();
    fs::remove_file(project.socket_path()).unwrap();
    assert_check_works(&project);
    assert_eq!(project.get_server_pid(), server);
}

#[test]
fn daemon_exits_when_socket_directory_is_deleted() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let old_pids = find_pids(&project, "");
    fs::remove_dir_all(project.socket_path().parent().unwrap()).unwrap();
    assert_check_works(&project);
    old_pids.into_iter().for_each(process::wait_for_exit);
    assert_check_works(&project);
}

#[test]
fn sighup_reloads_config() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let (daemon, server) = (project.get_daemon_pid(), project.get_server_pid());
    append_config(&project, "disabled = true\n");
    process::send_signal(daemon, Signal::HUP);
    wait_until("the config to be reloaded", || {
        project.lspctl("logs").stdout.contains("reloaded the config")
    });
    assert!(process::has_exited(server));
    assert_eq!(project.get_daemon_pid(), daemon);
}

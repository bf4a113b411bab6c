//! An unresponsive server is restarted, and a slow server is not.

use crate::support::*;
use lspd_test_kit::{
    Project,
    process::{self, Signal},
    samples::TYPESCRIPT,
};
use serde_json::json;
use std::thread;

/// The cases run concurrently, because each mostly waits for a timeout.
#[test]
fn hang_detection_restarts_only_unresponsive_processes() {
    let cases: [fn(); 6] = [
        assert_stopped_tsserver_restarts,
        assert_stopped_server_restarts_despite_short_timeouts,
        assert_stopped_push_server_restarts,
        assert_stopped_daemon_is_reported,
        assert_busy_server_keeps_running,
        assert_unanswered_cancelled_request_causes_no_restart,
    ];
    thread::scope(|scope| cases.into_iter().for_each(|case| _ = scope.spawn(case)));
}

#[track_caller]
fn assert_replaced(project: &Project, stopped_pid: u32) {
    process::wait_for_exit(stopped_pid);
    let server = project.get_single_server();
    assert!(server["last_stop"].as_str().unwrap().starts_with("stopped answering"), "{server}");
}

fn assert_stopped_tsserver_restarts() {
    let project = Project::with(TYPESCRIPT.files).with_programs(&[TYPESCRIPT.program, "tsc"]);
    project.lspctl("check src/app.ts").assert_clean();
    let stopped_pids = find_pids(&project, "tsserver.js");
    stopped_pids.iter().for_each(|pid| process::send_signal(*pid, Signal::STOP));
    project.replace(TYPESCRIPT.library, TYPESCRIPT.breaking_edit.0, TYPESCRIPT.breaking_edit.1);
    project.lspctl("check src/app.ts --timeout 180").assert_error_at("src/app.ts:");
    assert_replaced(&project, stopped_pids[0]);
}

fn assert_stopped_server_restarts_despite_short_timeouts() {
    let project = create_scripted_project("");
    project.lspctl("check ok.fake").assert_clean();
    let stopped_pid = project.get_server_pid();
    process::send_signal(stopped_pid, Signal::STOP);
    wait_until("`check` to report the error", || {
        project.lspctl("check a.fake --timeout 1").exit_code == 1
    });
    assert_replaced(&project, stopped_pid);
}

fn assert_stopped_push_server_restarts() {
    let project = create_scripted_project("push");
    append_config(&project, "diagnostics = 'versioned'\n");
    project.lspctl("check ok.fake").assert_clean();
    let stopped_pid = project.get_server_pid();
    process::send_signal(stopped_pid, Signal::STOP);
    assert_check_works(&project);
    assert_replaced(&project, stopped_pid);
}

fn assert_stopped_daemon_is_reported() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let daemon = project.get_daemon_pid();
    process::send_signal(daemon, Signal::STOP);
    let output = project.lspctl("check a.fake --timeout 1");
    process::send_signal(daemon, Signal::CONT);
    output
        .assert_exit(3)
        .assert_contains("the daemon is not responding")
        .assert_contains("lspd.sock.lock");
    assert_eq!(project.read("../run/lspd.sock.lock"), daemon.to_string());
}

fn assert_busy_server_keeps_running() {
    let project = create_scripted_project("slow");
    assert_check_works(&project);
    assert_eq!(project.get_single_server()["restarts"], 0);
}

fn assert_unanswered_cancelled_request_causes_no_restart() {
    let (project, hung_project) = (create_scripted_project(""), create_scripted_project("hang"));
    let mut client = project.connect();
    let id = client.send("check", json!({ "paths": ["stuck.fake"] }));
    wait_until("the diagnostic request", || count_received(&project, DIAGNOSTIC_METHOD) == 1);
    client.send("cancel", json!({ "id": id }));
    // When the second server is detected as hung, the hang timeout has elapsed for the first too.
    let mut hung_client = hung_project.connect();
    hung_client.send("check", json!({ "paths": ["a.fake"] }));
    wait_until("the hung server to restart", || count_received(&hung_project, "initialize") == 2);
    assert_check_works(&project);
    assert_eq!(project.get_single_server()["restarts"], 0);
}

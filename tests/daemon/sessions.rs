//! A client's cancellation or disconnection ends only its own requests.

use crate::support::*;
use lspd_test_kit::process::{self, Signal};
use serde_json::json;

const CANCEL_METHOD: &str = "$/cancelRequest";

#[test]
fn cancel_reaches_server_and_ignores_same_id_of_other_client() {
    let project = create_scripted_project("");
    project.write("other.fake", "hang\n");
    let (mut first_client, mut other) = (project.connect(), project.connect());
    let id = first_client.send("check", json!({ "paths": ["stuck.fake"] }));
    assert_eq!(other.send("check", json!({ "paths": ["other.fake"] })), id);
    wait_until("2 diagnostic requests", || count_received(&project, DIAGNOSTIC_METHOD) == 2);

    first_client.send_line(
        &json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": id } }).to_string(),
    );
    assert_eq!(first_client.receive()["error"]["code"], -32800);
    assert_check_works(&project);
    assert_eq!(count_received(&project, CANCEL_METHOD), 1);
    assert_eq!(first_client.call("cancel", json!({ "id": id })), false);
    other.send("cancel", json!({ "id": id }));
    assert!([other.receive(), other.receive()].iter().any(|reply| reply["result"] == true));
}

#[test]
fn interrupted_or_killed_client_cancels_its_request() {
    let project = create_scripted_project("");
    for (previous_count, signal) in [Signal::INT, Signal::KILL].into_iter().enumerate() {
        let mut client = spawn_lspctl(&project, "check stuck.fake --timeout 600");
        wait_until("the diagnostic request", || {
            count_received(&project, DIAGNOSTIC_METHOD) > previous_count
        });
        process::send_signal(client.id(), signal);
        client.wait().unwrap();
        wait_until("the cancel notification", || {
            count_received(&project, CANCEL_METHOD) > previous_count
        });
    }
    assert_eq!(project.get_single_server()["restarts"], 0);
    assert_eq!(project.get_status()["sessions"], 0);
}

#[test]
fn server_start_continues_after_first_client_disconnects() {
    let project = create_scripted_project("busy-start");
    let (mut first, mut second) = (project.connect(), project.connect());
    first.send("check", json!({ "paths": ["ok.fake"] }));
    wait_until("the server process to start", || !find_pids(&project, "busy-start").is_empty());
    second.send("check", json!({ "paths": ["a.fake"] }));
    drop(first);
    wait_until("the first session to end", || project.get_status()["sessions"] == 1);
    assert_eq!(project.get_single_server()["state"], "starting");

    project.write(project.home_dir().join("resume"), "");
    assert_eq!(second.receive()["result"]["total"], 1);
    assert_eq!(
        (count_received(&project, "initialize"), count_received(&project, DIAGNOSTIC_METHOD)),
        (1, 1)
    );
}

#[test]
fn end_session_awaits_requests_and_releases_servers() {
    let project = create_configured_project("idle_timeout = '0s'", "block");
    let (wait_until_blocked, resume) = set_up_block_fault(&project);
    let mut client = project.connect();
    let check = client.send("check", json!({ "paths": ["a.fake"], "session": "agent" }));
    wait_until_blocked();
    let server = project.get_server_pid();
    let end = client.send("end_session", json!({ "session": "agent" }));
    assert_eq!(client.call("status", json!({}))["servers"][0]["pid"], server);

    resume();
    let (check_response, end_response) = (client.receive(), client.receive());
    assert_eq!(
        (&check_response["id"], &check_response["result"]["total"]),
        (&check.into(), &1.into())
    );
    assert_eq!(
        (&end_response["id"], &end_response["result"]["servers"][0]["id"]),
        (&end.into(), &"fake".into())
    );
    assert!(process::has_exited(server));
    assert_eq!(project.get_status()["sessions"], 0);
}

#[test]
fn zero_idle_timeout_stops_server_with_its_last_session() {
    let project = create_configured_project("idle_timeout = '0s'", "");
    let (mut client, mut other_client) = (project.connect(), project.connect());
    other_client.call("servers", json!({}));
    // The last answer is a cache hit, which also counts as using the server.
    for _ in 0..3 {
        other_client.call("check", json!({ "paths": ["a.fake"], "session": "agent" }));
    }
    client.call("check", json!({ "paths": ["a.fake"] }));
    let server = project.get_server_pid();

    assert_eq!(
        other_client.call("end_session", json!({ "session": "agent" }))["servers"],
        json!([])
    );
    assert_eq!(project.get_server_pid(), server);
    drop(client);
    process::wait_for_exit(server);
}

#[test]
fn ignored_shutdown_does_not_affect_result() {
    let project = create_configured_project("idle_timeout = '0s'", "ignore-shutdown");
    assert_check_works(&project);
    wait_until("the server processes to exit", || find_pids(&project, "python3").is_empty());
}

#[test]
fn hung_request_and_non_reading_client_do_not_block_others() {
    let project = create_scripted_project("");
    let mut non_reading_client = project.connect();
    non_reading_client.send("check", json!({ "paths": ["stuck.fake"], "timeout": 600 }));
    // The responses exceed the socket buffer size.
    for _ in 0..100 {
        non_reading_client.send("rpc.discover", json!({}));
    }
    wait_until("the diagnostic request", || count_received(&project, DIAGNOSTIC_METHOD) == 1);
    assert_check_works(&project);
    assert_eq!(
        (0..100).filter(|_| non_reading_client.receive()["result"]["openrpc"].is_string()).count(),
        100
    );
}

#[test]
fn in_flight_request_does_not_restart_untrusted_server() {
    let project = create_scripted_project("").trusted();
    project.write_config(&build_server_config("fake", "").replace("code = false", "code = true"));
    let mut client = project.connect();
    client.send("check", json!({ "paths": ["stuck.fake"] }));
    wait_until("the diagnostic request", || count_received(&project, DIAGNOSTIC_METHOD) == 1);
    project.lspctl("untrust").assert_exit(0);
    assert_eq!(client.receive()["result"]["state"], "unavailable");
    assert_eq!(count_received(&project, "initialize"), 1);
}

#[test]
fn old_request_does_not_restart_server_with_outdated_executable() {
    let project = create_scripted_project("");
    let server = lspd_test_kit::get_repo_path("tests/kit/scripted_server.py");
    let install =
        |version| project.write_script("../fake", &format!("exec python3 {server:?} {version}"));
    install("one");
    project.write_config(&format!(
        "[servers.fake]\ncommand = {:?}\nextensions = ['.fake']\nruns_project_code = false",
        project.path("../fake")
    ));
    let mut old_client = project.connect();
    old_client.send("check", json!({ "paths": ["stuck.fake"] }));
    wait_until("the diagnostic request", || count_received(&project, DIAGNOSTIC_METHOD) == 1);
    install("another");
    assert_check_works(&project);
    wait_until("3 diagnostic requests", || count_received(&project, DIAGNOSTIC_METHOD) == 3);
    assert_eq!(count_received(&project, "initialize"), 2);
}

#[test]
fn write_is_not_retried_after_daemon_is_killed() {
    let project = create_scripted_project("");
    let client = spawn_lspctl(&project, "rename stuck.fake:1:1 other --write");
    wait_until("the rename request", || count_received(&project, "textDocument/rename") == 1);
    process::send_signal(project.get_daemon_pid(), Signal::KILL);
    let output = client.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("disconnected before responding"),
        "{output:?}"
    );
    assert_eq!(count_received(&project, "textDocument/rename"), 1);
}

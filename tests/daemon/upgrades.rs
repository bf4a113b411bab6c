//! A newer `lspctl` connects to an older daemon.

use crate::support::*;
use lspd_test_kit::{Project, get_binary_path, process};
use serde_json::{Value, json};
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixListener,
    thread,
};

fn request_with_version(project: &Project, version: &str, method: &str) -> Value {
    let mut client = project.connect();
    client.send_line(&json!({ "id": 1, "method": method, "client_version": version }).to_string());
    client.receive()
}

#[test]
fn daemon_exits_only_for_newer_client() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    let old_pids = find_pids(&project, "");
    assert!(request_with_version(&project, "0.0.10", "servers")["result"].is_object());
    assert!(request_with_version(&project, "99.0.0", "status")["result"].is_object());
    assert_eq!(find_pids(&project, ""), old_pids);

    assert_eq!(request_with_version(&project, "99.0.0", "a_new_method")["error"]["code"], -32004);
    assert_check_works(&project);
    old_pids.into_iter().for_each(process::wait_for_exit);
}

#[test]
fn manually_started_daemon_runs_until_its_executable_is_replaced() {
    let project = create_scripted_project("");
    let installed_path = project.path("../lspd");
    project
        .run(project.command("cp").arg(get_binary_path("lspd")).arg(&installed_path))
        .assert_exit(0);
    let mut daemon = spawn_daemon(&project, &mut project.command(&installed_path));
    let error_message =
        request_with_version(&project, "99.0.0", "servers")["error"]["message"].to_string();
    assert!(
        error_message
            .contains(&format!("older than this lspctl; upgrade {}", installed_path.display()))
    );
    assert_eq!(project.get_daemon_pid(), daemon.id());

    project.run_shell("touch ../new && mv ../new ../lspd");
    assert_eq!(request_with_version(&project, "99.0.0", "servers")["error"]["code"], -32004);
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn lspctl_retries_write_on_new_daemon_after_version_error() {
    let project = create_scripted_project("");
    fs::create_dir(project.socket_path().parent().unwrap()).unwrap();
    let old_listener = UnixListener::bind(project.socket_path()).unwrap();
    let old_daemon_thread = thread::spawn(move || {
        let (mut client, mut request) =
            (BufReader::new(old_listener.accept().unwrap().0), String::new());
        drop(old_listener);
        client.read_line(&mut request).unwrap();
        writeln!(client.get_mut(), r#"{{"id":1,"error":{{"code":-32004,"message":"older"}}}}"#)
            .unwrap();
        serde_json::from_str::<Value>(&request).unwrap()
    });
    project.write(project.home_dir().join("edit.json"), "null");
    project.lspctl("rename a.fake:1:1 two --write").assert_not_contains("older");
    assert_eq!(
        old_daemon_thread.join().unwrap()["client_version"],
        project.get_status()["version"]
    );
    assert_eq!(count_received(&project, "textDocument/rename"), 1);
}

use crate::support::*;
use lspd_test_kit::Project;
use serde_json::json;
use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::PathBuf,
};

fn find_log_file(project: &Project) -> PathBuf {
    let dir = project.home_dir().join(".local/state/lspd/logs");
    fs::read_dir(dir).unwrap().map(|file| file.unwrap().path()).max().unwrap()
}

#[test]
fn log_records_server_events_without_source_or_environment() {
    let project = create_scripted_project("crash-once");
    append_config(&project, "env = { TOKEN = 'hunter2' }\n");
    assert_check_works(&project);
    project.lspctl("status --json").assert_not_contains("hunter2").assert_not_contains("bad line");
    project.lspctl("stop");
    let log = project.lspctl("logs");
    log.assert_exit(0).assert_contains("started").assert_contains("exited (exit status: 1)");
    log.assert_not_contains("hunter2")
        .assert_not_contains("bad line")
        .assert_not_contains("out of cheese");
    project.lspctl("logs fake").assert_contains("started").assert_not_contains("is listening");
    assert_eq!(
        fs::metadata(find_log_file(&project).parent().unwrap()).unwrap().mode() & 0o777,
        0o700
    );
}

#[test]
fn logs_keep_only_tail_of_server_stderr() {
    let project = create_scripted_project("noisy");
    assert_check_works(&project);
    assert_eq!(project.lspctl("logs fake").stdout.matches("chatter").count(), 200);
}

#[test]
fn daemon_works_when_log_disk_is_full() {
    let project = create_scripted_project("crash-once");
    project.run_shell("lspctl reload && lspctl stop");
    let file = find_log_file(&project);
    fs::remove_file(&file).unwrap();
    symlink("/dev/full", file).unwrap();
    assert_check_works(&project);
    project.lspctl("restart").assert_exit(0);
    assert_check_works(&project);
}

#[test]
fn large_log_is_truncated_to_newest_lines() {
    let project = create_scripted_project("");
    project.run_shell("lspctl reload && lspctl stop");
    let file = find_log_file(&project);
    project.write(&file, "an old line\n".repeat(500_000) + "the last old line\n");
    assert_check_works(&project);
    // Stopping the daemon flushes its log.
    project.lspctl("stop");
    let log = project.read(file);
    assert!(log.len() < 4 << 20 && log.starts_with("an old line\n"));
    assert!(log.split_once("the last old line\n").unwrap().1.contains("started"));
}

#[test]
fn debug_level_logs_each_request_without_source_or_environment() {
    let project = create_configured_project("log_level = 'trace'", "");
    let mut connection = project.connect();
    let params = json!({
        "cwd": project.root, "stdin": "a.fake", "text": "bad secret_source",
        "env": { "PATH": project.env["PATH"], "GOPROXY": "secret_value" },
    });
    assert_eq!(connection.call("check", params)["errors"], 1);
    project.lspctl("check secret_missing.fake").assert_exit(2);
    let id = connection.send("check", json!({ "cwd": project.root, "paths": ["stuck.fake"] }));
    connection.send_line(&json!({ "method": "cancel", "params": { "id": id } }).to_string());
    assert_eq!(connection.receive()["id"], id);
    project.lspctl("stop").assert_exit(0);

    let log = project.read(find_log_file(&project));
    let prefix = r#"DEBUG request{method="check"}: finished "#;
    let outcomes: Vec<_> = log
        .lines()
        .filter_map(|line| line.split_once(prefix)?.1.split_once(" duration_us="))
        .map(|(outcome, duration)| duration.parse::<u64>().map(|_| outcome).unwrap())
        .collect();
    let expected =
        [r#"outcome="ok""#, r#"outcome="error" error_code=-32001"#, r#"outcome="cancelled""#];
    assert_eq!(outcomes, expected, "{log}");
    assert!(!log.contains("secret_"), "{log}");
}

#[test]
fn reload_applies_log_level() {
    let project = create_scripted_project("");
    project.lspctl("servers").assert_exit(0);
    for (config, command) in
        [("log_level = 'debug'", "logs pyright"), ("log_level = 'info'", "restart")]
    {
        project.write_config(config);
        project.lspctl("reload").assert_exit(0);
        project.lspctl(command);
    }
    project.lspctl("stop").assert_exit(0);
    let log = project.lspctl("logs");
    log.assert_contains(r#"request{method="logs"}: finished"#);
    log.assert_not_contains(r#"method="servers""#).assert_not_contains(r#"method="restart""#);
}

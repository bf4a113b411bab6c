//! Each fault produces a clear message and exit code, and the daemon keeps running.

use crate::support::*;
use lspd_test_kit::{
    Project,
    process::{self, Signal},
    samples::{PYRIGHT, TYPESCRIPT},
};

/// Asserts that checking `b.odd` with `server_config` exits with 3 and prints each `expected` text,
/// and that the other server and the daemon are unaffected.
#[track_caller]
fn assert_unavailable(server_config: &str, options: &str, expected: &[&str]) -> Project {
    let project = create_scripted_project("");
    project.write("b.odd", "fine\n");
    append_config(&project, server_config);
    assert_check_works(&project);
    let daemon = project.get_daemon_pid();
    let output = project.lspctl(&format!("check b.odd {options}"));
    expected.iter().fold(output.assert_exit(3), |output, text| output.assert_contains(text));
    assert_check_works(&project);
    assert_eq!(project.get_daemon_pid(), daemon);
    project
}

#[test]
fn missing_executable_is_reported_with_install_hint() {
    let server_config =
        "[servers.odd]\ncommand = 'odd-ls'\nextensions = ['.odd']\ninstall_hint = 'get odd'\n";
    assert_unavailable(
        server_config,
        "",
        &["language server `odd-ls` not found on PATH; install with `get odd`"],
    );
}

#[test]
fn exit_at_startup_marks_server_broken_with_stderr() {
    let expected = ["`odd` exited at start (exit status: 1)", "the licence has expired"];
    let project = assert_unavailable(&build_server_config("odd", "exit-at-start"), "", &expected);
    let broken_server = &list_servers(&project)[1];
    assert_eq!(broken_server["state"], "broken");
    assert!(broken_server["error"].as_str().unwrap().contains(expected[1]));
    project.lspctl("status").assert_contains("broken").assert_contains(expected[1]);
}

#[test]
fn initialize_timeout_kills_server() {
    let server_config =
        build_server_config("odd", "ignore-initialize") + "startup_timeout = '1s'\n";
    let project =
        assert_unavailable(&server_config, "", &["`odd` did not answer `initialize` within 1s"]);
    assert_eq!(find_pids(&project, "ignore-initialize"), [0; 0]);
}

#[test]
fn unresponsive_server_times_out() {
    for fault in ["hang", "stop-reading"] {
        assert_unavailable(
            &build_server_config("odd", fault),
            "--timeout 1",
            &["`odd` did not answer within 1s"],
        );
    }
}

#[test]
fn query_that_crashes_server_is_retried_once() {
    let project = assert_unavailable(
        &build_server_config("odd", "crash"),
        "",
        &["`odd` exited (exit status: 1)", "out of cheese"],
    );
    assert_eq!(list_servers(&project)[1]["restarts"], 1);
}

#[test]
fn malformed_response_is_unavailable() {
    for (fault, expected) in [
        ("truncate", "`odd` exited"),
        ("invalid-json", "not JSON-RPC"),
        ("oversized", "over the limit of 256 MiB"),
    ] {
        assert_unavailable(&build_server_config("odd", fault), "", &[expected]);
    }
}

#[test]
fn unknown_file_type_is_unavailable() {
    assert_unavailable("", "", &["b.odd", "no language server"]);
}

#[test]
fn out_of_range_position_is_input_error() {
    let project = create_scripted_project("");
    project
        .lspctl("hover a.fake:9:1")
        .assert_exit(2)
        .assert_contains("a.fake")
        .assert_contains("1 line");
    project
        .lspctl("hover a.fake:1:99")
        .assert_exit(2)
        .assert_contains("a.fake")
        .assert_contains("99");
    project.lspctl("hover none.fake:1:1").assert_exit(2).assert_contains("no such file");
    assert_check_works(&project);
}

#[test]
fn invalid_config_is_reported_and_last_valid_config_is_kept() {
    let project = create_scripted_project("");
    assert_check_works(&project);
    append_config(&project, "max_restart = 1\n");
    let expected =
        "daemon.toml:8: unknown key `max_restart`; the nearest valid key is `max_restarts`";
    project.lspctl("reload").assert_exit(2).assert_contains(expected);
    project.lspctl("check a.fake").assert_exit(1).assert_contains(expected);
    project.lspctl("stop");
    project.lspctl("check a.fake").assert_exit(2).assert_contains(expected);
}

#[test]
fn stdout_noise_and_server_requests_are_tolerated() {
    let project = create_scripted_project("noisy client-requests");
    assert_check_works(&project);
    assert_eq!(count_received(&project, "workspace/configuration: [None]"), 1);
}

#[test]
fn check_ignores_unversioned_empty_publish() {
    let project = create_scripted_project("push");
    append_config(&project, "diagnostics = 'versioned'\n");
    assert_check_works(&project);
}

#[test]
fn unsolicited_apply_edit_is_rejected() {
    let project = create_scripted_project("apply-edit");
    assert_check_works(&project);
    wait_until("`workspace/applyEdit` to be rejected", || {
        project.read(project.home_dir().join("scripted.log")).contains("'applied': False")
    });
    assert_eq!(project.read("a.fake"), "one bad line\n");
}

#[test]
fn references_during_indexing_is_not_fresh() {
    let project = create_scripted_project("indexing");
    project.lspctl("references a.fake:1:1 --timeout 1").assert_exit(3);
    wait_until("the `indexing` state", || project.get_single_server()["state"] == "indexing");
    project.lspctl("references a.fake:1:1 --timeout 1").assert_exit(3).assert_contains("ndexing");
}

#[test]
fn search_that_the_server_does_not_finish_returns_what_was_verified() {
    let project = create_scripted_project("hang-search");
    project.write("a.fake", "word\nother word\n");
    project
        .lspctl("references a.fake:1:1 --timeout 10")
        .assert_exit(3)
        .assert_contains("a.fake:2:7: other word")
        .assert_contains("did not finish its search");
}

#[test]
fn columns_count_characters_in_each_position_encoding() {
    for (encoding, code_units) in [("utf-8", 10), ("utf-16", 5), ("utf-32", 4)] {
        let project = create_scripted_project(encoding);
        project.write("a.fake", "é漢😀 bad\n");
        project.lspctl("check a.fake").assert_error_at("a.fake:1:5:");
        project.lspctl("hover a.fake:1:5").assert_contains(&format!("column {code_units}\n"));
    }
}

#[test]
fn request_is_retried_after_server_crash() {
    let project = create_scripted_project("crash-once");
    assert_check_works(&project);
    let server = project.get_single_server();
    assert_eq!((&server["state"], &server["restarts"]), (&"ready".into(), &1.into()));
    assert!(server["last_error"].as_str().unwrap().contains("out of cheese"));
}

#[test]
fn killed_server_restarts_on_next_request() {
    let project = Project::with(PYRIGHT.files).with_programs(&["pyright-langserver"]);
    project.lspctl("check app.py").assert_clean();
    process::send_signal(project.get_server_pid(), Signal::KILL);
    project.replace(PYRIGHT.library, PYRIGHT.breaking_edit.0, PYRIGHT.breaking_edit.1);
    project.lspctl("check app.py").assert_error_at("app.py:");
}

#[test]
fn server_restarts_when_its_tsserver_is_killed() {
    let project = Project::with(TYPESCRIPT.files).with_programs(&[TYPESCRIPT.program, "tsc"]);
    project.write("src/use.ts", "import { area } from './shapes';\n");
    project.lspctl("check src/app.ts").assert_clean();
    find_pids(&project, "tsserver.js")
        .into_iter()
        .for_each(|pid| process::send_signal(pid, Signal::KILL));
    project.lspctl("definition src/use.ts:1:10").assert_exit(0).assert_contains("src/shapes.ts:");
    assert_eq!(project.get_single_server()["restarts"], 1);
}

#[test]
fn server_is_marked_broken_after_restart_limit() {
    for (restart_config, expected_starts) in
        [("max_restarts = 3\n", 4), ("restart_on_crash = false\n", 1)]
    {
        let project = create_scripted_project("crash");
        append_config(&project, restart_config);
        for _ in 0..4 {
            project.lspctl("check a.fake").assert_exit(3).assert_contains("out of cheese");
        }
        assert_eq!(project.get_single_server()["state"], "broken");
        assert_eq!(count_received(&project, "initialize"), expected_starts);
    }
}

/// The server fails to start until `~/repaired` exists.
fn create_project_with_broken_server() -> Project {
    let project = create_scripted_project("");
    let script = lspd_test_kit::get_repo_path("tests/kit/scripted_server.py");
    project.write_script(
        "../fake-ls",
        &format!("[ -e ~/repaired ] && exec python3 '{}'", script.display()),
    );
    let command = project.path("../fake-ls");
    project.write_config(&format!(
        "[servers.fake]\ncommand = {command:?}\nextensions = ['.fake']\nruns_project_code = false\n"
    ));
    project.lspctl("check a.fake").assert_exit(3);
    project.write(project.home_dir().join("repaired"), "");
    project.lspctl("check a.fake").assert_exit(3).assert_contains("exited at start");
    project
}

#[test]
fn broken_server_recovers_on_restart_or_executable_or_config_change() {
    let repairs: [fn(&Project); 3] = [
        |project| _ = project.lspctl("restart fake").assert_exit(0),
        |project| project.replace("../fake-ls", "exec", "exec env"),
        |project| append_config(project, "args = ['--new']\n"),
    ];
    for repair in repairs {
        let project = create_project_with_broken_server();
        repair(&project);
        assert_check_works(&project);
    }
}

#[test]
fn broken_server_recovers_after_backoff() {
    let project = create_project_with_broken_server();
    wait_until("the broken server to recover", || project.lspctl("check a.fake").exit_code == 1);
    assert_eq!(project.get_single_server()["restarts"], 1);
}

#[test]
fn check_finds_file_that_was_missing_during_go_list() {
    let mut project = Project::with(&[
        ("go.mod", "module p\n\ngo 1.22\n"),
        ("lib/lib.go", "package lib\n\nfunc F() {}\n"),
        ("app/app.go", "package app\n\nimport \"p/lib\"\n\nfunc G() { lib.F() }\n"),
    ]);
    let go = lspd_test_kit::get_servers_dir().join("bin/go");
    let script = format!(
        r#"case "$*" in *-compiled*) [ -e ~/race ] && rm ~/race && hide=yes;; esac
[ "$hide" ] || exec {go:?} "$@"
mv lib/lib.go ~/hidden; {go:?} "$@"; mv ~/hidden lib/lib.go"#
    );
    project.write_script("../bin/go", &script);
    project.env.insert(
        "PATH".into(),
        format!("{}:{}", project.path("../bin").display(), project.env["PATH"]),
    );
    project.write(project.home_dir().join("race"), "");
    project.lspctl("check app/app.go");

    assert!(!project.home_dir().join("race").exists());
    wait_until("lib/lib.go to be restored", || project.path("lib/lib.go").exists());
    project.lspctl("check app/app.go").assert_clean();
}

#[test]
fn server_killed_during_its_start_is_started_again() {
    let project = create_scripted_project("busy-start");
    let mut client = project.connect();
    client.send("check", serde_json::json!({ "paths": ["a.fake"] }));
    let get_pid = || project.get_status()["servers"][0]["pid"].as_u64();
    wait_until("the server's process", || get_pid().is_some());

    project.run_shell(&format!("kill -KILL {}", get_pid().unwrap()));
    project.write(project.home_dir().join("resume"), "");

    let answer = client.receive()["result"].take();
    assert_eq!((answer["state"].as_str(), answer["errors"].as_u64()), (Some("fresh"), Some(1)));
    assert_eq!(project.get_single_server()["restarts"], 1);
}

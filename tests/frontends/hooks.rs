use crate::create_blocking_project;
use insta::assert_snapshot;
use lspd_test_kit::{Project, samples::PYRIGHT, wait_until};
use serde_json::{Value, json};

/// Runs the Claude Code hook for `event_name`, and returns the context added for the model.
#[track_caller]
pub fn run_hook(project: &Project, event_name: &str, extra_fields: Value) -> String {
    let mut event =
        json!({ "hook_event_name": event_name, "session_id": "one", "cwd": project.root });
    event.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
    let output = project.pipe_to_lspctl("hook claude", &event.to_string());
    assert_eq!((output.exit_code, &*output.stderr), (0, ""));
    if output.stdout.is_empty() {
        return String::new();
    }
    let text =
        output.json()["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned();
    let text = text.replace(project.root.to_str().unwrap(), "$ROOT");
    let commit = text.split_once("--base ").map(|(_, rest)| &rest[..10]);
    commit.map_or(text.clone(), |commit| text.replace(commit, "COMMIT"))
}

/// Runs the `PostToolUse` hook after the background check has finished.
#[track_caller]
pub fn run_hook_after_check(project: &Project, extra_fields: Value) -> String {
    let mut event = extra_fields.clone();
    let session = event["session_id"].take().as_str().unwrap_or("one").to_owned();
    // A separate listener waits for the check, so that the hook's errors stay unreported.
    let file = &extra_fields["tool_input"]["file_path"];
    let mut request =
        json!({ "session": session, "listener": "waiter", "timeout": 600, "edited": file });
    if let Some(cwd) = extra_fields.get("cwd") {
        request["cwd"] = cwd.clone();
    }
    project.connect().call("news", request);
    run_hook(project, "PostToolUse", extra_fields)
}

#[track_caller]
fn run_post_tool_hook(project: &Project) -> String {
    run_hook_after_check(project, json!({}))
}

/// Runs the hook repeatedly until its output contains `expected_text`.
fn poll_hook_until(project: &Project, expected_text: &str) -> String {
    let mut text = String::new();
    wait_until("the expected text in the hook output", || {
        text = run_hook(project, "PostToolUse", json!({}));
        text.contains(expected_text)
    });
    text
}

pub fn start_session(project: &Project) {
    assert_eq!(run_hook(project, "SessionStart", json!({ "source": "startup" })), "");
}

pub fn create_scripted_project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files).committed();
    project.write_config(&Project::build_scripted_config("fake", ""));
    project
}

/// Extracts the error locations from hook output.
pub fn parse_error_locations(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| Some(line.split_once(": error: ")?.0)).collect()
}

#[test]
fn hook_reports_each_new_error_once() {
    let project = PYRIGHT.create_project();
    project.write("old.py", "older_than_the_session\n");
    let project = project.committed();
    start_session(&project);
    assert_eq!(run_post_tool_hook(&project), "");

    project.run_shell(
        "sed -i 's/def area(shape: Shape)/def area(shape: Shape, unit: str)/' shapes.py",
    );
    assert_snapshot!(run_post_tool_hook(&project), @r#"
    lspd: 1 new error
    app.py:6:12: error: Argument missing for parameter "unit" [pyright reportCallIssue]
        return area(square)
    "#);
    assert_eq!(run_post_tool_hook(&project), "");

    project.replace("app.py", "def report", "# It moves down.\ndef report");
    assert_eq!(run_post_tool_hook(&project), "");

    project.write("new.py", "undefined\n");
    project.commit();
    assert_snapshot!(run_post_tool_hook(&project), @r#"
    lspd: 1 new error
    new.py:1:1: error: "undefined" is not defined [pyright reportUndefinedVariable]
        undefined
    2 errors from this session remain in total: `lspctl check --base COMMIT`
    "#);

    project.write("shapes.py", PYRIGHT.file_text("shapes.py"));
    assert_eq!(run_post_tool_hook(&project), "");
    project.write("shapes.py", PYRIGHT.broken_library_text());
    assert_eq!(parse_error_locations(&run_post_tool_hook(&project)), ["app.py:7:12"]);
}

#[test]
fn session_start_does_not_block_and_slow_check_is_reported_later() {
    let project = create_blocking_project();
    start_session(&project);
    project.run_shell("cat ~/blocked");
    assert_eq!(run_hook(&project, "PostToolUse", json!({})), "", "nothing has changed");

    project.write("a.fake", "bad\n");
    assert_snapshot!(run_hook(&project, "PostToolUse", json!({})), @"lspd: still checking this edit; the result follows with a later call");

    project.run_shell("echo > ~/resume");
    let mut daemon = project.connect();
    wait_until("the background check to find an error", || {
        daemon.call("news", json!({ "session": "one", "listener": "poller" }))["open"] != 0
    });
    assert_eq!(
        parse_error_locations(&run_hook(&project, "PostToolUse", json!({}))),
        ["a.fake:1:1"]
    );
}

#[test]
fn unreported_error_is_withheld_until_the_check_of_a_later_edit_finds_it() {
    for ends_turn in [false, true] {
        let project = Project::with(&[
            ("library.py", "def scale(): ...\n"),
            ("app.py", "from library import scale\nscale()\n"),
        ])
        .committed();
        start_session(&project);
        let mut daemon = project.connect();
        project.replace("library.py", "scale()", "scale(size)");
        wait_until("the background check to find an error", || {
            daemon.call("news", json!({ "session": "one", "listener": "poller" }))["open"] != 0
        });
        project.replace("library.py", "scale(size)", "scale(size=1)");
        let request = json!({ "session": "one", "timeout": 0.001, "ends_turn": ends_turn });
        assert_eq!(daemon.call("news", request)["items"], json!([]));
    }
}

#[test]
fn slow_clean_check_is_reported_once() {
    let project = create_blocking_project();
    project.write("a.fake", "still fine\n");
    assert!(run_hook(&project, "PostToolUse", json!({})).contains("still checking"));
    project.run_shell("cat ~/blocked");
    assert_eq!(run_hook(&project, "PostToolUse", json!({})), "");

    project.run_shell("echo > ~/resume");
    assert_eq!(
        poll_hook_until(&project, "lspd"),
        "lspd: the check has finished, and found nothing new"
    );
    assert_eq!(run_hook(&project, "PostToolUse", json!({})), "");
}

#[test]
fn slow_server_does_not_delay_errors_from_other_server() {
    let project = create_blocking_project();
    for (path, text) in PYRIGHT.files {
        project.write(path, text);
    }
    project.commit();
    project.lspctl("check app.py").assert_clean();
    start_session(&project);
    project.run_shell("cat ~/blocked");
    project.write("shapes.py", PYRIGHT.broken_library_text());

    assert_eq!(parse_error_locations(&poll_hook_until(&project, "new error")), ["app.py:6:12"]);
    project.run_shell("echo > ~/resume");
}

#[test]
fn daemon_restart_neither_hides_nor_repeats_errors() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_session(&project);
    project.write("a.fake", "bad one\n");
    assert_eq!(parse_error_locations(&run_post_tool_hook(&project)), ["a.fake:1:1"]);

    project.lspctl("stop").assert_exit(0);
    project.write("a.fake", "bad one\nbad two\n");
    project.commit();
    assert_eq!(parse_error_locations(&run_post_tool_hook(&project)), ["a.fake:2:1"]);
}

#[test]
fn errors_are_reported_per_session_and_subagent() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_session(&project);
    project.write("a.fake", "bad\n");
    assert_eq!(
        parse_error_locations(&run_hook_after_check(&project, json!({ "agent_id": "sub" }))),
        ["a.fake:1:1"]
    );
    assert_eq!(parse_error_locations(&run_post_tool_hook(&project)), ["a.fake:1:1"]);
    assert_eq!(
        parse_error_locations(&run_hook_after_check(&project, json!({ "session_id": "two" }))),
        ["a.fake:1:1"]
    );

    project.commit();
    run_hook(&project, "SessionStart", json!({ "source": "compact" }));
    project.write("b.fake", "fine\n");
    assert_eq!(
        parse_error_locations(&run_post_tool_hook(&project)),
        ["a.fake:1:1"],
        "compaction keeps the base commit and clears the reported errors"
    );

    run_hook(&project, "SessionStart", json!({ "source": "resume" }));
    project.write("c.fake", "fine\n");
    assert_eq!(
        run_post_tool_hook(&project),
        "",
        "resuming starts a new session with the new base commit"
    );
}

#[test]
fn many_errors_are_reported_in_batches_of_ten() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    let errors = |lines: std::ops::Range<u32>| {
        lines.map(|index| format!("bad {index}\n")).collect::<String>()
    };
    start_session(&project);
    project.write("a.fake", errors(0..300));
    let first = run_post_tool_hook(&project);
    assert_eq!(parse_error_locations(&first).len(), 10);
    assert!(first.contains("300 errors from this session remain"), "{first}");

    project.write("a.fake", errors(5..300));
    assert_eq!(run_post_tool_hook(&project), "");
    project.write("a.fake", errors(10..300));
    assert!(run_post_tool_hook(&project).contains("    bad 10\n"));
}

#[test]
fn missing_server_or_trust_is_reported_once_on_edit() {
    let project = Project::with(&[
        ("go.mod", "module a\n"),
        ("a.go", "package a\n"),
        ("Cargo.toml", ""),
        ("a.rs", ""),
    ]);
    let project = project.committed().with_programs(&["rust-analyzer"]);
    start_session(&project);
    project.write("a.go", "package b\n");
    project.write("a.rs", "fn a() {}\n");
    assert_snapshot!(run_post_tool_hook(&project));

    project.write("b.go", "package b\n");
    project.write("b.rs", "fn a() {}\n");
    assert_eq!(run_post_tool_hook(&project), "");
}

#[test]
fn server_failure_is_reported_once() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.write_config(&Project::build_scripted_config("fake", "exit-at-start"));
    project.write("a.fake", "bad\n");
    let text = run_post_tool_hook(&project);
    assert!(text.starts_with("lspd: there may be more errors: language server `fake`"), "{text}");
    assert_eq!(run_post_tool_hook(&project), "");
}

#[test]
fn hook_tracks_edits_from_subdirectory_and_in_other_repository() {
    let project = create_scripted_project(&[("a.fake", "fine\n"), ("sub/b.fake", "fine\n")]);
    project.run_shell("git clone --quiet . ../other");
    start_session(&project);
    project.write("a.fake", "bad\n");
    assert_eq!(
        parse_error_locations(&run_hook_after_check(
            &project,
            json!({ "cwd": project.path("sub") })
        )),
        ["../a.fake:1:1"]
    );

    project.write("../other/a.fake", "bad\n");
    let event = json!({ "tool_input": { "file_path": project.path("../other/a.fake") } });
    assert_eq!(
        parse_error_locations(&run_hook_after_check(&project, event)),
        ["../other/a.fake:1:1"]
    );
}

#[test]
fn all_errors_are_new_outside_git() {
    let project = Project::with(&[("a.fake", "bad\n")]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    let text = run_post_tool_hook(&project);
    assert_eq!(parse_error_locations(&text), ["a.fake:1:1"]);
    assert!(text.ends_with("every error counts as new"), "{text}");
    assert_eq!(
        run_hook(
            &project,
            "PostToolUse",
            json!({ "session_id": "two", "cwd": project.home_dir() })
        ),
        ""
    );
}

#[test]
fn session_end_releases_session() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    assert_eq!(run_hook(&project, "SessionEnd", json!({})), "");
    assert!(!project.socket_path().exists(), "it starts no daemon");

    start_session(&project);
    assert_eq!(project.get_status()["sessions"], 1);
    run_hook(&project, "SessionEnd", json!({}));
    wait_until("the session to end", || project.get_status()["sessions"] == 0);
}

#[test]
fn hook_never_blocks_agent_action() {
    let mut project = create_scripted_project(&[("a.fake", "fine\n")]);
    for input in [
        "",
        "[",
        "{}",
        r#"{"hook_event_name":"PostToolUse"}"#,
        r#"{"hook_event_name":"Stop","session_id":"one"}"#,
    ] {
        let output = project.pipe_to_lspctl("hook claude", input);
        assert_eq!((output.exit_code, &*output.stdout), (0, ""), "{input}");
    }
    project.lspctl("hook clod").assert_exit(1).assert_contains("claude");

    project.write_config("lsp = 3");
    let text = run_hook(&project, "PostToolUse", json!({ "tool_input": "odd", "cwd": "" }));
    assert!(text.starts_with("lspd: ") && text.contains("daemon.toml"), "{text}");
    project.lspctl("stop");

    project
        .env
        .insert("LSPD_SOCKET".into(), project.path("a.fake/lspd.sock").display().to_string());
    assert!(
        run_hook(&project, "PostToolUse", json!({})).starts_with("lspd: nothing was checked: ")
    );
}

#[test]
fn hook_finds_repository_from_patch_paths() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.run_shell("git clone --quiet . inner");
    start_session(&project);
    project.write("inner/a.fake", "bad\n");
    let patch = "*** Begin Patch\n*** Update File: inner/a.fake\n@@\n-fine\n+bad\n*** End Patch";
    let text = run_hook(&project, "PostToolUse", json!({ "tool_input": { "command": patch } }));
    assert_eq!(
        parse_error_locations(&(text + "\n" + &run_post_tool_hook(&project))),
        ["inner/a.fake:1:1"]
    );
}

#[test]
fn edited_files_are_checked_when_project_exceeds_file_limit() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.run_shell("mkdir many && cd many && seq -f %g.fake 20000 | xargs touch");
    start_session(&project);
    project.write("a.fake", "bad\n");
    assert_eq!(parse_error_locations(&run_post_tool_hook(&project)), ["a.fake:1:1"]);
}

//! The end of a turn, edits of files that a project's check leaves out, and each agent's formats.

use crate::{
    create_blocking_project,
    hook_attribution::edit_file,
    hooks::{
        create_scripted_project, parse_error_locations, run_hook, run_hook_after_check,
        start_session,
    },
};
use insta::assert_snapshot;
use lspd_test_kit::{Project, samples::PYRIGHT};
use serde_json::{Value, json};

#[test]
fn stop_gives_open_errors_once() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_session(&project);
    assert_eq!(run_hook(&project, "Stop", json!({})), "");

    assert_eq!(
        parse_error_locations(&edit_file(&project, json!({}), "a.fake", "bad\n")),
        ["a.fake:1:1"]
    );
    project.write("b.fake", "bad\n");
    assert_eq!(run_hook(&project, "Stop", json!({ "stop_hook_active": true })), "");
    assert_snapshot!(run_hook(&project, "Stop", json!({ "stop_hook_active": false })), @r"
    lspd: this turn leaves 2 open errors. Fix what you broke, or tell the user why it remains.
    a.fake:1:1: error: bad [fake]
        bad
    b.fake:1:1: error: bad [fake]
        bad
    lspd: another agent or the user may have caused b.fake:1
    ");
    assert_eq!(run_hook(&project, "Stop", json!({})), "");
    assert_eq!(run_hook_after_check(&project, json!({})), "");

    assert_eq!(edit_file(&project, json!({}), "a.fake", "fine\n"), "");
    assert_eq!(
        edit_file(&project, json!({}), "b.fake", "fine\n"),
        "lspd: no errors from this session remain"
    );
    assert_eq!(edit_file(&project, json!({}), "b.fake", "still fine\n"), "");
}

#[test]
fn stop_waits_for_pending_check_without_blocking_subagents() {
    let project = create_blocking_project();
    project.write("a.fake", "bad\n");
    assert!(run_hook(&project, "PostToolUse", json!({})).contains("still checking"));
    project.run_shell("cat ~/blocked");
    std::thread::scope(|scope| {
        let stop = scope.spawn(|| run_hook(&project, "Stop", json!({})));
        project.write("a.fake", "bad\nfine\n");
        let text = run_hook(&project, "PostToolUse", json!({ "agent_id": "sub" }));
        assert!(text.contains("still checking"), "{text}");
        project.run_shell("echo > ~/resume");
        assert_eq!(parse_error_locations(&stop.join().unwrap()), ["a.fake:1:1"]);
    });
}

#[test]
fn broken_callers_are_listed_before_errors_in_edited_file() {
    let project =
        Project::with(&[("a.py", "def f(): ...\n"), ("z.py", "from a import f\n\nf()\n")])
            .committed();
    start_session(&project);
    let text = edit_file(
        &project,
        json!({}),
        "a.py",
        &format!("def f(x): ...\n{}", "x: int = ''\n".repeat(12)),
    );
    assert_eq!(parse_error_locations(&text)[..2], ["z.py:3:1", "a.py:2:10"]);
}

#[test]
fn edited_file_is_checked_although_hidden_ignored_or_excluded() {
    for is_committed in [true, false] {
        let mut project = Project::with(&[
            ("pyproject.toml", "[tool.pyright]\nexclude = ['excluded']\n"),
            (".gitignore", "build/\nlocal.py\n"),
            ("local.py", "x = 1\n"),
            ("a.py", PYRIGHT.file_text("shapes.py")),
        ]);
        if is_committed {
            project = project.committed();
        }
        start_session(&project);
        for path in [".hidden/a.py", "build/a.py", "local.py", "excluded/a.py"] {
            let text = edit_file(&project, json!({}), path, "undefined\n");
            assert_eq!(parse_error_locations(&text), [format!("{path}:1:1")], "{text}");
            let text = edit_file(&project, json!({}), path, "x = 2\n");
            assert_eq!(text, "lspd: no errors from this session remain", "{path}");
        }
    }
}

#[test]
fn each_agent_gets_its_own_reply_format() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.write("a.fake", "bad say Vec<T>\n");
    let mut transcript = String::new();
    for (index, (agent, name, mut event)) in [
        ("claude", "Stop", json!({})),
        ("codex", "Stop", json!({})),
        ("codex", "SubagentStop", json!({ "agent_id": "sub" })),
        ("gemini", "AfterTool", json!({})),
        ("gemini", "AfterAgent", json!({})),
        ("cursor", "stop", json!({ "status": "completed", "loop_count": 0 })),
        ("cursor", "stop", json!({ "status": "completed", "loop_count": 1 })),
        ("cursor", "stop", json!({ "status": "aborted", "loop_count": 0 })),
        ("copilot", "Stop", json!({})),
        ("claude", "PostToolUse", json!({ "timestamp": "2026-01-01T00:00:00Z" })),
        (
            "copilot",
            "PostToolUse",
            json!({ "tool_name": "view", "tool_input": { "path": "a.fake" } }),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        transcript += &format!("> {agent} {name} {event}\n");
        // As VS Code may send them.
        let (name_key, session_key) = if agent == "copilot" {
            ("hookEventName", "sessionId")
        } else {
            ("hook_event_name", "session_id")
        };
        (event[name_key], event[session_key], event["cwd"]) =
            (name.into(), index.to_string().into(), json!(project.root));
        let waiter = json!({ "session": index.to_string(), "listener": "waiter", "timeout": 600 });
        project.connect().call("news", waiter);
        transcript += &project
            .pipe_to_lspctl(&format!("hook {agent}"), &event.to_string())
            .assert_exit(0)
            .stdout;
        project.connect().call("end_session", json!({ "session": index.to_string() }));
    }
    assert_snapshot!(transcript);
}

#[test]
fn pre_tool_hook_sets_root_of_lspd_tools_to_callers_worktree() {
    let mut project = create_scripted_project(&[("sub/a.fake", "fine\n")]);
    project.run_shell("git worktree add -q ../linked && git clone -q . sub/nested");
    let update_input = |project: &Project, tool_name: &str, cwd: &str, input: Value| {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "one", "cwd": project.path(cwd), "tool_name": tool_name, "tool_input": input,
        });
        let output = project.pipe_to_lspctl("hook claude", &event.to_string());
        (!output.assert_exit(0).stdout.is_empty())
            .then(|| output.json()["hookSpecificOutput"]["updatedInput"].take())
    };
    for (project_directory, cwd, root, expected_root) in [
        (None, "../linked/sub", None, Some("../linked")),
        (Some("../project"), "sub/nested", None, Some("../project")),
        (Some("../project"), "../linked", Some("sub"), Some("../linked/sub")),
        (Some("../project"), "../linked", Some("/elsewhere"), None),
        (Some("sub"), "../linked/sub", Some(""), Some("../linked/sub")),
    ] {
        project.env.extend(
            project_directory
                .map(|it| ("CLAUDE_PROJECT_DIR".into(), project.path(it).display().to_string()))
                .clone(),
        );
        let input = update_input(
            &project,
            "mcp__plugin_lspd_lspd__lsp",
            cwd,
            json!({ "target": "f", "root": root }),
        );
        assert_eq!(
            input,
            expected_root.map(|it| json!({ "target": "f", "root": project.path(it) })),
            "{cwd}"
        );
    }
    assert_eq!(update_input(&project, "mcp__other__lsp", "../linked", json!({})), None);
    assert!(!project.socket_path().exists());
}

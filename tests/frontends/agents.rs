//! Validates lspd's config entries and hook output against each agent's binary or schema. Only the
//! agents' list commands run, which need no account and no network.

use crate::{get_client_path, get_script_path, hooks::create_scripted_project};
use lspd_test_kit::{Output, Project, get_binary_path};
use serde_json::{Value, json};

fn run_agent(project: &Project, agent: &str, arguments: &str) -> Output {
    let mut command = project.command(get_client_path(agent));
    command
        .args(arguments.split(' '))
        .env("NO_COLOR", "1")
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    for flag in ["DISABLE_MODELS_FETCH", "DISABLE_AUTOUPDATE", "DISABLE_DEFAULT_PLUGINS", "PURE"] {
        command.env(format!("OPENCODE_{flag}"), "1");
    }
    project.run(command.env("npm_config_offline", "true"))
}

/// Creates a project in which session `one` has an unreported new error.
fn create_project_with_new_error() -> Project {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.write("a.fake", "bad\n");
    project
        .connect()
        .call("news", json!({ "session": "one", "listener": "waiter", "timeout": 600 }));
    project
}

/// Runs the command that `setup` wrote at `pointer` through a shell, as the agent does.
fn run_hook(project: &Project, file: &str, pointer: &str, event: &Value) -> Value {
    let config: Value = serde_json::from_str(&project.read(project.home_dir().join(file))).unwrap();
    project.write("../event.json", event.to_string());
    let command = config.pointer(pointer).unwrap().as_str().unwrap();
    let output = project
        .try_run_shell(&format!("cd / && {command} < {}", project.path("../event.json").display()));
    output.assert_exit(0).assert_contains("a.fake:1:1: error").json()
}

#[test]
fn claude_code_connects_and_hook_matches_sdk_types() {
    let project = create_project_with_new_error();
    // Claude Code starts MCP servers only in a directory that the user has trusted.
    let state = json!({ "projects": { project.root.to_str().unwrap(): { "hasTrustDialogAccepted": true } } });
    project.write(project.home_dir().join(".claude.json"), state.to_string());
    project.lspctl("setup claude").assert_exit(0);
    run_agent(&project, "claude", "mcp list")
        .assert_exit(0)
        .assert_contains("lspd: ")
        .assert_contains("Connected");

    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "one", "transcript_path": "/t.jsonl", "cwd": project.root,
        "tool_name": "Edit", "tool_input": { "file_path": project.path("a.fake") }, "tool_response": {}, "tool_use_id": "1",
    });
    let output =
        run_hook(&project, ".claude/settings.json", "/hooks/PostToolUse/0/hooks/0/command", &event);
    let (sdk, settings) = (
        get_client_path("claude-sdk"),
        project.read(project.home_dir().join(".claude/settings.json")),
    );
    let typescript_source = format!(
        "import type * as sdk from {:?};\nconst event: sdk.HookInput = {event};\n\
         const output: sdk.SyncHookJSONOutput = {output};\nconst settings: sdk.Settings = {settings};\n",
        sdk.join("sdk")
    );
    project.write("../typed.ts", &typescript_source);
    let tsc = "tsgo --noEmit --strict --skipLibCheck ../typed.ts";
    project.try_run_shell(tsc).assert_exit(0);
    project.write("../typed.ts", typescript_source.replace("additionalContext", "context"));
    project.try_run_shell(tsc).assert_contains("'\"context\"' does not exist");
}

#[test]
fn codex_lists_server_and_hook_matches_schemas() {
    let project = create_project_with_new_error();
    project.lspctl("setup codex").assert_exit(0).assert_contains("/hooks");
    let listed = run_agent(&project, "codex", "mcp list --json").assert_exit(0).json();
    assert_eq!(listed[0]["transport"]["command"], json!(get_binary_path("lspctl")));
    assert!(listed[0]["transport"]["env_vars"].as_array().unwrap().contains(&json!("VIRTUAL_ENV")));

    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "one", "transcript_path": null, "cwd": project.root,
        "model": "m", "permission_mode": "default", "turn_id": "1", "tool_use_id": "1", "tool_response": "",
        "tool_name": "apply_patch", "tool_input": { "command": "*** Begin Patch" },
    });
    let output =
        run_hook(&project, ".codex/hooks.json", "/hooks/PostToolUse/0/hooks/0/command", &event);
    let validate = |direction: &str, value: &Value| {
        project.write("../value.json", value.to_string());
        let mut python = project.command(get_client_path("python/bin/python"));
        python
            .arg(get_script_path("codex_schema.py"))
            .arg(get_client_path("codex"))
            .arg(format!("post-tool-use.command.{direction}"));
        project.run(python.stdin(std::fs::File::open(project.path("../value.json")).unwrap()))
    };
    validate("input", &event).assert_exit(0);
    validate("output", &output).assert_exit(0);
    validate("output", &json!({ "additional_context": "" })).assert_contains("not allowed");
}

#[test]
fn gemini_connects_and_finds_skill() {
    let project = create_project_with_new_error();
    let settings = json!({ "privacy": { "usageStatisticsEnabled": false }, "security": { "folderTrust": { "enabled": false } } });
    project.write(project.home_dir().join(".gemini/settings.json"), settings.to_string());
    project.lspctl("setup gemini").assert_exit(0);
    run_agent(&project, "gemini", "mcp list")
        .assert_exit(0)
        .assert_contains("lspd: ")
        .assert_contains("- Connected")
        .assert_not_contains("Invalid");
    run_agent(&project, "gemini", "skills list").assert_exit(0).assert_contains("lspctl [Enabled]");

    let event = json!({
        "hook_event_name": "AfterTool", "session_id": "one", "transcript_path": "/t.json", "cwd": project.root,
        "timestamp": "2026-01-01T00:00:00Z", "tool_name": "replace", "tool_input": { "file_path": "a.fake" }, "tool_response": {},
    });
    let output =
        run_hook(&project, ".gemini/settings.json", "/hooks/AfterTool/0/hooks/0/command", &event);
    assert_eq!(output["hookSpecificOutput"]["hookEventName"], "AfterTool");
    assert!(output["hookSpecificOutput"]["additionalContext"].is_string());
}

#[test]
fn cursor_event_gets_cursor_format_from_either_hook() {
    for (agent, file, pointer) in [
        ("cursor", ".cursor/hooks.json", "/hooks/postToolUse/0/command"),
        ("claude", ".claude/settings.json", "/hooks/PostToolUse/0/hooks/0/command"),
    ] {
        let project = create_project_with_new_error();
        project.lspctl(&format!("setup {agent}")).assert_exit(0);
        let event = json!({
            "hook_event_name": "postToolUse", "conversation_id": "one", "generation_id": "1", "cwd": "",
            "workspace_roots": [project.root], "tool_name": "Shell", "tool_input": { "command": "true" }, "tool_output": "{}",
        });
        let output = run_hook(&project, file, pointer, &event);
        assert_eq!(output.as_object().unwrap().keys().collect::<Vec<_>>(), ["additional_context"]);
    }
}

#[test]
fn opencode_connects_and_plugin_appends_to_tool_output() {
    let project = create_project_with_new_error();
    project.lspctl("setup opencode").assert_exit(0);
    run_agent(&project, "opencode", "mcp list").assert_exit(0).assert_contains("✓ lspd");

    project.run_shell("cp ~/.config/opencode/plugins/lspd.js ../plugin.mjs");
    let driver = r#"import { Lspd } from "./plugin.mjs";
        const result = { output: "edited" };
        const hooks = await Lspd({ directory: process.cwd() });
        await hooks["tool.execute.after"]({ tool: "edit", sessionID: "one", args: { filePath: "a.fake" } }, result);
        console.log(result.output);"#;
    project.write("../driver.mjs", driver);
    project
        .try_run_shell("node ../driver.mjs")
        .assert_contains("edited\n\nlspd: 1 new error\na.fake:1:1: error");
}

#[test]
fn opencode_plugin_runs_stop_hook_once_for_each_uninterrupted_turn() {
    let project = create_project_with_new_error();
    project.lspctl("setup opencode").assert_exit(0);
    // A recorder replaces `lspctl`, because the daemon does not repeat a report.
    project.write("../recorder", "#!/bin/sh\ngrep -o 'Stop\\|SessionEnd' | tee -a ../events\n");
    project.run_shell(
        r#"chmod +x ../recorder
        sed 's|^const LSPCTL = .*|const LSPCTL = "../recorder";|' ~/.config/opencode/plugins/lspd.js > ../plugin.mjs"#,
    );
    let driver = r#"import { Lspd } from "./plugin.mjs";
        const send = (type) => hooks.event({ event: { type, properties: { sessionID: "one" } } });
        const runTurn = async (...events) => {
          await hooks["chat.message"]({ sessionID: "one" });
          for (const type of [...events, "session.idle", "session.idle"]) await send(type);
        };
        const session = { messages: async () => ({}), prompt: () => runTurn() };
        const hooks = await Lspd({ directory: process.cwd(), client: { session } });
        await runTurn();
        await runTurn("session.error");
        await runTurn();
        await hooks.dispose();
        await send("session.idle");"#;
    project.write("../driver.mjs", driver);

    project.run_shell("node ../driver.mjs");

    assert_eq!(project.read("../events"), "Stop\nStop\nSessionEnd\n");
}

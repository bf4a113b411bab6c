//! Runs each agent in a scratch home directory against a scripted model on loopback.

use crate::{
    get_client_path,
    scripted_model::{ModelRequest, Reply, ScriptedModel},
};
use lspd_test_kit::{
    Output, Project, get_binary_path, get_repo_path, samples::PYRIGHT, wait_until,
};
use serde_json::{Value, json};
use std::fs;

const TIMEOUT_SECONDS: &str = "300";
const MAX_TOOL_CALLS: usize = 12;
const OLD_SIGNATURE: &str = "def area(shape: Shape)";
const NEW_SIGNATURE: &str = "def area(shape: Shape, unit: str)";
const NEW_ERROR: &str = "lspd: 1 new error\\napp.py:6:12: error: Argument missing";
const OPEN_ERROR: &str = "lspd: this turn leaves 1 open error";

/// Turns off telemetry and updates. Any other request goes to the model's port as a proxy, which
/// rejects it.
fn run_agent(project: &Project, model: &ScriptedModel, agent: &str, arguments: &[&str]) -> Output {
    let mut command = project.command("timeout");
    command.arg(TIMEOUT_SECONDS).arg(get_client_path(agent)).args(arguments);
    let lspctl_directory = get_binary_path("lspctl").with_file_name("");
    let node_directory = get_client_path("node/bin");
    command.env(
        "PATH",
        format!(
            "{}:{}:{}",
            lspctl_directory.display(),
            node_directory.display(),
            project.env["PATH"]
        ),
    );
    for name in [
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ANTHROPIC_BASE_URL",
        "GOOGLE_GEMINI_BASE_URL",
        "COPILOT_PROVIDER_BASE_URL",
    ] {
        command.env(name, &model.url);
    }
    for name in [
        "NO_COLOR",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "PI_OFFLINE",
    ] {
        command.env(name, "1");
    }
    command.envs([
        ("NO_PROXY", "127.0.0.1"),
        ("npm_config_offline", "true"),
        ("ANTHROPIC_API_KEY", "unused"),
        // Claude Code's default with its own API, where it defers MCP tools.
        ("ENABLE_TOOL_SEARCH", "true"),
        ("GEMINI_API_KEY", "unused"),
        ("PI_TELEMETRY", "0"),
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        ("COPILOT_PROVIDER_TYPE", "anthropic"),
        ("COPILOT_PROVIDER_API_KEY", "unused"),
    ]);
    project.run(command.env("PWD", &project.root))
}

fn create_project() -> Project {
    let project = PYRIGHT.create_project().committed();
    project.lspctl("check app.py").assert_clean();
    project
}

fn write_home_file(project: &Project, path: &str, content: impl ToString) {
    project.write(project.home_dir().join(path), content.to_string());
}

/// The model makes `edit_calls`, which break a caller. It runs commands with `shell_call` until it
/// has been given the error, and then only tries to end its turn.
fn start_breaking_model(
    edit_calls: Vec<(&'static str, Value)>,
    shell_call: (&'static str, &'static str),
) -> ScriptedModel {
    ScriptedModel::start(move |request| match edit_calls.get(request.tool_result_count) {
        Some((name, input)) => Reply::ToolCall(name, input.clone()),
        None if request.conversation.contains(NEW_ERROR)
            || request.tool_result_count > MAX_TOOL_CALLS =>
        {
            Reply::EndOfTurn
        }
        None => {
            let (name, key) = shell_call;
            Reply::ToolCall(
                name,
                json!({ key: "lspctl check --new >/dev/null 2>&1 || true", "description": "Wait" }),
            )
        }
    })
}

/// The tools were offered with the first prompt, the error reached the model after the edit, and
/// the model was stopped once.
#[track_caller]
fn assert_told_once(project: &Project, model: &ScriptedModel, output: &Output) {
    let exchanges = model.exchanges.lock().unwrap();
    let last_conversation = exchanges.last().map_or("", |(request, _)| &request.conversation);
    let turn_ends: Vec<_> = exchanges.iter().filter(|(_, is_end)| *is_end).collect();
    let counts: Vec<_> = (turn_ends.iter())
        .map(|(request, _)| {
            [NEW_ERROR, OPEN_ERROR].map(|text| request.conversation.matches(text).count())
        })
        .collect();
    assert_eq!(counts, [[1, 0], [1, 1]], "{output}\n{last_conversation}");
    output.assert_exit(0);
    let tools = exchanges[0].0.tools.to_string();
    assert!(tools.contains("lsp_refactor"), "{tools}");
    let is_deferred =
        |tool: &Value| tool["defer_loading"] == true && tool.to_string().contains("lspd__");
    assert!(!exchanges[0].0.tools.as_array().unwrap().iter().any(is_deferred), "{tools}");
    wait_until("the session to end", || project.get_status()["sessions"] == 0);
}

fn list_claude_edit_calls(project: &Project) -> Vec<(&'static str, Value)> {
    let path = project.path("shapes.py");
    vec![
        ("Read", json!({ "file_path": path })),
        (
            "Edit",
            json!({ "file_path": path, "old_string": OLD_SIGNATURE, "new_string": NEW_SIGNATURE }),
        ),
    ]
}

fn run_claude(project: &Project, model: &ScriptedModel) -> Output {
    let tools = "Read,Edit,Bash,Agent,mcp__lspd,mcp__plugin_lspd_lspd";
    run_agent(
        project,
        model,
        "claude",
        &["--print", "Work.", "--permission-mode=default", "--allowedTools", tools],
    )
}

#[test]
fn claude_code_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    project.lspctl("setup claude").assert_exit(0);
    let model = start_breaking_model(list_claude_edit_calls(&project), ("Bash", "command"));
    assert_told_once(&project, &model, &run_claude(&project, &model));
}

#[test]
fn claude_code_sandbox_allows_queries_and_blocks_other_commands() {
    let mut project = create_project();
    let path = format!("{}:{}", project.env["PATH"], get_client_path("sandbox/bin").display());
    project.env.insert("PATH".into(), path);
    let sandbox =
        json!({ "enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false });
    write_home_file(&project, ".claude/settings.json", json!({ "sandbox": sandbox }));
    project.lspctl("setup claude").assert_exit(0);
    let commands = ["lspctl check", "lspctl references area", "lspctl rename area surface --write"];
    let model =
        ScriptedModel::start(move |request| match commands.get(request.tool_result_count) {
            Some(command) => Reply::ToolCall("Bash", json!({ "command": command })),
            None => Reply::EndOfTurn,
        });

    run_claude(&project, &model).assert_exit(0);

    let (last_request, _) = model.exchanges.lock().unwrap().pop().unwrap();
    for expected in
        ["no errors; 2 files checked", "app.py:6:12: return area", "use lspd's MCP tools"]
    {
        assert!(last_request.conversation.contains(expected), "{}", last_request.conversation);
    }
    assert_eq!(project.run_shell("git diff"), "");
}

/// The subagent renames a function, then breaks its caller.
fn assert_subagent_changes_only_its_worktree(project: &Project, tool_name: &'static str) {
    const SUBAGENT_PROMPT: &str = "Rename the function.";
    let is_subagent = |request: &ModelRequest| {
        !request.conversation.contains(r#""name":"Agent""#)
            && request.conversation.contains(SUBAGENT_PROMPT)
    };
    let model = ScriptedModel::start(move |request| {
        match (is_subagent(request), request.tool_result_count) {
            (false, 0) => Reply::ToolCall(
                "Agent",
                json!({
                    "description": "Rename", "prompt": SUBAGENT_PROMPT, "subagent_type": "general-purpose",
                    "isolation": "worktree", "run_in_background": false,
                }),
            ),
            (true, 0) => Reply::ToolCall(
                tool_name,
                json!({ "operation": "rename", "target": "shapes.py:area", "to": "surface", "write": true }),
            ),
            (true, 1) => Reply::ToolCall(
                "Bash",
                json!({ "command": "sed -i 's/def surface(shape: Shape/&, unit: str/' shapes.py" }),
            ),
            _ => Reply::EndOfTurn,
        }
    });

    let output = run_claude(project, &model);

    let exchanges = model.exchanges.lock().unwrap();
    let find_conversation = |expected: bool| {
        let last = exchanges.iter().rfind(|(request, _)| is_subagent(request) == expected);
        &last
            .unwrap_or_else(|| panic!("no request with is_subagent = {expected}: {output}"))
            .0
            .conversation
    };
    let (parent, subagent) = (find_conversation(false), find_conversation(true));
    let worktree = fs::read_dir(project.path(".claude/worktrees"))
        .expect(subagent)
        .next()
        .expect(subagent)
        .unwrap()
        .path();
    assert!(project.read(worktree.join("app.py")).contains("surface(square)"), "{subagent}");
    assert_eq!(project.run_shell("git diff"), "");
    assert!(subagent.contains(&format!("checkout: {}", worktree.display())), "{subagent}");
    assert_eq!(subagent.matches(OPEN_ERROR).count(), 1, "{subagent}");
    assert!(!parent.contains("Argument missing"), "{parent}");
    output.assert_exit(0);
}

#[test]
fn claude_code_subagent_changes_only_its_worktree() {
    let project = create_project();
    project.lspctl("setup claude").assert_exit(0);
    assert_subagent_changes_only_its_worktree(&project, "mcp__lspd__lsp_refactor");
}

#[test]
fn claude_code_plugin_validates_installs_and_runs() {
    let (project, model) = (create_project(), ScriptedModel::start(|_| Reply::EndOfTurn));
    let repository = fs::canonicalize(get_repo_path("")).unwrap();
    let repository = repository.to_str().unwrap();
    for arguments in [
        &["plugin", "validate", repository][..],
        &["plugin", "validate", &format!("{repository}/plugins/claude")],
        &["plugin", "marketplace", "add", repository],
        &["plugin", "install", "lspd@lspd"],
    ] {
        run_agent(&project, &model, "claude", arguments).assert_exit(0);
    }
    project.run_shell(
        "grep --quiet '^name: lspctl' ~/.claude/plugins/cache/lspd/lspd/*/skills/lspctl/SKILL.md",
    );
    assert_subagent_changes_only_its_worktree(&project, "mcp__plugin_lspd_lspd__lsp_refactor");
}

#[test]
fn codex_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    let old_line =
        PYRIGHT.file_text("shapes.py").lines().find(|line| line.contains(OLD_SIGNATURE)).unwrap();
    let new_line = old_line.replace(OLD_SIGNATURE, NEW_SIGNATURE);
    let patch = format!(
        "*** Begin Patch\n*** Update File: shapes.py\n@@\n-{old_line}\n+{new_line}\n*** End Patch"
    );
    let edit_call =
        ("exec_command", json!({ "cmd": format!("apply_patch <<'EOF'\n{patch}\nEOF") }));
    let model = start_breaking_model(vec![edit_call], ("exec_command", "cmd"));
    let config = format!(
        "model = 'scripted'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeatures.plugins = false\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nwire_api = 'responses'\n",
        model.url
    );
    write_home_file(&project, ".codex/config.toml", config);
    project.lspctl("setup codex").assert_exit(0);
    let arguments =
        ["exec", "--sandbox=danger-full-access", "--dangerously-bypass-hook-trust", "Work."];
    assert_told_once(&project, &model, &run_agent(&project, &model, "codex", &arguments));
}

#[test]
fn gemini_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    let settings = json!({
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "privacy": { "usageStatisticsEnabled": false },
        "security": { "folderTrust": { "enabled": false }, "auth": { "selectedType": "gemini-api-key" } },
    });
    write_home_file(&project, ".gemini/settings.json", settings);
    project.lspctl("setup gemini").assert_exit(0);
    let input = json!({ "file_path": "shapes.py", "instruction": "Add", "old_string": OLD_SIGNATURE, "new_string": NEW_SIGNATURE });
    let model = start_breaking_model(vec![("replace", input)], ("run_shell_command", "command"));
    let arguments = ["--model=gemini-2.5-pro", "--approval-mode=yolo", "--prompt=Work."];
    assert_told_once(&project, &model, &run_agent(&project, &model, "gemini", &arguments));
}

/// With another worktree in use, it is written only if the agent's plugin adds `root`.
fn build_rename_input() -> Value {
    json!({ "operation": "rename", "target": "report", "to": "summary", "write": true })
}

#[test]
fn opencode_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    project.run_shell("git worktree add -q ../linked");
    let input = json!({ "filePath": project.path("shapes.py"), "oldString": OLD_SIGNATURE, "newString": NEW_SIGNATURE });
    let model = start_breaking_model(
        vec![("lspd_lsp_refactor", build_rename_input()), ("edit", input)],
        ("bash", "command"),
    );
    let provider = json!({
        "npm": "@ai-sdk/anthropic", "models": { "scripted": {} },
        "options": { "baseURL": format!("{}/v1", model.url), "apiKey": "unused" },
    });
    let config = json!({
        "model": "scripted/scripted", "provider": { "scripted": provider }, "enabled_providers": ["scripted"],
        "lsp": false, "formatter": false, "share": "disabled",
    });
    write_home_file(&project, ".config/opencode/opencode.json", config);
    project.lspctl("setup opencode").assert_exit(0);
    assert_told_once(&project, &model, &run_agent(&project, &model, "opencode", &["run", "Work."]));
    assert!(project.read("app.py").contains("def summary"));
}

#[test]
fn pi_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    project.run_shell("git worktree add -q ../linked");
    let input = json!({ "path": "shapes.py", "edits": [{ "oldText": OLD_SIGNATURE, "newText": NEW_SIGNATURE }] });
    let model = start_breaking_model(
        vec![("mcp__lspd__lsp_refactor", build_rename_input()), ("edit", input)],
        ("bash", "command"),
    );
    let provider = json!({ "baseUrl": model.url, "api": "anthropic-messages", "apiKey": "unused", "models": [{ "id": "scripted" }] });
    write_home_file(
        &project,
        ".pi/agent/models.json",
        json!({ "providers": { "scripted": provider } }),
    );
    project.lspctl("setup pi").assert_exit(0);
    let arguments = ["--model", "scripted/scripted", "--print", "Work."];
    assert_told_once(
        &project,
        &model,
        &run_agent(&project, &model, "pi/node_modules/.bin/pi", &arguments),
    );
    assert!(project.read("app.py").contains("def summary"));
}

#[test]
fn copilot_is_told_of_broken_caller_and_stopped_once() {
    let project = create_project();
    project.lspctl("setup copilot").assert_exit(0);
    let input = json!({ "path": project.path("shapes.py"), "old_str": OLD_SIGNATURE, "new_str": NEW_SIGNATURE });
    let model = start_breaking_model(vec![("edit", input)], ("bash", "command"));
    let arguments = ["--model=scripted", "--allow-all-tools", "--prompt=Work."];
    assert_told_once(
        &project,
        &model,
        &run_agent(&project, &model, "copilot/node_modules/.bin/copilot", &arguments),
    );
}

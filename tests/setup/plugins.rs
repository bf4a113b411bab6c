//! Plugins that contain a `.lsp.json`.

use crate::support::*;
use lspd_test_kit::{Project, process};
use serde_json::{Value, json};

fn build_server_entry(command: &str, extension: &str) -> Value {
    json!({ "command": command, "extensionToLanguage": { extension: "mylang" } })
}

/// `../tools` is a plugin with one server for the project's file, and one for an unused extension.
fn create_project_with_plugin() -> Project {
    let project = Project::with(&[("src/a.my", "bad\n")]).trusted();
    project.write_script("../tools/bin/ls", &build_echo_server_script());
    let command = "${CLAUDE_PLUGIN_ROOT}/bin/ls";
    let mut servers = json!({ "mine": build_server_entry(command, ".my"), "unused": build_server_entry(command, ".unused") });
    servers["mine"]["args"] = json!(["${CLAUDE_PLUGIN_DATA}", "${CLAUDE_PROJECT_DIR}"]);
    project.write("../tools/.lsp.json", servers.to_string());
    project
}

fn list_server_ids(project: &Project) -> Vec<Value> {
    project.get_status()["servers"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect()
}

#[test]
fn plugin_servers_start_on_enable_and_stop_on_disable() {
    let project = create_project_with_plugin();
    let mut session = project.connect();
    session.call("which", json!({ "file": "src/a.my" }));
    assert!(list_server_ids(&project).is_empty());

    project.lspctl("plugin enable ../tools").assert_exit(0).assert_contains("tools is enabled");
    assert_eq!(list_server_ids(&project), ["mine"]);
    project.lspctl("plugin list").assert_contains("tools ($SCRATCH/tools): mine, unused");
    let data = project.home_dir().join(".local/share/lspd/plugin-data/tools");
    assert_eq!(project.get_server_inputs("src/a.my")["args"], json!([data, project.root]));
    assert!(data.is_dir());
    let pid = project.get_server_pid();

    project.lspctl("plugin disable tools").assert_exit(0);
    assert!(process::has_exited(pid));
    project.lspctl("check src/a.my").assert_exit(3);
    project.lspctl("plugin disable tools").assert_exit(2);
}

#[test]
fn plugin_servers_stop_after_last_session() {
    let project = create_project_with_plugin();
    project.write_config("idle_timeout = '0s'\n");
    let mut session = project.connect();
    session.call("which", json!({ "file": "src/a.my" }));
    project.lspctl("plugin enable ../tools").assert_exit(0);
    project.lspctl("check src/a.my").assert_error_at("src/a.my:1:1");
    let pid = project.get_server_pid();
    project.lspctl("check src/a.my").assert_exit(1);
    assert_eq!(project.get_server_pid(), pid);

    drop(session);
    process::wait_for_exit(pid);
}

#[test]
fn missing_plugin_executable_is_logged_and_other_plugins_work() {
    let project = create_project_with_plugin();
    project.write("b.other", "");
    project.write(
        "../other/.claude-plugin/plugin.json",
        json!({ "name": "extra", "lspServers": { "gone": build_server_entry("absent-ls", ".other") } })
            .to_string(),
    );
    project.lspctl("plugin enable ../tools").assert_exit(0);

    let problem = "plugin `extra`: language server `absent-ls` not found on PATH";
    project.lspctl("plugin enable ../other").assert_exit(0).assert_contains(problem);
    project.lspctl("check src/a.my").assert_error_at("src/a.my:1:1");
    project.lspctl("stop");
    project.lspctl("logs").assert_contains(problem);
}

#[test]
fn invalid_plugin_is_rejected_or_skipped() {
    let project = create_project_with_plugin();
    project.lspctl("plugin enable src").assert_exit(2).assert_contains("has no .lsp.json");
    project.lspctl("plugin enable ../tools").assert_exit(0);

    project.write("../tools/.lsp.json", "{\n\"mine\": { \"command\": 1 } }");
    let expected_error = ".lsp.json:2: `mine.command`: ";
    project.lspctl("plugin enable ../tools").assert_exit(2).assert_contains(expected_error);
    project.lspctl("plugin list").assert_contains(expected_error);
    project.lspctl("which app.py").assert_exit(0).assert_contains("plugin `tools` is skipped");
}

#[test]
fn claude_code_plugins_are_used_when_enabled() {
    let project = create_project_with_plugin();
    let write = |path: &str, content: Value| {
        project.write(project.home_dir().join(".claude").join(path), content.to_string())
    };
    let installed = |dir: &str| json!([{ "scope": "user", "installPath": project.path(dir) }]);
    project.write("../official/README.md", "");
    project.write("app.py", BROKEN_PYTHON.1);
    write(
        "plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": { "tools@team": installed("../tools"), "py@market": installed("../official") } }),
    );
    let python =
        json!({ "command": "ty", "args": ["server"], "extensionToLanguage": { ".py": "python" } });
    write(
        "plugins/marketplaces/market/.claude-plugin/marketplace.json",
        json!({ "plugins": [{ "name": "other" }, { "name": "py", "lspServers": { "snake": python } }] }),
    );
    write("settings.json", json!({ "enabledPlugins": { "tools@team": false, "py@market": true } }));
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);

    project.lspctl("plugin enable --claude-code").assert_exit(0);
    project.lspctl("check app.py").assert_error_at("app.py:1:7").assert_contains("[snake");
    assert!(project.get_routes("src/a.my").is_empty());

    write("settings.json", json!({ "enabledPlugins": { "tools@team": true } }));
    assert_eq!(project.get_routes("src/a.my"), ["mine:"]);
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);

    project.lspctl("plugin disable claude-code").assert_exit(0);
    assert!(project.get_routes("src/a.my").is_empty());
}

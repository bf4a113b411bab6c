//! `setup` recognises the entries that the release wrote. The JSON fixtures have the released keys
//! and values, with less whitespace.

use lspd_test_kit::Project;

const MARKER: &str = "Written by `lspctl setup`. Remove this line to keep your own changes.";

const MCP_SERVERS: &str = r#"{
  "mcpServers": { "lspd": { "args": ["mcp"], "command": "lspctl" } }
}
"#;

const CLAUDE_SETTINGS: &str = r#"{
  "hooks": {
    "SessionStart": [{ "hooks": [{ "command": "lspctl hook claude", "timeout": 10, "type": "command" }] }],
    "PostToolUse": [{
      "matcher": "^(Edit|MultiEdit|Write|Bash|Agent|Task|mcp__.*)$",
      "hooks": [{ "command": "lspctl hook claude", "timeout": 10, "type": "command" }]
    }],
    "PostToolUseFailure": [{
      "matcher": "Bash",
      "hooks": [{ "command": "lspctl hook claude", "timeout": 10, "type": "command" }]
    }],
    "SessionEnd": [{ "hooks": [{ "command": "lspctl hook claude", "timeout": 2, "type": "command" }] }]
  }
}
"#;

const CODEX_CONFIG: &str = r#"[mcp_servers.lspd]
command = "lspctl"
args = ["mcp"]
env_vars = ["LSPD_SOCKET", "LSPD_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "POETRY_CACHE_DIR", "POETRY_VIRTUALENVS_PATH", "PYENV_VERSION", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUST_SRC_PATH", "GOROOT", "GOPATH", "GOMODCACHE", "GOCACHE", "GOPROXY", "GOPRIVATE", "GOOS", "GOARCH", "CGO_ENABLED", "CPATH", "JAVA_HOME", "DENO_DIR", "DOTNET_ROOT", "PUB_CACHE"]
"#;

const CODEX_HOOKS: &str = r#"{
  "hooks": {
    "SessionStart": [{ "hooks": [{ "command": "lspctl hook codex", "timeout": 10, "type": "command" }] }],
    "PostToolUse": [{
      "matcher": "^(apply_patch|Bash|mcp__.*)$",
      "hooks": [{ "command": "lspctl hook codex", "timeout": 10, "type": "command" }]
    }],
    "SessionEnd": [{ "hooks": [{ "command": "lspctl hook codex", "timeout": 2, "type": "command" }] }]
  }
}
"#;

const GEMINI_SETTINGS: &str = r#"{
  "mcpServers": { "lspd": { "args": ["mcp"], "command": "lspctl" } },
  "hooks": {
    "SessionStart": [{ "hooks": [{ "command": "lspctl hook gemini", "timeout": 10000, "type": "command" }] }],
    "AfterTool": [{
      "matcher": "^(write_file|replace|run_shell_command|mcp_.*)$",
      "hooks": [{ "command": "lspctl hook gemini", "timeout": 10000, "type": "command" }]
    }],
    "SessionEnd": [{ "hooks": [{ "command": "lspctl hook gemini", "timeout": 2000, "type": "command" }] }]
  }
}
"#;

const CURSOR_HOOKS: &str = r#"{
  "version": 1,
  "hooks": {
    "sessionStart": [{ "command": "lspctl hook cursor", "timeout": 10, "type": "command" }],
    "postToolUse": [{ "command": "lspctl hook cursor", "timeout": 10, "type": "command" }],
    "sessionEnd": [{ "command": "lspctl hook cursor", "timeout": 2, "type": "command" }]
  }
}
"#;

const OPENCODE_CONFIG: &str = r#"{
  "mcp": { "lspd": { "command": ["lspctl", "mcp"], "type": "local" } }
}
"#;

/// Each agent with the paths and contents of the config files that `setup --project` wrote.
const AGENT_CONFIGS: [(&str, &[(&str, &str)]); 5] = [
    ("claude", &[(".mcp.json", MCP_SERVERS), (".claude/settings.json", CLAUDE_SETTINGS)]),
    ("codex", &[(".codex/config.toml", CODEX_CONFIG), (".codex/hooks.json", CODEX_HOOKS)]),
    ("gemini", &[(".gemini/settings.json", GEMINI_SETTINGS)]),
    ("cursor", &[(".cursor/mcp.json", MCP_SERVERS), (".cursor/hooks.json", CURSOR_HOOKS)]),
    ("opencode", &[("opencode.json", OPENCODE_CONFIG)]),
];

#[test]
fn setup_upgrades_released_entries_when_doctor_says_so() {
    let parse =
        |text: String| serde_json::from_str(&text).unwrap_or(serde_json::Value::String(text));
    for (agent, files) in AGENT_CONFIGS {
        let (project, new_project) = (Project::with(files), Project::with(&[]));
        let arguments = format!("setup {agent} --project");
        if agent == "opencode" {
            project.write(".opencode/plugins/lspd.js", format!("// {MARKER}\nprevious content\n"));
        }
        project
            .lspctl("doctor")
            .assert_exit(1)
            .assert_contains(&format!("cd $ROOT && lspctl {arguments}"));

        project.lspctl(&arguments).assert_exit(0);
        new_project.lspctl(&arguments).assert_exit(0);
        for (path, _) in files {
            assert_eq!(parse(project.read(path)), parse(new_project.read(path)), "{path}");
        }
        project.lspctl("doctor").assert_not_contains("out of date");
    }
}

#[test]
fn upgrade_keeps_matcher_and_timeout_that_user_changed() {
    let settings = CLAUDE_SETTINGS.replace("|Bash|Agent|Task|mcp__.*", "").replace("10,", "25,");
    let project = Project::with(&[(".claude/settings.json", &settings)]);
    project.lspctl("setup claude --project").assert_exit(0);
    let upgraded: serde_json::Value =
        serde_json::from_str(&project.read(".claude/settings.json")).unwrap();
    let group = &upgraded["hooks"]["PostToolUse"][0];
    assert_eq!(group["matcher"], "^(Edit|MultiEdit|Write)$");
    assert_eq!(group["hooks"][0]["timeout"], 25);
    assert!(upgraded["hooks"]["Stop"].is_array());
}

#[test]
fn undo_removes_released_entries() {
    for (agent, files) in AGENT_CONFIGS {
        let project = Project::with(files);
        project.lspctl(&format!("setup {agent} --project --undo")).assert_exit(0);
        assert_eq!(project.run_shell("find . -type f"), "", "{agent}");
    }
}

/// `setup` owns these files entirely, and identifies them only by the marker line.
#[test]
fn files_with_released_marker_are_updated_and_removed() {
    let skill = format!("<!-- {MARKER} -->\nprevious content\n");
    let plugin = format!("// {MARKER}\nprevious content\n");
    let unit = format!("# {MARKER}\nprevious content\n");
    for (arguments, path, text) in [
        ("claude --project", ".claude/skills/lspctl/SKILL.md", &skill),
        ("gemini --project", ".gemini/skills/lspctl/SKILL.md", &skill),
        ("cursor --project", ".cursor/skills/lspctl/SKILL.md", &skill),
        ("opencode --project", ".opencode/skills/lspctl/SKILL.md", &skill),
        ("opencode --project", ".opencode/plugins/lspd.js", &plugin),
        ("systemd", "../home/.config/systemd/user/lspd.service", &unit),
        ("systemd", "../home/.config/systemd/user/lspd.socket", &unit),
    ] {
        let mut project = Project::with(&[(path, text)]);
        project.write_script("../bin/systemctl", "");
        project.env.insert("PATH".into(), project.path("../bin").display().to_string());

        project.lspctl(&format!("setup {arguments}")).assert_exit(0);
        assert!(!project.read(path).contains("previous content"), "{path} was not updated");

        project.write(path, text);
        project.lspctl(&format!("setup {arguments} --undo")).assert_exit(0);
        assert!(!project.path(path).exists(), "{path} was not removed");
    }
}

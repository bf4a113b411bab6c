use insta::assert_snapshot;
use lspd_test_kit::{Project, assert_generated, get_binary_path};
use serde_json::{Value, json};
use std::{fs, os::unix::fs::PermissionsExt};

const AGENTS: [&str; 7] = ["claude", "codex", "gemini", "cursor", "opencode", "pi", "copilot"];

const SETTINGS: &str = r#"{
	// Mine.
	"model": "opus", /* also mine */
	"hooks": {
		"PostToolUse": [
			{ "matcher": "Edit", "hooks": [{ "type": "command", "command": "prettier" }] },
		],
	},
}
"#;

/// Returns the path and content of every file in the home directory and the project.
fn dump_files(project: &Project) -> String {
    project.run_shell("cd .. && find home project -type f | sort | xargs -r tail -v -n +1")
}

fn read_home_file(project: &Project, path: &str) -> String {
    project
        .read(project.home_dir().join(path))
        .replace(get_binary_path("lspctl").to_str().unwrap(), "$LSPCTL")
        .replace(project.socket_path().to_str().unwrap(), "$SOCKET")
}

#[test]
fn setup_output_and_files_match_snapshot() {
    let project = Project::with(&[]);
    let output: String = AGENTS
        .iter()
        .map(|agent| format!("{}\n", project.lspctl(&format!("setup {agent} --project"))))
        .collect();
    let written =
        project.run_shell("find . -name '*.json' -o -name '*.toml' | sort | xargs tail -n +1");
    assert_snapshot!(output + &written);
    assert!(!project.socket_path().exists());
}

#[test]
fn setup_is_idempotent_and_supports_dry_run_and_undo() {
    let project = Project::with(&[(
        "opencode.jsonc",
        "// Mine.\n{\n  \"mcp\": {\n    \"other\": {}\n  }\n}\n",
    )]);
    project.write(project.home_dir().join(".claude/settings.json"), SETTINGS);
    project.write(
        project.home_dir().join(".claude.json"),
        r#"{"big":12345678901234567890123,"mcpServers":{"other":{}}}"#,
    );
    project.write(
        project.home_dir().join(".codex/config.toml"),
        "# Mine.\nmodel = 'm'\n\n[mcp_servers.other] # too\ncommand = 'x'\n\n[tui]\n# The end.\n",
    );
    project.write(project.home_dir().join(".gemini/settings.json"), "{\n  // Only this.\n}\n");
    // Adding an entry reformats a single-line file, and undo does not restore its whitespace.
    let strip_whitespace = |text: String| text.split_whitespace().collect::<String>();
    let before = dump_files(&project);
    for arguments in AGENTS
        .iter()
        .flat_map(|agent| [format!("setup {agent}"), format!("setup {agent} --project")])
    {
        let files_before = dump_files(&project);
        project
            .lspctl(&format!("{arguments} --undo"))
            .assert_exit(0)
            .assert_contains("nothing to undo");
        project.lspctl(&format!("{arguments} --dry-run")).assert_exit(0).assert_contains("lspd");
        assert_eq!(dump_files(&project), files_before, "{arguments}");

        project.lspctl(&arguments).assert_exit(0);
        let files_after = dump_files(&project);
        assert_ne!(files_after, files_before);
        project.lspctl(&arguments).assert_exit(0).assert_contains("already set up");
        project.lspctl(&format!("{arguments} --undo --dry-run")).assert_exit(0);
        assert_eq!(dump_files(&project), files_after, "{arguments}");

        project.lspctl(&format!("{arguments} --undo")).assert_exit(0);
        assert_eq!(
            strip_whitespace(dump_files(&project)),
            strip_whitespace(before.clone()),
            "{arguments}"
        );
    }
    assert_eq!(read_home_file(&project, ".claude/settings.json"), SETTINGS);
}

#[test]
fn setup_preserves_comments_line_endings_mode_and_symlink() {
    let project = Project::with(&[]);
    let add_bom_and_crlf = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.write("../dotfiles/settings.json", add_bom_and_crlf(SETTINGS));
    project.write(
        project.home_dir().join(".codex/config.toml"),
        add_bom_and_crlf("# Mine.\nmodel = 'm'\n"),
    );
    project.run_shell("mkdir ~/.claude && ln -s ../../dotfiles/settings.json ~/.claude/ && chmod 640 ../dotfiles/*");

    project.lspctl("setup claude").assert_exit(0);
    project.lspctl("setup codex").assert_exit(0);

    for file in [".claude/settings.json", ".codex/config.toml"] {
        let text = read_home_file(&project, file);
        assert_eq!(add_bom_and_crlf(&text[3..].replace("\r\n", "\n")), text);
        assert!(text.contains("Mine.") && text.contains("$LSPCTL"));
    }
    assert_snapshot!(read_home_file(&project, ".claude/settings.json")[3..].replace('\r', ""));
    assert!(project.home_dir().join(".claude/settings.json").is_symlink());
    assert_eq!(
        fs::metadata(project.path("../dotfiles/settings.json")).unwrap().permissions().mode()
            & 0o777,
        0o640
    );
}

#[test]
fn setup_updates_executable_path_and_keeps_user_changes() {
    let project = Project::with(&[]);
    project.lspctl("setup gemini").assert_exit(0);
    let (settings, skill) = (".gemini/settings.json", ".gemini/skills/lspctl/SKILL.md");
    project.write(
        project.home_dir().join(settings),
        read_home_file(&project, settings)
            .replace("$LSPCTL", "/old/lspctl")
            .replace("[\"mcp\"]", "[\"mcp\", \"--read-only\"]"),
    );
    project.write(project.home_dir().join(skill), "My own.\n");
    let special_dir = project.path("../it's $odd");
    fs::create_dir(&special_dir).unwrap();
    std::os::unix::fs::symlink(get_binary_path("lspctl"), special_dir.join("lspctl")).unwrap();

    let output = project.run(
        project
            .command(get_binary_path("lspctl"))
            .env("PATH", &special_dir)
            .args(["setup", "gemini"]),
    );

    output.assert_exit(0).assert_contains("is left unchanged");
    let written: serde_json::Value =
        serde_json::from_str(&read_home_file(&project, settings)).unwrap();
    assert_eq!(
        written["mcpServers"]["lspd"],
        serde_json::json!({ "command": special_dir.join("lspctl"), "args": ["mcp", "--read-only"] })
    );
    assert_eq!(written["hooks"]["AfterTool"].as_array().unwrap().len(), 1);
    let command = written["hooks"]["AfterTool"][0]["hooks"][0]["command"].as_str().unwrap();
    project
        .try_run_shell(command)
        .assert_exit(0)
        .assert_contains("stdin is not a valid hook event");
    project.lspctl("setup gemini --undo").assert_exit(0);
    assert_eq!(dump_files(&project), format!("==> home/{skill} <==\nMy own.\n"));
}

#[test]
fn unparsable_config_aborts_setup() {
    for (agent, file, text, expected_reason) in [
        ("claude", ".claude/settings.json", &b"{ \"hooks\": "[..], "line 1"),
        ("claude", ".claude/settings.json", b"{ \"hooks\": [] }", "`hooks` is not an object"),
        ("cursor", ".cursor/hooks.json", b"[]", "not a JSON object"),
        ("cursor", ".cursor/hooks.json", b"\xff\xfe{\0}\0", "not UTF-8"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1", "not a table"),
        ("codex", ".codex/config.toml", b"[", "line 1"),
    ] {
        let project = Project::with(&[]);
        project.write(project.home_dir().join(file), text);
        let before = dump_files(&project);
        project
            .lspctl(&format!("setup {agent}"))
            .assert_exit(2)
            .assert_contains(file)
            .assert_contains(expected_reason);
        assert_eq!(dump_files(&project), before);
    }
}

#[test]
fn setup_systemd_writes_and_enables_units() {
    let mut project = Project::with(&[]);
    project.write_script("../bin/systemctl", "echo \"$@\" >> ../calls");
    project.env.insert("PATH".into(), project.path("../bin").display().to_string());

    project.lspctl("setup systemd --dry-run").assert_exit(0).assert_contains("+ListenStream=");
    project.lspctl("setup systemd").assert_exit(0);
    let service = read_home_file(&project, ".config/systemd/user/lspd.service");
    assert!(service.contains(&format!("\nExecStart={:?}\n", get_binary_path("lspd"))), "{service}");
    project.lspctl("setup systemd --undo").assert_exit(0);
    assert_eq!(dump_files(&project), "");
    assert_snapshot!(project.read("../calls"), @r"
    --user daemon-reload
    --user enable --now lspd.socket
    --user disable --now lspd.socket lspd.service
    --user daemon-reload
    ");

    project.write_script("../bin/systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    project
        .lspctl("setup systemd")
        .assert_exit(2)
        .assert_contains("not enabled")
        .assert_contains("Failed to connect");
}

#[test]
fn skill_mentions_only_existing_commands() {
    let project = Project::with(&[]);
    let skill = project.read(lspd_test_kit::get_repo_path("skills/lspctl/SKILL.md"));
    let commands: Vec<_> =
        skill.split('`').filter_map(|code| code.strip_prefix("lspctl ")).collect();
    assert!(commands.len() > 10);
    for command in commands {
        let output = project.lspctl(&format!("{} --help", command.split(' ').next().unwrap()));
        for option in command.split(' ').filter(|word| word.starts_with("--")).chain(["Usage"]) {
            output.assert_exit(0).assert_contains(option);
        }
    }
}

#[test]
fn undo_keeps_user_written_entry() {
    let project = Project::with(&[
        (".mcp.json", r#"{ "mcpServers": { "lspd": { "command": "mine" } } }"#),
        (".codex/config.toml", "[mcp_servers.lspd]\ncommand = 'mine'\n"),
    ]);
    let before = dump_files(&project);
    for agent in ["claude", "codex"] {
        project.lspctl(&format!("setup {agent} --project --undo")).assert_exit(0);
    }
    assert_eq!(dump_files(&project), before);
}

#[test]
fn claude_code_plugin_matches_setup() {
    let project = Project::with(&[]);
    project.lspctl("setup claude --project").assert_exit(0);
    assert_generated("plugins/claude/.mcp.json", &project.read(".mcp.json"));
    assert_generated("plugins/claude/hooks/hooks.json", &project.read(".claude/settings.json"));
    let manifest = json!({
        "name": "lspd", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION"),
        "author": { "name": "lspd" }, "license": env!("CARGO_PKG_LICENSE"),
    });
    assert_generated("plugins/claude/.claude-plugin/plugin.json", &format!("{manifest:#}\n"));
}

#[test]
fn enabled_sandbox_excludes_only_read_only_commands() {
    let project = Project::with(&[]);
    let original = json!({ "sandbox": { "enabled": true, "excludedCommands": ["docker *"] } });
    project.write(project.home_dir().join(".claude/settings.json"), original.to_string());
    let read_settings = || {
        serde_json::from_str::<Value>(&read_home_file(&project, ".claude/settings.json")).unwrap()
    };

    project.lspctl("setup claude").assert_exit(0);
    let sandbox = read_settings()["sandbox"].take();
    assert_eq!(sandbox["network"], json!({ "allowUnixSockets": ["$SOCKET"] }));
    let is_excluded = |command: &str| {
        sandbox["excludedCommands"].as_array().unwrap().contains(&json!(format!("{command} *")))
    };
    assert!(["docker", "lspctl check", "lspctl type-definition"].into_iter().all(is_excluded));
    assert!(
        !["lspctl", "lspctl trust", "lspctl rename", "lspctl setup"].into_iter().any(is_excluded)
    );

    project.lspctl("setup claude --undo").assert_exit(0);
    assert_eq!(read_settings(), original);
}

#[test]
fn doctor_accepts_current_entries_and_reports_outdated_script() {
    let project = Project::with(&[]);
    for agent in AGENTS {
        project.lspctl(&format!("setup {agent}")).assert_exit(0);
    }
    project.lspctl("doctor").assert_exit(0);
    project.run_shell("echo '// Older.' >> ~/.pi/agent/extensions/lspd.ts");
    project
        .lspctl("doctor")
        .assert_exit(1)
        .assert_contains("lspd.ts are out of date")
        .assert_contains("lspctl setup pi");
    project.run_shell("sed -i 1d ~/.pi/agent/extensions/lspd.ts");
    project.lspctl("doctor").assert_exit(0);
}

#[test]
fn compound_hook_command_is_neither_duplicated_nor_removed() {
    for command in ["ruff format . && lspctl hook claude", "lspctl hook claude; notify-send done"] {
        let project = Project::with(&[]);
        let stop_hooks = json!([{ "hooks": [{ "type": "command", "command": command }] }]);
        let path = project.home_dir().join(".claude/settings.json");
        project.write(&path, json!({ "hooks": { "Stop": stop_hooks } }).to_string());
        for arguments in ["setup claude", "setup claude --undo"] {
            project.lspctl(arguments).assert_exit(0);
            let settings: Value = serde_json::from_str(&project.read(&path)).unwrap();
            assert_eq!(settings["hooks"]["Stop"], stop_hooks, "{arguments}");
        }
    }
}

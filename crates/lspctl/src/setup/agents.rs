//! Each agent's config files, and the entries that they get.

use super::{
    entry::{Entry, PROGRAM_DECLARATION},
    json::{Hook, Hooks},
};
use anyhow::Result;
use clap::ValueEnum;
use lspd_base::dirs::{get_home_dir, get_path_variable};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Target {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Opencode,
    Pi,
    Copilot,
    Systemd,
}

const SKILL: &str = include_str!("../../assets/skills/lspctl/SKILL.md");
const OPENCODE_PLUGIN: &str = include_str!("../../assets/opencode.js");
const PI_EXTENSION: &str = include_str!("../../assets/pi.ts");

/// Longer than the stop hook's wait for a check.
const STOP_TIMEOUT_SECONDS: u32 = 60;

const CLAUDE_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", None, 10),
    Hook::new("SubagentStart", None, 10),
    Hook::new("PreToolUse", Some("^mcp__(plugin_lspd_)?lspd__.*$"), 10),
    Hook::new(
        "PostToolUse",
        Some("^(Edit|MultiEdit|NotebookEdit|Write|Bash|Agent|Task|mcp__.*)$"),
        10,
    )
    .with_previous_matcher("^(Edit|MultiEdit|Write|Bash|Agent|Task|mcp__.*)$"),
    // A command that fails may have written files first.
    Hook::new("PostToolUseFailure", Some("Bash"), 10),
    Hook::new("Stop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SubagentStop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SessionEnd", None, 2),
];
const CODEX_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", None, 10),
    Hook::new("PostToolUse", Some("^(apply_patch|Bash|mcp__.*)$"), 10),
    Hook::new("Stop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SubagentStop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SessionEnd", None, 2),
];
/// Gemini CLI's timeouts are in milliseconds.
const GEMINI_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", None, 10_000),
    Hook::new(
        "AfterTool",
        Some("^(write_file|replace|run_shell_command|invoke_agent|mcp_.*)$"),
        10_000,
    )
    .with_previous_matcher("^(write_file|replace|run_shell_command|mcp_.*)$"),
    Hook::new("AfterAgent", None, STOP_TIMEOUT_SECONDS * 1000),
    Hook::new("SessionEnd", None, 2000),
];
const CURSOR_HOOKS: &[Hook] = &[
    Hook::new("sessionStart", None, 10),
    Hook::new("postToolUse", None, 10),
    Hook::new("stop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("sessionEnd", None, 2),
];
/// With these names, Copilot CLI sends the same fields as VS Code.
const COPILOT_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", None, 10),
    Hook::new("PostToolUse", None, 10),
    Hook::new("Stop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SubagentStop", None, STOP_TIMEOUT_SECONDS),
    Hook::new("SessionEnd", None, 2),
];

/// Entries for the same file are adjacent.
pub fn list_entries(
    agent: Target,
    project: Option<&Path>,
    program: &str,
) -> Result<Vec<(PathBuf, Entry)>> {
    let dir = |name: &str, override_dir: Option<PathBuf>| match project {
        Some(project) => project.join(name),
        None => override_dir.unwrap_or(get_home_dir().join(name)),
    };
    let quoted_program = shlex::try_quote(program)?;
    let hooks = |name, events| {
        Entry::Hooks(Hooks {
            command: format!("{quoted_program} hook {name}"),
            events,
            is_flat: matches!(agent, Target::Cursor | Target::Copilot),
            timeout_key: if agent == Target::Copilot { "timeoutSec" } else { "timeout" },
        })
    };
    let mcp_with = |table, mut entry: Value| {
        (entry["command"], entry["args"]) = (program.into(), json!(["mcp"]));
        Entry::Mcp(table, entry)
    };
    let mcp = || mcp_with("mcpServers", json!({}));
    let script = |text: &str| {
        let declare = |program| format!("{PROGRAM_DECLARATION}{}", json!(program));
        Entry::WholeFile(text.replacen(&declare("lspctl"), &declare(program), 1))
    };
    let skill = |dir: &Path| (dir.join("skills/lspctl/SKILL.md"), Entry::WholeFile(SKILL.into()));
    Ok(match agent {
        Target::Claude => {
            let override_dir = get_path_variable("CLAUDE_CONFIG_DIR");
            let servers = match project {
                Some(project) => project.join(".mcp.json"),
                None => override_dir.as_deref().unwrap_or(get_home_dir()).join(".claude.json"),
            };
            let dir = dir(".claude", override_dir);
            let settings = dir.join("settings.json");
            let mut entries = vec![
                // Otherwise the model must search for the tools before it can call them.
                (servers, mcp_with("mcpServers", json!({ "alwaysLoad": true }))),
                (settings.clone(), hooks("claude", CLAUDE_HOOKS)),
            ];
            // The socket's path differs between users.
            entries.extend(project.is_none().then_some((settings, Entry::Sandbox)));
            entries.push(skill(&dir));
            entries
        }
        // No skill: the Codex sandbox blocks shell commands from connecting to the socket.
        Target::Codex => {
            let dir = dir(".codex", get_path_variable("CODEX_HOME"));
            vec![
                (dir.join("config.toml"), Entry::TomlMcp { program: program.into() }),
                (dir.join("hooks.json"), hooks("codex", CODEX_HOOKS)),
            ]
        }
        Target::Gemini => {
            let dir = dir(
                ".gemini",
                get_path_variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            );
            let settings = dir.join("settings.json");
            vec![(settings.clone(), mcp()), (settings, hooks("gemini", GEMINI_HOOKS)), skill(&dir)]
        }
        Target::Cursor => {
            let dir = dir(".cursor", None);
            let hooks = (dir.join("hooks.json"), hooks("cursor", CURSOR_HOOKS));
            vec![(dir.join("mcp.json"), mcp()), hooks, skill(&dir)]
        }
        Target::Opencode => {
            let dir = dir(
                ".opencode",
                Some(crate::client::autostart::get_config_home().join("opencode")),
            );
            let jsonc_path = project.unwrap_or(&dir).join("opencode.jsonc");
            let config =
                if jsonc_path.exists() { jsonc_path } else { jsonc_path.with_extension("json") };
            let server = json!({ "type": "local", "command": [program, "mcp"] });
            let plugin = (dir.join("plugins/lspd.js"), script(OPENCODE_PLUGIN));
            vec![(config, Entry::Mcp("mcp", server)), plugin, skill(&dir)]
        }
        Target::Pi => {
            let user_dir = get_path_variable("PI_CODING_AGENT_DIR");
            let dir = dir(".pi", user_dir.or(Some(get_home_dir().join(".pi/agent"))));
            // Otherwise the tools are offered only to scripts.
            let server = mcp_with("mcpServers", json!({ "exposure": "direct" }));
            let extension = (dir.join("extensions/lspd.ts"), script(PI_EXTENSION));
            vec![(dir.join("mcp.json"), server), extension, skill(&dir)]
        }
        Target::Copilot => {
            let user_dir = get_path_variable("COPILOT_HOME");
            let dir = dir(".github", user_dir.or(Some(get_home_dir().join(".copilot"))));
            let cli_servers =
                dir.join(if project.is_some() { "mcp.json" } else { "mcp-config.json" });
            let mut entries = vec![
                (cli_servers, mcp_with("mcpServers", json!({ "type": "stdio", "tools": ["*"] }))),
                (dir.join("hooks/lspd.json"), hooks("copilot", COPILOT_HOOKS)),
                skill(&dir),
            ];
            let editor_server = mcp_with("servers", json!({ "type": "stdio" }));
            entries
                .extend(project.map(|project| (project.join(".vscode/mcp.json"), editor_server)));
            entries
        }
        Target::Systemd => unreachable!("systemd is not an agent"),
    })
}

pub fn get_next_step(target: Target, is_project: bool) -> Option<&'static str> {
    Some(match target {
        Target::Systemd => return None,
        Target::Codex => "start Codex and trust the hooks with /hooks; until then it skips them",
        _ if is_project => "restart the agent, and approve the project's config when it asks",
        _ => "this takes effect when the agent next starts",
    })
}

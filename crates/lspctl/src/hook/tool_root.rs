//! Directs a call of lspd's MCP tools to the calling agent's checkout. In Claude Code, a subagent in
//! its own worktree shares its parent's MCP connection, and only a hook learns its directory.

use super::event::HookEvent;
use crate::worktrees::find_common_git_dir;
use lspd_base::{dirs::get_path_variable, fs::TrackedFs};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

/// With `setup`, and with the plugin.
const TOOL_PREFIXES: [&str; 2] = ["mcp__lspd__", "mcp__plugin_lspd_lspd__"];

/// The reply to `PreToolUse` that sets `root`. It leaves the permission decision to the agent.
pub fn format_updated_input(event: &HookEvent, cwd: &Path) -> Option<String> {
    let tool_name = event.tool_name.as_ref()?;
    TOOL_PREFIXES.iter().find(|prefix| tool_name.starts_with(*prefix))?;
    let mut input: Map<String, Value> = serde_json::from_str(event.tool_input?.get()).ok()?;
    let mut root = find_workspace(cwd)?;
    match input.get("root").unwrap_or(&Value::Null) {
        Value::Null => {}
        Value::String(given) if Path::new(given).is_relative() => {
            root = root.join(given).components().collect()
        }
        _ => return None,
    }
    input.insert("root".into(), root.to_str()?.into());
    Some(
        json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "updatedInput": input } })
            .to_string(),
    )
}

/// The session's project directory, unless `cwd` is in another worktree of its repository. A `cd`
/// in the shell must not change what the tools' relative paths mean.
fn find_workspace(cwd: &Path) -> Option<PathBuf> {
    let find_checkout = |directory: &Path| TrackedFs::default().find_checkout(directory);
    let Some(project) = get_path_variable("CLAUDE_PROJECT_DIR") else { return find_checkout(cwd) };
    let project_checkout = find_checkout(&project)?;
    let common_git_dir = find_common_git_dir(&project_checkout)?;
    let worktree =
        cwd.ancestors().find(|it| find_common_git_dir(it).as_ref() == Some(&common_git_dir));
    let is_other =
        |worktree: &&Path| worktree.canonicalize().ok() != project_checkout.canonicalize().ok();
    let subdirectory = project.strip_prefix(&project_checkout).ok()?;
    Some(match worktree.filter(is_other) {
        Some(worktree) if cwd.starts_with(worktree.join(subdirectory)) => {
            worktree.join(subdirectory).components().collect()
        }
        Some(worktree) => worktree.to_owned(),
        None => project,
    })
}

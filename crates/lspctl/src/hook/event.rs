//! The events that agents send to a hook.

use serde::Deserialize;
use serde_json::value::RawValue;
use std::path::PathBuf;

/// Agents without matchers run the hook after these too.
const READ_ONLY_TOOLS: [&str; 10] = [
    "read",
    "read_file",
    "view",
    "grep",
    "grep_search",
    "glob",
    "file_search",
    "list_dir",
    "web_fetch",
    "report_intent",
];
/// A tool that writes the file that it names has one of these in its name.
const EDIT_VERBS: [&str; 7] = ["edit", "write", "replace", "patch", "create", "insert", "delete"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

/// The union of all agents' event fields.
#[derive(Deserialize)]
pub struct HookEvent<'a> {
    #[serde(alias = "hookEventName")]
    pub hook_event_name: String,
    pub session_id: Option<String>,
    /// From VS Code, which may send `session_id` too.
    #[serde(rename = "sessionId")]
    pub camel_case_session_id: Option<String>,
    pub conversation_id: Option<String>,
    /// A subagent, which shares its parent's session but not its context.
    pub agent_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub workspace_roots: Option<Vec<PathBuf>>,
    pub source: Option<String>,
    /// Copilot sends it, and Claude Code does not.
    #[serde(borrow)]
    pub timestamp: Option<&'a RawValue>,
    pub tool_name: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    pub duration_ms: Option<f64>,
    /// The agent has continued because of a stop hook.
    stop_hook_active: Option<bool>,
    /// Cursor's count of such continuations.
    loop_count: Option<u64>,
    /// How Cursor's turn ended.
    status: Option<String>,
}

#[derive(Deserialize)]
struct ToolInput {
    #[serde(alias = "filePath", alias = "notebook_path")]
    file_path: Option<PathBuf>,
    path: Option<PathBuf>,
    /// The patch text, for Codex and opencode.
    #[serde(alias = "input")]
    command: Option<String>,
}

impl HookEvent<'_> {
    pub fn is_read_only_tool(&self) -> bool {
        let is_listed =
            |name: &String| READ_ONLY_TOOLS.iter().any(|it| it.eq_ignore_ascii_case(name));
        self.tool_name.as_ref().is_some_and(is_listed)
    }

    /// False if a stop hook has already continued this turn, or if the turn was interrupted.
    pub fn can_continue_turn(&self) -> bool {
        self.stop_hook_active != Some(true)
            && self.loop_count.unwrap_or(0) == 0
            && self.status.as_ref().is_none_or(|status| status == "completed")
    }

    pub fn list_edited_files(&self) -> Vec<PathBuf> {
        let json = self.tool_input.map_or("", RawValue::get);
        let (path, patch) = match serde_json::from_str::<ToolInput>(json) {
            Ok(input) => (input.file_path.or(input.path), input.command),
            // Copilot's `apply_patch` takes only the patch.
            Err(_) => (None, serde_json::from_str(json).ok()),
        };
        let tool_name = self.tool_name.as_ref().map(|name| name.to_lowercase());
        let is_edit_tool =
            tool_name.is_none_or(|name| EDIT_VERBS.iter().any(|verb| name.contains(verb)));
        let parse_header = |line: &str| {
            PATCH_HEADERS.iter().find_map(|header| Some(line.strip_prefix(header)?.trim().into()))
        };
        let patched_files = patch.iter().flat_map(|patch| patch.lines()).filter_map(parse_header);
        path.filter(|_| is_edit_tool).into_iter().chain(patched_files).collect()
    }
}

//! The entries that `setup` manages in config files.

use super::{json, sandbox, toml};
use anyhow::Result;
use serde_json::Value;

/// Marks a file that `setup` generates in full. A file without it is never modified.
pub const MARKER: &str = "Written by `lspctl setup`. Remove this line to keep your own changes.";

/// The start of the line that names `lspctl` in a plugin.
pub const PROGRAM_DECLARATION: &str = "const LSPCTL = ";

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Install,
    /// As `Install`, but keeps the paths that depend on the installation.
    Upgrade,
    Undo,
}

/// One lspd entry in one config file.
pub enum Entry {
    /// The MCP server entry, and the name of the JSON object that contains it.
    Mcp(&'static str, Value),
    TomlMcp {
        program: String,
    },
    Hooks(json::Hooks),
    /// What lets `lspctl` reach the daemon from Claude Code's sandbox.
    Sandbox,
    WholeFile(String),
}

impl Entry {
    /// `None` represents a missing file.
    pub fn apply(&self, text: Option<&str>, action: Action) -> Result<Option<String>> {
        match self {
            _ if action == Action::Undo && text.is_none() => Ok(None),
            Self::WholeFile(content) => Ok(match (action, text) {
                (Action::Undo, _) => None,
                (Action::Upgrade, Some(text)) if is_same_script(text, content) => Some(text.into()),
                _ => Some(content.clone()),
            }),
            Self::Mcp(table, entry) => {
                json::edit_document(text, |root| json::apply_mcp_entry(root, table, entry, action))
            }
            Self::Hooks(hooks) => json::edit_document(text, |root| hooks.apply(root, action)),
            Self::Sandbox => json::edit_document(text, |root| sandbox::apply_entries(root, action)),
            Self::TomlMcp { program } => {
                toml::apply_mcp_entry(text.unwrap_or_default(), program, action)
            }
        }
    }

    /// Whether `text` is a file that the user has taken over by removing its marker.
    pub fn is_user_file(&self, text: Option<&str>) -> bool {
        matches!(self, Self::WholeFile(_)) && text.is_some_and(|text| !text.contains(MARKER))
    }

    /// Whether `text` has this entry in the form that another version wrote.
    pub fn is_outdated(&self, text: &str) -> bool {
        let is_changed_by =
            |action| self.apply(Some(text), action).is_ok_and(|it| it.as_deref() != Some(text));
        !self.is_user_file(Some(text))
            && is_changed_by(Action::Undo)
            && is_changed_by(Action::Upgrade)
    }
}

fn is_same_script(left: &str, right: &str) -> bool {
    let is_shared = |line: &&str| !line.starts_with(PROGRAM_DECLARATION);
    left.lines().filter(is_shared).eq(right.lines().filter(is_shared))
}

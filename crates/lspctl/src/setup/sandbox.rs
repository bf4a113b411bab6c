//! The entries in Claude Code's `sandbox` settings. On macOS the sandbox can allow one socket. On
//! Linux it allows all or none, so the read-only subcommands are excluded from it instead.

use super::{
    entry::Action,
    json::{get_or_create_object, get_string, remove_if_empty},
};
use crate::mcp::list_read_only_commands;
use anyhow::{Context, Result};
use jsonc_parser::cst::CstObject;
use lspd_base::dirs::get_socket_path;

const SOCKETS_KEY: &str = "allowUnixSockets";
const COMMANDS_KEY: &str = "excludedCommands";

pub fn apply_entries(root: &CstObject, action: Action) -> Result<()> {
    let sockets = vec![get_socket_path().to_string_lossy().into_owned()];
    let commands = Vec::from_iter(list_read_only_commands().map(|name| format!("lspctl {name} *")));
    if action == Action::Undo {
        let Some(sandbox) = root.object_value("sandbox") else { return Ok(()) };
        let is_socket = |path: &String| sockets.contains(path) || path.ends_with("/lspd.sock");
        let has_socket = sandbox
            .object_value("network")
            .is_some_and(|it| remove_items(&it, SOCKETS_KEY, is_socket));
        if has_socket {
            remove_if_empty(&sandbox, "network");
        }
        if remove_items(&sandbox, COMMANDS_KEY, |command| commands.contains(command)) || has_socket
        {
            remove_if_empty(root, "sandbox");
        }
        return Ok(());
    }
    let sandbox = get_or_create_object(root, "sandbox")?;
    if action == Action::Install {
        add_items(&get_or_create_object(&sandbox, "network")?, SOCKETS_KEY, &sockets)?;
    }
    let is_enabled = sandbox
        .get("enabled")
        .and_then(|it| it.value()?.as_boolean_lit())
        .is_some_and(|it| it.value());
    if is_enabled && cfg!(target_os = "linux") {
        add_items(&sandbox, COMMANDS_KEY, &commands)?;
    }
    Ok(())
}

fn add_items(object: &CstObject, key: &str, items: &[String]) -> Result<()> {
    let list =
        object.array_value_or_create(key).with_context(|| format!("`{key}` is not an array"))?;
    let existing = Vec::from_iter(list.elements().iter().filter_map(get_string));
    for item in items.iter().filter(|item| !existing.contains(item)) {
        list.append(item.into());
    }
    Ok(())
}

/// Returns whether any item was removed.
fn remove_items(object: &CstObject, key: &str, is_removed: impl Fn(&String) -> bool) -> bool {
    let mut items = object.array_value(key).map(|list| list.elements()).unwrap_or_default();
    items.retain(|item| get_string(item).is_some_and(|text| is_removed(&text)));
    if items.is_empty() {
        return false;
    }
    items.into_iter().for_each(|item| item.remove());
    remove_if_empty(object, key);
    true
}

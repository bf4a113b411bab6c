//! The MCP entry in Codex's `config.toml`.

use super::{entry::Action, program::is_lspctl};
use crate::client::autostart::INHERITED_VARIABLES;
use anyhow::{Context, Result};
use lspd_api::CALLER_VARIABLES;
use toml_edit::{Array, DocumentMut, Item, Table, value};

const SERVERS_TABLE: &str = "mcp_servers";

/// Returns `None` if the document is empty afterwards.
pub fn apply_mcp_entry(text: &str, program: &str, action: Action) -> Result<Option<String>> {
    let undo = action == Action::Undo;
    let mut document: DocumentMut = text.parse()?;
    let existing = document.get(SERVERS_TABLE).and_then(|servers| servers.get("lspd"));
    let command = existing.and_then(|existing| existing.get("command")?.as_str());
    match existing {
        Some(_) if undo && command.is_some_and(is_lspctl) => remove_entry(&mut document),
        Some(_)
            if action == Action::Install
                && command.is_some_and(|old| is_lspctl(old) && old != program) =>
        {
            document[SERVERS_TABLE]["lspd"]["command"] = value(program);
        }
        None if !undo => add_entry(&mut document, program)?,
        _ => return Ok(Some(text.to_owned())),
    }
    Ok(Some(document.to_string()).filter(|text| !text.trim().is_empty()))
}

fn add_entry(document: &mut DocumentMut, program: &str) -> Result<()> {
    let mut entry = Table::new();
    entry["command"] = value(program);
    entry["args"] = value(Array::from_iter(["mcp"]));
    // Codex forwards to an MCP server only the variables that its entry lists.
    let path_variables = INHERITED_VARIABLES
        .iter()
        .filter(|name| name.starts_with("LSPD") || name.starts_with("XDG"));
    let forwarded = path_variables.chain(CALLER_VARIABLES).filter(|name| **name != "PATH");
    entry["env_vars"] = value(Array::from_iter(forwarded.copied()));
    let mut implicit_table = Table::new();
    implicit_table.set_implicit(true);
    match document.entry(SERVERS_TABLE).or_insert(Item::Table(implicit_table)) {
        Item::Table(servers) => servers["lspd"] = Item::Table(entry),
        other => {
            let servers = other.as_inline_table_mut().context("`mcp_servers` is not a table")?;
            servers.insert("lspd", entry.into_inline_table().into());
        }
    }
    Ok(())
}

fn remove_entry(document: &mut DocumentMut) {
    let removed =
        document[SERVERS_TABLE].as_table_like_mut().and_then(|servers| servers.remove("lspd"));
    // toml_edit attaches preceding comments to the table, and these are the user's.
    let comments =
        removed.as_ref().and_then(|existing| existing.as_table()?.decor().prefix()?.as_str());
    if let Some(comments) = comments.filter(|comments| comments.contains('#')) {
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{comments}{trailing}"));
    }
}

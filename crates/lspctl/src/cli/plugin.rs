//! `lspctl plugin`. It is not an RPC method, so a socket client cannot register a command to run.

use super::context::CommandContext;
use crate::{client::parse_response, render::Output};
use anyhow::Result;
use clap::Subcommand;
use lspd_api::Reload;
use lspd_config::plugins::{self, CLAUDE_CODE};
use serde_json::json;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Enable a plugin's servers
    Enable {
        #[arg(required_unless_present = "claude_code", conflicts_with = "claude_code")]
        dir: Option<PathBuf>,
        /// Use the plugins that are enabled in Claude Code, under the name `claude-code`
        #[arg(long)]
        claude_code: bool,
    },
    /// Disable a plugin and stop its servers
    Disable { name: String },
    /// List the enabled plugins and their servers
    List,
}

impl PluginCommand {
    pub fn run(self, CommandContext { client, output, .. }: &mut CommandContext) -> Result<()> {
        let (name, is_enabled) = match self {
            Self::List => return list_plugins(output),
            Self::Enable { dir: Some(dir), .. } => (plugins::enable(&dir)?, true),
            Self::Enable { .. } => {
                (plugins::enable_claude_code().map(|()| CLAUDE_CODE.into())?, true)
            }
            Self::Disable { name } => (plugins::disable(&name).map(|()| name)?, false),
        };
        client.autostart = is_enabled;
        let response = client.call(&Reload {}).and_then(|result| parse_response::<Reload>(&result));
        let notes = response.map(|response| response.notes).unwrap_or_default();
        if output.is_json {
            let result = json!({ "name": name, "enabled": is_enabled, "notes": notes });
            output.write_raw_line(&result.to_string());
        } else {
            let state = if is_enabled { "enabled" } else { "disabled" };
            output.write_line(&format!("{name} is {state}"));
            notes.iter().for_each(|note| output.write_note(note));
        }
        Ok(())
    }
}

fn list_plugins(output: &mut Output) -> Result<()> {
    let plugins = plugins::list()?;
    if output.is_json {
        output.write_raw_line(&json!({ "items": serde_json::to_value(plugins)? }).to_string());
        return Ok(());
    }
    if plugins.is_empty() {
        output.write_note("no plugin with a language server is enabled");
    }
    for plugin in plugins {
        let details = plugin.error.unwrap_or(plugin.servers.join(", "));
        output.write_line(&format!("{} ({}): {details}", plugin.name, plugin.dir.display()));
    }
    Ok(())
}

//! `.lsp.json`, and `lspServers` in a plugin's manifest. They add servers.

use super::definitions::{expand_strings, parse_definitions};
use crate::{
    catalog::{LAUNCH_VARIABLES, Transport},
    json_file::JsonFile,
    layer::Layer,
    server_override::ServerOverride,
    variables,
};
use lspd_base::{Result, dirs};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(expecting = "a server, with `command` and `extensionToLanguage`")]
struct ServerEntry {
    command: String,
    extension_to_language: BTreeMap<String, String>,
    args: Option<Vec<String>>,
    transport: Option<Transport>,
    address: Option<String>,
    env: Option<BTreeMap<String, String>>,
    #[serde(default)]
    initialization_options: Value,
    #[serde(default)]
    settings: Value,
    workspace_folder: Option<String>,
    startup_timeout: Option<u64>,
    shutdown_timeout: Option<u64>,
    #[serde(default)]
    restart_on_crash: bool,
    max_restarts: Option<u32>,
}

/// The values of a plugin's path variables.
pub struct PluginPaths {
    root: PathBuf,
    data_dir: PathBuf,
}

impl PluginPaths {
    pub fn of(root: &Path, data_dir: Option<PathBuf>) -> Self {
        Self {
            root: root.to_owned(),
            data_dir: data_dir.unwrap_or_else(|| dirs::get_scratch_dir("plugin", root)),
        }
    }

    fn get_variable(&self, name: &str) -> Option<String> {
        match name {
            "CLAUDE_PLUGIN_ROOT" => Some(self.root.display().to_string()),
            "CLAUDE_PLUGIN_DATA" => {
                _ = std::fs::create_dir_all(&self.data_dir);
                Some(self.data_dir.display().to_string())
            }
            // Known only when a server is launched.
            "CLAUDE_PROJECT_DIR" => Some("${project}".into()),
            _ => None,
        }
    }
}

/// Reads the servers in the object at `map_keys`.
pub fn read(file: &mut JsonFile, map_keys: &[&str], plugin_paths: &PluginPaths) -> Result<Layer> {
    let pointer: String = map_keys.iter().flat_map(|key| ["/", key]).collect();
    let mut layer = Layer::of(&file.path);
    if let Some(servers) = file.value.pointer_mut(&pointer) {
        expand_strings(servers, "${", &mut |name| {
            plugin_paths
                .get_variable(name)
                .or_else(|| expand_environment_variable(name, &mut layer))
        });
    }
    layer.servers = parse_definitions(file, map_keys, |server: ServerEntry| ServerOverride {
        command: Some(server.command),
        args: Some(server.args.unwrap_or_default()),
        extensions: Some(server.extension_to_language.keys().cloned().collect()),
        languages: Some(server.extension_to_language),
        transport: server.transport,
        address: server.address,
        env: server.env,
        initialization_options: server.initialization_options,
        settings: server.settings,
        workspace_folder: server.workspace_folder,
        startup_timeout: server.startup_timeout.map(Duration::from_millis),
        shutdown_timeout: server.shutdown_timeout.map(Duration::from_millis),
        restart_on_crash: Some(server.restart_on_crash),
        max_restarts: server.max_restarts,
        ..ServerOverride::default()
    })?;
    Ok(layer)
}

/// Expands `NAME` or `NAME:-default`. Adds a note to `layer` if the daemon lacks the value.
fn expand_environment_variable(reference: &str, layer: &mut Layer) -> Option<String> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    let value = variables::get_variable(name);
    let is_missing = match default {
        Some(_) => variables::was_not_looked_up(name),
        None => !LAUNCH_VARIABLES.contains(&name),
    };
    if value.is_none() && is_missing {
        layer.notes.push(variables::describe_missing(&layer.source, name));
    }
    value.or(default.map(str::to_owned))
}

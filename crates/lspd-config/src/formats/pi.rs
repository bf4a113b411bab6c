//! `pi-lsp.json`. It replaces the whole map of servers.

use super::definitions::parse_definitions;
use crate::{catalog, json_file::JsonFile, layer::Layer, server_override::ServerOverride};
use lspd_base::Result;
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

#[derive(Deserialize)]
#[serde(expecting = "a server, with `command` and `extensions`")]
struct ServerEntry {
    command: Vec<String>,
    extensions: Vec<String>,
    env: Option<BTreeMap<String, String>>,
    #[serde(default)]
    initialization: Value,
}

pub fn read(file: &JsonFile, map_keys: &[&str]) -> Result<Layer> {
    let milliseconds: Option<u64> =
        if map_keys.is_empty() { None } else { file.get(&["timeout"])? };
    let timeout = milliseconds.map(Duration::from_millis);
    let servers = parse_definitions(file, map_keys, |server: ServerEntry| {
        // For an unknown extension, Pi uses the extension as the language id.
        let is_known = |key: &&String| {
            catalog::get_built_in_servers()
                .iter()
                .any(|spec| spec.languages.contains_key(&key.to_lowercase()))
        };
        let unknown = server.extensions.iter().filter(|key| key.starts_with('.') && !is_known(key));
        let entry = ServerOverride {
            languages: Some(unknown.map(|key| (key.clone(), key[1..].to_owned())).collect()),
            extensions: Some(server.extensions),
            env: server.env,
            settings: server.initialization.clone(),
            initialization_options: server.initialization,
            startup_timeout: timeout,
            request_timeout: timeout,
            ..ServerOverride::default()
        };
        entry.with_command_line(server.command)
    })?;
    Ok(Layer { replaces_servers: !servers.is_empty(), servers, ..Layer::of(&file.path) })
}

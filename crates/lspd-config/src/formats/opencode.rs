//! The `lsp` key of `opencode.json` and `nikcli.json`. It merges over the built-in servers.

use super::definitions::{expand_strings, parse_definitions};
use crate::{
    json_file::{self, JsonFile, resolve_config_path},
    layer::Layer,
    server_override::ServerOverride,
    variables,
};
use lspd_base::{Result, fs::TrackedFs};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerEntry {
    disabled: Option<bool>,
    command: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    initialization: Value,
}

pub fn read(tracked_fs: &mut TrackedFs, mut file: JsonFile) -> Result<Layer> {
    let mut layer = Layer::of(&file.path);
    // Only `lsp` is expanded: other keys may reference files that contain secrets.
    let Some(servers) = file.value.get_mut("lsp") else { return Ok(layer) };
    if let Some(is_enabled) = servers.as_bool() {
        return Ok(Layer { lsp: Some(is_enabled), ..layer });
    }
    let mut read_error = None;
    expand_strings(servers, "{", &mut |token| match token.split_once(':')? {
        ("env", name) => variables::get_variable(name).or_else(|| {
            layer.notes.push(variables::describe_missing(&layer.source, name));
            Some(String::new())
        }),
        ("file", path) => json_file::read(tracked_fs, &resolve_config_path(&layer.source, path))
            .map(|text| text.as_str().trim().to_owned())
            .map_err(|error| read_error = Some(error))
            .ok(),
        _ => None,
    });
    if let Some(error) = read_error {
        return Err(file.build_error(&["lsp"], &error.to_string()));
    }
    layer.servers = parse_definitions(&file, &["lsp"], |server: ServerEntry| {
        let entry = ServerOverride {
            disabled: server.disabled,
            extensions: server.extensions,
            env: server.env,
            settings: server.initialization.clone(),
            initialization_options: server.initialization,
            ..ServerOverride::default()
        };
        server.command.into_iter().fold(entry, ServerOverride::with_command_line)
    })?;
    Ok(layer)
}

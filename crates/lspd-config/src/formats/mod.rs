//! The config formats, one file each. In another tool's file, an unknown key is not an error.

mod definitions;
pub mod lsp_json;
pub mod native;
mod opencode;
mod pi;
mod praison;

use crate::{json_file::JsonFile, layer::Layer};
use lspd_base::{Result, fs::TrackedFs, text::Text};
use serde_json::Value;
use std::path::Path;

/// Detects the format from the file name, or else from the content.
pub fn parse(tracked_fs: &mut TrackedFs, path: &Path, text: Text) -> Result<Layer> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.ends_with(".toml") {
        return native::parse_shared_file(path, &text);
    }
    let mut file = JsonFile::parse(path, text)?;
    let map_keys: &[&str] = if file.value["servers"].is_object() { &["servers"] } else { &[] };
    let has_entry = |predicate: fn(&Value) -> bool| {
        file.get_value(map_keys).as_object().is_some_and(|servers| servers.values().any(predicate))
    };
    let lsp = &file.value["lsp"];
    match name.trim_end_matches(".json").trim_end_matches(".jsonc") {
        "opencode" | "nikcli" => opencode::read(tracked_fs, file),
        "pi-lsp" => pi::read(&file, map_keys),
        _ if name == ".lsp.json"
            || has_entry(|entry| entry.get("extensionToLanguage").is_some()) =>
        {
            let plugin_paths = lsp_json::PluginPaths::of(path.parent().unwrap_or(path), None);
            Ok(Layer { adds_servers: true, ..lsp_json::read(&mut file, &[], &plugin_paths)? })
        }
        _ if lsp.is_boolean() || lsp.is_object() => opencode::read(tracked_fs, file),
        _ if has_entry(|entry| entry["command"].is_array()) => pi::read(&file, map_keys),
        _ => praison::read(&file, map_keys),
    }
}

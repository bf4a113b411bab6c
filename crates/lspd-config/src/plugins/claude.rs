//! The plugins that the user has enabled in Claude Code, for all projects.

use super::plugin::{Plugin, to_file_name};
use crate::{json_file::JsonFile, variables};
use lspd_base::{Result, dirs, fs::TrackedFs};
use serde_json::Value;
use std::path::PathBuf;

pub fn get_config_dir() -> PathBuf {
    variables::get_variable("CLAUDE_CONFIG_DIR")
        .map_or_else(|| dirs::get_home_dir().join(".claude"), PathBuf::from)
}

pub(super) fn list_enabled(tracked_fs: &mut TrackedFs) -> Result<Vec<Plugin>> {
    let config_dir = get_config_dir();
    let mut read = |path: &PathBuf| -> Result<Value> {
        Ok(JsonFile::read_if_exists(tracked_fs, path)?.map(|file| file.value).unwrap_or_default())
    };
    let settings = read(&config_dir.join("settings.json"))?;
    let installed = read(&config_dir.join("plugins/installed_plugins.json"))?;
    let marketplaces = read(&config_dir.join("plugins/known_marketplaces.json"))?;
    let mut plugins = Vec::new();
    for (id, is_enabled) in settings["enabledPlugins"].as_object().into_iter().flatten() {
        let Some(dir) =
            find_install_path(&installed["plugins"][id]).filter(|_| *is_enabled == true)
        else {
            continue;
        };
        let (name, marketplace) = id.split_once('@').unwrap_or((id, ""));
        let get_default_dir = || config_dir.join("plugins/marketplaces").join(marketplace);
        let marketplace = marketplaces[marketplace]["installLocation"]
            .as_str()
            .map_or_else(get_default_dir, PathBuf::from);
        let marketplace = marketplace.join(".claude-plugin/marketplace.json");
        let listing = read(&marketplace)?;
        let index = listing["plugins"]
            .as_array()
            .into_iter()
            .flatten()
            .position(|entry| entry["name"] == name);
        plugins.push(Plugin {
            name: id.clone(),
            dir: dir.into(),
            data_dir: config_dir.join("plugins/data").join(to_file_name(id)),
            marketplace_entry: index.map(|index| (marketplace, index)),
        });
    }
    Ok(plugins)
}

/// Version 1 of the file has one record per plugin; version 2 has one per scope.
fn find_install_path(records: &Value) -> Option<&str> {
    let records = records.as_array().map_or(std::slice::from_ref(records), Vec::as_slice);
    records.iter().min_by_key(|record| record["scope"] != "user")?["installPath"].as_str()
}

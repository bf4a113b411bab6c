//! Plugins: directories that contain a `.lsp.json`. Only `lspctl` writes the list of enabled
//! plugins.

mod claude;
mod plugin;

use crate::{Config, store::StoredFile};
use lspd_base::{Error, Result, fs::TrackedFs};
use plugin::{Plugin, read_manifest};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// The name for all plugins that are enabled in Claude Code.
pub const CLAUDE_CODE: &str = "claude-code";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct EnabledPlugins {
    claude_code: bool,
    plugins: BTreeMap<String, PathBuf>,
}

impl StoredFile for EnabledPlugins {
    const FILE: &str = "plugins.toml";
    const VERSION: u32 = 1;
}

#[derive(Serialize)]
pub struct PluginSummary {
    pub name: String,
    pub dir: PathBuf,
    pub servers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Returns the plugin's name. An invalid plugin is rejected.
pub fn enable(dir: &Path) -> Result<String> {
    let dir = fs::canonicalize(dir).map_err(|error| Error::from_io(dir, &error))?;
    let tracked_fs = &mut TrackedFs::default();
    let name =
        read_manifest(tracked_fs, &dir)?.and_then(|file| Some(file.value["name"].as_str()?.into()));
    let name: String = name.unwrap_or(dir.file_name().unwrap_or_default().to_string_lossy().into());
    if Plugin::new(&name, &dir).apply(tracked_fs, &mut Config::built_in())?.is_empty() {
        let dir = dir.display();
        return Err(Error::Input(format!("{dir} has no .lsp.json with a server in it")));
    }
    EnabledPlugins::update(|enabled| enabled.plugins.insert(name.clone(), dir))?;
    Ok(name)
}

pub fn enable_claude_code() -> Result<()> {
    claude::list_enabled(&mut TrackedFs::default())?;
    EnabledPlugins::update(|enabled| enabled.claude_code = true)
}

pub fn disable(name: &str) -> Result<()> {
    let was_enabled = EnabledPlugins::update(|enabled| match enabled.plugins.remove(name) {
        Some(_) => true,
        None => name == CLAUDE_CODE && std::mem::take(&mut enabled.claude_code),
    })?;
    let hint = match name.contains('@') {
        true => "turn it off in Claude Code, or all with `lspctl plugin disable claude-code`",
        false => "`lspctl plugin list` shows those that are",
    };
    let unknown = || Error::Input(format!("no plugin `{name}` is enabled here; {hint}"));
    was_enabled.then_some(()).ok_or_else(unknown)
}

/// The enabled plugins that have servers or an error.
pub fn list() -> Result<Vec<PluginSummary>> {
    apply_plugins(&mut TrackedFs::default(), &mut Config::built_in())
}

/// An invalid plugin is skipped with a note.
pub(super) fn apply_enabled(tracked_fs: &mut TrackedFs, config: &mut Config) -> Result<()> {
    for PluginSummary { name, error, .. } in apply_plugins(tracked_fs, config)? {
        config.notes.extend(error.map(|error| format!("plugin `{name}` is skipped: {error}")));
    }
    Ok(())
}

fn apply_plugins(tracked_fs: &mut TrackedFs, config: &mut Config) -> Result<Vec<PluginSummary>> {
    tracked_fs.get_fingerprint(&EnabledPlugins::get_path());
    let enabled = EnabledPlugins::load()?;
    let build_summary = |name, dir, servers: Result<Vec<String>>| PluginSummary {
        error: servers.as_ref().err().map(Error::to_string),
        servers: servers.unwrap_or_default(),
        name,
        dir,
    };
    let (mut plugins, mut summaries) = (Vec::new(), Vec::new());
    match enabled.claude_code.then(|| claude::list_enabled(tracked_fs)) {
        Some(Ok(claude_plugins)) => plugins = claude_plugins,
        Some(Err(error)) => {
            summaries.push(build_summary(CLAUDE_CODE.into(), claude::get_config_dir(), Err(error)))
        }
        None => {}
    }
    plugins.extend(enabled.plugins.iter().map(|(name, dir)| Plugin::new(name, dir)));
    for plugin in plugins {
        let servers = plugin.apply(tracked_fs, config);
        if !servers.as_ref().is_ok_and(Vec::is_empty) {
            summaries.push(build_summary(plugin.name, plugin.dir, servers));
        }
    }
    Ok(summaries)
}

//! The contents of one config file, and how they are merged into a config.

use crate::{Config, catalog, server_override::ServerOverride};
use lspd_base::{Result, config_error};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Default)]
pub struct Layer {
    pub lsp: Option<bool>,
    /// Its servers replace all earlier ones.
    pub replaces_servers: bool,
    /// Its servers are always selected, even under a built-in id, as a plugin's are.
    pub adds_servers: bool,
    pub servers: Vec<Definition>,
    pub notes: Vec<String>,
    /// The path of the file.
    pub source: PathBuf,
    /// The plugin that it belongs to.
    pub plugin: Option<String>,
    /// The directory that it applies to, for a project's file.
    pub project_dir: Option<PathBuf>,
}

pub struct Definition {
    pub id: String,
    pub entry: ServerOverride,
    /// The entry's location, for error messages.
    pub file: PathBuf,
    pub line: u32,
    pub key: String,
}

impl Layer {
    pub fn of(source: &Path) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }
}

impl Config {
    pub(crate) fn apply(&mut self, layer: Layer) -> Result<()> {
        if layer.replaces_servers {
            let dropped = self.servers.drain(..).map(|spec| (spec, layer.source.clone()));
            self.disabled.extend(dropped);
        }
        if let Some(lsp) = layer.lsp {
            self.lsp = lsp;
            self.disabled_by = (!lsp).then(|| layer.source.clone());
        }
        self.notes.extend(layer.notes);
        for Definition { id, entry, file, line, key } in layer.servers {
            let id = catalog::resolve_alias(&id).to_owned();
            let index = self.servers.iter().position(|spec| spec.id == id);
            if entry.disabled == Some(true) {
                self.disabled.extend(index.map(|index| (self.servers.remove(index), file)));
                continue;
            }
            let disabled_entry = self.disabled.iter().position(|(spec, _)| spec.id == id);
            let disabled_entry = disabled_entry.map(|index| self.disabled.remove(index));
            // An entry that only changes settings does not re-enable a server.
            let is_reenabled = entry.disabled == Some(false) || entry.command.is_some();
            let origins = self.origins.entry(id.clone()).or_default();
            if layer.replaces_servers {
                origins.clear();
            }
            let origin = format!("{}:{line}", file.display());
            origins.extend(entry.get_set_keys().into_iter().map(|key| (key, origin.clone())));
            let existing = index
                .map(|index| &self.servers[index])
                .or(disabled_entry.as_ref().map(|(spec, _)| spec));
            let mut spec = entry
                .apply_to(&id, existing.filter(|_| !layer.replaces_servers).map(|spec| &**spec))
                .map_err(|message| config_error::build_config_error(&file, line, &key, &message))?;
            spec.is_custom |= layer.adds_servers || layer.plugin.is_some();
            spec.plugin = layer.plugin.clone().or(spec.plugin);
            spec.configured_in = layer.project_dir.clone();
            match (index, disabled_entry) {
                (Some(index), _) => self.servers[index] = Arc::new(spec),
                (None, Some((_, disabled_by))) if !is_reenabled => {
                    self.disabled.push((Arc::new(spec), disabled_by))
                }
                (None, _) => {
                    // Restore the catalog order, which is the order of preference.
                    let get_rank = |id: &str| {
                        catalog::get_built_in_servers()
                            .iter()
                            .position(|spec| spec.id == id)
                            .unwrap_or(usize::MAX)
                    };
                    let index =
                        self.servers.iter().position(|other| get_rank(&other.id) > get_rank(&id));
                    self.servers.insert(index.unwrap_or(self.servers.len()), Arc::new(spec));
                }
            }
        }
        Ok(())
    }
}

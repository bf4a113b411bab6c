//! Reads the server definitions of one plugin.

use crate::{
    Config,
    formats::lsp_json::{self, PluginPaths},
    json_file::JsonFile,
    layer::Layer,
};
use lspd_base::{Error, Result, dirs, fs::TrackedFs};
use serde_json::Value;
use std::path::{Path, PathBuf};

const MANIFESTS: [&str; 3] = [".claude-plugin/plugin.json", ".plugin/plugin.json", "plugin.json"];

pub struct Plugin {
    pub name: String,
    pub dir: PathBuf,
    /// The value of `${CLAUDE_PLUGIN_DATA}`.
    pub data_dir: PathBuf,
    /// The `marketplace.json` that lists the plugin, and its index there.
    pub marketplace_entry: Option<(PathBuf, usize)>,
}

impl Plugin {
    pub fn new(name: &str, dir: &Path) -> Self {
        let data_dir = dirs::get_data_dir().join("plugin-data").join(to_file_name(name));
        Self { name: name.to_owned(), dir: dir.to_owned(), data_dir, marketplace_entry: None }
    }

    /// Adds all of its servers to `config`, or none on an error. Returns their ids.
    pub fn apply(&self, tracked_fs: &mut TrackedFs, config: &mut Config) -> Result<Vec<String>> {
        let layer = self.read_layer(tracked_fs)?;
        let mut ids: Vec<_> = layer.servers.iter().map(|server| server.id.clone()).collect();
        ids.sort();
        ids.dedup();
        let mut updated = config.clone();
        updated.apply(layer)?;
        *config = updated;
        Ok(ids)
    }

    fn read_layer(&self, tracked_fs: &mut TrackedFs) -> Result<Layer> {
        let mut layer = Layer { plugin: Some(self.name.clone()), ..Layer::of(&self.dir) };
        if let Some((marketplace, index)) = &self.marketplace_entry {
            let file = &mut JsonFile::read(tracked_fs, marketplace)?;
            let keys = ["plugins", &index.to_string(), "lspServers"];
            self.read_servers(tracked_fs, file, &keys, &mut layer)?;
        }
        if let Some(file) = &mut JsonFile::read_if_exists(tracked_fs, &self.dir.join(".lsp.json"))?
        {
            self.read_servers(tracked_fs, file, &[], &mut layer)?;
        }
        if let Some(file) = &mut read_manifest(tracked_fs, &self.dir)? {
            self.read_servers(tracked_fs, file, &["lspServers"], &mut layer)?;
        }
        match layer.servers.is_empty() && self.marketplace_entry.is_none() && !self.dir.is_dir() {
            true => Err(Error::Input(format!("{} does not exist", self.dir.display()))),
            false => Ok(layer),
        }
    }

    /// The value at `keys` is a map of servers, the path of a file with one, or a list of either.
    fn read_servers(
        &self,
        tracked_fs: &mut TrackedFs,
        file: &mut JsonFile,
        keys: &[&str],
        layer: &mut Layer,
    ) -> Result<()> {
        match file.get_value(keys) {
            Value::String(path) => {
                let mut referenced = JsonFile::read(tracked_fs, &self.dir.join(path))?;
                self.read_servers(tracked_fs, &mut referenced, &[], layer)
            }
            Value::Array(items) => (0..items.len()).try_for_each(|index| {
                self.read_servers(tracked_fs, file, &[keys, &[&index.to_string()]].concat(), layer)
            }),
            _ => {
                let plugin_paths = PluginPaths::of(&self.dir, Some(self.data_dir.clone()));
                let Layer { servers, notes, .. } = lsp_json::read(file, keys, &plugin_paths)?;
                layer.servers.extend(servers);
                layer.notes.extend(notes);
                Ok(())
            }
        }
    }
}

pub fn read_manifest(tracked_fs: &mut TrackedFs, dir: &Path) -> Result<Option<JsonFile>> {
    let mut manifests =
        MANIFESTS.iter().map(|name| JsonFile::read_if_exists(tracked_fs, &dir.join(name)));
    manifests.find_map(Result::transpose).transpose()
}

pub fn to_file_name(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '_', "-")
}

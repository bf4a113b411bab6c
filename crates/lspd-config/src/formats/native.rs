//! `daemon.toml` and `.lspd.toml`.

use crate::{
    LogLevel, WatcherBackend, json_file,
    layer::{Definition, Layer},
    server_override::ServerOverride,
};
use bytesize::ByteSize;
use lspd_base::{Result, config_error::parse_toml, dirs, fs::TrackedFs, text::Text};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{collections::BTreeMap, path::Path, time::Duration};
use toml::{Spanned, de::DeTable};

type ServerEntries = BTreeMap<String, ServerOverride>;

/// The config of lspd. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "daemon.toml")]
pub struct DaemonFile {
    /// False disables every server.
    pub lsp: Option<bool>,
    /// The idle time after which a server stops, such as "30m". "0s" stops it when its last session
    /// ends.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub idle_timeout: Option<Duration>,
    /// The memory limit for all servers together, such as "6GiB". By default, a quarter of physical
    /// memory.
    #[schemars(with = "Option<String>")]
    pub memory_budget: Option<ByteSize>,
    /// False disables all downloads.
    pub downloads: Option<bool>,
    /// Every `lspctl` query acts as if it had `--install`.
    pub install_on_demand: bool,
    /// False disables the built-in catalog.
    pub inherit: Option<bool>,
    /// The maximum number of watched directories per root. The rest are scanned on each request.
    pub max_watches: Option<usize>,
    /// False gives each git worktree its own servers.
    pub share_worktrees: Option<bool>,
    /// How file changes are detected.
    pub watcher: WatcherBackend,
    /// The least severe messages that the log records. "debug" adds a line for each request.
    pub log_level: LogLevel,
    /// Additional config files, as paths or https URLs, in any supported format.
    #[schemars(with = "Vec<String>")]
    pub include: Vec<Spanned<String>>,
    /// A table for each overridden or added server.
    pub servers: ServerEntries,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SharedFile {
    lsp: Option<bool>,
    servers: ServerEntries,
}

/// Parses a project's file or an included one.
pub fn parse_shared_file(path: &Path, text: &Text) -> Result<Layer> {
    let file: SharedFile = parse_toml(path, text)?;
    Ok(build_layer(path, text, file.lsp, file.servers))
}

pub fn build_layer(path: &Path, text: &Text, lsp: Option<bool>, servers: ServerEntries) -> Layer {
    let tree = DeTable::parse(text.as_str()).ok();
    let find_offset = |id: &str| {
        Some(
            tree.as_ref()?
                .get_ref()
                .get("servers")?
                .get_ref()
                .as_table()?
                .get_key_value(id)?
                .0
                .span()
                .start,
        )
    };
    let to_definition = |(id, entry): (String, ServerOverride)| Definition {
        line: text.get_line_number(find_offset(&id).unwrap_or_default()),
        key: format!("servers.{id}"),
        file: path.to_owned(),
        id,
        entry,
    };
    Layer { lsp, servers: servers.into_iter().map(to_definition).collect(), ..Layer::of(path) }
}

/// The JSON schema of `daemon.toml`.
pub fn get_schema() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07();
    settings.into_generator().into_root_schema_for::<DaemonFile>().to_value()
}

pub(crate) fn read_daemon_file(tracked_fs: &mut TrackedFs) -> Result<(DaemonFile, Text)> {
    let path = dirs::get_config_file();
    let text = match tracked_fs.get_fingerprint(&path) {
        Some(_) => json_file::read(tracked_fs, &path)?,
        None => Text::new(String::new()),
    };
    Ok((parse_toml(&path, &text)?, text))
}

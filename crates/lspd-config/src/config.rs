//! The merged config.

use crate::catalog::{self, ServerSpec};
use lspd_base::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

#[derive(Debug, Clone)]
pub struct Config {
    /// False disables every server.
    pub lsp: bool,
    pub disabled_by: Option<PathBuf>,
    pub servers: Vec<Arc<ServerSpec>>,
    /// The disabled servers, each with the file that disabled it.
    pub disabled: Vec<(Arc<ServerSpec>, PathBuf)>,
    /// For each server, the `FILE:LINE` of each key that overrides the catalog.
    pub origins: BTreeMap<String, BTreeMap<String, String>>,
    /// Warnings about skipped entries and missing variables.
    pub notes: Vec<String>,
    pub idle_timeout: Duration,
    pub memory_budget: Option<u64>,
    pub downloads: bool,
    pub install_on_demand: bool,
    pub max_watches: usize,
    pub share_worktrees: bool,
    pub watcher: WatcherBackend,
    pub log_level: LogLevel,
    /// `daemon.toml` was empty or missing.
    pub(crate) is_blank: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WatcherBackend {
    /// inotify on Linux, and notify elsewhere.
    #[default]
    Auto,
    /// Linux only.
    Inotify,
    /// The `notify` crate's backend for this platform.
    Notify,
    /// No file events: each request scans the project.
    Poll,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

impl Config {
    /// The defaults, with the built-in catalog.
    pub fn built_in() -> Self {
        Self {
            lsp: true,
            disabled_by: None,
            servers: catalog::get_built_in_servers().to_vec(),
            disabled: Vec::new(),
            origins: BTreeMap::new(),
            notes: Vec::new(),
            idle_timeout: Duration::from_secs(30 * 60),
            memory_budget: None,
            downloads: true,
            install_on_demand: false,
            max_watches: usize::MAX,
            share_worktrees: true,
            watcher: WatcherBackend::default(),
            log_level: LogLevel::default(),
            is_blank: true,
        }
    }

    pub fn get_server(&self, id: &str) -> Result<&Arc<ServerSpec>> {
        let id = catalog::resolve_alias(id);
        self.servers.iter().find(|spec| spec.id == id).ok_or_else(|| {
            let hint = match lspd_base::format::find_closest(
                id,
                self.servers.iter().map(|spec| spec.id.as_str()),
            ) {
                _ if catalog::get_built_in_servers().iter().any(|spec| spec.id == id) => {
                    "it is disabled in the config".into()
                }
                Some(nearest) => {
                    format!("the nearest is `{nearest}`, and `lspctl servers` lists all")
                }
                None => "the config has none".into(),
            };
            Error::Input(format!("there is no server `{id}`; {hint}"))
        })
    }
}

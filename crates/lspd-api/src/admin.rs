//! Requests about the daemon and its servers.

use crate::{ServerName, queries::define_query};
use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

/// Show the running servers, and why others stopped
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    /// Refresh every second. With --json, print one line per second
    #[arg(long)]
    #[serde(skip)]
    pub watch: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DaemonStatus {
    pub pid: u32,
    pub version: String,
    pub uptime_seconds: u64,
    pub sessions: usize,
    pub servers: Vec<ServerStatus>,
    /// The servers that stopped and have not restarted, most recent first.
    pub stopped: Vec<ServerStop>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ServerState")]
pub enum ServerPhase {
    Starting,
    Indexing,
    Ready,
    Stopping,
    /// The server restarts on the next request.
    Stopped,
    Broken,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServerStatus {
    pub id: String,
    pub root: PathBuf,
    /// The checkouts that it serves.
    #[serde(default)]
    pub checkouts: Vec<PathBuf>,
    pub state: ServerPhase,
    pub pid: Option<u32>,
    /// The proportional set size of the server and its children.
    pub memory_bytes: u64,
    pub uptime_seconds: u64,
    pub requests: u64,
    pub restarts: u32,
    /// The error that made the server broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The most recent error, even if the server has recovered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
    /// The reason why its previous process exited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_stop: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServerStop {
    pub id: String,
    pub root: PathBuf,
    pub reason: String,
    pub seconds_ago: u64,
}

/// List the known servers, and how to install the missing ones
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Servers {
    /// Only the servers of this language
    pub language: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Catalog {
    pub items: Vec<CatalogEntry>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CatalogEntry {
    pub id: String,
    pub languages: Vec<String>,
    pub command: String,
    pub available: bool,
    /// The resolved path of `command`.
    pub path: Option<PathBuf>,
    pub install_hint: Option<String>,
}

define_query! {
    /// Show a file's language, servers and roots, and why
    Which {
        pub file: PathBuf,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Routing {
    pub language: Option<String>,
    /// The servers that would answer.
    pub servers: Vec<RoutedServer>,
    /// The other candidates for this file type.
    pub passed_over: Vec<RoutedServer>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RoutedServer {
    pub id: String,
    pub root: PathBuf,
    pub program: Option<PathBuf>,
    /// Why this root was selected, or why the server was skipped.
    pub why: String,
    /// The file and line of each setting that overrides the catalog.
    #[serde(default)]
    pub origins: BTreeMap<String, String>,
}

define_query! {
    /// Start the servers that this directory needs, and report problems with their fixes
    Doctor {}
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Checkup")]
pub struct DoctorReport {
    pub items: Vec<ServerDiagnosis>,
    /// Problems that are not specific to one server.
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ServerCheckup")]
pub struct ServerDiagnosis {
    pub id: String,
    pub languages: Vec<String>,
    pub files: usize,
    /// The root on which the server was tested.
    pub root: PathBuf,
    /// The number of roots that it would serve.
    pub roots: usize,
    pub health: Health,
    /// The executable that was started.
    pub program: Option<PathBuf>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ready,
    /// The server is missing, but handles only data files, such as JSON.
    Optional,
    Missing,
    Untrusted,
    Broken,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Mend")]
pub struct Problem {
    pub problem: String,
    /// A command that fixes the problem, if there is one.
    pub command: Option<String>,
}

/// Print the daemon's log, or one server's
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    pub server: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServerOutput {
    pub lines: Vec<String>,
}

/// Restart a server, or all of them
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    pub server: Option<String>,
}

/// Reload the config, and download its remote includes
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reload {}

/// Stop a server, or the daemon if no server is given
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    pub server: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Stopped {
    /// The servers that were stopped.
    pub servers: Vec<ServerName>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Wait for the session's requests to finish, and release its servers
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndSession {}

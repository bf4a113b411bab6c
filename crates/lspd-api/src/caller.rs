//! The caller's working directory, environment and session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

pub type Environment = BTreeMap<String, String>;

/// The environment variables that a caller may forward. None of them loads code into a server.
pub const CALLER_VARIABLES: &[&str] = &[
    "PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "POETRY_CACHE_DIR",
    "POETRY_VIRTUALENVS_PATH",
    "PYENV_VERSION",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "RUST_SRC_PATH",
    "GOROOT",
    "GOPATH",
    "GOMODCACHE",
    "GOCACHE",
    "GOPROXY",
    "GOPRIVATE",
    "GOOS",
    "GOARCH",
    "CGO_ENABLED",
    "CPATH",
    "JAVA_HOME",
    "DENO_DIR",
    "DOTNET_ROOT",
    "PUB_CACHE",
];

/// Keeps only the variables in [`CALLER_VARIABLES`].
pub fn filter_caller_environment(
    variables: impl IntoIterator<Item = (String, String)>,
) -> Environment {
    variables.into_iter().filter(|(name, _)| CALLER_VARIABLES.contains(&name.as_str())).collect()
}

/// The params that every method accepts in addition to its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Caller {
    /// The absolute base directory for relative paths.
    pub cwd: Option<PathBuf>,
    /// The caller's `PATH`, `VIRTUAL_ENV` and similar variables. Default: those of the calling process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Environment>,
    /// The name of a session that persists across connections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Send `progress` notifications while the request runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub progress: bool,
}

impl Caller {
    pub const FIELDS: [&str; 4] = ["cwd", "env", "session", "progress"];
}

/// The params of a `progress` notification.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub message: String,
    /// The completed and total step counts, if known.
    pub steps: Option<(usize, usize)>,
}

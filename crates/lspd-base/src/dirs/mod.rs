//! lspd's config, data, state and cache directories.

mod socket;

pub use socket::{get_socket_link, get_socket_path, is_default_socket, secure_socket_dir};

use crate::hash::stable_hash;
use directories::BaseDirs;
use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

static BASE_DIRS: LazyLock<BaseDirs> =
    LazyLock::new(|| BaseDirs::new().expect("this user has no home directory; set HOME"));

pub fn get_home_dir() -> &'static Path {
    BASE_DIRS.home_dir()
}

/// A path from the environment; an empty variable counts as unset.
pub fn get_path_variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

pub fn get_config_file() -> PathBuf {
    get_path_variable("LSPD_CONFIG")
        .unwrap_or_else(|| BASE_DIRS.config_dir().join("lspd/daemon.toml"))
}

pub fn get_data_dir() -> PathBuf {
    BASE_DIRS.data_dir().join("lspd")
}

pub fn get_state_dir() -> PathBuf {
    BASE_DIRS.state_dir().unwrap_or(BASE_DIRS.data_local_dir()).join("lspd")
}

pub fn get_cache_dir() -> PathBuf {
    BASE_DIRS.cache_dir().join("lspd")
}

/// The cache directory for artifacts built from `root`, so that none is written to the user's tree.
pub fn get_scratch_dir(purpose: &str, root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    get_cache_dir().join(format!("{name}-{:016x}", stable_hash(&(purpose, root))))
}

pub fn get_log_dir() -> PathBuf {
    get_state_dir().join("logs")
}

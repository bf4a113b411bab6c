//! The params that describe this process to the daemon.

use lspd_api::{Caller, filter_caller_environment};
use std::{
    env, fs,
    io::{self, IsTerminal},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

pub fn build_caller() -> Caller {
    let variables = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Caller {
        cwd: get_logical_cwd(),
        env: Some(filter_caller_environment(variables)),
        session: env::var("LSPD_SESSION").ok().filter(|name| !name.is_empty()),
        progress: io::stderr().is_terminal(),
    }
}

/// Returns `$PWD`, which keeps symlinks, if it is the current directory, else the physical path.
fn get_logical_cwd() -> Option<PathBuf> {
    let get_file_id = |path: &PathBuf| fs::metadata(path).ok().map(|dir| (dir.dev(), dir.ino()));
    let physical = env::current_dir().ok()?;
    let logical = env::var_os("PWD").map(PathBuf::from).filter(|logical| {
        logical.is_absolute()
            && (*logical == physical || get_file_id(logical) == get_file_id(&physical))
    });
    Some(logical.unwrap_or(physical))
}

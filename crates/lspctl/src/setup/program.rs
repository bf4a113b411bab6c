//! The executable paths that go into config files.

use anyhow::{Context, Result};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// Returns the path of `name` in this executable's directory. Prefers a symlink on `PATH`, because
/// a package manager's link outlives its versioned target.
pub fn find_installed_program(name: &str) -> Result<String> {
    let executable = env::current_exe()?.with_file_name(name);
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&search_path).map(|dir| dir.join(name));
    let is_same_executable = |path: &PathBuf| {
        path.is_absolute() && fs::canonicalize(path).is_ok_and(|resolved| resolved == executable)
    };
    let path = candidates.find(is_same_executable).unwrap_or(executable.clone());
    path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
}

pub fn is_lspctl(program: &str) -> bool {
    Path::new(program).ends_with("lspctl")
}

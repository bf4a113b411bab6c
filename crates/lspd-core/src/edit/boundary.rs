//! The paths that an edit may change.

use lspd_base::{Error, Result, paths::rebase};
use std::{
    fs,
    path::{Path, PathBuf},
};

type PathFilter = Box<dyn Fn(&Path) -> bool + Send>;

pub struct ProjectBoundary {
    /// Canonical.
    pub root: PathBuf,
    /// False where `root` is not a project, as the home directory is not.
    pub includes_subdirectories: bool,
    pub is_dependency: PathFilter,
}

impl ProjectBoundary {
    /// Resolves symlinks in the directories of `path`, which need not exist.
    pub(super) fn ensure_contains(&self, path: &Path) -> Result<()> {
        let resolve = |directory| Some(rebase(path, directory, &fs::canonicalize(directory).ok()?));
        let resolved = path.ancestors().skip(1).find_map(resolve).unwrap_or(path.to_owned());
        let location = match resolved.strip_prefix(&self.root) {
            _ if (self.is_dependency)(&resolved) => "in a dependency",
            Ok(relative) if relative.iter().any(|name| name == ".git") => "in a git directory",
            Ok(relative) if self.includes_subdirectories || relative.iter().count() == 1 => {
                return Ok(());
            }
            _ => "outside the project",
        };
        Err(Error::Input(format!(
            "refused: the edit would change {}, which is {location}",
            resolved.display()
        )))
    }
}

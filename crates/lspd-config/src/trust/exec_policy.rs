//! The paths from which nothing is executed unless they are trusted.

use super::Trust;
use lspd_base::git;
use lspd_base::{fs::TrackedFs, paths};
use std::path::{Path, PathBuf};

/// The directories in which a project installs dependencies and their executables.
pub const DEPENDENCY_DIRS: [&str; 5] = ["node_modules", ".venv", "venv", ".conda", ".pixi"];

pub struct ExecPolicy<'a> {
    trust: &'a Trust,
    restricted_paths: Vec<PathBuf>,
}

impl<'a> ExecPolicy<'a> {
    /// Restricts `project`, and the checkouts and dependency directories at and above each of
    /// `dirs`, with their repositories' other worktrees. A submodule or an external file is served with the `PATH` of the caller's project.
    pub fn new(trust: &'a Trust, project: &Path, dirs: &[&Path]) -> Self {
        let is_project = |dir: &&Path| !paths::is_shared_directory(dir);
        let mut restricted_paths =
            Vec::from_iter(Some(project).filter(is_project).map(Path::to_owned));
        for dir in dirs.iter().flat_map(|dir| dir.ancestors().take_while(is_project)) {
            restricted_paths.extend(DEPENDENCY_DIRS.map(|name| dir.join(name)));
            if dir.join(".git").exists() {
                let git_dir = git::get_repository_dir(dir);
                restricted_paths.extend(git::list_checkouts(&git_dir));
                restricted_paths.push(dir.to_owned());
            }
        }
        Self { trust, restricted_paths }
    }

    /// A policy with no restrictions.
    pub fn permit_all(&self) -> Self {
        Self { trust: self.trust, restricted_paths: Vec::new() }
    }

    /// Checks every prefix of `path`, because a symlink may enter or leave a project at any
    /// component.
    pub fn allows(&self, tracked_fs: &TrackedFs, path: &Path) -> bool {
        let is_denied = |path: PathBuf| {
            self.restricted_paths.iter().any(|restricted| path.starts_with(restricted))
                && self.trust.find_trusted_ancestor(&path).is_none()
        };
        let resolve_prefix = |prefix: &Path| {
            Some(tracked_fs.canonicalize(prefix)?.join(path.strip_prefix(prefix).ok()?))
        };
        !path.ancestors().filter_map(resolve_prefix).any(is_denied)
    }
}

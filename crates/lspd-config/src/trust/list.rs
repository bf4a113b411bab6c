//! The trusted directories. Only `lspctl` writes this list; no request can.

use crate::store::StoredFile;
use lspd_base::{Error, Result, git, paths::rebase};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    directories: BTreeSet<PathBuf>,
}

impl StoredFile for Trust {
    const FILE: &str = "trust.toml";
    const VERSION: u32 = 1;
}

impl Trust {
    /// The trusted directory that covers a canonical path.
    pub fn find_trusted_ancestor(&self, path: &Path) -> Option<&Path> {
        let find_ancestor_entry =
            |path: &Path| path.ancestors().find_map(|dir| self.directories.get(dir));
        if self.directories.is_empty() {
            return None;
        }
        let in_origin = git::map_to_origin(path);
        let path = in_origin.as_deref().unwrap_or(path);
        find_ancestor_entry(path)
            .or_else(|| find_ancestor_entry(&map_to_main_checkout(path)?))
            .map(PathBuf::as_path)
    }

    /// Whether each directory of one checkout is trusted exactly if it is in the other.
    pub fn is_equivalent(&self, first: &Path, second: &Path) -> bool {
        let below =
            |checkout| self.directories.iter().filter_map(move |it| it.strip_prefix(checkout).ok());
        below(first).chain(below(second)).chain([Path::new("")]).all(|relative| {
            let is_trusted =
                |checkout: &Path| self.find_trusted_ancestor(&checkout.join(relative)).is_some();
            is_trusted(first) == is_trusted(second)
        })
    }

    /// Returns the canonical directory.
    pub fn grant(dir: &Path) -> Result<PathBuf> {
        let dir = fs::canonicalize(dir).map_err(|error| Error::from_io(dir, &error))?;
        if !dir.is_dir() {
            return Err(Error::Input(format!("{} is not a directory", dir.display())));
        }
        Self::update(|trust| _ = trust.directories.insert(dir.clone()))?;
        Ok(dir)
    }

    /// Revokes trust from `dir`, which need not exist, and from its descendants.
    pub fn revoke(dir: &Path) -> Result<PathBuf> {
        let dir = fs::canonicalize(dir)
            .or_else(|_| std::path::absolute(dir))
            .map_err(|error| Error::from_io(dir, &error))?;
        Self::update(|trust| trust.directories.retain(|trusted| !trusted.starts_with(&dir)))?;
        match Self::load()?.find_trusted_ancestor(&dir).map(Path::display) {
            None => Ok(dir),
            Some(ancestor) => Err(Error::Input(format!(
                "{} is still trusted through {ancestor}; untrust that directory",
                dir.display()
            ))),
        }
    }
}

/// Maps `path` in a linked git worktree to the same relative path in the main checkout.
fn map_to_main_checkout(path: &Path) -> Option<PathBuf> {
    let worktree = path.ancestors().find(|dir| dir.join(".git").exists())?;
    Some(rebase(path, worktree, git::get_main_checkout(&git::find_common_git_dir(worktree)?)?))
}

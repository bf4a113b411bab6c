//! The revision at which each file last changed, for validating results derived from a server.

use crate::watch::WatchRevision;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

const MAX_PATHS: usize = 20_000;

#[derive(Default)]
pub struct History {
    pub revision: WatchRevision,
    /// When a file or directory was last created or deleted.
    pub last_structural_change: WatchRevision,
    /// Changes up to this revision are no longer listed.
    truncated_at: WatchRevision,
    last_changes: HashMap<PathBuf, WatchRevision>,
}

impl History {
    pub fn record(
        &mut self,
        revision: WatchRevision,
        paths: impl IntoIterator<Item = PathBuf>,
        is_structural: bool,
    ) {
        if self.last_changes.len() > MAX_PATHS {
            self.last_changes.clear();
            self.truncated_at = self.revision;
        }
        self.revision = revision;
        self.last_changes.extend(paths.into_iter().map(|path| (path, revision)));
        if is_structural {
            self.last_structural_change = revision;
        }
    }

    pub fn list_changes_since(&self, revision: WatchRevision) -> Option<Vec<PathBuf>> {
        let later = self.last_changes.iter().filter(|(_, changed_at)| **changed_at > revision);
        (revision >= self.truncated_at).then(|| later.map(|(path, _)| path.clone()).collect())
    }

    pub fn is_file_unchanged_since(&self, path: &Path, revision: WatchRevision) -> bool {
        *self.last_changes.get(path).unwrap_or(&self.truncated_at) <= revision
    }
}

//! A validated edit: whole files before and after, and directory renames.

use lspd_base::paths::rebase;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// The file changes apply first, then the directory moves. So no path in `changes` is below the
/// destination of a move.
#[derive(Default)]
pub struct ChangeSet {
    pub(super) changes: Vec<FileChange>,
    /// No source or destination contains another.
    pub(super) moves: Vec<DirectoryMove>,
}

/// Without `from` the file is created; without `to` it is deleted.
pub(super) struct FileChange {
    pub from: Option<PathBuf>,
    pub to: Option<PathBuf>,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
}

pub(super) struct DirectoryMove {
    pub from: PathBuf,
    pub to: PathBuf,
    /// The files below `from` that the diff shows.
    pub listed_files: Vec<PathBuf>,
    /// The number of other entries. An ignored directory counts as one.
    pub unlisted_count: usize,
}

/// The effect of a whole change set on one file. A file that only moves with its directory is not
/// read, and has empty content on both sides.
pub struct NetChange<'a> {
    pub from: Option<&'a Path>,
    pub to: Option<PathBuf>,
    pub before: &'a [u8],
    pub after: &'a [u8],
}

impl ChangeSet {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.moves.is_empty()
    }

    /// Joins sets that only modify files. For a file that is in several, the first set applies.
    pub fn merge_modifications(sets: Vec<Self>) -> Self {
        let mut paths = HashSet::new();
        let changes = sets.into_iter().flat_map(|set| set.changes);
        let changes = changes.filter(|change| paths.insert(change.to.clone())).collect();
        Self { changes, moves: Vec::new() }
    }

    /// The same edit for the directory `to`, which has the same files as `from`.
    pub fn rebase(&self, from: &Path, to: &Path) -> Self {
        let map = |path: &PathBuf| rebase(path, from, to);
        let changes = self.changes.iter().map(|change| FileChange {
            from: change.from.as_ref().map(map),
            to: change.to.as_ref().map(map),
            before: change.before.clone(),
            after: change.after.clone(),
        });
        let moves = self.moves.iter().map(|moved| DirectoryMove {
            from: map(&moved.from),
            to: map(&moved.to),
            listed_files: moved.listed_files.iter().map(map).collect(),
            unlisted_count: moved.unlisted_count,
        });
        Self { changes: changes.collect(), moves: moves.collect() }
    }

    /// Sorted by path.
    pub fn list_net_changes(&self) -> Vec<NetChange<'_>> {
        let to_final_path = |path: &Path| {
            let parent_move = self.moves.iter().find(|moved| path.starts_with(&moved.from));
            parent_move.map_or(path.to_owned(), |moved| rebase(path, &moved.from, &moved.to))
        };
        let changed = self.changes.iter().map(|change| NetChange {
            from: change.from.as_deref(),
            to: change.to.as_deref().map(to_final_path),
            before: &change.before,
            after: if change.to.is_some() { &change.after } else { &[] },
        });
        let changed_paths: HashSet<_> =
            self.changes.iter().filter_map(|change| change.from.as_ref()).collect();
        let moved = self.moves.iter().flat_map(|moved| &moved.listed_files);
        let moved = moved.filter(|file| !changed_paths.contains(file)).map(|file| NetChange {
            from: Some(file),
            to: Some(to_final_path(file)),
            before: &[],
            after: &[],
        });
        let mut net_changes: Vec<_> = changed.chain(moved).collect();
        net_changes.sort_by(|a, b| a.get_path().cmp(b.get_path()));
        net_changes
    }

    /// The number of entries that move with a directory but have no [`NetChange`].
    pub fn count_unlisted_entries(&self) -> usize {
        self.moves.iter().map(|moved| moved.unlisted_count).sum()
    }
}

impl NetChange<'_> {
    /// The new path, or the old one of a deleted file.
    pub fn get_path(&self) -> &Path {
        self.to.as_deref().or(self.from).expect("a change has a path before or after")
    }

    pub fn is_in_place(&self) -> bool {
        self.from == self.to.as_deref()
    }
}

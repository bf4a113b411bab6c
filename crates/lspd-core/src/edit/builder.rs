//! Building a change set from a sequence of operations. It reads the disk, so it blocks.

use super::{
    boundary::ProjectBoundary,
    change_set::{ChangeSet, DirectoryMove, FileChange},
    directory::list_trackable_files,
    disk::{build_conflict_error, is_directory, path_exists, read_content},
    replacement::{Replacement, apply_replacements},
};
use lspd_base::{Error, Result, paths::rebase, text::Text};
use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

/// Each operation takes paths as they are after the operations before it. The fields have paths as
/// they are before the directory moves.
pub struct ChangeSetBuilder {
    boundary: ProjectBoundary,
    changes: Vec<FileChange>,
    moves: Vec<DirectoryMove>,
    /// The index of the change whose `to` is each path.
    index_by_path: HashMap<PathBuf, usize>,
    loaded_paths: HashSet<PathBuf>,
    /// By index, the path under which a file was edited. For a symlink it differs from `to`.
    edited_as: HashMap<usize, PathBuf>,
}

impl ChangeSetBuilder {
    pub fn new(boundary: ProjectBoundary) -> Self {
        let (changes, moves, index_by_path, loaded_paths, edited_as) = Default::default();
        Self { boundary, changes, moves, index_by_path, loaded_paths, edited_as }
    }

    /// Replaces byte ranges of a file's current text, which `get_replacements` receives.
    ///
    /// `base_text` is what the caller read from `path` on disk, if there was a file. It is a
    /// conflict if the file has changed since.
    pub fn replace_ranges(
        &mut self,
        path: &Path,
        base_text: Option<&Text>,
        get_replacements: impl FnOnce(&Text) -> Vec<Replacement>,
    ) -> Result<()> {
        let disk_path = self.to_disk_path(path)?;
        let index = match self.index_by_path.get(&disk_path) {
            Some(index) => *index,
            None => self.load_file(&fs::canonicalize(&disk_path).unwrap_or(disk_path.clone()))?,
        };
        let change = &mut self.changes[index];
        let text = Text::decode(&change.after);
        let is_in_place = change.from == change.to && disk_path == path;
        match self.edited_as.insert(index, disk_path) {
            // A server that knows a file by two paths sends the same edits for each.
            Some(previous) if is_in_place && previous != path => return Ok(()),
            None if is_in_place && base_text.map(Text::as_str) != Some(text.as_str()) => {
                return Err(build_conflict_error(path));
            }
            _ => {}
        }
        let edited =
            apply_replacements(text.as_str(), get_replacements(&text)).ok_or_else(|| {
                Error::Unavailable(format!("the edit of {} has overlapping ranges", path.display()))
            })?;
        change.after = text.encode(&edited).map_err(|reason| {
            Error::Input(format!(
                "refused: {} {reason}, so a write would corrupt it",
                path.display()
            ))
        })?;
        Ok(())
    }

    /// Creates an empty file. With `overwrite`, an existing file is truncated.
    pub fn create_file(&mut self, path: &Path, overwrite: bool) -> Result<()> {
        let disk_path = self.to_disk_path(path)?;
        if overwrite && self.is_occupied(path) {
            let index = self.load_file(&disk_path)?;
            self.changes[index].after.clear();
            self.edited_as.insert(index, disk_path);
        } else {
            self.ensure_vacant(path)?;
            self.push_change(&disk_path, None);
        }
        Ok(())
    }

    /// Renames a file, or a directory without reading its files.
    pub fn rename_path(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.ensure_vacant(to)?;
        let disk_path = self.to_disk_path(from)?;
        if is_directory(&disk_path) {
            return self.move_directory(from, to);
        }
        let index = self.load_file(&disk_path)?;
        self.set_destination(index, Some(self.to_disk_path(to)?));
        Ok(())
    }

    /// Deletes a file, or every file below a directory.
    pub fn delete_path(&mut self, path: &Path) -> Result<()> {
        let disk_path = self.to_disk_path(path)?;
        if !is_directory(&disk_path) {
            let index = self.load_file(&disk_path)?;
            self.set_destination(index, None);
            return Ok(());
        }
        let children = fs::read_dir(disk_path).map_err(|error| Error::from_io(path, &error))?;
        children.flatten().try_for_each(|child| self.delete_path(&path.join(child.file_name())))
    }

    /// A path that an earlier operation vacated counts as occupied, so no file replaces another.
    pub fn is_occupied(&self, path: &Path) -> bool {
        let is_present =
            |path: PathBuf| self.index_by_path.contains_key(&path) || path_exists(&path);
        self.to_disk_path(path).map_or(true, is_present)
    }

    /// Drops the changes that have no effect, and rejects paths outside the boundary.
    pub fn build(self) -> Result<ChangeSet> {
        let Self { boundary, mut changes, moves, .. } = self;
        changes.retain(|change| {
            change.from != change.to || change.before != change.after && change.to.is_some()
        });
        let mut paths = changes.iter().flat_map(|change| change.from.iter().chain(&change.to));
        paths.try_for_each(|path| boundary.ensure_contains(path))?;
        for moved in &moves {
            boundary.ensure_contains(&moved.from)?;
            boundary.ensure_contains(&moved.to)?;
            // A pattern such as `vendor/**` matches a directory's files, but not the directory.
            for file in &moved.listed_files {
                boundary.ensure_contains(file)?;
                boundary.ensure_contains(&rebase(file, &moved.from, &moved.to))?;
            }
        }
        Ok(ChangeSet { changes, moves })
    }

    fn move_directory(&mut self, from: &Path, to: &Path) -> Result<()> {
        let is_nested = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        let overlaps = |other: &Path| is_nested(other, from) || is_nested(other, to);
        if is_nested(from, to)
            || self.moves.iter().any(|moved| overlaps(&moved.from) || overlaps(&moved.to))
            || self.index_by_path.keys().any(|path| is_nested(path, to))
        {
            return Err(Error::Input(format!(
                "refused: the move of {} to {} overlaps another part of the edit",
                from.display(),
                to.display()
            )));
        }
        let (listed_files, unlisted_count) = list_trackable_files(from)?;
        let (from, to) = (from.to_owned(), to.to_owned());
        self.moves.push(DirectoryMove { from, to, listed_files, unlisted_count });
        Ok(())
    }

    /// Maps `path` to what it is before the directory moves.
    fn to_disk_path(&self, path: &Path) -> Result<PathBuf> {
        if self.moves.iter().any(|moved| path.starts_with(&moved.from)) {
            return Err(build_vacated_error(path));
        }
        let parent_move = self.moves.iter().find(|moved| path.starts_with(&moved.to));
        Ok(parent_move.map_or(path.to_owned(), |moved| rebase(path, &moved.to, &moved.from)))
    }

    fn ensure_vacant(&self, path: &Path) -> Result<()> {
        match self.is_occupied(path) {
            true => Err(Error::Input(format!("refused: {} already exists", path.display()))),
            false => Ok(()),
        }
    }

    /// Returns the index of the file's change, and reads the file if it has none.
    fn load_file(&mut self, disk_path: &Path) -> Result<usize> {
        if let Some(index) = self.index_by_path.get(disk_path) {
            return Ok(*index);
        }
        if !self.loaded_paths.insert(disk_path.to_owned()) {
            return Err(build_vacated_error(disk_path));
        }
        Ok(self.push_change(disk_path, Some(read_content(disk_path)?)))
    }

    /// `content` is `None` for a new file.
    fn push_change(&mut self, disk_path: &Path, content: Option<Vec<u8>>) -> usize {
        let (index, from) = (self.changes.len(), content.is_some().then(|| disk_path.to_owned()));
        let before = content.unwrap_or_default();
        self.changes.push(FileChange { from, to: None, after: before.clone(), before });
        self.set_destination(index, Some(disk_path.to_owned()));
        index
    }

    fn set_destination(&mut self, index: usize, to: Option<PathBuf>) {
        if let Some(previous) = &self.changes[index].to {
            self.index_by_path.remove(previous);
        }
        self.index_by_path.extend(to.clone().map(|to| (to, index)));
        self.changes[index].to = to;
    }
}

fn build_vacated_error(path: &Path) -> Error {
    Error::Unavailable(format!("the edit changes {} after moving or deleting it", path.display()))
}

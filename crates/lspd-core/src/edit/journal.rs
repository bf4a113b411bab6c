//! The stored record of a write, with the steps that commit it and roll it back.

use super::{
    change_set::ChangeSet,
    directory::move_directory,
    disk::{path_exists, read_content},
};
use lspd_base::paths::rebase;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
};

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// They are committed before `moves`, and have paths as they are before those.
    steps: Vec<FileStep>,
    /// Outermost first.
    #[serde(rename = "new_dirs")]
    new_directories: Vec<PathBuf>,
    /// Absent in version 1.
    #[serde(default)]
    moves: Vec<MoveStep>,
}

#[derive(Serialize, Deserialize)]
struct FileStep {
    path: PathBuf,
    /// The temporary file with the new content, and its checksum. `None` if `path` is removed.
    staged: Option<(PathBuf, u32)>,
    /// A hard link to the original.
    backup: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct MoveStep {
    from: PathBuf,
    to: PathBuf,
    /// Created when the move starts. Without it, a directory at `to` is another program's.
    marker: PathBuf,
}

/// A file or directory that the rollback could not restore. Its backups are kept.
pub struct RollbackFailure {
    path: PathBuf,
    pub description: String,
}

impl Journal {
    /// `tag` makes the names of temporary files unique.
    pub fn new(change_set: &ChangeSet, tag: &str) -> Self {
        let mut journal = Self::default();
        let get_sibling = |path: &Path, index: usize, extension: &str| {
            path.with_file_name(format!(".lspd-{tag}-{index}.{extension}"))
        };
        for (index, change) in change_set.changes.iter().enumerate() {
            let mut backup = change.from.as_deref().map(|from| get_sibling(from, index, "old"));
            if let Some(to) = &change.to {
                journal.add_missing_parents(to);
                let staged = Some((get_sibling(to, index, "new"), crc32fast::hash(&change.after)));
                let backup = backup.take_if(|_| change.from == change.to);
                journal.steps.push(FileStep { path: to.clone(), staged, backup });
            }
            if let Some(from) = change.from.as_ref().filter(|_| change.from != change.to) {
                journal.steps.push(FileStep { path: from.clone(), staged: None, backup });
            }
        }
        for (index, moved) in change_set.moves.iter().enumerate() {
            journal.add_missing_parents(&moved.to);
            let marker = get_sibling(&moved.to, index, "move");
            journal.moves.push(MoveStep { from: moved.from.clone(), to: moved.to.clone(), marker });
        }
        journal
    }

    fn add_missing_parents(&mut self, path: &Path) {
        let missing: Vec<_> =
            path.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
        self.new_directories.extend(missing.into_iter().rev().map(Path::to_owned));
    }

    /// Creates the directories, staged files and backups. No existing file changes.
    pub fn stage(&self, change_set: &ChangeSet) -> io::Result<()> {
        self.new_directories.iter().try_for_each(fs::create_dir_all)?;
        let steps = self.steps.iter().filter_map(|step| Some((step, &step.staged.as_ref()?.0)));
        let changes = change_set.changes.iter().filter(|change| change.to.is_some());
        for (change, (step, staged)) in changes.zip(steps) {
            match change.from.as_ref().filter(|_| change.before == change.after) {
                Some(unchanged) => link_or_copy(unchanged, staged),
                None => write_new_file(staged, &change.after, change.from.as_deref()),
            }
            .and_then(|()| {
                step.backup.iter().try_for_each(|backup| link_or_copy(&step.path, backup))
            })
            .map_err(|error| add_path_context(&step.path, &error))?;
        }
        self.sync_directories()
    }

    pub fn commit(&self) -> io::Result<()> {
        for step in &self.steps {
            step.commit().map_err(|error| add_path_context(&step.path, &error))?;
        }
        self.sync_directories()?;
        for step in &self.moves {
            step.commit().map_err(|error| add_path_context(&step.to, &error))?;
        }
        Ok(())
    }

    /// Reverts whatever part was committed. It is idempotent.
    pub fn roll_back(&self) -> Vec<RollbackFailure> {
        let mut failures = Vec::new();
        let mut add_failure = |path: &Path, error: io::Error, hint: String| {
            let description = format!("{} ({error}; {hint})", path.display());
            failures.push(RollbackFailure { path: path.to_owned(), description });
        };
        for step in self.moves.iter().rev() {
            if let Err(error) = step.revert() {
                let to = step.to.display();
                let hint =
                    format!("its files are in {to}, and edited ones have a .lspd-*.old backup");
                add_failure(&step.from, error, hint);
            }
        }
        for step in self.steps.iter().rev() {
            if let Err(error) = step.revert() {
                let hint = step.backup.as_ref().map_or("the edit created it".into(), |backup| {
                    format!("its original is {}", backup.display())
                });
                add_failure(&step.path, error, hint);
            }
        }
        _ = self.sync_directories();
        failures
    }

    pub fn clean_up_after_rollback(&self, failures: &[RollbackFailure]) {
        for step in &self.steps {
            let has_failed = failures.iter().any(|failure| step.path.starts_with(&failure.path));
            let backup = step.backup.iter().filter(|_| !has_failed);
            let staged = step.staged.iter().map(|(staged, _)| staged);
            // The backup goes first: without the staged file, the step would look committed.
            backup.chain(staged).for_each(|path| _ = fs::remove_file(path));
        }
        self.moves.iter().for_each(|step| _ = fs::remove_file(&step.marker));
        self.new_directories.iter().rev().for_each(|directory| _ = fs::remove_dir(directory));
    }

    pub fn clean_up_after_commit(&self) {
        let to_final_path = |path: &Path| {
            self.moves
                .iter()
                .fold(path.to_owned(), |path, step| rebase(&path, &step.from, &step.to))
        };
        let backups = self.steps.iter().filter_map(|step| step.backup.as_deref());
        backups.for_each(|backup| _ = fs::remove_file(to_final_path(backup)));
        self.moves.iter().for_each(|step| _ = fs::remove_file(&step.marker));
        // As git does, remove each directory that the edit emptied.
        let removed = self.steps.iter().filter(|step| step.staged.is_none());
        let removed = removed.map(|step| to_final_path(&step.path));
        for path in removed.chain(self.moves.iter().map(|step| step.from.clone())) {
            _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        }
    }

    fn sync_directories(&self) -> io::Result<()> {
        let paths = self.steps.iter().map(|step| &step.path).chain(&self.new_directories);
        let directories: BTreeSet<_> = paths.filter_map(|path| path.parent()).collect();
        directories.into_iter().try_for_each(sync_directory)
    }
}

impl FileStep {
    fn commit(&self) -> io::Result<()> {
        match (&self.staged, &self.backup) {
            (Some((staged, _)), _) => fs::rename(staged, &self.path),
            (None, backup) => backup.iter().try_for_each(|backup| fs::rename(&self.path, backup)),
        }
    }

    /// A file that another program has changed since the commit keeps that content.
    fn revert(&self) -> io::Result<()> {
        let backup = self.backup.as_ref().filter(|backup| path_exists(backup));
        match (&self.staged, backup) {
            // It was not committed, or an earlier rollback has restored it.
            (Some((staged, _)), _) if path_exists(staged) => Ok(()),
            (_, None) if self.backup.is_some() || !path_exists(&self.path) => Ok(()),
            (Some((_, checksum)), _) if path_exists(&self.path) => {
                let current = read_content(&self.path).map_err(io::Error::other)?;
                match backup {
                    _ if crc32fast::hash(&current) != *checksum => Ok(()),
                    Some(backup) => fs::rename(backup, &self.path),
                    None => fs::remove_file(&self.path),
                }
            }
            (None, Some(_)) if path_exists(&self.path) => Err(io::ErrorKind::AlreadyExists.into()),
            (None, Some(backup)) => fs::rename(backup, &self.path),
            _ => Ok(()),
        }
    }
}

impl MoveStep {
    fn commit(&self) -> io::Result<()> {
        if path_exists(&self.to) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        File::create_new(&self.marker)?;
        self.sync_parents()?;
        move_directory(&self.from, &self.to)?;
        self.sync_parents()
    }

    fn revert(&self) -> io::Result<()> {
        if path_exists(&self.marker) && path_exists(&self.to) {
            move_directory(&self.to, &self.from)?;
            _ = self.sync_parents();
        }
        Ok(())
    }

    fn sync_parents(&self) -> io::Result<()> {
        self.from.parent().into_iter().chain(self.to.parent()).try_for_each(sync_directory)
    }
}

pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory)?.sync_all()
}

fn add_path_context(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// A hard link needs no space, but not every file system supports one.
fn link_or_copy(source: &Path, destination: &Path) -> io::Result<()> {
    fs::hard_link(source, destination).or_else(|_| fs::copy(source, destination).map(drop))
}

/// The file gets the owner and mode of `original`.
fn write_new_file(path: &Path, content: &[u8], original: Option<&Path>) -> io::Result<()> {
    let metadata = original.map(fs::metadata).transpose()?;
    let mode = if metadata.is_some() { 0o600 } else { 0o666 };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(metadata) = metadata {
        // Only root can change the owner, and only root needs to.
        _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
        file.set_permissions(metadata.permissions())?;
    }
    file.write_all(content)?;
    file.sync_data()
}

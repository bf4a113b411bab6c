//! The files that are passed to mypy. They also decide where it searches for imports, so every check
//! passes all that the config includes.

use crate::{routing::LaunchConfig, workspace::discover_files};
use lspd_base::{Error, Result, fs::TrackedFs};
use lspd_config::MarkerLookup;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub struct Sources {
    files: BTreeSet<PathBuf>,
    /// Those of `files` whose module name another file has. mypy would refuse to check anything.
    duplicates: BTreeSet<PathBuf>,
}

impl Sources {
    /// Adds `requested`, and returns the files that are new. It blocks.
    pub fn update(
        &mut self,
        launch: &LaunchConfig,
        is_structural: bool,
        requested: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let mut added = BTreeSet::from_iter(requested.iter().cloned());
        if is_structural || self.files.is_empty() {
            added.extend(list_configured_files(launch)?);
        }
        added.retain(|file| !self.files.contains(file) && file.is_file());
        // A running daemon detects no duplicate module name, and keeps the errors of a deleted file.
        let may_rename_module = |file: &&PathBuf| {
            !self.files.is_empty() && file.file_stem() == Some("__init__".as_ref())
                || self.files.iter().any(|other| other.file_stem() == file.file_stem())
        };
        let deleted = self.files.iter().filter(|file| is_structural && !file.is_file());
        if let Some(file) = added.iter().filter(may_rename_module).chain(deleted).next() {
            let name = file.file_name().unwrap_or_default();
            return Err(Error::Outdated(format!("{name:?} was created or deleted")));
        }
        self.files.extend(added.iter().cloned());
        Ok(Vec::from_iter(added))
    }

    pub fn list_checked(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|file| self.explain_omission(file).is_none())
    }

    /// Returns false if `file` is not checked, or if `max_count` files are skipped already.
    pub fn skip_duplicate(&mut self, file: PathBuf, max_count: usize) -> bool {
        self.duplicates.len() < max_count
            && self.files.contains(&file)
            && self.duplicates.insert(file)
    }

    pub fn explain_omission(&self, file: &Path) -> Option<&'static str> {
        let stub = file.with_extension("pyi");
        if stub != file && self.files.contains(&stub) {
            return Some("replaced by its stub for `mypy`");
        }
        self.duplicates.contains(file).then_some("a second module of the same name for `mypy`")
    }
}

/// A subdirectory with its own config belongs to another daemon.
fn list_configured_files(launch: &LaunchConfig) -> Result<Vec<PathBuf>> {
    let (spec, root, mut tracked_fs) = (&launch.spec, &launch.root, TrackedFs::default());
    let mut files = if root.is_single_file { Vec::new() } else { discover_files(&root.dir)?.files };
    files.retain(|file| spec.is_code(file) && launch.file_filter.includes(file));
    files.retain(|file| {
        let config = file
            .parent()
            .and_then(|directory| tracked_fs.find_nearest_marker(directory, &spec.requires));
        config.is_none_or(|(directory, _)| root.dir.starts_with(directory))
    });
    Ok(files)
}

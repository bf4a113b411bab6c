//! Lists a project's files, without installed packages, caches and unrelated checkouts.

use super::tracked_files::TrackedPaths;
use crate::watch::DirectoryKind;
use ignore::{DirEntry, WalkBuilder, gitignore::Gitignore};
use lspd_base::{Error, Result, fs::TrackedFs, paths};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

const MAX_FILES: usize = 1_000_000;
/// Tools write these without a `CACHEDIR.TAG`, and projects often omit them from `.gitignore`.
const CACHE_DIRECTORY_NAMES: [&str; 17] = [
    ".angular",
    ".astro",
    ".cache",
    ".ccls-cache",
    ".eggs",
    ".gradle",
    ".history",
    ".ipynb_checkpoints",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".yarn",
];

#[derive(Default)]
pub struct DiscoveredFiles {
    /// Sorted.
    pub files: Vec<PathBuf>,
    /// The error for each path that could not be read.
    pub skipped: Vec<String>,
}

/// A directory's files, split by whether a check of the directory covers them.
#[derive(Default)]
pub(super) struct Inventory {
    pub checked: DiscoveredFiles,
    /// Hidden, in a submodule, or tracked but matched by `.ignore`.
    pub unchecked: DiscoveredFiles,
    /// The symlinks that do not lead to a file, sorted.
    pub symlinks: Vec<PathBuf>,
}

/// The files that are neither hidden nor ignored, without running git. Blocking.
pub fn discover_files(directory: &Path) -> Result<DiscoveredFiles> {
    let mut discovered = walk_directory(directory, &Arc::default(), false)?.checked;
    discovered.files.sort();
    Ok(discovered)
}

/// The files that are tracked or not ignored. Blocking.
pub(super) fn build_inventory(directory: &Path, tracked: &Arc<TrackedPaths>) -> Result<Inventory> {
    let mut inventory = walk_directory(directory, tracked, true)?;
    let walked: HashSet<&OsStr> = [&inventory.checked, &inventory.unchecked]
        .into_iter()
        .flat_map(|part| &part.files)
        .map(|file| file.as_os_str())
        .collect();
    let ignored: Vec<_> =
        tracked.files.iter().filter(|file| !walked.contains(file.as_os_str())).collect();
    let (mut is_searched_by_directory, mut ignore_files) = (HashMap::new(), HashMap::new());
    for file in ignored {
        let mut parents = file.ancestors().skip(1).take_while(|parent| *parent != directory);
        let is_searched = parents.all(|parent| {
            *is_searched_by_directory
                .entry(parent)
                .or_insert_with(|| !parent.is_symlink() && is_project_directory(parent, tracked))
        });
        if !is_searched || !file.is_file() {
            continue;
        }
        // Unlike `.gitignore`, an `.ignore` file is meant to apply to tracked files.
        let is_excluded = file.ancestors().skip(1).any(|parent| {
            let matcher = ignore_files
                .entry(parent)
                .or_insert_with(|| Gitignore::new(parent.join(".ignore")).0);
            matcher.matched_path_or_any_parents(file, false).is_ignore()
        });
        let is_checked = !is_excluded && is_checked_path(file, directory, tracked);
        inventory.get_part(is_checked).files.push(file.clone());
    }
    inventory.checked.files.sort();
    inventory.unchecked.files.sort();
    inventory.symlinks.sort();
    inventory.unchecked.skipped.extend_from_slice(&tracked.errors);
    Ok(inventory)
}

/// Whether a tool's cache directory below `root` contains `file`.
pub fn is_in_cache_directory(file: &Path, root: &Path) -> bool {
    let mut names = file.strip_prefix(root).into_iter().flatten();
    names.any(|name| CACHE_DIRECTORY_NAMES.iter().any(|cache| name == *cache))
}

pub(super) fn ensure_project(directory: &Path) -> Result<()> {
    if paths::is_shared_directory(directory) {
        return Err(Error::Input(format!(
            "{} is not a project; name a directory in it, or a file",
            directory.display()
        )));
    }
    Ok(())
}

impl Inventory {
    fn get_part(&mut self, is_checked: bool) -> &mut DiscoveredFiles {
        if is_checked { &mut self.checked } else { &mut self.unchecked }
    }
}

/// Lists the files that are not ignored, unsorted.
fn walk_directory(
    directory: &Path,
    tracked: &Arc<TrackedPaths>,
    includes_hidden: bool,
) -> Result<Inventory> {
    ensure_project(directory)?;
    let is_in_checkout = TrackedFs::default().find_checkout(directory).is_some();
    let owned_tracked = tracked.clone();
    let is_project_entry = move |entry: &DirEntry| {
        let name = entry.file_name();
        if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            return name != ".git";
        }
        // Outside git, no ignore file tells a tool's hidden directory from the project's.
        (is_in_checkout || !is_hidden(name))
            && !CACHE_DIRECTORY_NAMES.iter().any(|cache| name == *cache)
            && is_project_directory(entry.path(), &owned_tracked)
    };
    let mut inventory = Inventory::default();
    for entry in WalkBuilder::new(directory)
        .hidden(!includes_hidden)
        .require_git(directory.ancestors().any(is_checkout))
        .filter_entry(is_project_entry)
        .build()
    {
        let is_checked = |path: &Path| is_checked_path(path, directory, tracked);
        match entry {
            Ok(entry) if is_file(&entry) => {
                inventory.get_part(is_checked(entry.path())).files.push(entry.into_path());
            }
            Ok(entry) if entry.path_is_symlink() => inventory.symlinks.push(entry.into_path()),
            Err(error)
                if error.io_error().is_some_and(|io| io.kind() != io::ErrorKind::NotFound) =>
            {
                let part = inventory.get_part(get_error_path(&error).is_none_or(is_checked));
                part.skipped.push(error.to_string());
            }
            _ => {}
        }
        if inventory.checked.files.len() + inventory.unchecked.files.len() > MAX_FILES {
            return Err(Error::Input(format!(
                "{} is over the limit of {MAX_FILES} files",
                directory.display()
            )));
        }
    }
    Ok(inventory)
}

fn get_error_path(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => get_error_path(err),
        _ => None,
    }
}

/// Batch checkers skip hidden paths too, and a submodule's errors are another project's.
fn is_checked_path(path: &Path, directory: &Path, tracked: &TrackedPaths) -> bool {
    !path.strip_prefix(directory).is_ok_and(|relative| relative.iter().any(is_hidden))
        && (tracked.submodules.is_empty()
            || !path.ancestors().any(|ancestor| tracked.submodules.contains(ancestor)))
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_file(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_some_and(|kind| kind.is_file() || kind.is_symlink() && entry.path().is_file())
}

fn is_checkout(directory: &Path) -> bool {
    directory.join(".git").exists()
}

/// The watcher reports every change only in a `Source` directory, so even tracked files in other
/// directories are left out.
fn is_project_directory(directory: &Path, tracked: &TrackedPaths) -> bool {
    DirectoryKind::of_subdirectory(directory) == Some(DirectoryKind::Source)
        && (tracked.submodules.contains(directory) || !is_checkout(directory))
}

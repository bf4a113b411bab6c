//! Listing and moving a directory without reading its files.

use super::disk::{is_directory, path_exists};
use ignore::WalkBuilder;
use lspd_base::{Error, Result, paths::PACKAGE_DIRS};
use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

/// Returns the files and symlinks below `directory` that git would track, and the number of other
/// entries: those that are ignored, installed or special.
pub fn list_trackable_files(directory: &Path) -> Result<(Vec<PathBuf>, usize)> {
    let mut walker = WalkBuilder::new(directory);
    walker.hidden(false).ignore(false);
    walker.filter_entry(|entry| !PACKAGE_DIRS.iter().any(|name| entry.file_name() == *name));
    let (mut files, mut directory_count, mut entry_count) = (Vec::new(), 0, 1_usize);
    for entry in walker.build().flatten() {
        let Some(file_type) = entry.file_type() else { continue };
        if file_type.is_file() || file_type.is_symlink() {
            files.push(entry.into_path());
        } else if file_type.is_dir() {
            // A submodule or worktree is registered under its path.
            if path_exists(&entry.path().join(".git")) {
                return Err(Error::Input(format!(
                    "refused: {} is a git checkout; move it with git",
                    entry.path().display()
                )));
            }
            if let Ok(children) = fs::read_dir(entry.path()) {
                directory_count += 1;
                entry_count += children.count();
            }
        }
    }
    let unlisted_count = entry_count.saturating_sub(directory_count + files.len());
    Ok((files, unlisted_count))
}

/// Renames `from`, or moves its entries one by one: overlayfs cannot rename a directory of a lower
/// layer, and a rollback may find that `to` exists. It never replaces a file.
pub fn move_directory(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to).map_err(|error| (error.kind(), error)) {
        Err((ErrorKind::CrossesDevices | ErrorKind::DirectoryNotEmpty, _)) => {}
        result => return result.map_err(|(_, error)| error),
    }
    if !path_exists(to) {
        fs::create_dir(to)?;
        fs::set_permissions(to, from.metadata()?.permissions())?;
    }
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        if is_directory(&source) {
            move_directory(&source, &destination)?;
        } else if path_exists(&destination) {
            return Err(ErrorKind::AlreadyExists.into());
        } else {
            fs::rename(&source, &destination)?;
        }
    }
    fs::remove_dir(from)
}

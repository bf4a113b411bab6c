//! Updates that are safe against concurrent readers and writers.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};
use tempfile::NamedTempFile;

/// Creates `dir` if necessary, and locks it until the returned file is dropped.
pub fn lock_dir(dir: &Path) -> io::Result<File> {
    fs::create_dir_all(dir)?;
    let lock = File::open(dir)?;
    lock.lock()?;
    Ok(lock)
}

/// A reader sees either the old or the new content, never a partial write.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    commit_staged_file(create_staged_file(path, 0o600)?, path, content)
}

/// Like [`write_atomically`], but an existing file keeps its mode, and a new file gets
/// `default_mode` less the umask.
pub fn write_preserving_mode(path: &Path, content: &[u8], default_mode: u32) -> io::Result<()> {
    let staged = create_staged_file(path, default_mode)?;
    if let Ok(existing) = fs::metadata(path) {
        staged.as_file().set_permissions(existing.permissions())?;
    }
    commit_staged_file(staged, path, content)
}

fn create_staged_file(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let dir = path.with_file_name("");
    fs::create_dir_all(&dir)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(dir)
}

fn commit_staged_file(mut staged: NamedTempFile, path: &Path, content: &[u8]) -> io::Result<()> {
    staged.write_all(content)?;
    staged.as_file().sync_all()?;
    staged.persist(path).map(drop).map_err(|error| error.error)
}

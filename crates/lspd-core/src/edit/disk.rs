//! File access that treats a symlink as a file of its own.

use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::{Error, Result, text::read_bytes};
use std::{fs, os::unix::ffi::OsStringExt, path::Path};

/// A file's bytes, or a symlink's target.
pub fn read_content(path: &Path) -> Result<Vec<u8>> {
    fs::read_link(path).map_or_else(
        |_| read_bytes(path, MAX_SOURCE_BYTES),
        |target| Ok(target.into_os_string().into_vec()),
    )
}

pub fn path_exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub fn build_conflict_error(path: &Path) -> Error {
    Error::Unavailable(format!(
        "nothing was written: {} changed since the edit was computed; retry the request",
        path.display()
    ))
}

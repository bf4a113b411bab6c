//! Garbage collection of the cache directory, which holds build output and shadow checkouts for
//! each root.
//!
//! Each directory has a marker file beside it. The marker contains the root's path, and its
//! modification time is the time of last use.

use lspd_base::dirs;
use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::DirBuilderExt},
    path::{Path, PathBuf},
    time::Duration,
};

const HOUR: Duration = Duration::from_secs(60 * 60);
/// The markers of running servers are touched this often, so that no daemon collects another's
/// directories.
pub const GC_INTERVAL: Duration = Duration::from_secs(20 * 60);
const MAX_UNUSED_TIME: Duration = HOUR.saturating_mul(24 * 30);
const MAX_BYTES: u64 = 10 << 30;
const MARKER_EXTENSION: &str = "root";
const DISCARDED_EXTENSION: &str = "discarded";

pub fn mark_used(directory: &Path, root: &Path) {
    // Mode 0700, because it holds copies of the user's source.
    _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(dirs::get_cache_dir());
    _ = fs::write(directory.with_extension(MARKER_EXTENSION), root.as_os_str().as_bytes());
}

/// Removes the directories whose root is missing or that are unused for `MAX_UNUSED_TIME`, then the
/// least recently used until the rest fit `MAX_BYTES`. One that was used within the last hour is
/// kept unless its root is missing. Blocking.
pub fn collect_garbage() {
    collect_garbage_in(&dirs::get_cache_dir(), MAX_BYTES);
}

fn collect_garbage_in(cache: &Path, max_bytes: u64) {
    let list_by_extension = |extension: &str| -> Vec<PathBuf> {
        let entries = fs::read_dir(cache).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| path.extension() == Some(extension.as_ref())).collect()
    };
    let get_unused_time = |marker: &Path| {
        fs::metadata(marker)
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok())
            .unwrap_or_default()
    };
    let (mut markers, mut total_bytes) = (list_by_extension(MARKER_EXTENSION), 0);
    markers.sort_by_cached_key(|marker| get_unused_time(marker));
    for marker in markers {
        let (directory, root) = (marker.with_extension(""), fs::read(&marker).unwrap_or_default());
        // An empty marker is still being written.
        let is_root_missing = !root.is_empty() && !Path::new(OsStr::from_bytes(&root)).is_dir();
        total_bytes += if is_root_missing { 0 } else { measure_directory(&directory) };
        if is_root_missing
            || get_unused_time(&marker)
                > if total_bytes > max_bytes { HOUR } else { MAX_UNUSED_TIME }
        {
            // The rename is atomic, so a partly deleted directory is never mistaken for a complete
            // one.
            _ = fs::remove_dir_all(directory.with_extension(DISCARDED_EXTENSION));
            if fs::rename(&directory, directory.with_extension(DISCARDED_EXTENSION)).is_ok()
                || !directory.exists()
            {
                _ = fs::remove_file(marker);
            }
        }
    }
    list_by_extension(DISCARDED_EXTENSION)
        .iter()
        .for_each(|directory| _ = fs::remove_dir_all(directory));
}

/// Symlinks point into the user's tree, and are not followed.
fn measure_directory(directory: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(directory).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn least_recently_used_directories_are_removed_until_under_limit() {
        let cache = tempfile::tempdir().unwrap();
        let ages = [("now", 0), ("today", 2), ("yesterday", 24), ("last-year", 9000)];
        for (name, hours) in ages {
            let directory = cache.path().join(name);
            fs::create_dir(&directory).unwrap();
            fs::write(directory.join("built"), vec![1; 1 << 20]).unwrap();
            fs::write(directory.with_extension(MARKER_EXTENSION), "/").unwrap();
            let marker = fs::File::open(directory.with_extension(MARKER_EXTENSION)).unwrap();
            marker.set_modified(SystemTime::now() - HOUR * hours).unwrap();
        }
        let collect_with_limit = |max_bytes| {
            collect_garbage_in(cache.path(), max_bytes);
            ages.map(|(name, _)| cache.path().join(name).exists())
        };
        assert_eq!(collect_with_limit(MAX_BYTES), [true, true, true, false]);
        assert_eq!(collect_with_limit(5 << 19), [true, true, false, false]);
        assert_eq!(collect_with_limit(0), [true, false, false, false]);
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 2);
    }
}

//! A snapshot as a directory, for what an overlay cannot represent: an added or deleted file,
//! another config, or any change for a checker that reads only the disk.
//!
//! Each checkout has one. Switching it to another snapshot writes only the files that differ.

mod layout;
#[cfg(test)]
mod tests;

use super::{Content, Snapshot, Workspaces, snapshot::read_blobs};
use crate::{blocking::run_blocking, git::EntryKind, storage::gc};
use layout::{Layout, Source, plan_layout};
use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::{Error, Result, dirs, fs::ObservedFingerprint, paths::rebase, text};
use parking_lot::Mutex;
use regex::bytes::{Captures, Regex};
use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::OsStr,
    fs, io,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::OwnedMutexGuard;

/// The number of blobs that are read at a time, which bounds memory use.
const READ_BATCH_SIZE: usize = 256;

const CONFIG_EXTENSIONS: [&str; 6] = ["cfg", "ini", "json", "mod", "toml", "work"];

/// What each file of a shadow checkout was last written from. Any other is compared by content.
#[derive(Default)]
pub(super) struct Manifest(Mutex<HashMap<PathBuf, Origin>>);

enum Origin {
    Disk(ObservedFingerprint),
    Blob(String),
}

/// It holds its snapshot until every clone is dropped.
#[derive(Clone)]
pub struct ShadowCheckout {
    pub directory: PathBuf,
    checkout: PathBuf,
    /// Matches `checkout` as the start of a path.
    checkout_pattern: Regex,
    manifest: Arc<Manifest>,
    _lock: Arc<OwnedMutexGuard<()>>,
}

impl Workspaces {
    pub async fn check_out_snapshot(&self, snapshot: &Snapshot) -> Result<ShadowCheckout> {
        let checkout = snapshot.checkout.clone();
        let parent = run_io(move || {
            let parent = dirs::get_scratch_dir("base", &checkout);
            gc::mark_used(&parent, &checkout);
            fs::create_dir_all(&parent)?;
            fs::canonicalize(parent)
        });
        self.check_out_below(&parent.await?, snapshot).await
    }

    /// `parent` is canonical.
    async fn check_out_below(&self, parent: &Path, snapshot: &Snapshot) -> Result<ShadowCheckout> {
        let checkout = &snapshot.checkout;
        let pattern =
            format!(r#"([\s"'=:,]){}([\s"'/:,]|$)"#, regex::escape(&checkout.to_string_lossy()));
        let shadow = ShadowCheckout {
            _lock: Arc::new(self.shadow_locks.lock(checkout).await),
            directory: parent.join(checkout.file_name().unwrap_or_default()),
            checkout: checkout.clone(),
            checkout_pattern: Regex::new(&pattern).expect("the path is escaped"),
            manifest: self.get_workspace(checkout).shadow_manifest.clone(),
        };
        let (files, owned) = (self.list_files(checkout).await?, (shadow.clone(), snapshot.clone()));
        let blobs = run_io(move || {
            let (shadow, snapshot) = owned;
            shadow.apply_layout(&plan_layout(&snapshot, &files.files), &snapshot)
        });
        for batch in blobs.await?.chunks(READ_BATCH_SIZE) {
            let get_blob = |path: &PathBuf| match &snapshot.contents[path] {
                Content::Blob(blob) => Some(blob),
                _ => None,
            };
            let blobs: Vec<_> = batch.iter().filter_map(get_blob).collect();
            let contents = read_blobs(&blobs).await?;
            let entries = blobs.into_iter().map(|blob| blob.entry.clone());
            let writes: Vec<_> = batch.iter().cloned().zip(entries).zip(contents).collect();
            let shadow = shadow.clone();
            run_io(move || {
                writes.into_iter().try_for_each(|((path, entry), content)| {
                    match entry.kind {
                        EntryKind::Symlink => {
                            shadow.link(&path, OsStr::from_bytes(&content).as_ref())
                        }
                        kind => shadow.write(&path, &content, kind == EntryKind::Executable),
                    }?;
                    shadow.manifest.0.lock().insert(path, Origin::Blob(entry.id));
                    Ok(())
                })
            })
            .await?;
        }
        Ok(shadow)
    }
}

async fn run_io<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    run_blocking(work).await.map_err(|error| {
        Error::Unavailable(format!("failed to copy the project to lspd's cache: {error}"))
    })
}

/// Each `path` is in the checkout. Every method blocks.
impl ShadowCheckout {
    fn map_path(&self, path: &Path) -> PathBuf {
        rebase(path, &self.checkout, &self.directory)
    }

    /// Returns the paths whose blobs must still be written.
    fn apply_layout(&self, layout: &Layout, snapshot: &Snapshot) -> io::Result<Vec<PathBuf>> {
        self.remove_stale_entries(&self.checkout, layout)?;
        layout.directories.iter().try_for_each(|path| fs::create_dir_all(self.map_path(path)))?;
        let mut blobs = Vec::new();
        for (path, source) in &layout.files {
            let exists = self.map_path(path).symlink_metadata().is_ok();
            let origin = self.manifest.0.lock().remove(path).filter(|_| exists);
            match (source, snapshot.contents.get(path), origin) {
                (Source::Link(target), ..) => self.link(path, target)?,
                (Source::Disk, _, Some(Origin::Disk(copied))) if copied.is_current(path) => {
                    self.manifest.0.lock().insert(path.clone(), Origin::Disk(copied));
                }
                (Source::Disk, ..) => {
                    let fingerprint = ObservedFingerprint::now(path);
                    // The caller detects a file that was deleted meanwhile.
                    let content = text::read_bytes(path, MAX_SOURCE_BYTES).unwrap_or_default();
                    self.write(path, &content, is_executable(path))?;
                    self.manifest.0.lock().insert(path.clone(), Origin::Disk(fingerprint));
                }
                (_, Some(Content::Text(text)), _) => {
                    let content = text.encode(text.as_str()).map_err(io::Error::other)?;
                    self.write(path, &content, is_executable(path))?;
                }
                (_, Some(Content::Blob(blob)), Some(Origin::Blob(id))) if id == blob.entry.id => {
                    self.manifest.0.lock().insert(path.clone(), Origin::Blob(id));
                }
                _ => blobs.push(path.clone()),
            }
        }
        Ok(blobs)
    }

    fn remove_stale_entries(&self, directory: &Path, layout: &Layout) -> io::Result<()> {
        for entry in fs::read_dir(self.map_path(directory)).into_iter().flatten() {
            let entry = entry?;
            let path = directory.join(entry.file_name());
            match entry.file_type()?.is_dir() {
                true if layout.directories.contains(&path) => {
                    self.remove_stale_entries(&path, layout)?
                }
                true => fs::remove_dir_all(entry.path())?,
                false if layout.files.contains_key(&path) => {}
                false => fs::remove_file(entry.path())?,
            }
        }
        Ok(())
    }

    fn write(&self, path: &Path, content: &[u8], is_executable: bool) -> io::Result<()> {
        let is_config = path
            .extension()
            .is_some_and(|it| CONFIG_EXTENSIONS.iter().any(|other| it.eq_ignore_ascii_case(other)));
        let content = if is_config { self.rebase_paths(content) } else { content.into() };
        write_if_changed(&self.map_path(path), &content, is_executable)
    }

    /// An absolute path in a config would lead its server back into the checkout.
    fn rebase_paths<'a>(&self, content: &'a [u8]) -> Cow<'a, [u8]> {
        let directory = self.directory.as_os_str().as_bytes();
        self.checkout_pattern.replace_all(content, |captures: &Captures| {
            [&captures[1], directory, &captures[2]].concat()
        })
    }

    fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        let destination = self.map_path(path);
        let resolved = lspd_base::paths::normalize(&path.with_file_name("").join(target));
        // A relative target outside the checkout would not resolve from the copy.
        let target = match resolved.starts_with(&self.checkout) {
            false => resolved,
            true if target.is_relative() || target == path => target.to_owned(),
            true => self.map_path(&resolved),
        };
        if !fs::read_link(&destination).is_ok_and(|existing| existing == target) {
            _ = fs::remove_file(&destination);
            symlink(target, destination)?;
        }
        Ok(())
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

/// A file with the same content is left alone, so that no server or build sees a change. Blocking.
pub fn write_if_changed(destination: &Path, content: &[u8], is_executable: bool) -> io::Result<()> {
    // Nothing is written through a symlink, which may lead into the checkout.
    if destination.is_symlink() {
        fs::remove_file(destination)?;
    }
    if !fs::read(destination).is_ok_and(|existing| existing == content) {
        fs::write(destination, content)?;
    }
    if self::is_executable(destination) != is_executable {
        let mode = if is_executable { 0o755 } else { 0o644 };
        fs::set_permissions(destination, fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

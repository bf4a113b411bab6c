//! Where each entry of a shadow checkout comes from. The project's files are copied, and ignored
//! ones, such as installed packages and generated code, are symlinked.

use crate::{
    watch::DirectoryKind,
    workspace::{Content, Snapshot},
};
use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::paths::normalize;
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

pub enum Source {
    Disk,
    Snapshot,
    Link(PathBuf),
}

/// By path in the checkout. No file is an ancestor of another entry.
#[derive(Default)]
pub struct Layout {
    pub directories: BTreeSet<PathBuf>,
    pub files: BTreeMap<PathBuf, Source>,
}

/// `inventory` lists the checkout's files that are not ignored. Blocking.
pub fn plan_layout(snapshot: &Snapshot, inventory: &[PathBuf]) -> Layout {
    let mut layout = Layout::default();
    for file in inventory.iter().filter(|file| !snapshot.contents.contains_key(*file)) {
        let is_large = file.metadata().is_ok_and(|it| it.len() > MAX_SOURCE_BYTES as u64);
        let target = fs::read_link(file).ok().or(is_large.then(|| file.clone()));
        layout.files.insert(file.clone(), target.map_or(Source::Disk, Source::Link));
    }
    let present = snapshot.contents.iter().filter(|(_, it)| !matches!(it, Content::Absent));
    layout.files.extend(present.map(|(path, _)| (path.clone(), Source::Snapshot)));
    let parents = layout.files.keys().flat_map(|file| file.ancestors().skip(1));
    let parents = parents.filter(|directory| directory.starts_with(&snapshot.checkout));
    let parents: HashSet<&Path> = parents.chain([&*snapshot.checkout]).collect();
    layout.directories = parents.into_iter().map(Path::to_owned).collect();

    // A directory that has only files that the snapshot lacks is left out.
    let replaced: HashSet<&Path> = snapshot.contents.keys().flat_map(|it| it.ancestors()).collect();
    for directory in layout.directories.clone() {
        for path in list_entries(&directory).filter(|path| !replaced.contains(&**path)) {
            if !layout.files.contains_key(&path) && !layout.directories.contains(&path) {
                add_ignored_entry(&mut layout, path);
            }
        }
    }
    layout.files.retain(|path, _| !layout.directories.contains(path));
    layout
}

fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn add_ignored_entry(layout: &mut Layout, path: PathBuf) {
    let source = match (fs::read_link(&path), DirectoryKind::of_subdirectory(&path)) {
        (Ok(target), _) => Source::Link(target),
        (_, None) => return,
        // Servers write to lock files.
        _ if path.is_file() && path.extension() == Some("lock".as_ref()) => Source::Disk,
        (_, Some(DirectoryKind::Cache)) => return,
        (_, Some(DirectoryKind::Packages)) if path.is_dir() => return add_packages(layout, path),
        _ => Source::Link(path.clone()),
    };
    layout.files.insert(path, source);
}

/// A workspace's own packages are relative symlinks. Recreated, they resolve into the shadow
/// checkout.
fn add_packages(layout: &mut Layout, directory: PathBuf) {
    for path in list_entries(&directory) {
        let is_scope = path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"@"));
        match fs::read_link(&path) {
            Ok(target) if normalize(&directory.join(&target)).exists() => {
                layout.files.insert(path, Source::Link(target));
            }
            Err(_) if is_scope => add_packages(layout, path),
            _ => _ = layout.files.insert(path.clone(), Source::Link(path)),
        }
    }
    layout.directories.insert(directory);
}

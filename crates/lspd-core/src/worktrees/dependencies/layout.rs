//! The entries that give a shared checkout the installed dependencies of its donor.
//!
//! Packages are symlinks into the donor. Whatever leads back to the donor's own sources is
//! recreated instead: links to workspace packages, the packages that depend on one, and editable
//! installs.

use crate::{
    workspace::WorkspaceDependents,
    worktrees::manifest::{Entries, Entry, list_children, read_file_entry, read_link_entry},
};
use std::{
    collections::{BTreeSet, HashSet},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// `installed` are relative to `donor`. Blocking.
pub fn plan_layout(donor: &Path, installed: &BTreeSet<PathBuf>) -> Entries {
    let node_modules = installed.iter().filter(|it| it.ends_with("node_modules"));
    // Node resolves a package's imports from its real path, which for a symlink is in the donor.
    let dependents = WorkspaceDependents::find(donor, node_modules.map(|it| donor.join(it)));
    let copied: HashSet<_> =
        dependents.packages.iter().filter_map(|(_, path)| path.strip_prefix(donor).ok()).collect();
    let (mut entries, mut pending) = (Entries::new(), Vec::from_iter(installed.iter().cloned()));
    let expanded: HashSet<_> = copied.iter().flat_map(|it| it.ancestors()).collect();
    while let Some(relative) = pending.pop() {
        let path = donor.join(&relative);
        let is_copied = relative.ancestors().any(|it| copied.contains(it));
        let is_expanded =
            || is_copied || expanded.contains(&*relative) || is_container(&relative, installed);
        let entry = if path.is_symlink() {
            read_link_entry(donor, &relative)
        } else if path.is_dir() && is_expanded() {
            pending.extend(list_children(donor, &relative));
            Some(Entry::Directory)
        } else if path.is_file() && (is_copied || names_checkout(&relative)) {
            read_file_entry(donor, &relative).ok().map(|(entry, _)| entry)
        } else {
            Some(Entry::Link(path))
        };
        entries.extend(entry.map(|entry| (relative.into(), entry)));
    }
    entries
}

/// Whether `directory` holds packages, or is a part of a Python environment above them. An
/// interpreter finds its environment by the path that it was started with, so `bin` is one too.
fn is_container(directory: &Path, installed: &BTreeSet<PathBuf>) -> bool {
    let Some(root) = directory.ancestors().find(|it| installed.contains(*it)) else { return false };
    let names = directory.strip_prefix(root).into_iter().flatten().map(OsStrExt::as_bytes);
    match Vec::from_iter(names)[..] {
        [] => true,
        [.., name] if root.ends_with("node_modules") => {
            name.starts_with(b"@") && directory.with_file_name("").ends_with("node_modules")
        }
        [b"bin"] | [b"lib" | b"lib64"] | [b"lib" | b"lib64", _] => true,
        [b"lib" | b"lib64", _, b"site-packages"] => true,
        _ => false,
    }
}

/// Whether the Python environment's file `relative` can contain the path of its checkout.
pub fn names_checkout(relative: &Path) -> bool {
    let name = relative.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("__editable__")
        || [".pth", ".egg-link", "pyvenv.cfg"].iter().any(|suffix| name.ends_with(suffix))
}

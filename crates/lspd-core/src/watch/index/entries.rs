//! Compares directory entries with the disk, and reports the differences to each view.

use super::{Entry, FileIndex, ScopeId, View};
use crate::watch::{Change, ChangeKind, DirectoryKind, directory_kind};
use lspd_base::paths;
use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
};

impl FileIndex {
    pub(super) fn scan_directory(&mut self, path: &Path) {
        let Some(directory) = self.directories.get_mut(path) else { return };
        directory.scan_pass = self.pass;
        let (indexed, current) = (&directory.entries, read_entries(path));
        let deleted = indexed.keys().filter(|name| !current.contains_key(*name));
        let differing = current.iter().filter(|(name, entry)| {
            indexed.get(*name).is_none_or(|indexed| !is_unchanged(*indexed, **entry))
        });
        let names: Vec<_> = deleted.chain(differing.map(|(name, _)| name)).cloned().collect();
        for name in names {
            self.refresh_entry(path, &name, false);
        }
    }

    /// Reads the entry `name` from the disk. With `has_event`, it counts as changed even if its
    /// fingerprint is equal.
    pub(super) fn refresh_entry(&mut self, parent: &Path, name: &OsStr, has_event: bool) {
        if directory_kind::is_ignored(name) || !self.directories.contains_key(parent) {
            return;
        }
        let path = parent.join(name);
        let current = fs::symlink_metadata(&path).ok().and_then(|it| read_entry(&path, it));
        let mut reclassified = Vec::new();
        if directory_kind::is_marker(name) {
            reclassified = self.get_views(parent);
            reclassified.retain(|view| {
                let has_entry = |name: &str| parent.join(name).exists();
                self.classify(view.scope, parent, view.inherited_kind, has_entry) != Some(view.kind)
            });
        }
        reclassified.iter().for_each(|view| self.remove_view(view.scope, parent));
        self.replace_entry(parent, name, current, has_event);
        reclassified.iter().for_each(|view| self.add_view(view.scope, parent, view.inherited_kind));
    }

    /// Tells the `Source` views of `parent` that the file `name` was absent, even if it exists again.
    /// The caller then refreshes the entry, which reports its final state.
    pub(super) fn report_removal(&mut self, parent: &Path, name: &OsStr) {
        let path = parent.join(name);
        let Some(entry @ Entry::File { .. }) = self.get_entry(&path) else { return };
        for view in self.get_views(parent).into_iter().filter(|it| it.kind == DirectoryKind::Source)
        {
            self.report(view, &path, ChangeKind::Deleted, entry);
            self.report(view, &path, ChangeKind::Created, entry);
        }
    }

    fn replace_entry(
        &mut self,
        parent: &Path,
        name: &OsStr,
        current: Option<Entry>,
        has_event: bool,
    ) {
        let Some(directory) = self.directories.get_mut(parent) else { return };
        let previous = match current {
            Some(entry) => directory.entries.insert(name.to_owned(), entry),
            None => directory.entries.remove(name),
        };
        let views = directory.views.iter().copied().filter(|view| view.kind.tracks(name));
        let (views, path): (Vec<_>, _) = (views.collect(), parent.join(name));
        match (previous, current) {
            (
                Some(old_entry @ Entry::File { observed: old, .. }),
                Some(Entry::File { observed: new, is_linked }),
            ) => {
                for view in views {
                    // A change to a package restarts servers, so a racy fingerprint needs an event too.
                    let has_changed = match view.kind.holds_packages() {
                        true if !has_event => old.fingerprint != new.fingerprint,
                        true => !old.matches(new.fingerprint),
                        false => has_event || !old.matches(new.fingerprint),
                    };
                    if has_changed {
                        self.report(view, &path, ChangeKind::Changed, old_entry);
                    }
                    self.set_linked(view, &path, is_linked);
                }
            }
            (
                Some(Entry::Directory { inode: old, .. }),
                Some(Entry::Directory { inode: new, .. }),
            ) if old == new && !has_event => {}
            _ => {
                // All removals come first, so that no addition shares the replaced directory.
                if let Some(entry) = previous {
                    views.iter().for_each(|view| self.remove_entry(*view, &path, entry));
                }
                if let Some(entry) = current {
                    views.iter().for_each(|view| self.add_entry(*view, &path, entry));
                }
            }
        }
    }

    pub(super) fn add_entry(&mut self, parent: View, path: &Path, entry: Entry) {
        if let Entry::Directory { is_symlink, .. } = entry
            && let Some(kind) = path.file_name().and_then(|name| parent.kind.get_child_kind(name))
            && (!is_symlink || self.should_follow_symlink(parent.scope, path, kind))
        {
            self.add_view(parent.scope, path, Some(kind));
        }
        if entry.is_linked_file() {
            self.set_linked(parent, path, true);
        }
        self.report(parent, path, ChangeKind::Created, entry);
    }

    pub(super) fn remove_entry(&mut self, parent: View, path: &Path, entry: Entry) {
        self.report(parent, path, ChangeKind::Deleted, entry);
        self.set_linked(parent, path, false);
        self.remove_view(parent.scope, path);
    }

    fn should_follow_symlink(&self, scope: ScopeId, link: &Path, kind: DirectoryKind) -> bool {
        let Ok(target) = fs::canonicalize(link) else { return false };
        let forms_cycle =
            |ancestor: &Path| fs::canonicalize(ancestor).is_ok_and(|it| it.starts_with(&target));
        let is_package = matches!(kind, DirectoryKind::Package | DirectoryKind::PackageContent);
        let is_redundant = is_package && self.is_package_watched_elsewhere(scope, link, &target);
        !is_redundant
            && !paths::is_shared_directory(&target)
            && !link.ancestors().skip(1).any(forms_cycle)
    }

    /// pnpm links a package of its store into every dependent, and only the store is indexed.
    fn is_package_watched_elsewhere(&self, scope: ScopeId, link: &Path, target: &Path) -> bool {
        // A workspace's own packages are linked into `node_modules`, and are watched as source.
        let Some(packages) = paths::find_packages_dir(target) else { return true };
        let is_reached_from = |owner: &Path| {
            link.starts_with(owner)
                && self.scopes[&scope].roots.keys().any(|root| owner.starts_with(root))
        };
        let real_parent = link.parent().and_then(|parent| fs::canonicalize(parent).ok());
        real_parent.is_some_and(|parent| parent.starts_with(packages))
            || packages.parent().is_some_and(is_reached_from)
    }

    fn set_linked(&mut self, parent: View, path: &Path, is_linked: bool) {
        let linked_files = &mut self.get_scope(parent.scope).linked_files;
        if is_linked && parent.kind == DirectoryKind::Source {
            linked_files.insert(path.to_owned());
        } else {
            linked_files.remove(path);
        }
    }

    fn report(&mut self, parent: View, path: &Path, kind: ChangeKind, entry: Entry) {
        let in_packages = parent.kind.holds_packages();
        if in_packages {
            self.get_scope(parent.scope).package_fingerprints.take();
        }
        let (is_dir, previous_mtime) = match entry {
            Entry::DanglingSymlink => return,
            Entry::Directory { .. } => (true, None),
            Entry::File { .. } if kind == ChangeKind::Created => (false, None),
            Entry::File { observed, .. } => (false, observed.fingerprint.map(|it| it.modified)),
        };
        if self.passes_since_filter(parent.scope, entry)
            && (!is_dir || in_packages || self.is_source_directory(parent.scope, path))
        {
            let change = Change { kind, is_dir, in_packages, previous_mtime, was_deleted: false };
            self.get_scope(parent.scope).changes.push((path.to_owned(), change));
        }
    }
}

/// Reads the entries of `directory` that any kind of directory tracks.
pub(super) fn read_entries(directory: &Path) -> HashMap<OsString, Entry> {
    let listed = fs::read_dir(directory).into_iter().flatten().flatten();
    let entries = listed.filter_map(|listed| {
        let name = Some(listed.file_name()).filter(|name| !directory_kind::is_ignored(name))?;
        Some((name, read_entry(&listed.path(), listed.metadata().ok()?)?))
    });
    entries.collect()
}

/// `own_metadata` is that of `path` itself, even if it is a symlink.
fn read_entry(path: &Path, own_metadata: fs::Metadata) -> Option<Entry> {
    let is_symlink = own_metadata.is_symlink();
    let metadata = if is_symlink { fs::metadata(path) } else { Ok(own_metadata) };
    match metadata {
        Err(_) => Some(Entry::DanglingSymlink),
        Ok(metadata) if metadata.is_dir() => {
            Some(Entry::Directory { inode: metadata.ino(), is_symlink })
        }
        Ok(metadata) => metadata.is_file().then(|| Entry::File {
            observed: Some((&metadata).into()).into(),
            is_linked: is_symlink || metadata.nlink() > 1,
        }),
    }
}

/// Whether refreshing `indexed` to `current` would have no effect.
fn is_unchanged(indexed: Entry, current: Entry) -> bool {
    match (indexed, current) {
        (
            Entry::File { observed: old, is_linked: was_linked },
            Entry::File { observed: new, is_linked },
        ) => old.matches(new.fingerprint) && was_linked == is_linked,
        (
            Entry::Directory { inode: old, is_symlink: was_symlink },
            Entry::Directory { inode: new, is_symlink },
        ) => (old, was_symlink) == (new, is_symlink),
        _ => false,
    }
}

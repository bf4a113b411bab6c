//! Adds directories to scopes and removes them, together with their watches.

use super::{
    Directory, Entry, FileIndex, ScopeId, View, entries::read_entries, read_directory_inode,
};
use crate::watch::{DirectoryKind, backend::WatchId};
use lspd_base::fs::fingerprint::Timestamp;
use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::Path,
};

impl FileIndex {
    /// Gives `scope` a view of `path` and its subdirectories, or upgrades the view that it has.
    pub(super) fn add_view(
        &mut self,
        scope: ScopeId,
        path: &Path,
        inherited_kind: Option<DirectoryKind>,
    ) {
        let indexed = self.directories.get(path);
        // `include` has just applied the events, so it can share a directory without disk access.
        let is_current = self.inclusion.is_some()
            && self.backend.get_delivery().is_ordered()
            && indexed.is_some_and(|directory| directory.watch.is_some());
        let inode = match indexed {
            Some(directory) if is_current => Some(directory.inode),
            _ => read_directory_inode(path),
        };
        let Some(inode) = inode else { return };
        if indexed.is_some_and(|directory| directory.inode != inode) {
            self.reload_directory(path);
        }

        let previous = self.get_view(scope, path);
        let inherited_kind = inherited_kind.max(previous.and_then(|view| view.inherited_kind));
        let kind = match self.directories.get(path).filter(|_| is_current) {
            Some(directory) => self.classify(scope, path, inherited_kind, |name| {
                let entry = directory.entries.get(OsStr::new(name));
                entry.is_some_and(|entry| !matches!(entry, Entry::DanglingSymlink))
            }),
            None => self.classify(scope, path, inherited_kind, |name| path.join(name).exists()),
        };
        let Some(kind) = kind else { return };
        let view = View { scope, inherited_kind, kind };
        match self.directories.get(path) {
            None => self.add_directory(path, inode, view),
            // Only the event of a marker file lowers a kind.
            Some(_)
                if let Some(previous) = previous
                    && previous.kind >= kind =>
            {
                self.set_view(path, View { inherited_kind, ..previous });
            }
            Some(directory) => {
                let needs_scan = !is_current && directory.scan_pass != self.pass;
                self.share_directory(path, view, needs_scan);
            }
        }
    }

    /// Returns the kind of `path` for `scope`, or `None` if the scope does not watch it.
    pub(super) fn classify(
        &self,
        scope: ScopeId,
        path: &Path,
        inherited_kind: Option<DirectoryKind>,
        has_entry: impl Fn(&str) -> bool,
    ) -> Option<DirectoryKind> {
        let refined_kind = inherited_kind.map(|kind| kind.refine(has_entry));
        // A root is watched as requested, whatever its marker files say.
        match (self.scopes[&scope].roots.get(path).copied(), refined_kind) {
            // `Environment` ranks higher, but omits the directory's own files.
            (Some(DirectoryKind::Shallow), Some(DirectoryKind::Environment)) => inherited_kind,
            (root_kind, _) => root_kind.max(refined_kind),
        }
        .filter(|kind| *kind != DirectoryKind::Cache)
    }

    fn add_directory(&mut self, path: &Path, inode: u64, view: View) {
        let (entries, views) = (HashMap::new(), vec![view]);
        let directory = Directory {
            inode,
            watch: None,
            entries,
            views,
            scan_pass: self.pass,
            package_scan_epoch: None,
        };
        self.directories.insert(path.to_owned(), directory);
        // Watch first: a file that is written during the scan is then found by at least one of them.
        self.renew_watch(path);
        if let Some(directory) = self.directories.get_mut(path) {
            directory.entries = read_entries(path);
        }
        self.add_entries(path, view);
    }

    /// Adds the indexed entries of `path` to a new `view` of it.
    fn add_entries(&mut self, path: &Path, view: View) {
        // The files of packages are many, and adding one has no effect but to report it.
        let skips_files = view.kind.holds_packages()
            && self.get_inclusion_start(view.scope) == Some(Timestamp::MAX);
        let entries = self.directories.get(path).into_iter().flat_map(|it| &it.entries);
        let added = entries.filter(|(name, entry)| {
            !(skips_files && matches!(entry, Entry::File { .. })) && view.kind.tracks(name)
        });
        let added: Vec<_> = added.map(|(name, entry)| (path.join(name), *entry)).collect();
        added.into_iter().for_each(|(path, entry)| self.add_entry(view, &path, entry));
    }

    /// Sets `view` on an indexed directory. Its entries and its watch stay, so that the other
    /// scopes lose no event.
    fn share_directory(&mut self, path: &Path, view: View, needs_scan: bool) {
        // These changes belong to the existing views, so `since` must not filter them.
        let inclusion = self.inclusion.take();
        if needs_scan {
            self.renew_watch(path);
            self.scan_directory(path);
        } else if !view.kind.holds_packages() {
            for (name, _) in self.list_entries(path).iter().filter(|(_, it)| it.is_linked_file()) {
                self.refresh_entry(path, name, false);
            }
        }
        self.inclusion = inclusion;
        self.set_view(path, view);
        self.add_entries(path, view);
    }

    fn set_view(&mut self, path: &Path, view: View) {
        let Some(directory) = self.directories.get_mut(path) else { return };
        directory.views.retain(|other| other.scope != view.scope);
        directory.views.push(view);
        if directory.watch.is_none() {
            self.set_polled(view, path, true);
        }
        if view.kind != DirectoryKind::PackageContent {
            self.package_watches.remove(path);
        }
    }

    fn set_polled(&mut self, view: View, path: &Path, is_polled: bool) {
        let scope = self.get_scope(view.scope);
        scope.polled_directories.remove(path);
        scope.polled_package_directories.remove(path);
        if is_polled && view.kind == DirectoryKind::PackageContent {
            scope.polled_package_directories.insert(path.to_owned());
            scope.package_scan_epoch = None;
        } else if is_polled {
            scope.polled_directories.insert(path.to_owned());
        }
    }

    /// Removes `path` and its subdirectories from `scope`, and reports their entries as deleted.
    pub(super) fn remove_view(&mut self, scope: ScopeId, path: &Path) {
        let Some(view) = self.get_view(scope, path) else { return };
        let entries = self.list_entries(path);
        self.detach_view(scope, path);
        for (name, entry) in entries.into_iter().filter(|(name, _)| view.kind.tracks(name)) {
            self.remove_entry(view, &path.join(name), entry);
        }
    }

    /// Removes one view, and with the last one the directory and its watch.
    pub(super) fn detach_view(&mut self, scope: ScopeId, path: &Path) {
        let Some(view) = self.get_view(scope, path) else { return };
        self.set_polled(view, path, false);
        let Some(directory) = self.directories.get_mut(path) else { return };
        directory.views.retain(|view| view.scope != scope);
        if directory.views.is_empty() {
            self.release_watch(path);
            self.directories.remove(path);
        }
    }

    /// Indexes `path` again for all scopes, because it may be a different directory now.
    pub(super) fn reload_directory(&mut self, path: &Path) {
        let (views, inclusion) = (self.get_views(path), self.inclusion.take());
        views.iter().for_each(|view| self.remove_view(view.scope, path));
        views.iter().for_each(|view| self.add_view(view.scope, path, view.inherited_kind));
        self.inclusion = inclusion;
    }

    /// Watches the directory that is at `path` now, or else marks it as polled.
    pub(super) fn renew_watch(&mut self, path: &Path) {
        let Some(directory) = self.directories.get(path) else { return };
        let watch = match directory.watch {
            Some(_) => self.backend.add_watch(path),
            None => self.add_prioritized_watch(path),
        };
        self.set_watch(path, watch);
    }

    pub(super) fn add_watch_within_limit(&mut self, path: &Path) -> Option<WatchId> {
        (self.paths_by_watch.len() < self.max_watches).then(|| self.backend.add_watch(path))?
    }

    /// With `None`, marks `path` as polled.
    pub(super) fn set_watch(&mut self, path: &Path, watch: Option<WatchId>) {
        if watch.is_some() && watch == self.directories.get(path).and_then(|it| it.watch) {
            return;
        }
        self.release_watch(path);
        if let Some(watch) = watch {
            self.paths_by_watch.entry(watch).or_default().push(path.to_owned());
        }
        for view in self.get_views(path) {
            self.set_polled(view, path, watch.is_none());
        }
        if let Some(directory) = self.directories.get_mut(path) {
            directory.watch = watch;
        }
    }

    fn release_watch(&mut self, path: &Path) {
        let Some(watch) = self.directories.get_mut(path).and_then(|it| it.watch.take()) else {
            return;
        };
        self.package_watches.remove(path);
        let paths = self.paths_by_watch.entry(watch).or_default();
        paths.retain(|other| other != path);
        if paths.is_empty() {
            self.paths_by_watch.remove(&watch);
            self.backend.remove_watch(watch);
        }
    }

    fn list_entries(&self, path: &Path) -> Vec<(OsString, Entry)> {
        let entries = self.directories.get(path).into_iter().flat_map(|it| &it.entries);
        entries.map(|(name, entry)| (name.clone(), *entry)).collect()
    }
}

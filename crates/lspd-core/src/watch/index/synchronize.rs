//! The barrier's two paths: proving that the index is current, and updating it.

use super::{Entry, FileIndex, ScopeId, read_directory_inode};
use crate::watch::{
    DirectoryKind,
    backend::{Delivery, Event, WatchId},
};
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

/// The number of `stat` calls that the fast path may make on the async thread.
const MAX_FAST_PATH_STATS: usize = 64;

impl FileIndex {
    /// Whether `scope` is provably current, at a cost that suits the async thread.
    pub fn is_current(&self, scope: ScopeId) -> bool {
        let Some(scope) = self.scopes.get(&scope) else { return false };
        self.backend.get_delivery() == Delivery::Synchronous
            && scope.polled_directories.is_empty()
            && !scope.is_package_scan_due()
            && scope.linked_files.len() + scope.anchors.len() <= MAX_FAST_PATH_STATS
            && !self.backend.has_queued_events()
            && scope.anchors.iter().all(|anchor| !self.was_replaced(anchor))
            && scope.linked_files.iter().all(|path| match self.get_entry(path) {
                Some(Entry::File { observed, .. }) => observed.is_current(path),
                _ => !path.exists(),
            })
    }

    pub fn has_queued_events(&self) -> bool {
        self.backend.has_queued_events()
    }

    /// Applies the events of all scopes, and polls the paths of `scope` that give no events.
    pub fn synchronize(&mut self, scope: Option<ScopeId>) {
        self.pass += 1;
        let (events, mut applied) = (self.backend.read_events(), HashSet::new());
        for event in events.iter().filter(|&event| applied.insert(event)) {
            self.apply_event(event);
        }
        if let Some(scope) = scope {
            self.poll_scope(scope);
        }
        self.refresh_roots();
        self.update_anchors();
    }

    fn apply_event(&mut self, event: &Event) {
        match event {
            Event::Overflow => {
                for path in self.directories.keys().cloned().collect::<Vec<_>>() {
                    // A replaced directory may have reused the inode number.
                    self.renew_watch(&path);
                    self.scan_directory(&path);
                }
            }
            Event::WatchInvalidated(watch) => {
                // A deleted directory's own event precedes its parent's. Once its views are gone, its
                // deletion would not be reported.
                self.get_paths(*watch).iter().for_each(|path| self.refresh_path(path));
                self.get_paths(*watch).iter().for_each(|path| self.reload_directory(path));
            }
            Event::ScanRequested(watch) => {
                self.get_paths(*watch).iter().for_each(|path| self.scan_directory(path));
            }
            Event::EntryRemoved(watch, name) => {
                for path in self.get_paths(*watch) {
                    self.report_removal(&path, name);
                    self.refresh_entry(&path, name, true);
                }
            }
            Event::EntryChanged(watch, name) => {
                self.get_paths(*watch).iter().for_each(|path| self.refresh_entry(path, name, true));
            }
        }
    }

    fn poll_scope(&mut self, scope: ScopeId) {
        let directories = match self.backend.get_delivery().is_ordered() {
            true => self.get_scope(scope).polled_directories.iter().cloned().collect(),
            false => self.list_directories(scope, |kind| kind != DirectoryKind::PackageContent),
        };
        directories.iter().for_each(|path| self.scan_directory(path));
        self.poll_packages(scope);
        for file in self.get_scope(scope).linked_files.clone() {
            self.refresh_path(&file);
        }
    }

    fn refresh_path(&mut self, path: &Path) {
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            self.refresh_entry(parent, name, false);
        }
    }

    /// Finds the roots that were created, deleted or replaced; their parents may not be watched.
    pub(super) fn refresh_roots(&mut self) {
        let mut roots: Vec<(PathBuf, ScopeId)> = Vec::new();
        for (id, scope) in &self.scopes {
            roots.extend(scope.roots.keys().map(|root| (root.clone(), *id)));
        }
        roots.sort_by(|left, right| left.0.cmp(&right.0));
        for group in roots.chunk_by(|left, right| left.0 == right.0) {
            let root = &group[0].0;
            if self.was_replaced(root) {
                self.reload_directory(root);
            }
            for (_, scope) in group {
                if self.get_view(*scope, root).is_none() {
                    self.add_view(*scope, root, None);
                }
            }
        }
    }

    pub(super) fn update_anchors(&mut self) {
        for id in self.scopes.keys().copied().collect::<Vec<_>>() {
            let roots = self.scopes[&id].roots.keys();
            let anchors: BTreeSet<_> = roots.map(|root| self.find_anchor(root).into()).collect();
            self.get_scope(id).anchors = anchors;
        }
    }

    /// Returns the highest ancestor from which every directory down to `root` is watched. Replacing
    /// anything below that ancestor gives an event, so one `stat` of it validates all its roots.
    fn find_anchor<'a>(&self, root: &'a Path) -> &'a Path {
        let mut anchor = root;
        while let Some(parent) = anchor.parent()
            && let Some(directory) = self.directories.get(parent)
        {
            let is_symlink = matches!(
                self.get_entry(anchor),
                Some(Entry::Directory { is_symlink: true, .. } | Entry::DanglingSymlink)
            );
            if is_symlink || directory.watch.is_none() {
                return root;
            }
            anchor = parent;
        }
        anchor
    }

    #[cfg(test)]
    pub fn list_anchors(&self) -> BTreeSet<PathBuf> {
        self.scopes.values().flat_map(|scope| scope.anchors.clone()).collect()
    }

    fn was_replaced(&self, path: &Path) -> bool {
        read_directory_inode(path) != self.directories.get(path).map(|directory| directory.inode)
    }

    fn get_paths(&self, watch: WatchId) -> Vec<PathBuf> {
        self.paths_by_watch.get(&watch).cloned().unwrap_or_default()
    }
}

//! The directories and files of a watcher's scopes.
//!
//! A directory is scanned and watched once, however many scopes include it. Each of those scopes
//! has a [`View`] of it, which decides the entries that the scope sees and recurses into.
//!
//! An event only names a path. Its state is always read from the disk, so events, the rescan after
//! an overflow and the scan of an unwatched directory share one code path.

mod entries;
mod package_fingerprints;
mod package_watches;
mod synchronize;
mod views;

pub use package_fingerprints::{PackageFingerprint, PackageFingerprints};
pub use package_watches::expire_package_scans;

use super::{
    Change, DirectoryKind,
    backend::{Backend, WatchId},
};
use lspd_base::fs::{ObservedFingerprint, fingerprint::Timestamp};
use package_watches::WatchPermit;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(u64);

impl ScopeId {
    pub fn allocate() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(NEXT_ID.fetch_add(1, Relaxed))
    }
}

pub struct FileIndex {
    backend: Box<dyn Backend>,
    max_watches: usize,
    /// Every directory has at least one view.
    directories: BTreeMap<PathBuf, Directory>,
    /// Symlinks give one watched directory several paths.
    paths_by_watch: HashMap<WatchId, Vec<PathBuf>>,
    /// The directories whose watch only `PackageContent` views use.
    package_watches: BTreeMap<PathBuf, WatchPermit>,
    scopes: HashMap<ScopeId, IndexedScope>,
    /// Counts the calls of `synchronize`.
    pass: u64,
    /// The scope that `include` is extending, and the `since` argument of that call.
    inclusion: Option<(ScopeId, Timestamp)>,
}

#[derive(Default)]
struct IndexedScope {
    /// The directories that were included by name. They need not exist.
    roots: BTreeMap<PathBuf, DirectoryKind>,
    /// The directories whose replacement would replace a root without an event.
    anchors: BTreeSet<PathBuf>,
    /// Directories without a watch, which each barrier scans.
    polled_directories: BTreeSet<PathBuf>,
    /// `PackageContent` directories without a watch, which are scanned once per request.
    polled_package_directories: BTreeSet<PathBuf>,
    /// The scan epoch in which those were last scanned.
    package_scan_epoch: Option<u64>,
    /// Memoised until a package changes.
    package_fingerprints: OnceLock<Arc<PackageFingerprints>>,
    /// Symlinks and hard links: a write through the file's other path gives no event here.
    linked_files: BTreeSet<PathBuf>,
    changes: Vec<(PathBuf, Change)>,
}

struct Directory {
    inode: u64,
    watch: Option<WatchId>,
    entries: HashMap<OsString, Entry>,
    views: Vec<View>,
    /// The value of [`FileIndex::pass`] at its last scan.
    scan_pass: u64,
    /// The scan epoch of its last scan as `PackageContent`.
    package_scan_epoch: Option<u64>,
}

/// How one scope sees one directory.
#[derive(Clone, Copy)]
struct View {
    scope: ScopeId,
    /// The kind that the parent's view assigns by name. `None` for a root that no parent reaches.
    inherited_kind: Option<DirectoryKind>,
    kind: DirectoryKind,
}

#[derive(Clone, Copy)]
enum Entry {
    File { observed: ObservedFingerprint, is_linked: bool },
    Directory { inode: u64, is_symlink: bool },
    DanglingSymlink,
}

impl Directory {
    fn get_view(&self, scope: ScopeId) -> Option<View> {
        self.views.iter().copied().find(|view| view.scope == scope)
    }
}

impl Entry {
    /// Whether it can change without an event in its directory.
    fn is_linked_file(self) -> bool {
        matches!(self, Self::File { is_linked: true, .. } | Self::DanglingSymlink)
    }
}

impl FileIndex {
    pub fn new(backend: Box<dyn Backend>, max_watches: usize) -> Self {
        Self {
            backend,
            max_watches,
            directories: BTreeMap::new(),
            paths_by_watch: HashMap::new(),
            package_watches: BTreeMap::new(),
            scopes: HashMap::new(),
            pass: 0,
            inclusion: None,
        }
    }

    /// Adds `roots` to `scope`. Of the files that this adds, only those that changed at or after
    /// `since` are reported.
    pub fn include(
        &mut self,
        scope: ScopeId,
        roots: &[(PathBuf, DirectoryKind)],
        since: Timestamp,
    ) {
        self.scopes.entry(scope).or_default();
        // Earlier events belong to the views that existed when they occurred.
        self.synchronize(Some(scope));
        self.inclusion = Some((scope, since));
        for (path, kind) in roots.iter().filter(|(_, kind)| *kind != DirectoryKind::Cache) {
            let root_kind = self.get_scope(scope).roots.entry(path.clone()).or_insert(*kind);
            *root_kind = (*kind).max(*root_kind);
            self.add_view(scope, path, None);
        }
        self.inclusion = None;
        self.get_scope(scope).package_fingerprints.take();
        self.refresh_roots();
        self.update_anchors();
    }

    pub fn remove_scope(&mut self, scope: ScopeId) {
        for path in self.list_directories(scope, |_| true) {
            self.detach_view(scope, &path);
        }
        self.scopes.remove(&scope);
        self.update_anchors();
    }

    pub fn take_changes(&mut self, scope: ScopeId) -> Vec<(PathBuf, Change)> {
        let scope = self.scopes.get_mut(&scope);
        scope.map(|scope| std::mem::take(&mut scope.changes)).unwrap_or_default()
    }

    pub fn list_files(&self, scope: ScopeId, filter: impl Fn(&OsStr) -> bool) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (path, directory) in &self.directories {
            let view = directory.get_view(scope).filter(|view| !view.kind.holds_packages());
            let Some(View { kind, .. }) = view else { continue };
            let entries = directory.entries.iter().filter(|(name, entry)| {
                matches!(entry, Entry::File { .. }) && filter(name) && kind.tracks(name)
            });
            files.extend(entries.map(|(name, _)| path.join(name)));
        }
        files
    }

    pub fn covers(&self, scope: ScopeId, file: &Path) -> bool {
        let view = file.parent().and_then(|parent| self.get_view(scope, parent));
        view.zip(file.file_name()).is_some_and(|(view, name)| view.kind.tracks(name))
    }

    pub fn is_source_directory(&self, scope: ScopeId, path: &Path) -> bool {
        self.get_view(scope, path).is_some_and(|view| view.kind == DirectoryKind::Source)
    }

    pub fn count_polled_directories(&self, scope: ScopeId) -> usize {
        self.scopes.get(&scope).map_or(0, |scope| {
            scope.polled_directories.len() + scope.polled_package_directories.len()
        })
    }

    #[cfg(test)]
    pub fn count_watches(&self) -> usize {
        self.paths_by_watch.len()
    }

    fn list_directories(
        &self,
        scope: ScopeId,
        filter: impl Fn(DirectoryKind) -> bool,
    ) -> Vec<PathBuf> {
        let viewed = self
            .directories
            .iter()
            .filter(|(_, it)| it.get_view(scope).is_some_and(|view| filter(view.kind)));
        viewed.map(|(path, _)| path.clone()).collect()
    }

    fn get_scope(&mut self, scope: ScopeId) -> &mut IndexedScope {
        self.scopes.get_mut(&scope).expect("a scope outlives its views")
    }

    fn get_view(&self, scope: ScopeId, path: &Path) -> Option<View> {
        self.directories.get(path)?.get_view(scope)
    }

    fn get_views(&self, path: &Path) -> Vec<View> {
        self.directories.get(path).map(|directory| directory.views.clone()).unwrap_or_default()
    }

    fn get_entry(&self, path: &Path) -> Option<Entry> {
        self.directories.get(path.parent()?)?.entries.get(path.file_name()?).copied()
    }

    /// The `since` argument of `include`, if it is running for `scope`.
    fn get_inclusion_start(&self, scope: ScopeId) -> Option<Timestamp> {
        self.inclusion.filter(|(included, _)| *included == scope).map(|(_, since)| since)
    }

    /// Whether `include`, if it is running, reports `entry` to `scope`.
    fn passes_since_filter(&self, scope: ScopeId, entry: Entry) -> bool {
        self.get_inclusion_start(scope).is_none_or(|since| match entry {
            Entry::File { observed, .. } => {
                observed.fingerprint.is_some_and(|it| it.changed >= since)
            }
            _ => false,
        })
    }
}

/// Returns the inode number of `path` if it is a directory, following symlinks.
fn read_directory_inode(path: &Path) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata(path).ok().filter(|metadata| metadata.is_dir()).map(|it| it.ino())
}

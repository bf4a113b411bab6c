//! The inventory of a directory, valid until one is created or deleted.

use super::{
    discover::{Inventory, build_inventory},
    tracked_files::TrackedPaths,
};
use crate::{
    blocking::run_blocking,
    watch::{
        Change, ChangeKind, DirectoryKind, Subscription, WatchScope, WatchedDependencies,
        WatcherRegistry,
    },
};
use lspd_base::{
    Result,
    fs::{FileDependencies, TrackedFs},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

pub struct FileList {
    /// The files that git tracks or does not ignore, sorted.
    pub files: Arc<[PathBuf]>,
    /// Those of `files` that a check of the directory covers: not hidden, not in a submodule and
    /// not matched by `.ignore`.
    pub checked_files: Arc<[PathBuf]>,
    /// The symlinks that are not ignored and do not lead to a file.
    pub symlinks: Vec<PathBuf>,
    /// The errors for entries that could not be read, and that a check would cover.
    pub skipped: Vec<String>,
    /// The errors for all other entries that could not be listed.
    pub skipped_unchecked: Vec<String>,
    pub scope: Arc<WatchScope>,
    subscription: Arc<Subscription>,
    /// The ignore files outside the directory.
    outer_ignore_files: WatchedDependencies,
}

impl FileList {
    pub(super) async fn new(
        watchers: &Arc<WatcherRegistry>,
        directory: &Path,
        tracked: Arc<TrackedPaths>,
    ) -> Result<Self> {
        let scope = watchers.watch(directory, DirectoryKind::Source).await;
        let subscription = scope.subscribe(|path, change| {
            !change.in_packages && (change.kind != ChangeKind::Changed || is_ignore_file(path))
        });
        let (watchers, directory) = (watchers.clone(), directory.to_owned());
        run_blocking(move || {
            let outer_ignore_files = watchers.track(get_outer_ignore_files(&directory));
            let Inventory { checked, unchecked, symlinks } = build_inventory(&directory, &tracked)?;
            let mut files = unchecked.files;
            files.extend_from_slice(&checked.files);
            files.sort();
            Ok(Self {
                files: files.into(),
                checked_files: checked.files.into(),
                symlinks,
                skipped: checked.skipped,
                skipped_unchecked: unchecked.skipped,
                scope,
                subscription,
                outer_ignore_files,
            })
        })
        .await
    }

    pub(super) fn has_same_entries(&self, other: &Self) -> bool {
        self.symlinks == other.symlinks
            && (&self.files, &self.checked_files, &self.skipped, &self.skipped_unchecked)
                == (&other.files, &other.checked_files, &other.skipped, &other.skipped_unchecked)
    }

    /// Whether the list is valid for the tracked paths that it was built from.
    pub(super) async fn is_current(&self) -> bool {
        // Saving by rename creates and deletes a temporary file, which leaves the list unchanged.
        let is_transient = |(path, change): (&PathBuf, &Change)| {
            let existed = change.previous_mtime.is_some();
            !change.is_dir
                && !is_ignore_file(path)
                && existed == (change.kind != ChangeKind::Deleted)
        };
        self.scope.barrier().await;
        self.skipped.is_empty()
            && self.skipped_unchecked.is_empty()
            && self.outer_ignore_files.is_current()
            && self
                .subscription
                .peek(|batch| !batch.has_overflowed && batch.changes.iter().all(is_transient))
    }
}

fn is_ignore_file(path: &Path) -> bool {
    IGNORE_FILES.iter().any(|name| path.ends_with(name))
}

fn get_outer_ignore_files(directory: &Path) -> FileDependencies {
    let mut tracked_fs = TrackedFs::default();
    let in_ancestors = directory
        .ancestors()
        .skip(1)
        .flat_map(|ancestor| IGNORE_FILES.map(|name| ancestor.join(name)));
    let excludes = directory.ancestors().map(|ancestor| {
        let own = lspd_base::git::read_linked_git_dir(ancestor).unwrap_or(ancestor.join(".git"));
        let common =
            lspd_base::git::read_pointer_file(&own.join("commondir"), "").unwrap_or_default();
        lspd_base::paths::normalize(&own.join(common)).join("info/exclude")
    });
    for file in in_ancestors.chain(excludes).chain(ignore::gitignore::gitconfig_excludes_path()) {
        tracked_fs.get_fingerprint(&file);
    }
    tracked_fs.into_dependencies()
}

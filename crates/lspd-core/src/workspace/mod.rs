//! A directory's files and their identifiers, recomputed only when the watcher reports a change.

mod discover;
mod file_list;
mod identifier_index;
mod shadow_checkout;
mod snapshot;
mod syntax_cache;
#[cfg(test)]
mod tests;
mod tracked_files;
mod workspace_dependents;

pub use discover::{discover_files, is_in_cache_directory};
pub use file_list::FileList;
pub use identifier_index::IdentifierIndex;
pub use shadow_checkout::write_if_changed;
pub use snapshot::{Content, Snapshot, read_blobs};
pub use workspace_dependents::WorkspaceDependents;

use crate::{
    blocking::run_blocking,
    storage::{Cache, locks::KeyedLocks},
    watch::WatcherRegistry,
};
use lspd_base::Result;
use lspd_config::Config;
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};
use tracked_files::TrackedFiles;

const MAX_WORKSPACES: usize = 32;

pub struct Workspaces {
    pub watchers: Arc<WatcherRegistry>,
    /// A checkout has one shadow checkout, which holds one snapshot at a time.
    shadow_locks: KeyedLocks,
    pub syntax: syntax_cache::SyntaxCache,
    by_directory: Cache<PathBuf, Arc<Workspace>, MAX_WORKSPACES>,
}

#[derive(Default)]
struct Workspace {
    files: tokio::sync::Mutex<Option<(Arc<FileList>, Arc<TrackedFiles>)>>,
    identifiers: Arc<tokio::sync::Mutex<Option<IdentifierIndex>>>,
    is_indexed: AtomicBool,
    shadow_manifest: Arc<shadow_checkout::Manifest>,
    last_used: Mutex<Option<Instant>>,
}

impl Workspaces {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        Self {
            watchers,
            shadow_locks: KeyedLocks::default(),
            syntax: Default::default(),
            by_directory: Cache::default(),
        }
    }

    /// The files below `directory`, as they are on disk now.
    pub async fn list_files(&self, directory: &Path) -> Result<Arc<FileList>> {
        discover::ensure_project(directory)?;
        let workspace = self.get_workspace(directory);
        let mut cached = workspace.files.lock().await;
        let tracked = match &*cached {
            Some((_, tracked)) if tracked.is_current() => tracked.clone(),
            _ => Arc::new(TrackedFiles::list(&self.watchers, directory).await),
        };
        let current = match &*cached {
            Some((files, previous)) if files.is_current().await => Some((files, &previous.paths)),
            _ => None,
        };
        // Most writes of git's index change no entry, and must not invalidate what depends on the
        // list.
        let files = match current {
            Some((files, paths)) if *paths == tracked.paths => files.clone(),
            _ => {
                let rebuilt =
                    FileList::new(&self.watchers, directory, tracked.paths.clone()).await?;
                let unchanged = current.filter(|(files, _)| files.has_same_entries(&rebuilt));
                unchanged.map_or_else(|| Arc::new(rebuilt), |(files, _)| files.clone())
            }
        };
        *cached = Some((files.clone(), tracked));
        Ok(files)
    }

    /// Runs `query` on the index of the sources below `directory`, as they are on disk now.
    pub async fn with_identifier_index<T>(
        &self,
        config: &Config,
        directory: &Path,
        query: impl FnOnce(&IdentifierIndex) -> T,
    ) -> Result<T> {
        let workspace = self.get_workspace(directory);
        let mut cached = workspace.identifiers.clone().lock_owned().await;
        let files = self.list_files(directory).await?;
        cached.take_if(|index| !index.is_for(&config.servers));
        let index =
            cached.get_or_insert_with(|| IdentifierIndex::new(&files, config.servers.clone()));
        if !index.is_current(&files).await {
            // The task owns the lock, so its work is kept if the request is cancelled.
            cached = run_blocking(move || {
                cached.iter_mut().for_each(|index| index.apply_pending_changes(files.clone()));
                cached
            })
            .await;
        }
        workspace.is_indexed.store(true, Relaxed);
        Ok(query(cached.as_ref().expect("it was inserted above")))
    }

    /// Whether a query of the index of `directory` needs no wait for all of its files to be read.
    pub fn has_identifier_index(&self, directory: &Path) -> bool {
        self.get_workspace(directory).is_indexed.load(Relaxed)
    }

    pub fn evict_unused(&self, timeout: Duration) {
        let is_recent = |time: Instant| time.elapsed() < timeout;
        self.by_directory.retain(|directory, workspace| {
            workspace.last_used.lock().is_some_and(is_recent) && directory.is_dir()
        });
        if self.by_directory.is_empty() {
            self.syntax.clear();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_directory.is_empty()
    }

    fn get_workspace(&self, directory: &Path) -> Arc<Workspace> {
        let workspace = self.by_directory.get_or_insert_default(directory.to_owned(), 1);
        *workspace.last_used.lock() = Some(Instant::now());
        workspace
    }
}

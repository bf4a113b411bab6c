//! The files that git tracks below a directory, including those in submodules.

use crate::{
    blocking::run_blocking,
    git::{EntryKind, Repository},
    watch::{WatchedDependencies, WatcherRegistry},
};
use lspd_base::fs::TrackedFs;
use lspd_config::{executables::get_tool_search_path, trust::Trust};
use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Default, PartialEq, Eq)]
pub(super) struct TrackedPaths {
    /// They need not exist on disk.
    pub files: Vec<PathBuf>,
    /// The submodules that are checked out.
    pub submodules: BTreeSet<PathBuf>,
    /// The error for each repository that git could not list.
    pub errors: Vec<String>,
}

pub(super) struct TrackedFiles {
    pub paths: Arc<TrackedPaths>,
    /// For each repository, its index and the files that locate it.
    dependencies: Vec<WatchedDependencies>,
}

impl TrackedFiles {
    pub async fn list(watchers: &Arc<WatcherRegistry>, directory: &Path) -> Self {
        let owned_directory = directory.to_owned();
        let mut pending =
            Vec::from_iter(run_blocking(move || find_repository(&owned_directory)).await);
        let (mut paths, mut dependencies) = (TrackedPaths::default(), Vec::new());
        while let Some(repository) = pending.pop() {
            let (watchers, owned) = (watchers.clone(), repository.clone());
            let (watched, has_index, declared_submodules) = run_blocking(move || {
                let mut tracked_fs = TrackedFs::default();
                let has_index = owned.has_index(&mut tracked_fs);
                let submodules = owned.list_declared_submodules(&mut tracked_fs);
                (watchers.track(tracked_fs.into_dependencies()), has_index, submodules)
            })
            .await;
            dependencies.push(watched);
            if !has_index {
                continue;
            }
            if !directory.starts_with(&repository.checkout) {
                paths.submodules.insert(repository.checkout.clone());
            }
            match repository.list_index(directory).await {
                Ok(entries) => {
                    for (path, entry) in entries {
                        if entry.kind != EntryKind::Submodule {
                            paths.files.push(path);
                        } else if declared_submodules.contains(&path) {
                            pending.push(repository.get_submodule(path));
                        }
                    }
                }
                Err(error) => paths.errors.push(format!(
                    "ignored files that git tracks in {}: {error}",
                    repository.checkout.display()
                )),
            }
        }
        Self { paths: Arc::new(paths), dependencies }
    }

    pub fn is_current(&self) -> bool {
        self.paths.errors.is_empty()
            && self.dependencies.iter().all(WatchedDependencies::is_current)
    }
}

/// All clients share the file list, so git comes from the daemon's `PATH`, and never from the
/// project. Blocking.
fn find_repository(directory: &Path) -> Option<Repository> {
    let checkout = TrackedFs::default().find_checkout(directory)?;
    let environment = env::var("PATH").map(|path| ("PATH".to_owned(), path)).into_iter().collect();
    Repository::open(&checkout, get_tool_search_path(&Trust::default(), &checkout, &environment))
}

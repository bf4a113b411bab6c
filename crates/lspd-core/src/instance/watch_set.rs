//! The directories that are watched for one server.

use crate::{
    blocking::run_blocking,
    lsp::Client,
    routing::LaunchConfig,
    watch::{Change, ChangeKind, DirectoryKind, Subscription, WatchScope, WatcherRegistry},
};
use lspd_api::limits::{MAX_CONFIG_BYTES, MAX_SERVER_MESSAGE_BYTES};
use lspd_base::{
    fs::fingerprint::{self, Timestamp},
    hash::stable_hash,
    paths::{self, find_packages_dir},
    text,
};
use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    path::{Path, PathBuf},
    sync::Arc,
};

const CLOCK_TICK_NANOS: Timestamp = 10_000_000;

pub struct WatchSet {
    pub subscription: Arc<Subscription>,
    created_at: Timestamp,
    /// The content hash of each project file when the server started. Package managers and git
    /// often rewrite them unchanged, which needs no restart.
    pub(super) project_file_hashes: parking_lot::Mutex<HashMap<PathBuf, u64>>,
    /// How many of the server's registered base directories have been processed.
    processed_base_count: tokio::sync::Mutex<usize>,
}

impl WatchSet {
    pub async fn new(watchers: &WatcherRegistry, launch: &Arc<LaunchConfig>) -> Self {
        let (root, spec) = (&launch.root, launch.spec.clone());
        let kind = if root.is_single_file { DirectoryKind::Shallow } else { DirectoryKind::Source };
        let scope = watchers.watch(&root.dir, kind).await;
        // Configs such as `tsconfig.base.json`, and hoisted packages, are in ancestors of the root.
        let ancestors = root
            .dir
            .ancestors()
            .skip(1)
            .take_while(|directory| directory.starts_with(&root.project));
        let extra_directories = ancestors
            .map(|directory| (directory.to_owned(), DirectoryKind::Shallow))
            .chain(launch.extra_watch_dirs.clone());
        scope.add_directories(extra_directories.collect(), Timestamp::MAX).await;

        let created_at = fingerprint::now();
        let subscription = scope.subscribe(move |path: &Path, change: &Change| {
            let is_hidden =
                || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            match find_packages_dir(path).filter(|_| change.in_packages) {
                // Packages also write logs and data files of their own while they run.
                Some(directory) => {
                    spec.package_dirs.iter().any(|name| directory.ends_with(name))
                        && (change.kind != ChangeKind::Changed
                            || path.parent() == Some(directory)
                            || spec.is_input(path))
                }
                None if change.is_dir => !is_hidden(),
                None => change.affects_input(spec.as_ref(), path),
            }
        });
        let mut project_files = HashMap::new();
        let mut external_directories = BTreeSet::new();
        // A directory that a project file references may have project files of its own.
        loop {
            let (task_scope, launch, hashes) = (scope.clone(), launch.clone(), project_files);
            let referenced;
            (project_files, referenced) =
                run_blocking(move || read_project_files(&task_scope, &launch, hashes)).await;
            let new_directories: Vec<_> = referenced
                .into_iter()
                .filter(|directory| external_directories.insert(directory.clone()))
                .collect();
            if new_directories.is_empty() {
                break;
            }
            scope.add_directories(new_directories, Timestamp::MAX).await;
        }
        Self {
            subscription,
            created_at,
            project_file_hashes: project_files.into(),
            processed_base_count: 0.into(),
        }
    }

    /// Also watches the directories outside the root for which the server has registered watchers.
    pub(super) async fn watch_registered_directories(
        &self,
        client: &Client,
        launch: &LaunchConfig,
    ) {
        let mut processed_count = self.processed_base_count.lock().await;
        let new_bases =
            client.state.borrow().watchers.base_directories[*processed_count..].to_vec();
        if new_bases.is_empty() {
            return;
        }
        let classify = |base: &PathBuf| match find_packages_dir(base) {
            _ if base.starts_with(&launch.root.dir) || paths::is_shared_directory(base) => None,
            Some(packages) => Some((packages.to_owned(), DirectoryKind::Packages)),
            // An interpreter's prefix is registered along with its packages.
            None if new_bases.iter().any(|other| {
                other.starts_with(base) && launch.spec.is_dependency(&other.join("_"))
            }) =>
            {
                None
            }
            None if launch.root.dir.starts_with(base)
                && !base.starts_with(&launch.root.project) =>
            {
                None
            }
            None => Some((base.clone(), DirectoryKind::Source)),
        };
        // File timestamps lag the system clock by up to one tick.
        let since = self.created_at - CLOCK_TICK_NANOS;
        self.subscription
            .scope
            .add_directories(new_bases.iter().filter_map(classify).collect(), since)
            .await;
        *processed_count += new_bases.len();
    }
}

pub(super) fn hash_content(path: &Path) -> Option<u64> {
    text::read_bytes(path, MAX_SERVER_MESSAGE_BYTES).ok().map(|bytes| stable_hash(&bytes))
}

/// Adds the missing project files to `hashes`. Also returns the directories outside the root that
/// they reference: a path dependency, a `replace`, a project reference, an extra import path.
fn read_project_files(
    scope: &WatchScope,
    launch: &LaunchConfig,
    mut hashes: HashMap<PathBuf, u64>,
) -> (HashMap<PathBuf, u64>, Vec<(PathBuf, DirectoryKind)>) {
    let (spec, mut referenced) = (&launch.spec, Vec::new());
    let files = scope.list_files(|name| {
        spec.get_language_by_name(name).is_none() || spec.project_files.matches(name.as_ref())
    });
    for file in files.into_iter().filter(|file| spec.project_files.matches(file)) {
        let Entry::Vacant(entry) = hashes.entry(file.clone()) else { continue };
        let Ok(bytes) = text::read_bytes(&file, MAX_SERVER_MESSAGE_BYTES) else { continue };
        entry.insert(stable_hash(&bytes));
        if bytes.len() <= MAX_CONFIG_BYTES && !launch.root.is_single_file {
            let text = String::from_utf8_lossy(&bytes);
            let tokens = text
                .split(|character: char| character.is_whitespace() || "\"'".contains(character));
            let paths = tokens
                .map(|token| token.trim_start_matches("file:"))
                .filter(|token| token.starts_with("../") || token.starts_with('/'));
            referenced
                .extend(paths.filter_map(|path| resolve_external_directory(launch, &file, path)));
        }
    }
    (hashes, referenced)
}

fn resolve_external_directory(
    launch: &LaunchConfig,
    project_file: &Path,
    path: &str,
) -> Option<(PathBuf, DirectoryKind)> {
    let literal_prefix = path.split('*').next()?;
    let path = std::fs::canonicalize(project_file.with_file_name(literal_prefix)).ok()?;
    let (directory, kind) = if path.is_dir() {
        (path, DirectoryKind::Source)
    } else {
        (path.parent()?.to_owned(), DirectoryKind::Shallow)
    };
    let root = &launch.root;
    // An absolute path this short is a system directory, or not a path.
    let is_system = literal_prefix.starts_with('/') && directory.iter().count() <= 3;
    let is_user_code = !paths::is_shared_directory(&directory)
        && !is_system
        && !launch.is_dependency(&directory.join("_"));
    let contains_other_projects = root.dir.starts_with(&directory)
        && !directory.starts_with(&root.project)
        && kind == DirectoryKind::Source;
    (is_user_code && !contains_other_projects && !directory.starts_with(&root.dir))
        .then_some((directory, kind))
}

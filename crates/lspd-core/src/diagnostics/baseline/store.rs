//! The diagnostics of base snapshots, in memory and in the cache directory.
//!
//! A baseline's file has one JSON line for each checked file, and the last line for a path counts.

use super::Results;
use crate::{
    blocking::run_blocking,
    diagnostics::impact::{Hovers, TypeId},
    storage::{Cache, gc},
};
use lspd_api::Diagnostic;
use lspd_base::dirs;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::Mutex as AsyncMutex;

const MAX_LOADED_BASELINES: usize = 16;
const MAX_HOVERS: usize = 8192;
const MAX_RECHECKS: usize = 16;
/// For one checkout. The oldest are removed first.
const MAX_STORED_FILES: usize = 128;

#[derive(Default)]
pub struct BaselineStore(Cache<PathBuf, Arc<Baseline>, MAX_LOADED_BASELINES>);

pub struct Baseline {
    checkout: PathBuf,
    storage_path: PathBuf,
    entries: Mutex<HashMap<PathBuf, Arc<BaselineEntry>>>,
    /// By type and environment hash. They are only in memory.
    pub hovers: Cache<(TypeId, u64), Hovers, MAX_HOVERS>,
    /// By the state of the working tree. Each is locked while it runs.
    pub rechecks: Cache<u64, Arc<AsyncMutex<Option<[Results; 2]>>>, MAX_RECHECKS>,
}

#[derive(Serialize, Deserialize)]
pub struct BaselineEntry {
    pub path: PathBuf,
    /// Identifies the installed packages and the sources outside the checkout.
    pub environment_hash: u64,
    /// The checker's config leaves the file out.
    pub is_excluded: bool,
    pub items: Vec<Diagnostic>,
    /// The server could not show that it had finished, so the entry is not written to disk.
    #[serde(skip)]
    pub is_unproven: bool,
}

pub fn get_storage_path(checkout: &Path, name: &str) -> PathBuf {
    dirs::get_scratch_dir("baselines", checkout).join(name)
}

/// Precedes each write to a [`get_storage_path`]. Blocking.
pub fn prepare_storage(checkout: &Path) {
    let directory = get_storage_path(checkout, "");
    gc::mark_used(&directory.components().collect::<PathBuf>(), checkout);
    _ = fs::create_dir_all(&directory);
    let mut files: Vec<_> = fs::read_dir(directory).into_iter().flatten().flatten().collect();
    if let Some(excess_count) = files.len().checked_sub(MAX_STORED_FILES) {
        files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
        files[..excess_count].iter().for_each(|file| _ = fs::remove_file(file.path()));
    }
}

impl BaselineStore {
    /// `key` identifies the snapshot's content and the server.
    pub async fn open(&self, checkout: &Path, key: u64) -> Arc<Baseline> {
        let storage_path = get_storage_path(checkout, &format!("{key:016x}.jsonl"));
        if let Some(baseline) = self.0.get(&storage_path) {
            return baseline;
        }
        let checkout = checkout.to_owned();
        let baseline = run_blocking(move || {
            let content = fs::read(&storage_path).unwrap_or_default();
            // An interrupted write leaves a line that does not parse.
            let lines = content.split(|byte| *byte == b'\n');
            let entries =
                lines.filter_map(|line| serde_json::from_slice::<BaselineEntry>(line).ok());
            let entries = entries.map(|entry| (entry.path.clone(), Arc::new(entry))).collect();
            let (entries, hovers) = (Mutex::new(entries), Cache::default());
            Arc::new(Baseline {
                checkout,
                storage_path,
                entries,
                hovers,
                rechecks: Cache::default(),
            })
        })
        .await;
        self.0.insert(baseline.storage_path.clone(), baseline.clone());
        baseline
    }

    pub fn clear_memory(&self) {
        self.0.clear();
    }
}

impl Baseline {
    pub fn get(&self, path: &Path) -> Option<Arc<BaselineEntry>> {
        self.entries.lock().get(path).cloned()
    }

    pub async fn insert(self: &Arc<Self>, entries: Vec<Arc<BaselineEntry>>) {
        if entries.is_empty() {
            return;
        }
        self.entries.lock().extend(entries.iter().map(|entry| (entry.path.clone(), entry.clone())));
        let baseline = self.clone();
        run_blocking(move || {
            let proven = entries.iter().filter(|entry| !entry.is_unproven);
            let lines = proven.filter_map(|entry| serde_json::to_string(&**entry).ok());
            let content: String = lines.flat_map(|line| ["\n".to_owned(), line]).collect();
            prepare_storage(&baseline.checkout);
            let file = fs::File::options().create(true).append(true).open(&baseline.storage_path);
            _ = file.and_then(|mut file| file.write_all(content.as_bytes()));
        })
        .await;
    }
}

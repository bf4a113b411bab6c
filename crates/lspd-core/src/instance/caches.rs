//! Results derived from one server process, which are dropped with it.

use super::FileDiagnostics;
use crate::{storage::Cache, watch::WatchRevision};
use lspd_api::limits::MAX_FILES_PER_CHECK;
use lspd_syntax::{module_summary::ModuleSummary, outline::Outline};
use parking_lot::Mutex;
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};
use tokio::task::AbortHandle;

const MAX_OUTLINE_NODES: usize = 50_000;
const MAX_DIAGNOSED_FILES: usize = 2 * MAX_FILES_PER_CHECK;

pub type ModuleSummaries = BTreeMap<PathBuf, Arc<ModuleSummary>>;

#[derive(Default)]
pub struct InstanceCaches {
    pub outlines: Cache<PathBuf, CachedOutline, MAX_OUTLINE_NODES>,
    /// The diagnostics of files on disk, each valid at its revision.
    pub diagnostics: Cache<PathBuf, CachedDiagnostics, MAX_DIAGNOSED_FILES>,
    /// The summaries of all sources at one revision.
    pub module_summaries: Arc<tokio::sync::Mutex<Option<(WatchRevision, ModuleSummaries)>>>,

    /// The task that refills `diagnostics` after an edit.
    pub prefetch_task: Mutex<Option<AbortHandle>>,
}

#[derive(Clone)]
pub struct CachedOutline {
    pub revision: WatchRevision,
    /// The hash of the text, for a file that the watcher does not cover.
    pub content_hash: Option<u64>,
    pub outline: Arc<Outline>,
}

#[derive(Clone)]
pub struct CachedDiagnostics {
    pub revision: WatchRevision,
    /// The server gave them at an earlier revision, and impact analysis found them still valid.
    pub is_inferred: bool,
    pub diagnostics: Arc<FileDiagnostics>,
}

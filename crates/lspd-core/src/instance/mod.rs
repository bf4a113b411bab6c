//! One running language server. A [`ServerGuard`] proves that it is synchronised with the disk.

mod adapter;
mod caches;
mod documents;
mod file_diagnostics;
mod file_sync;
mod guard;
mod handshake;
mod history;
mod notifications;
mod overlay;
mod preemption;
mod readiness;
mod response_cache;
#[cfg(test)]
mod tests;
mod watch_set;

pub use adapter::{DiskChecker, ServerAdapter};
pub use caches::{CachedDiagnostics, CachedOutline, ModuleSummaries};
pub use documents::Documents;
pub use file_diagnostics::{DiagnosticsByFile, FileDiagnostics, IncompleteReason, RawDiagnostics};
pub use guard::{CONTENT_MODIFIED, ServerGuard};
pub use handshake::initialize;
pub use notifications::connect_client;
pub use overlay::Overlay;
pub use preemption::{Priority, run_preemptible};
pub use watch_set::WatchSet;

use crate::{
    lsp::Client,
    routing::LaunchConfig,
    watch::{Subscription, WatchRevision},
};
use caches::InstanceCaches;
use history::History;
use lspd_base::text::{PositionCodec, PositionEncoding};
use parking_lot::Mutex;
use preemption::LockHolders;
use response_cache::ResponseCache;
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::{RwLock, watch};

pub struct ServerInstance {
    pub launch: Arc<LaunchConfig>,
    pub client: Arc<Client>,
    pub adapter: Arc<dyn ServerAdapter>,
    pub capabilities: Value,
    pub codec: PositionCodec,
    /// Why each of the launch's programs before the running one failed to start.
    pub start_failures: Vec<String>,
    pub caches: InstanceCaches,
    watch_set: WatchSet,
    /// The overlay that the server sees. Requests share this lock; synchronising is exclusive.
    overlay: Arc<RwLock<Overlay>>,
    /// Taken before the exclusive lock, so that requests after one change synchronise only once.
    sync_queue: tokio::sync::Mutex<()>,
    /// Exclusive only while a thread synchronises, whereas `overlay` also waits for requests.
    sync_pause: Arc<RwLock<()>>,
    holders: LockHolders,
    /// Commands run one at a time, because `workspace/applyEdit` does not name its command.
    command_lock: tokio::sync::Mutex<()>,
    /// Locked only by holders of `overlay`, so that a synchronising thread blocks no task.
    documents: Mutex<Documents>,
    history: Mutex<History>,
    responses: ResponseCache,
    /// Changed files that the server was notified of, and may not have loaded yet.
    unverified: Mutex<BTreeSet<PathBuf>>,
    outdated: watch::Sender<Option<String>>,
}

impl ServerInstance {
    pub fn new(
        launch: Arc<LaunchConfig>,
        client: Arc<Client>,
        adapter: Arc<dyn ServerAdapter>,
        capabilities: Value,
        watch_set: WatchSet,
        start_failures: Vec<String>,
    ) -> Arc<Self> {
        let encoding = PositionEncoding::from_name(capabilities["positionEncoding"].as_str());
        Arc::new(Self {
            codec: PositionCodec { encoding, line_breaks: launch.spec.line_breaks.clone() },
            documents: Mutex::new(Documents::new(
                client.clone(),
                launch.spec.clone(),
                adapter.clone(),
            )),
            launch,
            client,
            adapter,
            capabilities,
            start_failures,
            watch_set,
            caches: InstanceCaches::default(),
            overlay: Arc::default(),
            sync_queue: Default::default(),
            sync_pause: Arc::default(),
            holders: LockHolders::default(),
            command_lock: Default::default(),
            history: Mutex::default(),
            responses: ResponseCache::default(),
            unverified: Mutex::default(),
            outdated: watch::Sender::new(None),
        })
    }

    pub fn id(&self) -> &str {
        &self.launch.spec.id
    }

    /// The changes on disk that the server has not been notified of.
    pub fn subscription(&self) -> &Arc<Subscription> {
        &self.watch_set.subscription
    }

    /// Whether it has `capability`, such as `renameProvider`, or has registered `method`.
    pub fn supports(&self, capability: &str, method: &str) -> bool {
        !matches!(
            lspd_base::json::get_nested(&self.capabilities, capability),
            Value::Null | Value::Bool(false)
        ) || self.client.state.borrow().has_registered(method)
    }

    pub fn is_usable(&self) -> bool {
        self.outdated.borrow().is_none() && !self.client.is_closed()
    }

    /// Returns the reason, once this process can no longer be synchronised.
    pub async fn wait_until_outdated(&self) -> String {
        let mut outdated = self.outdated.subscribe();
        let reason = outdated.wait_for(Option::is_some).await;
        reason.ok().and_then(|reason| reason.clone()).unwrap_or_default()
    }

    /// The revision of the last change that the server was notified of.
    pub fn get_revision(&self) -> WatchRevision {
        self.history.lock().revision
    }

    /// The files that changed after `revision`, or `None` if the history is too short to tell.
    pub fn list_changes_since(&self, revision: WatchRevision) -> Option<Vec<PathBuf>> {
        self.history.lock().list_changes_since(revision)
    }

    pub fn is_file_unchanged_since(&self, path: &Path, revision: WatchRevision) -> bool {
        self.history.lock().is_file_unchanged_since(path, revision)
    }

    /// Whether a file or directory was created or deleted after `revision`.
    pub fn has_structural_change_since(&self, revision: WatchRevision) -> bool {
        self.history.lock().last_structural_change > revision
    }
}

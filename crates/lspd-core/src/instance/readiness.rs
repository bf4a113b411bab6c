//! Waiting until a server has processed the notifications that it was sent.

use super::{Overlay, ServerGuard, ServerInstance};
use crate::{
    lsp::{
        PublishedDiagnostics, ServerState,
        protocol::{DocumentParams, DocumentSymbols},
    },
    watch::ChangeKind,
};
use lspd_base::Result;
use lspd_config::catalog::{FileSyncStrategy, ReadinessSignal};
use std::{path::Path, sync::Arc, time::Duration};

/// The delay between attempts where a server has no event to wait for.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_millis(2);

impl ServerInstance {
    /// Whether the server has loaded the whole project, so that a search is complete.
    fn is_indexed(&self, state: &ServerState) -> bool {
        let is_single_file = self.launch.root.is_single_file;
        match self.launch.spec.readiness {
            ReadinessSignal::Always => true,
            ReadinessSignal::Idle => state.is_idle(),
            ReadinessSignal::Indexed => state.has_finished_work && state.is_idle(),
            ReadinessSignal::Logged(_) => state.has_signalled_ready || is_single_file,
            ReadinessSignal::Quiescent => state.has_signalled_ready,
            ReadinessSignal::Registered => state.has_registrations() || is_single_file,
        }
    }

    pub fn is_indexing(&self) -> bool {
        let state = self.client.state.borrow();
        // Such a server starts to index only when the first file is opened.
        let has_started = self.launch.spec.readiness != ReadinessSignal::Indexed
            || state.get_activity().is_some();
        has_started && !self.is_indexed(&state)
    }

    /// This can take minutes, so avoid holding a guard meanwhile.
    pub async fn wait_until_indexed(&self) -> Result<()> {
        self.client.wait_until(|state| self.is_indexed(state).then_some(())).await
    }

    /// Opens `file` first, for servers that start to index only then.
    pub async fn start_and_wait_for_index(self: &Arc<Self>, file: &Path) -> Result<()> {
        if !self.is_indexed(&self.client.state.borrow()) {
            self.acquire(&Overlay::EMPTY).await?.open(file).await?;
            self.wait_until_indexed().await?;
            self.responses.clear();
        }
        Ok(())
    }
}

impl ServerGuard {
    /// Precedes every request. Most servers process messages in order, and need no wait.
    pub(super) async fn wait_until_changes_loaded(&self) -> Result<()> {
        let server = &self.server;
        if server.launch.spec.readiness == ReadinessSignal::Quiescent {
            server.wait_until_indexed().await?;
        }
        loop {
            let Some(path) = server.unverified.lock().first().cloned() else { return Ok(()) };
            if self.has_loaded(&path).await? {
                server.unverified.lock().remove(&path);
            } else {
                // The file may have changed again since the event that the server is processing.
                server.send_file_events(&[(path, ChangeKind::Changed)]);
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
        }
    }

    async fn has_loaded(&self, path: &Path) -> Result<bool> {
        let server = &self.server;
        match (server.launch.spec.file_sync, self.get_open_text(path).is_some()) {
            (FileSyncStrategy::Outline, true) => server
                .client
                .request::<DocumentSymbols>(&DocumentParams::new(path))
                .await
                .map(|_| true),
            (FileSyncStrategy::Verify, false) => server.adapter.has_loaded(server, path).await,
            _ => Ok(true),
        }
    }

    /// The first diagnostics that the server pushes for the current state of an open file. With
    /// `requires_version`, a push without a version does not count.
    pub async fn wait_for_push(
        &self,
        path: &Path,
        requires_version: bool,
    ) -> Result<PublishedDiagnostics> {
        let version = self.server.documents.lock().resend_if_stale(path);
        let is_current = |published: &PublishedDiagnostics| {
            published.version >= version || !requires_version && published.version.is_none()
        };
        self.server
            .client
            .wait_until(|state| state.published.get(path)?.clone().filter(is_current))
            .await
    }

    /// Waits until the server has pushed diagnostics for the last version of every open document.
    pub async fn wait_for_all_pushes(&self) -> Result<()> {
        let versions = self.server.documents.lock().list_versions();
        for (path, version) in versions {
            let is_pushed = |state: &ServerState| {
                (state.published.get(&path)?.as_ref()?.version >= Some(version)).then_some(())
            };
            self.server.client.wait_until(is_pushed).await?;
        }
        Ok(())
    }

    pub async fn wait_until_built(&self, file: &Path) -> Result<()> {
        self.server.adapter.wait_until_built(self, file).await
    }
}

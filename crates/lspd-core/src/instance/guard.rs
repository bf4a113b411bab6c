//! The only way to query a server: it is synchronised first, and stays so while the guard lives.

use super::{Overlay, ServerInstance, preemption::Holder, readiness::RETRY_INTERVAL};
use crate::{
    blocking::{read_text, run_blocking, run_blocking_if_large},
    lsp::{Client, LspRequest, protocol::ExecuteCommand, serialize_params},
    watch::WatchRevision,
};
use gen_lsp_types as lsp;
use lspd_base::{Error, Result, fs::ObservedFingerprint, paths::find_packages_dir, text::Text};
use lspd_config::catalog::ReadinessSignal;
use parking_lot::Mutex;
use serde_json::{Value, value::RawValue};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};
use tokio::sync::OwnedRwLockReadGuard;

pub const CONTENT_MODIFIED: i64 = -32801;
/// `RequestCancelled`, `ContentModified` and `ServerCancelled`.
const RETRYABLE_CODES: [i64; 3] = [-32800, CONTENT_MODIFIED, -32802];
const MAX_RETRIES: u32 = 12;

/// Never acquire a second guard while holding one: a change between the two would deadlock.
pub struct ServerGuard {
    pub server: Arc<ServerInstance>,
    /// Shared with blocking tasks, which may outlive a cancelled request.
    overlay: Arc<OwnedRwLockReadGuard<Overlay>>,
    holder: Mutex<Option<Arc<Holder>>>,
}

impl ServerInstance {
    /// Waits until the server knows of every write that finished before this call, and sees `overlay`.
    pub async fn acquire(self: &Arc<Self>, overlay: &Overlay) -> Result<ServerGuard> {
        if self.launch.spec.readiness == ReadinessSignal::Registered {
            self.wait_until_indexed().await?;
        }
        self.watch_set.watch_registered_directories(&self.client, &self.launch).await;
        self.subscription().scope.barrier().await;
        let lock = self.holders.wait_for(self.lock_synchronized(overlay)).await?;
        let holder = Mutex::new(self.holders.register());
        Ok(ServerGuard { server: self.clone(), overlay: Arc::new(lock), holder })
    }

    async fn lock_synchronized(
        self: &Arc<Self>,
        overlay: &Overlay,
    ) -> Result<OwnedRwLockReadGuard<Overlay>> {
        if let Some(lock) = self.lock_if_synchronized(overlay).await? {
            return Ok(lock);
        }
        let _queued = self.sync_queue.lock().await;
        if let Some(lock) = self.lock_if_synchronized(overlay).await? {
            return Ok(lock);
        }
        let mut lock = self.overlay.clone().write_owned().await;
        self.ensure_not_outdated()?;
        let pause = self.sync_pause.clone().write_owned().await;
        let (server, overlay, started) = (self.clone(), overlay.clone(), Instant::now());
        // The task owns the lock, so a cancelled request never leaves a server half synchronised.
        let lock = run_blocking(move || {
            let _pause = pause;
            match server.synchronize(&mut lock, overlay) {
                Ok(()) => Ok(lock.downgrade()),
                Err(reason) => Err(server.mark_outdated(reason)),
            }
        });
        let lock = lock.await;
        tracing::debug!(sync_us = started.elapsed().as_micros());
        lock
    }

    async fn lock_if_synchronized(
        &self,
        overlay: &Overlay,
    ) -> Result<Option<OwnedRwLockReadGuard<Overlay>>> {
        let lock = self.overlay.clone().read_owned().await;
        self.ensure_not_outdated()?;
        let documents = self.documents.lock();
        let is_synchronized = *lock == *overlay
            && self.subscription().peek(|batch| batch.is_empty())
            && !documents.is_over_limit()
            && documents.list_stale_unwatched(overlay).is_empty();
        Ok(is_synchronized.then_some(lock))
    }

    /// While the result lives, each change is either in the subscription or in the history.
    pub async fn pause_synchronization(&self) -> impl Send + '_ {
        self.sync_pause.read().await
    }

    /// Whether no file that the server reads has changed since `revision`.
    pub async fn is_unchanged_since(&self, revision: WatchRevision) -> bool {
        self.watch_set.watch_registered_directories(&self.client, &self.launch).await;
        let has_stale_document =
            |_lock| !self.documents.lock().list_stale_unwatched(&Overlay::EMPTY).is_empty();
        self.subscription().scope.is_unchanged_since(revision).await
            && self.is_usable()
            && self.overlay.try_read().is_ok_and(|lock| !has_stale_document(lock))
    }

    /// Makes the pool stop this process, and returns the error that repeats a request.
    pub fn mark_outdated(&self, reason: String) -> Error {
        self.outdated.send_replace(Some(reason.clone()));
        Error::Outdated(reason)
    }

    fn ensure_not_outdated(&self) -> Result<()> {
        self.outdated.borrow().clone().map_or(Ok(()), |reason| Err(Error::Outdated(reason)))
    }
}

impl ServerGuard {
    pub fn get_overlay(&self) -> &Overlay {
        &self.overlay
    }

    /// Opens a file at the server unless it is open, and returns the text that the server has.
    pub async fn open(&self, path: &Path) -> Result<Arc<Text>> {
        if let Some(text) = self.server.documents.lock().touch(path) {
            return Ok(text);
        }
        let is_watched = self.server.launch.spec.is_input(path)
            && self.server.subscription().scope.is_watching_file(path);
        let fingerprint = (!is_watched).then(|| ObservedFingerprint::now(path));
        let text = read_text(path).await?;
        let (server, lock, path) = (self.server.clone(), self.overlay.clone(), path.to_owned());
        let open = run_blocking_if_large(text.as_str().len(), move || {
            let (_lock, mut documents) = (lock, server.documents.lock());
            // Another request may have opened it during the read.
            documents.touch(&path).unwrap_or_else(|| {
                documents.open(&path, text.clone(), fingerprint);
                text
            })
        });
        Ok(open.await)
    }

    /// Sends `text` as the content of `path`, in place of what the server has read from disk.
    pub fn reopen(&self, path: &Path, text: Arc<Text>) {
        self.server.documents.lock().change(path, text, false);
        self.server.responses.clear();
    }

    /// Makes the server discard what it has found in `files` before the last change.
    pub async fn discard_deferred_diagnostics(&self, files: &[&PathBuf]) {
        for file in files {
            if self.open(file).await.is_ok() {
                let is_overlaid = self.overlay.get_text(file).is_some();
                self.server.documents.lock().resend_after_other_changes(file, is_overlaid);
            }
        }
    }

    /// Opens `file`, and has the server alone see `suffix` after its text.
    pub async fn append_to_document(&self, file: &Path, suffix: String) {
        if self.open(file).await.is_ok() {
            self.server.documents.lock().set_suffix(file, suffix);
        }
    }

    /// Makes the server empty its cache of types, by an edit of `file` that is undone at once.
    pub async fn discard_types(&self, file: &Path) {
        for suffix in ["\n", ""] {
            self.append_to_document(file, suffix.into()).await;
        }
        self.server.responses.clear();
    }

    pub fn get_open_text(&self, path: &Path) -> Option<Arc<Text>> {
        self.server.documents.lock().get(path).map(|document| document.text.clone())
    }

    /// The text of a closed file. It may be newer than what the server was notified of.
    pub async fn read_disk_text(&self, path: &Path) -> Result<Arc<Text>> {
        let server = &self.server;
        if let Some(text) = server.responses.texts.get(path) {
            return Ok(text);
        }
        let text = read_text(path).await?;
        let is_watched = server.launch.spec.get_language(path).is_some()
            && find_packages_dir(path).is_none()
            && server.subscription().scope.is_watching_file(path);
        if is_watched {
            server.responses.texts.insert_weighted(
                path.to_owned(),
                text.clone(),
                text.as_str().len().max(1),
            );
        }
        Ok(text)
    }

    /// For requests without side effects. The response is reused until a file changes.
    pub async fn request_cached<R: LspRequest>(&self, params: &R::Params) -> Result<R::Response> {
        let (server, params) = (&self.server, serialize_params(params));
        let response = server
            .responses
            .get_or_fetch(R::METHOD, &params, self.send(R::METHOD, &params))
            .await?;
        server.client.parse(R::METHOD, response).await
    }

    pub async fn request<R: LspRequest>(&self, params: &R::Params) -> Result<R::Response> {
        let response = self.send(R::METHOD, &serialize_params(params)).await?;
        self.server.client.parse(R::METHOD, response).await
    }

    /// For a method that is known only at run time.
    pub async fn request_raw(
        &self,
        method: &str,
        params: &(impl serde::Serialize + Sync),
    ) -> Result<Value> {
        let response = self.send(method, &serialize_params(params)).await?;
        self.server.client.parse(method, response).await
    }

    /// Runs a command, and returns the edits that the server requests meanwhile. None is applied.
    pub async fn collect_command_edits(&self, command: lsp::Command) -> Result<Vec<Value>> {
        struct StopCollecting<'a>(&'a Client);
        impl Drop for StopCollecting<'_> {
            fn drop(&mut self) {
                self.0.state.send_modify(|state| state.proposed_edits = None);
            }
        }
        // A late edit from a preempted command would be attributed to the next one.
        self.holder.lock().take();
        let _exclusive = self.server.command_lock.lock().await;
        let StopCollecting(client) = &StopCollecting(&self.server.client);
        client.state.send_modify(|state| state.proposed_edits = Some(Vec::new()));
        let arguments = Some(command.arguments.unwrap_or_default());
        let params =
            lsp::ExecuteCommandParams { command: command.command, arguments, ..Default::default() };
        let result = self.request::<ExecuteCommand>(&params).await;
        let edits = client.state.borrow().proposed_edits.clone().unwrap_or_default();
        match result {
            // A server may follow its edit with a request that lspd refuses, and fail with that error.
            Err(Error::Unsupported) if !edits.is_empty() => Ok(edits),
            result => result.map(|_| edits),
        }
    }

    /// For when the server has loaded more files with no change on disk.
    pub fn clear_response_cache(&self) {
        self.server.responses.clear();
    }

    async fn send(&self, method: &str, params: &RawValue) -> Result<Arc<RawValue>> {
        let (mut retry_count, started) = (0, Instant::now());
        loop {
            self.wait_until_changes_loaded().await?;
            match self.send_with_timeout(method, params).await {
                Err(Error::Rejected { code, .. })
                    if RETRYABLE_CODES.contains(&code) && retry_count < MAX_RETRIES =>
                {
                    tokio::time::sleep(RETRY_INTERVAL * retry_count * retry_count).await;
                    retry_count += 1;
                }
                response => {
                    tracing::debug!(
                        lsp_method = method,
                        cache = "miss",
                        duration_us = started.elapsed().as_micros()
                    );
                    // A server registers its directories during its first request.
                    // Indexing them now keeps that cost out of the next.
                    let server = &self.server;
                    server
                        .watch_set
                        .watch_registered_directories(&server.client, &server.launch)
                        .await;
                    return response;
                }
            }
        }
    }

    async fn send_with_timeout(&self, method: &str, params: &RawValue) -> Result<Arc<RawValue>> {
        let response = self.server.client.request_raw(method, params);
        let Some(timeout) = self.server.launch.spec.request_timeout else { return response.await };
        tokio::time::timeout(timeout, response).await.unwrap_or_else(|_| {
            let (id, timeout) = (self.server.id(), humantime::format_duration(timeout));
            Err(Error::Unavailable(format!(
                "language server `{id}` did not answer within its timeout of {timeout}"
            )))
        })
    }
}

//! The backend and the index that all scopes of one checkout share.

use super::{
    backend::{Backend, EVENT_BATCH_DELAY},
    index::{FileIndex, ScopeId},
    scope::ScopeState,
};
use crate::blocking::run_blocking;
use parking_lot::{Mutex, RwLock};
use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};
use tokio::{sync::Notify, task::AbortHandle};

pub(super) struct Watcher {
    /// The async thread only ever calls `try_read`.
    pub index: RwLock<FileIndex>,
    scopes: Mutex<HashMap<ScopeId, Arc<ScopeState>>>,
    read_ahead_task: AbortHandle,
}

impl Watcher {
    /// `open_backend` receives the handle through which the backend signals new events. Blocks.
    pub fn start(
        open_backend: impl FnOnce(Arc<Notify>) -> Box<dyn Backend>,
        max_watches: usize,
    ) -> Arc<Self> {
        let wakeup = Arc::new(Notify::new());
        let index = FileIndex::new(open_backend(wakeup.clone()), max_watches);
        Arc::new_cyclic(|watcher| Self {
            index: RwLock::new(index),
            scopes: Mutex::default(),
            read_ahead_task: tokio::spawn(read_ahead(watcher.clone(), wakeup)).abort_handle(),
        })
    }

    pub fn add_scope(&self, id: ScopeId, state: Arc<ScopeState>) {
        self.scopes.lock().insert(id, state);
    }

    /// Releases the directories and watches that only scope `id` uses. Blocks.
    pub fn remove_scope(&self, id: ScopeId) {
        self.scopes.lock().remove(&id);
        self.update_index(|index| index.remove_scope(id));
    }

    /// Runs `update`, and delivers the changes that it finds to their scopes. Blocks.
    pub fn update_index(&self, update: impl FnOnce(&mut FileIndex)) {
        // Held until the subscriptions have the changes, so that no barrier passes in between.
        let mut index = self.index.write();
        update(&mut index);
        let scopes = self.scopes.lock().clone();
        for (id, state) in scopes {
            state.publish(&index.take_changes(id), index.count_polled_directories(id));
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.read_ahead_task.abort();
    }
}

/// Applies events as they arrive, so that the queue rarely overflows and work can start early.
async fn read_ahead(watcher: Weak<Watcher>, wakeup: Arc<Notify>) {
    loop {
        wakeup.notified().await;
        tokio::time::sleep(EVENT_BATCH_DELAY).await;
        let watcher = watcher.clone();
        run_blocking(move || {
            let Some(watcher) = watcher.upgrade() else { return };
            let has_events = watcher.index.read().has_queued_events();
            if has_events {
                watcher.update_index(|index| index.synchronize(None));
            }
        })
        .await;
    }
}

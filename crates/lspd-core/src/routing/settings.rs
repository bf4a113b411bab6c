//! The current settings, reloaded when one of their files changes.

use crate::{
    blocking::run_blocking,
    watch::{WatchedDependencies, WatcherRegistry},
};
use lspd_base::{Result, fs::TrackedFs};
use lspd_config::Settings;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct SettingsCache {
    watchers: Arc<WatcherRegistry>,
    loaded: Mutex<Option<(WatchedDependencies, Result<Arc<Settings>>)>>,
    /// Concurrent requests must get the same `Arc`, since caches compare it by identity.
    load_queue: Arc<tokio::sync::Mutex<()>>,
}

impl SettingsCache {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        Self { watchers, loaded: Mutex::default(), load_queue: Arc::default() }
    }

    pub async fn get(self: &Arc<Self>) -> Result<Arc<Settings>> {
        if let Some(settings) = self.get_if_current() {
            return settings;
        }
        let (queued, cache) = (self.load_queue.clone().lock_owned().await, self.clone());
        run_blocking(move || {
            let _queued = queued;
            cache.get_if_current().unwrap_or_else(|| cache.load())
        })
        .await
    }

    /// Whether no other settings have been loaded since. It does not access the disk.
    pub fn is_latest(&self, settings: &Arc<Settings>) -> bool {
        self.get_last_good().is_some_and(|latest| Arc::ptr_eq(&latest, settings))
    }

    fn get_if_current(&self) -> Option<Result<Arc<Settings>>> {
        let loaded = self.loaded.lock();
        loaded
            .as_ref()
            .filter(|(dependencies, _)| dependencies.is_current())
            .map(|(_, settings)| settings.clone())
    }

    fn get_last_good(&self) -> Option<Arc<Settings>> {
        self.loaded.lock().as_ref()?.1.clone().ok()
    }

    fn load(&self) -> Result<Arc<Settings>> {
        let (mut tracked_fs, last_good) = (TrackedFs::default(), self.get_last_good());
        let settings = Settings::load(&mut tracked_fs, last_good.as_deref()).map(Arc::new);
        if let Ok(new) = &settings {
            if new.is_partially_saved() {
                return Ok(last_good.filter(|last| last.trust == new.trust).unwrap_or(new.clone()));
            }
            self.watchers.configure(new.config.watcher, new.config.max_watches);
        }
        let dependencies = self.watchers.track(tracked_fs.into_dependencies());
        *self.loaded.lock() = Some((dependencies, settings.clone()));
        settings
    }
}

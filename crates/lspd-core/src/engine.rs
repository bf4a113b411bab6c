//! Builds and owns the daemon's services, and runs their periodic maintenance.

use crate::{
    blocking::run_blocking,
    diagnostics::{changes::ChangeTracker, check::CheckCache},
    pool::{self, Pool},
    process::reaper,
    routing::{Router, SettingsCache},
    session::{EditLog, PluginAutostart, SessionState},
    storage::{gc, locks::KeyedLocks},
    watch::WatcherRegistry,
    workspace::Workspaces,
    worktrees::Worktrees,
};
use lspd_api::{Environment, ServerName, ServerStatus, ServerStop, Stopped};
use lspd_base::{Error, Result, format::pluralize};
use lspd_config::Settings;
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(5);
/// With no servers and no workspaces, the only thing to detect is a removed socket.
const IDLE_MAINTENANCE_INTERVAL: Duration = Duration::from_secs(60);

pub struct Engine {
    pub(crate) settings: Arc<SettingsCache>,
    pub(crate) router: Arc<Router>,
    pub(crate) pool: Arc<Pool>,
    pub(crate) workspaces: Arc<Workspaces>,
    pub(crate) worktrees: Arc<Worktrees>,
    pub(crate) changes: Arc<ChangeTracker>,
    pub(crate) check_cache: CheckCache,
    /// Writes to one project are queued, so that each is computed from the result of the last.
    pub(crate) write_locks: KeyedLocks,
    pub(crate) edit_log: EditLog,
    plugins: Arc<PluginAutostart>,
    memory_check: PeriodicTask,
    garbage_collection: PeriodicTask,
}

/// When a maintenance task last ran.
#[derive(Default)]
struct PeriodicTask(Mutex<Option<Instant>>);

impl PeriodicTask {
    /// Whether the task is due, in which case it is recorded as run.
    fn start_if_due(&self, is_urgent: bool, interval: Duration) -> bool {
        let mut last_run = self.0.lock();
        let is_due = is_urgent || last_run.is_none_or(|time| time.elapsed() >= interval);
        *last_run = if is_due { Some(Instant::now()) } else { *last_run };
        is_due
    }
}

impl Default for Engine {
    fn default() -> Self {
        let watchers = Arc::<WatcherRegistry>::default();
        let settings = Arc::new(SettingsCache::new(watchers.clone()));
        let router = Arc::new(Router::new(watchers.clone()));
        let pool = Arc::new(Pool::new(watchers.clone()));
        let workspaces = Arc::new(Workspaces::new(watchers.clone()));
        Self {
            plugins: Arc::new(PluginAutostart::new(
                settings.clone(),
                router.clone(),
                workspaces.clone(),
                pool.clone(),
            )),
            worktrees: Arc::new(Worktrees::new(router.clone(), workspaces.clone(), pool.clone())),
            changes: Arc::new(ChangeTracker::new(watchers)),
            settings,
            router,
            pool,
            workspaces,
            check_cache: CheckCache::default(),
            write_locks: KeyedLocks::default(),
            edit_log: EditLog::default(),
            memory_check: PeriodicTask::default(),
            garbage_collection: PeriodicTask::default(),
        }
    }
}

impl Engine {
    pub async fn get_settings(&self) -> Result<Arc<Settings>> {
        self.settings.get().await
    }

    /// Records that a session works in `directory`, which may start plugin servers in the background.
    pub fn register_directory(
        &self,
        session: &SessionState,
        directory: &Path,
        env: &Arc<Environment>,
    ) {
        self.plugins.register_directory(&session.directories, directory, env);
    }

    /// The servers, and notes on problems with the daemon's own setup.
    pub async fn get_status(&self) -> (Vec<ServerStatus>, Vec<String>) {
        let settings = self.settings.get().await;
        let config_error = settings
            .map_or_else(|error| Some(error.to_string()), |settings| settings.get_error_note());
        let running = self.pool.list_slots().into_iter().filter_map(|slot| slot.get_running());
        let polling = running.filter_map(|server| {
            let polled_count =
                Some(server.subscription().scope.count_polled_dirs()).filter(|count| *count > 0)?;
            let (root, directories) =
                (server.launch.root.dir.display(), pluralize(polled_count, "directory"));
            Some(format!("{root}: no file events for {directories}, so each request scans them"))
        });
        let notes: BTreeSet<_> = config_error.into_iter().chain(polling).collect();
        let list_checkouts = |project: &Path| {
            self.worktrees
                .list_served_worktrees(project)
                .unwrap_or_else(|| vec![project.to_owned()])
        };
        (self.pool.get_status(list_checkouts).await, notes.into_iter().collect())
    }

    /// Stops the servers that the config or the trust list no longer allow, and starts those that
    /// plugins now require.
    pub async fn reload(&self) -> Result<Stopped> {
        let settings = self.settings.get().await?;
        let servers = self.stop_outdated(settings.clone()).await;
        match settings.get_error_note() {
            Some(error) => Err(Error::Input(error)),
            None => Ok(Stopped { servers, notes: self.plugins.start_for_all_sessions().await }),
        }
    }

    async fn stop_outdated(&self, settings: Arc<Settings>) -> Vec<ServerName> {
        let slots = self.pool.list_slots().into_iter();
        let outdated: Vec<_> =
            run_blocking(move || slots.filter(|slot| slot.launch.is_outdated(&settings)).collect())
                .await;
        let is_outdated =
            |slot: &pool::Slot| outdated.iter().any(|other| std::ptr::eq(&**other, slot));
        pool::get_server_names(&self.pool.stop("the config or trust changed", is_outdated).await)
    }

    /// Runs every server's finalizer.
    pub async fn stop_all(&self) -> Vec<ServerName> {
        self.pool.is_closed.store(true, Relaxed);
        pool::get_server_names(&self.pool.stop("the daemon is stopping", |_| true).await)
    }

    /// With an `idle_timeout` of zero, stops the servers that no session references any more.
    pub async fn stop_released(&self) -> Vec<ServerName> {
        match self.settings.get().await {
            Ok(settings) if settings.config.idle_timeout.is_zero() => {
                pool::get_server_names(&self.pool.stop_idle(&settings.config).await)
            }
            _ => Vec::new(),
        }
    }

    pub fn get_stopped_servers(&self) -> Vec<ServerStop> {
        self.pool.list_stopped()
    }

    /// Stops servers and evicts caches that are no longer needed.
    pub async fn run_maintenance(&self) {
        reaper::restart_if_exited();
        let mut has_missing_roots = !self.pool.stop_missing_roots().await.is_empty();
        if let Ok(settings) = self.settings.get().await {
            self.stop_outdated(settings.clone()).await;
            // Measuring reads every page table, so it is done less often for idle servers.
            if self.memory_check.start_if_due(self.pool.is_in_use(), pool::RECENT_USE_WINDOW) {
                self.pool.enforce_budget(&settings.config).await;
            }
            self.pool.stop_idle(&settings.config).await;
            has_missing_roots |= self.worktrees.run_maintenance(&settings).await;
            self.workspaces.evict_unused(settings.config.idle_timeout);
            self.changes.evict_unused(settings.config.idle_timeout);
            self.router.evict_unused();
        }
        if self.garbage_collection.start_if_due(has_missing_roots, gc::GC_INTERVAL) {
            let (slots, worktrees) = (self.pool.list_slots(), self.worktrees.clone());
            tokio::task::spawn_blocking(move || {
                worktrees.mark_directories_used();
                slots.iter().for_each(|slot| slot.launch.mark_directories_used());
                gc::collect_garbage();
            });
        }
    }

    /// Returns when [`run_maintenance`](Self::run_maintenance) is due.
    pub async fn wait_for_maintenance(&self) {
        if self.pool.list_slots().is_empty() && self.workspaces.is_empty() {
            _ = tokio::time::timeout(
                IDLE_MAINTENANCE_INTERVAL,
                self.pool.lease_released.notified(),
            )
            .await;
        }
        tokio::time::sleep(MAINTENANCE_INTERVAL).await;
    }
}

//! The state of one server for one root: its phase, usage and failure counts.

use super::{
    exit_reason::{ExitReason, Failure},
    stop_log::StopLog,
};
use crate::{
    instance::ServerInstance,
    process::{child::StderrTail, tree::ProcessTree},
    routing::LaunchConfig,
};
use lspd_api::{ServerName, ServerPhase, ServerStatus};
use lspd_base::{Error, Result};
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::watch;

/// The delay before the restart after a second crash. It doubles with each further crash.
const INITIAL_CRASH_BACKOFF: Duration = Duration::from_millis(100);
/// How long a broken server stays broken. It doubles each time, up to `MAX_RETRY_DELAY`.
const INITIAL_RETRY_DELAY: Duration = Duration::from_secs(5);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);
/// The longest that a loading server delays the next start.
const MAX_LOADING_TIME: Duration = Duration::from_secs(20);
/// After this uptime, a server's failure counts are reset.
const STABLE_UPTIME: Duration = Duration::from_secs(60);

pub struct Slot {
    pub launch: Arc<LaunchConfig>,
    pub stderr: StderrTail,
    /// Called with the slot each time that it enters `Phase::Starting`.
    spawn_supervisor: Box<dyn Fn(Arc<Slot>) + Send + Sync>,
    pub(super) stats: Mutex<SlotStats>,
    phase: watch::Sender<Phase>,
    /// Why the slot was closed, once it is.
    close_reason: watch::Sender<Option<String>>,
}

#[derive(Clone)]
enum Phase {
    Stopped,
    Starting,
    Running(Arc<ServerInstance>),
    Stopping,
    Broken { cause: String, retry_at: Instant },
}

pub(super) struct SlotStats {
    /// Includes `standby_count`, the leases that wait for no response.
    pub lease_count: usize,
    pub standby_count: usize,
    pub session_count: usize,
    pub last_used: Instant,
    pub request_count: u64,
    /// The requests that are no reason to keep the process; see `Probe`.
    pub discounted_request_count: u64,
    pub process: Option<(ProcessTree, Instant)>,
    /// When its start was admitted. Cleared once it no longer delays other starts.
    pub admitted_at: Option<Instant>,
    pub start_count: u32,
    crash_count: u32,
    broken_count: u32,
    last_error: Option<String>,
}

impl Slot {
    pub(super) fn new(
        launch: Arc<LaunchConfig>,
        spawn_supervisor: impl Fn(Arc<Slot>) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let stats = SlotStats {
            lease_count: 0,
            standby_count: 0,
            admitted_at: None,
            session_count: 0,
            last_used: Instant::now(),
            request_count: 0,
            discounted_request_count: 0,
            process: None,
            start_count: 0,
            crash_count: 0,
            broken_count: 0,
            last_error: None,
        };
        Arc::new(Self {
            launch,
            stderr: StderrTail::default(),
            spawn_supervisor: Box::new(spawn_supervisor),
            stats: Mutex::new(stats),
            phase: watch::Sender::new(Phase::Stopped),
            close_reason: watch::Sender::new(None),
        })
    }

    /// Returns the running server, starting it if necessary. Cancelling the call does not cancel
    /// the start.
    pub async fn get_or_start(self: &Arc<Self>) -> Result<Arc<ServerInstance>> {
        let mut phases = self.phase.subscribe();
        loop {
            let phase = phases.borrow_and_update().clone();
            match phase {
                _ if self.is_closed() => {
                    return Err(Error::Outdated("the server was stopped".into()));
                }
                Phase::Running(server) if server.is_usable() => return Ok(server),
                Phase::Broken { cause, retry_at } if Instant::now() < retry_at => {
                    return Err(Error::Unavailable(cause));
                }
                Phase::Stopped | Phase::Broken { .. } => self.start(),
                Phase::Starting | Phase::Running(_) | Phase::Stopping => {}
            }
            _ = phases.changed().await;
        }
    }

    pub fn get_running(&self) -> Option<Arc<ServerInstance>> {
        match &*self.phase.borrow() {
            Phase::Running(server) => Some(server.clone()),
            _ => None,
        }
    }

    /// A server in a shared checkout is named by the same root in its origin.
    pub fn get_name(&self) -> ServerName {
        let root = &self.launch.root.dir;
        let root = lspd_base::git::map_to_origin(root).unwrap_or_else(|| root.clone());
        ServerName { id: self.launch.spec.id.clone(), root }
    }

    /// Whether it serves a root in `directory`, or a snapshot of one.
    pub fn is_below(&self, directory: &Path) -> bool {
        self.launch.get_checkout_root().starts_with(directory)
    }

    pub(super) fn is_open_for(&self, launch: &LaunchConfig) -> bool {
        self.launch.key == launch.key && !self.is_closed()
    }

    pub fn is_closed(&self) -> bool {
        self.close_reason.borrow().is_some()
    }

    pub(super) fn close(&self, reason: &str) {
        if !self.is_closed() {
            self.close_reason.send_replace(Some(reason.to_owned()));
        }
    }

    /// Whether a request is using it.
    pub(super) fn is_busy(&self) -> bool {
        let stats = self.stats.lock();
        stats.lease_count > stats.standby_count
    }

    /// Many servers load the project on their first request, so a busy new server counts as
    /// loading.
    pub(super) fn is_loading(&self) -> bool {
        let is_new =
            self.stats.lock().admitted_at.is_some_and(|time| time.elapsed() < MAX_LOADING_TIME);
        is_new
            && (self.is_busy()
                || matches!(self.get_phase(), ServerPhase::Starting | ServerPhase::Indexing))
    }

    pub(super) fn get_process_tree(&self) -> Option<ProcessTree> {
        self.stats.lock().process.as_ref().map(|(process_tree, _)| process_tree.clone())
    }

    /// Waits until an exiting process has exited. Its replacement may have started by then.
    pub async fn wait_until_exited(&self) {
        let has_exited = |phase: &Phase| match phase {
            Phase::Stopped | Phase::Broken { .. } => true,
            Phase::Starting => !self.is_closed(),
            Phase::Running(server) => server.is_usable() && !self.is_closed(),
            Phase::Stopping => false,
        };
        drop(self.phase.subscribe().wait_for(has_exited).await);
    }

    pub fn get_phase(&self) -> ServerPhase {
        match &*self.phase.borrow() {
            Phase::Stopped => ServerPhase::Stopped,
            Phase::Starting => ServerPhase::Starting,
            Phase::Running(server) if server.is_indexing() => ServerPhase::Indexing,
            Phase::Running(_) => ServerPhase::Ready,
            Phase::Stopping => ServerPhase::Stopping,
            Phase::Broken { .. } => ServerPhase::Broken,
        }
    }

    pub(super) fn get_status(
        &self,
        list_checkouts: impl Fn(&Path) -> Vec<PathBuf>,
    ) -> ServerStatus {
        let base_checkout = self.launch.shadow_checkout.as_ref().map(|(checkout, _)| checkout);
        let (state, ServerName { id, root }) = (self.get_phase(), self.get_name());
        let stats = self.stats.lock();
        ServerStatus {
            id,
            root,
            checkouts: list_checkouts(base_checkout.unwrap_or(&self.launch.root.project)),
            state,
            pid: stats.process.as_ref().map(|(process_tree, _)| process_tree.leader),
            memory_bytes: 0,
            uptime_seconds: stats
                .process
                .as_ref()
                .map_or(0, |(_, started_at)| started_at.elapsed().as_secs()),
            requests: stats.request_count,
            restarts: stats.start_count.saturating_sub(1),
            error: stats.last_error.clone().filter(|_| state == ServerPhase::Broken),
            last_error: stats.last_error.clone(),
            last_stop: None,
        }
    }

    fn start(self: &Arc<Self>) {
        let is_claimed = self.phase.send_if_modified(|phase| {
            let can_start = matches!(phase, Phase::Stopped | Phase::Broken { .. });
            *phase = if can_start { Phase::Starting } else { phase.clone() };
            can_start
        });
        if is_claimed {
            (self.spawn_supervisor)(self.clone());
        }
    }

    /// Counts a start, and returns how long to delay it after repeated crashes.
    pub(super) fn record_start(&self) -> Option<Duration> {
        let mut stats = self.stats.lock();
        stats.start_count += 1;
        Some(INITIAL_CRASH_BACKOFF * 2u32.pow(stats.crash_count.min(8).checked_sub(2)?))
    }

    pub(super) fn record_exit(&self, exit_reason: ExitReason, stop_log: &StopLog) {
        let spec = &self.launch.spec;
        let mut stats = self.stats.lock();
        stats.admitted_at = None;
        if stats.process.take().is_some_and(|(_, started_at)| started_at.elapsed() > STABLE_UPTIME)
        {
            (stats.crash_count, stats.broken_count) = (0, 0);
        }
        let (cause, is_broken): (Failure, _) = match exit_reason {
            ExitReason::Stopped => {
                (self.close_reason.borrow().clone().unwrap_or_default().into(), None)
            }
            ExitReason::Outdated(reason) => (format!("restart required: {reason}").into(), None),
            ExitReason::FailedToStart(cause) => (cause, Some(true)),
            ExitReason::Crashed(cause) => {
                stats.crash_count += 1;
                (cause, Some(!spec.restart_on_crash || stats.crash_count > spec.max_restarts))
            }
        };
        let summary = &cause.summary;
        self.log(&format!("stopped: {}", summary.escape_debug()));
        stop_log.add(self.get_name(), summary);
        let cause = format!("language server `{}` {cause}", spec.id);
        if is_broken.is_some() {
            stats.last_error = Some(cause.clone());
        }
        let phase = if is_broken == Some(true) {
            let delay =
                (INITIAL_RETRY_DELAY * 2u32.pow(stats.broken_count.min(8))).min(MAX_RETRY_DELAY);
            stats.broken_count += 1;
            Phase::Broken { cause, retry_at: Instant::now() + delay }
        } else {
            Phase::Stopped
        };
        drop(stats);
        self.phase.send_replace(phase);
    }

    pub(super) async fn wait_for_stop_request(&self) {
        drop(self.close_reason.subscribe().wait_for(Option::is_some).await);
    }

    pub(super) fn record_spawn(&self, process_tree: ProcessTree, program: &Path) {
        self.log(&format!("started {program:?} as pid {}", process_tree.leader));
        self.stats.lock().process = Some((process_tree, Instant::now()));
    }

    pub(super) fn set_running(&self, server: Arc<ServerInstance>) {
        self.phase.send_replace(Phase::Running(server));
    }

    pub(super) fn set_stopping(&self) {
        self.phase.send_replace(Phase::Stopping);
    }

    pub fn get_last_error(&self) -> Option<String> {
        self.stats.lock().last_error.clone()
    }

    fn log(&self, message: &str) {
        tracing::info!(server = self.launch.spec.id, root = ?self.launch.root.dir, "{message}");
    }
}

//! The sources of file events. All platform-specific watching code is here.

#[cfg(target_os = "linux")]
mod inotify;
pub mod notify;
#[cfg(target_os = "linux")]
mod path_monitor;
mod poll;

#[cfg(target_os = "linux")]
pub use path_monitor::PathMonitor;
#[cfg(not(target_os = "linux"))]
pub use poll::PathMonitor;

use lspd_config::WatcherBackend;
use std::{ffi::OsString, path::Path, sync::Arc, time::Duration};
use tokio::sync::Notify;

/// Lets the events of a build be read in batches. No request waits for it.
pub const EVENT_BATCH_DELAY: Duration = Duration::from_millis(5);

pub type WatchId = i64;

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The named entry of the directory was created or written, or its attributes changed.
    EntryChanged(WatchId, OsString),
    /// The named entry was deleted or moved away. It may exist again.
    EntryRemoved(WatchId, OsString),
    /// The directory was deleted or moved, so the watch no longer follows its path.
    WatchInvalidated(WatchId),
    /// The directory changed, but a scan may have found that change already.
    ScanRequested(WatchId),
    /// Events were dropped.
    Overflow,
}

/// What a backend guarantees for a write that has finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// Its event is already queued.
    Synchronous,
    /// `read_events` waits for its event.
    Ordered,
    /// Its event may arrive at any time, so a barrier must scan.
    Unordered,
}

impl Delivery {
    pub fn is_ordered(self) -> bool {
        self != Self::Unordered
    }
}

pub trait Backend: Send + Sync {
    fn get_delivery(&self) -> Delivery;

    /// Watches the entries of `directory`. On `None` the caller must poll it.
    fn add_watch(&mut self, directory: &Path) -> Option<WatchId>;

    fn remove_watch(&mut self, watch: WatchId);

    /// Does not block.
    fn has_queued_events(&self) -> bool;

    /// Returns the events since the last call, as complete as the [`Delivery`] says. Blocks.
    fn read_events(&mut self) -> Vec<Event>;
}

/// Opens the backend `choice`, or the polling backend if the system refuses it. The backend
/// notifies `wakeup` when it has events.
pub fn open(choice: WatcherBackend, wakeup: Arc<Notify>) -> Box<dyn Backend> {
    let backend: Option<Box<dyn Backend>> = match choice {
        WatcherBackend::Poll => return Box::new(poll::PollBackend),
        #[cfg(target_os = "linux")]
        WatcherBackend::Auto | WatcherBackend::Inotify => {
            inotify::InotifyBackend::open(wakeup).map(|backend| Box::new(backend) as _)
        }
        _ => notify::NotifyBackend::open(notify::PLATFORM_DELIVERY, wakeup)
            .map(|backend| Box::new(backend) as _),
    };
    backend.unwrap_or_else(|| {
        tracing::warn!("cannot open the {choice:?} watcher backend; each request scans instead");
        Box::new(poll::PollBackend)
    })
}

/// Whether only a limit can prevent a watch of `directory`.
pub fn is_watchable(directory: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if !inotify::supports_events(directory) {
        return false;
    }
    std::fs::read_dir(directory).is_ok()
}

/// The number of watches that the system allows all of the user's programs together.
pub fn read_watch_limit() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
    limit.ok().and_then(|limit| limit.trim().parse().ok()).unwrap_or(usize::MAX)
}

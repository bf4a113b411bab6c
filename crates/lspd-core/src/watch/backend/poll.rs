//! The backend without events: it refuses every watch, so each barrier scans the scope.

use super::{Backend, Delivery, Event, WatchId};
use std::path::Path;

pub struct PollBackend;

impl Backend for PollBackend {
    fn get_delivery(&self) -> Delivery {
        Delivery::Unordered
    }

    fn add_watch(&mut self, _directory: &Path) -> Option<WatchId> {
        None
    }

    fn remove_watch(&mut self, _watch: WatchId) {}

    fn has_queued_events(&self) -> bool {
        false
    }

    fn read_events(&mut self) -> Vec<Event> {
        Vec::new()
    }
}

/// Only inotify can prove without waiting that a path is unchanged, so elsewhere no monitor opens
/// and dependencies are validated by fingerprint.
#[cfg(not(target_os = "linux"))]
pub enum PathMonitor {}

#[cfg(not(target_os = "linux"))]
impl PathMonitor {
    pub fn open(_max_size: usize) -> Option<Self> {
        None
    }

    pub fn is_full(&self) -> bool {
        match *self {}
    }

    pub fn watch_path(&mut self, _path: &Path) -> Option<()> {
        match *self {}
    }

    pub fn take_change(&mut self) -> bool {
        match *self {}
    }
}

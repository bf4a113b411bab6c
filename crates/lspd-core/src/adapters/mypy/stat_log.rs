//! Detects the writes that mypy misses: it rereads a file only if its size or the whole seconds of
//! its mtime have changed.

use lspd_base::fs::{FileFingerprint, fingerprint::SECOND};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// Beyond this many states of one file between two checks, any change counts as hidden.
const MAX_STATES: usize = 64;

/// The states of each file that the daemon may have read last.
#[derive(Default)]
pub struct StatLog(Mutex<HashMap<PathBuf, Vec<FileFingerprint>>>);

impl StatLog {
    pub fn record(&self, path: &Path) {
        let Some(current) = FileFingerprint::of(path) else { return };
        let mut states = self.0.lock();
        let states = states.entry(path.to_owned()).or_default();
        if states.len() < MAX_STATES && !states.contains(&current) {
            states.push(current);
        }
    }

    /// Whether mypy may mistake `path` for an earlier state. A check must follow, because the states
    /// with another mtime are forgotten.
    pub fn take_hidden_change(&self, path: &Path) -> bool {
        let Some(current) = FileFingerprint::of(path) else { return false };
        self.record(path);
        let mut states = self.0.lock();
        let states = states.entry(path.to_owned()).or_default();
        let has_overflowed = states.len() == MAX_STATES;
        states.retain(|state| state.modified / SECOND == current.modified / SECOND);
        has_overflowed || states.iter().any(|state| *state != current && state.size == current.size)
    }
}

//! The last stop reason of each server, which `status` reports after its slot is removed.

use lspd_api::{ServerName, ServerStop};
use parking_lot::Mutex;
use std::time::Instant;

const MAX_ENTRIES: usize = 64;

#[derive(Default)]
pub struct StopLog(Mutex<Vec<(ServerName, String, Instant)>>);

impl StopLog {
    pub fn add(&self, name: ServerName, reason: &str) {
        let mut stops = self.0.lock();
        stops.retain(|(other, ..)| *other != name);
        stops.insert(0, (name, reason.to_owned(), Instant::now()));
        stops.truncate(MAX_ENTRIES);
    }

    /// The most recent first.
    pub fn list(&self) -> Vec<ServerStop> {
        let to_server_stop =
            |(name, reason, stopped_at): &(ServerName, String, Instant)| ServerStop {
                id: name.id.clone(),
                root: name.root.clone(),
                reason: reason.clone(),
                seconds_ago: stopped_at.elapsed().as_secs(),
            };
        self.0.lock().iter().map(to_server_stop).collect()
    }
}

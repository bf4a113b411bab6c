//! Client sessions. Each connection is a session, unless its requests name one.

use lspd_core::SessionState;
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};
use tokio::sync::watch;

/// A named session expires this long after its last request.
const NAMED_SESSION_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_NAMED_SESSIONS: usize = 4096;

#[derive(Default)]
pub struct Sessions {
    /// Each active session holds a weak reference to it.
    counter: Arc<()>,
    /// Keyed by the hash of the name, whose length is unbounded.
    named: Mutex<HashMap<u64, (Instant, Arc<Session>)>>,
    hasher: std::hash::RandomState,
}

/// Becomes active with its first request.
#[derive(Default)]
pub struct Session(Mutex<Option<ActiveSession>>);

#[derive(Default)]
struct ActiveSession {
    state: Arc<SessionState>,
    /// Each in-flight request holds a receiver.
    requests: watch::Sender<()>,
    _counter_ref: Weak<()>,
}

/// Keeps a session from ending while one of its requests runs.
pub struct SessionGuard {
    pub state: Arc<SessionState>,
    _in_flight: watch::Receiver<()>,
}

impl Sessions {
    pub fn enter(&self, session: &Session) -> SessionGuard {
        let mut active = session.0.lock();
        let active = active.get_or_insert_with(|| ActiveSession {
            _counter_ref: Arc::downgrade(&self.counter),
            ..ActiveSession::default()
        });
        SessionGuard { state: active.state.clone(), _in_flight: active.requests.subscribe() }
    }

    pub fn get_or_create_named(&self, name: &str) -> Arc<Session> {
        let (mut named, key) = (self.named.lock(), self.hash_name(name));
        let session = named.remove(&key).map(|(_, session)| session).unwrap_or_default();
        if named.len() >= MAX_NAMED_SESSIONS {
            let oldest = named.values().map(|(last_used, _)| *last_used).min();
            named.retain(|_, (last_used, _)| Some(*last_used) != oldest);
        }
        named.insert(key, (Instant::now(), session.clone()));
        session
    }

    pub fn remove_named(&self, name: &str) -> Option<Arc<Session>> {
        self.named.lock().remove(&self.hash_name(name)).map(|(_, session)| session)
    }

    pub fn remove_expired(&self) {
        self.named.lock().retain(|_, (last_used, _)| last_used.elapsed() < NAMED_SESSION_TIMEOUT);
    }

    pub fn count(&self) -> usize {
        Arc::weak_count(&self.counter)
    }

    fn hash_name(&self, name: &str) -> u64 {
        std::hash::BuildHasher::hash_one(&self.hasher, name)
    }
}

impl Session {
    /// Waits for in-flight requests, then releases the session's servers. Returns false if the
    /// session was not active.
    pub async fn end(&self) -> bool {
        let Some(active) = self.0.lock().take() else { return false };
        active.requests.closed().await;
        active.state.release_servers();
        true
    }
}

//! The state that all connections share.

use crate::sessions::Sessions;
use lspd_core::Engine;
use std::{sync::Arc, time::Instant};
use tokio::sync::watch;

pub struct Daemon {
    pub engine: Arc<Engine>,
    pub sessions: Sessions,
    pub started_at: Instant,
    /// `lspctl` started this process, and will start its replacement.
    pub is_detached: bool,
    pub is_stopping: watch::Sender<bool>,
}

impl Daemon {
    pub fn new(is_detached: bool) -> Arc<Self> {
        Arc::new(Self {
            engine: Arc::default(),
            sessions: Sessions::default(),
            started_at: Instant::now(),
            is_detached,
            is_stopping: watch::Sender::new(false),
        })
    }
}

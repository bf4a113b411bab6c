//! The state of one client session.

mod agent;
mod editor;
mod plugin_autostart;

pub use agent::{AgentRequest, AgentSession, EditLog};
pub use editor::EditorSession;
pub use plugin_autostart::PluginAutostart;

use crate::{pool::SessionServerRefs, request::ProgressTracker};
use plugin_autostart::SessionDirectories;
use std::sync::Arc;

#[derive(Default)]
pub struct SessionState {
    pub(crate) directories: Arc<SessionDirectories>,
    pub(crate) agent: tokio::sync::Mutex<AgentSession>,
    pub(crate) editor: EditorSession,
    server_refs: Arc<SessionServerRefs>,
}

impl SessionState {
    /// The tracker for one request. The session references each server that the request uses.
    pub fn create_progress_tracker(&self) -> ProgressTracker {
        ProgressTracker::new(self.server_refs.clone())
    }

    pub fn release_servers(&self) {
        self.server_refs.release();
    }
}

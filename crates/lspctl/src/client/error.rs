//! Connection errors, and the retry policy of both clients.

use lspd_base::dirs;
use std::time::Duration;

/// A restarting daemon may drop a request, and occasionally so may its successor.
pub const MAX_ATTEMPTS: usize = 3;
/// The daemon enforces a request's deadline. If it is silent this much longer, it is hung.
pub const TIMEOUT_MARGIN: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error("no daemon is running")]
    NoDaemon,
    #[error("the daemon disconnected before responding; `lspctl logs` may show the cause")]
    Disconnected,
    #[error("the daemon is not responding; if this persists, kill the process whose id is in {}.lock", dirs::get_socket_path().display())]
    Timeout,
    #[error("{0}")]
    Superseded(String),
}

/// A superseded daemon has not run the request. One that disconnected may have.
pub fn is_retryable(error: &anyhow::Error, retry_on_disconnect: bool) -> bool {
    match error.downcast_ref() {
        Some(ConnectionError::Superseded(_)) => true,
        Some(ConnectionError::Disconnected) => retry_on_disconnect,
        _ => false,
    }
}

//! Handles a client that is newer than the daemon, as after an upgrade. Older clients are served,
//! so that two versions never replace each other in a loop.

use crate::daemon::Daemon;
use lspd_api::{Logs, Request, RpcError, Status, Stop, VERSION, code};

/// Rejects a request from a newer client, and starts a shutdown if the next daemon would be newer.
pub fn check_version(daemon: &Daemon, client_version: &str, method: &str) -> Result<(), RpcError> {
    let is_exempt = [Status::METHOD, Logs::METHOD, Stop::METHOD].contains(&method);
    if client_version == VERSION
        || is_exempt
        || parse_version(client_version) <= parse_version(VERSION)
    {
        return Ok(());
    }
    let program = std::env::current_exe().unwrap_or_default();
    let reason = format!("the daemon is lspd {VERSION}, which is older than this lspctl");
    // systemd or the user started this daemon, and would start the same executable again.
    if !daemon.is_detached && program.exists() {
        let remedy = format!("upgrade {}, or run `lspctl stop`", program.display());
        return Err(RpcError::new(code::BAD_INPUT, format!("{reason}; {remedy}")));
    }
    tracing::info!("shutting down for a newer version");
    daemon.is_stopping.send_replace(true);
    Err(RpcError::new(code::SUPERSEDED, format!("{reason}; upgrade both programs, then retry")))
}

fn parse_version(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|part| part.parse().ok()).collect()
}

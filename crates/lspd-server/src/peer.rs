//! The process at the other end of a connection.

use lspd_api::{Environment, filter_caller_environment};
use std::{env, fs, sync::Arc};
use tokio::{net::UnixStream, sync::OnceCell};

pub struct Peer {
    pid: Option<i32>,
    environment: OnceCell<Arc<Environment>>,
}

impl Peer {
    /// Returns `None` if the peer's user id is not `uid`.
    pub fn authenticate(stream: &UnixStream, uid: u32) -> Option<Self> {
        let credentials = stream.peer_cred().ok().filter(|peer| peer.uid() == uid)?;
        Some(Self { pid: credentials.pid(), environment: OnceCell::new() })
    }

    /// Uses the blocking pool: reading `/proc/PID/environ` waits for the peer's memory map lock.
    pub async fn load_environment(&self) {
        let pid = self.pid;
        let load = async || {
            let environment = tokio::task::spawn_blocking(move || read_environment(pid)).await;
            Arc::new(environment.unwrap_or_default())
        };
        self.environment.get_or_init(load).await;
    }

    /// The environment of a request without `env`. Empty before [`Self::load_environment`].
    pub fn get_environment(&self) -> Arc<Environment> {
        self.environment.get().cloned().unwrap_or_default()
    }
}

/// Merges the variables of process `pid` over the daemon's. The two `PATH`s are concatenated.
fn read_environment(pid: Option<i32>) -> Environment {
    let daemon_variables = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut merged = filter_caller_environment(daemon_variables);
    let bytes = pid.and_then(|pid| fs::read(format!("/proc/{pid}/environ")).ok());
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let peer_variables = text.split('\0').filter_map(|pair| pair.split_once('='));
    let peer_variables = peer_variables.map(|(name, value)| (name.into(), value.into()));
    for (name, mut value) in filter_caller_environment(peer_variables) {
        if let Some(daemon_path) = merged.get(&name).filter(|_| name == "PATH") {
            value = format!("{value}:{daemon_path}");
        }
        merged.insert(name, value);
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn rejects_process_of_another_user() {
        let (stream, _client) = UnixStream::pair().unwrap();
        let uid = rustix::process::geteuid().as_raw();
        assert!(Peer::authenticate(&stream, uid).is_some());
        assert!(Peer::authenticate(&stream, uid + 1).is_none());
    }
}

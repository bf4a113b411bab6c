//! The operations that need the daemon's own state: its sessions, lifecycle and log.

use crate::{logging, request::ConnectionState};
use lspd_api::{
    DaemonStatus, EditorState, EditorWait, EndSession, Reload, Request, Status, Stop, Stopped,
    VERSION,
};
use lspd_base::{Error, Result};
use lspd_core::{Operation, OperationContext};
use std::sync::Arc;

/// The handler of an entry that the table of operations marks `daemon`.
pub trait DaemonOperation: Request {
    fn handle(
        self,
        context: OperationContext,
        connection: Arc<ConnectionState>,
    ) -> impl Future<Output = Result<Self::Response>> + Send;
}

impl DaemonOperation for Status {
    async fn handle(
        self,
        context: OperationContext,
        connection: Arc<ConnectionState>,
    ) -> Result<DaemonStatus> {
        let (servers, notes) = context.engine.get_status().await;
        Ok(DaemonStatus {
            pid: std::process::id(),
            version: VERSION.into(),
            uptime_seconds: connection.daemon.started_at.elapsed().as_secs(),
            sessions: connection.daemon.sessions.count(),
            servers,
            stopped: context.engine.get_stopped_servers(),
            notes,
        })
    }
}

impl DaemonOperation for Reload {
    async fn handle(self, context: OperationContext, _: Arc<ConnectionState>) -> Result<Stopped> {
        logging::reload_level().await;
        self.run(context).await
    }
}

impl DaemonOperation for Stop {
    async fn handle(
        self,
        context: OperationContext,
        connection: Arc<ConnectionState>,
    ) -> Result<Stopped> {
        if self.server.is_some() {
            return self.run(context).await;
        }
        let daemon = connection.daemon.clone();
        // A separate task, so that the shutdown completes even if the caller disconnects.
        let shutdown = tokio::spawn(async move {
            let servers = context.engine.stop_all().await;
            daemon.is_stopping.send_replace(true);
            servers
        });
        Ok(Stopped { servers: shutdown.await.unwrap_or_default(), notes: Vec::new() })
    }
}

impl DaemonOperation for EditorWait {
    /// The wait has no timeout, so it must end early for the daemon to shut down.
    async fn handle(
        self,
        context: OperationContext,
        connection: Arc<ConnectionState>,
    ) -> Result<EditorState> {
        let mut stopping = connection.daemon.is_stopping.subscribe();
        tokio::select! {
            state = self.run(context) => state,
            _ = stopping.wait_for(|is_stopping| *is_stopping) => {
                Err(Error::Unavailable("the daemon is stopping".into()))
            }
        }
    }
}

impl DaemonOperation for EndSession {
    async fn handle(
        self,
        context: OperationContext,
        connection: Arc<ConnectionState>,
    ) -> Result<Stopped> {
        let session = match &context.session_name {
            Some(name) => connection.daemon.sessions.remove_named(name).unwrap_or_default(),
            None => connection.session.clone(),
        };
        session.end().await;
        Ok(Stopped { servers: context.engine.stop_released().await, notes: Vec::new() })
    }
}

//! The interface between a connection and the method handlers.

use crate::{daemon::Daemon, peer::Peer, sessions::Session};
use futures_util::future::BoxFuture;
use jsonrpsee::types::Id;
use lspd_api::RpcError;
use serde_json::value::RawValue;
use std::sync::Arc;
use tokio::sync::mpsc;

/// The state that the requests of one connection share.
pub struct ConnectionState {
    pub daemon: Arc<Daemon>,
    pub peer: Peer,
    pub session: Arc<Session>,
    /// Lines to write to the client, without their newline.
    pub outgoing: mpsc::Sender<String>,
}

/// The request that a handler runs for.
pub struct CurrentRequest {
    pub connection: Arc<ConnectionState>,
    pub id: Id<'static>,
}

/// Resolves to the encoded response.
pub type ResponseFuture = BoxFuture<'static, Result<String, RpcError>>;

/// A handler bound to its parsed params.
pub struct PreparedCall {
    /// The params have no `env`, so the handler reads the peer's.
    pub needs_peer_environment: bool,
    pub start: Box<dyn FnOnce(CurrentRequest) -> ResponseFuture + Send>,
}

/// Looks up a method and parses its params. Returns `None` for an unknown method. It has no side
/// effects, so it may run on any thread.
pub type Dispatcher = fn(method: &str, params: &RawValue) -> Option<PreparedCall>;

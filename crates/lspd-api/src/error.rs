//! JSON-RPC errors.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The `error` member of a response.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<RawValue>>,
}

impl RpcError {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }
}

/// The values of [`RpcError::code`].
pub mod code {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    /// A bug in lspd.
    pub const INTERNAL: i32 = -32603;
    pub const CANCELLED: i32 = -32800;
    /// Invalid input or config.
    pub const BAD_INPUT: i32 = -32001;
    /// A name matches several symbols; `data` lists them.
    pub const AMBIGUOUS: i32 = -32002;
    /// A limit of the daemon was exceeded.
    pub const OVER_LIMIT: i32 = -32003;
    /// The daemon is older than the client and is shutting down. It did not run the request, so the
    /// client can reconnect and retry.
    pub const SUPERSEDED: i32 = -32004;
}

//! Encodes and decodes JSON-RPC messages for both clients.

use super::error::ConnectionError;
use anyhow::{Context, Result, bail};
use lspd_api::{Caller, Progress, Request, RpcError, VERSION, code, limits};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

pub const READ_BUFFER_BYTES: usize = 64 << 10;

/// A message from the daemon about one request.
pub enum Event {
    Progress(Progress),
    Response(Result<Box<RawValue>>),
}

/// Returns one line. With no `id`, the message is a notification.
pub fn encode_request<R: Request>(id: Option<u64>, caller: &Caller, request: &R) -> Result<String> {
    #[derive(Serialize)]
    struct Params<'a, R> {
        #[serde(flatten)]
        caller: &'a Caller,
        #[serde(flatten)]
        request: &'a R,
    }
    let params = serde_json::to_string(&Params { caller, request })
        .context("cannot encode a path in the request")?;
    let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
    let line = format!(
        r#"{{"jsonrpc":"2.0",{id}"client_version":"{VERSION}","method":"{}","params":{params}}}"#,
        R::METHOD
    );
    if line.len() >= limits::MAX_REQUEST_BYTES {
        bail!("the request is over the limit of {} MiB", limits::MAX_REQUEST_BYTES >> 20);
    }
    Ok(line + "\n")
}

pub fn encode_cancel(id: u64) -> String {
    format!("{}\n", json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": id } }))
}

/// Returns the request id and the event. An error that rejects the whole connection has no id.
pub fn decode_message(line: &str) -> Result<(Option<u64>, Event)> {
    #[derive(Deserialize)]
    struct Message {
        id: Option<u64>,
        result: Option<Box<RawValue>>,
        error: Option<RpcError>,
        params: Option<ProgressParams>,
    }
    #[derive(Deserialize)]
    struct ProgressParams {
        id: u64,
        #[serde(flatten)]
        progress: Progress,
    }
    let Message { id, result, error, params } =
        serde_json::from_str(line).context("the daemon's response is not valid JSON-RPC")?;
    if let Some(ProgressParams { id, progress }) = params {
        return Ok((Some(id), Event::Progress(progress)));
    }
    let response = match error {
        None => Ok(result.unwrap_or_else(|| RawValue::NULL.to_owned())),
        Some(RpcError { code: code::SUPERSEDED, message, .. }) => {
            Err(ConnectionError::Superseded(message).into())
        }
        Some(error) => Err(error.into()),
    };
    Ok((id, Event::Response(response)))
}

pub fn parse_response<R: Request>(result: &RawValue) -> Result<R::Response> {
    serde_json::from_str(result.get())
        .context("the daemon's version differs from lspctl's; run `lspctl stop`")
}

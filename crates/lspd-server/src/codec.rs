//! Parses and encodes JSON-RPC messages. Large ones are processed on the blocking pool, so that one
//! client's message does not delay the other clients.

use crate::request::{Dispatcher, PreparedCall};
use jsonrpsee::types::{ErrorObject, Id, Response, ResponsePayload};
use lspd_api::{Caller, RpcError, code};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, value::RawValue};
use std::io;

/// Up to this size, processing a message is about as cheap as a round trip to another thread.
const MAX_INLINE_BYTES: usize = 64 << 10;
pub const MAX_BATCH_SIZE: usize = 256;

pub struct ParsedLine {
    pub is_batch: bool,
    pub messages: Vec<Message>,
}

pub struct Message {
    /// `None` for a notification.
    pub id: Option<Id<'static>>,
    pub method: String,
    pub client_version: Option<String>,
    pub action: Action,
}

pub enum Action {
    Call(PreparedCall),
    Cancel { request_id: Id<'static> },
    Reject(RpcError),
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(default, deserialize_with = "deserialize_present")]
    id: Option<Value>,
    method: String,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    /// Outside `params`, so that it can be read for any method.
    client_version: Option<String>,
}

/// Distinguishes `"id": null`, which gets a response, from a missing `id`.
fn deserialize_present<'de, D>(deserializer: D) -> Result<Option<Value>, D::Error>
where
    D: serde::Deserializer<'de>,
{
    Value::deserialize(deserializer).map(Some)
}

/// Fails only if parsing panicked.
pub async fn parse_line(line: Vec<u8>, dispatcher: Dispatcher) -> io::Result<ParsedLine> {
    if line.len() <= MAX_INLINE_BYTES {
        return Ok(parse_messages(&line, dispatcher));
    }
    Ok(tokio::task::spawn_blocking(move || parse_messages(&line, dispatcher)).await?)
}

fn parse_messages(line: &[u8], dispatcher: Dispatcher) -> ParsedLine {
    let single = |message| ParsedLine { is_batch: false, messages: vec![message] };
    let json: &RawValue = match serde_json::from_slice(line) {
        Ok(json) => json,
        Err(error) => {
            let reason = format!("the line is not JSON: {error}");
            return single(reject_message(Id::Null, code::PARSE_ERROR, &reason));
        }
    };
    let Ok(batch) = serde_json::from_str::<Vec<&RawValue>>(json.get()) else {
        return single(parse_message(json, dispatcher));
    };
    if batch.is_empty() || batch.len() > MAX_BATCH_SIZE {
        let reason = format!("a batch must contain 1 to {MAX_BATCH_SIZE} requests");
        return single(reject_message(Id::Null, code::INVALID_REQUEST, &reason));
    }
    let messages = batch.into_iter().map(|json| parse_message(json, dispatcher)).collect();
    ParsedLine { is_batch: true, messages }
}

fn parse_message(json: &RawValue, dispatcher: Dispatcher) -> Message {
    let get_id = |json: &RawValue| {
        parse_id(&serde_json::from_str::<Value>(json.get()).unwrap_or_default()["id"])
            .unwrap_or(Id::Null)
    };
    let Ok(Envelope { id, method, params, client_version }) = serde_json::from_str(json.get())
    else {
        return reject_message(
            get_id(json),
            code::INVALID_REQUEST,
            "the request has no valid `method`",
        );
    };
    let params = params.unwrap_or(RawValue::NULL);
    let Ok(id) = id.as_ref().map(parse_id).transpose() else {
        let reason = "an `id` is a string or a whole number from 0";
        return reject_message(Id::Null, code::INVALID_REQUEST, reason);
    };
    let action = if method == "cancel" {
        Action::Cancel { request_id: get_id(params) }
    } else if let Some(call) = dispatcher(&method, params) {
        Action::Call(call)
    } else {
        Action::Reject(RpcError::new(code::METHOD_NOT_FOUND, "Method not found"))
    };
    Message { id, method, client_version, action }
}

fn parse_id(id: &Value) -> serde_json::Result<Id<'static>> {
    Id::deserialize(id).map(Id::into_owned)
}

fn reject_message(id: Id<'static>, code: i32, reason: &str) -> Message {
    let action = Action::Reject(RpcError::new(code, reason));
    Message { id: Some(id), method: String::new(), client_version: None, action }
}

/// Splits `params` into those that every method takes and the method's own.
pub fn parse_params<R: DeserializeOwned>(params: &RawValue) -> Result<(Caller, R), RpcError> {
    let to_error = |reason: &dyn std::fmt::Display| {
        RpcError::new(code::INVALID_PARAMS, format!("invalid params: {reason}"))
    };
    let mut fields: Map<String, Value> = match params.get() {
        "null" | "[]" => Map::new(),
        json => serde_json::from_str(json).map_err(|_| to_error(&"`params` must be an object"))?,
    };
    let caller_fields = Caller::FIELDS.iter().filter_map(|name| fields.remove_entry(*name));
    let caller = Caller::deserialize(Value::Object(caller_fields.collect()));
    let caller = caller.map_err(|error| to_error(&error))?;
    let request = R::deserialize(Value::Object(fields)).map_err(|error| to_error(&error))?;
    Ok((caller, request))
}

pub async fn encode_result<T>(id: Id<'static>, result: T) -> Result<String, RpcError>
where
    T: Clone + Serialize + Send + 'static,
{
    // The size is unknown before encoding, so try within the limit first.
    let mut buffer = BoundedBuffer(Vec::with_capacity(512));
    if serde_json::to_writer(&mut buffer, &build_response(&id, &result)).is_ok() {
        return Ok(String::from_utf8(buffer.0).expect("serde_json writes UTF-8"));
    }
    match tokio::task::spawn_blocking(move || serde_json::to_string(&build_response(&id, &result)))
        .await
    {
        // Such as a path that is not UTF-8.
        Ok(encoded) => encoded.map_err(|error| RpcError::new(code::BAD_INPUT, error.to_string())),
        Err(_) => Err(build_internal_error()),
    }
}

fn build_response<'a, T: Clone>(id: &Id<'a>, result: &'a T) -> Response<'a, T> {
    Response::new(ResponsePayload::success_borrowed(result), id.clone())
}

pub fn encode_error(id: &Id, error: &RpcError) -> String {
    let error = ErrorObject::borrowed(error.code, &error.message, error.data.as_deref());
    Response::<()>::new(ResponsePayload::error_borrowed(error), id.clone()).to_string()
}

/// The error for a request whose handler panicked.
pub fn build_internal_error() -> RpcError {
    RpcError::new(code::INTERNAL, "internal error; `lspctl logs` shows the panic location")
}

/// A writer that fails when its content would exceed [`MAX_INLINE_BYTES`].
struct BoundedBuffer(Vec<u8>);

impl io::Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_INLINE_BYTES {
            return Err(io::ErrorKind::WriteZero.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::thread::{self, ThreadId};

    /// Serializes as its padding, and whether a thread other than its creator encoded it.
    #[derive(Clone)]
    struct ThreadProbe(String, ThreadId);

    impl Serialize for ThreadProbe {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            (&self.0, thread::current().id() != self.1).serialize(serializer)
        }
    }

    #[tokio::test]
    async fn encodes_only_large_results_off_the_async_thread() {
        for (size, expected_offloaded) in [(10, false), (MAX_INLINE_BYTES, true)] {
            let padding = "x".repeat(size);
            let probe = ThreadProbe(padding.clone(), thread::current().id());
            let response = encode_result(Id::Number(1), probe).await.unwrap();
            let expected =
                json!({ "jsonrpc": "2.0", "id": 1, "result": [padding, expected_offloaded] });
            assert_eq!(serde_json::from_str::<Value>(&response).unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn parses_only_large_lines_off_the_async_thread() {
        thread_local!(static IS_PARSED_HERE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        let dispatcher: Dispatcher = |_, _| {
            IS_PARSED_HERE.set(true);
            None
        };
        for (size, expected_inline) in [(10, true), (MAX_INLINE_BYTES, false)] {
            let line = json!({ "id": 1, "method": "m", "params": { "text": "x".repeat(size) } });
            let parsed = parse_line(line.to_string().into_bytes(), dispatcher).await.unwrap();
            assert_eq!(parsed.messages[0].method, "m");
            assert_eq!(IS_PARSED_HERE.take(), expected_inline);
        }
    }
}

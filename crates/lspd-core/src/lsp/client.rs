//! A JSON-RPC client with concurrent requests.

use super::{LspRequest, NotificationHandler, Reaction, ServerState, framing};
use crate::blocking::run_blocking_if_large;
use gen_lsp_types::Notification;
use lspd_base::{Error, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{Notify, mpsc, oneshot, watch},
};

/// A server with this many unread bytes is considered to have stopped reading.
const MAX_BACKLOG_BYTES: usize = 256 << 20;

pub(super) const METHOD_NOT_FOUND: i64 = -32601;

type RawResponse = Result<Arc<RawValue>>;

pub struct Client {
    server_id: String,
    handler: Box<dyn NotificationHandler>,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    backlog_bytes: Arc<AtomicUsize>,
    next_id: AtomicI64,
    /// `None` once the connection is closed.
    pending_requests: Mutex<Option<HashMap<i64, oneshot::Sender<RawResponse>>>>,
    pub state: watch::Sender<ServerState>,
    activity_count: AtomicU64,
    has_unanswered_request: AtomicBool,
    /// Each caller of [`wait_until`](Self::wait_until) holds a clone.
    state_waiters: Arc<()>,
    wait_started: Notify,
}

/// The watchdog's input.
pub struct LivenessSnapshot {
    /// Counts the server's responses, and its notifications that changed the state.
    pub activity_count: u64,
    /// No response has arrived since some request was sent, even a cancelled one.
    pub has_unanswered_request: bool,
    pub is_awaited: bool,
}

#[derive(Deserialize)]
struct IncomingMessage<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    result: Option<Box<RawValue>>,
    error: Option<ResponseError>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct ResponseError {
    code: i64,
    message: String,
}

#[derive(Serialize)]
struct OutgoingMessage<'a> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<i64>,
    method: &'a str,
    #[serde(skip_serializing_if = "is_null")]
    params: &'a RawValue,
}

fn is_null(params: &RawValue) -> bool {
    params.get() == "null"
}

pub fn serialize_params(params: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(params).expect("params serialize to JSON")
}

impl Client {
    pub fn connect(
        server_id: &str,
        state: ServerState,
        handler: Box<dyn NotificationHandler>,
        reader: impl AsyncRead + Send + Unpin + 'static,
        mut writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Arc<Self> {
        let (outbox, mut outbox_receiver) = mpsc::unbounded_channel::<Vec<u8>>();
        let backlog_bytes = Arc::new(AtomicUsize::new(0));
        let client = Arc::new(Self {
            server_id: server_id.to_owned(),
            handler,
            outbox,
            backlog_bytes: backlog_bytes.clone(),
            next_id: AtomicI64::new(1),
            pending_requests: Mutex::new(Some(HashMap::new())),
            state: watch::Sender::new(state),
            activity_count: AtomicU64::new(0),
            has_unanswered_request: AtomicBool::new(false),
            state_waiters: Arc::default(),
            wait_started: Notify::new(),
        });
        let weak_client = Arc::downgrade(&client);
        tokio::spawn(async move {
            while let Some(mut bytes) = outbox_receiver.recv().await {
                // Writing all queued messages together wakes the server only once.
                while let Ok(next_message) = outbox_receiver.try_recv() {
                    bytes.extend(next_message);
                }
                if writer.write_all(&bytes).await.is_err() {
                    weak_client.upgrade().inspect(|client| client.close("closed its input"));
                    return;
                }
                backlog_bytes.fetch_sub(bytes.len(), Relaxed);
            }
        });
        tokio::spawn(client.clone().read_messages(reader));
        client
    }

    pub fn notify<N: Notification>(&self, params: &N::Params) {
        self.notify_raw(N::METHOD.as_str(), params);
    }

    /// For extensions of the protocol.
    pub fn notify_raw(&self, method: &str, params: &impl Serialize) {
        self.send(&OutgoingMessage {
            jsonrpc: "2.0",
            id: None,
            method,
            params: &serialize_params(params),
        });
    }

    pub async fn request<R: LspRequest>(&self, params: &R::Params) -> Result<R::Response> {
        let response = self.request_raw(R::METHOD, &serialize_params(params)).await?;
        self.parse(R::METHOD, response).await
    }

    /// Dropping the future cancels the request at the server.
    pub async fn request_raw(&self, method: &str, params: &RawValue) -> RawResponse {
        let id = self.next_id.fetch_add(1, Relaxed);
        let (sender, response) = oneshot::channel();
        if let Some(pending_requests) = self.pending_requests.lock().as_mut() {
            pending_requests.insert(id, sender);
        } else {
            return Err(self.build_crash_error());
        }
        let _cancel = CancelOnDrop { client: self, id };
        self.has_unanswered_request.store(true, Relaxed);
        self.wait_started.notify_one();
        self.send(&OutgoingMessage { jsonrpc: "2.0", id: Some(id), method, params });
        response.await.unwrap_or_else(|_| Err(self.build_crash_error()))
    }

    /// The protocol requires an error response to an unknown `$/` request.
    pub fn ping(&self) {
        let id = Some(self.next_id.fetch_add(1, Relaxed));
        self.has_unanswered_request.store(true, Relaxed);
        self.send(&OutgoingMessage {
            jsonrpc: "2.0",
            id,
            method: "$/lspd/ping",
            params: &serialize_params(&json!({})),
        });
    }

    pub fn get_liveness(&self) -> LivenessSnapshot {
        let is_awaited = self.has_pending_requests() || Arc::strong_count(&self.state_waiters) > 1;
        LivenessSnapshot {
            activity_count: self.activity_count.load(Relaxed),
            has_unanswered_request: self.has_unanswered_request.load(Relaxed),
            is_awaited,
        }
    }

    /// Returns once a caller has started to wait for the server since the last call.
    pub async fn wait_for_waiter(&self) {
        self.wait_started.notified().await;
    }

    pub async fn parse<T: DeserializeOwned + Send + 'static>(
        &self,
        method: &str,
        response: Arc<RawValue>,
    ) -> Result<T> {
        let parsed = run_blocking_if_large(response.get().len(), move || {
            serde_json::from_str(response.get())
        });
        parsed.await.map_err(|error| {
            Error::Unavailable(format!(
                "`{}` sent a malformed {method} response: {error}",
                self.server_id
            ))
        })
    }

    /// Waits until `extract` returns a value for the server's state.
    pub async fn wait_until<T>(&self, extract: impl Fn(&ServerState) -> Option<T>) -> Result<T> {
        let (mut value, _waiter) = (None, self.state_waiters.clone());
        self.wait_started.notify_one();
        let mut state = self.state.subscribe();
        let is_finished = |state: &ServerState| {
            value = extract(state);
            value.is_some() || state.close_reason.is_some()
        };
        drop(state.wait_for(is_finished).await);
        value.ok_or_else(|| self.build_crash_error())
    }

    /// Waits until the connection is closed, and returns the reason.
    pub async fn wait_until_closed(&self) -> String {
        let mut state = self.state.subscribe();
        let closed = state.wait_for(|state| state.close_reason.is_some()).await;
        closed.ok().and_then(|state| state.close_reason.clone()).unwrap_or_default()
    }

    pub fn is_closed(&self) -> bool {
        self.pending_requests.lock().is_none()
    }

    /// Fails all pending and future requests.
    pub fn close(&self, reason: &str) {
        self.state
            .send_modify(|state| _ = state.close_reason.get_or_insert_with(|| reason.to_owned()));
        self.pending_requests.lock().take();
    }

    fn build_crash_error(&self) -> Error {
        let reason = self.state.borrow().close_reason.clone().unwrap_or_default();
        Error::Crashed(format!("language server `{}` {reason}", self.server_id))
    }

    fn send(&self, message: &impl Serialize) {
        let bytes =
            framing::encode_frame(&serde_json::to_string(message).expect("JSON serializes"));
        if self.backlog_bytes.fetch_add(bytes.len(), Relaxed) > MAX_BACKLOG_BYTES {
            self.close("stopped reading its input");
        } else {
            _ = self.outbox.send(bytes);
        }
    }

    async fn read_messages(self: Arc<Self>, reader: impl AsyncRead + Unpin) {
        let mut input = BufReader::with_capacity(64 << 10, reader);
        loop {
            match framing::read_frame(&mut input).await {
                Ok(Some(body)) => {
                    let (client, byte_count) = (self.clone(), body.len());
                    let handle = move || client.handle_message(&String::from_utf8_lossy(&body));
                    run_blocking_if_large(byte_count, handle).await;
                }
                Ok(None) => return self.close("closed its output"),
                Err(error) => return self.close(&error.to_string()),
            }
        }
    }

    fn handle_message(&self, body: &str) {
        let Ok(message) = serde_json::from_str::<IncomingMessage>(body) else {
            // It may have been a response or diagnostics, so later messages are unreliable.
            return self.close("sent a message that is not JSON-RPC");
        };
        let params = message.params.unwrap_or(RawValue::NULL);
        match (message.method, message.id) {
            (Some(method), None) => self.handle_notification(&method, params),
            (Some(method), Some(id)) => {
                let mut result = None;
                self.state.send_modify(|state| result = state.handle_request(&method, params));
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "method not found" });
                self.send(&match result {
                    Some(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
                    None => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
                });
            }
            (None, id) => {
                let id = id.and_then(|id| id.as_i64().or_else(|| id.as_str()?.parse().ok()));
                let sender = id.and_then(|id| self.remove_pending(id));
                self.activity_count.fetch_add(1, Relaxed);
                self.has_unanswered_request.store(self.has_pending_requests(), Relaxed);
                let Some(sender) = sender else { return };
                _ = sender.send(match message.error {
                    Some(ResponseError { code: METHOD_NOT_FOUND, .. }) => Err(Error::Unsupported),
                    Some(ResponseError { code, message }) => {
                        Err(Error::Rejected { server: self.server_id.clone(), code, message })
                    }
                    None => Ok(message.result.unwrap_or_else(|| RawValue::NULL.to_owned()).into()),
                });
            }
        }
    }

    fn handle_notification(&self, method: &str, params: &RawValue) {
        let mut reaction = Reaction::Ignored;
        let has_changed = self.state.send_if_modified(|state| {
            reaction = self
                .handler
                .handle(state, method, params)
                .unwrap_or_else(|| state.handle_notification(method, params));
            matches!(reaction, Reaction::StateChanged)
        });
        self.activity_count.fetch_add(has_changed.into(), Relaxed);
        match reaction {
            Reaction::Reply { method, params } => self.notify_raw(method, &params),
            Reaction::Close(reason) => self.close(&reason),
            Reaction::Ignored | Reaction::StateChanged => {}
        }
    }

    fn has_pending_requests(&self) -> bool {
        self.pending_requests
            .lock()
            .as_ref()
            .is_some_and(|pending_requests| !pending_requests.is_empty())
    }

    fn remove_pending(&self, id: i64) -> Option<oneshot::Sender<RawResponse>> {
        self.pending_requests.lock().as_mut()?.remove(&id)
    }
}

struct CancelOnDrop<'a> {
    client: &'a Client,
    id: i64,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if self.client.remove_pending(self.id).is_some() {
            self.client.notify_raw("$/cancelRequest", &json!({ "id": self.id }));
        }
    }
}

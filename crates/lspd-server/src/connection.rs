//! One client connection: newline-delimited JSON-RPC, with batches, notifications, cancellation,
//! limits, and isolation of a panic to its request.

use crate::{
    codec::{self, Action, Message, ParsedLine, encode_error},
    daemon::Daemon,
    peer::Peer,
    request::{ConnectionState, CurrentRequest, Dispatcher},
    upgrade,
};
use futures_util::{
    FutureExt,
    future::{AbortHandle, Abortable, BoxFuture, join_all, ready},
};
use jsonrpsee::types::Id;
use lspd_api::{RpcError, code, limits};
use parking_lot::Mutex;
use serde_json::json;
use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    os::fd::AsFd,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest},
    net::{UnixStream, unix::OwnedReadHalf},
    sync::mpsc,
    task::JoinSet,
};

/// Reading pauses while this many lines await a response.
const MAX_IN_FLIGHT: usize = codec::MAX_BATCH_SIZE;
/// During shutdown, a connected client has this long to send its first request.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_millis(500);

/// Resolves to the response line, or to `None` for a notification.
type PendingResponse = BoxFuture<'static, Option<String>>;

struct Connection {
    state: Arc<ConnectionState>,
    dispatcher: Dispatcher,
    /// The requests in flight, by id.
    abort_handles: Arc<Mutex<HashMap<Id<'static>, AbortHandle>>>,
}

/// `connection_count` is the number of other open connections.
pub async fn serve(
    daemon: Arc<Daemon>,
    dispatcher: Dispatcher,
    mut stream: UnixStream,
    connection_count: usize,
) {
    let peer = match Peer::authenticate(&stream, rustix::process::geteuid().as_raw()) {
        Some(peer) if connection_count < limits::MAX_CONNECTIONS => peer,
        rejected => {
            let reason = match rejected {
                Some(_) => {
                    format!("the daemon is at its limit of {} connections", limits::MAX_CONNECTIONS)
                }
                None => "this daemon serves another user".into(),
            };
            let response = encode_error(&Id::Null, &RpcError::new(code::OVER_LIMIT, reason));
            _ = stream.write_all((response + "\n").as_bytes()).await;
            return;
        }
    };
    let (reader, mut writer) = stream.into_split();
    let (outgoing, mut lines) = mpsc::channel::<String>(16);
    let state = ConnectionState { daemon: daemon.clone(), peer, session: Arc::default(), outgoing };
    let session = state.session.clone();
    let connection =
        Connection { state: Arc::new(state), dispatcher, abort_handles: Arc::default() };
    let write_lines = async move {
        while let Some(line) = lines.recv().await {
            writer.write_all((line + "\n").as_bytes()).await?;
        }
        io::Result::Ok(())
    };
    // An error in either half means that the client has disconnected, and cancels its requests.
    _ = tokio::try_join!(connection.read_requests(BufReader::new(reader)), write_lines);
    if session.end().await {
        daemon.engine.stop_released().await;
    }
}

impl Connection {
    async fn read_requests(self, mut reader: BufReader<OwnedReadHalf>) -> io::Result<()> {
        let (mut requests, mut line, mut has_sent_request) = (JoinSet::new(), Vec::new(), false);
        let mut stopping = self.state.daemon.is_stopping.subscribe();
        loop {
            let mut bounded =
                (&mut reader).take((limits::MAX_REQUEST_BYTES + 1 - line.len()) as u64);
            let stopped = async {
                drop(stopping.wait_for(|is_stopping| *is_stopping).await);
                let delay = if has_sent_request { Duration::ZERO } else { FIRST_REQUEST_TIMEOUT };
                tokio::time::sleep(delay).await;
            };
            tokio::select! {
                biased;
                Some(_) = requests.join_next() => continue,
                read = bounded.read_until(b'\n', &mut line), if requests.len() < MAX_IN_FLIGHT => {
                    read?;
                }
                () = stopped => break,
            }
            let is_unterminated = !line.ends_with(b"\n");
            if is_unterminated && line.len() > limits::MAX_REQUEST_BYTES {
                let reason = format!(
                    "the request is over the limit of {} MiB",
                    limits::MAX_REQUEST_BYTES >> 20
                );
                let error = RpcError::new(code::OVER_LIMIT, reason);
                _ = self.state.outgoing.send(encode_error(&Id::Null, &error)).await;
                line = Vec::new();
                skip_line(&mut reader).await?;
                continue;
            }
            if !line.trim_ascii().is_empty() {
                has_sent_request = true;
                let response = self.start_line(std::mem::take(&mut line)).await?;
                let outgoing = self.state.outgoing.clone();
                requests.spawn(async move { outgoing.send(response.await?).await.ok() });
            }
            line.clear();
            if is_unterminated {
                break;
            }
        }
        // End of input is not a disconnect: `echo … | socat` still waits for its responses.
        tokio::select! {
            biased;
            () = async { while requests.join_next().await.is_some() {} } => Ok(()),
            result = wait_for_disconnect(reader.get_ref().as_ref()) => result.and(Err(ErrorKind::BrokenPipe.into())),
        }
    }

    /// Completes before the next line is read. Handlers therefore start in request order, which
    /// `editor_document` relies on, and a `cancel` on the next line finds these requests.
    async fn start_line(&self, line: Vec<u8>) -> io::Result<PendingResponse> {
        let ParsedLine { is_batch, messages } = codec::parse_line(line, self.dispatcher).await?;
        let needs_peer_environment = |message: &Message| matches!(&message.action, Action::Call(call) if call.needs_peer_environment);
        if messages.iter().any(needs_peer_environment) {
            self.state.peer.load_environment().await;
        }
        let mut responses: Vec<_> =
            messages.into_iter().map(|message| self.start_message(message)).collect();
        if !is_batch {
            return Ok(responses.remove(0));
        }
        let batch_response = join_all(responses).map(|responses| {
            let responses: Vec<_> = responses.into_iter().flatten().collect();
            (!responses.is_empty()).then(|| format!("[{}]", responses.join(",")))
        });
        Ok(batch_response.boxed())
    }

    fn start_message(&self, message: Message) -> PendingResponse {
        let Message { id, method, client_version, action } = message;
        let version_error = client_version.and_then(|version| {
            upgrade::check_version(&self.state.daemon, &version, &method).err()
        });
        let call = match version_error.map_or(action, Action::Reject) {
            Action::Call(call) => call,
            Action::Reject(error) => return ready(id.map(|id| encode_error(&id, &error))).boxed(),
            Action::Cancel { request_id } => {
                let handle = self.abort_handles.lock().remove(&request_id);
                let was_running = handle.inspect(AbortHandle::abort).is_some();
                let response =
                    id.map(|id| json!({ "jsonrpc": "2.0", "id": id, "result": was_running }));
                return ready(response.map(|response| response.to_string())).boxed();
            }
        };
        let (handle, registration) = AbortHandle::new_pair();
        let abort_handles = self.abort_handles.clone();
        abort_handles.lock().extend(id.as_ref().map(|id| (id.clone(), handle)));
        let current =
            CurrentRequest { connection: self.state.clone(), id: id.clone().unwrap_or(Id::Null) };
        async move {
            let response = AssertUnwindSafe((call.start)(current)).catch_unwind();
            let outcome = Abortable::new(response, registration).await;
            let id = id?;
            abort_handles.lock().remove(&id);
            let error = match outcome {
                Ok(Ok(Ok(response))) => return Some(response),
                Ok(Ok(Err(error))) => error,
                Ok(Err(_panic)) => codec::build_internal_error(),
                Err(_aborted) => RpcError::new(code::CANCELLED, "the request was cancelled"),
            };
            Some(encode_error(&id, &error))
        }
        .boxed()
    }
}

async fn skip_line(reader: &mut BufReader<OwnedReadHalf>) -> io::Result<()> {
    let mut chunk = Vec::new();
    while (&mut *reader).take(64 << 10).read_until(b'\n', &mut chunk).await? > 0
        && !chunk.ends_with(b"\n")
    {
        chunk.clear();
    }
    Ok(())
}

/// Returns when the client has closed both directions.
async fn wait_for_disconnect(stream: &UnixStream) -> io::Result<()> {
    // A separate registration, because clearing the stream's readiness would stall the writer.
    let duplicate = UnixStream::from_std(stream.as_fd().try_clone_to_owned()?.into())?;
    while !duplicate.ready(Interest::WRITABLE).await?.is_write_closed() {
        _ = duplicate.try_io(Interest::WRITABLE, || Err::<(), _>(ErrorKind::WouldBlock.into()));
    }
    Ok(())
}

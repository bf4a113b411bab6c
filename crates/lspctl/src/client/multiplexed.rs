//! An async client that multiplexes requests on one connection, and reconnects when the daemon is
//! replaced.

use super::{
    autostart::connect,
    error::{ConnectionError, MAX_ATTEMPTS, is_retryable},
    protocol::{
        Event, READ_BUFFER_BYTES, decode_message, encode_cancel, encode_request, parse_response,
    },
};
use anyhow::{Result, bail};
use lspd_api::{Caller, Progress, Request};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::Command,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};

#[derive(Default)]
pub struct ReconnectingClient(tokio::sync::Mutex<Option<Arc<Connection>>>);

pub struct Connection {
    outgoing: UnboundedSender<String>,
    next_id: AtomicU64,
    /// The in-flight requests, by id. `None` once the connection has closed.
    pending: Mutex<Option<HashMap<u64, UnboundedSender<Event>>>>,
}

impl ReconnectingClient {
    /// Runs `operation` on the connection, and again on a new one after a retryable error.
    pub async fn with_connection<T, F>(
        &self,
        retry_on_disconnect: bool,
        operation: impl Fn(Arc<Connection>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        for _ in 1..MAX_ATTEMPTS {
            match operation(self.get_connection().await?).await {
                Err(error) if is_retryable(&error, retry_on_disconnect) => {}
                result => return result,
            }
        }
        operation(self.get_connection().await?).await
    }

    async fn get_connection(&self) -> Result<Arc<Connection>> {
        let mut current = self.0.lock().await;
        if let Some(connection) = current.as_ref().filter(|open| open.pending.lock().is_some()) {
            return Ok(connection.clone());
        }
        let stream = match connect(false) {
            Err(error) if error.is::<ConnectionError>() => {
                start_orphaned_daemon().await.and_then(|()| connect(false))
            }
            stream => stream,
        }?;
        stream.set_nonblocking(true)?;
        let (outgoing, queue) = unbounded_channel();
        let pending = Mutex::new(Some(HashMap::new()));
        let connection = Arc::new(Connection { outgoing, next_id: 1.into(), pending });
        tokio::spawn(connection.clone().run_io_loop(UnixStream::from_std(stream)?, queue));
        Ok(current.insert(connection).clone())
    }
}

/// Starts the daemon through a short-lived process, so that it is not a descendant of this one:
/// agents and editors kill the whole process tree of a server.
async fn start_orphaned_daemon() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("lspctl"));
    let output = command.arg("start").stdin(Stdio::null()).output().await?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "));
    }
    Ok(())
}

impl Connection {
    /// Dropping the future cancels the request.
    pub async fn call<R: Request>(
        &self,
        caller: &Caller,
        request: &R,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<R::Response> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let line = encode_request(Some(id), caller, request)?;
        let (sender, mut events) = unbounded_channel();
        self.pending.lock().as_mut().ok_or(ConnectionError::Disconnected)?.insert(id, sender);
        let _cancel = CancelOnDrop(self, id);
        _ = self.outgoing.send(line);
        loop {
            match events.recv().await.ok_or(ConnectionError::Disconnected)? {
                Event::Progress(progress) => on_progress(progress),
                Event::Response(result) => return parse_response::<R>(&result?),
            }
        }
    }

    /// The daemon starts handling the notification before any later request.
    pub fn notify<R: Request>(&self, request: &R) -> Result<()> {
        _ = self.outgoing.send(encode_request(None, &Caller::default(), request)?);
        Ok(())
    }

    async fn run_io_loop(
        self: Arc<Self>,
        mut stream: UnixStream,
        mut queue: UnboundedReceiver<String>,
    ) {
        let (reader, mut writer) = stream.split();
        let write = async {
            // A daemon that rejects the connection sends the reason, so reading continues.
            while let Some(line) = queue.recv().await {
                _ = writer.write_all(line.as_bytes()).await;
            }
        };
        let read = async {
            let mut lines = BufReader::with_capacity(READ_BUFFER_BYTES, reader).lines();
            while let Ok(Some(line)) = lines.next_line().await
                && let Ok((id, event)) = decode_message(&line)
            {
                self.deliver_event(id, event);
            }
        };
        tokio::select! {
            biased;
            () = read => {}
            () = write => {}
        }
        self.pending.lock().take();
    }

    /// An event without an `id` goes to the oldest request.
    fn deliver_event(&self, id: Option<u64>, event: Event) -> Option<()> {
        let mut pending = self.pending.lock();
        let pending = pending.as_mut()?;
        let id = id.or_else(|| pending.keys().min().copied())?;
        match event {
            Event::Progress(_) => pending.get(&id)?.send(event).ok(),
            Event::Response(_) => pending.remove(&id)?.send(event).ok(),
        }
    }
}

struct CancelOnDrop<'a>(&'a Connection, u64);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let Self(connection, id) = self;
        if connection.pending.lock().as_mut().and_then(|pending| pending.remove(id)).is_some() {
            _ = connection.outgoing.send(encode_cancel(*id));
        }
    }
}

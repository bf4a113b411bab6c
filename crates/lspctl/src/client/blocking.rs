//! A blocking client that opens one connection per request.

use super::{
    autostart::connect,
    caller::build_caller,
    error::{ConnectionError, MAX_ATTEMPTS, TIMEOUT_MARGIN, is_retryable},
    protocol::{Event, READ_BUFFER_BYTES, decode_message, encode_request},
};
use crate::render::ProgressBar;
use anyhow::{Result, bail};
use lspd_api::{Caller, DEFAULT_TIMEOUT_SECONDS, Request, Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    time::{Duration, Instant},
};

pub struct Client {
    pub caller: Caller,
    /// Start a daemon if none is running.
    pub autostart: bool,
    /// Resend a request if the daemon disconnects before responding. Writes are never resent.
    pub retry_on_disconnect: bool,
    /// The socket timeout. Default: the request's timeout plus [`TIMEOUT_MARGIN`].
    pub timeout: Option<Duration>,
}

impl Client {
    pub fn new() -> Self {
        Self { caller: build_caller(), autostart: true, retry_on_disconnect: true, timeout: None }
    }

    /// Returns the unparsed `result` of the response.
    pub fn call<R: Request>(&self, request: &R) -> Result<Box<RawValue>> {
        let line = encode_request(Some(1), &self.caller, request)?;
        let started_at = Instant::now();
        let timeout = self.timeout.or_else(|| get_default_timeout::<R>(&line));
        let retry_on_disconnect = self.retry_on_disconnect && !request.is_write();
        let attempt = |line: &str| {
            let stream = connect(self.autostart)?;
            stream.set_read_timeout(timeout).and(stream.set_write_timeout(timeout))?;
            send_and_receive(&stream, line)
        };
        let mut result = attempt(&line);
        for _ in 1..MAX_ATTEMPTS {
            if !result.as_ref().is_err_and(|error| is_retryable(error, retry_on_disconnect)) {
                break;
            }
            result = attempt(&reduce_timeout(&line, started_at.elapsed())?);
        }
        result
    }
}

/// Subtracts `elapsed` from the request's `timeout`, so that a retry keeps the original deadline.
fn reduce_timeout(line: &str, elapsed: Duration) -> Result<String> {
    let mut request: serde_json::Value = serde_json::from_str(line)?;
    if let Some(timeout) = request.pointer_mut("/params/timeout") {
        let seconds = timeout.as_f64().unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        *timeout = (seconds - elapsed.as_secs() as f64).max(seconds.min(1.0)).into();
    }
    Ok(format!("{request}\n"))
}

fn get_default_timeout<R: Request>(line: &str) -> Option<Duration> {
    #[derive(Deserialize)]
    struct Message {
        params: TimeoutParam,
    }
    #[derive(Deserialize)]
    struct TimeoutParam {
        timeout: Option<f64>,
    }
    let default = if R::METHOD == Status::METHOD { 0.0 } else { DEFAULT_TIMEOUT_SECONDS };
    let seconds = serde_json::from_str::<Message>(line).ok()?.params.timeout.unwrap_or(default);
    Duration::try_from_secs_f64(seconds).ok()?.checked_add(TIMEOUT_MARGIN)
}

fn send_and_receive(mut stream: &UnixStream, request: &str) -> Result<Box<RawValue>> {
    // A daemon that rejects the connection sends the reason, so read even if the write fails.
    _ = stream.write_all(request.as_bytes());
    let mut progress_bar = ProgressBar::default();
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, stream);
    let mut line = String::new();
    loop {
        match reader.read_line(&mut line) {
            Ok(_) if line.ends_with('\n') => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                bail!(ConnectionError::Timeout)
            }
            _ => bail!(ConnectionError::Disconnected),
        }
        match decode_message(&line)?.1 {
            Event::Progress(progress) => progress_bar.show(&progress),
            Event::Response(result) => return result,
        }
        line.clear();
    }
}

//! The `request` span, which encloses every debug event of one request.

use crate::request::ResponseFuture;
use futures_util::FutureExt;
use std::time::Instant;
use tracing::{Instrument, Span};

/// Runs `response` in a span, and logs its duration and outcome. Above the debug level it returns
/// `response` unchanged.
pub fn trace_request(method: &'static str, response: ResponseFuture) -> ResponseFuture {
    let span = tracing::debug_span!("request", method);
    if span.is_disabled() {
        return response;
    }
    let mut log = CompletionLog { span, started_at: Instant::now(), result: None };
    async move {
        let result = response.instrument(log.span.clone()).await;
        // Only the code: an error message may quote source text.
        log.set_result(result.as_ref().map(drop).map_err(|error| error.code));
        result
    }
    .boxed()
}

/// Logs on drop, so that cancelled and panicking requests are logged too.
struct CompletionLog {
    span: Span,
    started_at: Instant,
    result: Option<Result<(), i32>>,
}

impl CompletionLog {
    fn set_result(&mut self, result: Result<(), i32>) {
        self.result = Some(result);
    }
}

impl Drop for CompletionLog {
    fn drop(&mut self) {
        let outcome = match self.result {
            Some(Ok(())) => "ok",
            Some(Err(_)) => "error",
            None if std::thread::panicking() => "panic",
            None => "cancelled",
        };
        let error_code = self.result.and_then(Result::err);
        let duration_us = self.started_at.elapsed().as_micros();
        tracing::debug!(parent: &self.span, outcome, error_code, duration_us, "finished");
    }
}

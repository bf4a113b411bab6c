//! `lspctl lsp`: one language server for any editor, which proxies to the shared servers.

mod capabilities;
mod documents;
mod notifications;
mod session;
mod snippets;

use crate::{render::ExitStatus, stdio};
use anyhow::Result;
use documents::Documents;
use futures_channel::mpsc::{self, UnboundedReceiver};
use futures_util::{
    FutureExt,
    future::{AbortHandle, Abortable, BoxFuture},
    sink::{self, Drain},
};
use parking_lot::Mutex;
use serde_json::Value;
use session::{DIAGNOSTIC_METHOD, Session};
use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
};
use tokio::task::JoinSet;
use tower_lsp_server::{
    Loopback, Server,
    jsonrpc::{self, Error, ErrorCode, Id, Request, Response},
};

const NOT_INITIALIZED: i64 = -32002;
/// A lower limit would let slow requests for one project block those for another.
const MAX_CONCURRENT_REQUESTS: usize = 200;

/// Forwards requests as untyped JSON, because it does not interpret most of them.
struct EditorProxy {
    outgoing: mpsc::UnboundedSender<Request>,
    session: Option<Arc<Session>>,
    /// The in-flight requests, each with its method.
    running: Arc<Mutex<HashMap<Id, (AbortHandle, String)>>>,
    background_tasks: JoinSet<()>,
    is_shut_down: Arc<AtomicBool>,
}

/// Messages to the editor. Their responses are ignored.
struct EditorChannel(UnboundedReceiver<Request>);

type ResponseFuture = BoxFuture<'static, jsonrpc::Result<Value>>;

pub fn serve() -> Result<ExitStatus> {
    let is_shut_down = Arc::new(AtomicBool::new(false));
    stdio::serve(async |input, output| {
        let (outgoing, requests) = mpsc::unbounded();
        let (running, background_tasks) = Default::default();
        let proxy = EditorProxy {
            outgoing,
            session: None,
            running,
            background_tasks,
            is_shut_down: is_shut_down.clone(),
        };
        Server::new(input, output, EditorChannel(requests))
            .concurrency_level(MAX_CONCURRENT_REQUESTS)
            .serve(proxy)
            .await;
        Ok(())
    })?;
    Ok(if is_shut_down.load(Relaxed) { ExitStatus::Success } else { ExitStatus::Negative })
}

impl EditorProxy {
    fn handle_request(&mut self, method: &str, params: Value) -> ResponseFuture {
        let ready = |result| std::future::ready(result).boxed();
        match (method, self.session.clone()) {
            _ if self.is_shut_down.load(Relaxed) => ready(Err(Error::invalid_request())),
            ("initialize", None) => {
                let session =
                    self.session.insert(Arc::new(Session::new(&params, self.outgoing.clone())));
                ready(Ok(capabilities::build_initialize_result(&session.editor)))
            }
            ("initialize", Some(_)) => ready(Err(Error::invalid_request())),
            (_, None) => ready(Err(Error::new(ErrorCode::ServerError(NOT_INITIALIZED)))),
            ("shutdown", Some(session)) => {
                self.is_shut_down.store(true, Relaxed);
                self.background_tasks.abort_all();
                self.cancel_requests(|_, _| true);
                async move { Ok(session.end().await) }.boxed()
            }
            (_, Some(session)) => {
                // A snapshot, because the next message may change the documents before this request
                // is forwarded.
                let (documents, method) = (session.documents.borrow().clone(), method.to_owned());
                async move { session.forward_request(&documents, method, params).await }.boxed()
            }
        }
    }

    fn handle_notification(&mut self, method: &str, params: Value) {
        match (method, self.session.clone()) {
            ("exit", _) => self.cancel_requests(|_, _| true),
            ("$/cancelRequest", _) => {
                self.cancel_requests(|id, _| serde_json::json!(id) == params["id"])
            }
            ("initialized", Some(session)) if self.background_tasks.is_empty() => {
                self.background_tasks.spawn(notifications::run_diagnostics_loop(session.clone()));
                self.background_tasks.spawn(notifications::watch_daemon(session));
            }
            (_, Some(session)) => {
                let apply = |documents: &mut Documents| {
                    documents.apply_notification(method, params).is_some()
                };
                if session.documents.send_if_modified(apply) && method.ends_with("didChange") {
                    // Those requests are stale, and would delay sending the new text.
                    self.cancel_requests(|_, method| method == DIAGNOSTIC_METHOD);
                }
            }
            _ => {}
        }
    }

    fn cancel_requests(&self, predicate: impl Fn(&Id, &str) -> bool) {
        let running = self.running.lock();
        running
            .iter()
            .filter(|(id, (_, method))| predicate(id, method))
            .for_each(|(_, (handle, _))| handle.abort());
    }
}

impl tower_service::Service<Request> for EditorProxy {
    type Response = Option<Response>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Option<Response>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, message: Request) -> Self::Future {
        let (method, id, params) = message.into_parts();
        let Some(id) = id else {
            self.handle_notification(&method, params.unwrap_or_default());
            return std::future::ready(Ok(None)).boxed();
        };
        let response = self.handle_request(&method, params.unwrap_or_default());
        let ((abort, registration), running) = (AbortHandle::new_pair(), self.running.clone());
        // Editors retry silently after `ContentModified`.
        let cancellation_error = if method == DIAGNOSTIC_METHOD {
            Error::content_modified()
        } else {
            Error::request_cancelled()
        };
        if !["initialize", "shutdown"].contains(&&*method) {
            running.lock().insert(id.clone(), (abort, method.into_owned()));
        }
        async move {
            let result =
                Abortable::new(response, registration).await.unwrap_or(Err(cancellation_error));
            running.lock().remove(&id);
            Ok(Some(Response::from_parts(id, result)))
        }
        .boxed()
    }
}

impl Loopback for EditorChannel {
    type RequestStream = UnboundedReceiver<Request>;
    type ResponseSink = Drain<Response>;

    fn split(self) -> (Self::RequestStream, Self::ResponseSink) {
        (self.0, sink::drain())
    }
}

//! Dispatches each method in the table of operations to its handler.

use crate::{
    codec::{encode_result, parse_params},
    daemon_operations::DaemonOperation,
    discover,
    request::{ConnectionState, CurrentRequest, PreparedCall},
    request_span::trace_request,
    sessions::SessionGuard,
};
use futures_util::FutureExt;
use lspd_api::{
    Caller, EndSession, Logs, Progress, Request, RpcError, Status, Stop, code,
    filter_caller_environment,
};
use lspd_base::Error;
use lspd_core::{OperationContext, ProgressTracker, run_operation};
use serde_json::{json, value::RawValue};
use std::{sync::Arc, time::Duration};

/// A request that finishes within this time sends no progress notification.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// `status` would count its own session, and `end_session` would wait for its own guard.
const SESSIONLESS_METHODS: [&str; 2] = [Status::METHOD, EndSession::METHOD];
/// Methods that do not start plugin servers for the caller's directory.
const NO_AUTOSTART_METHODS: [&str; 2] = [Logs::METHOD, Stop::METHOD];

macro_rules! define_dispatcher {
    (@handler daemon) => { DaemonOperation::handle };
    (@handler $query_or_edit:ident) => { |request, context, _| run_operation(request, context) };
    ($($request:ident {
        rpc: ($method:literal, $response:ty, $handler:ident), cli: $cli:tt, mcp: $mcp:tt,
    })*) => {
        /// The daemon's [`Dispatcher`](crate::request::Dispatcher).
        #[deny(unreachable_patterns, reason = "method names must be unique")]
        pub fn dispatch(method: &str, params: &RawValue) -> Option<PreparedCall> {
            Some(match method {
                $($method => {
                    prepare_call::<lspd_api::$request, _>(params, define_dispatcher!(@handler $handler))
                })*
                discover::METHOD => discover::prepare_call(),
                _ => return None,
            })
        }
    };
}

lspd_api::with_operations!(define_dispatcher);

pub fn prepare_call<R: Request, F>(
    params: &RawValue,
    handler: fn(R, OperationContext, Arc<ConnectionState>) -> F,
) -> PreparedCall
where
    F: Future<Output = lspd_base::Result<R::Response>> + Send + 'static,
{
    let params = parse_params::<R>(params);
    let needs_peer_environment = params.as_ref().is_ok_and(|(caller, _)| caller.env.is_none());
    let start = move |current: CurrentRequest| {
        let response = async move {
            let (caller, request) = params?;
            let sends_progress = caller.progress;
            let session = enter_session(&current.connection, &caller, R::METHOD);
            let context = build_context(&current.connection, caller, R::METHOD, session.as_ref());
            let tracker = context.progress.clone();
            let result = tokio::select! {
                biased;
                result = handler(request, context, current.connection.clone()) => result,
                () = send_progress(&current, &tracker), if sends_progress => unreachable!("send_progress never returns"),
            };
            encode_result(current.id, result.map_err(to_rpc_error)?).await
        };
        trace_request(R::METHOD, response.boxed())
    };
    PreparedCall { needs_peer_environment, start: Box::new(start) }
}

fn enter_session(
    connection: &ConnectionState,
    caller: &Caller,
    method: &str,
) -> Option<SessionGuard> {
    let sessions = &connection.daemon.sessions;
    match &caller.session {
        _ if SESSIONLESS_METHODS.contains(&method) => None,
        Some(name) => Some(sessions.enter(&sessions.get_or_create_named(name))),
        None => Some(sessions.enter(&connection.session)),
    }
}

fn build_context(
    connection: &ConnectionState,
    caller: Caller,
    method: &str,
    session: Option<&SessionGuard>,
) -> OperationContext {
    let env = match caller.env {
        Some(env) => Arc::new(filter_caller_environment(env)),
        None => connection.peer.get_environment(),
    };
    let engine = connection.daemon.engine.clone();
    if let Some((session, cwd)) = session.zip(caller.cwd.as_ref())
        && !NO_AUTOSTART_METHODS.contains(&method)
    {
        engine.register_directory(&session.state, cwd, &env);
    }
    let session = session.map(|session| session.state.clone()).unwrap_or_default();
    let progress = Arc::new(session.create_progress_tracker());
    OperationContext {
        engine,
        cwd: caller.cwd,
        env,
        progress,
        session_name: caller.session,
        session,
        checkout_lease: Default::default(),
    }
}

async fn send_progress(current: &CurrentRequest, tracker: &ProgressTracker) {
    tokio::time::sleep(PROGRESS_DELAY).await;
    let mut previous = None;
    loop {
        let progress = tracker.get_progress();
        if let Some(Progress { message, steps }) =
            progress.as_ref().filter(|_| progress != previous)
        {
            let params = json!({ "id": current.id, "message": message, "steps": steps });
            // The notification is dropped if the client reads too slowly.
            _ = current.connection.outgoing.try_send(
                json!({ "jsonrpc": "2.0", "method": "progress", "params": params }).to_string(),
            );
        }
        previous = progress;
        tokio::time::sleep(PROGRESS_INTERVAL).await;
    }
}

fn to_rpc_error(error: Error) -> RpcError {
    let message = error.to_string();
    match error {
        Error::Ambiguous { candidates, .. } => {
            let data = serde_json::value::to_raw_value(&candidates).ok();
            RpcError { code: code::AMBIGUOUS, message, data }
        }
        _ => RpcError::new(code::BAD_INPUT, message),
    }
}

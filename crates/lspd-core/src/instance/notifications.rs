//! Connecting a client that interprets notifications as the catalog entry specifies.

use super::ServerAdapter;
use crate::{
    lsp::{Client, NotificationHandler, Reaction, ServerState},
    routing::LaunchConfig,
};
use lspd_config::catalog::{DiagnosticsStrategy, ReadinessSignal, ServerSpec};
use serde_json::{Value, value::RawValue};
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};

const ERROR_MESSAGE_TYPE: u8 = 1;

struct CatalogHandler {
    spec: Arc<ServerSpec>,
    adapter: Arc<dyn ServerAdapter>,
}

pub fn connect_client(
    launch: &LaunchConfig,
    adapter: Arc<dyn ServerAdapter>,
    from_server: impl AsyncRead + Send + Unpin + 'static,
    to_server: impl AsyncWrite + Send + Unpin + 'static,
) -> Arc<Client> {
    let spec = &launch.spec;
    let mut state = ServerState::new(launch.get_settings(), launch.get_workspace_folders());
    state.all_published =
        (spec.diagnostics == DiagnosticsStrategy::LastPush).then(Default::default);
    let handler = Box::new(CatalogHandler { spec: spec.clone(), adapter });
    Client::connect(&spec.id, state, handler, from_server, to_server)
}

impl CatalogHandler {
    fn record_config_problem(&self, state: &mut ServerState, params: &RawValue) {
        let ServerSpec {
            config_warning_messages: warnings, config_failure_messages: failures, ..
        } = &*self.spec;
        if warnings.is_empty() && failures.is_empty() {
            return;
        }
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let Some(message) =
            params["message"].as_str().filter(|_| params["type"] == ERROR_MESSAGE_TYPE)
        else {
            return;
        };
        let has_prefix =
            |prefixes: &[String]| prefixes.iter().any(|prefix| message.starts_with(prefix));
        if has_prefix(failures) {
            state.has_rejected_config = true;
        } else if has_prefix(warnings) {
            state.config_warnings.insert(message.to_owned());
        }
    }
}

impl NotificationHandler for CatalogHandler {
    fn handle(&self, state: &mut ServerState, method: &str, params: &RawValue) -> Option<Reaction> {
        let is_log = method == "window/logMessage";
        let mut fatal_logs = self.spec.fatal_logs.iter().filter(|_| is_log);
        if let Some(pattern) = fatal_logs.find(|pattern| params.get().contains(*pattern)) {
            return Some(Reaction::Close(format!("logged `{pattern}`")));
        }
        if is_log || method == "window/showMessage" {
            self.record_config_problem(state, params);
        }
        match &self.spec.readiness {
            ReadinessSignal::Logged(patterns)
                if !state.has_signalled_ready && (is_log || method == "language/status") =>
            {
                let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
                let message = params["message"].as_str().unwrap_or_default();
                state.has_signalled_ready =
                    patterns.iter().any(|pattern| message.contains(pattern));
                Some(Reaction::StateChanged)
            }
            _ => self.adapter.handle_notification(state, method, params),
        }
    }
}

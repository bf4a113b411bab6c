//! The ESLint server, which reports a file as clean when ESLint fails on it.

use crate::{
    instance::ServerAdapter,
    lsp::{Reaction, ServerState},
};
use lspd_base::text::uri;
use serde::Deserialize;
use serde_json::value::RawValue;

const STATUS_OK: u8 = 1;

pub struct EslintAdapter;

#[derive(Deserialize)]
struct Status {
    uri: String,
    state: u8,
}

impl ServerAdapter for EslintAdapter {
    fn handle_notification(
        &self,
        state: &mut ServerState,
        method: &str,
        params: &RawValue,
    ) -> Option<Reaction> {
        let status: Status =
            (method == "eslint/status").then(|| serde_json::from_str(params.get()).ok())??;
        let file = uri::to_path(&status.uri)?;
        let reason = state.last_logged_error.as_deref().unwrap_or("it logged no reason");
        match status.state {
            STATUS_OK => state.failed_files.remove(&file),
            _ => state.failed_files.insert(file, reason.to_owned()),
        };
        Some(Reaction::StateChanged)
    }
}

//! The state of one command.

use crate::{
    client::{Client, ConnectionError},
    render::{ExitStatus, Output},
};
use lspd_api::{RpcError, code};
use serde_json::json;

pub struct CommandContext {
    pub client: Client,
    pub output: Output,
    /// `--install`.
    pub installs_missing: bool,
}

impl CommandContext {
    pub fn report_error(&mut self, error: &anyhow::Error) -> ExitStatus {
        let message = format!("{error:#}");
        let local_error = RpcError::new(code::BAD_INPUT, &message);
        let rpc_error = error.downcast_ref().unwrap_or(&local_error);
        match self.output.is_json {
            true => self.output.write_raw_line(&json!({ "error": rpc_error }).to_string()),
            false => self.output.write_candidates(error),
        }
        self.output.write_error(&message);
        match error.is::<ConnectionError>() || rpc_error.code == code::INTERNAL {
            true => ExitStatus::NotFresh,
            false => ExitStatus::BadInput,
        }
    }
}

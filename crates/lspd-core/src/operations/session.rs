//! The methods of agent and editor sessions.

use super::{Operation, OperationContext};
use crate::session::AgentRequest;
use lspd_api::{
    BeginSession, EditorDocument, EditorReply, EditorRequest, EditorState, EditorWait,
    NewDiagnostics, NewDiagnosticsAnswer, Options, SessionBase,
};
use lspd_base::{Error, Result};

const DEFAULT_AGENT_TIMEOUT_SECONDS: f64 = 3.0;
/// An editor cancels obsolete requests itself, and a first `cargo check` can take minutes.
const EDITOR_TIMEOUT_SECONDS: f64 = 600.0;

impl Operation for BeginSession {
    async fn run(self, operation: OperationContext) -> Result<SessionBase> {
        let request = build_agent_request(&operation, &self.listener)?;
        let context = operation
            .begin_unshared_request(&build_timeout_options(DEFAULT_AGENT_TIMEOUT_SECONDS))
            .await?;
        request.begin_session(&context, self.continues).await
    }
}

impl Operation for NewDiagnostics {
    async fn run(self, operation: OperationContext) -> Result<NewDiagnosticsAnswer> {
        let request = build_agent_request(&operation, &self.listener)?;
        let timeout = self.timeout.unwrap_or(DEFAULT_AGENT_TIMEOUT_SECONDS);
        let context = operation.begin_unshared_request(&build_timeout_options(timeout)).await;
        Ok(request.report_errors(context, &self).await)
    }
}

impl Operation for EditorDocument {
    async fn run(self, operation: OperationContext) -> Result<()> {
        operation.session.editor.set_document(self.path, self.text)
    }
}

impl Operation for EditorRequest {
    async fn run(self, operation: OperationContext) -> Result<EditorReply> {
        // Before any wait, so that the request sees the text that its positions refer to.
        let buffers = operation.session.editor.capture_buffers();
        let context = operation
            .begin_unshared_request(&build_timeout_options(EDITOR_TIMEOUT_SECONDS))
            .await?;
        Ok(operation
            .session
            .editor
            .relay_request(&context, buffers, &self.method, self.params)
            .await)
    }
}

impl Operation for EditorWait {
    async fn run(self, operation: OperationContext) -> Result<EditorState> {
        Ok(operation.session.editor.wait_for_change(&self.seen).await)
    }
}

fn build_agent_request<'a>(
    operation: &'a OperationContext,
    listener: &Option<String>,
) -> Result<AgentRequest<'a>> {
    let name = operation.session_name.as_deref();
    let name = name.ok_or_else(|| Error::Input("`session` must be given".into()))?;
    let engine = &operation.engine;
    Ok(AgentRequest::new(
        &operation.session.agent,
        name,
        listener,
        &engine.changes,
        &engine.edit_log,
    ))
}

fn build_timeout_options(seconds: f64) -> Options {
    Options { timeout: Some(seconds), ..Options::default() }
}

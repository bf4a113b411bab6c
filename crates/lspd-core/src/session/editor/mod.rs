//! An editor's requests, relayed to the shared servers with its unsaved text as an overlay.

mod diagnostics;
mod documents;
mod features;
mod item_tags;
mod relay;
mod responses;
mod subscriptions;
mod tokens;
mod uris;

use crate::request::RequestContext;
use documents::{CapturedBuffers, Documents};
use lspd_api::{EditorReply, EditorState};
use lspd_base::Result;
use parking_lot::Mutex;
use relay::Relay;
use serde_json::Value;
use std::path::PathBuf;
use subscriptions::EditorSubscriptions;

#[derive(Default)]
pub struct EditorSession {
    documents: Mutex<Documents>,
    subscriptions: EditorSubscriptions,
    compiler_diagnostics: diagnostics::CompilerDiagnosticsCache,
}

impl EditorSession {
    /// A `text` of `None` closes the document.
    pub fn set_document(&self, path: PathBuf, text: Option<String>) -> Result<()> {
        self.documents.lock().set_text(path, text)
    }

    pub fn capture_buffers(&self) -> CapturedBuffers {
        self.documents.lock().capture()
    }

    pub async fn relay_request(
        &self,
        context: &RequestContext,
        buffers: CapturedBuffers,
        method: &str,
        params: Value,
    ) -> EditorReply {
        let buffers = buffers.resolve(&context.paths).await;
        Relay::new(context, self, buffers).handle_request(method, params).await
    }

    pub async fn wait_for_change(&self, previous: &EditorState) -> EditorState {
        self.subscriptions.wait_for_change(previous).await
    }
}

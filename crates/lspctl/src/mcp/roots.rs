//! The MCP client's root directories.

#![expect(deprecated, reason = "the protocol has deprecated roots, but clients still send them")]

use lspd_base::text::uri;
use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsResult, ProtocolVersion,
    },
    service::RequestContext,
};
use serde::Deserialize;
use std::{path::PathBuf, time::Duration};
use tokio::sync::Mutex;

const INPUT_REQUEST_ID: &str = "roots";
/// For a client that declares the roots capability but never responds.
const LIST_ROOTS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Roots(Mutex<Option<Vec<PathBuf>>>);

impl Roots {
    /// In the stateless protocol, `Err` is the input request to return from the tool call.
    pub async fn get_directories(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Vec<PathBuf>, InputRequiredResult> {
        if context.client_capabilities().is_none_or(|client| client.roots.is_none()) {
            return Ok(Vec::new());
        }
        let is_stateless =
            |version: ProtocolVersion| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str();
        if context.protocol_version().is_some_and(is_stateless) {
            let Some(responses) = &request.input_responses else {
                let input_request =
                    (INPUT_REQUEST_ID.into(), InputRequest::ListRoots(Default::default()));
                return Err(InputRequiredResult::from_input_requests([input_request].into()));
            };
            let result = responses.get(INPUT_REQUEST_ID).map(ListRootsResult::deserialize);
            return Ok(to_directories(result.and_then(Result::ok)));
        }
        let mut cached = self.0.lock().await;
        if cached.is_none() {
            let result = tokio::time::timeout(LIST_ROOTS_TIMEOUT, context.peer.list_roots()).await;
            *cached = Some(to_directories(result.ok().and_then(Result::ok)));
        }
        Ok(cached.clone().unwrap_or_default())
    }

    pub async fn invalidate(&self) {
        self.0.lock().await.take();
    }
}

fn to_directories(result: Option<ListRootsResult>) -> Vec<PathBuf> {
    let roots = result.into_iter().flat_map(|result| result.roots);
    // Cursor gives plain paths.
    let dirs = roots.map(|root| uri::to_path(&root.uri).unwrap_or_else(|| root.uri.into()));
    dirs.filter(|dir| dir.is_absolute() && dir.is_dir()).collect()
}

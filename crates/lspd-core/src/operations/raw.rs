//! `request`: one raw LSP request, for debugging.

use super::Operation;
use crate::{
    lsp::to_document_id,
    operations::OperationContext,
    symbols::position_request::{RequiredCapability, request_in_file},
};
use lspd_api::{Answer, RawRequest};
use lspd_base::{Error, Result, json::merge};
use lspd_config::catalog::Feature;
use serde_json::{Value, json};

/// Extensions can have any side effect, so only the protocol's own method prefixes are allowed.
const ALLOWED_PREFIXES: [&str; 9] = [
    "textDocument/",
    "workspace/",
    "workspaceSymbol/",
    "callHierarchy/",
    "typeHierarchy/",
    "codeAction/",
    "codeLens/",
    "completionItem/",
    "inlayHint/",
];
/// Parts of the names of methods that modify a shared server or run a command.
const DENIED_SUBSTRINGS: [&str; 4] = ["/did", "/willSave", "executeCommand", "applyEdit"];

const ANY_REQUEST: RequiredCapability = RequiredCapability {
    description: "such request",
    feature: Feature::Any,
    capability_key: "",
    method: "",
    searches_project: true,
};

impl Operation for RawRequest {
    async fn run(self, operation: OperationContext) -> Result<Answer<Value>> {
        let (context, method) = (&operation.begin_request(&self.options).await?, &self.method);
        if !ALLOWED_PREFIXES.iter().any(|prefix| method.starts_with(prefix))
            || DENIED_SUBSTRINGS.iter().any(|part| method.contains(part))
        {
            return Err(Error::Input(format!(
                "`{method}` is refused: only standard LSP queries are allowed, not commands, document sync or lifecycle messages"
            )));
        }
        let file = context.paths.resolve_file(&self.file)?;
        let mut params = match method.starts_with("textDocument/") {
            true => json!({ "textDocument": to_document_id(&file) }),
            false => json!({}),
        };
        merge(&mut params, self.params.as_ref().unwrap_or(&Value::Null));
        let params = &match &context.paths.lease {
            Some(lease) => lease.map_texts_to_shared(params),
            None => params,
        };
        let response = request_in_file(context, &file, &ANY_REQUEST, |position| async move {
            position.guard.request_raw(method, params).await
        });
        context.build_answer(response.await.map(|response| {
            Some(response).filter(|response| !response.is_null()).into_iter().collect()
        }))
    }
}

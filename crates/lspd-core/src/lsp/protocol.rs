//! The LSP requests that lspd sends, each with its params and response type.
//!
//! Some responses have types of their own here, because servers deviate from the specification.

use gen_lsp_types as lsp;
use lspd_base::text::uri;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::path::Path;

pub trait LspRequest {
    const METHOD: &'static str;
    type Params: Serialize + Sync;
    type Response: DeserializeOwned + Send + 'static;
}

/// Declares a marker type and its [`LspRequest`] implementation for each request.
macro_rules! declare_requests {
    ($($(#[$doc:meta])* $name:ident = $method:literal: $params:ty => $response:ty;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl $crate::lsp::LspRequest for $name {
            const METHOD: &'static str = $method;
            type Params = $params;
            type Response = $response;
        }
    )*};
}
pub(crate) use declare_requests;

declare_requests! {
    Shutdown = "shutdown": () => serde::de::IgnoredAny;
    Definition = "textDocument/definition": lsp::TextDocumentPositionParams => LspLocations;
    TypeDefinition = "textDocument/typeDefinition": lsp::TextDocumentPositionParams => LspLocations;
    Implementation = "textDocument/implementation": lsp::TextDocumentPositionParams => LspLocations;
    References = "textDocument/references": lsp::ReferenceParams => LspLocations;
    Hover = "textDocument/hover": lsp::TextDocumentPositionParams => Option<HoverResponse>;
    DocumentSymbols = "textDocument/documentSymbol": DocumentParams => Option<Vec<LspSymbol>>;
    WorkspaceSymbols = "workspace/symbol": lsp::WorkspaceSymbolParams => Option<Vec<WorkspaceSymbol>>;
    DocumentDiagnostics = "textDocument/diagnostic": DocumentParams => DiagnosticReport;
    ExecuteCommand = "workspace/executeCommand": lsp::ExecuteCommandParams => Value;
    PrepareCallHierarchy = "textDocument/prepareCallHierarchy":
        lsp::TextDocumentPositionParams => Option<Vec<HierarchyItem>>;
    PrepareTypeHierarchy = "textDocument/prepareTypeHierarchy":
        lsp::TextDocumentPositionParams => Option<Vec<HierarchyItem>>;
    IncomingCalls = "callHierarchy/incomingCalls": HierarchyParams => Option<Vec<IncomingCall>>;
    OutgoingCalls = "callHierarchy/outgoingCalls": HierarchyParams => Option<Vec<OutgoingCall>>;
    Supertypes = "typeHierarchy/supertypes": HierarchyParams => Option<Vec<HierarchyItem>>;
    Subtypes = "typeHierarchy/subtypes": HierarchyParams => Option<Vec<HierarchyItem>>;
}

pub fn to_uri(path: &Path) -> lsp::Uri {
    uri::from_path(path).into()
}

pub fn to_document_id(path: &Path) -> lsp::TextDocumentIdentifier {
    lsp::TextDocumentIdentifier { uri: to_uri(path) }
}

/// The params of a request about a whole document.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentParams {
    text_document: lsp::TextDocumentIdentifier,
}

impl DocumentParams {
    pub fn new(path: &Path) -> Self {
        Self { text_document: to_document_id(path) }
    }
}

/// `kind` is not read: gopls leaves it empty, and without a `previousResultId` it is `full`.
#[derive(Deserialize)]
pub struct DiagnosticReport {
    pub items: Option<Vec<lsp::Diagnostic>>,
}

#[derive(Deserialize)]
pub struct HoverResponse {
    pub contents: Option<lsp::Contents>,
}

/// A `Location` or a `LocationLink`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LspLocation {
    #[serde(alias = "targetUri")]
    pub uri: String,
    #[serde(alias = "targetSelectionRange", default)]
    pub range: lsp::Range,
    /// clangd names the function that contains a reference.
    pub container_name: Option<String>,
}

impl LspLocation {
    pub fn new(uri: &str, range: lsp::Range) -> Self {
        Self { uri: uri.to_owned(), range, container_name: None }
    }
}

/// The response to a request for locations.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum LspLocations {
    Many(Vec<LspLocation>),
    One(LspLocation),
    None,
}

impl From<LspLocations> for Vec<LspLocation> {
    fn from(response: LspLocations) -> Self {
        match response {
            LspLocations::Many(locations) => locations,
            LspLocations::One(location) => vec![location],
            LspLocations::None => Vec::new(),
        }
    }
}

/// Either a `DocumentSymbol` or a `SymbolInformation`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LspSymbol {
    pub name: String,
    pub kind: usize,
    pub range: Option<lsp::Range>,
    pub selection_range: Option<lsp::Range>,
    pub location: Option<lsp::Location>,
    pub children: Option<Vec<LspSymbol>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceSymbol {
    pub name: String,
    pub kind: usize,
    pub location: LspLocation,
    pub container_name: Option<String>,
}

/// A `CallHierarchyItem` or a `TypeHierarchyItem`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HierarchyItem {
    pub name: String,
    pub kind: usize,
    pub uri: String,
    pub range: lsp::Range,
    pub selection_range: lsp::Range,
    /// `data` and any other fields, which the server expects back unchanged.
    #[serde(flatten)]
    other_fields: serde_json::Map<String, Value>,
}

#[derive(Serialize)]
pub struct HierarchyParams {
    pub item: HierarchyItem,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct IncomingCall {
    pub from: HierarchyItem,
    pub from_ranges: Option<Vec<lsp::Range>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutgoingCall {
    pub to: HierarchyItem,
    pub from_ranges: Option<Vec<lsp::Range>>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn hierarchy_item_round_trips_with_data_and_unknown_fields() {
        let position = json!({ "line": 1, "character": 2 });
        let range = json!({ "start": position, "end": position });
        let item = json!({
            "name": "greet",
            "kind": 99,
            "uri": "file:///app/%5bid%5d/[slug].ts",
            "range": range,
            "selectionRange": range,
            "detail": null,
            "data": { "symbolID": u64::MAX, "parents": [] },
            "extension": [1.5, "a"],
        });
        let response = json!({ "from": item, "fromRanges": null }).to_string();
        let call: IncomingCall = serde_json::from_str(&response).unwrap();
        assert_eq!(json!(HierarchyParams { item: call.from }), json!({ "item": item }));
    }
}

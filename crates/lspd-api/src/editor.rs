//! The requests of `lspctl lsp`. Documents are scoped to the caller's session.

use crate::Progress;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf};

/// The only command advertised to editors. Its arguments wrap a server's command.
pub const EDITOR_COMMAND: &str = "lspd.run";

/// The semantic token legend for all servers: the standard LSP names, then common extensions.
#[rustfmt::skip]
pub const TOKEN_TYPES: &[&str] = &[
    "namespace", "type", "class", "enum", "interface", "struct", "typeParameter", "parameter",
    "variable", "property", "enumMember", "event", "function", "method", "macro", "keyword",
    "modifier", "comment", "string", "number", "regexp", "operator", "decorator", "label",
    "member", "builtinType", "builtinConstant", "typeAlias", "union", "concept", "lifetime",
    "const", "static", "constParameter", "boolean", "character", "attribute", "derive",
    "selfKeyword", "selfTypeKeyword", "selfParameter", "clsParameter", "formatSpecifier",
    "escapeSequence",
];
#[rustfmt::skip]
pub const TOKEN_MODIFIERS: &[&str] = &[
    "declaration", "definition", "readonly", "static", "deprecated", "abstract", "async",
    "modification", "documentation", "defaultLibrary", "local", "constant", "mutable", "unsafe",
    "library", "public", "virtual",
];

/// Set the text of a document in this session's editor, or close the document
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditorDocument {
    /// An absolute path
    pub path: PathBuf,
    /// If absent, the document is closed
    pub text: Option<String>,
}

/// Forward an LSP request to the shared servers, with this session's documents overlaid on the disk
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditorRequest {
    pub method: String,
    /// Positions are in UTF-16 code units
    pub params: Value,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EditorReply {
    pub result: Value,
    /// The LSP error code and message, if the request failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<(i64, String)>,
    /// The `WorkspaceEdit`s that a command requested. None has been applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Value>,
    /// The reasons why servers did not respond.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Wait until the state of the servers that this session's editor uses differs from `seen`
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EditorWait {
    pub seen: EditorState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditorState {
    /// Incremented when a file that the servers read changes on disk.
    pub changes: u64,
    /// The work in progress, by server.
    pub work: BTreeMap<String, Progress>,
}

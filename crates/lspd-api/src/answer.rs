//! The response types of queries.

use crate::{
    Action, AffectedFile, ChangedSymbol, Diagnostic, FileEdit, HierarchyNode, Location, Note,
    Source, SourceSpan, Symbol,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The reliability of an answer, best first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// The answer is complete, and reflects every write that finished before the request arrived.
    Fresh,
    /// The answer may be stale or incomplete; a note gives the reason.
    Partial,
    /// No server could answer.
    Unavailable,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Answer")]
pub struct Answer<T> {
    pub state: State,
    pub items: Vec<T>,
    /// The number of items before `limit`.
    pub total: usize,
    #[serde(default)]
    pub source: AnswerSource,
    pub servers: Vec<ServerReport>,
    pub notes: Vec<String>,
    /// The notes that a program can act on, with their kind and server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub typed_notes: Vec<Note>,
    #[serde(flatten)]
    pub unbound: UnboundOccurrences,
}

/// What produced an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AnswerSource {
    /// Only lspd's own grammars.
    Syntax,
    /// A language server, for all or part of it.
    #[default]
    Server,
}

/// The occurrences of a searched name that are not among the items, and may still concern it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UnboundOccurrences {
    /// Code that contains the name, and that no server could bind to any symbol.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unresolved: Vec<Unresolved>,
    /// The number of unresolved occurrences before `limit`.
    #[serde(skip_serializing_if = "is_zero")]
    pub unresolved_total: usize,
    /// The name in comments, strings, documents and config. It does not affect the state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text_matches: Vec<SourceSpan>,
    /// The number of text matches before `limit`.
    #[serde(skip_serializing_if = "is_zero")]
    pub text_matches_total: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Unresolved {
    #[serde(flatten)]
    pub location: Location,
    pub reason: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// One server's contribution to an answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServerReport {
    pub id: String,
    pub root: PathBuf,
    pub state: State,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckAnswer {
    #[serde(flatten)]
    pub answer: Answer<Diagnostic>,
    /// Errors among the items, before `limit`.
    pub errors: usize,
    /// Warnings among the items, before `limit`.
    pub warnings: usize,
    /// The number of files that were checked.
    pub files: usize,
    /// With `new`: the number of diagnostics in the checked files that are omitted because the base commit also has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub older: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EditAnswer {
    #[serde(flatten)]
    pub answer: Answer<FileEdit>,
    pub written: bool,
    /// After a write: the checkout that it changed, or the root outside a git repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<PathBuf>,
    /// After a write: the errors that it introduced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new_errors: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ActionsAnswer {
    Applied(EditAnswer),
    Offered(Answer<Action>),
}

/// Symbols that are grouped by file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct OutlineAnswer(pub Answer<Symbol>);

/// The items are the symbol's source. `limit` applies to each other list.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ContextAnswer {
    #[serde(flatten)]
    pub answer: Answer<Source>,
    /// The functions that call or otherwise use it, outside tests.
    pub callers: Vec<HierarchyNode>,
    pub callers_total: usize,
    /// The project's functions that it calls.
    pub callees: Vec<Symbol>,
    pub callees_total: usize,
    /// The tests that use it.
    pub tests: Vec<HierarchyNode>,
    pub tests_total: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ImpactAnswer {
    #[serde(flatten)]
    pub answer: Answer<AffectedFile>,
    pub changed: Vec<ChangedSymbol>,
    /// The number of changed symbols before `limit`.
    pub changed_total: usize,
    /// The request had `tests`, so the items are only test files.
    pub tests_only: bool,
}

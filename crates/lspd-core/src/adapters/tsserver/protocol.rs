//! tsserver's commands and their response types.

use crate::{
    instance::ServerGuard,
    lsp::{protocol::ExecuteCommand, to_uri},
};
use gen_lsp_types as lsp;
use lspd_base::{Error, Result, text::uri};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

pub const DIAGNOSTIC_SOURCE: &str = "typescript";

/// tsserver's errors for an open file that its project no longer includes.
const ORPHANED_FILE_ERRORS: [&str; 2] = ["No Project.", "Could not find source file"];

/// Runs the tsserver command `name` on an open file, and returns the response's body.
pub async fn run_command<T: DeserializeOwned + Default>(
    guard: &ServerGuard,
    name: &str,
    file: &Path,
    mut arguments: Value,
) -> Result<T> {
    arguments["file"] = uri::from_path(file).into();
    let params = lsp::ExecuteCommandParams {
        command: "typescript.tsserverRequest".into(),
        arguments: Some(vec![name.into(), arguments]),
        ..Default::default()
    };
    let mut result = guard.request_cached::<ExecuteCommand>(&params).await;
    if result.as_ref().is_err_and(is_orphaned_file_error)
        && let Some(text) = guard.get_open_text(file)
    {
        // Opening a file makes tsserver assign it to a project again.
        guard.reopen(file, text);
        result = guard.request_cached::<ExecuteCommand>(&params).await;
    }
    let (mut response, id) = (result?, guard.server.id());
    if response["success"] != true {
        // The language server keeps running after its tsserver has exited.
        guard.server.client.close("lost its tsserver");
        return Err(Error::Crashed(format!("language server `{id}` lost its tsserver")));
    }
    let body: serde_json::Result<Option<T>> = serde_json::from_value(response["body"].take());
    let to_error =
        |error| Error::Unavailable(format!("`{id}` gave a malformed {name} answer: {error}"));
    body.map(Option::unwrap_or_default).map_err(to_error)
}

fn is_orphaned_file_error(error: &Error) -> bool {
    matches!(error, Error::Rejected { message, .. }
        if ORPHANED_FILE_ERRORS.iter().any(|substring| message.contains(substring)))
}

/// Both numbers start at 1.
#[derive(Default, Deserialize)]
struct Position {
    line: u32,
    offset: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectInfo {
    pub config_file_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TsDiagnostic {
    #[serde(flatten)]
    span: Span,
    text: String,
    category: String,
    code: Option<i32>,
    reports_unnecessary: Option<Value>,
    reports_deprecated: Option<Value>,
    related_information: Vec<RelatedInformation>,
}

#[derive(Deserialize)]
struct RelatedInformation {
    message: String,
    span: Option<FileSpan>,
}

#[derive(Deserialize)]
struct FileSpan {
    file: PathBuf,
    #[serde(flatten)]
    span: Span,
}

/// An item of the response to `getApplicableRefactors`.
#[derive(Deserialize)]
pub struct Refactoring {
    pub name: String,
    pub actions: Vec<RefactoringAction>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RefactoringAction {
    pub name: String,
    pub description: String,
    pub kind: Option<String>,
    pub not_applicable_reason: Option<String>,
}

/// The response to `getCombinedCodeFix`, or an item of that to `getCodeFixes`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CodeFix {
    pub description: String,
    pub changes: Vec<FileEdits>,
    pub commands: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileEdits {
    file_name: PathBuf,
    text_changes: Vec<TextChange>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextChange {
    #[serde(flatten)]
    span: Span,
    new_text: String,
}

impl From<Span> for lsp::Range {
    fn from(Span { start, end }: Span) -> Self {
        let convert = |Position { line, offset }| {
            lsp::Position::new(line.saturating_sub(1), offset.saturating_sub(1))
        };
        Self::new(convert(start), convert(end))
    }
}

impl From<TsDiagnostic> for lsp::Diagnostic {
    fn from(diagnostic: TsDiagnostic) -> Self {
        let is_set = |flag: Option<Value>| flag.is_some_and(|flag| flag != false);
        let tags = [
            is_set(diagnostic.reports_unnecessary).then_some(lsp::DiagnosticTag::Unnecessary),
            is_set(diagnostic.reports_deprecated).then_some(lsp::DiagnosticTag::Deprecated),
        ];
        let related = diagnostic.related_information.into_iter().filter_map(
            |RelatedInformation { message, span }| {
                let location = span.map(|FileSpan { file, span }| lsp::Location {
                    uri: to_uri(&file),
                    range: span.into(),
                })?;
                Some(lsp::DiagnosticRelatedInformation { location, message })
            },
        );
        Self {
            range: diagnostic.span.into(),
            severity: Some(match diagnostic.category.as_str() {
                "warning" => lsp::DiagnosticSeverity::Warning,
                "suggestion" => lsp::DiagnosticSeverity::Hint,
                "message" => lsp::DiagnosticSeverity::Information,
                _ => lsp::DiagnosticSeverity::Error,
            }),
            code: diagnostic.code.map(lsp::Code::Int),
            source: Some(DIAGNOSTIC_SOURCE.into()),
            message: lsp::Message::String(diagnostic.text),
            tags: Some(Vec::from_iter(tags.into_iter().flatten())).filter(|tags| !tags.is_empty()),
            related_information: Some(Vec::from_iter(related))
                .filter(|related| !related.is_empty()),
            ..Self::default()
        }
    }
}

pub fn to_workspace_edit(files: Vec<FileEdits>) -> lsp::WorkspaceEdit {
    let mut changes: HashMap<_, Vec<_>> = HashMap::new();
    for FileEdits { file_name, text_changes } in files {
        let edits = text_changes
            .into_iter()
            .map(|TextChange { span, new_text }| lsp::TextEdit { range: span.into(), new_text });
        changes.entry(to_uri(&file_name)).or_default().extend(edits);
    }
    lsp::WorkspaceEdit { changes: Some(changes), ..Default::default() }
}

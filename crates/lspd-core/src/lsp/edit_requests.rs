//! The requests that return edits.
//!
//! `WorkspaceEdit` and `CodeAction` have types of their own, because servers omit required fields
//! such as `version`, and expect unknown fields back in `codeAction/resolve`.

use super::protocol::declare_requests;
use gen_lsp_types as lsp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

declare_requests! {
    Rename = "textDocument/rename": lsp::RenameParams => Option<WorkspaceEdit>;
    Formatting = "textDocument/formatting": lsp::DocumentFormattingParams => Option<Vec<lsp::TextEdit>>;
    WillRenameFiles = "workspace/willRenameFiles": lsp::RenameFilesParams => Option<WorkspaceEdit>;
    CodeActions = "textDocument/codeAction": lsp::CodeActionParams => Option<Vec<CodeAction>>;
    ResolveCodeAction = "codeAction/resolve": CodeAction => Option<CodeAction>;
}

/// Either form of the protocol's type, as operations in the order in which they apply.
#[derive(Default, Deserialize)]
#[serde(try_from = "RawWorkspaceEdit")]
pub struct WorkspaceEdit {
    pub operations: Vec<EditOperation>,
    /// The labels of the annotations with `needsConfirmation` that the operations carry.
    pub confirmations: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text edit or a file operation")]
pub enum EditOperation {
    File(FileOperation),
    #[serde(rename_all = "camelCase")]
    Text {
        text_document: lsp::TextDocumentIdentifier,
        edits: Option<Vec<lsp::TextEdit>>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum FileOperation {
    Create { uri: lsp::Uri, options: Option<lsp::CreateFileOptions> },
    Rename { old_uri: lsp::Uri, new_uri: lsp::Uri, options: Option<lsp::RenameFileOptions> },
    Delete { uri: lsp::Uri, options: Option<lsp::DeleteFileOptions> },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawWorkspaceEdit {
    changes: Option<EditsByUri>,
    document_changes: Option<Vec<Value>>,
    change_annotations: Value,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "text edits by URI")]
enum EditsByUri {
    Map(BTreeMap<String, Option<Vec<lsp::TextEdit>>>),
    /// PHP and Lua serialise an empty map as an array.
    Empty([(); 0]),
}

impl TryFrom<RawWorkspaceEdit> for WorkspaceEdit {
    type Error = serde_json::Error;

    fn try_from(raw: RawWorkspaceEdit) -> serde_json::Result<Self> {
        let annotated = raw.document_changes.iter().flatten().flat_map(|operation| {
            operation["edits"].as_array().into_iter().flatten().chain([operation])
        });
        let confirmations = annotated
            .filter_map(|edit| raw.change_annotations.get(edit["annotationId"].as_str()?))
            .filter(|annotation| annotation["needsConfirmation"] == true)
            .map(|annotation| annotation["label"].as_str().unwrap_or_default().to_owned())
            .collect();
        // The protocol gives `documentChanges` precedence.
        let mut operations = match (raw.document_changes, raw.changes) {
            (Some(operations), _) => serde_json::from_value(operations.into())?,
            (None, Some(EditsByUri::Map(changes))) => changes
                .into_iter()
                .map(|(uri, edits)| EditOperation::for_text(uri.into(), edits.unwrap_or_default()))
                .collect(),
            (None, Some(EditsByUri::Empty([])) | None) => Vec::new(),
        };
        operations
            .retain(|operation| operation.as_text().is_none_or(|(_, edits)| !edits.is_empty()));
        Ok(Self { operations, confirmations })
    }
}

impl EditOperation {
    pub fn for_text(uri: lsp::Uri, edits: Vec<lsp::TextEdit>) -> Self {
        Self::Text { text_document: lsp::TextDocumentIdentifier { uri }, edits: Some(edits) }
    }

    pub fn as_text(&self) -> Option<(&lsp::Uri, &[lsp::TextEdit])> {
        let Self::Text { text_document, edits } = self else { return None };
        Some((&text_document.uri, edits.as_deref().unwrap_or_default()))
    }
}

/// A `CodeAction` or a `Command`.
#[derive(Serialize, Deserialize)]
pub struct CodeAction {
    #[serde(default)]
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Parsed when the action is applied, so that a malformed edit affects no other action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled: Option<Value>,
    /// The other fields, and the command.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// A `Command`, which may lack its title.
#[derive(Deserialize)]
pub struct CommandCall {
    command: String,
    arguments: Option<Vec<Value>>,
}

impl CodeAction {
    pub fn get_command(&self) -> Option<lsp::Command> {
        let nested =
            self.rest.get("command").and_then(|command| CommandCall::deserialize(command).ok());
        nested.or_else(|| CommandCall::deserialize(&self.rest).ok()).map(Into::into)
    }
}

impl From<lsp::CodeAction> for CodeAction {
    fn from(action: lsp::CodeAction) -> Self {
        let converted = serde_json::to_value(action).and_then(serde_json::from_value);
        converted.expect("the lenient type accepts every valid code action")
    }
}

impl From<CommandCall> for lsp::Command {
    fn from(CommandCall { command, arguments }: CommandCall) -> Self {
        Self { command, arguments, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn list_edited_uris(edit: Value) -> Vec<String> {
        let operations = WorkspaceEdit::deserialize(edit).unwrap().operations;
        operations.iter().filter_map(EditOperation::as_text).map(|(uri, _)| uri.0.clone()).collect()
    }

    #[test]
    fn document_changes_take_precedence_and_deviations_are_accepted() {
        let edits =
            json!([{ "range": lsp::Range::default(), "newText": "x", "annotationId": "1" }]);
        let changes = json!({ "file:///a": edits, "file:///empty": null });
        let document_changes = json!([
            { "textDocument": { "uri": "file:///b" }, "edits": edits },
            { "kind": "delete", "uri": "file:///a", "options": null },
            { "textDocument": { "uri": "file:///c", "version": 1 }, "edits": edits },
        ]);
        let both = json!({ "changes": changes, "documentChanges": document_changes });
        assert_eq!(list_edited_uris(both), ["file:///b", "file:///c"]);
        assert_eq!(
            list_edited_uris(json!({ "changes": changes, "documentChanges": null })),
            ["file:///a"]
        );
        assert!(list_edited_uris(json!({ "changes": [] })).is_empty());
    }

    #[test]
    fn code_action_round_trips_with_unknown_fields() {
        let nested = json!({
            "title": "t", "kind": "custom.kind", "group": "g", "data": { "id": u64::MAX },
            "diagnostics": [{ "extension": 1 }], "command": { "command": "run", "arguments": [1] },
        });
        for original in [nested, json!({ "title": "t", "command": "run", "arguments": [1] })] {
            let action = CodeAction::deserialize(&original).unwrap();
            let command = action.get_command().unwrap();
            assert_eq!((command.command, command.arguments), ("run".into(), Some(vec![json!(1)])));
            assert_eq!(json!(action), original);
        }
    }
}

//! The rename that the target's own server proposes.

use super::{
    move_file::{MOVE, request_importer_edits},
    workspace_edit::{ServerEdit, to_file_path},
};
use crate::{
    lsp::{
        edit_requests::{self, EditOperation, FileOperation, WorkspaceEdit},
        to_uri,
    },
    symbols::{build_position_params, find_definitions, position_request::PositionContext},
};
use gen_lsp_types as lsp;
use lspd_base::{Error, Result};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// Returns the edit, and the labels of the server's requests for confirmation.
pub async fn request_server_rename(
    position: &PositionContext,
    new_name: &str,
) -> Result<(ServerEdit, BTreeSet<String>)> {
    let renames_with_alias = position.guard.server.launch.spec.renames_with_alias;
    if renames_with_alias && let Some(operations) = rename_from_export(position, new_name).await? {
        return Ok((ServerEdit::new(position, operations).await, BTreeSet::new()));
    }
    let WorkspaceEdit { mut operations, confirmations } =
        request_rename(position, &position.file, position.offset, new_name).await?;
    if renames_with_alias {
        operations = rename_through_aliases(position, operations, new_name).await?;
    }
    let importer_edits = request_missing_importer_edits(position, &operations).await?;
    operations.splice(..0, importer_edits);
    Ok((ServerEdit::new(position, operations).await, confirmations))
}

/// For a module, rust-analyzer returns only the file rename. `willRenameFiles` has the text edits.
async fn request_missing_importer_edits(
    position: &PositionContext,
    operations: &[EditOperation],
) -> Result<Vec<EditOperation>> {
    let to_file_rename = |operation: &EditOperation| match operation {
        EditOperation::File(FileOperation::Rename { old_uri, new_uri, .. }) => {
            Some(lsp::FileRename { old_uri: old_uri.clone(), new_uri: new_uri.clone() })
        }
        _ => None,
    };
    let files: Vec<_> = operations.iter().filter_map(to_file_rename).collect();
    if files.is_empty()
        || operations.iter().any(|operation| operation.as_text().is_some())
        || !position.guard.server.supports(MOVE.capability_key, MOVE.method)
    {
        return Ok(Vec::new());
    }
    request_importer_edits(position, files).await
}

/// A rejection is the caller's error: a name conflict, a keyword, or a library's symbol.
async fn request_rename(
    position: &PositionContext,
    file: &Path,
    offset: usize,
    new_name: &str,
) -> Result<WorkspaceEdit> {
    let params = lsp::RenameParams {
        new_name: new_name.to_owned(),
        text_document_position_params: build_position_params(&position.guard, file, offset).await?,
        work_done_progress_params: Default::default(),
    };
    match position.guard.request_cached::<edit_requests::Rename>(&params).await {
        Err(error @ Error::Rejected { .. }) => Err(Error::Input(error.to_string())),
        result => Ok(result?.unwrap_or_default()),
    }
}

/// Starts at the declaration of an imported name, which saves the rename that only finds the import
/// and the request for that import's definition. `None` if the edit does not reach `position`.
async fn rename_from_export(
    position: &PositionContext,
    new_name: &str,
) -> Result<Option<Vec<EditOperation>>> {
    let word_range = position.text.get_word_range(position.offset);
    let old_name = &position.text.as_str()[word_range.clone()];
    let definition =
        find_project_definition(position, &position.file, position.offset, old_name).await;
    let Some((file, offset)) = definition.ok().flatten().filter(|(file, _)| *file != position.file)
    else {
        return Ok(None);
    };
    let text = position.get_text(&file, u32::MAX).await?;
    let modifiers = text.as_str()[..offset].rsplit('\n').next().unwrap_or_default();
    // The rename of a member depends on the type at `position`, and a default import is its own name.
    if !modifiers.starts_with("export ")
        || modifiers.contains(['{', '('])
        || modifiers.contains("default")
    {
        return Ok(None);
    }
    let operations = request_rename(position, &file, offset, new_name).await?.operations;
    let operations = rename_through_aliases(position, operations, new_name).await?;
    let codec = &position.guard.server.codec;
    let renames_target = list_text_edits(&operations)?.iter().any(|(file, edit)| {
        *file == position.file
            && edit.new_text == new_name
            && codec.to_byte_range(&position.text, edit.range) == word_range
    });
    Ok(renames_target.then_some(operations))
}

/// Continues a rename through each `old as new` and `new as old` that the server would insert.
/// Disabling its aliases is not equivalent: `{ old }` would then rename the property too.
async fn rename_through_aliases(
    position: &PositionContext,
    operations: Vec<EditOperation>,
    new_name: &str,
) -> Result<Vec<EditOperation>> {
    let old_name = &position.text.as_str()[position.text.get_word_range(position.offset)];
    let (import, export) =
        (format!("{old_name} as {new_name}"), format!("{new_name} as {old_name}"));
    let mut texts_by_file: BTreeMap<PathBuf, BTreeMap<lsp::Range, String>> = BTreeMap::new();
    let (mut pending, mut has_aliases) = (vec![list_text_edits(&operations)?], false);
    while let Some(edits) = pending.pop() {
        for (file, lsp::TextEdit { range, mut new_text }) in edits {
            let texts = texts_by_file.entry(file.clone()).or_default();
            if texts.contains_key(&range) {
                continue;
            }
            let offset = position.resolve_range(&file, range).await?.1.start;
            let next_target = match &new_text {
                text if *text == export => Some((file, offset)),
                text if *text == import => {
                    find_project_definition(position, &file, offset, old_name).await?
                }
                _ => None,
            };
            if let Some((file, offset)) = next_target {
                pending.push(list_text_edits(
                    &request_rename(position, &file, offset, new_name).await?.operations,
                )?);
                (new_text, has_aliases) = (new_name.to_owned(), true);
            }
            texts.insert(range, new_text);
        }
    }
    if !has_aliases {
        return Ok(operations);
    }
    let operations = texts_by_file.into_iter().map(|(file, texts)| {
        let edits = texts.into_iter().map(|(range, new_text)| lsp::TextEdit { range, new_text });
        EditOperation::for_text(to_uri(&file), edits.collect())
    });
    Ok(operations.collect())
}

/// The definition of an imported name. `None` if it is in a dependency, so that the alias stays.
async fn find_project_definition(
    position: &PositionContext,
    file: &Path,
    offset: usize,
    name: &str,
) -> Result<Option<(PathBuf, usize)>> {
    let definitions = find_definitions(&position.guard, file, offset).await?;
    let Some((file, start)) = definitions.into_iter().next() else { return Ok(None) };
    let (text, range) = position.resolve_range(&file, lsp::Range::new(start, start)).await?;
    let is_in_project = !position.guard.server.launch.is_dependency(&file)
        && text.as_str()[text.get_word_range(range.start)] == *name;
    Ok(is_in_project.then_some((file, range.start)))
}

fn list_text_edits(operations: &[EditOperation]) -> Result<Vec<(PathBuf, lsp::TextEdit)>> {
    let mut text_edits = Vec::new();
    for (uri, edits) in operations.iter().filter_map(EditOperation::as_text) {
        let file = to_file_path(uri)?;
        text_edits.extend(edits.iter().map(|edit| (file.clone(), edit.clone())));
    }
    Ok(text_edits)
}

//! Converting a server's `WorkspaceEdit` to a change set.

use crate::{
    blocking::run_blocking,
    edit::{ChangeSet, ChangeSetBuilder, ProjectBoundary, Replacement},
    lsp::{
        edit_requests::{EditOperation, FileOperation, WorkspaceEdit},
        to_uri,
    },
    routing::LaunchConfig,
    symbols::position_request::PositionContext,
};
use gen_lsp_types as lsp;
use lspd_base::{
    Error, Result, paths,
    text::{PositionCodec, Text, uri},
};
use serde_json::Value;
use std::{path::PathBuf, sync::Arc};

#[derive(Default)]
pub struct ProposedEdit {
    pub change_set: ChangeSet,
    /// The server whose project bounds the edit, if there is exactly one.
    pub launch: Option<Arc<LaunchConfig>>,
    /// The names whose users the edit can break, if they are known. Otherwise they are taken to be
    /// the words whose count changes.
    pub affected_names: Option<std::collections::BTreeSet<String>>,
}

impl ProposedEdit {
    /// Runs `add_operations` off the async thread.
    pub async fn build(
        launch: &Arc<LaunchConfig>,
        add_operations: impl FnOnce(&mut ChangeSetBuilder) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let owned = launch.clone();
        let mut builder = ChangeSetBuilder::new(ProjectBoundary {
            root: launch.root.project.clone(),
            includes_subdirectories: !launch.root.is_single_file,
            is_dependency: Box::new(move |path| owned.is_dependency(path)),
        });
        let change_set =
            run_blocking(move || add_operations(&mut builder).and_then(|()| builder.build()));
        Ok(Self {
            change_set: change_set.await?,
            launch: Some(launch.clone()),
            affected_names: None,
        })
    }
}

/// Parses the edits of code actions and commands, and concatenates their operations.
pub async fn parse_edits(server_id: &str, edits: Vec<Value>) -> Result<Vec<EditOperation>> {
    let parsed =
        run_blocking(|| serde_json::from_value::<Vec<Option<WorkspaceEdit>>>(edits.into()));
    let edits = parsed.await.map_err(|error| {
        Error::Unavailable(format!("`{server_id}` returned a malformed edit: {error}"))
    })?;
    Ok(edits.into_iter().flatten().flat_map(|edit| edit.operations).collect())
}

pub async fn convert_operations(
    position: &PositionContext,
    operations: Vec<EditOperation>,
) -> Result<ProposedEdit> {
    ServerEdit::new(position, operations).await.build().await
}

/// A file, its text, and replacements in that text.
pub type FileReplacements = (PathBuf, Arc<Text>, Vec<Replacement>);

/// A server's edit with the texts that it was computed from, so that it outlives the server's guard.
pub struct ServerEdit {
    pub launch: Arc<LaunchConfig>,
    codec: PositionCodec,
    /// A file that the edit creates has no text.
    operations: Vec<(EditOperation, Option<Arc<Text>>)>,
}

impl ServerEdit {
    pub async fn new(position: &PositionContext, operations: Vec<EditOperation>) -> Self {
        let server = &position.guard.server;
        let mut edit = Self::without_operations(server.launch.clone());
        edit.codec = server.codec.clone();
        let is_own = |operation: &EditOperation| {
            let file = operation.as_text().and_then(|(uri, _)| to_file_path(uri).ok());
            !file.is_some_and(|file| server.launch.is_in_nested_worktree(&file))
        };
        for operation in operations.into_iter().filter(is_own) {
            let base_text = get_base_text(position, &operation).await;
            edit.operations.push((operation, base_text));
        }
        edit
    }

    pub fn without_operations(launch: Arc<LaunchConfig>) -> Self {
        Self { launch, codec: PositionCodec::for_editors(), operations: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    pub fn moves_files(&self) -> bool {
        self.operations.iter().any(|(operation, _)| {
            matches!(operation, EditOperation::File(FileOperation::Rename { .. }))
        })
    }

    pub fn push_file_operation(&mut self, operation: FileOperation) {
        self.operations.push((EditOperation::File(operation), None));
    }

    /// The text edits of each existing file, in bytes.
    pub fn list_replacements(&self) -> Vec<FileReplacements> {
        let by_file = self.operations.iter().filter_map(|(operation, text)| {
            let ((uri, edits), text) = (operation.as_text()?, text.clone()?);
            let to_replacement = |edit: &lsp::TextEdit| {
                (self.codec.to_byte_range(&text, edit.range), edit.new_text.clone())
            };
            let replacements = edits.iter().map(to_replacement).collect();
            Some((to_file_path(uri).ok()?, text, replacements))
        });
        by_file.collect()
    }

    /// Replaces the text edits of each existing file with `by_file`, which apply first.
    pub fn set_replacements(&mut self, by_file: impl IntoIterator<Item = FileReplacements>) {
        self.operations.retain(|(_, text)| text.is_none());
        let operations = by_file.into_iter().map(|(path, text, replacements)| {
            let edits = replacements.into_iter().map(|(range, new_text)| lsp::TextEdit {
                range: self.codec.to_lsp_range(&text, &range),
                new_text,
            });
            (EditOperation::for_text(to_uri(&path), edits.collect()), Some(text))
        });
        self.operations.splice(..0, operations);
    }

    pub async fn build(self) -> Result<ProposedEdit> {
        let Self { launch, codec, operations } = self;
        let add_operations = move |builder: &mut ChangeSetBuilder| {
            operations.into_iter().try_for_each(|(operation, base_text)| {
                add_operation(builder, operation, base_text.as_deref(), &codec)
            })
        };
        ProposedEdit::build(&launch, add_operations).await
    }
}

/// The text from which the server computed a text edit. A file that the edit creates has none.
async fn get_base_text(position: &PositionContext, operation: &EditOperation) -> Option<Arc<Text>> {
    let (uri, edits) = operation.as_text()?;
    let first_line = edits.iter().map(|edit| edit.range.start.line).min()?;
    position.get_text(&to_file_path(uri).ok()?, first_line).await.ok()
}

fn add_operation(
    builder: &mut ChangeSetBuilder,
    operation: EditOperation,
    base_text: Option<&Text>,
    codec: &PositionCodec,
) -> Result<()> {
    match operation {
        EditOperation::Text { text_document, edits } => {
            builder.replace_ranges(&to_file_path(&text_document.uri)?, base_text, |text| {
                let edits = edits.into_iter().flatten();
                edits.map(|edit| (codec.to_byte_range(text, edit.range), edit.new_text)).collect()
            })
        }
        EditOperation::File(FileOperation::Create { uri, options }) => {
            let (path, options) = (to_file_path(&uri)?, options.unwrap_or_default());
            match keeps_existing(options.overwrite, options.ignore_if_exists)
                && builder.is_occupied(&path)
            {
                true => Ok(()),
                false => builder.create_file(&path, options.overwrite == Some(true)),
            }
        }
        EditOperation::File(FileOperation::Rename { old_uri, new_uri, options }) => {
            let (to, options) = (to_file_path(&new_uri)?, options.unwrap_or_default());
            match keeps_existing(options.overwrite, options.ignore_if_exists)
                && builder.is_occupied(&to)
            {
                true => Ok(()),
                false => builder.rename_path(&to_file_path(&old_uri)?, &to),
            }
        }
        EditOperation::File(FileOperation::Delete { uri, options }) => {
            let (path, options) = (to_file_path(&uri)?, options.unwrap_or_default());
            match options.ignore_if_not_exists == Some(true) && !builder.is_occupied(&path) {
                true => Ok(()),
                false => builder.delete_path(&path),
            }
        }
    }
}

/// The protocol gives `overwrite` precedence.
fn keeps_existing(overwrite: Option<bool>, ignore_if_exists: Option<bool>) -> bool {
    ignore_if_exists == Some(true) && overwrite != Some(true)
}

pub fn to_file_path(lsp::Uri(uri): &lsp::Uri) -> Result<PathBuf> {
    uri::to_path(uri).map(|path| paths::normalize(&path)).ok_or_else(|| {
        Error::Input(format!("refused: the edit would change {uri:?}, which is not a file"))
    })
}

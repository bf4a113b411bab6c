//! `format`.

use super::{
    apply::preview_or_write,
    format_command::{find_formatter, run_formatter},
    workspace_edit::{ProposedEdit, convert_operations},
};
use crate::{
    blocking::run_blocking_if_large,
    edit::ChangeSet,
    lsp::{
        LspRequest,
        edit_requests::{EditOperation, Formatting},
        to_document_id, to_uri,
    },
    operations::{Operation, OperationContext},
    request::RequestContext,
    symbols::position_request::{PositionContext, RequiredCapability, request_in_file},
};
use futures_util::{StreamExt, stream};
use gen_lsp_types as lsp;
use lspd_api::{EditAnswer, Format};
use lspd_base::Result;
use lspd_config::catalog::Feature;
use std::{collections::BTreeSet, path::Path, sync::Arc};

/// A formatter command spends most of its time starting.
const MAX_CONCURRENT_FILES: usize = 4;

const FORMAT: RequiredCapability = RequiredCapability {
    description: "formatter",
    feature: Feature::Format,
    capability_key: "documentFormattingProvider",
    method: Formatting::METHOD,
    searches_project: false,
};

impl Operation for Format {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = operation.begin_request(&self.options).await?;
        let files = self.files.iter().map(|file| context.paths.resolve_file(file));
        let files = files.collect::<Result<BTreeSet<_>>>()?;
        let compute_edit = async {
            let mut change_sets = Vec::new();
            let requests: Vec<_> = files.iter().map(|file| format_file(&context, file)).collect();
            let mut results = stream::iter(requests).buffered(MAX_CONCURRENT_FILES);
            while let Some(result) = results.next().await {
                change_sets.extend(context.coverage.record_error(result)?);
            }
            Ok(ProposedEdit {
                change_set: ChangeSet::merge_modifications(change_sets),
                ..ProposedEdit::default()
            })
        };
        preview_or_write(&operation.engine, &context, self.write, compute_edit).await
    }
}

async fn format_file(context: &RequestContext, file: &Path) -> Result<ChangeSet> {
    match find_formatter(context, file).await? {
        Some(formatter) => run_formatter(context, &formatter, file).await,
        None => request_in_file(context, file, &FORMAT, format_with_server).await,
    }
}

async fn format_with_server(position: Arc<PositionContext>) -> Result<ChangeSet> {
    let text = position.text.clone();
    let options =
        run_blocking_if_large(text.as_str().len(), move || detect_indentation(text.as_str()));
    let params = lsp::DocumentFormattingParams {
        text_document: to_document_id(&position.file),
        options: options.await,
        work_done_progress_params: Default::default(),
    };
    let edits = position.guard.request::<Formatting>(&params).await?.unwrap_or_default();
    if edits.is_empty() {
        return Ok(ChangeSet::default());
    }
    let operations = vec![EditOperation::for_text(to_uri(&position.file), edits)];
    Ok(convert_operations(&position, operations).await?.change_set)
}

/// A formatter without a config file uses the style of the first indented line.
fn detect_indentation(text: &str) -> lsp::FormattingOptions {
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('*');
    let line =
        text.lines().filter(is_code).find(|line| line.starts_with([' ', '\t'])).unwrap_or_default();
    let space_count = line.len() - line.trim_start_matches(' ').len();
    lsp::FormattingOptions {
        tab_size: if space_count == 2 { 2 } else { 4 },
        insert_spaces: !line.starts_with('\t'),
        ..Default::default()
    }
}

//! `move`: renames a file or directory, and updates its importers.

use super::workspace_edit::FileReplacements;
use super::{
    apply::preview_or_write,
    workspace_edit::{ProposedEdit, ServerEdit},
};
use crate::{
    blocking::run_blocking,
    lsp::{
        LspRequest,
        edit_requests::{EditOperation, FileOperation, WillRenameFiles},
        to_uri,
    },
    operations::{Operation, OperationContext},
    request::RequestContext,
    symbols::{
        TargetPosition,
        position_request::{
            PositionContext, RequiredCapability, build_unsupported_error, request_in_file,
            request_on_server,
        },
        verified::{Occurrence, find_importers, report_text_matches, report_unresolved},
    },
    workspace::discover_files,
};
use gen_lsp_types as lsp;
use lspd_api::{EditAnswer, Move, UnresolvedPolicy};
use lspd_base::{Error, Result};
use lspd_config::catalog::Feature;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub const MOVE: RequiredCapability = RequiredCapability {
    description: "support for updating importers",
    feature: Feature::Move,
    capability_key: "workspace.fileOperations.willRename",
    method: WillRenameFiles::METHOD,
    searches_project: true,
};

impl Operation for Move {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = operation.begin_request(&self.options).await?;
        if self.unresolved == Some(UnresolvedPolicy::Include) {
            return Err(Error::Input(
                "`move` cannot rewrite an unresolved import; `unresolved` must be `skip`".into(),
            ));
        }
        let from = context.paths.resolve_existing_path(&self.from)?;
        if from.is_dir() && context.paths.cwd.join(&self.from).components().as_path().is_symlink() {
            let link = self.from.display();
            return Err(Error::Input(format!(
                "refused: {link} is a link to a directory; pass the directory's own path"
            )));
        }
        let mut to = context.paths.resolve_path(&self.to)?;
        if to.is_dir() || self.to.to_string_lossy().ends_with('/') && !from.is_dir() {
            to.push(from.file_name().unwrap_or_default());
        }
        let to: PathBuf = to.components().collect();
        let exists = to.symlink_metadata().is_ok();
        if exists || to.starts_with(&from) {
            let reason = if exists { "already exists" } else { "is inside the source path" };
            let path = context.paths.display_path(&to);
            return Err(Error::Input(format!("refused: {path} {reason}")));
        }
        let compute_edit = compute_move(&context, &from, &to, self.unresolved.is_some());
        preview_or_write(&operation.engine, &context, self.write, compute_edit).await
    }
}

async fn compute_move(
    context: &RequestContext,
    from: &Path,
    to: &Path,
    skips_unresolved: bool,
) -> Result<ProposedEdit> {
    let source = find_source_file(context, from).await?;
    let (old_uri, new_uri) = (to_uri(from), to_uri(to));
    let rename = &lsp::FileRename { old_uri: old_uri.clone(), new_uri: new_uri.clone() };
    let request = &|position: Arc<PositionContext>| async move {
        let operations = request_importer_edits(&position, vec![rename.clone()]).await?;
        Ok(ServerEdit::new(&position, operations).await)
    };
    let route = context.project.route_file(&source).await?;
    let requested_servers = &context.project.routing.requested_servers;
    let mut edit = if route.get_providers(MOVE.feature, requested_servers).next().is_some() {
        request_in_file(context, &source, &MOVE, request).await?
    } else {
        let unsupported = build_unsupported_error(context, &route, &source, &MOVE, &[]);
        let Some(candidate) = route.get_selected().next() else { return Err(unsupported) };
        context.coverage.add_note(unsupported.to_note().with_prefix("importers are not updated: "));
        ServerEdit::without_operations(context.coverage.require_launch(candidate)?.clone())
    };
    let mut by_file: EditsByFile =
        edit.list_replacements().into_iter().map(|entry| (entry.0.clone(), entry)).collect();
    let is_skipped = |occurrence: &Occurrence| is_updated(&by_file, occurrence);
    let mut importers = find_importers(context, &edit.launch, (from, &source), is_skipped).await?;

    // Each other server updates the files that it owns.
    let (fork, mut requested_keys) =
        (context.fork(context.deadline.after_fraction(0.6)), vec![edit.launch.key]);
    for (import, launch) in &importers.imports {
        let Some(launch) = launch.as_ref().filter(|launch| !requested_keys.contains(&launch.key))
        else {
            continue;
        };
        requested_keys.push(launch.key);
        let (file, position) = (&import.file.path, &TargetPosition::START);
        let other = request_on_server(&fork, launch, file, position, &MOVE, request).await;
        for entry in other.iter().flat_map(ServerEdit::list_replacements) {
            by_file.entry(entry.0.clone()).or_insert(entry);
        }
    }
    let stale = importers.imports.into_iter().map(|(import, _)| import);
    let stale = stale.filter(|import| !is_updated(&by_file, import));
    importers
        .unresolved
        .extend(stale.map(|import| (import, "no server updated this import".into())));
    match report_unresolved(context, &importers.name, &importers.unresolved) {
        Some(summary) if skips_unresolved => context.coverage.add_note(format!("left {summary}")),
        Some(summary) => context
            .coverage
            .mark_incomplete(format!("{summary}; to move anyway, add --unresolved skip")),
        None => {}
    }
    report_text_matches(context, &importers.text_matches);
    edit.set_replacements(by_file.into_values());
    edit.push_file_operation(FileOperation::Rename { old_uri, new_uri, options: None });
    edit.build().await
}

type EditsByFile = BTreeMap<PathBuf, FileReplacements>;

/// Whether an edit changes the line of `occurrence`.
fn is_updated(by_file: &EditsByFile, occurrence: &Occurrence) -> bool {
    let line = occurrence.file.text.get_line_number(occurrence.offset);
    by_file.get(&occurrence.file.path).is_some_and(|(_, text, replacements)| {
        replacements.iter().any(|(range, _)| {
            (text.get_line_number(range.start)..=text.get_line_number(range.end)).contains(&line)
        })
    })
}

pub async fn request_importer_edits(
    position: &PositionContext,
    files: Vec<lsp::FileRename>,
) -> Result<Vec<EditOperation>> {
    let edit = position.guard.request::<WillRenameFiles>(&lsp::RenameFilesParams { files }).await?;
    Ok(edit.unwrap_or_default().operations)
}

/// The file that selects the server for `path`.
async fn find_source_file(context: &RequestContext, path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let (directory, settings) = (path.to_owned(), context.project.settings.clone());
    let source = run_blocking(move || {
        let is_source =
            |file: &PathBuf| settings.config.servers.iter().any(|spec| spec.is_code(file));
        discover_files(&directory).map(|listing| listing.files.into_iter().find(is_source))
    });
    source.await?.ok_or_else(|| {
        Error::Input(format!("{} contains no source file", context.paths.display_path(path)))
    })
}

//! `rename`: the server's edit, completed from a verified search.

use super::{
    apply::preview_or_write,
    go_examples::rename_examples,
    server_rename::request_server_rename,
    workspace_edit::{FileReplacements, ProposedEdit, ServerEdit},
};
use crate::{
    blocking::run_blocking,
    edit::Replacement,
    lsp::{LspRequest, edit_requests},
    operations::{Operation, OperationContext},
    request::RequestContext,
    symbols::{
        position_request::{PositionContext, RequiredCapability, resolve_target},
        verified::{
            Occurrence, Purpose, TargetKind, Verified, is_build_output, is_generated,
            report_text_matches, report_unresolved, search_verified,
        },
    },
};
use lspd_api::{EditAnswer, Rename, UnresolvedPolicy};
use lspd_base::{
    Error, Result,
    text::{Text, is_word_char},
};
use lspd_config::catalog::Feature;
use lspd_syntax::occurrences::Role;
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

const RENAME: RequiredCapability = RequiredCapability {
    description: "rename",
    feature: Feature::Navigation,
    capability_key: "renameProvider",
    method: edit_requests::Rename::METHOD,
    searches_project: true,
};

impl Operation for Rename {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        if !is_identifier(&self.new) {
            return Err(Error::Input(format!("{:?} is not a valid identifier", self.new)));
        }
        preview_or_write(&operation.engine, context, self.write, compute_rename(context, &self))
            .await
    }
}

/// Whether `name` is an identifier in some language.
fn is_identifier(name: &str) -> bool {
    let mut characters = name.trim_start_matches(['@', '%']).chars();
    characters.all(|character| is_word_char(character) || "-'?!#".contains(character))
        && name.starts_with(|first: char| !first.is_ascii_digit())
}

async fn compute_rename(context: &RequestContext, rename: &Rename) -> Result<ProposedEdit> {
    let request = |position: Arc<PositionContext>| async move {
        let (mut edit, confirmations) = request_server_rename(&position, &rename.new).await?;
        let mut by_file = edit.list_replacements();
        let mut found = Vec::new();
        for (path, text, replacements) in &mut by_file {
            *replacements = replacements
                .drain(..)
                .flat_map(|occurrence| split_by_word(text, occurrence))
                .collect();
            found.extend(replacements.iter().map(|(range, _)| (path.clone(), range.clone())));
        }
        edit.set_replacements(by_file);
        Ok(((edit, confirmations), found))
    };
    let target = resolve_target(context, &rename.target).await?;
    let ((mut edit, confirmations), verified) =
        search_verified(context, &target, &RENAME, Purpose::Rename, request).await?;
    // pyright renames nothing in files that its config excludes.
    let is_own_name =
        |declaration: &Occurrence| declaration.is_name() && declaration.file.is_in_inventory;
    if edit.is_empty() && !verified.declarations.iter().any(is_own_name) {
        context.coverage.add_note("the target cannot be renamed");
        return edit.build().await;
    }
    ensure_source_is_edited(context, &verified, &edit)?;
    for label in confirmations {
        let server_id = &edit.launch.spec.id;
        context.coverage.mark_incomplete(format!("`{server_id}` asks for confirmation: {label}"));
    }
    if edit.moves_files() {
        report_stale_imports(context, &verified, &edit);
    }
    let mut renamed = verified.added.clone();
    match rename.unresolved {
        // Most of what a timeout left unverified may belong to other symbols.
        Some(UnresolvedPolicy::Include) if !verified.has_timed_out() => {
            let is_read_only = |occurrence: &&Occurrence| {
                !occurrence.file.is_in_inventory
                    || is_generated(&occurrence.file, &edit.launch.root.project)
            };
            let (copies, others): (Vec<_>, Vec<_>) =
                verified.unresolved.keys().partition(is_read_only);
            renamed.extend(others.into_iter().cloned());
            let skipped = copies
                .into_iter()
                .map(|occurrence| (occurrence.clone(), verified.unresolved[occurrence].clone()));
            report_unresolved(context, &verified.name, &skipped.collect());
        }
        policy => {
            let policy = policy.filter(|_| !verified.has_timed_out());
            let hint = match verified.has_timed_out() {
                true => "raise --timeout",
                false => "decide with --unresolved include or --unresolved skip",
            };
            match report_unresolved(context, &verified.name, &verified.unresolved) {
                Some(summary) if policy.is_none() => {
                    context.coverage.mark_incomplete(format!("{summary}; {hint}"))
                }
                Some(summary) => context.coverage.add_note(format!("left {summary}")),
                None => {}
            }
        }
    }
    let mut replacements: Vec<_> = renamed
        .iter()
        .map(|occurrence| (occurrence, build_replacement(occurrence, &verified, &rename.new)))
        .collect();
    // The server would keep the old name as an alias here, but its uses are among the references.
    let is_in_list = |occurrence: &Occurrence| {
        occurrence.file.text.as_str()[..occurrence.offset].trim_end().ends_with(['{', ','])
    };
    let shorthands = verified
        .list_references(|occurrence| {
            verified.kind == TargetKind::TopLevel && is_in_list(occurrence)
        })
        .await;
    let shorthands = shorthands.iter().filter(|occurrence| {
        matches!(occurrence.get_role(), Role::ExportShorthand | Role::PatternShorthand)
    });
    replacements.extend(shorthands.map(|shorthand| (shorthand, rename.new.clone())));
    let (renamed_text, left_text): (Vec<_>, Vec<_>) = verified
        .text_matches
        .iter()
        .cloned()
        .partition(|occurrence| rename.text_matches && is_editable_text(occurrence, &edit));
    replacements.extend(renamed_text.iter().map(|occurrence| (occurrence, rename.new.clone())));
    report_text_matches(context, &left_text);
    let (declaration, new_name) = (verified.declarations.last().cloned(), rename.new.clone());
    let examples = run_blocking(move || rename_examples(&declaration?, &new_name)).await;
    let replacements = replacements.into_iter().map(|(occurrence, new_text)| {
        (
            occurrence.file.path.clone(),
            occurrence.file.text.clone(),
            vec![(occurrence.get_range(), new_text)],
        )
    });
    merge_replacements(&mut edit, &verified, replacements.chain(examples.into_iter().flatten()));
    edit.build().await
}

/// Renaming a package moves its directory. The server updates only the importers that it has loaded.
fn report_stale_imports(context: &RequestContext, verified: &Verified, edit: &ServerEdit) {
    let directories = verified.declarations.iter().filter_map(|it| it.file.path.parent());
    let suffixes: Vec<_> = directories
        .filter_map(|it| it.strip_prefix(&edit.launch.root.dir).ok()?.to_str())
        .filter(|it| !it.is_empty())
        .map(|it| format!("/{it}"))
        .collect();
    for import in verified.text_matches.iter().filter(|it| it.is_module_path()) {
        let path = &import.file.text.as_str()[..import.get_range().end];
        if suffixes.iter().any(|suffix| path.ends_with(suffix)) {
            let file = context.paths.display_path(&import.file.path);
            context.coverage.mark_incomplete(format!("{file} imports the renamed package, and `{}` does not update it; pipe the preview to `git apply`, then edit that file", edit.launch.spec.id));
        }
    }
}

/// A module's path names a file, which keeps its name.
fn is_editable_text(text_match: &Occurrence, edit: &ServerEdit) -> bool {
    let file = &text_match.file;
    !is_generated(file, &edit.launch.root.project)
        && !edit.launch.is_dependency(&file.path)
        && !text_match.is_module_path()
}

/// Refuses a rename whose declaration a generator would restore.
fn ensure_source_is_edited(
    context: &RequestContext,
    verified: &Verified,
    edit: &ServerEdit,
) -> Result<()> {
    let is_output =
        |occurrence: &Occurrence| is_generated(&occurrence.file, &edit.launch.root.project);
    let has_source = verified
        .added
        .iter()
        .any(|occurrence| occurrence.get_role() == Role::Declaration && !is_output(occurrence));
    match verified.declarations.first().filter(|occurrence| occurrence.is_name()) {
        Some(declaration) if verified.declarations.iter().all(is_output) && !has_source => {
            Err(Error::Input(format!(
                "refused: `{}` is declared in {}, which is generated; rename it in the generator's source",
                verified.name,
                context.paths.display_path(&declaration.file.path)
            )))
        }
        _ => Ok(()),
    }
}

/// A shorthand is expanded, so that its other meaning keeps the old name.
fn build_replacement(occurrence: &Occurrence, verified: &Verified, new_name: &str) -> String {
    match (occurrence.get_role(), verified.kind) {
        (Role::Shorthand, TargetKind::TopLevel) => format!("{}: {new_name}", verified.name),
        (Role::PatternShorthand, TargetKind::TopLevel) => new_name.to_owned(),
        (Role::Shorthand | Role::PatternShorthand, _) => format!("{new_name}: {}", verified.name),
        _ => new_name.to_owned(),
    }
}

/// Puts `added` in place of the server's replacements at the same positions, and drops its edits of
/// build output.
fn merge_replacements(
    edit: &mut ServerEdit,
    verified: &Verified,
    added: impl Iterator<Item = FileReplacements>,
) {
    let mut by_file: BTreeMap<PathBuf, (Arc<Text>, BTreeMap<_, _>)> = BTreeMap::new();
    for (path, text, replacements) in edit.list_replacements().into_iter().chain(added) {
        let by_range =
            replacements.into_iter().map(|(range, text)| ((range.start, range.end), text));
        by_file.entry(path).or_insert((text, BTreeMap::new())).1.extend(by_range);
    }
    for output in verified
        .found
        .iter()
        .filter(|occurrence| is_build_output(&occurrence.file, &edit.launch.root.project))
    {
        by_file.remove(&output.file.path);
    }
    edit.set_replacements(by_file.into_iter().map(|(path, (text, by_range))| {
        (path, text, by_range.into_iter().map(|((start, end), text)| (start..end, text)).collect())
    }));
}

/// Narrows a replacement of whole lines to the words that differ, if nothing else does. Some servers
/// replace the whole file, which would hide the occurrences that they left.
fn split_by_word(text: &Text, (range, new_text): Replacement) -> Vec<Replacement> {
    let old_text = &text.as_str()[range.clone()];
    let split = |text| str::split(text, |character| !is_word_char(character));
    let (old_words, new_words): (Vec<_>, Vec<_>) =
        (split(old_text).collect(), split(&new_text).collect());
    let has_same_separators = old_text
        .matches(|character| !is_word_char(character))
        .eq(new_text.matches(|character| !is_word_char(character)));
    if old_words.len() == 1 || !has_same_separators {
        return vec![(range, new_text)];
    }
    let changed = old_words.into_iter().zip(new_words).filter(|(old, new)| old != new);
    let replacements = changed.map(|(old, new)| {
        let start = old.as_ptr() as usize - text.as_str().as_ptr() as usize;
        (start..start + old.len(), new.to_owned())
    });
    replacements.collect()
}

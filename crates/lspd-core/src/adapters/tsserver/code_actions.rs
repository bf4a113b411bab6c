//! TypeScript's fixes and refactorings, from tsserver itself. typescript-language-server derives
//! fixes from its own background check, and offers none until that has finished.

use super::protocol::{
    CodeFix, DIAGNOSTIC_SOURCE, FileEdits, Refactoring, run_command, to_workspace_edit,
};
use crate::{adapters::is_action_kind_within, instance::ServerGuard};
use gen_lsp_types as lsp;
use lspd_base::Result;
use serde_json::{Value, json};
use std::path::Path;

const QUICK_FIX: &str = "quickfix";
const APPLY_REFACTORING: &str = "_typescript.applyRefactoring";
/// The source actions that depend on diagnostics, each with tsserver's ids for its fixes.
const SOURCE_ACTIONS: [(&str, &[&str]); 3] = [
    (
        "source.fixAll",
        &["fixClassIncorrectlyImplementsInterface", "fixAwaitInSyncFunction", "fixUnreachableCode"],
    ),
    ("source.addMissingImports", &["fixMissingImport"]),
    ("source.removeUnused", &["unusedIdentifier_delete", "unusedIdentifier_deleteImports"]),
];

pub async fn get_code_actions(
    guard: &ServerGuard,
    file: &Path,
    diagnostics: &[lsp::Diagnostic],
    kinds: &[&str],
) -> Result<Vec<lsp::CodeAction>> {
    let mut actions = Vec::new();
    if kinds.is_empty() || kinds.iter().any(|kind| is_action_kind_within(kind, QUICK_FIX)) {
        for diagnostic in
            diagnostics.iter().filter(|item| item.source.as_deref() == Some(DIAGNOSTIC_SOURCE))
        {
            actions.extend(get_quick_fixes(guard, file, diagnostic).await?);
        }
    }
    for kind in kinds {
        actions.extend(get_source_action(guard, file, kind).await?);
    }
    Ok(actions)
}

async fn get_source_action(
    guard: &ServerGuard,
    file: &Path,
    kind: &str,
) -> Result<Option<lsp::CodeAction>> {
    let Some((_, fix_ids)) =
        SOURCE_ACTIONS.iter().find(|(known, _)| *known == kind.trim_end_matches(".ts"))
    else {
        return Ok(None);
    };
    let mut changes = Vec::new();
    for fix_id in *fix_ids {
        let scope = json!({ "type": "file", "args": { "file": file.to_string_lossy() } });
        let arguments = json!({ "scope": scope, "fixId": fix_id });
        changes.extend(
            run_command::<CodeFix>(guard, "getCombinedCodeFix", file, arguments).await?.changes,
        );
    }
    Ok(Some(build_action(kind.to_owned(), kind, changes)))
}

async fn get_quick_fixes(
    guard: &ServerGuard,
    file: &Path,
    diagnostic: &lsp::Diagnostic,
) -> Result<Vec<lsp::CodeAction>> {
    let mut arguments = build_range_arguments(diagnostic.range);
    arguments["errorCodes"] = json!([diagnostic.code]);
    let fixes: Vec<CodeFix> = run_command(guard, "getCodeFixes", file, arguments).await?;
    // A fix with `commands` installs a package.
    let edits = fixes.into_iter().filter(|fix| fix.commands.is_none());
    Ok(edits.map(|fix| build_action(fix.description, QUICK_FIX, fix.changes)).collect())
}

pub async fn get_refactorings(
    guard: &ServerGuard,
    file: &Path,
    range: lsp::Range,
) -> Result<Vec<lsp::CodeAction>> {
    let mut arguments = build_range_arguments(range);
    arguments["triggerReason"] = "invoked".into();
    arguments["kind"] = "refactor".into();
    let refactorings: Vec<Refactoring> =
        run_command(guard, "getApplicableRefactors", file, arguments).await?;
    let mut actions = Vec::new();
    for Refactoring { name, actions: variants } in refactorings {
        for variant in variants.into_iter().filter(|it| it.not_applicable_reason.is_none()) {
            let mut arguments = build_range_arguments(range);
            arguments["file"] = file.to_string_lossy().into();
            arguments["refactor"] = name.as_str().into();
            arguments["action"] = variant.name.into();
            let command = lsp::Command {
                title: variant.description.clone(),
                command: APPLY_REFACTORING.into(),
                arguments: Some(vec![arguments]),
                ..Default::default()
            };
            actions.push(lsp::CodeAction {
                title: variant.description,
                kind: Some(variant.kind.unwrap_or("refactor".into()).into()),
                command: Some(command),
                ..Default::default()
            });
        }
    }
    Ok(actions)
}

fn build_range_arguments(lsp::Range { start, end }: lsp::Range) -> Value {
    json!({
        "startLine": start.line + 1, "startOffset": start.character + 1,
        "endLine": end.line + 1, "endOffset": end.character + 1,
    })
}

fn build_action(title: String, kind: &str, changes: Vec<FileEdits>) -> lsp::CodeAction {
    let (kind, edit) = (Some(kind.to_owned().into()), Some(to_workspace_edit(changes)));
    lsp::CodeAction { title, kind, edit, ..Default::default() }
}

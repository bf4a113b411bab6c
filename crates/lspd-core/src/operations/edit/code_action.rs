//! Requesting code actions, and resolving one to its edit.

use super::workspace_edit::{ProposedEdit, convert_operations, parse_edits};
use crate::{
    adapters::{diagnostics::get_raw_diagnostics, is_action_kind_within},
    edit::action_policy::{is_command_allowed, is_writing_kind},
    instance::ServerInstance,
    lsp::{
        LspRequest,
        edit_requests::{CodeAction, CodeActions, ResolveCodeAction},
        to_document_id,
    },
    symbols::position_request::{PositionContext, RequiredCapability},
};
use gen_lsp_types as lsp;
use lspd_base::{Result, json::get_nested};
use lspd_config::catalog::Feature;
use serde::Deserialize;
use std::ops::Range;

pub const CODE_ACTIONS: RequiredCapability = RequiredCapability {
    description: "code actions",
    feature: Feature::Any,
    capability_key: "codeActionProvider",
    method: CodeActions::METHOD,
    searches_project: false,
};

/// The default options if the server only advertises `true`.
pub fn get_action_options(server: &ServerInstance) -> lsp::CodeActionOptions {
    Deserialize::deserialize(get_nested(&server.capabilities, CODE_ACTIONS.capability_key))
        .unwrap_or_default()
}

pub fn has_kind(action: &CodeAction, parent_kind: &str) -> bool {
    action.kind.as_ref().is_some_and(|kind| is_action_kind_within(kind, parent_kind))
}

/// The actions for `byte_range` whose only effect is an edit.
pub async fn request_actions(
    position: &PositionContext,
    byte_range: Range<usize>,
    only_kind: Option<&str>,
) -> Result<Vec<CodeAction>> {
    let PositionContext { guard, file, text, .. } = position;
    let (adapter, spec) = (&guard.server.adapter, &guard.server.launch.spec);
    let range = guard.server.codec.to_lsp_range(text, &byte_range);
    let is_source_action = only_kind.is_some_and(|kind| is_action_kind_within(kind, "source"));
    let mut diagnostics = match is_source_action && spec.has_standalone_source_actions {
        true => Vec::new(),
        false => get_raw_diagnostics(guard, file).await?.items,
    };
    diagnostics.retain(|item| item.range.start <= range.end && range.start <= item.range.end);
    let actions = adapter.get_code_actions(guard, file, &diagnostics, only_kind.as_slice()).await?;
    let mut actions: Vec<CodeAction> = actions.into_iter().map(Into::into).collect();
    if only_kind.is_some() && !actions.is_empty() {
        return Ok(actions);
    }
    let refactorings = match only_kind {
        None => adapter.get_refactorings(guard, file, range).await?,
        Some(_) => None,
    };
    if let Some(refactorings) = refactorings {
        actions.extend(refactorings.into_iter().map(CodeAction::from));
    } else {
        let only = only_kind.map(|kind| vec![kind.to_owned().into()]);
        let trigger_kind = Some(lsp::CodeActionTriggerKind::Invoked);
        let params = lsp::CodeActionParams {
            text_document: to_document_id(file),
            range,
            context: lsp::CodeActionContext { diagnostics, only, trigger_kind },
            work_done_progress_params: Default::default(),
            partial_result_params: Default::default(),
        };
        actions.extend(guard.request::<CodeActions>(&params).await?.unwrap_or_default());
    }
    actions.retain(|action| {
        let can_yield_edit = action.edit.is_some()
            || action
                .get_command()
                .is_none_or(|command| is_command_allowed(spec, &command.command));
        can_yield_edit
            && action.disabled.is_none()
            && !is_writing_kind(spec, action.kind.as_deref().unwrap_or_default())
    });
    Ok(actions)
}

/// Resolves `action`, or runs its command, to get its edit.
pub async fn resolve_action(
    position: &PositionContext,
    mut action: CodeAction,
) -> Result<ProposedEdit> {
    let (guard, server) = (&position.guard, &position.guard.server);
    if action.edit.is_none()
        && get_action_options(server).resolve_provider == Some(true)
        && (action.get_command().is_none() || action.data.is_some())
    {
        action = guard.request::<ResolveCodeAction>(&action).await?.unwrap_or(action);
    }
    let mut operations = parse_edits(server.id(), Vec::from_iter(action.edit.take())).await?;
    // After an edit, the command would run on text that the server has not received.
    if operations.is_empty()
        && let Some(command) = action.get_command()
        && is_command_allowed(&server.launch.spec, &command.command)
    {
        operations = parse_edits(server.id(), guard.collect_command_edits(command).await?).await?;
    }
    convert_operations(position, operations).await
}

//! `actions`: lists the code actions at a position, or applies one.

use super::{
    apply::preview_or_write,
    code_action::{CODE_ACTIONS, has_kind, request_actions, resolve_action},
    workspace_edit::ProposedEdit,
};
use crate::{
    lsp::edit_requests::CodeAction,
    operations::{Operation, OperationContext},
    request::RequestContext,
    routing::LaunchConfig,
    symbols::{
        TargetPosition,
        position_request::{
            PositionContext, build_unsupported_error, request_on_server, resolve_target,
            select_launch,
        },
    },
};
use lspd_api::{Action, Actions, ActionsAnswer, State};
use lspd_base::{Error, Result, format::pluralize};
use std::{collections::HashSet, path::Path, sync::Arc};

impl Operation for Actions {
    async fn run(self, operation: OperationContext) -> Result<ActionsAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        if let Some(number) = self.apply {
            let compute_edit = compute_action_edit(context, &self.target, number);
            let answer = preview_or_write(&operation.engine, context, self.write, compute_edit);
            return answer.await.map(ActionsAnswer::Applied);
        }
        let actions = async {
            let (file, target) = resolve_target(context, &self.target).await?;
            let actions = list_actions(context, &file, &target).await?;
            Ok(actions.into_iter().map(|(action, _)| action).collect())
        };
        context.build_answer(actions.await).map(ActionsAnswer::Offered)
    }
}

async fn compute_action_edit(
    context: &RequestContext,
    target: &str,
    number: usize,
) -> Result<ProposedEdit> {
    let (file, target) = resolve_target(context, target).await?;
    let actions = list_actions(context, &file, &target).await?;
    let Some((selected, launch)) = actions.iter().find(|(action, _)| action.number == number)
    else {
        let available = pluralize(actions.len(), "action");
        return Err(Error::Input(format!("there is no action {number}; {available} available")));
    };
    context.coverage.add_note(format!("action {number}: {}", selected.title));
    let compute_edit = |position: Arc<PositionContext>| async move {
        let mut actions = request_sorted_actions(position.clone()).await?.into_iter();
        match actions.find(|action| action.title == selected.title) {
            Some(action) => resolve_action(&position, action).await,
            None => Err(Error::Unavailable(format!("action {number} is no longer available"))),
        }
    };
    request_on_server(context, launch, &file, &target, &CODE_ACTIONS, &compute_edit).await
}

/// The actions of every selected server, numbered in a stable order.
async fn list_actions(
    context: &RequestContext,
    file: &Path,
    target: &TargetPosition,
) -> Result<Vec<(Action, Arc<LaunchConfig>)>> {
    let (route, coverage) = (context.project.route_file(file).await?, &context.coverage);
    let (mut actions, mut is_supported) = (Vec::new(), false);
    for candidate in route.get_selected() {
        let Some(launch) = coverage.record_error(select_launch(context, candidate, file))? else {
            continue;
        };
        let result = request_on_server(
            context,
            &launch,
            file,
            target,
            &CODE_ACTIONS,
            &request_sorted_actions,
        )
        .await;
        if matches!(result, Err(Error::Unsupported)) {
            continue;
        }
        is_supported = true;
        for CodeAction { title, kind, .. } in coverage.record_error(result)?.unwrap_or_default() {
            let (number, server) = (actions.len() + 1, launch.spec.id.clone());
            actions.push((Action { number, title, kind, server }, launch.clone()));
        }
    }
    match is_supported || coverage.get_state() != State::Fresh {
        true => Ok(actions),
        false => Err(build_unsupported_error(context, &route, file, &CODE_ACTIONS, &[])),
    }
}

/// Quick fixes come first, and titles are unique.
async fn request_sorted_actions(position: Arc<PositionContext>) -> Result<Vec<CodeAction>> {
    let word_range = position.text.get_word_range(position.offset);
    let mut actions = request_actions(&position, word_range, None).await?;
    actions.sort_by_key(|action| !has_kind(action, "quickfix"));
    let mut titles = HashSet::new();
    actions.retain(|action| titles.insert(action.title.clone()));
    Ok(actions)
}

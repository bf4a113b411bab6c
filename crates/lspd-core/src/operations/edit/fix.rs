//! `fix`: applies a code action of one kind to a whole file.

use super::{
    apply::preview_or_write,
    code_action::{CODE_ACTIONS, get_action_options, has_kind, request_actions, resolve_action},
    workspace_edit::ProposedEdit,
};
use crate::{
    adapters::is_action_kind_within,
    instance::ServerInstance,
    operations::{Operation, OperationContext},
    request::RequestContext,
    routing::LaunchConfig,
    symbols::{
        TargetPosition,
        position_request::{
            PositionContext, RequiredCapability, build_unsupported_error, request_on_server,
        },
    },
};
use lspd_api::{EditAnswer, Fix};
use lspd_base::{Error, Result};
use lspd_config::catalog::Feature;
use std::{collections::BTreeSet, path::Path, sync::Arc};

const FIX: RequiredCapability =
    RequiredCapability { description: "such source action", feature: Feature::Fix, ..CODE_ACTIONS };
/// The most specific kinds that the protocol defines.
const STANDARD_KINDS: [&str; 7] = [
    "quickfix",
    "refactor.extract",
    "refactor.inline",
    "refactor.move",
    "refactor.rewrite",
    "source.fixAll",
    "source.organizeImports",
];

impl Operation for Fix {
    async fn run(self, operation: OperationContext) -> Result<EditAnswer> {
        let context = &operation.begin_request(&self.options).await?;
        let file = &context.paths.resolve_file(&self.file)?;
        let kind = self.kind.as_deref().unwrap_or("source.fixAll");
        let compute_edit = async {
            let launch = select_server(context, file, kind).await?;
            let compute = |position| compute_fix(context, position, kind);
            request_on_server(context, &launch, file, &TargetPosition::START, &FIX, &compute).await
        };
        preview_or_write(&operation.engine, context, self.write, compute_edit).await
    }
}

async fn compute_fix(
    context: &RequestContext,
    position: Arc<PositionContext>,
    kind: &str,
) -> Result<ProposedEdit> {
    let mut actions =
        request_actions(&position, 0..position.text.as_str().len(), Some(kind)).await?;
    actions.retain(|action| has_kind(action, kind));
    if actions.len() > 1 {
        context.coverage.add_note(format!(
            "{} actions match; this is the first, and `lspctl actions` lists those at a position",
            actions.len()
        ));
    }
    match actions.into_iter().next() {
        Some(action) => resolve_action(&position, action).await,
        None => Ok(ProposedEdit::default()),
    }
}

/// The one server that supports actions of `kind` for `file`.
async fn select_server(
    context: &RequestContext,
    file: &Path,
    kind: &str,
) -> Result<Arc<LaunchConfig>> {
    let route = context.project.route_file(file).await?;
    let feature = if kind.starts_with("source") { FIX.feature } else { Feature::Any };
    let (mut matching, mut tried, mut supported_kinds) = (Vec::new(), Vec::new(), BTreeSet::new());
    for candidate in route.get_providers(feature, &context.project.routing.requested_servers) {
        if !candidate.is_selected && !matching.is_empty() {
            break;
        }
        let launch = context.coverage.require_launch(candidate)?;
        let kinds = context
            .servers
            .with_server(launch, |server| async move { Ok(list_kinds(&server)) })
            .await?;
        match kinds.iter().any(|supported| are_kinds_related(supported, kind)) {
            true => matching.push(launch),
            false => tried.push(&candidate.spec.id),
        }
        supported_kinds.extend(kinds);
    }
    // Another server is suggested only for a kind that it can be expected to have.
    let is_standard = STANDARD_KINDS.iter().any(|standard| are_kinds_related(standard, kind));
    match matching[..] {
        [launch] => Ok(launch.clone()),
        [] if is_standard || route.get_selected().next().is_none() => {
            Err(build_unsupported_error(context, &route, file, &FIX, &tried))
        }
        [] => {
            if supported_kinds.is_empty() {
                supported_kinds.extend(STANDARD_KINDS.map(str::to_owned));
            }
            let kinds = Vec::from_iter(supported_kinds).join(", ");
            Err(Error::Input(format!("unknown action kind {kind:?}; valid kinds: {kinds}")))
        }
        _ => {
            let ids: Vec<_> = matching.iter().map(|launch| launch.spec.id.as_str()).collect();
            Err(Error::Input(format!(
                "`{}` each support `{kind}`; select one with --server",
                ids.join("` and `")
            )))
        }
    }
}

/// A server that advertises no kinds may have any below the protocol's base kinds.
fn list_kinds(server: &ServerInstance) -> Vec<String> {
    if !server.supports(FIX.capability_key, FIX.method) {
        return Vec::new();
    }
    match get_action_options(server).code_action_kinds {
        Some(kinds) => {
            kinds.iter().map(ToString::to_string).filter(|kind| !kind.is_empty()).collect()
        }
        None => ["quickfix", "refactor", "source"].map(str::to_owned).into(),
    }
}

fn are_kinds_related(a: &str, b: &str) -> bool {
    is_action_kind_within(a, b) || is_action_kind_within(b, a)
}

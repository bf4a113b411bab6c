//! `definition` and `type-definition`.

use super::Operation;
use crate::{
    lsp::{
        LspRequest,
        protocol::{self, LspLocation, LspLocations},
    },
    operations::OperationContext,
    request::RequestContext,
    symbols::{
        position_request::{
            PositionContext, RequiredCapability, locate_target, request_at, request_at_target,
        },
        select_definitions,
    },
};
use gen_lsp_types as lsp;
use lspd_api::{Answer, Definition, Location, SymbolKind, Target, TypeDefinition};
use lspd_base::Result;
use lspd_config::catalog::Feature;
use std::sync::Arc;

pub const DEFINITION: RequiredCapability = RequiredCapability {
    description: "definitions",
    feature: Feature::Navigation,
    capability_key: "definitionProvider",
    method: "textDocument/definition",
    searches_project: false,
};

const TYPE_DEFINITION: RequiredCapability = RequiredCapability {
    description: "type definitions",
    capability_key: "typeDefinitionProvider",
    method: "textDocument/typeDefinition",
    ..DEFINITION
};

impl Operation for Definition {
    async fn run(self, operation: OperationContext) -> Result<Answer<Location>> {
        let handle = |context| find_target_definition(context, &self.target);
        match Target::parse(&self.target) {
            Ok(Target::Name(_) | Target::NameInFile { .. }) => {
                operation.run_syntax_first(&self.options, handle).await
            }
            _ => handle(operation.begin_request(&self.options).await?).await,
        }
    }
}

async fn find_target_definition(context: RequestContext, target: &str) -> Result<Answer<Location>> {
    let context = &context;
    let locations = async {
        let target = locate_target(context, target).await?;
        if target.declarations.is_empty() {
            let request = |position| find_definition(context, position);
            return request_at(context, &target.file, &target.position, &DEFINITION, request).await;
        }
        context.coverage.record_syntax();
        let definitions = select_definitions(&target.declarations).into_iter();
        Ok(definitions.map(|it| Location { span: it.to_name_span(), enclosing: None }).collect())
    };
    context.build_answer(locations.await)
}

impl Operation for TypeDefinition {
    async fn run(self, operation: OperationContext) -> Result<Answer<Location>> {
        let context = &operation.begin_request(&self.options).await?;
        let request = |position| request_locations::<protocol::TypeDefinition>(context, position);
        context
            .build_answer(request_at_target(context, &self.target, &TYPE_DEFINITION, request).await)
    }
}

pub async fn request_locations<R>(
    context: &RequestContext,
    position: Arc<PositionContext>,
) -> Result<Vec<Location>>
where
    R: LspRequest<Params = lsp::TextDocumentPositionParams, Response = LspLocations>,
{
    let locations = position.guard.request_cached::<R>(&position.build_params().await?).await?;
    Ok(resolve_sorted(context, &position, locations.into())
        .await
        .into_iter()
        .map(|(location, _)| location)
        .collect())
}

/// A symbol that was found by name is already at its definition, unless it is an import or a
/// prototype. At a definition, servers may return nothing, the prototype, or the overridden method.
pub async fn find_definition(
    context: &RequestContext,
    position: Arc<PositionContext>,
) -> Result<Vec<Location>> {
    let locations = request_locations::<protocol::Definition>(context, position.clone()).await?;
    let Some(kind) = position.declared_kind else { return Ok(locations) };
    let span = position
        .text
        .to_source_span(&position.file, &position.text.get_word_range(position.offset));
    let is_at_definition = match position.guard.server.launch.spec.toggles_definition {
        true => !span.text.trim_end().ends_with(';'),
        false => {
            kind == SymbolKind::Method && !locations.iter().any(|location| location.span == span)
        }
    };
    Ok(if locations.is_empty() || is_at_definition {
        vec![Location { span, enclosing: None }]
    } else {
        locations
    })
}

/// Each distinct location with its offset.
pub async fn resolve_sorted(
    context: &RequestContext,
    position: &PositionContext,
    locations: Vec<LspLocation>,
) -> Vec<(Location, usize)> {
    let mut resolved = Vec::new();
    for location in locations {
        let Some((span, offset)) = position.resolve_location(context, &location).await else {
            continue;
        };
        let enclosing = location
            .container_name
            .filter(|name| !name.is_empty())
            .map(|name| name.replace("::", "."));
        resolved.push((Location { span, enclosing }, offset));
    }
    resolved.sort();
    resolved.dedup_by(|a, b| (&a.0.span.path, a.1) == (&b.0.span.path, b.1));
    resolved
}

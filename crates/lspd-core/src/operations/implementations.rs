//! `implementations`.

use super::{
    Operation, OperationContext, locations::request_locations, references::request_ranges_to_verify,
};
use crate::{
    lsp::{LspRequest, protocol},
    request::RequestContext,
    symbols::{
        position_request::{PositionContext, RequiredCapability, resolve_target},
        verified::{Occurrence, Purpose, Verified, search_verified},
    },
};
use lspd_api::{Answer, Implementations, Location};
use lspd_base::Result;
use lspd_config::catalog::Feature;
use lspd_syntax::occurrences::{LanguageFamily, Role};
use std::sync::Arc;

const IMPLEMENTATIONS: RequiredCapability = RequiredCapability {
    description: "implementations",
    feature: Feature::Implementations,
    capability_key: "implementationProvider",
    method: protocol::Implementation::METHOD,
    searches_project: true,
};

impl Operation for Implementations {
    async fn run(self, operation: OperationContext) -> Result<Answer<Location>> {
        let context = &operation.begin_request(&self.options).await?;
        context.build_answer(find_implementations(context, &self.target).await)
    }
}

async fn find_implementations(context: &RequestContext, target: &str) -> Result<Vec<Location>> {
    let request = |position: Arc<PositionContext>| async move {
        let name_range = position.text.get_word_range(position.offset);
        let target_span = position.text.to_source_span(&position.file, &name_range);
        let locations =
            request_locations::<protocol::Implementation>(context, position.clone()).await?;
        Ok(((locations, target_span), request_ranges_to_verify(context, &position).await?))
    };
    let target = resolve_target(context, target).await?;
    let ((mut locations, target_span), mut verified) =
        search_verified(context, &target, &IMPLEMENTATIONS, Purpose::Implementations, request)
            .await?;
    verified.unresolved.retain(|occurrence, _| {
        let usage = occurrence.classify();
        usage.is_supertype || matches!(usage.role, Role::Declaration | Role::Unknown)
    });
    verified.mark_unresolved(context);

    // TypeScript searches for implementations in one project only, and for references in all.
    let is_in_unlisted_file = |reference: &Occurrence| {
        reference.file.path != target_span.path
            && locations.iter().all(|location| location.span.path != reference.file.path)
    };
    let references = verified.list_references(is_in_unlisted_file).await;
    let omitted = references.iter().filter_map(|reference| to_implementation(reference, &verified));
    let omitted = omitted.chain(verified.implementations.iter().cloned());
    let omitted = omitted.filter(|occurrence| {
        occurrence.file.is_in_inventory && !verified.declarations.contains(occurrence)
    });
    locations
        .extend(omitted.map(|occurrence| Location { span: occurrence.to_span(), enclosing: None }));
    locations.sort();
    locations.dedup_by(|a, b| {
        (&a.span.path, a.span.line, a.span.column) == (&b.span.path, b.span.line, b.span.column)
    });
    // ty lists a class among its own implementations.
    if locations.len() > 1 {
        locations.retain(|location| location.span != target_span);
    }
    Ok(locations)
}

/// The class that `reference` declares as a subtype, or the member that it declares.
fn to_implementation(reference: &Occurrence, verified: &Verified) -> Option<Occurrence> {
    let has_supertypes = |occurrence: &Occurrence| {
        occurrence.get_enclosing_type().is_some_and(|class| !class.supertype_offsets.is_empty())
    };
    let class = reference.get_enclosing_type()?;
    let keywords = reference.file.text.as_str().get(class.range.start..class.name_range.start)?;
    if keywords.split_whitespace().any(|keyword| ["interface", "trait"].contains(&keyword)) {
        return None;
    }
    if reference.classify().is_supertype {
        return Some(reference.with_offset(class.name_range.start));
    }
    // If the target's class has supertypes, a related member may be in a sibling class.
    let is_override = reference.file.get_family() == Some(LanguageFamily::JavaScript)
        && reference.get_role() == Role::Declaration
        && has_supertypes(reference)
        && !verified.declarations.iter().any(has_supertypes);
    is_override.then(|| reference.clone())
}

//! `references`.

use super::{Operation, OperationContext, locations::resolve_sorted};
use crate::{
    blocking::{map_in_parallel, run_blocking},
    lsp::{LspRequest, protocol},
    request::RequestContext,
    symbols::{
        TargetPosition, build_reference_params, get_outline,
        position_request::{PositionContext, RequiredCapability, resolve_target},
        verified::{
            FoundRanges, Occurrence, Purpose, Verified, report_text_matches, search_verified,
        },
    },
};
use futures_util::future::join_all;
use lspd_api::{Answer, Location, References};
use lspd_base::{Result, text::Text};
use lspd_config::catalog::Feature;
use lspd_syntax::occurrences::Language;
use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Instant};

const REFERENCES: RequiredCapability = RequiredCapability {
    description: "references",
    feature: Feature::Navigation,
    capability_key: "referencesProvider",
    method: protocol::References::METHOD,
    searches_project: true,
};

impl Operation for References {
    async fn run(self, operation: OperationContext) -> Result<Answer<Location>> {
        let context = &operation.begin_request(&self.options).await?;
        let references = async {
            let target = resolve_target(context, &self.target).await?;
            let (locations, verified) = find_references(context, &target).await?;
            verified.mark_unresolved(context);
            report_text_matches(context, &verified.text_matches);
            Ok(locations)
        };
        context.build_answer(references.await)
    }
}

/// The sorted references, and the search that verified them, which the caller reports.
pub async fn find_references(
    context: &RequestContext,
    target: &(PathBuf, TargetPosition),
) -> Result<(Vec<Location>, Verified)> {
    let request = |position: Arc<PositionContext>| async move {
        let mut locations = request_references(context, &position).await?;
        let texts = add_enclosing_from_outlines(&position, &mut locations, context.limit).await;
        let found = to_found_ranges(&locations);
        Ok(((locations, texts), found))
    };
    let ((locations, texts), verified) =
        search_verified(context, target, &REFERENCES, Purpose::References, request).await?;
    let mut locations = add_enclosing_from_syntax(context, locations, texts).await;
    locations.extend(verified.added.iter().map(Occurrence::to_location));
    locations.sort();
    Ok((locations, verified))
}

/// The server's references, for a search that needs them only to verify another response.
pub async fn request_ranges_to_verify(
    context: &RequestContext,
    position: &PositionContext,
) -> Result<FoundRanges> {
    let start_time = Instant::now();
    let references = request_references(context, position).await?;
    tracing::debug!(verification_us = start_time.elapsed().as_micros());
    Ok(to_found_ranges(&references))
}

/// The server's own references, each with its offset.
async fn request_references(
    context: &RequestContext,
    position: &PositionContext,
) -> Result<Vec<(Location, usize)>> {
    let params = build_reference_params(position.build_params().await?);
    let request = position.guard.request_cached::<protocol::References>(&params);
    let locations = run_bounded_search(context, position, request).await?;
    Ok(resolve_sorted(context, position, locations.map(Vec::from).unwrap_or_default()).await)
}

/// Cancels a server's search while there is still time to verify some occurrences without it.
pub async fn run_bounded_search<T>(
    context: &RequestContext,
    position: &PositionContext,
    search: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    let result = tokio::time::timeout_at(context.deadline.after_fraction(0.7), search).await.ok();
    if result.is_none() {
        let (launch, timeout) = (&position.guard.server.launch, context.deadline.format_timeout());
        let note = format!(
            "`{}` did not finish its search in time; raise --timeout from {timeout}",
            launch.spec.id
        );
        context.coverage.mark_server_incomplete(launch, note);
    }
    result.transpose()
}

/// A location may start at a sigil or a quote before the name.
fn to_found_ranges(locations: &[(Location, usize)]) -> FoundRanges {
    locations
        .iter()
        .map(|(location, offset)| (location.span.path.clone(), *offset..offset + 1))
        .collect()
}

/// The files that have a grammar, which is much cheaper than opening them at the server.
type ParsableFiles = Vec<(PathBuf, Language, Arc<Text>)>;

/// Handles the first `limit` locations, except those in the files that it returns.
async fn add_enclosing_from_outlines(
    position: &PositionContext,
    locations: &mut [(Location, usize)],
    limit: usize,
) -> ParsableFiles {
    let listed_count = locations.len().min(limit);
    let by_file = locations[..listed_count].chunk_by_mut(|a, b| a.0.span.path == b.0.span.path);
    let tasks = by_file.map(|in_file| async move {
        let path = in_file[0].0.span.path.clone();
        let text = position.get_text(&path, u32::MAX).await.ok()?;
        let language = Language::detect(&path, text.as_str());
        if let Some(language) = language.filter(|language| language.get_extension().is_some()) {
            return Some((path, language, text));
        }
        if !position.guard.server.launch.spec.has_slow_open {
            let outline = get_outline(&position.guard, &path).await.ok()?;
            for (location, offset) in in_file {
                let enclosing = outline.find_enclosing(*offset);
                location.enclosing = enclosing.map(|node| node.symbol.get_qualified_name());
            }
        }
        None
    });
    join_all(tasks.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

async fn add_enclosing_from_syntax(
    context: &RequestContext,
    locations: Vec<(Location, usize)>,
    files: ParsableFiles,
) -> Vec<Location> {
    let workspaces = context.project.workspaces.clone();
    run_blocking(move || {
        let parsed =
            map_in_parallel(&files, |(_, language, text)| workspaces.syntax.parse(*language, text));
        let by_path: HashMap<_, _> = files.iter().map(|(path, ..)| path).zip(parsed).collect();
        let locations = locations.into_iter().map(|(Location { span, enclosing }, offset)| {
            let function =
                by_path.get(&span.path).and_then(|syntax| syntax.find_enclosing_function(offset));
            Location {
                enclosing: enclosing.or(function.map(|function| function.qualified_name.clone())),
                span,
            }
        });
        locations.collect()
    })
    .await
}

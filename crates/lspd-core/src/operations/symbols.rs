//! `symbols`: the project's symbols whose names contain the query, ignoring case.

use super::Operation;
use crate::{
    instance::ServerInstance,
    operations::OperationContext,
    request::RequestContext,
    symbols::{
        ParsedFile, SourceFilter, expands_macros, get_outlines, group_by_server, scan_sources,
        search_index,
    },
};
use futures_util::future::try_join_all;
use lspd_api::{Answer, Symbol, SymbolKind, Symbols};
use lspd_base::{Error, Result};
use lspd_syntax::test_files::is_test_code;
use std::{path::PathBuf, sync::Arc};

/// A symbol, and whether it is inside a function or only compiled for tests.
type Match = (Symbol, bool);

impl Operation for Symbols {
    async fn run(self, operation: OperationContext) -> Result<Answer<Symbol>> {
        let request = &self;
        let handle = |context: RequestContext| async move {
            context.build_answer(search_symbols(&context, request).await)
        };
        operation.run_syntax_first(&self.options, handle).await
    }
}

async fn search_symbols(context: &RequestContext, request: &Symbols) -> Result<Vec<Symbol>> {
    let query = request.query.trim().replace("::", ".");
    let (container, name) = query.rsplit_once('.').unwrap_or(("", &query));
    if query.is_empty() {
        return Err(Error::Input("the query is empty".into()));
    }
    let (container, lowercase_name) = (container.to_lowercase(), name.to_lowercase());
    let substrings =
        vec![container.rsplit('.').next().unwrap_or_default().to_owned(), lowercase_name.clone()];
    let is_match = move |name: &str, outer_name: Option<&str>| {
        name.to_lowercase().contains(&lowercase_name)
            && outer_name.unwrap_or_default().to_lowercase().ends_with(&container)
    };
    let is_item_match = is_match.clone();
    let extract = move |file: &Arc<ParsedFile>| -> Vec<Match> {
        let items = file.outline.items.iter();
        let matches = items
            .filter(|item| !item.is_group && is_item_match(&item.name, item.container.as_deref()));
        matches
            .map(|item| (item.to_symbol(&file.path, &file.text), item.is_nested || item.is_test))
            .collect()
    };
    let root = context.project.get_root();
    let mut scan =
        scan_sources(context, root, SourceFilter::Substrings(substrings), extract).await?;
    let mut matches = std::mem::take(&mut scan.results);
    let has_results = !matches.is_empty();
    let batches =
        group_by_server(context, scan.into_server_files(has_results), has_results).await?;
    let searches = batches.iter().map(|(launch, files)| async move {
        let search = |server| find_declared_symbols(server, files, name);
        context.coverage.record_error(context.servers.with_server(launch, search).await)
    });
    let symbols = try_join_all(searches.collect::<Vec<_>>()).await?.into_iter().flatten().flatten();
    let symbols = symbols.filter(|symbol| is_match(&symbol.name, symbol.container.as_deref()));
    matches.extend(symbols.map(|symbol| (symbol, false)));
    matches.retain(|(symbol, _)| request.kind.is_empty() || request.kind.contains(&symbol.kind));
    matches.sort_by_cached_key(|(symbol, is_secondary)| {
        let is_secondary = *is_secondary || is_test_code(&symbol.span.path, root);
        (is_secondary, compute_rank(symbol, name), symbol.span.clone())
    });
    matches.dedup_by(|a, b| a.0.span == b.0.span);
    Ok(matches.into_iter().map(|(symbol, _)| Symbol { depth: 0, ..symbol }).collect())
}

async fn find_declared_symbols(
    server: Arc<ServerInstance>,
    files: &[PathBuf],
    query: &str,
) -> Result<Vec<Symbol>> {
    if !server.launch.spec.has_slow_open {
        let (outlines, query) = (get_outlines(&server, files).await?, query.to_lowercase());
        let matches = outlines.iter().flat_map(|outline| &outline.0).filter(|node| {
            !node.is_local && !node.is_group && node.symbol.name.to_lowercase().contains(&query)
        });
        let symbols = Vec::from_iter(matches.map(|node| node.symbol.clone()));
        if !symbols.is_empty() || !expands_macros(&files[0]) {
            return Ok(symbols);
        }
    }
    let symbols =
        search_index(&server, &files[0], query).await?.into_iter().map(|node| node.symbol);
    Ok(symbols.filter(|symbol| files.contains(&symbol.span.path)).collect())
}

/// The sort key: types and functions first, and among them the closer and shorter name.
fn compute_rank(symbol: &Symbol, query: &str) -> impl Ord + use<> {
    use SymbolKind::*;
    let (name, lowercase_query) = (symbol.name.to_lowercase(), query.to_lowercase());
    let weight = match symbol.kind {
        Class | Struct | Interface | Enum | Type | Function => 0,
        Method | Constructor => 1,
        Module | Namespace | Package | Constant | EnumMember | TypeParameter => 2,
        _ => 3,
    };
    (
        weight > 1,
        name != lowercase_query,
        symbol.name != query,
        !name.starts_with(&lowercase_query),
        weight,
        name.len(),
    )
}

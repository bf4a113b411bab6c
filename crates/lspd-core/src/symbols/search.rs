//! Finds a symbol by name in a project: from syntax, and from servers for other languages and for
//! names that no grammar finds. `workspace/symbol` is fuzzy, capped or unsupported, so the text
//! selects the files, and their outlines supply the declarations.

use super::{
    declarations::{find_named, group_by_symbol},
    definitions::deduplicate_symbols,
    outline::{get_outline, split_name},
    parsed_file::{ParsedFile, prefers_syntax},
    position_request::LocatedTarget,
    source_scan::{SourceFilter, scan_sources},
    suggestions::{build_not_found_error, find_similar_files},
};
use crate::{
    instance::{Overlay, ServerGuard, ServerInstance},
    lsp::protocol::{WorkspaceSymbol, WorkspaceSymbols},
    request::{RequestContext, UnsupportedFiles},
    routing::LaunchConfig,
};
use futures_util::future::{join_all, try_join_all};
use lspd_api::{Symbol, SymbolKind};
use lspd_base::{Error, Result, fs::TrackedFs, text::uri};
use lspd_config::catalog::Feature;
use lspd_syntax::{
    occurrences::{Language, LanguageFamily},
    outline::{Outline, OutlineNode},
    test_files::is_test_code,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

const OUTLINE_BATCH_SIZE: usize = 32;

/// The unique symbol called `name` below the caller's root or, if there is none, in its checkout.
pub async fn find_in_project(context: &RequestContext, name: &str) -> Result<LocatedTarget> {
    let root = context.project.get_root();
    let mut directory = root.to_owned();
    let mut matches = find_matches(context, &directory, name).await?;
    if matches.is_empty()
        && let Some(checkout) = TrackedFs::default().find_checkout(root).filter(|it| it != root)
    {
        directory = checkout;
        matches = find_matches(context, &directory, name).await?;
    }
    if matches.is_empty() {
        let files = find_similar_files(context, &directory, name).await?;
        // A name that is in no text is still not missing until a server has said so.
        let closest = files.iter().take(usize::from(prefers_syntax(context))).cloned().collect();
        let symbols = request_declarations(context, closest, name, false).await?;
        matches.extend(symbols.into_iter().map(|it| (it.clone(), LocatedTarget::from_symbol(it))));
        if matches.is_empty() {
            let nodes = list_symbols(context, files).await?;
            return Err(build_not_found_error(name, "in the project", nodes.iter()));
        }
    }
    if matches.len() == 1 {
        return Ok(matches.remove(0).1);
    }
    matches.sort_by_cached_key(|(symbol, located)| {
        let is_test = located.declarations.iter().any(|it| it.get_item().is_test);
        (is_test || is_test_code(&symbol.span.path, &directory), symbol.span.clone())
    });
    Err(Error::from_candidates(name, matches.into_iter().map(|(symbol, _)| symbol)))
}

async fn find_matches(
    context: &RequestContext,
    directory: &Path,
    name: &str,
) -> Result<Vec<(Symbol, LocatedTarget)>> {
    let owned_name = name.to_owned();
    let extract = move |file: &Arc<ParsedFile>| find_named(file, &owned_name);
    let mut scan =
        scan_sources(context, directory, SourceFilter::Name(name.into()), extract).await?;
    let groups = group_by_symbol(std::mem::take(&mut scan.results), name, false);
    let has_results = !groups.is_empty();
    let files = scan.into_server_files(has_results);
    let symbols = request_declarations(context, files, name, has_results).await?;
    let from_syntax = groups.into_iter().map(|group| {
        (super::select_definitions(&group)[0].to_symbol(), LocatedTarget::from_declarations(group))
    });
    let from_servers = symbols.into_iter().map(|it| (it.clone(), LocatedTarget::from_symbol(it)));
    Ok(from_syntax.chain(from_servers).collect())
}

/// The symbols called `qualified_name` that the servers of `files` know.
async fn request_declarations(
    context: &RequestContext,
    files: Vec<PathBuf>,
    qualified_name: &str,
    has_other_results: bool,
) -> Result<Vec<Symbol>> {
    let segments = &Vec::from_iter(qualified_name.split('.'));
    let name = *segments.last().expect("a split gives at least one part");
    let batches = group_by_server(context, files, has_other_results).await?;
    let searches = batches.iter().map(|(launch, files)| async move {
        let nodes = context.servers.with_server(launch, |server| async move {
            let outlines =
                get_outlines(&server, &select_files_to_open(&server, files, name).await?).await?;
            let is_match = |node: &&OutlineNode| !node.is_local && node.is_named(segments);
            let nodes = outlines.iter().flat_map(|outline| &outline.0);
            let mut matches: Vec<_> = nodes.filter(is_match).cloned().collect();
            if matches.is_empty() && expands_macros(&files[0]) {
                let nodes = search_index(&server, &files[0], name).await?;
                let is_in_project = |node: &&OutlineNode| {
                    let path = &node.symbol.span.path;
                    path.starts_with(&launch.root.project) && !launch.is_dependency(path)
                };
                matches.extend(nodes.iter().filter(is_match).filter(is_in_project).cloned());
            }
            match matches.len() {
                0 | 1 => Ok(matches),
                _ => deduplicate_symbols(&server.acquire(&Overlay::EMPTY).await?, matches).await,
            }
        });
        context.coverage.record_error(nodes.await)
    });
    let nodes = try_join_all(searches.collect::<Vec<_>>()).await?;
    Ok(nodes.into_iter().flatten().flatten().map(|node| node.symbol).collect())
}

/// Whether the language of `file` has declarations that only a server's index lists.
pub fn expands_macros(file: &Path) -> bool {
    let family = Language::detect(file, "").map(Language::get_family);
    matches!(family, Some(LanguageFamily::Rust | LanguageFamily::C))
}

/// The symbols that the server's index has for `query`, once the project of `file` is loaded.
pub async fn search_index(
    server: &Arc<ServerInstance>,
    file: &Path,
    query: &str,
) -> Result<Vec<OutlineNode>> {
    server.start_and_wait_for_index(file).await?;
    let guard = server.acquire(&Overlay::EMPTY).await?;
    guard.open(file).await?;
    guard.wait_until_built(file).await?;
    let mut nodes = Vec::new();
    for symbol in search_workspace_symbols(&guard, query).await? {
        let Some(file) = uri::to_path(&symbol.location.uri) else { continue };
        let text = match guard.get_open_text(&file) {
            Some(text) => Ok(text),
            None => guard.read_disk_text(&file).await,
        };
        let Ok(text) = text else { continue };
        let range = server.codec.to_byte_range(&text, symbol.location.range);
        let container = symbol.container_name.filter(|name| !name.is_empty());
        let symbol = Symbol::from_name_span(
            text.to_source_span(&file, &range),
            split_name(&symbol.name).1,
            SymbolKind::from_lsp(symbol.kind),
            container.map(|name| name.replace("::", ".")),
        );
        let name_offset = range.start;
        nodes.push(OutlineNode { symbol, range, name_offset, is_local: false, is_group: false });
    }
    Ok(nodes)
}

/// Groups `files` by their navigation server. Files without one are reported to the coverage.
pub async fn group_by_server(
    context: &RequestContext,
    files: Vec<PathBuf>,
    has_other_results: bool,
) -> Result<Vec<(Arc<LaunchConfig>, Vec<PathBuf>)>> {
    let (mut batches, mut unsupported) = (BTreeMap::new(), UnsupportedFiles::default());
    for (file, route) in context.project.route_files(files).await? {
        if route.is_disabled {
            context.coverage.mark_incomplete(route.explain_unsupported(&file, &[]));
        }
        let Some(candidate) = route
            .get_providers(Feature::Navigation, &context.project.routing.requested_servers)
            .next()
        else {
            continue;
        };
        match &candidate.launch {
            Ok(launch) if launch.is_dependency(&file) || file.to_str().is_none() => {}
            Ok(launch) => {
                batches.entry(launch.key).or_insert((launch.clone(), Vec::new())).1.push(file)
            }
            Err(launch_error) => unsupported.add(candidate, launch_error),
        }
    }
    unsupported.report(&context.coverage, "searched", batches.is_empty() && !has_other_results);
    Ok(batches.into_values().collect())
}

/// For a server that opens files slowly, narrows `files` to those in which its index declares
/// `name`.
async fn select_files_to_open(
    server: &Arc<ServerInstance>,
    files: &[PathBuf],
    name: &str,
) -> Result<Vec<PathBuf>> {
    let Some(first_file) =
        files.first().filter(|_| server.launch.spec.has_slow_open && files.len() > 4)
    else {
        return Ok(files.to_vec());
    };
    server.start_and_wait_for_index(first_file).await?;
    let guard = server.acquire(&Overlay::EMPTY).await?;
    guard.wait_until_built(first_file).await?;
    let symbols = search_workspace_symbols(&guard, name).await?;
    let declaring_files: BTreeSet<_> = symbols
        .iter()
        .filter(|symbol| symbol.name == name)
        .filter_map(|symbol| uri::to_path(&symbol.location.uri))
        .collect();
    Ok(files.iter().filter(|file| declaring_files.contains(*file)).cloned().collect())
}

async fn search_workspace_symbols(
    guard: &ServerGuard,
    query: &str,
) -> Result<Vec<WorkspaceSymbol>> {
    let params =
        gen_lsp_types::WorkspaceSymbolParams { query: query.to_owned(), ..Default::default() };
    Ok(guard.request_cached::<WorkspaceSymbols>(&params).await?.unwrap_or_default())
}

pub async fn get_outlines(
    server: &Arc<ServerInstance>,
    files: &[PathBuf],
) -> Result<Vec<Arc<Outline>>> {
    let mut outlines = Vec::new();
    for chunk in files.chunks(if server.launch.spec.has_slow_open { 4 } else { OUTLINE_BATCH_SIZE })
    {
        let guard = server.acquire(&Overlay::EMPTY).await?;
        for outline in
            join_all(chunk.iter().map(|file| get_outline(&guard, file)).collect::<Vec<_>>()).await
        {
            match outline {
                Ok(outline) => outlines.push(outline),
                // The file is deleted, too large, or outside the server's project.
                Err(Error::Input(_)) => {}
                Err(error) if server.launch.spec.is_outside_project_error(&error) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(outlines)
}

/// The symbols of `files`, without those for which a server is missing.
async fn list_symbols(context: &RequestContext, files: Vec<PathBuf>) -> Result<Vec<OutlineNode>> {
    let (mut nodes, mut server_files) = (Vec::new(), Vec::new());
    for path in files {
        match ParsedFile::load(context, &path).await {
            Ok(Some(file)) => nodes.extend(file.list_nodes()),
            _ => server_files.push(path),
        }
    }
    let fork = context.fork(context.deadline.expires_at);
    for (launch, files) in group_by_server(&fork, server_files, true).await? {
        let files = &files;
        let outlines = fork
            .servers
            .with_server(&launch, |server| async move { get_outlines(&server, files).await })
            .await;
        nodes.extend(outlines.unwrap_or_default().iter().flat_map(|outline| outline.0.clone()));
    }
    Ok(nodes)
}

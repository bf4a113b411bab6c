//! `outline`: a file's symbols without the variables inside its functions, or a directory's map.

use super::Operation;
use crate::{
    operations::OperationContext,
    request::RequestContext,
    symbols::{
        ParsedFile, SourceFilter, get_outline,
        position_request::{RequiredCapability, request_in_file},
        prefers_syntax, scan_sources,
    },
};
use lspd_api::{Outline, OutlineAnswer, Symbol, SymbolKind};
use lspd_base::{Error, Result, format::pluralize, fs::TrackedFs};
use lspd_config::catalog::Feature;
use lspd_syntax::{
    outline::{is_callable, is_type},
    test_files::is_test_code,
};
use std::{
    cmp::Reverse,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

const OUTLINE: RequiredCapability = RequiredCapability {
    description: "outline",
    feature: Feature::Outline,
    capability_key: "documentSymbolProvider",
    method: "textDocument/documentSymbol",
    searches_project: false,
};

impl Operation for Outline {
    async fn run(self, operation: OperationContext) -> Result<OutlineAnswer> {
        operation
            .run_syntax_first(&self.options, |context| outline_paths(context, &self.paths))
            .await
    }
}

async fn outline_paths(context: RequestContext, paths: &[PathBuf]) -> Result<OutlineAnswer> {
    let context = &context;
    let paths = paths.iter().map(|path| context.paths.resolve_existing_path(path));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    if paths.is_empty() {
        return Err(Error::Input("`file` is empty".into()));
    }
    // Each directory gets an equal share of the limit, so that the first does not use all of it.
    let share = context.limit.div_ceil(paths.len());
    let (mut symbols, mut remainder) = (Vec::new(), Vec::new());
    for path in &paths {
        let outline = match path.is_dir() {
            true => map_directory(context, path).await.map(|mut ranked| {
                remainder.extend(ranked.split_off(share.min(ranked.len())));
                group_by_file(ranked)
            }),
            false => outline_file(context, path).await,
        };
        match outline {
            Err(error) if paths.len() == 1 => {
                return context.build_answer(Err(error)).map(OutlineAnswer);
            }
            outline => symbols.extend(context.coverage.record_error(outline)?.unwrap_or_default()),
        }
    }
    symbols.append(&mut remainder);
    context.build_answer(Ok(symbols)).map(OutlineAnswer)
}

async fn outline_file(context: &RequestContext, path: &Path) -> Result<Vec<Symbol>> {
    let file = match prefers_syntax(context) {
        true => ParsedFile::load(context, path).await?,
        false => None,
    };
    let Some(file) = file else { return request_outline(context, path).await };
    if let Some(offset) = file.outline.error_offset {
        // A server recovers better, and knows newer syntax than a grammar.
        if let Ok(symbols) = request_outline(context, path).await {
            return Ok(symbols);
        }
        let (path, line) = (context.paths.display_path(path), file.text.get_line_number(offset));
        context.coverage.mark_incomplete(format!(
            "{path}:{line} could not be parsed, so symbols may be missing"
        ));
    }
    context.coverage.record_syntax();
    Ok(file.list_nodes().map(|node| node.symbol).collect())
}

async fn request_outline(context: &RequestContext, path: &Path) -> Result<Vec<Symbol>> {
    let outline = request_in_file(context, path, &OUTLINE, |position| async move {
        get_outline(&position.guard, &position.file).await
    });
    let nodes = &outline.await?.0;
    Ok(nodes.iter().filter(|node| !node.is_local).map(|node| node.symbol.clone()).collect())
}

/// The top-level symbols below `directory`, by the number of the checkout's files that name them.
async fn map_directory(context: &RequestContext, directory: &Path) -> Result<Vec<Symbol>> {
    if !prefers_syntax(context) {
        return Err(Error::Input(
            "--server applies to the outline of a file, not of a directory".into(),
        ));
    }
    let scan =
        scan_sources(context, directory, SourceFilter::Substrings(Vec::new()), list_top_level);
    let mut scan = scan.await?;
    let symbols = std::mem::take(&mut scan.results);
    if let file_count @ 1.. = scan.into_server_files(true).len() {
        let note =
            format!("{} not in the map: no grammar; name each file", pluralize(file_count, "file"));
        match symbols.is_empty() {
            true => context.coverage.mark_incomplete(note),
            false => context.coverage.add_note(note),
        }
    }
    let root = context.project.get_root();
    let checkout = TrackedFs::default().find_checkout(directory);
    let project =
        checkout.as_deref().unwrap_or(if directory.starts_with(root) { root } else { directory });
    let names = Vec::from_iter(symbols.iter().map(|symbol| symbol.name.as_str()));
    let counts =
        context.project.with_identifier_index(project, |it| it.count_mentions(&names)).await?;
    let mut declaration_counts: HashMap<_, usize> = HashMap::new();
    names.iter().for_each(|name| *declaration_counts.entry(*name).or_default() += 1);
    let ranks = symbols.iter().zip(counts).map(|(symbol, file_count)| {
        let is_compound = symbol.name.contains(|it: char| it == '_' || it.is_uppercase());
        // Most matches of a plain word such as `name` are other symbols, or prose.
        let weight = match is_compound {
            true if is_type(symbol.kind) || is_callable(symbol.kind) => 100,
            true => 25,
            false => 10,
        };
        let score = weight * file_count.saturating_sub(1) / declaration_counts[&*symbol.name];
        (is_test_code(&symbol.span.path, directory), symbol.name.starts_with('_'), Reverse(score))
    });
    let mut ranked = Vec::from_iter(Vec::from_iter(ranks).into_iter().zip(symbols));
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, symbol)| symbol).collect())
}

/// Members are omitted, and a namespace is replaced by its content.
fn list_top_level(file: &Arc<ParsedFile>) -> Vec<Symbol> {
    let (mut symbols, mut listed_depth) = (Vec::new(), None);
    for item in &file.outline.items {
        if listed_depth.is_some_and(|depth| item.depth > depth) {
            continue;
        }
        let is_namespace = matches!(item.kind, SymbolKind::Module | SymbolKind::Namespace);
        listed_depth = (!is_namespace).then_some(item.depth);
        let is_member = item.is_group || item.kind == SymbolKind::Method;
        let is_repeated = symbols.last().is_some_and(|last: &Symbol| last.name == item.name);
        if !is_namespace && !is_member && !is_repeated && !item.is_test && !item.is_nested {
            symbols.push(Symbol { depth: 0, ..item.to_symbol(&file.path, &file.text) });
        }
    }
    symbols
}

/// Moves each symbol up to the first one of its file.
fn group_by_file(mut symbols: Vec<Symbol>) -> Vec<Symbol> {
    let mut file_ranks = HashMap::new();
    for (index, symbol) in symbols.iter().enumerate() {
        file_ranks.entry(symbol.span.path.clone()).or_insert(index);
    }
    symbols.sort_by_cached_key(|symbol| file_ranks[&symbol.span.path]);
    symbols
}

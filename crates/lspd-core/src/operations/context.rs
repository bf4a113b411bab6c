//! `context`: a symbol's source, the code and tests that use it, and the functions that it calls.

use super::{
    Operation, OperationContext,
    call_owners::{list_call_owners, load_syntax},
    callees::CalleeSearch,
    callers::Target,
    hierarchy::{PrepareRequest, merge_children},
    references::find_references,
    show::show_target,
};
use crate::{
    lsp::protocol::PrepareCallHierarchy,
    request::{HasLocations, RequestContext},
    symbols::{
        ParsedFile, TargetPosition,
        position_request::{PositionContext, locate_target, request_at},
    },
};
use lspd_api::{ContextAnswer, HierarchyNode, SourceSpan, Symbol, SymbolContext, SymbolKind};
use lspd_base::{Result, fs::TrackedFs};
use lspd_syntax::{occurrences::Role, outline::is_callable, test_files::is_test_code};
use std::sync::Arc;

/// Applies to each list.
const DEFAULT_LIMIT: usize = 10;

impl Operation for SymbolContext {
    async fn run(mut self, operation: OperationContext) -> Result<ContextAnswer> {
        self.options.limit.get_or_insert(DEFAULT_LIMIT);
        let context = &operation.begin_request(&self.options).await?;
        let (mut callers, mut tests, mut callees) = Default::default();
        let sources = async {
            let sources =
                show_target(context, &locate_target(context, &self.target).await?).await?;
            if let Some(Symbol { span, kind, .. }) = sources.first().map(|source| &source.symbol) {
                let position = TargetPosition::Position { line: span.line, column: span.column };
                let (target, coverage) = ((span.path.clone(), position), &context.coverage);
                let users = coverage.record_failure(find_users(context, &target).await);
                if users.is_some() && (is_callable(*kind) || is_holder(context, &target).await) {
                    callees = coverage
                        .record_failure(find_callees(context, &target).await)
                        .unwrap_or_default();
                }
                (callers, tests) = users.unwrap_or_default();
            }
            Ok(sources)
        };
        let answer = context.build_answer_with_limit(usize::MAX, sources.await)?;
        let (callers, callers_total) = truncate_list(context, callers);
        let (callees, callees_total) = truncate_list(context, callees);
        let (tests, tests_total) = truncate_list(context, tests);
        Ok(ContextAnswer {
            answer,
            callers,
            callers_total,
            callees,
            callees_total,
            tests,
            tests_total,
        })
    }
}

async fn is_holder(context: &RequestContext, target: &Target) -> bool {
    let Some((_, syntax, offset)) = load_syntax(context, target).await else { return false };
    syntax.holders().iter().any(|it| it.name_range.start == offset)
}

/// The items for the answer, and their number before the limit.
fn truncate_list<T: HasLocations>(context: &RequestContext, mut items: Vec<T>) -> (Vec<T>, usize) {
    let total = items.len();
    items.truncate(context.limit);
    context.paths.map_to_client(&mut items);
    (items, total)
}

/// The functions that contain a reference, other than an import: those outside tests, and the tests.
async fn find_users(
    context: &RequestContext,
    target: &Target,
) -> Result<(Vec<HierarchyNode>, Vec<HierarchyNode>)> {
    let (locations, verified) = find_references(context, target).await?;
    verified.mark_unresolved(context);
    let mut references = verified.list_references(|_| true).await;
    references.retain(|it| !matches!(it.get_role(), Role::Import | Role::Declaration));
    let to_node =
        |symbol, site| (None::<()>, HierarchyNode { symbol, sites: vec![site], repeated: false });
    let mut nodes = Vec::from_iter(references.iter().flat_map(|it| {
        list_call_owners(it).into_iter().map(move |owner| to_node(owner, it.to_span()))
    }));
    // A search of a local symbol, or in a file outside any project, is not audited.
    for location in locations.into_iter().filter(|_| verified.name.is_empty()) {
        if let Some(name) = location.enclosing {
            let symbol =
                Symbol::from_name_span(location.span.clone(), name, SymbolKind::Function, None);
            nodes.push(to_node(symbol, location.span));
        }
    }
    let root = context.project.get_root();
    let project = TrackedFs::default().find_checkout(root).unwrap_or(root.to_owned());
    let (mut callers, mut tests, mut file) = (Vec::new(), Vec::new(), None);
    for (_, node) in merge_children(nodes) {
        let span = &node.symbol.span;
        let is_test = is_test_code(&span.path, &project)
            || find_item(context, &mut file, span).await.is_some_and(|it| it.get_item().is_test);
        if is_test { &mut tests } else { &mut callers }.push(node);
    }
    Ok((callers, tests))
}

/// The called functions outside dependencies, with their signatures.
async fn find_callees(context: &RequestContext, (path, position): &Target) -> Result<Vec<Symbol>> {
    let request = |position: Arc<PositionContext>| async move {
        let (_, children) =
            CalleeSearch { context, position: &position }.find_first_level().await?;
        let project = &position.guard.server.launch.root.project;
        let symbols = children.into_iter().filter_map(|(item, node)| item.map(|_| node.symbol));
        Ok(Vec::from_iter(symbols.filter(|symbol| symbol.span.path.starts_with(project))))
    };
    let requirement = &PrepareCallHierarchy::REQUIREMENT;
    let mut symbols = request_at(context, path, position, requirement, request).await?;
    let mut file = None;
    for symbol in symbols.iter_mut().take(context.limit) {
        if let Some(declaration) = find_item(context, &mut file, &symbol.span).await {
            *symbol = declaration.to_symbol();
        }
    }
    Ok(symbols)
}

/// The declaration whose name starts `span`. `last_file` is reused if it is the same file.
async fn find_item(
    context: &RequestContext,
    last_file: &mut Option<Arc<ParsedFile>>,
    span: &SourceSpan,
) -> Option<crate::symbols::Declaration> {
    if last_file.as_ref().is_none_or(|file| file.path != span.path) {
        *last_file = ParsedFile::load(context, &span.path).await.ok().flatten();
    }
    let file = last_file.as_ref()?;
    file.find_at(file.text.get_offset(&span.path, span.line, span.column).ok()?)
}

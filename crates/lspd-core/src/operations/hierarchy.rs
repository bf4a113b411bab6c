//! `supertypes` and `subtypes`, and the tree walk that they share with `callers` and `callees`.

use super::references::run_bounded_search;
use super::{Operation, OperationContext};
use crate::{
    lsp::{
        LspRequest,
        protocol::{self, HierarchyItem, HierarchyParams, IncomingCall, LspLocation, OutgoingCall},
    },
    request::RequestContext,
    symbols::{
        ParsedFile, get_outline,
        position_request::{PositionContext, RequiredCapability, request_at_target},
        prefers_syntax, split_name,
    },
};
use gen_lsp_types as lsp;
use lspd_api::{
    Answer, HierarchyNode, Options, SourceSpan, Subtypes, Supertypes, Symbol, SymbolKind,
};
use lspd_base::{Error, Result, text::uri};
use lspd_config::catalog::Feature;
use std::{collections::HashMap, path::PathBuf, sync::Arc};

const MAX_NODES: usize = 2000;

/// The request that returns the roots of a hierarchy.
pub trait PrepareRequest:
    LspRequest<Params = lsp::TextDocumentPositionParams, Response = Option<Vec<HierarchyItem>>>
{
    const REQUIREMENT: RequiredCapability;
    /// The note for a target that has no roots.
    const EMPTY_NOTE: &'static str;
}

impl PrepareRequest for protocol::PrepareCallHierarchy {
    const REQUIREMENT: RequiredCapability = RequiredCapability {
        description: "call hierarchy",
        feature: Feature::CallHierarchy,
        capability_key: "callHierarchyProvider",
        method: Self::METHOD,
        searches_project: true,
    };
    const EMPTY_NOTE: &'static str = "the target is not a function";
}

impl PrepareRequest for protocol::PrepareTypeHierarchy {
    const REQUIREMENT: RequiredCapability = RequiredCapability {
        description: "type hierarchy",
        feature: Feature::TypeHierarchy,
        capability_key: "typeHierarchyProvider",
        method: Self::METHOD,
        searches_project: true,
    };
    const EMPTY_NOTE: &'static str = "the target is not a type";
}

/// The request that returns the children of an item.
pub trait ChildrenRequest: LspRequest<Params = HierarchyParams> {
    fn to_edges(response: Self::Response, parent: &HierarchyItem) -> Vec<Edge>;
}

pub struct Edge {
    child: HierarchyItem,
    call_sites: Vec<LspLocation>,
}

impl Edge {
    /// `ranges` are in the caller's file.
    fn from_call(child: HierarchyItem, caller_uri: &str, ranges: Option<Vec<lsp::Range>>) -> Self {
        let to_location = |range| LspLocation::new(caller_uri, range);
        Self { child, call_sites: ranges.into_iter().flatten().map(to_location).collect() }
    }
}

impl ChildrenRequest for protocol::IncomingCalls {
    fn to_edges(response: Self::Response, _parent: &HierarchyItem) -> Vec<Edge> {
        let to_edge = |call: IncomingCall| {
            let caller_uri = call.from.uri.clone();
            Edge::from_call(call.from, &caller_uri, call.from_ranges)
        };
        response.into_iter().flatten().map(to_edge).collect()
    }
}

impl ChildrenRequest for protocol::OutgoingCalls {
    fn to_edges(response: Self::Response, parent: &HierarchyItem) -> Vec<Edge> {
        let to_edge = |call: OutgoingCall| Edge::from_call(call.to, &parent.uri, call.from_ranges);
        response.into_iter().flatten().map(to_edge).collect()
    }
}

macro_rules! impl_type_hierarchy {
    ($($name:ident),*) => {$(
        impl ChildrenRequest for protocol::$name {
            fn to_edges(response: Self::Response, _parent: &HierarchyItem) -> Vec<Edge> {
                let to_edge = |child| Edge { child, call_sites: Vec::new() };
                response.into_iter().flatten().map(to_edge).collect()
            }
        }

        impl Operation for $name {
            async fn run(self, operation: OperationContext) -> Result<Answer<HierarchyNode>> {
                let Self { options, target, depth, .. } = &self;
                query_type_hierarchy::<protocol::$name>(operation, options, target, *depth).await
            }
        }
    )*};
}

impl_type_hierarchy!(Supertypes, Subtypes);

async fn query_type_hierarchy<R: ChildrenRequest>(
    operation: OperationContext,
    options: &Options,
    target: &str,
    max_depth: Option<u32>,
) -> Result<Answer<HierarchyNode>> {
    type Prepare = protocol::PrepareTypeHierarchy;
    let (context, max_depth) =
        (&operation.begin_request(options).await?, validate_depth(max_depth)?);
    let request = |position: Arc<PositionContext>| async move {
        let expand = |item| request_children::<R>(context, &position, item);
        let (roots, children) =
            request_first_level::<Prepare, _, _>(context, &position, expand).await?;
        if roots.is_empty() {
            context.coverage.add_note(Prepare::EMPTY_NOTE);
        }
        build_tree(context, &roots, children, max_depth, expand).await
    };
    context.build_answer(request_at_target(context, target, &Prepare::REQUIREMENT, request).await)
}

pub fn validate_depth(max_depth: Option<u32>) -> Result<u32> {
    match max_depth.unwrap_or(1) {
        0 => Err(Error::Input("`depth` must be at least 1".into())),
        max_depth => Ok(max_depth),
    }
}

/// Nodes, each with what is needed to expand it. A node in a dependency is not expanded.
pub type Children<K> = Vec<(Option<K>, HierarchyNode)>;

/// The symbols at `position`, and their children.
pub async fn request_first_level<P: PrepareRequest, K, F: Future<Output = Result<Children<K>>>>(
    context: &RequestContext,
    position: &PositionContext,
    expand: impl Fn(HierarchyItem) -> F,
) -> Result<(Vec<Symbol>, Children<K>)> {
    let params = position.build_params().await?;
    let items = position.guard.request_cached::<P>(&params).await?.unwrap_or_default();
    let (mut roots, mut children) = (Vec::new(), Vec::new());
    for item in items {
        roots.extend(resolve_symbol(context, position, &item).await);
        let search = expand(item);
        children.extend(run_bounded_search(context, position, search).await?.into_iter().flatten());
    }
    Ok((roots, children))
}

/// The nodes in depth-first order. A symbol is expanded again only at a lower depth than before.
pub async fn build_tree<K, F: Future<Output = Result<Children<K>>>>(
    context: &RequestContext,
    roots: &[Symbol],
    mut stack: Children<K>,
    max_depth: u32,
    expand: impl Fn(K) -> F,
) -> Result<Vec<HierarchyNode>> {
    let mut expanded_depths: HashMap<_, _> = roots.iter().map(|root| (get_key(root), 0)).collect();
    let mut nodes = Vec::new();
    stack.reverse();
    while let Some((item, mut node)) = stack.pop() {
        let (key, depth) = (get_key(&node.symbol), node.symbol.depth + 1);
        if let Some(item) = item.filter(|_| depth < max_depth) {
            node.repeated = expanded_depths.get(&key).is_some_and(|previous| *previous <= depth);
            if !node.repeated {
                expanded_depths.insert(key, depth);
                let mut children = expand(item).await?;
                children.iter_mut().for_each(|(_, child)| child.symbol.depth = depth);
                stack.extend(children.into_iter().rev());
            }
        }
        nodes.push(node);
        if nodes.len() == MAX_NODES {
            context.coverage.mark_incomplete(format!(
                "the tree was truncated at {MAX_NODES} nodes; use a lower --depth"
            ));
            break;
        }
    }
    Ok(nodes)
}

fn get_key(Symbol { span, .. }: &Symbol) -> (PathBuf, u32, u32) {
    (span.path.clone(), span.line, span.column)
}

/// The distinct children of `item`, sorted by their first call site.
pub async fn request_children<R: ChildrenRequest>(
    context: &RequestContext,
    position: &PositionContext,
    item: HierarchyItem,
) -> Result<Children<HierarchyItem>> {
    let guard = &position.guard;
    // Some servers respond only for open files.
    if let Some(file) = uri::to_path(&item.uri).filter(|_| !guard.server.launch.spec.has_slow_open)
    {
        guard.open(&file).await?;
    }
    let params = HierarchyParams { item };
    let edges = R::to_edges(guard.request_cached::<R>(&params).await?, &params.item);
    let mut children = Children::new();
    for Edge { child, call_sites } in edges {
        let mut sites = Vec::new();
        for location in &call_sites {
            sites.extend(position.resolve_location(context, location).await.map(|(span, _)| span));
        }
        children.extend(build_node(context, position, child, sites).await);
    }
    Ok(merge_children(children))
}

/// An item of [`Children`].
pub async fn build_node(
    context: &RequestContext,
    position: &PositionContext,
    item: HierarchyItem,
    sites: Vec<SourceSpan>,
) -> Option<(Option<HierarchyItem>, HierarchyNode)> {
    let symbol = Symbol { depth: 0, ..resolve_symbol(context, position, &item).await? };
    let item =
        Some(item).filter(|_| !position.guard.server.launch.is_dependency(&symbol.span.path));
    Some((item, HierarchyNode { symbol, sites, repeated: false }))
}

/// Joins the nodes of each symbol, and sorts them by their first call site.
pub fn merge_children<K>(mut children: Children<K>) -> Children<K> {
    children.sort_by_cached_key(|(_, node)| get_key(&node.symbol));
    children.dedup_by(|(_, node), (_, kept)| {
        let is_same = get_key(&node.symbol) == get_key(&kept.symbol);
        kept.sites.extend(node.sites.extract_if(.., |_| is_same));
        is_same
    });
    for (_, node) in &mut children {
        node.sites.sort();
        node.sites.dedup();
    }
    children.sort_by(|(_, a), (_, b)| {
        (a.sites.first(), &a.symbol.span).cmp(&(b.sites.first(), &b.symbol.span))
    });
    children
}

async fn resolve_symbol(
    context: &RequestContext,
    position: &PositionContext,
    item: &HierarchyItem,
) -> Option<Symbol> {
    let range =
        lsp::Range::new(item.selection_range.start, item.range.end.max(item.selection_range.end));
    let (span, offset) =
        position.resolve_location(context, &LspLocation::new(&item.uri, range)).await?;
    let launch = &position.guard.server.launch;
    // tsserver gives a script the kind of a variable.
    let file_name = span.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if item.name.rsplit('/').next() == Some(&file_name) {
        return Some(Symbol::from_name_span(span, file_name, SymbolKind::Module, None));
    }
    let kind = SymbolKind::from_lsp(item.kind);
    // A module starts at offset 0, as its first declaration may.
    let is_module = matches!(kind, SymbolKind::Module | SymbolKind::File);
    // Only the outline has the class that contains a method.
    if !is_module && !launch.spec.has_slow_open && !launch.is_dependency(&span.path) {
        // A grammar is cheaper than opening the file at the server.
        if prefers_syntax(context)
            && let Ok(Some(file)) = ParsedFile::load(context, &span.path).await
            && let Some(declaration) = file.find_at(offset)
        {
            return Some(Symbol { signature: None, ..declaration.to_symbol() });
        }
        let outline = get_outline(&position.guard, &span.path).await.unwrap_or_default();
        if let Some(node) =
            outline.0.iter().find(|node| node.name_offset == offset && !node.is_group)
        {
            return Some(node.symbol.clone());
        }
    }
    let (containers, name) = split_name(&item.name);
    let container = Some(containers.join(".")).filter(|container| !container.is_empty());
    let name = name.rsplit('/').next().unwrap_or_default().to_owned();
    Some(Symbol::from_name_span(span, name, kind, container))
}

//! `callees`: the server's call hierarchy, and the calls through variables and properties that it
//! leaves out.

use super::{
    Operation, OperationContext,
    hierarchy::{
        Children, PrepareRequest, build_node, build_tree, merge_children, request_children,
        request_first_level, validate_depth,
    },
};
use crate::{
    blocking::run_blocking,
    lsp::protocol::{Definition, HierarchyItem, LspLocation, OutgoingCalls, PrepareCallHierarchy},
    request::RequestContext,
    symbols::{
        ParsedFile, build_position_params,
        position_request::{PositionContext, request_at_target},
    },
};
use futures_util::future::try_join_all;
use lspd_api::{Answer, Callees, HierarchyNode, SourceSpan, Symbol, SymbolKind};
use lspd_base::{Result, text::split_words};
use lspd_syntax::{
    occurrences::{Declaration, Language, Role},
    outline::{is_callable, is_type},
};
use std::{
    iter::successors,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

pub enum Callee {
    Function(HierarchyItem),
    /// With the offset of its name. Its callees are the calls in the functions that it holds.
    Variable(PathBuf, usize),
    /// The name of a variable whose declaration does not show the function that it holds.
    Unknown(String),
}

#[derive(Clone, Copy)]
pub struct CalleeSearch<'a> {
    pub context: &'a RequestContext,
    pub position: &'a PositionContext,
}

impl Operation for Callees {
    async fn run(self, operation: OperationContext) -> Result<Answer<HierarchyNode>> {
        let (context, max_depth) =
            (&operation.begin_request(&self.options).await?, validate_depth(self.depth)?);
        let request = |position: Arc<PositionContext>| async move {
            let search = CalleeSearch { context, position: &position };
            let (roots, children) = search.find_first_level().await?;
            if roots.is_empty() {
                context.coverage.add_note(PrepareCallHierarchy::EMPTY_NOTE);
            }
            build_tree(context, &roots, children, max_depth, |it| search.list_callees(it)).await
        };
        let requirement = &PrepareCallHierarchy::REQUIREMENT;
        context.build_answer(request_at_target(context, &self.target, requirement, request).await)
    }
}

impl CalleeSearch<'_> {
    /// The functions at the position, or else a variable that holds one, and their callees.
    pub async fn find_first_level(self) -> Result<(Vec<Symbol>, Children<Callee>)> {
        let Self { context, position } = self;
        let expand = |item| self.list_callees(Callee::Function(item));
        let (mut roots, mut children) =
            request_first_level::<PrepareCallHierarchy, _, _>(context, position, expand).await?;
        if roots.is_empty() {
            for (variable, symbol) in
                self.resolve_variables(&position.file, position.offset).await?
            {
                if matches!(variable, Callee::Unknown(_)) {
                    continue;
                }
                let callees = self.list_callees(variable).await?;
                roots.extend((!callees.is_empty()).then_some(symbol));
                children.extend(callees);
            }
        }
        Ok((roots, merge_children(children)))
    }

    async fn list_callees(self, caller: Callee) -> Result<Children<Callee>> {
        let Self { context, position } = self;
        let mut children = Children::new();
        let (path, calls, is_variable) = match caller {
            Callee::Unknown(name) => {
                context.coverage.mark_incomplete(format!(
                    "the callees of `{name}` are missing, because its declaration holds no function"
                ));
                return Ok(children);
            }
            Callee::Variable(path, offset) => {
                position.guard.open(&path).await?;
                let calls = self.list_call_offsets(&path, offset, None).await?;
                (path, calls, true)
            }
            Callee::Function(item) => {
                let (name, range) = (LspLocation::new(&item.uri, item.selection_range), item.range);
                let mut listed = request_children::<OutgoingCalls>(context, position, item).await?;
                // tsserver lists a module for the call of a CommonJS export.
                listed.retain(|(_, node)| node.symbol.kind != SymbolKind::Module);
                children
                    .extend(listed.into_iter().map(|(it, node)| (it.map(Callee::Function), node)));
                if !position.guard.server.launch.spec.omits_variable_calls {
                    return Ok(children);
                }
                let Some((span, offset)) = position.resolve_location(context, &name).await else {
                    return Ok(children);
                };
                let (_, range) = position.resolve_range(&span.path, range).await?;
                let calls = self.list_call_offsets(&span.path, offset, Some(range)).await?;
                (span.path, calls, false)
            }
        };
        let text = position.get_text(&path, u32::MAX).await?;
        let is_listed = |site: &SourceSpan| {
            let mut listed = children.iter().flat_map(|(_, node)| &node.sites);
            listed.any(|it| (it.end_line, it.end_column) == (site.end_line, site.end_column))
        };
        let sites =
            calls.into_iter().map(|it| (it, text.to_source_span(&path, &text.get_word_range(it))));
        let requests = sites
            .filter(|(_, site)| !is_listed(site))
            .map(|(offset, site)| self.resolve_call(offset, site, is_variable));
        let omitted = try_join_all(requests.collect::<Vec<_>>()).await?;
        children.extend(omitted.into_iter().flatten());
        Ok(merge_children(children))
    }

    /// The calls in the function or variable whose name is at `name_offset`.
    async fn list_call_offsets(
        self,
        path: &Path,
        name_offset: usize,
        function_range: Option<Range<usize>>,
    ) -> Result<Vec<usize>> {
        let text = self.position.get_text(path, u32::MAX).await?;
        let Some(language) = Language::detect(path, text.as_str()) else { return Ok(Vec::new()) };
        let workspaces = self.context.project.workspaces.clone();
        let list = move || {
            let (syntax, source) = (workspaces.syntax.parse(language, &text), text.as_str());
            // A function that is assigned to a member or a key is a part of the one around it.
            let is_own = |offset| {
                let get_outer =
                    |it: &&Declaration| syntax.find_enclosing_function(it.name_range.start);
                let mut starts = successors(syntax.find_enclosing_function(offset), get_outer)
                    .map(|it| it.name_range.start);
                starts.find(|it| *it == name_offset || syntax.get_declaration(*it).is_some())
                    == Some(name_offset)
            };
            let held = syntax.holders().iter().filter(|it| it.name_range.start == name_offset);
            let mut ranges = Vec::from_iter(held.map(|it| it.range.clone()));
            let is_held = function_range.is_none() && !ranges.is_empty();
            if !is_held {
                // gopls gives only the range of the name.
                let declared = syntax.get_declaration(name_offset).map(|it| it.range.clone());
                ranges = Vec::from_iter(declared.or(function_range));
            }
            let words = ranges.into_iter().flat_map(|range| split_words(&source[range]));
            let offsets = words.map(|word| word.as_ptr().addr() - source.as_ptr().addr());
            Vec::from_iter(
                offsets.filter(|it| syntax.classify(*it).is_call && (is_held || is_own(*it))),
            )
        };
        Ok(run_blocking(list).await)
    }

    /// `may_be_function` is false where the server has already listed the functions.
    async fn resolve_call(
        self,
        offset: usize,
        site: SourceSpan,
        may_be_function: bool,
    ) -> Result<Children<Callee>> {
        let Self { context, position } = self;
        let mut children = Children::new();
        if may_be_function {
            let params = build_position_params(&position.guard, &site.path, offset).await?;
            let items = position.guard.request_cached::<PrepareCallHierarchy>(&params).await?;
            for item in items.into_iter().flatten() {
                let node = build_node(context, position, item, vec![site.clone()]).await;
                children.extend(node.map(|(item, node)| (item.map(Callee::Function), node)));
            }
        }
        if children.is_empty() {
            for (variable, symbol) in self.resolve_variables(&site.path, offset).await? {
                let node = HierarchyNode { symbol, sites: vec![site.clone()], repeated: false };
                children.push((Some(variable), node));
            }
        }
        Ok(children)
    }

    /// Each assignment can be a definition.
    async fn resolve_variables(self, path: &Path, offset: usize) -> Result<Vec<(Callee, Symbol)>> {
        let (guard, mut variables) = (&self.position.guard, Vec::new());
        let params = build_position_params(guard, path, offset).await?;
        // In `a.call()`, `a` is called only if it is a function.
        let text = self.position.get_text(path, u32::MAX).await?;
        let is_receiver = text.as_str()[text.get_word_range(offset).end..].starts_with('.');
        for location in Vec::from(guard.request_cached::<Definition>(&params).await?) {
            variables.extend(self.find_variable(&location, is_receiver).await);
        }
        Ok(variables)
    }

    /// `None` for a type, for a name that is local to a function, and in a dependency.
    async fn find_variable(
        self,
        location: &LspLocation,
        requires_function: bool,
    ) -> Option<(Callee, Symbol)> {
        let Self { context, position } = self;
        let launch = &position.guard.server.launch;
        let path = lspd_base::text::uri::to_path(&location.uri)?;
        if launch.is_dependency(&path) || !path.starts_with(&launch.root.project) {
            return None;
        }
        let (_, offset) = position.resolve_location(context, location).await?;
        let file = ParsedFile::load(context, &path).await.ok()??;
        let (workspaces, shared) = (context.project.workspaces.clone(), file.clone());
        let syntax =
            run_blocking(move || workspaces.syntax.parse(shared.language, &shared.text)).await;
        // tsserver gives the held function, or the start of a default export.
        let holders = syntax.find_holders(file.text.as_str(), offset);
        let holder = holders.first();
        let offset = holder.map_or(offset, |it| it.name_range.start);
        let declaration = file.find_at(offset);
        let is_function = holder.is_some()
            || declaration.as_ref().is_some_and(|it| is_callable(it.get_item().kind));
        if requires_function && !is_function {
            return None;
        }
        let to_callee = |symbol: Symbol| match is_function {
            true => (Callee::Variable(path.clone(), offset), symbol),
            false => (Callee::Unknown(symbol.name.clone()), symbol),
        };
        if let Some(declaration) = declaration {
            let symbol = Symbol { signature: None, depth: 0, ..declaration.to_symbol() };
            let is_constructor = is_type(symbol.kind) || symbol.kind == SymbolKind::EnumMember;
            return (!is_constructor).then(|| to_callee(symbol));
        }
        let is_local = holder.is_none() || syntax.find_enclosing_function(offset).is_some();
        let kind = match syntax.classify(offset).role {
            Role::Key | Role::ExportKey | Role::Member => SymbolKind::Property,
            _ if is_local => return None,
            _ => SymbolKind::Variable,
        };
        let range = file.text.get_word_range(offset);
        let (span, name) = (file.text.to_source_span(&path, &range), &file.text.as_str()[range]);
        Some(to_callee(Symbol::from_name_span(span, name.to_owned(), kind, None)))
    }
}

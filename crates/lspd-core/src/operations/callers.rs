//! `callers`: the server's call hierarchy, completed from a verified search at each level.

use super::{
    Operation, OperationContext,
    call_owners::{list_call_owners, list_callable_names},
    hierarchy::{
        Children, PrepareRequest, build_tree, merge_children, request_children,
        request_first_level, validate_depth,
    },
    references::request_ranges_to_verify,
};
use crate::{
    lsp::protocol::{IncomingCalls, PrepareCallHierarchy},
    request::RequestContext,
    symbols::{
        TargetPosition,
        position_request::{PositionContext, resolve_target},
        verified::{Occurrence, Purpose, search_verified},
    },
};
use lspd_api::{Answer, Callers, HierarchyNode, SourceSpan, Symbol, SymbolKind};
use lspd_base::Result;
use lspd_syntax::{
    occurrences::{LanguageFamily, Role},
    outline::is_callable,
};
use std::{collections::HashSet, path::PathBuf, sync::Arc};

pub type Target = (PathBuf, TargetPosition);

impl Operation for Callers {
    async fn run(self, operation: OperationContext) -> Result<Answer<HierarchyNode>> {
        let (context, max_depth) =
            (&operation.begin_request(&self.options).await?, validate_depth(self.depth)?);
        let tree = async {
            let target = resolve_target(context, &self.target).await?;
            let (roots, callers) = find_callers(context, &target).await?;
            if roots.is_empty() && callers.is_empty() {
                context.coverage.add_note(PrepareCallHierarchy::EMPTY_NOTE);
            }
            let expand = |target: Target| async move {
                let mut callers = Vec::new();
                for target in list_callable_names(context, target).await {
                    let level =
                        context.coverage.record_failure(find_callers(context, &target).await);
                    callers.extend(level.into_iter().flat_map(|(_, callers)| callers));
                }
                Ok(merge_children(callers))
            };
            build_tree(context, &roots, callers, max_depth, expand).await
        };
        context.build_answer(tree.await)
    }
}

/// The functions at `target`, and their direct callers.
async fn find_callers(
    context: &RequestContext,
    target: &Target,
) -> Result<(Vec<Symbol>, Children<Target>)> {
    let request = |position: Arc<PositionContext>| async move {
        let expand = |item| request_children::<IncomingCalls>(context, &position, item);
        let level =
            request_first_level::<PrepareCallHierarchy, _, _>(context, &position, expand).await?;
        Ok((level, request_ranges_to_verify(context, &position).await?))
    };
    let requirement = &PrepareCallHierarchy::REQUIREMENT;
    let ((roots, mut callers), mut verified) =
        search_verified(context, target, requirement, Purpose::References, request).await?;
    let is_python = verified
        .declarations
        .iter()
        .any(|occurrence| occurrence.file.get_family() == Some(LanguageFamily::Python));
    if is_python && verified.name.starts_with("__") && verified.name.ends_with("__") {
        let name = &verified.name;
        context.coverage.mark_incomplete(format!(
            "implicit calls of `{name}` may be missing; see the references of its class"
        ));
    }
    let is_accessor = verified.declarations.iter().any(is_accessor);
    let is_call = |occurrence: &Occurrence| {
        occurrence.classify().is_call || is_accessor && occurrence.get_role() == Role::Member
    };
    verified
        .unresolved
        .retain(|occurrence, _| is_call(occurrence) || occurrence.get_role() == Role::Unknown);
    verified.mark_unresolved(context);

    // Where a variable holds the calling function, a server gives a module, a class or a lambda.
    let list_lines = |is_included: fn(&Symbol) -> bool| -> HashSet<_> {
        let nodes = callers.iter().filter(|(_, node)| is_included(&node.symbol));
        let sites = nodes.flat_map(|(_, node)| &node.sites);
        sites
            .flat_map(|site| (site.line..=site.end_line).map(|line| (site.path.clone(), line)))
            .collect()
    };
    let (listed_lines, other_lines) =
        (list_lines(|_| true), list_lines(|it| !is_named_function(it)));
    let function_lines = &listed_lines - &other_lines;
    let get_line =
        |it: &Occurrence| (it.file.path.clone(), it.file.text.get_line_number(it.offset));
    let is_unlisted = |occurrence: &Occurrence| !function_lines.contains(&get_line(occurrence));
    let mut references = verified.list_references(is_unlisted).await;
    references.extend(
        verified.indirect_calls.iter().filter(|occurrence| is_unlisted(occurrence)).cloned(),
    );
    let calls = references.iter().filter(|it| is_call(it));
    let owners = Vec::from_iter(
        calls.flat_map(|call| list_call_owners(call).into_iter().map(move |it| (call, it))),
    );
    let named = owners.iter().filter(|(_, symbol)| is_named_function(symbol));
    let owned_lines: HashSet<_> = named.map(|(call, _)| get_line(call)).collect();
    let is_omitted = |call: &Occurrence| {
        owned_lines.contains(&get_line(call)) || !listed_lines.contains(&get_line(call))
    };
    let omitted = owners.into_iter().filter(|(call, _)| is_omitted(call)).map(|(call, symbol)| {
        let node = HierarchyNode { symbol, sites: vec![call.to_span()], repeated: false };
        (call.file.is_in_inventory, node)
    });
    callers.retain_mut(|(_, node)| {
        let had_sites = !node.sites.is_empty();
        node.sites.retain(|it| !owned_lines.contains(&(it.path.clone(), it.line)));
        !had_sites || !node.sites.is_empty()
    });
    let all = callers.into_iter().map(|(item, node)| (item.is_some(), node)).chain(omitted);
    let all = all.map(|(is_in_project, node)| {
        let SourceSpan { ref path, line, column, .. } = node.symbol.span;
        let has_callers = is_in_project && !is_anonymous(&node.symbol);
        (has_callers.then(|| (path.clone(), TargetPosition::Position { line, column })), node)
    });
    Ok((roots, merge_children(all.collect())))
}

fn is_anonymous(symbol: &Symbol) -> bool {
    matches!(symbol.kind, SymbolKind::Module | SymbolKind::File)
        || symbol.name.starts_with(['(', '<'])
}

fn is_named_function(symbol: &Symbol) -> bool {
    is_callable(symbol.kind) && !is_anonymous(symbol)
}

/// Whether reading or assigning the member calls it.
fn is_accessor(declaration: &Occurrence) -> bool {
    let mut lines =
        declaration.file.text.as_str()[..declaration.offset].rsplit('\n').map(str::trim);
    let last_word = lines.next().and_then(|line| line.split_whitespace().next_back());
    matches!(last_word, Some("get" | "set"))
        || lines.take_while(|line| line.starts_with('@')).any(|line| line.ends_with("property"))
}

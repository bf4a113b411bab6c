//! The function or variable that a call belongs to, according to syntax.

use super::callers::Target;
use crate::{
    blocking::{read_text, run_blocking},
    request::RequestContext,
    symbols::{TargetPosition, verified::Occurrence},
};
use lspd_api::{SourceSpan, Symbol, SymbolKind};
use lspd_base::text::Text;
use lspd_syntax::occurrences::{Declaration, DeclarationKind, FileSyntax, Language};
use std::{path::Path, sync::Arc};

/// The file of `target` with its syntax, and the offset of `target` if that is a position.
pub async fn load_syntax(
    context: &RequestContext,
    (path, position): &Target,
) -> Option<(Arc<Text>, Arc<FileSyntax>, usize)> {
    let TargetPosition::Position { line, column } = *position else { return None };
    let (text, workspaces) = (read_text(path).await.ok()?, context.project.workspaces.clone());
    let (language, offset) =
        (Language::detect(path, text.as_str())?, text.get_offset(path, line, column).ok()?);
    Some(
        run_blocking(move || (text.clone(), workspaces.syntax.parse(language, &text), offset))
            .await,
    )
}

/// The function at `target`, and the variables that hold it, as in `a = wrap(function b() {})`.
pub async fn list_callable_names(context: &RequestContext, target: Target) -> Vec<Target> {
    let Some((text, syntax, offset)) = load_syntax(context, &target).await else {
        return vec![target];
    };
    let (mut targets, path) = (Vec::new(), &target.0);
    let holders = syntax.find_holders(text.as_str(), offset);
    for holder in &holders {
        let SourceSpan { line, column, .. } = text.to_source_span(path, &holder.name_range);
        if text.as_str()[..holder.name_range.start].trim_end().ends_with("export") {
            let path = context.paths.display_path(path);
            context.coverage.mark_incomplete(format!(
                "the callers of the default export of {path} were not searched"
            ));
        } else {
            targets.push((path.clone(), TargetPosition::Position { line, column }));
        }
    }
    if holders.iter().all(|it| it.name_range.start != offset) {
        targets.push(target);
    }
    targets
}

/// The function that contains `call`, or else the variables that hold it, or else its file.
pub fn list_call_owners(call: &Occurrence) -> Vec<Symbol> {
    let (path, text) = (&call.file.path, &call.file.text);
    if let Some(function) = call.get_enclosing_function() {
        return vec![to_function_symbol(path, text, function)];
    }
    let holders = call.file.get_syntax().map_or(&[][..], FileSyntax::holders);
    let holders = Vec::from_iter(holders.iter().filter(|it| it.range.contains(&call.offset)));
    if let Some(innermost) = holders.chunk_by(|a, b| a.range == b.range).next_back() {
        return innermost.iter().map(|it| to_function_symbol(path, text, it)).collect();
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    vec![Symbol::from_name_span(text.to_source_span(path, &(0..0)), name, SymbolKind::Module, None)]
}

fn to_function_symbol(path: &Path, text: &Text, function: &Declaration) -> Symbol {
    let range = function.name_range.start..function.range.end.max(function.name_range.end);
    let (container, name) = match function.qualified_name.rsplit_once('.') {
        Some((container, name)) => (Some(container.to_owned()), name),
        None => (None, function.qualified_name.as_str()),
    };
    let is_method = function.kind == DeclarationKind::Method;
    let kind = if is_method { SymbolKind::Method } else { SymbolKind::Function };
    Symbol {
        start_line: text.get_line_number(function.range.start.min(range.start)),
        ..Symbol::from_name_span(
            text.to_source_span(path, &range),
            name.to_owned(),
            kind,
            container,
        )
    }
}

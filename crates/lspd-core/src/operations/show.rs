//! `show`: the source of symbols.

use super::{
    Operation,
    locations::{DEFINITION, find_definition},
};
use crate::{
    operations::OperationContext,
    request::RequestContext,
    symbols::{
        Declaration, ParsedFile, get_outline,
        position_request::{LocatedTarget, PositionContext, locate_target, request_at},
        prefers_syntax, select_definitions,
    },
};
use lspd_api::{Answer, Show, Source, SourceSpan, Symbol, SymbolKind};
use lspd_base::{Error, Result, text::Text};
use lspd_syntax::outline::OutlineNode;
use std::sync::Arc;

/// The prefixes of comment and attribute lines, which belong to the declaration below them.
const LEADING_LINE_PREFIXES: [&str; 8] = ["//", "/*", "* ", "*/", "# ", "#[", "#:", "@"];
const MAX_VALUE_LINES: u32 = 200;
const MAX_CANDIDATES_IN_NOTE: usize = 5;

impl Operation for Show {
    async fn run(self, operation: OperationContext) -> Result<Answer<Source>> {
        operation
            .run_syntax_first(&self.options, |context| show_targets(context, &self.targets))
            .await
    }
}

async fn show_targets(context: RequestContext, targets: &[String]) -> Result<Answer<Source>> {
    let context = &context;
    let show = async |target| show_target(context, &locate_target(context, target).await?).await;
    match targets {
        [] => return Err(Error::Input("`target` is empty".into())),
        [target] => return context.build_answer(show(target).await),
        _ => {}
    }
    let mut sources = Vec::new();
    for target in targets {
        match show(target).await {
            Ok(found) => sources.extend(found),
            Err(error) => context.coverage.mark_incomplete(describe_failure(context, &error)),
        }
    }
    context.build_answer(Ok(sources))
}

/// The note for one of several targets, whose error must not hide the others.
fn describe_failure(context: &RequestContext, error: &Error) -> lspd_api::Note {
    let Error::Ambiguous { candidates, .. } = error else { return error.to_note() };
    let locations =
        candidates.iter().take(MAX_CANDIDATES_IN_NOTE).map(|Symbol { span, .. }| {
            format!("{}:{}:{}", context.paths.display_path(&span.path), span.line, span.column)
        });
    format!("{error}: {}", Vec::from_iter(locations).join(", ")).into()
}

pub async fn show_target(context: &RequestContext, target: &LocatedTarget) -> Result<Vec<Source>> {
    let declarations = match prefers_syntax(context) {
        true => target.find_declarations(context).await?,
        false => Vec::new(),
    };
    let request_sources = || {
        let request = |position| find_sources(context, position);
        request_at(context, &target.file, &target.position, &DEFINITION, request)
    };
    if declarations.is_empty() {
        return request_sources().await;
    }
    let definitions = select_definitions(&declarations);
    if let Some(broken) = definitions.iter().find(|it| it.get_item().has_error) {
        // A server recovers better, and knows newer syntax than a grammar.
        match request_sources().await {
            Ok(sources) if !sources.is_empty() => return Ok(sources),
            _ => context.coverage.mark_incomplete(format!(
                "`{}` has a syntax error, so its range may be wrong",
                broken.get_item().name
            )),
        }
    }
    context.coverage.record_syntax();
    Ok(definitions.into_iter().map(to_source).collect())
}

fn to_source(declaration: &Declaration) -> Source {
    build_source(&declaration.file.text, declaration.to_symbol())
}

async fn find_sources(
    context: &RequestContext,
    position: Arc<PositionContext>,
) -> Result<Vec<Source>> {
    let outline = get_outline(&position.guard, &position.file).await?;
    let enclosing = outline.find_at(position.offset);
    let is_multiline_declaration = |node: &&OutlineNode| {
        node.name_offset == position.text.get_word_range(position.offset).start
            && node.symbol.span.end_line > node.symbol.span.line
    };
    if let Some(node) = enclosing.filter(is_multiline_declaration) {
        return Ok(vec![extract_source(&position.text, node.symbol.clone())]);
    }
    let mut sources: Vec<Source> = Vec::new();
    for location in find_definition(context, position.clone()).await? {
        let SourceSpan { path, line, column, .. } = &location.span;
        if prefers_syntax(context)
            && let Some(file) = ParsedFile::load(context, path).await?
            && let Some(declaration) = file.find_at(file.text.get_offset(path, *line, *column)?)
            && !declaration.get_item().has_error
        {
            sources.push(to_source(&declaration));
            continue;
        }
        let (text, definition_outline) =
            (position.guard.open(path).await?, get_outline(&position.guard, path).await?);
        let offset = text.get_offset(path, *line, *column)?;
        let declared = definition_outline
            .find_at(offset)
            .filter(|node| node.symbol.span.line == *line || node.symbol.start_line == *line);
        let symbol = declared.map_or_else(
            || build_fallback_symbol(&text, location.span.clone(), offset),
            |node| node.symbol.clone(),
        );
        sources.push(extract_source(&text, symbol));
    }
    sources.dedup_by(|a, b| a.symbol == b.symbol);
    if sources.is_empty() {
        sources.extend(enclosing.map(|node| extract_source(&position.text, node.symbol.clone())));
    }
    Ok(sources)
}

/// A symbol for a definition that is in no outline, such as a parameter.
fn build_fallback_symbol(text: &Text, span: SourceSpan, offset: usize) -> Symbol {
    let name = text.as_str()[text.get_word_range(offset)].to_owned();
    Symbol::from_name_span(span, name, SymbolKind::Variable, None)
}

fn extract_source(text: &Text, mut symbol: Symbol) -> Source {
    let is_leading_line = |line: &u32| {
        let line = text.get_line(*line).trim();
        matches!(line, "*" | "#")
            || LEADING_LINE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
    };
    symbol.start_line = (1..symbol.start_line)
        .rev()
        .take_while(is_leading_line)
        .last()
        .unwrap_or(symbol.start_line);
    let span = &mut symbol.span;
    if span.end_line == span.line {
        span.end_line = find_value_end_line(text, span.line);
    }
    build_source(text, symbol)
}

/// The whole lines of `symbol`.
fn build_source(text: &Text, mut symbol: Symbol) -> Source {
    let span = &mut symbol.span;
    span.end_column = text.get_line(span.end_line).chars().count() as u32 + 1;
    let lines: Vec<_> =
        (symbol.start_line..=span.end_line).map(|line| text.get_line(line)).collect();
    Source { source: lines.join("\n"), symbol: Symbol { depth: 0, ..symbol } }
}

/// Some servers give a variable only the range of its name. Its value ends where its brackets
/// balance.
fn find_value_end_line(text: &Text, first_line: u32) -> u32 {
    let mut depth = 0;
    let mut lines = first_line..=(first_line + MAX_VALUE_LINES).min(text.count_lines() as u32);
    let end_line = lines.find(|&line| {
        depth += text.get_line(line).matches(['(', '[', '{']).count() as i64
            - text.get_line(line).matches([')', ']', '}']).count() as i64;
        depth <= 0
    });
    end_line.unwrap_or(first_line)
}

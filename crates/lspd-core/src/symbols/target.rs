//! Resolves a target to an offset in its file.

use super::{
    definitions::{deduplicate_symbols, find_definitions},
    outline::get_outline,
    suggestions::build_not_found_error,
};
use crate::instance::ServerGuard;
use lspd_api::{Symbol, SymbolKind};
use lspd_base::{Error, Result, text::Text};
use lspd_syntax::outline::OutlineNode;
use std::{ops::Range, path::Path};

const MAX_COMPARED_OCCURRENCES: usize = 20;

pub enum TargetPosition {
    Position {
        line: u32,
        column: u32,
    },
    NameOnLine {
        line: u32,
        name: String,
    },
    Name(String),
    /// Found under an earlier guard, so the file may have changed since.
    Symbol(Symbol),
}

/// An offset, and the kind of symbol that is declared there if the target named one.
pub type ResolvedTarget = (usize, Option<SymbolKind>);

impl TargetPosition {
    pub const START: Self = Self::Position { line: 1, column: 1 };

    /// `display_path` names `file` in error messages.
    pub async fn resolve(
        &self,
        guard: &ServerGuard,
        file: &Path,
        display_path: &str,
    ) -> Result<ResolvedTarget> {
        let text = guard.open(file).await?;
        match self {
            Self::Position { line, column } => {
                Ok((text.get_offset(display_path.as_ref(), *line, *column)?, None))
            }
            Self::NameOnLine { line, name } => {
                text.get_offset(display_path.as_ref(), *line, 1)?;
                let offset =
                    resolve_occurrence(guard, file, &text, name, text.get_line_range(*line))
                        .await?;
                let build_message = || {
                    format!(
                        "`{name}` was not found on {display_path}:{line}, which is: {:.200}",
                        text.get_line(*line).trim()
                    )
                };
                Ok((offset.ok_or_else(|| Error::Input(build_message()))?, None))
            }
            Self::Name(name) => resolve_by_name(guard, file, &text, name, display_path).await,
            Self::Symbol(symbol) => {
                let offset = text.get_offset(file, symbol.span.line, symbol.span.column).ok();
                match offset
                    .filter(|_| text.get_line(symbol.span.line).starts_with(&symbol.span.text))
                {
                    Some(offset) => Ok((offset, Some(symbol.kind))),
                    None => {
                        resolve_by_name(
                            guard,
                            file,
                            &text,
                            &symbol.get_qualified_name(),
                            display_path,
                        )
                        .await
                    }
                }
            }
        }
    }
}

async fn resolve_by_name(
    guard: &ServerGuard,
    file: &Path,
    text: &Text,
    name: &str,
    display_path: &str,
) -> Result<ResolvedTarget> {
    let outline = match get_outline(guard, file).await {
        Err(Error::Unsupported) => Default::default(),
        outline => outline?,
    };
    let segments: Vec<_> = name.split('.').collect();
    let mut matches: Vec<OutlineNode> =
        outline.0.iter().filter(|node| node.is_named(&segments)).cloned().collect();
    // A top-level symbol cannot be qualified further, so an exact qualified name takes precedence.
    let preferences: [&(dyn Fn(&OutlineNode) -> bool + Sync); 2] =
        [&|node| node.symbol.get_qualified_name() == name, &|node| !node.is_local];
    if let Some(is_preferred) =
        preferences.into_iter().find(|is_preferred| matches.iter().any(is_preferred))
    {
        matches.retain(is_preferred);
    }
    match &deduplicate_symbols(guard, matches).await?[..] {
        [] => {
            let offset =
                resolve_occurrence(guard, file, text, name, 0..text.as_str().len()).await?;
            let build_error =
                || build_not_found_error(name, &format!("in {display_path}"), outline.0.iter());
            Ok((offset.ok_or_else(build_error)?, None))
        }
        [node] => Ok((node.name_offset, Some(node.symbol.kind))),
        nodes => Err(Error::from_candidates(name, nodes.iter().map(|node| node.symbol.clone()))),
    }
}

/// The offset of an occurrence of `name` within `range`. It is an error if the occurrences have
/// different definitions.
async fn resolve_occurrence(
    guard: &ServerGuard,
    file: &Path,
    text: &Text,
    name: &str,
    range: Range<usize>,
) -> Result<Option<usize>> {
    let last_segment = name.rsplit('.').next().unwrap_or(name);
    let spellings = [name.to_owned(), name.replace('.', "::"), name.replace('.', "->")];
    let find_offsets = |spelling: &String| {
        text.find_word(spelling, range.clone())
            .map(|offset| offset + spelling.len() - last_segment.len())
            .take(MAX_COMPARED_OCCURRENCES)
            .collect::<Vec<_>>()
    };
    let occurrences = spellings
        .iter()
        .map(find_offsets)
        .find(|occurrences| !occurrences.is_empty())
        .unwrap_or_default();
    if occurrences.len() < 2
        || !guard.server.supports("definitionProvider", "textDocument/definition")
    {
        return Ok(occurrences.first().copied());
    }
    let mut distinct = Vec::new();
    for &offset in &occurrences {
        let definitions = find_definitions(guard, file, offset).await?;
        // An occurrence with no definition is in a comment or a string.
        if !definitions.is_empty() && distinct.iter().all(|(other, _)| *other != definitions) {
            distinct.push((definitions, offset));
        }
    }
    if distinct.len() < 2 {
        return Ok(Some(distinct.first().map_or(occurrences[0], |(_, offset)| *offset)));
    }
    let to_candidate = |(_, offset): &(_, usize)| {
        let span = text.to_source_span(file, &(*offset..offset + last_segment.len()));
        Symbol::from_name_span(span, last_segment.into(), SymbolKind::Variable, None)
    };
    Err(Error::from_candidates(name, distinct.iter().map(to_candidate)))
}

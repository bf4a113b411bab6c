//! Identifies symbols by their definitions.

use crate::{
    instance::ServerGuard,
    lsp::{protocol::Definition, to_document_id},
};
use gen_lsp_types as lsp;
use lspd_base::{Result, text::uri};
use lspd_syntax::outline::OutlineNode;
use std::path::{Path, PathBuf};

/// Opens `file` if it is not open.
pub async fn build_position_params(
    guard: &ServerGuard,
    file: &Path,
    offset: usize,
) -> Result<lsp::TextDocumentPositionParams> {
    let text = guard.open(file).await?;
    let position = guard.server.codec.to_position(&text, text.as_str().floor_char_boundary(offset));
    Ok(lsp::TextDocumentPositionParams { text_document: to_document_id(file), position })
}

pub fn build_reference_params(position: lsp::TextDocumentPositionParams) -> lsp::ReferenceParams {
    lsp::ReferenceParams {
        context: lsp::ReferenceContext { include_declaration: true },
        text_document_position_params: position,
        work_done_progress_params: Default::default(),
        partial_result_params: Default::default(),
    }
}

/// The sorted definitions of the identifier at `offset`.
pub async fn find_definitions(
    guard: &ServerGuard,
    file: &Path,
    offset: usize,
) -> Result<Vec<(PathBuf, lsp::Position)>> {
    let locations = guard
        .request_cached::<Definition>(&build_position_params(guard, file, offset).await?)
        .await?;
    let mut definitions: Vec<_> = Vec::from(locations)
        .into_iter()
        .filter_map(|location| Some((uri::to_path(&location.uri)?, location.range.start)))
        .collect();
    definitions.sort();
    Ok(definitions)
}

/// Returns one node per symbol among `nodes` of one name. Their definitions distinguish an import,
/// a prototype or an overload from another symbol with that name.
pub async fn deduplicate_symbols(
    guard: &ServerGuard,
    nodes: Vec<OutlineNode>,
) -> Result<Vec<OutlineNode>> {
    const MAX_COMPARED_NODES: usize = 200;
    if nodes.len() < 2 || nodes.len() > MAX_COMPARED_NODES {
        return Ok(nodes);
    }
    // Per symbol: the lines that its nodes resolve to, its best node, and that node's rank.
    let mut groups: Vec<(Vec<_>, OutlineNode, _)> = Vec::new();
    for node in nodes {
        let file = node.symbol.span.path.clone();
        let own_line = (
            file.clone(),
            guard.server.codec.to_position(&*guard.open(&file).await?, node.name_offset).line,
        );
        let definitions = find_definitions(guard, &file, node.name_offset).await?;
        let mut lines: Vec<_> =
            definitions.into_iter().map(|(path, position)| (path, position.line)).collect();
        // A method whose definition is the method that it implements is still a separate symbol.
        let is_alias = |other: &OutlineNode| other.symbol.container == node.symbol.container;
        let rank = (lines.contains(&own_line), node.range.len());
        lines.push(own_line);
        match groups.iter_mut().find(|(group_lines, best, _)| {
            is_alias(best) && group_lines.iter().any(|line| lines.contains(line))
        }) {
            Some((group_lines, best, best_rank)) => {
                group_lines.extend(lines);
                if rank > *best_rank {
                    (*best, *best_rank) = (node, rank);
                }
            }
            None => groups.push((lines, node, rank)),
        }
    }
    Ok(groups.into_iter().map(|(_, best, _)| best).collect())
}

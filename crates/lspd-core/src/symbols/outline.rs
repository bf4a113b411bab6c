//! A file's symbols, normalised across servers and cached until the file changes.

use crate::{
    blocking::{read_text, run_blocking_if_large},
    instance::{CachedOutline, ServerGuard},
    lsp::{
        LspRequest,
        protocol::{DocumentParams, DocumentSymbols, LspSymbol},
    },
};
use lspd_api::{Symbol, SymbolKind};
use lspd_base::{
    Error, Result,
    hash::stable_hash,
    text::{self, FileEncoding, PositionCodec, Text},
};
use lspd_syntax::outline::{Outline, OutlineNode, is_callable};
use std::{cmp::Reverse, path::Path, sync::Arc};

pub async fn get_outline(guard: &ServerGuard, file: &Path) -> Result<Arc<Outline>> {
    let server = &guard.server;
    if let Some(cached) = server
        .caches
        .outlines
        .get(file)
        .filter(|cached| server.is_file_unchanged_since(file, cached.revision))
    {
        let is_valid = match cached.content_hash {
            Some(hash) => {
                read_text(file).await.is_ok_and(|text| stable_hash(&text.as_str()) == hash)
            }
            None => true,
        };
        if is_valid {
            return Ok(cached.outline);
        }
    }
    if !server.supports("documentSymbolProvider", DocumentSymbols::METHOD) {
        return Err(Error::Unsupported);
    }
    let is_watched = server.subscription().scope.is_watching_file(file);
    let (text, symbols) =
        request_symbols(guard, file, server.launch.spec.outlines_unopened && is_watched).await?;
    let content_hash = (!is_watched).then(|| stable_hash(&text.as_str()));
    let (codec, path) = (server.codec.clone(), file.to_owned());
    let outline = Arc::new(
        run_blocking_if_large(text.as_str().len(), move || {
            build_outline(&codec, &path, &text, symbols)
        })
        .await,
    );
    let cached =
        CachedOutline { revision: server.get_revision(), content_hash, outline: outline.clone() };
    server.caches.outlines.insert_weighted(file.to_owned(), cached, outline.0.len() + 1);
    Ok(outline)
}

/// The server's symbols, and the text that their ranges refer to.
async fn request_symbols(
    guard: &ServerGuard,
    file: &Path,
    may_stay_closed: bool,
) -> Result<(Arc<Text>, Vec<LspSymbol>)> {
    let request = async || {
        let symbols = guard.request::<DocumentSymbols>(&DocumentParams::new(file)).await;
        symbols.map(Option::unwrap_or_default)
    };
    if may_stay_closed && guard.get_open_text(file).is_none() {
        let (text, symbols) = (guard.read_disk_text(file).await?, request().await);
        // Otherwise the server may have read different text.
        if text.encoding == FileEncoding::Utf8 && guard.server.subscription().has_no_changes().await
        {
            return Ok((text, symbols?));
        }
    }
    Ok((guard.open(file).await?, request().await?))
}

fn build_outline(
    codec: &PositionCodec,
    file: &Path,
    text: &Text,
    lsp_symbols: Vec<LspSymbol>,
) -> Outline {
    let to_byte_range = |range| codec.to_byte_range(text, range);
    let is_flat = lsp_symbols.iter().all(|symbol| symbol.range.is_none());
    let sort_reversed = |mut symbols: Vec<LspSymbol>| {
        symbols.iter_mut().for_each(|symbol| {
            symbol.range = symbol.range.or(symbol.location.as_ref().map(|location| location.range))
        });
        symbols.sort_by_key(|symbol| symbol.range.map(|range| (Reverse(range.start), range.end)));
        symbols
    };
    let mut nodes: Vec<OutlineNode> = Vec::new();
    // For each node: its parent's index, and the container name for its children.
    let mut ancestry: Vec<(Option<usize>, String)> = Vec::new();
    let mut stack: Vec<_> =
        sort_reversed(lsp_symbols).into_iter().map(|symbol| (symbol, None)).collect();
    while let Some((lsp_symbol, parent)) = stack.pop() {
        let span = to_byte_range(lsp_symbol.range.unwrap_or_default());
        let span = span.start..span.start + text.as_str()[span].trim_end().len();
        let mut ancestors =
            std::iter::successors(nodes.len().checked_sub(1), |&index| ancestry[index].0);
        let parent: Option<usize> = if is_flat {
            ancestors.find(|&index| nodes[index].range.end >= span.end)
        } else {
            parent
        };
        let impl_type = get_impl_type(&lsp_symbol.name);
        let (mut containers, name) = if impl_type.is_some() {
            (Vec::new(), lsp_symbol.name.clone())
        } else {
            split_name(&lsp_symbol.name)
        };
        let selection = lsp_symbol.selection_range.map_or(span.clone(), to_byte_range);
        let name_offset =
            text.find_word(&name, selection.clone()).next().unwrap_or(selection.start);
        containers.splice(0..0, parent.map(|parent| ancestry[parent].1.clone()));
        let container = Some(containers.join(".")).filter(|container| !container.is_empty());
        let kind = refine_kind(
            SymbolKind::from_lsp(lsp_symbol.kind),
            &text.as_str()[name_offset..span.end.max(name_offset)],
        );
        let parent_node = parent.map(|parent| &nodes[parent]);
        let is_inside_function = parent_node.is_some_and(|parent_node| {
            parent_node.is_local || is_callable(parent_node.symbol.kind)
        });
        let symbol = Symbol {
            span: text.to_source_span(file, &(name_offset..span.end.max(name_offset))),
            start_line: text.get_line_number(span.start),
            depth: parent_node.map_or(0, |parent_node| parent_node.symbol.depth + 1),
            name,
            kind,
            container,
            signature: None,
        };
        let is_anonymous =
            !symbol.name.starts_with(text::is_word_char) || symbol.name.ends_with(" callback");
        let is_local = is_inside_function && (!is_declaration(kind) || is_anonymous);
        let container_name = match is_anonymous {
            true => symbol.container.clone().unwrap_or_default(),
            false => symbol
                .container
                .iter()
                .cloned()
                .chain([impl_type.clone().unwrap_or(symbol.name.clone())])
                .collect::<Vec<_>>()
                .join("."),
        };
        stack.extend(
            sort_reversed(lsp_symbol.children.unwrap_or_default())
                .into_iter()
                .map(|child| (child, Some(nodes.len()))),
        );
        ancestry.push((parent, container_name));
        nodes.push(OutlineNode {
            symbol,
            range: span,
            name_offset,
            is_local,
            is_group: impl_type.is_some(),
        });
    }
    Outline(nodes)
}

fn is_declaration(kind: SymbolKind) -> bool {
    is_callable(kind)
        || matches!(
            kind,
            SymbolKind::Class | SymbolKind::Struct | SymbolKind::Enum | SymbolKind::Interface
        )
}

/// Reclassifies a variable that holds a function, such as `const greet = () => …`.
fn refine_kind(kind: SymbolKind, declaration: &str) -> SymbolKind {
    let value = declaration
        .lines()
        .next()
        .and_then(|line| line.split_once(" = "))
        .map_or("", |(_, value)| value);
    let value = value.trim_start_matches("async ");
    let is_function = value.starts_with("function")
        || value.starts_with(['(', '<']) && declaration.contains("=>");
    if is_function && matches!(kind, SymbolKind::Variable | SymbolKind::Constant) {
        SymbolKind::Function
    } else {
        kind
    }
}

/// `Store` for `impl<T> Display for Store<T>`.
fn get_impl_type(label: &str) -> Option<String> {
    let rest = label.strip_prefix("impl").filter(|rest| rest.starts_with([' ', '<']))?;
    let rest = strip_type_arguments(rest);
    text::split_words(rest.rsplit(" for ").next()?).last().map(str::to_owned)
}

/// The containers and the name in a label such as `(*Store[T]).Get` or `Store::get`.
pub fn split_name(label: &str) -> (Vec<String>, String) {
    let normalized =
        strip_type_arguments(label).replace("::", ".").replace("(*", "").replace(").", ".");
    let mut segments: Vec<_> =
        normalized.trim_start_matches('(').split('.').map(str::to_owned).collect();
    let is_path = segments
        .iter()
        .all(|segment| !segment.is_empty() && segment.chars().all(text::is_word_char));
    match segments.pop().filter(|_| is_path && !label.starts_with("operator")) {
        Some(name) => (segments, name),
        None => (Vec::new(), label.to_owned()),
    }
}

fn strip_type_arguments(label: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |character: &char| {
        let previous_depth = depth;
        match character {
            '<' | '[' => depth += 1,
            '>' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous_depth == 0 && depth == 0
    };
    label.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_of_each_server_split_into_container_and_name() {
        for label in ["(*Store[T]).Get", "(Store).Get", "Store::Get", "Store<T>::Get"] {
            assert_eq!(split_name(label), (vec!["Store".into()], "Get".into()), "{label}");
        }
        for label in ["operator<", "items.map() callback", "\"./lib\""] {
            assert_eq!(split_name(label), (Vec::new(), label.into()));
        }
        for label in ["impl Store", "impl<T> Store<T>", "impl From<Vec<u8>> for &'a Store<T>"] {
            assert_eq!(get_impl_type(label).as_deref(), Some("Store"), "{label}");
        }
        assert_eq!(get_impl_type("implode"), None);
    }
}

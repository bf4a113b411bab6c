//! In Python, a string on the line after a variable or a type alias documents it.

use super::indentation::get_indentation;
use crate::{
    occurrences::Language,
    outline::{OutlineItem, is_callable},
    tree::parse_tree,
};
use lspd_api::SymbolKind;
use std::iter::successors;
use tree_sitter::Node;

pub(super) fn find_docstring_end(
    language: Language,
    text: &str,
    item: &OutlineItem,
) -> Option<usize> {
    if language != Language::Python || is_callable(item.kind) || item.kind == SymbolKind::Class {
        return None;
    }
    let rest = &text[item.range.end..];
    let terminator = &rest[rest.find(['\r', '\n'])?..];
    let next_line =
        terminator.strip_prefix("\r\n").unwrap_or(&terminator[1..]).trim_start_matches([' ', '\t']);
    let start = text.len() - next_line.len();
    if !next_line.trim_start_matches(['r', 'R', 'u', 'U']).starts_with(['"', '\''])
        || get_indentation(text, start) != get_indentation(text, item.range.start)
    {
        return None;
    }
    let tree = parse_tree(language, text)?;
    let token = tree.root_node().descendant_for_byte_range(start, start + 1);
    let string =
        successors(token, Node::parent).take_while(|it| it.kind().contains("string")).last()?;
    let rest = text[string.end_byte()..].trim_start_matches([' ', '\t']);
    (rest.is_empty() || rest.starts_with(['\r', '\n', '#'])).then(|| string.end_byte())
}

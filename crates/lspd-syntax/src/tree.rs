//! Parsing, and the iterative traversal of a syntax tree.

use crate::{
    c_macros::mask_specifier_macros,
    occurrences::{Language, grammars::get_grammar, pattern::PathNode},
};
use std::borrow::Cow;
use tree_sitter::{Node, Tree};

/// The grammars end a comment only at LF, and compilers also at a lone CR. Offsets do not change.
pub fn normalize_line_breaks(text: &str) -> Cow<'_, str> {
    match text.matches('\r').count() > text.matches("\r\n").count() {
        true => text.replace("\r\n", " \n").replace('\r', "\n").into(),
        false => text.into(),
    }
}

/// `None` for a language without a grammar.
pub fn parse_tree(language: Language, text: &str) -> Option<Tree> {
    let text = match language {
        Language::C | Language::Cpp => mask_specifier_macros(normalize_line_breaks(text)),
        _ => normalize_line_breaks(text),
    };
    get_grammar(language)?.parse(&text)
}

/// Visits `root` and its descendants in pre-order. `visit` receives a node and the path from `root`
/// that ends with it, and returns whether to descend.
pub fn visit_nodes<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[PathNode<'t>]) -> bool) {
    let (mut cursor, mut path, mut index) = (root.walk(), Vec::new(), 0);
    loop {
        let node = cursor.node();
        path.push(PathNode { node, kind: node.kind_id(), field: cursor.field_id(), index });
        if visit(node, &path) && cursor.goto_first_child() {
            index = 0;
            continue;
        }
        while let Some(left) = path.pop() {
            if cursor.goto_next_sibling() {
                index = left.index + usize::from(left.node.is_named());
                break;
            }
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// The ancestor of the last node of `path` that is `level` nodes above it.
pub fn get_ancestor<'t>(path: &[PathNode<'t>], level: usize) -> Option<Node<'t>> {
    Some(path[path.len().checked_sub(level + 1)?].node)
}

pub fn get_ancestor_kind<'t>(path: &[PathNode<'t>], level: usize) -> &'t str {
    get_ancestor(path, level).map_or("", |node| node.kind())
}

pub fn get_node_text<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// A missing token that the grammar hides, such as a terminator, marks only its parent.
pub fn is_error(node: Node) -> bool {
    node.is_error()
        || node.has_error() && !node.children(&mut node.walk()).any(|child| child.has_error())
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// Whether the last node of `path` is a Python string that is a statement by itself.
pub fn is_docstring(path: &[PathNode]) -> bool {
    get_ancestor_kind(path, 0) == "string" && get_ancestor_kind(path, 1) == "expression_statement"
}

pub fn find_line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind(['\n', '\r']).map_or(0, |index| index + 1)
}

/// Whether only indentation precedes `offset` on its line.
pub fn is_first_on_line(text: &str, offset: usize) -> bool {
    let before = text[..offset].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['\n', '\r'])
}

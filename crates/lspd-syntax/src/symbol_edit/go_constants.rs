//! Go constants whose value depends on their position in a `const` group.

use crate::{
    occurrences::Language,
    tree::{get_node_text, parse_tree, visit_nodes},
};
use lspd_base::text::split_words;
use std::ops::Range;
use tree_sitter::Node;

/// The name of the first remaining constant whose value changes if `deleted_ranges` are removed.
pub(super) fn find_changed_constant<'a>(
    text: &'a str,
    deleted_ranges: &[Range<usize>],
) -> Option<&'a str> {
    let (tree, mut changed_name) = (parse_tree(Language::Go, text)?, None);
    visit_nodes(tree.root_node(), |node, _| {
        if node.kind() == "const_declaration" && changed_name.is_none() {
            changed_name = find_in_group(node, text, deleted_ranges);
        }
        changed_name.is_none()
    });
    changed_name
}

fn find_in_group<'a>(
    group: Node,
    text: &'a str,
    deleted_ranges: &[Range<usize>],
) -> Option<&'a str> {
    // A constant without an expression repeats the last one, with the next value of `iota`.
    let (mut expression, mut is_expression_deleted, mut is_shifted) = ("", false, false);
    for spec in group.children(&mut group.walk()).filter(|it| it.kind() == "const_spec") {
        let is_deleted = deleted_ranges.iter().any(|range| range.contains(&spec.start_byte()));
        if let Some(value) = spec.child_by_field_name("value") {
            (expression, is_expression_deleted) = (get_node_text(value, text), is_deleted);
        }
        is_shifted |= is_deleted;
        let is_renumbered = is_shifted && split_words(expression).any(|word| word == "iota");
        if !is_deleted && (is_expression_deleted || is_renumbered) {
            return spec.child_by_field_name("name").map(|name| get_node_text(name, text));
        }
    }
    None
}

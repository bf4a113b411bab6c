//! The variables and properties whose value contains an anonymous function.

use super::pattern::PathNode;
use tree_sitter::Node;

/// The kind of each node that gives names to a value, with the fields of the names and the value.
const BINDINGS: [(&str, &str, &str); 12] = [
    ("assignment", "left", "right"),
    ("assignment_expression", "left", "right"),
    ("assignment_statement", "left", "right"),
    ("const_item", "name", "value"),
    ("field_definition", "property", "value"),
    ("field_initializer", "field", "value"),
    ("keyed_element", "key", "value"),
    ("pair", "key", "value"),
    ("public_field_definition", "name", "value"),
    ("static_item", "name", "value"),
    ("var_spec", "name", "value"),
    ("variable_declarator", "name", "value"),
];
/// Bounds the cost in a deeply nested expression.
const MAX_DISTANCE: usize = 16;

/// The names that hold the last node of `path`. A default export is named by its keyword.
pub(super) fn list_holders<'t>(path: &[PathNode<'t>]) -> Vec<Node<'t>> {
    let mut holders = Vec::new();
    let is_assignment = |node: Node| node.kind().starts_with("assignment");
    for index in (1..path.len()).rev().take(MAX_DISTANCE) {
        let (parent, child) = (path[index - 1].node, path[index].node);
        // Only a chain of assignments gives further names.
        if !holders.is_empty() && !is_assignment(child) {
            break;
        }
        let get_child = |kind| parent.children(&mut parent.walk()).find(|it| it.kind() == kind);
        let binding = BINDINGS.iter().find(|(kind, _, value)| {
            *kind == parent.kind() && parent.child_by_field_name(value) == Some(child)
        });
        // The key of a Python dictionary is an expression.
        match binding.filter(|_| index < 2 || path[index - 2].node.kind() != "dictionary") {
            Some((_, field, _)) => {
                let mut names = list_names(parent, field);
                // In `a, b = x, y`, each name has its own value.
                if let Some(item) = path.get(index + 1)
                    && matches!(child.kind(), "expression_list" | "tuple" | "array")
                    && names.len() > 1
                    && child.named_child_count() == names.len()
                {
                    names = Vec::from_iter(names.get(item.index).copied());
                }
                holders.extend(names.into_iter().filter(|it| it.kind().ends_with("identifier")));
            }
            None if !holders.is_empty() => break,
            None if parent.kind() == "export_statement" => {
                return Vec::from_iter(get_child("default"));
            }
            None if parent.kind().contains("block") || parent.kind().ends_with("statement") => {
                break;
            }
            None => {}
        }
    }
    holders
}

/// The last token of each target in `field`, as `b` in `a.b`.
fn list_names<'t>(binding: Node<'t>, field: &str) -> Vec<Node<'t>> {
    let list_children = |node: Node<'t>| Vec::from_iter(node.named_children(&mut node.walk()));
    let targets = Vec::from_iter(binding.children_by_field_name(field, &mut binding.walk()));
    let targets =
        targets.into_iter().filter(Node::is_named).flat_map(|target| match target.kind() {
            "expression_list" | "pattern_list" | "tuple_pattern" | "array_pattern" => {
                list_children(target)
            }
            _ => vec![target],
        });
    let get_last_token = |target: Node<'t>| match target.kind() {
        "attribute" | "member_expression" | "selector_expression" | "literal_element" => {
            list_children(target).pop().unwrap_or(target)
        }
        _ => target,
    };
    targets.map(get_last_token).collect()
}

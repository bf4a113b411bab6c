//! The parts of a Python statement that no other file can observe.

use super::{
    Summarizer,
    complexity::{PER_CALL_LIMIT, is_below_limit},
};
use crate::module_summary::{contains_node, get_named_children, is_unused_local, walk_tree};
use tree_sitter::Node;

impl Summarizer<'_> {
    pub(super) fn is_hidden(&self, node: Node, ancestors: &[Node]) -> bool {
        match node.kind() {
            "comment" => self.is_documentation(node),
            "expression_statement" => {
                let is_scope = |node: &&Node| node.kind().ends_with("_definition");
                let scope = ancestors.iter().rfind(is_scope);
                self.is_documentation(node)
                    || scope.is_some_and(|scope| self.is_inert(node, *scope))
            }
            "block" => ancestors.last().is_some_and(|function| {
                let class = ancestors.iter().rfind(|it| it.kind() == "class_definition");
                function.child_by_field_name("return_type").is_some()
                    && !self.has_body_effects(*function, node)
                    && class
                        .is_none_or(|it| self.list_assigned_attributes(*function, *it).is_empty())
            }),
            _ => false,
        }
    }

    pub(super) fn is_documentation(&self, node: Node) -> bool {
        match node.kind() {
            "comment" => !["type:", "pyright:"]
                .iter()
                .any(|directive| self.get_text(node).contains(directive)),
            "expression_statement" => {
                node.named_child_count() == 1
                    && node.named_child(0).is_some_and(|child| child.kind() == "string")
            }
            _ => false,
        }
    }

    /// Whether `statement` cannot change what is inferred for the function `scope`: it sets a
    /// variable that nothing reads, or prints. Any other call may never return.
    fn is_inert(&self, statement: Node, scope: Node) -> bool {
        let Some(expression) = statement.named_child(0) else { return false };
        let is_print = |node: Node| {
            node.child_by_field_name("function").is_some_and(|name| self.get_text(name) == "print")
                && !self.source.contains("def print(")
        };
        let is_unused_target = |target: Node| {
            target.kind() == "identifier"
                && is_unused_local(self.get_text(target), self.get_text(scope))
        };
        let has_effect = |node: Node| match node.kind() {
            "call" => !is_print(node),
            "assignment" => node != expression,
            kind => matches!(kind, "await" | "yield" | "named_expression"),
        };
        // Without this statement, a stub's body would count as unimplemented.
        let is_in_stub = || {
            scope.child_by_field_name("body").is_some_and(|body| {
                let statements = get_named_children(body);
                statements.iter().all(|node| {
                    node.kind() == "expression_statement" || self.is_stub_statement(*node)
                })
            })
        };
        scope.kind() == "function_definition"
            && statement.named_child_count() == 1
            && match expression.kind() {
                "assignment" => {
                    expression.child_by_field_name("left").is_some_and(is_unused_target)
                }
                "call" => is_print(expression),
                _ => false,
            }
            && !contains_node(expression, has_effect)
            && !is_in_stub()
            && (scope.child_by_field_name("return_type").is_some()
                || is_below_limit(scope, PER_CALL_LIMIT))
    }

    fn is_stub_statement(&self, node: Node) -> bool {
        matches!(node.kind(), "pass_statement" | "raise_statement" | "comment")
            || self.get_text(node) == "..."
            || self.is_documentation(node)
    }

    /// Whether `body` affects other files despite a return annotation: it may assign an outer variable,
    /// or make the function an async generator, abstract or unimplemented.
    pub(super) fn has_body_effects(&self, function: Node, body: Node) -> bool {
        let is_async = self.get_text(function).starts_with("async");
        get_named_children(body).into_iter().all(|node| self.is_stub_statement(node))
            || self.get_text(body).contains("nonlocal")
            || (is_async || self.get_text(body).contains("global"))
                && contains_node(body, |node| {
                    node.kind() == "global_statement" || node.kind() == "yield" && is_async
                })
    }

    /// The names of the attributes that a method assigns through its first parameter or its class.
    pub(super) fn list_assigned_attributes<'t>(
        &self,
        method: Node<'t>,
        class: Node,
    ) -> Vec<Node<'t>> {
        let class_name = class.child_by_field_name("name").map(|name| self.get_text(name));
        let owners = Vec::from_iter(self.get_first_parameter(method).into_iter().chain(class_name));
        let mut attributes = Vec::new();
        let mut add_attributes = |target: Node<'t>| {
            walk_tree(target, |node, _| {
                let object = node.child_by_field_name("object");
                if object.is_some_and(|object| owners.contains(&self.get_text(object))) {
                    attributes.extend(node.child_by_field_name("attribute"));
                }
                !matches!(node.kind(), "attribute" | "subscript")
            })
        };
        walk_tree(method, |node, _| {
            match node.kind() {
                "assignment" | "augmented_assignment" | "for_statement" | "for_in_clause" => {
                    node.child_by_field_name("left").into_iter().for_each(&mut add_attributes)
                }
                "as_pattern_target" => add_attributes(node),
                "call" | "string" | "dictionary" | "list" => {
                    return self.get_text(node).contains("for");
                }
                _ => {}
            }
            true
        });
        attributes
    }
}

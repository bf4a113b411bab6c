//! Which tokens of a Python statement refer to a name that is defined elsewhere.

use super::Summarizer;
use crate::module_summary::{ALL, Statement, hash_name, sort_names, to_member_reference};
use lspd_base::text::split_words;
use tree_sitter::Node;

/// Whether the reference `token` may name a member, outside the body of that member's class.
pub fn is_member_reference(token: Node, parent: Node) -> bool {
    match parent.kind() {
        "attribute" => token.start_byte() > parent.start_byte(),
        kind => matches!(kind, "string" | "keyword_pattern" | "dotted_name"),
    }
}

/// If `name` is the last one in the callee of a call: its ancestors down to that call.
pub fn find_call<'a, 't>(name: Node, ancestors: &'a [Node<'t>]) -> Option<&'a [Node<'t>]> {
    let outer = match ancestors {
        [outer @ .., parent] if parent.kind() == "attribute" => {
            Some(outer).filter(|_| name.end_byte() == parent.end_byte())?
        }
        _ => ancestors,
    };
    outer.last().filter(|it| it.kind() == "call").map(|_| outer)
}

pub fn find_innermost_callee<'t>(ancestors: &[Node<'t>]) -> Option<Node<'t>> {
    ancestors.iter().rfind(|it| it.kind() == "call")?.child_by_field_name("function")
}

/// Whether the last of `ancestors` names the module in `from module import name`.
fn is_imported_module(ancestors: &[Node]) -> bool {
    matches!(ancestors, [.., outer, name] if outer.kind() == "relative_import"
        || outer.child_by_field_name("module_name") == Some(*name))
}

impl Summarizer<'_> {
    /// Summarises `node` without its hidden parts, and those for which `is_skipped` is true.
    pub(super) fn read_visible(
        &self,
        node: Node,
        context: u64,
        is_skipped: impl Fn(Node, &[Node]) -> bool,
    ) -> Statement {
        let is_hidden =
            |node, ancestors: &[_]| is_skipped(node, ancestors) || self.is_hidden(node, ancestors);
        let (mut members, mut values) = (Vec::new(), Vec::new());
        let mut statement = Statement::read_references(
            node,
            self.source,
            context,
            is_hidden,
            |token, ancestors| {
                let is_reference = self.is_reference(token, ancestors);
                if is_reference
                    && ancestors.last().is_some_and(|it| is_member_reference(token, *it))
                {
                    members.extend(split_words(self.get_text(token)).map(hash_name));
                }
                if is_reference
                    && token.kind() == "identifier"
                    && find_call(token, ancestors).is_none()
                {
                    values.push(hash_name(self.get_text(token)));
                }
                is_reference
            },
        );
        statement.add_references(members.into_iter().map(to_member_reference));
        Statement { value_names: sort_names(values), ..statement }
    }

    /// `token` is a leaf, or the content of a string.
    pub(super) fn is_reference(&self, token: Node, ancestors: &[Node]) -> bool {
        let Some(parent) = ancestors.last() else { return true };
        let is_field = |field| parent.child_by_field_name(field) == Some(token);
        match parent.kind() {
            "string" => token.kind() == "string_content" && self.may_name_type(token, ancestors),
            _ if token.kind() == "comment" => true,
            "parameters"
            | "typed_parameter"
            | "list_splat_pattern"
            | "dictionary_splat_pattern" => false,
            "keyword_argument"
            | "default_parameter"
            | "typed_default_parameter"
            | "function_definition"
            | "class_definition" => !is_field("name"),
            "assignment" => !is_field("left"),
            // A change reaches the names that the statement binds.
            "dotted_name" => !is_imported_module(ancestors),
            _ => true,
        }
    }

    /// A forward reference resolves in its file's scope, and `hasattr` narrows by a member's name.
    fn may_name_type(&self, content: Node, ancestors: &[Node]) -> bool {
        self.type_names.contains(&ALL)
            || ancestors.iter().any(|it| it.kind() == "type")
            || split_words(self.get_text(content))
                .any(|it| self.type_names.contains(&hash_name(it)))
            || find_innermost_callee(ancestors)
                .is_some_and(|it| self.get_text(it).ends_with("attr"))
    }
}

//! Finds a text's syntax errors.

use super::indentation::get_indentation;
use crate::{
    occurrences::{Language, pattern::PathNode},
    tree::{is_comment, is_error, is_first_on_line, parse_tree, visit_nodes},
};
use tree_sitter::Node;

pub(super) fn list_error_offsets(language: Language, text: &str) -> Vec<usize> {
    let Some(tree) = parse_tree(language, text) else { return Vec::new() };
    let (mut offsets, mut lines) = (Vec::new(), LogicalLines::default());
    if language == Language::Go {
        offsets.extend(find_misplaced_go_statement(tree.root_node()));
    } else if language == Language::Rust {
        offsets.extend(find_dangling_rust_attributes(tree.root_node()));
    }
    visit_nodes(tree.root_node(), |node, path| {
        let is_error = is_error(node);
        if is_error {
            offsets.push(node.start_byte());
        } else if language == Language::Python {
            offsets.extend(match node.kind() {
                "module" | "block" => find_indentation_error(node, text),
                "try_statement" => find_missing_handler(node),
                _ => lines.find_error(path, text),
            });
            return node.kind() != "string";
        }
        !is_error && node.has_error()
    });
    offsets
}

/// Python's grammar accepts an empty block, and statements that are not aligned.
fn find_indentation_error(block: Node, text: &str) -> Option<usize> {
    let mut cursor = block.walk();
    let statements = block.named_children(&mut cursor).filter(|child| !child.is_extra());
    let mut offsets = statements.map(|statement| statement.start_byte());
    let Some(first_offset) = offsets.next() else {
        return (block.kind() == "block").then(|| text[..block.start_byte()].trim_end().len());
    };
    let expected = get_indentation(text, first_offset);
    offsets.find(|&it| is_first_on_line(text, it) && get_indentation(text, it) != expected)
}

fn find_missing_handler(statement: Node) -> Option<usize> {
    let is_handler = |it: Node| it.kind().starts_with("except") || it.kind() == "finally_clause";
    (!statement.children(&mut statement.walk()).any(is_handler)).then(|| statement.start_byte())
}

/// Python's grammar accepts a line break in a statement, and a clause that is not aligned.
#[derive(Default)]
struct LogicalLines {
    bracket_depth: usize,
    previous_token_end: usize,
}

impl LogicalLines {
    /// Takes the paths of the nodes in source order.
    fn find_error(&mut self, path: &[PathNode], text: &str) -> Option<usize> {
        let is_token =
            |it: &Node| (it.child_count() == 0 || it.kind() == "string") && !it.is_extra();
        let token = path.last().map(|it| it.node).filter(is_token)?;
        let (offset, depth) = (token.start_byte(), self.bracket_depth);
        let gap =
            text.get(std::mem::replace(&mut self.previous_token_end, token.end_byte())..offset)?;
        match token.kind() {
            "(" | "[" | "{" => self.bracket_depth += 1,
            ")" | "]" | "}" => self.bracket_depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > 0 || !gap.contains(['\n', '\r']) || gap.trim_start().starts_with('\\') {
            return None;
        }
        let mut pairs = path
            .windows(2)
            .rev()
            .map(|it| (it[0].node, it[1].node))
            .take_while(|(_, it)| it.start_byte() == offset);
        let starts_line = pairs.any(|(parent, child)| {
            let is_clause =
                child.kind().ends_with("_clause") || parent.kind() == "decorated_definition";
            matches!(parent.kind(), "module" | "block")
                || is_clause
                    && get_indentation(text, offset) == get_indentation(text, parent.start_byte())
        });
        (!starts_line).then_some(offset)
    }
}

/// Go's grammar accepts any statement at the top level, and an import after other declarations.
fn find_misplaced_go_statement(root: Node) -> Option<usize> {
    let mut cursor = root.walk();
    let statements = root.named_children(&mut cursor).filter(|it| !it.is_extra() && !it.is_error());
    let mut statements =
        statements.skip_while(|it| matches!(it.kind(), "package_clause" | "import_declaration"));
    let is_declaration = |it: &Node| {
        it.kind().ends_with("_declaration")
            && !matches!(it.kind(), "import_declaration" | "short_var_declaration")
    };
    statements.find(|it| !is_declaration(it)).map(|it| it.start_byte())
}

/// Rust's grammar accepts an attribute or a doc comment that no item follows.
fn find_dangling_rust_attributes(root: Node) -> Vec<usize> {
    let is_doc_comment = |it: &Node| it.child_by_field_name("outer").is_some();
    let mut offsets = Vec::new();
    visit_nodes(root, |node, _| {
        let is_list = matches!(node.kind(), "source_file" | "declaration_list");
        let mut cursor = node.walk();
        let children = is_list.then(|| node.named_children(&mut cursor)).into_iter().flatten();
        let last = children.filter(|it| !is_comment(*it) || is_doc_comment(it)).last();
        let dangling = last.filter(|it| it.kind() == "attribute_item" || is_comment(*it));
        offsets.extend(dangling.map(|it| it.start_byte()));
        is_list || matches!(node.kind(), "impl_item" | "trait_item" | "mod_item")
    });
    offsets
}

//! Finds the declarations in a syntax tree, with the grammar's rules.

use super::{
    LeadingPart,
    kinds::{find_body, get_symbol_kind, is_listed, is_prototype},
};
use crate::{
    occurrences::{
        DeclarationKind, Language,
        grammars::{Action, get_grammar},
        pattern::PathNode,
    },
    tree::{get_ancestor_kind, get_node_text, is_comment, is_error, visit_nodes},
};
use lspd_api::SymbolKind;
use std::{collections::HashMap, ops::Range};
use tree_sitter::{Node, Tree};

const ATTRIBUTE_KINDS: [&str; 5] =
    ["decorator", "attribute_item", "annotation", "marker_annotation", "attribute_list"];
/// Names that consist of several tokens.
const COMPOUND_NAME_KINDS: [&str; 3] =
    ["operator_name", "destructor_name", "computed_property_name"];
/// The nodes that add a keyword or a terminator to the one declaration in them.
const WRAPPER_KINDS: [&str; 11] = [
    "export_statement",
    "ambient_declaration",
    "lexical_declaration",
    "variable_declaration",
    "expression_statement",
    "template_declaration",
    "type_declaration",
    "var_declaration",
    "var_spec_list",
    "const_declaration",
    "property_declaration",
];
/// A wrapper with more children is a list of declarations.
const MAX_WRAPPER_CHILDREN: usize = 8;

#[derive(Default)]
pub(super) struct Sites<'a> {
    pub declarations: Vec<Site>,
    pub closures: Vec<Range<usize>>,
    /// The qualifiers that are written in a declaration, by the range of its node.
    pub qualifiers: HashMap<Range<usize>, Vec<&'a str>>,
    /// Every comment and attribute, in source order.
    pub leading_parts: Vec<LeadingPart>,
    pub error_offset: Option<usize>,
}

pub(super) struct Site {
    pub action: Action,
    /// Before its container is known.
    pub kind: SymbolKind,
    pub name_range: Range<usize>,
    pub node_range: Range<usize>,
    /// `node_range` with its wrappers.
    pub statement_range: Range<usize>,
    pub body_offset: Option<usize>,
    pub is_prototype: bool,
    pub shares_statement: bool,
    pub has_error: bool,
}

pub(super) fn collect_sites<'a>(language: Language, tree: &Tree, text: &'a str) -> Sites<'a> {
    let mut sites = Sites::default();
    let Some(grammar) = get_grammar(language) else { return sites };
    visit_nodes(tree.root_node(), |node, path| {
        if is_error(node) {
            sites.error_offset.get_or_insert(node.start_byte());
        }
        if !node.is_named() || node.byte_range().is_empty() {
            return false;
        }
        let is_attribute = ATTRIBUTE_KINDS.contains(&node.kind())
            || is_comment(node) && grammar.comments.is_directive(get_node_text(node, text));
        if is_attribute || is_comment(node) {
            let end = node.start_byte() + get_node_text(node, text).trim_end().len();
            sites.leading_parts.push(LeadingPart { range: node.start_byte()..end, is_attribute });
            return false;
        }
        let is_token = node.child_count() == 0
            || grammar.token_kinds.contains(&node.kind_id())
            || COMPOUND_NAME_KINDS.contains(&node.kind());
        let token_parent = path.iter().rev().nth(1).filter(|_| is_token).map(|parent| parent.kind);
        let rules = grammar.list_rules(node.kind_id(), token_parent);
        for (pattern, action) in rules.filter(|(_, action)| is_outline_action(*action)) {
            let Some(outer) = pattern.match_ancestors(path, text) else { continue };
            match action {
                Action::Closure => sites.closures.push(outer.byte_range()),
                Action::Container => {
                    let qualifiers = sites.qualifiers.entry(outer.byte_range()).or_default();
                    qualifiers.push(get_node_text(node, text));
                }
                _ => {
                    let length = path.iter().rposition(|step| step.node == outer).unwrap_or(0) + 1;
                    sites.add_declaration(language, *action, node, &path[..length], text);
                    break;
                }
            }
        }
        !is_token
    });
    sites
}

fn is_outline_action(action: Action) -> bool {
    use Action::*;
    match action {
        Declare(kind) => !matches!(kind, DeclarationKind::Parameter | DeclarationKind::Local),
        DeclareGlobal(_) | Alias | Scope(_) | Closure | Container | InstanceField => true,
        _ => false,
    }
}

impl<'a> Sites<'a> {
    /// `path` ends with the declaration's node.
    fn add_declaration(
        &mut self,
        language: Language,
        action: Action,
        name: Node,
        path: &[PathNode],
        text: &'a str,
    ) {
        let Some(node) = path.last().map(|step| step.node).filter(|_| is_listed(path, text)) else {
            return;
        };
        let mut kind = get_symbol_kind(language, action, get_node_text(name, text), path, text);
        if node.kind() == "assignment_expression" && kind == SymbolKind::Method {
            // `Shape.prototype.area = …` declares a method, and `exports.area = …` a function.
            let target = &text[node.start_byte()..name.start_byte()];
            let mut owners = target.rsplit('.').map(str::trim);
            match owners.find(|owner| !["", "prototype"].contains(owner)) {
                Some("exports") => kind = SymbolKind::Function,
                Some("this") | None => {}
                Some(owner) => _ = self.qualifiers.insert(node.byte_range(), vec![owner]),
            }
        }
        let wrapper_count = path.windows(2).rev().take_while(|pair| is_wrapper(pair)).count();
        let statement = path[path.len() - 1 - wrapper_count].node;
        let is_chained =
            node.child_by_field_name("right").is_some_and(|it| it.kind() == node.kind());
        let is_in_list = wrapper_count == 0
            && [
                "lexical_declaration",
                "variable_declaration",
                "assignment",
                "property_declaration",
            ]
            .contains(&get_ancestor_kind(path, 1));
        self.declarations.push(Site {
            // A parameter property is a field of the class, not of its constructor.
            action: if node.kind().ends_with("_parameter") {
                Action::InstanceField
            } else {
                action
            },
            kind,
            name_range: name.byte_range(),
            node_range: node.byte_range(),
            statement_range: statement.byte_range(),
            body_offset: find_body(node).map(|body| body.start_byte()),
            is_prototype: is_prototype(action, path, text),
            shares_statement: is_chained || is_in_list,
            has_error: node.has_error(),
        });
    }
}

fn is_wrapper(parent_and_child: &[PathNode]) -> bool {
    let [PathNode { node: parent, .. }, child] = parent_and_child else { return false };
    WRAPPER_KINDS.contains(&parent.kind())
        && parent.named_child_count() <= MAX_WRAPPER_CHILDREN
        && parent.children(&mut parent.walk()).filter(|it| it.kind_id() == child.kind).count() == 1
}

//! What the node of a declaration says about its symbol. Each `path` ends with that node.

use crate::{
    occurrences::{DeclarationKind, Language, LanguageFamily, grammars::Action, pattern::PathNode},
    tree::{get_ancestor, get_ancestor_kind, get_node_text},
};
use lspd_api::SymbolKind;
use tree_sitter::Node;

/// False for a loop variable, an import, and a member of an anonymous type.
pub(super) fn is_listed(path: &[PathNode], text: &str) -> bool {
    match get_ancestor_kind(path, 0) {
        "for_statement" | "for_in_statement" | "as_pattern" | "named_expression"
        | "package_clause" => false,
        "property_signature" | "method_signature" if get_ancestor_kind(path, 1) != "class_body" => {
            matches!(get_ancestor_kind(path, 2), "interface_declaration" | "type_alias_declaration")
        }
        "method_elem" => matches!(get_ancestor_kind(path, 2), "type_spec" | "type_alias"),
        "variable_declarator" => {
            let value = get_ancestor(path, 0).and_then(|node| node.child_by_field_name("value"));
            let value = value.map_or("", |value| get_node_text(value, text));
            !value.starts_with("require(") && !value.starts_with("await import(")
        }
        _ => true,
    }
}

/// A function or a variable becomes a member later, if its container is a type.
pub(super) fn get_symbol_kind(
    language: Language,
    action: Action,
    name: &str,
    path: &[PathNode],
    text: &str,
) -> SymbolKind {
    use SymbolKind::*;
    let (node_kind, family) = (get_ancestor_kind(path, 0), language.get_family());
    let declared_kind = match action {
        Action::Scope(DeclarationKind::Type) => return Object,
        Action::Alias => return Type,
        Action::Declare(kind) | Action::DeclareGlobal(kind) | Action::Scope(kind) => kind,
        _ => DeclarationKind::Field,
    };
    match declared_kind {
        DeclarationKind::Function => Function,
        DeclarationKind::Method if node_kind.ends_with("constructor_declaration") => Constructor,
        DeclarationKind::Method => match (family, name) {
            (LanguageFamily::JavaScript, "constructor") => Constructor,
            (LanguageFamily::Php, "__construct") => Constructor,
            _ => Method,
        },
        DeclarationKind::Type => get_ancestor(path, 0).map_or(Class, get_type_kind),
        DeclarationKind::Module if matches!(node_kind, "mod_item" | "module") => Module,
        DeclarationKind::Module => Namespace,
        DeclarationKind::Field => match node_kind {
            _ if node_kind.starts_with("enum") => EnumMember,
            _ if get_ancestor_kind(path, 1) == "enum_body" => EnumMember,
            _ if family == LanguageFamily::JavaScript || node_kind.starts_with("property") => {
                Property
            }
            _ => Field,
        },
        _ => {
            let is_constant = match family {
                LanguageFamily::Python | LanguageFamily::Ruby => {
                    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
                }
                LanguageFamily::JavaScript => get_ancestor(path, 1)
                    .is_some_and(|parent| get_node_text(parent, text).starts_with("const")),
                _ => node_kind.starts_with("const_") || node_kind == "preproc_def",
            };
            if is_constant { Constant } else { Variable }
        }
    }
}

fn get_type_kind(node: Node) -> SymbolKind {
    // Go and C give a name to a type that has its own node.
    let named_type = node
        .child_by_field_name("type")
        .filter(|_| matches!(node.kind(), "type_spec" | "type_definition"));
    let node_kind = named_type.unwrap_or(node).kind();
    match node_kind.split('_').next().unwrap_or_default() {
        "struct" | "union" => SymbolKind::Struct,
        "enum" => SymbolKind::Enum,
        "interface" | "trait" | "annotation" => SymbolKind::Interface,
        "class" | "abstract" | "record" | "variable" => SymbolKind::Class,
        _ => SymbolKind::Type,
    }
}

pub(super) fn is_prototype(action: Action, path: &[PathNode], text: &str) -> bool {
    match get_ancestor_kind(path, 0) {
        "function_signature" => true,
        "method_signature" => get_ancestor_kind(path, 1) == "class_body",
        "declaration" | "field_declaration" => matches!(action, Action::DeclareGlobal(_)),
        "function_definition" => get_ancestor(path, 1).is_some_and(|parent| {
            parent.kind() == "decorated_definition"
                && parent.children(&mut parent.walk()).any(|child| {
                    child.kind() == "decorator"
                        && get_node_text(child, text).trim_end().rsplit(['@', '.']).next()
                            == Some("overload")
                })
        }),
        _ => false,
    }
}

/// The body of a declaration, or of the function or class that is its value.
pub(super) fn find_body(node: Node) -> Option<Node> {
    let value = node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"));
    let value = value.filter(|value| value.kind().contains("function") || value.kind() == "class");
    value.unwrap_or(node).child_by_field_name("body")
}

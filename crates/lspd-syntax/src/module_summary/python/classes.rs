//! Splits a Python class into its members, and records its base classes.

use super::{Summarizer, get_definition, is_implicit_name};
use crate::module_summary::{
    ALL, Class, NameHash, Statement, get_named_children, hash_name, hash_words, sort_names,
    to_class_scope_reference, walk_tree,
};
use lspd_base::{hash::stable_hash, text::split_words};
use std::collections::{HashMap, HashSet};
use tree_sitter::Node;

const COMMON_BASES: &str = "ABC ABCMeta AttributeError Exception KeyError RuntimeError TestCase \
    TypeError ValueError Warning dict int list object str tuple type";
const ENUM_SUFFIXES: [&str; 5] = ["Choices", "Enum", "EnumMeta", "EnumType", "Flag"];

fn is_common_base(name: &str) -> bool {
    split_words(COMMON_BASES).any(|common| common == name)
}

impl<'a> Summarizer<'a> {
    /// Records a class definition, or an assignment that may be an alias of a class.
    pub(super) fn collect_class(&mut self, node: Node, ancestors: &[Node]) {
        let is_top_level = || ancestors.iter().all(|node| !node.kind().ends_with("_definition"));
        let is_class = node.kind() == "class_definition";
        let Some(name) = self.hash_field(node, if is_class { "name" } else { "left" }) else {
            return;
        };
        let bases = match node.child_by_field_name("superclasses") {
            Some(list) => get_named_children(list),
            None => Vec::from_iter(node.child_by_field_name("right").filter(|value| {
                matches!(value.kind(), "identifier" | "attribute" | "subscript")
                    || value.kind() == "call" && is_top_level()
            })),
        };
        if !is_class && is_top_level() {
            self.alias_names.insert(name);
        }
        let is_capitalized = self.get_text(node).starts_with(char::is_uppercase);
        if is_class || is_capitalized || !bases.is_empty() || is_top_level() {
            self.type_names.insert(name);
        }
        let function = ancestors.iter().find(|node| node.kind() == "function_definition");
        let left = node.child_by_field_name("left");
        left.and_then(|it| it.child_by_field_name("attribute"))
            .inspect(|it| self.collect_class_variables(*it));
        if !is_class && bases.is_empty() && !is_top_level() && !is_capitalized {
            return;
        }
        let is_in_function = function.is_some_and(|it| !self.get_text(*it).contains("global "));
        if !is_class && bases.is_empty() {
            return self.collect_indirect_aliases(node, is_in_function);
        }
        let base_names = bases.iter().flat_map(|base| {
            let text = self.get_text(*base);
            // By convention such a name is a variable, which can hold any class.
            let is_variable = is_class
                && matches!(base.kind(), "identifier" | "attribute")
                && split_words(text).last().is_some_and(|name| {
                    !name.contains(char::is_uppercase) && !is_common_base(name)
                });
            let is_computed = is_variable || base.kind() == "list_splat" || text.contains('(');
            is_computed.then_some(ALL).into_iter().chain(hash_words(text))
        });
        self.summary.classes.push(Class {
            name,
            base_names: base_names.collect(),
            has_multiple_bases: bases.iter().any(|it| it.kind() == "list_splat")
                || bases
                    .iter()
                    .filter(|it| !matches!(it.kind(), "keyword_argument" | "comment"))
                    .count()
                    > 1,
            is_in_function,
            is_alias: !is_class,
            decorator_names: (ancestors.last())
                .filter(|it| it.kind() == "decorated_definition")
                .map(|it| hash_words(&self.source[it.start_byte()..node.start_byte()]))
                .unwrap_or_default(),
            is_generic: is_class
                && (node.child_by_field_name("type_parameters").is_some()
                    || self.has_unannotated_constructor(node)),
            direct_base_names: bases
                .iter()
                .filter(|_| is_class)
                .filter_map(|base| self.hash_base(*base))
                .collect(),
        });
    }

    /// Records that each name in `target` that is spelled like a class may be any class.
    pub(super) fn collect_class_variables(&mut self, target: Node) {
        let is_class_name =
            |name: &&str| name.trim_start_matches('_').starts_with(char::is_uppercase);
        for name in split_words(self.get_text(target)).filter(is_class_name).map(hash_name) {
            self.summary.classes.push(Class {
                name,
                base_names: vec![ALL],
                is_alias: true,
                ..Class::default()
            });
        }
    }

    /// Records that each target of `assignment` may be any class that it names, as in
    /// `Base = A if flag else B`.
    fn collect_indirect_aliases(&mut self, assignment: Node, is_in_function: bool) {
        let Some(left) = assignment.child_by_field_name("left") else { return };
        let right = assignment.child_by_field_name("right");
        let (mut targets, mut value) = (hash_words(self.get_text(left)), right);
        while let Some(inner) = value.filter(|it| it.kind() == "assignment") {
            targets.extend(self.hash_field(inner, "left"));
            value = inner.child_by_field_name("right");
        }
        let words = split_words(&self.source[left.end_byte()..assignment.end_byte()]);
        let mut base_names =
            sort_names(words.filter(|it| it.contains(char::is_uppercase)).map(hash_name).collect());
        base_names.extend(value.filter(|it| it.kind() == "call").map(|_| ALL));
        let is_text = value.is_some_and(|it| it.kind().contains("string"))
            && assignment.child_by_field_name("type").is_none();
        for name in targets.into_iter().filter(|_| !is_text && !base_names.is_empty()) {
            let base_names = base_names.clone();
            self.summary.classes.push(Class {
                name,
                base_names,
                is_in_function,
                is_alias: true,
                ..Class::default()
            });
        }
    }

    /// An item of [`Class::direct_base_names`].
    fn hash_base(&self, base: Node) -> Option<NameHash> {
        let is_metaclass = self.hash_field(base, "name") == Some(hash_name("metaclass"));
        let base = match base.kind() {
            "comment" => return None,
            "keyword_argument" => base.child_by_field_name("value").filter(|_| is_metaclass)?,
            _ => base,
        };
        let name = split_words(self.get_text(base)).last().unwrap_or_default();
        let hash = hash_name(name);
        if self.alias_names.contains(&hash)
            || !matches!(base.kind(), "identifier" | "attribute")
            || ENUM_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        {
            return Some(ALL);
        }
        (!is_common_base(name)).then_some(hash)
    }

    /// Statements for each method, unannotated variable and nested class, and one for the rest.
    pub(super) fn collect_members(&mut self, node: Node, context: u64) {
        let class = get_definition(node);
        let body = class.child_by_field_name("body");
        let is_method = |node: Node| get_definition(node).kind() == "function_definition";
        let class_name = self.hash_field(class, "name").unwrap_or(ALL);
        let members = body.map(get_named_children).unwrap_or_default();
        let mut variables: HashMap<_, _> = members
            .iter()
            .filter_map(|it| Some((*it, self.list_variable_names(*it, class)?)))
            .collect();
        let mut header = self.read_visible(node, context, |node, ancestors| {
            ancestors.last() == body.as_ref() && (is_method(node) || variables.contains_key(&node))
        });
        header.is_inferred_per_call = header.referenced_names.contains(&hash_name("staticmethod"));
        let context = stable_hash(&(context, class_name));
        // A type parameter's variance is inferred from all members.
        let is_generic = class.child_by_field_name("type_parameters").is_some();
        let list_member_names =
            |names: &[&str]| match is_generic || names.iter().any(|it| is_implicit_name(it)) {
                true => Vec::new(),
                false => names.iter().map(|name| hash_name(name)).collect(),
            };
        let (mut statements, mut parts, mut methods) = (vec![header], Vec::new(), Vec::new());
        let mut own_names = HashSet::new();
        for member in members {
            if let Some(names) = variables.remove(&member) {
                let (statement, member_names) =
                    (self.read_statement(member, context), list_member_names(&names));
                statements.push(Statement { member_names, is_class_variable: true, ..statement });
                own_names.extend(names.into_iter().map(hash_name));
            } else if is_method(member) {
                // A decorator can make it an enum's value.
                let decorators =
                    &self.source[member.start_byte()..get_definition(member).start_byte()];
                for mut part in self.read_function(member, Some(class), context) {
                    if !decorators.contains("member") {
                        part.statement.member_names = list_member_names(&[part.name]);
                    }
                    parts.push(part);
                }
                own_names.extend(self.hash_field(get_definition(member), "name"));
                methods.push(member);
            }
        }
        let is_derived = |statement: &&Statement| {
            statement.is_inferred_per_call
                || statement.referenced_names.iter().any(|it| own_names.contains(it))
        };
        let derived_names = statements.iter().filter(is_derived).flat_map(|it| &it.member_names);
        self.mark_type_parameters(&methods, derived_names.copied().collect(), &mut parts);
        statements.extend(parts.into_iter().map(|part| part.statement));
        for mut statement in statements {
            let slice_names = statement.inference.as_mut().map(|it| &mut it.slice_names);
            for names in slice_names.into_iter().chain([&mut statement.referenced_names]) {
                let members = names.iter().filter(|name| own_names.contains(*name));
                let references = members.map(|name| to_class_scope_reference(class_name, *name));
                *names = sort_names(names.iter().copied().chain(references).collect());
            }
            self.statements.push(Statement { defined_names: vec![class_name], ..statement });
        }
    }

    /// The members that `member` binds, if it has only nested classes, assignments without an
    /// annotation, and conditional methods. Other statements can declare fields.
    fn list_variable_names(&self, member: Node, class: Node) -> Option<Vec<&'a str>> {
        let has_type_comment = member
            .next_sibling()
            .is_some_and(|next| next.kind() == "comment" && !self.is_documentation(next));
        let mut is_supported =
            !has_type_comment && get_definition(member).kind() != "function_definition";
        let mut names = Vec::new();
        walk_tree(member, |node, ancestors| {
            let is_condition = ancestors
                .last()
                .is_some_and(|it| it.child_by_field_name("condition") == Some(node));
            match node.kind() {
                _ if !is_supported
                    || !node.is_named()
                    || is_condition
                    || self.is_documentation(node) => {}
                "if_statement"
                | "elif_clause"
                | "else_clause"
                | "block"
                | "expression_statement" => return true,
                "class_definition" | "function_definition" | "decorated_definition" => {
                    let definition = get_definition(node);
                    names.extend(definition.child_by_field_name("name"));
                    if definition.kind() == "function_definition" {
                        names.extend(self.list_assigned_attributes(definition, class));
                    }
                }
                "assignment" if node.child_by_field_name("type").is_none() => {
                    let [left, right] = ["left", "right"].map(|it| node.child_by_field_name(it));
                    let target =
                        left.map(|left| left.child_by_field_name("object").unwrap_or(left));
                    is_supported = target.is_some_and(|it| it.kind() == "identifier")
                        && right.is_some_and(|it| it.kind() != "assignment");
                    names.extend(target);
                }
                _ => is_supported = false,
            }
            false
        });
        (is_supported && !names.is_empty())
            .then(|| names.into_iter().map(|it| self.get_text(it)).collect())
    }
}

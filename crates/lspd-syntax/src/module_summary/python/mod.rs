//! The module summary of a Python file.

mod bodies;
mod classes;
mod complexity;
mod elision;
mod functions;
mod imports;
mod member_uses;
mod references;
mod slices;
mod statements;
mod structural;
mod type_names;

pub use imports::{hash_top_level_key, list_module_keys, scan_imported_packages};
pub use member_uses::{ReferenceUses, list_reference_uses};
pub use structural::{list_structural_members, list_typeshed_members};
pub use type_names::{list_type_names, list_typeshed_type_names};

use super::{
    LazyStatements, ModuleSummary, NameHash, Statement, get_named_children, hash_name, hash_words,
    parse_tree, walk_tree,
};
use crate::tree::normalize_line_breaks;
use lspd_base::hash::stable_hash;
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};
use tree_sitter::{Node, Tree};

struct Summarizer<'a> {
    path: &'a Path,
    source: &'a str,
    summary: ModuleSummary,
    statements: Vec<Statement>,
    /// The names that may be bound to a type or a module. [`ALL`] after a wildcard import.
    type_names: HashSet<NameHash>,
    /// The names that `as` or a top-level assignment binds.
    alias_names: HashSet<NameHash>,
    /// The indexes of the statements that assign the result of a call to a variable.
    call_variables: Vec<usize>,
    may_define_constants: bool,
}

/// With `may_define_constants`, a config can make any name in a condition constant.
pub fn summarize(path: &Path, source: &str, may_define_constants: bool) -> ModuleSummary {
    let source = &*normalize_line_breaks(source);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut type_names = Vec::from_iter(list_type_names(source).into_iter().map(hash_name));
    type_names.sort_unstable();
    let summary = ModuleSummary {
        type_names,
        keys: list_module_keys(path),
        words: hash_words(source),
        unbound_calls: member_uses::list_unbound_calls(source),
        is_global: stem.trim_matches('_') == "builtins",
        structural_members: list_structural_members(source)
            .into_iter()
            .chain(structural::list_positional_members(source))
            .map(hash_name)
            .collect(),
        ..ModuleSummary::default()
    };
    // The `__all__` of a package adds imports, so its statements are read at once.
    let is_package = stem == "__init__";
    let elided = if is_package { None } else { elision::elide_bodies(source) };
    let mut texts = elided.as_deref().into_iter().chain([source]);
    let Some((text, tree)) = texts.find_map(|text| Some((text, parse_valid_tree(text)?))) else {
        let ModuleSummary { imports, statements, .. } = ModuleSummary::opaque();
        return ModuleSummary { imports, statements, ..summary };
    };
    let mut summarizer = Summarizer::new(path, text, &tree, summary, may_define_constants);
    let statements = if is_package {
        summarizer.read_statements(&tree).into()
    } else {
        let (path, source) = (path.to_owned(), source.to_owned());
        LazyStatements::new(move || {
            let (tree, summary) = (parse_valid_tree(&source)?, ModuleSummary::default());
            let mut summarizer =
                Summarizer::new(&path, &source, &tree, summary, may_define_constants);
            Some(summarizer.read_statements(&tree))
        })
    };
    ModuleSummary { statements, ..summarizer.summary }
}

fn parse_valid_tree(source: &str) -> Option<Tree> {
    parse_tree(tree_sitter_python::LANGUAGE, source).filter(|tree| !tree.root_node().has_error())
}

/// The nodes with the names that a loop, a pattern, a `:=` or a list of parameters binds.
fn list_bound_names(node: Node) -> Vec<Node> {
    match node.kind() {
        "for_statement" | "named_expression" | "as_pattern_target" => {
            Vec::from_iter(node.named_child(0))
        }
        "parameters" => Vec::from_iter(
            get_named_children(node).into_iter().map(|it| it.named_child(0).unwrap_or(it)),
        ),
        _ => Vec::from_iter(
            node.named_child(0).filter(|it| it.kind() == "dotted_name" && it.child_count() == 1),
        ),
    }
}

/// `node` without its decorators.
fn get_definition(node: Node) -> Node {
    node.child_by_field_name("definition").unwrap_or(node)
}

/// Whether the language itself uses the attribute, as it does `__len__` or an enum's `_missing_`.
fn is_implicit_name(name: &str) -> bool {
    name.len() > 2 && name.starts_with('_') && name.ends_with('_')
}

impl<'a> Summarizer<'a> {
    /// Adds the imports and the classes in `tree` to `summary`.
    fn new(
        path: &'a Path,
        source: &'a str,
        tree: &Tree,
        summary: ModuleSummary,
        may_define_constants: bool,
    ) -> Self {
        let mut summarizer = Self {
            path,
            source,
            summary,
            statements: Vec::new(),
            type_names: HashSet::new(),
            alias_names: HashSet::new(),
            call_variables: Vec::new(),
            may_define_constants,
        };
        walk_tree(tree.root_node(), |node, ancestors| {
            let kind = node.kind();
            match kind {
                "import_statement" => summarizer.collect_import(node),
                "import_from_statement" => summarizer.collect_from_import(node),
                "class_definition" | "assignment" => summarizer.collect_class(node, ancestors),
                "aliased_import" => {
                    summarizer.alias_names.extend(summarizer.hash_field(node, "alias"))
                }
                "for_statement" | "named_expression" | "as_pattern_target" | "case_pattern"
                | "parameters" => list_bound_names(node)
                    .into_iter()
                    .for_each(|it| summarizer.collect_class_variables(it)),
                "type_alias_statement" => {
                    summarizer.type_names.extend(hash_words(summarizer.get_text(node)))
                }
                _ => {}
            }
            // Statements are never inside these.
            !matches!(kind, "assignment" | "call" | "parameters" | "return_statement")
        });
        summarizer.collect_dynamic_imports();
        summarizer.type_names.extend(summarizer.summary.imports.iter().map(|import| import.local));
        summarizer
    }

    fn read_statements(&mut self, tree: &Tree) -> Vec<Statement> {
        self.collect_block(tree.root_node(), 0, 0);
        self.remove_condition_inferences();
        // A name can be defined more than once.
        let mut occurrence_counts = HashMap::new();
        for inference in self.statements.iter_mut().flat_map(|it| &mut it.inference) {
            let count =
                occurrence_counts.entry(inference.key).and_modify(|it| *it += 1).or_insert(0);
            inference.key = stable_hash(&(inference.key, *count));
        }
        std::mem::take(&mut self.statements)
    }

    fn get_text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    fn hash_field(&self, node: Node, field: &str) -> Option<NameHash> {
        node.child_by_field_name(field).map(|child| hash_name(self.get_text(child)))
    }
}

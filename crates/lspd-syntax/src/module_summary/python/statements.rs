//! Splits a Python module into statements, and a class into its methods.

use super::{Summarizer, get_definition};
use crate::module_summary::{
    ALL, HoverOmission, Inference, InferenceKind, NameHash, Statement, add_member_references,
    contains_node, get_named_children, hash_name, hash_words, walk_tree,
};
use lspd_base::{hash::stable_hash, text::split_words};
use std::collections::HashSet;
use tree_sitter::Node;

/// A deeper branch is one statement.
const MAX_NESTING: usize = 16;
/// The expressions that cannot make a variable a type alias without its hover showing it.
const VALUE_KINDS: [&str; 8] = [
    "call",
    "list",
    "dictionary",
    "set",
    "tuple",
    "list_comprehension",
    "dictionary_comprehension",
    "set_comprehension",
];

impl Summarizer<'_> {
    /// `context` is a hash of the conditions that enclose `block`.
    pub(super) fn collect_block(&mut self, block: Node, context: u64, nesting: usize) {
        for node in get_named_children(block) {
            let is_main_guard = node.child_by_field_name("alternative").is_none()
                && node.child_by_field_name("condition").is_some_and(|test| {
                    split_words(self.get_text(test)).eq(["__name__", "__main__"])
                        && self.get_text(test).contains("==")
                });
            match get_definition(node).kind() {
                _ if self.is_documentation(node) => {}
                _ if is_main_guard => {
                    let statement = self.read_statement(node, context);
                    let defined_names = hash_words(self.get_text(node));
                    self.statements.push(Statement { defined_names, ..statement });
                }
                "if_statement" | "try_statement" if nesting < MAX_NESTING => {
                    self.collect_branch(node, context, nesting)
                }
                "import_statement" | "import_from_statement" if !self.has_module_effects(node) => {
                    self.collect_bindings(node, context)
                }
                "class_definition" if !self.has_module_effects(node) => {
                    self.collect_members(node, context);
                    self.collect_global_assignments(node, context);
                }
                "function_definition" if !self.has_module_effects(node) => {
                    let statements =
                        self.read_function(node, None, context).into_iter().map(|part| Statement {
                            defined_names: vec![hash_name(part.name)],
                            ..part.statement
                        });
                    self.statements.extend(statements);
                    self.collect_global_assignments(node, context);
                }
                _ if self.get_text(node).starts_with("__all__") => {
                    self.collect_exports(node, context)
                }
                _ => self.collect_statement(node, context),
            }
        }
    }

    pub(super) fn read_statement(&self, node: Node, context: u64) -> Statement {
        let is_function = |node: Node| matches!(node.kind(), "lambda" | "function_definition");
        let is_inferred_per_call = contains_node(node, is_function);
        Statement { is_inferred_per_call, ..self.read_visible(node, context, |_, _| false) }
    }

    fn collect_statement(&mut self, node: Node, context: u64) {
        let mut statement = self.read_statement(node, context);
        statement.defined_names = self.list_defined_names(node).unwrap_or(vec![ALL]);
        let callee = node.named_child(0).and_then(|call| call.child_by_field_name("function"));
        if node.kind().starts_with("import") {
            // Changes propagate through `imports`.
            statement.referenced_names.clear();
        } else if let Some(callee) = callee.filter(|_| node.kind() == "expression_statement")
            && !self.has_module_effects(node)
        {
            // It matters only whether the call returns.
            statement.referenced_names = add_member_references(&hash_words(self.get_text(callee)));
        } else if let Some(inference) = self.read_variable(node, &statement, context) {
            // The declaration is a statement of its own, so that a move is a change.
            let defined_names = statement.defined_names.clone();
            self.statements.push(Statement {
                hash: inference.key,
                defined_names,
                ..Statement::default()
            });
            statement.inference = Some(Box::new(inference));
            let value = node.named_child(0).and_then(|it| it.child_by_field_name("right"));
            self.call_variables
                .extend(value.filter(|it| it.kind() == "call").map(|_| self.statements.len()));
        }
        self.statements.push(statement);
    }

    /// `None` unless `node` assigns one of [`VALUE_KINDS`] to one name without an annotation.
    fn read_variable(&self, node: Node, statement: &Statement, context: u64) -> Option<Inference> {
        let assignment = node.named_child(0).filter(|it| it.kind() == "assignment")?;
        let [target, annotation, value] =
            ["left", "type", "right"].map(|it| assignment.child_by_field_name(it));
        let (target, value) = (target.filter(|it| it.kind() == "identifier")?, value?);
        let is_supported = annotation.is_none()
            && VALUE_KINDS.contains(&value.kind())
            && !statement.is_inferred_per_call
            && !statement.defined_names.contains(&ALL);
        is_supported.then(|| Inference {
            key: stable_hash(&(context, self.get_text(target), value.kind())),
            offsets: vec![target.start_byte() as u32],
            slice_hash: statement.hash,
            slice_names: statement.referenced_names.clone(),
            argument_members: Vec::new(),
            guard_members: Vec::new(),
            omission: HoverOmission::UnknownParts,
            kind: InferenceKind::Variable,
        })
    }

    /// A variable can hold a condition such as `isinstance(a, B)`, which narrows `a` wherever the
    /// module's own code tests the variable. No hover shows that.
    pub(super) fn remove_condition_inferences(&mut self) {
        let statements = &mut self.statements;
        let is_top_level = |it: &&Statement| {
            it.inference.as_ref().is_none_or(|it| it.kind == InferenceKind::Variable)
        };
        let references = statements.iter().filter(is_top_level).flat_map(|it| &it.referenced_names);
        let references = HashSet::<NameHash>::from_iter(references.copied());
        for index in &self.call_variables {
            let Statement { inference, defined_names, .. } = &mut statements[*index];
            inference.take_if(|_| defined_names.iter().any(|name| references.contains(name)));
        }
    }

    /// Each imported name is a statement, so that adding one leaves the others unchanged.
    fn collect_bindings(&mut self, node: Node, context: u64) {
        let module = node.child_by_field_name("module_name").map_or("", |name| self.get_text(name));
        for (name, local, is_alias) in self.list_imported_names(node) {
            let submodules = self.list_bound_submodules(module, name).into_iter();
            self.statements.push(Statement {
                hash: stable_hash(&(context, module, name, local, is_alias)),
                defined_names: submodules.chain([local]).collect(),
                ..Statement::default()
            });
        }
    }

    /// Each string in `__all__` is a statement, so that adding one changes only that name.
    fn collect_exports(&mut self, node: Node, context: u64) {
        let mut names = Vec::new();
        let mut operation = Statement::read(node, self.source, context, |node, _| {
            names.extend((node.kind() == "string").then(|| self.get_text(node)));
            matches!(node.kind(), "string" | "," | "comment")
        });
        let (context, export_list) = (operation.hash, hash_name("__all__"));
        // It depends on an `__all__` only if it reads one.
        if self.get_text(node).matches("__all__").count() == 1 {
            operation.referenced_names.retain(|name| *name != export_list);
        }
        self.statements.push(Statement { defined_names: vec![ALL], ..operation });
        for name in names.into_iter().flat_map(split_words) {
            self.add_exported_submodule(name);
            self.statements.push(Statement {
                hash: stable_hash(&(context, name)),
                defined_names: vec![hash_name(name), export_list],
                ..Statement::default()
            });
        }
    }

    fn collect_branch(&mut self, node: Node, context: u64, nesting: usize) {
        let is_nested_block = |child: Node| {
            child != node && (child.kind() == "block" || child.kind().ends_with("_clause"))
        };
        let header = self.read_visible(node, context, |child, _| is_nested_block(child));
        let context = stable_hash(&(context, header.hash));
        self.statements.push(Statement { defined_names: vec![ALL], ..header });
        for child in get_named_children(node).into_iter().filter(|child| is_nested_block(*child)) {
            match child.kind() {
                "block" => self.collect_block(child, context, nesting + 1),
                _ => self.collect_branch(child, context, nesting + 1),
            }
        }
    }

    /// The variables that a function or class declares `global` depend on all of it.
    fn collect_global_assignments(&mut self, definition: Node, context: u64) {
        let mut defined_names = Vec::new();
        if self.get_text(definition).contains("global") {
            walk_tree(definition, |node, _| {
                if node.kind() == "global_statement" {
                    let names = get_named_children(node).into_iter();
                    defined_names.extend(names.map(|name| hash_name(self.get_text(name))));
                }
                true
            });
        }
        if !defined_names.is_empty() {
            let statement = self.read_visible(definition, context, |_, _| false);
            self.statements.push(Statement { defined_names, ..statement });
        }
    }

    /// Whether `node` can bind a module-level name other than by its form or with `global`.
    fn has_module_effects(&self, node: Node) -> bool {
        let (text, mut has_effects) = (self.get_text(node), false);
        if [":=", "import"].iter().any(|token| text.contains(token)) {
            walk_tree(node, |node, ancestors| {
                has_effects |= matches!(node.kind(), "named_expression" | "wildcard_import")
                    && ancestors.iter().all(|node| node.kind() != "function_definition");
                !has_effects
            });
        }
        has_effects
    }

    /// `None` for a statement with arbitrary effects, such as exiting the module early.
    fn list_defined_names(&self, node: Node) -> Option<Vec<NameHash>> {
        let expression = node.named_child(0).filter(|_| node.named_child_count() == 1);
        match get_definition(node).kind() {
            _ if self.has_module_effects(node) => None,
            "expression_statement" => self.list_assigned_names(expression?),
            "type_alias_statement" => {
                Some(hash_words(self.get_text(node.child_by_field_name("left")?)))
            }
            _ => None,
        }
    }

    fn list_assigned_names(&self, assignment: Node) -> Option<Vec<NameHash>> {
        let is_assignment = |node: &Node| node.kind().ends_with("assignment");
        let assignments = std::iter::successors(Some(assignment), |node| {
            node.child_by_field_name("right").filter(is_assignment)
        });
        let mut names = Vec::new();
        for assignment in assignments {
            let target = Some(assignment).filter(is_assignment)?.child_by_field_name("left")?;
            // Assigning an attribute narrows it for later statements, and leaves its object as is.
            let target = target.child_by_field_name("attribute").unwrap_or(target);
            names.extend(hash_words(self.get_text(target)));
        }
        Some(names)
    }
}

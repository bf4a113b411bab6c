//! The top-level statements of a TypeScript file, without what no other file can observe.

use super::Summarizer;
use crate::module_summary::{
    ALL, NameHash, Statement, contains_node, get_named_children, hash_name, hash_words,
    is_unused_local, walk_tree,
};
use lspd_base::hash::stable_hash;
use tree_sitter::Node;

const MEMBER_KINDS: [&str; 5] = [
    "method_definition",
    "method_signature",
    "abstract_method_signature",
    "property_signature",
    "public_field_definition",
];

impl Summarizer<'_> {
    pub(super) fn collect_statements(&mut self, root: Node) {
        // Without these, a declaration file exports everything and a source file is a script.
        let has_kind = |kind| get_named_children(root).iter().any(|node| node.kind() == kind);
        let has_export_list = get_named_children(root).into_iter().any(|node| {
            node.kind() == "export_statement" && node.child_by_field_name("declaration").is_none()
        });
        let is_declaration_file = self.path.to_string_lossy().contains(".d.");
        let module_kind = (
            has_kind("export_statement") || has_kind("import_statement"),
            has_export_list && is_declaration_file,
            Vec::from_iter(self.source.lines().filter(|line| line.contains("@jsx"))),
        );
        self.statements.push(Statement {
            hash: stable_hash(&module_kind),
            defined_names: vec![ALL],
            ..Statement::default()
        });
        for node in get_named_children(root).into_iter().filter(|node| node.kind() != "comment") {
            let has_list =
                || get_named_children(node).iter().any(|it| it.kind() == "export_clause");
            match node.kind() == "import_statement"
                || node.kind() == "export_statement" && has_list()
            {
                true => self.collect_bindings(node),
                false => self.collect_statement(node),
            }
        }
    }

    /// Each name in braces is a statement, so that adding one leaves the others unchanged.
    fn collect_bindings(&mut self, node: Node) {
        let (mut specifiers, mut defined_names) = (Vec::new(), Vec::new());
        let rest = Statement::read(node, self.source, 0, |node, _| {
            let is_specifier = node.kind().ends_with("_specifier");
            specifiers.extend(is_specifier.then_some(node));
            defined_names
                .extend((node.kind() == "identifier").then(|| hash_name(self.get_text(node))));
            is_specifier || matches!(node.kind(), "," | "comment")
        });
        // For other modules' names, changes propagate through `imports`.
        let is_local =
            node.kind() == "export_statement" && node.child_by_field_name("source").is_none();
        for specifier in specifiers {
            let name = self.hash_field(specifier, "name");
            let local = self.hash_field(specifier, "alias").or(name);
            self.statements.push(Statement {
                hash: stable_hash(&(rest.hash, self.get_text(specifier))),
                defined_names: vec![local.unwrap_or(ALL)],
                referenced_names: Vec::from_iter(name.filter(|_| is_local)),
                ..Statement::default()
            });
        }
        self.statements.push(Statement { hash: rest.hash, defined_names, ..Statement::default() });
    }

    fn collect_statement(&mut self, node: Node) {
        let mut has_jsx = false;
        let mut statement = Statement::read(node, self.source, 0, |node, ancestors| {
            has_jsx |= node.kind().starts_with("jsx_");
            self.is_hidden(node, ancestors)
        });
        statement.defined_names = match node.kind() {
            // An assertion narrows a variable, and an assignment can declare a function's property.
            "expression_statement" if self.list_defined_names(node).is_none() => {
                statement.referenced_names.clone()
            }
            _ => self.list_defined_names(node).unwrap_or(vec![ALL]),
        };
        if node.child_by_field_name("source").is_some() {
            // Changes propagate through `imports`, per name.
            statement.referenced_names.clear();
        } else if has_jsx {
            // An element's type comes from a factory or a runtime that it does not name.
            statement.referenced_names.insert(0, ALL);
        }
        let defined_names = statement.defined_names.clone();
        self.statements.push(statement);
        self.collect_members(node, &defined_names);
    }

    /// Adds a statement for each member of a class or an interface, which shows which one changed.
    fn collect_members(&mut self, declaration: Node, defined_names: &[NameHash]) {
        walk_tree(declaration, |node, ancestors| {
            let is_member = MEMBER_KINDS.contains(&node.kind());
            if is_member {
                let is_hidden = |node, ancestors: &[Node]| self.is_hidden(node, ancestors);
                let statement = Statement {
                    hash: Statement::read(node, self.source, 0, is_hidden).hash,
                    defined_names: defined_names.to_vec(),
                    member_names: Vec::from_iter(self.hash_field(node, "name")),
                    ..Statement::default()
                };
                self.statements.push(statement);
            }
            !is_member && ancestors.len() < 3
        });
    }

    /// `None` for a statement with arbitrary effects.
    fn list_defined_names(&self, node: Node) -> Option<Vec<NameHash>> {
        let hash_identifiers = |node: Node| hash_words(self.get_text(node));
        match node.kind() {
            "export_statement" => {
                let is_default =
                    node.children(&mut node.walk()).any(|child| child.kind() == "default");
                let clause = get_named_children(node)
                    .into_iter()
                    .find(|child| child.kind() == "namespace_export");
                let declared = node
                    .child_by_field_name("declaration")
                    .and_then(|inner| self.list_defined_names(inner));
                let names =
                    declared.or(clause.map(hash_identifiers)).or(is_default.then(Vec::new))?;
                Some(names.into_iter().chain(is_default.then(|| hash_name("default"))).collect())
            }
            "lexical_declaration" | "variable_declaration" => {
                let patterns = get_named_children(node)
                    .into_iter()
                    .filter_map(|declarator| declarator.child_by_field_name("name"));
                Some(patterns.flat_map(hash_identifiers).collect())
            }
            "ambient_declaration" | "expression_statement" => {
                self.list_defined_names(node.named_child(0)?)
            }
            kind if kind.ends_with("_declaration")
                || matches!(kind, "function_signature" | "internal_module") =>
            {
                Some(hash_identifiers(node.child_by_field_name("name")?))
            }
            _ => None,
        }
    }

    /// The body of a function with a return type is hidden. A constructor's never is: it determines
    /// the types of unannotated fields.
    fn is_hidden(&self, node: Node, ancestors: &[Node]) -> bool {
        let parent = ancestors.last();
        match node.kind() {
            "comment" => true,
            "statement_block" => {
                parent.is_some_and(|function| function.child_by_field_name("return_type").is_some())
            }
            "lexical_declaration" | "expression_statement" => {
                let is_function = |node: &&Node| node.child_by_field_name("parameters").is_some();
                parent.is_some_and(|parent| parent.kind() == "statement_block")
                    && ancestors
                        .iter()
                        .rfind(is_function)
                        .is_some_and(|it| self.is_inert(node, *it))
            }
            _ => false,
        }
    }

    /// Whether `statement` cannot change what is inferred for `function`: it declares a variable
    /// that nothing reads, or logs.
    fn is_inert(&self, statement: Node, function: Node) -> bool {
        let is_unused = |declarator: Node| {
            declarator.child_by_field_name("name").is_some_and(|name| {
                name.kind() == "identifier"
                    && !self.get_text(name).contains('$')
                    && is_unused_local(self.get_text(name), self.get_text(function))
            })
        };
        let has_effect = |node: Node| {
            node.kind().ends_with("assignment_expression")
                || matches!(node.kind(), "yield_expression" | "update_expression")
                || self.get_text(node) == "push"
        };
        let is_unobserved = match statement.kind() {
            "lexical_declaration" => get_named_children(statement).into_iter().all(is_unused),
            _ => self.get_text(statement).starts_with("console.log("),
        };
        is_unobserved && !contains_node(statement, has_effect)
    }
}

//! The module summary of a Go file. Its key is its package's import path.

use super::{
    ALL, ModuleSummary, NameHash, Statement, get_named_children, hash_key, hash_name, hash_words,
    parse_tree, walk_tree,
};
use lspd_base::{hash::stable_hash, text::Text};
use std::path::Path;
use tree_sitter::Node;

/// The name that any edit changes, and that only the file's own package depends on.
const PACKAGE_MEMBER: &str = "package member";

/// It reads the nearest `go.mod`, and so blocks.
pub fn summarize(path: &Path, source: &str) -> ModuleSummary {
    let tree = parse_tree(tree_sitter_go::LANGUAGE, source);
    let (Some(tree), Some(import_path)) = (tree, find_import_path(path)) else {
        return ModuleSummary::opaque();
    };
    let (root, directory_key) = (tree.root_node(), hash_key(&path.parent()));
    // No other package can import a test file.
    let is_test = path.to_string_lossy().ends_with("_test.go");
    let mut summary = ModuleSummary {
        keys: [directory_key]
            .into_iter()
            .chain((!is_test).then(|| hash_name(&import_path)))
            .collect(),
        words: hash_words(source),
        embeds_files: source.contains("//go:embed"),
        ..ModuleSummary::default()
    };
    summary.add_import(Some(directory_key), ALL, ALL);
    if root.has_error() {
        summary.add_import(None, ALL, ALL);
        summary.statements = vec![Statement::opaque(&source)].into();
        return summary;
    }
    let mut statements = collect_imports(root, source, &mut summary);
    statements.push(Statement {
        hash: stable_hash(&source),
        defined_names: vec![hash_name(PACKAGE_MEMBER)],
        ..Statement::default()
    });
    let nodes = get_named_children(root).into_iter();
    statements.extend(nodes.filter_map(|node| read_statement(node, source)));
    ModuleSummary { statements: statements.into(), ..summary }
}

fn find_import_path(file: &Path) -> Option<String> {
    let directory = file.parent()?;
    let (root, manifest) = directory
        .ancestors()
        .find_map(|root| Some((root, Text::read(&root.join("go.mod")).ok()?)))?;
    let relative = directory.strip_prefix(root).ok()?.to_str()?;
    Some(
        format!("{}/{relative}", read_import_prefix(manifest.as_str())?)
            .trim_matches('/')
            .to_owned(),
    )
}

/// What the import paths of a module start with, by its `go.mod`. The standard library's have no prefix.
pub fn read_import_prefix(manifest: &str) -> Option<&str> {
    let declaration = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
    let module =
        declaration.split_whitespace().next().filter(|word| *word != "(")?.trim_matches('"');
    Some(if module == "std" { "" } else { module })
}

fn get_field<'a>(node: Node, field: &str, source: &'a str) -> Option<&'a str> {
    node.child_by_field_name(field).map(|child| &source[child.byte_range()])
}

/// Returns a statement for each import whose names are not known.
fn collect_imports(root: Node, source: &str, summary: &mut ModuleSummary) -> Vec<Statement> {
    let (mut imports, mut selectors, mut statements) = (Vec::new(), Vec::new(), Vec::new());
    walk_tree(root, |node, _| {
        let get_pair =
            |first, second| get_field(node, first, source).zip(get_field(node, second, source));
        match node.kind() {
            "import_spec" => imports.extend(
                get_field(node, "path", source)
                    .map(|path| (get_field(node, "name", source), path.trim_matches(['"', '`']))),
            ),
            "selector_expression" => selectors.extend(get_pair("operand", "field")),
            "qualified_type" => selectors.extend(get_pair("package", "name")),
            _ => {}
        }
        true
    });
    selectors.sort_unstable();
    selectors.dedup();
    for (alias, path) in imports {
        let (key, qualifier) = (Some(hash_name(path)), alias.or(path.rsplit('/').next()));
        let used = selectors.iter().filter(|(operand, _)| Some(*operand) == qualifier);
        let names: Vec<_> = used.map(|(_, name)| hash_name(name)).collect();
        // A dot import, or a package that is not named like its directory.
        if names.is_empty() {
            summary.add_import(key, ALL, ALL);
            let defined_names = Vec::from_iter((alias != Some("_")).then_some(ALL));
            statements.push(Statement {
                hash: stable_hash(&path),
                defined_names,
                ..Statement::default()
            });
        }
        names.into_iter().for_each(|name| summary.add_import(key, name, name));
    }
    statements
}

fn read_statement(node: Node, source: &str) -> Option<Statement> {
    let text = &source[node.byte_range()];
    // `go vet` derives from its body whether a variadic function wraps `Printf`.
    let is_variadic =
        get_field(node, "parameters", source).is_some_and(|list| list.contains("..."));
    let body = node.child_by_field_name("body").filter(|_| !is_variadic);
    let statement = Statement::read(node, source, 0, |child, _| {
        Some(child) == body || child != node && child.kind() == "comment"
    });
    let name = Vec::from_iter(get_field(node, "name", source).map(hash_name));
    let (defined_names, member_names) = match node.kind() {
        "comment" if !text.contains("go:build") && !text.contains("+build") => return None,
        "function_declaration" => (name, Vec::new()),
        "method_declaration" => (list_receiver_types(node, source), name),
        "type_declaration" | "const_declaration" | "var_declaration" => {
            (list_declared_names(node, source), Vec::new())
        }
        // A qualifier can now name another package. The statements that use it mention it.
        "import_declaration" if !text.contains(". \"") && !text.contains("\"C\"") => return None,
        _ => (vec![ALL], Vec::new()),
    };
    let referenced_names = match node.kind() {
        "comment" | "package_clause" => Vec::new(),
        _ => statement.referenced_names,
    };
    // A statement changes with the import path that one of its qualifiers stands for.
    let hash = stable_hash(&(statement.hash, list_used_imports(node, source, &referenced_names)));
    Some(Statement { hash, defined_names, member_names, referenced_names, ..Statement::default() })
}

/// The import lines before `node` that have one of `names` as a word.
fn list_used_imports<'a>(node: Node, source: &'a str, names: &[NameHash]) -> Vec<&'a str> {
    let Some(root) = node.parent() else { return Vec::new() };
    let mut cursor = root.walk();
    let header = root.named_children(&mut cursor).take_while(|child| {
        matches!(child.kind(), "comment" | "package_clause" | "import_declaration")
    });
    let lines = header
        .filter(|child| child.kind() == "import_declaration")
        .flat_map(|child| source[child.byte_range()].lines());
    let is_used =
        |line: &&str| hash_words(line).iter().any(|word| names.binary_search(word).is_ok());
    lines.map(|line| line.trim().trim_start_matches("import ")).filter(is_used).collect()
}

fn list_receiver_types(method: Node, source: &str) -> Vec<NameHash> {
    let receivers = method.child_by_field_name("receiver").map(get_named_children);
    let types = receivers.into_iter().flatten().filter_map(|node| get_field(node, "type", source));
    types.flat_map(hash_words).collect()
}

fn list_declared_names(declaration: Node, source: &str) -> Vec<NameHash> {
    let mut names = Vec::new();
    walk_tree(declaration, |node, _| {
        let is_spec = node.kind().ends_with("_spec") || node.kind() == "type_alias";
        if is_spec {
            let mut cursor = node.walk();
            let identifiers = node.children_by_field_name("name", &mut cursor);
            names.extend(identifiers.flat_map(|name| hash_words(&source[name.byte_range()])));
        }
        // A method that is declared on an alias belongs to the aliased type.
        if node.kind() == "type_alias" {
            names.extend(get_field(node, "type", source).into_iter().flat_map(hash_words));
        }
        !is_spec
    });
    names
}

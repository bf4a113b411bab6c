//! The module summary of a TypeScript or JavaScript file.

mod configs;
mod imports;
mod program;
mod statements;

pub use configs::ProjectConfigs;
pub use program::Program;

use super::{
    ModuleSummary, NameHash, Statement, get_named_children, hash_name, hash_words, parse_tree,
    walk_tree,
};
use crate::tree::normalize_line_breaks;
use lspd_base::text::split_words;
use std::path::Path;
use tree_sitter::Node;

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// A larger JavaScript file is usually a bundle, and only its imports are read.
const MAX_PARSED_JAVASCRIPT_BYTES: usize = 128 << 10;

struct Summarizer<'a> {
    path: &'a Path,
    source: &'a str,
    configs: &'a ProjectConfigs,
    is_typed: bool,
    summary: ModuleSummary,
    statements: Vec<Statement>,
}

pub fn summarize(path: &Path, source: &str, configs: &ProjectConfigs) -> ModuleSummary {
    let source = &*normalize_line_breaks(source);
    let (extension, is_typed) = (get_extension(path), is_typescript(path));
    let has_jsx = !is_typed || extension == "tsx";
    let language = match has_jsx {
        true => tree_sitter_typescript::LANGUAGE_TSX,
        false => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
    };
    let summary = ModuleSummary { words: hash_words(source), ..summarize_data(path, configs) };
    let mut summarizer =
        Summarizer { path, source, configs, is_typed, summary, statements: Vec::new() };
    let is_parsed = is_typed || source.len() <= MAX_PARSED_JAVASCRIPT_BYTES;
    let tree = is_parsed.then(|| parse_tree(language, source)).flatten();
    // The grammar lags behind the language, so a valid file can have errors too.
    let root = tree.as_ref().map(|tree| tree.root_node());
    let valid_root = root.filter(|root| !root.has_error());
    match valid_root {
        Some(root) => walk_tree(root, |node, _| {
            summarizer.collect_imports(node);
            true
        }),
        None => summarizer.scan_imports(),
    }
    summarizer.collect_directives();
    if has_jsx {
        summarizer.add_jsx_runtime_imports();
    }
    match valid_root.filter(|_| is_typed) {
        Some(root) => summarizer.collect_statements(root),
        // JavaScript has types in comments, and declares by assigning.
        None => summarizer.statements.push(Statement::opaque(&source)),
    }
    summarizer.summary.is_global = summarizer.is_global(root);
    ModuleSummary { statements: summarizer.statements.into(), ..summarizer.summary }
}

/// The summary of a file that can be imported and has no code, such as JSON.
pub fn summarize_data(path: &Path, configs: &ProjectConfigs) -> ModuleSummary {
    ModuleSummary { keys: imports::list_module_keys(path, configs), ..ModuleSummary::default() }
}

fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_typescript(path: &Path) -> bool {
    get_extension(path).contains("ts")
}

impl<'a> Summarizer<'a> {
    fn get_text(&self, node: Node) -> &'a str {
        self.source[node.byte_range()].trim_matches(QUOTES)
    }

    fn hash_field(&self, node: Node, field: &str) -> Option<NameHash> {
        node.child_by_field_name(field).map(|child| hash_name(self.get_text(child)))
    }

    /// Whether it is a script, augments another scope, or is what the compiler imports by itself.
    fn is_global(&self, root: Option<Node>) -> bool {
        let is_module = root
            .map(get_named_children)
            .unwrap_or_default()
            .into_iter()
            .any(|node| matches!(node.kind(), "import_statement" | "export_statement"));
        let is_common_js = !self.is_typed
            && (self.summary.imports.iter().any(|import| import.local == hash_name("require"))
                || self.source.lines().any(|line| {
                    line.starts_with("module.exports") || line.starts_with("exports.")
                }));
        let mut pairs = split_words(self.source).zip(split_words(self.source).skip(1));
        let augments = pairs
            .any(|pair| matches!(pair, ("declare", "global" | "module") | ("as", "namespace")));
        let assigns_global = !self.is_typed && self.source.contains("globalThis.");
        augments
            || assigns_global
            || !is_module && !is_common_js
            || self
                .path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("tslib."))
    }
}

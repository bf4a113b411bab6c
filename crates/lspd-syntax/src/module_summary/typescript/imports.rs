//! TypeScript's imports, and the keys that connect them to files.
//!
//! A relative import has the key of its path. A bare one has the key of its last component, or
//! none if a config can map it to a file with another name.

use super::{ProjectConfigs, QUOTES, Summarizer};
use crate::module_summary::{
    ALL, EXISTENCE, LoadedModule, NameHash, hash_key, hash_name, hash_package_key, walk_tree,
};
use lspd_base::paths::{self, find_packages_dir};
use std::{fs, path::Path};
use tree_sitter::Node;

const EXTENSIONS: [&str; 9] = ["ts", "tsx", "d.ts", "mts", "cts", "js", "jsx", "mjs", "cjs"];
const JSX_RUNTIMES: [&str; 2] = ["jsx-runtime", "jsx-dev-runtime"];

pub(super) fn list_module_keys(file: &Path, configs: &ProjectConfigs) -> Vec<NameHash> {
    let directory = file.parent().filter(|_| get_module_name(file, configs) == "index");
    let paths = directory.into_iter().chain([file]);
    paths.flat_map(|path| [hash_last_component(path, configs), hash_path(path, configs)]).collect()
}

/// The name that a file shares with its specifiers: `a.css` for `a.css.ts` and `a.d.css.ts`.
fn get_module_name(path: &Path, configs: &ProjectConfigs) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_kept = |(index, part): &(usize, &str)| {
        let is_extension = *part == "d" || EXTENSIONS.contains(&&*part.to_lowercase());
        *index == 0 || !configs.has_module_suffixes && !is_extension
    };
    Vec::from_iter(name.split('.').enumerate().filter(is_kept).map(|(_, part)| part)).join(".")
}

fn hash_last_component(path: &Path, configs: &ProjectConfigs) -> NameHash {
    hash_name(&get_module_name(path, configs))
}

fn hash_path(path: &Path, configs: &ProjectConfigs) -> NameHash {
    hash_key(&(path.parent(), get_module_name(path, configs)))
}

impl Summarizer<'_> {
    /// Records that `specifier` is loaded, and returns the keys of the files that it can resolve
    /// to, with the installed package that it can name.
    fn resolve_specifier(&mut self, specifier: &str) -> (Option<NameHash>, Option<NameHash>) {
        let directory = self.path.parent().unwrap_or(self.path);
        let target = paths::normalize(&directory.join(specifier));
        let is_relative = specifier.starts_with(['.', '/']);
        let is_known = match is_relative {
            // A directory with a `package.json` can point anywhere.
            true => {
                !target.join("package.json").exists()
                    || EXTENSIONS.iter().any(|extension| target.with_extension(extension).exists())
            }
            false => {
                !self.configs.may_rename(specifier) && !is_workspace_link(directory, specifier)
            }
        };
        let is_path = is_relative && !self.configs.has_root_dirs;
        let key = if is_path { hash_path } else { hash_last_component }(&target, self.configs);
        let loaded = match is_relative {
            true if is_known && find_packages_dir(&target).is_none() => LoadedModule::File(key),
            true => LoadedModule::Other(hash_key(&target)),
            false if is_known && self.configs.is_alias(specifier) => LoadedModule::File(key),
            false => LoadedModule::Other(hash_name(specifier)),
        };
        // Node's own modules are ambient, so importing one loads no file.
        self.summary.loaded_modules.extend((!specifier.starts_with("node:")).then_some(loaded));
        (is_known.then_some(key), (!is_relative).then(|| hash_package_key(specifier)))
    }

    /// `bindings` are imported names, each with its local name.
    fn add_imports(&mut self, specifier: &str, bindings: &[(NameHash, NameHash)]) {
        let (key, package) = self.resolve_specifier(specifier);
        for (name, local) in bindings {
            self.summary.add_import(key, *name, *local);
            if package.is_some() {
                self.summary.add_import(package, EXISTENCE, *local);
            }
        }
    }

    pub(super) fn collect_imports(&mut self, node: Node) {
        match node.kind() {
            "import_statement" | "export_statement" | "import_require_clause" => {
                if let Some(source) = node.child_by_field_name("source") {
                    self.add_imports(self.get_text(source), &self.list_bindings(node));
                }
            }
            "call_expression" => {
                if let Some(function) = node.child_by_field_name("function")
                    && matches!(self.get_text(function), "import" | "require")
                    && let Some(arguments) = node.child_by_field_name("arguments")
                    && let Some(specifier) = arguments
                        .named_children(&mut arguments.walk())
                        .find(|argument| argument.kind() != "comment")
                        .filter(|argument| argument.kind().ends_with("string"))
                {
                    let local = hash_name(self.get_text(function));
                    self.add_imports(self.get_text(specifier), &[(ALL, local)]);
                }
            }
            // An augmentation is checked against the module that it names.
            "module" => {
                let name = node.child_by_field_name("name").filter(|name| name.kind() == "string");
                name.into_iter()
                    .for_each(|name| self.add_imports(self.get_text(name), &[(ALL, ALL)]));
            }
            // Only JavaScript has types in comments.
            "comment" if !self.is_typed => {
                for specifier in scan_specifiers(self.get_text(node)) {
                    self.add_imports(specifier, &[(ALL, ALL)]);
                }
            }
            _ => {}
        }
    }

    fn list_bindings(&self, statement: Node) -> Vec<(NameHash, NameHash)> {
        let mut bindings = Vec::new();
        walk_tree(statement, |part, _| {
            let first = part.named_child(0);
            let first_name = first.map(|first| hash_name(self.get_text(first)));
            match (part.kind(), self.hash_field(part, "name")) {
                ("import_specifier" | "export_specifier", name) => {
                    let name = name.unwrap_or(hash_name("default"));
                    // Without a default export of its own, a module's default is the module.
                    let imported = if name == hash_name("default") { ALL } else { name };
                    bindings.push((imported, self.hash_field(part, "alias").unwrap_or(name)));
                }
                ("namespace_import" | "namespace_export" | "import_require_clause", _) => {
                    bindings.push((ALL, first_name.unwrap_or(hash_name("default"))))
                }
                ("import_clause", _) if first.is_some_and(|first| first.kind() == "identifier") => {
                    bindings.push((ALL, first_name.unwrap_or(ALL)))
                }
                _ => {}
            }
            true
        });
        if bindings.is_empty() {
            bindings.push(match statement.kind() {
                "export_statement" => (ALL, ALL),
                // It binds nothing, and fails if the file is missing or is no module.
                _ => (hash_name("import"), hash_name("side effect")),
            });
        }
        bindings
    }

    /// For a file with no valid tree.
    pub(super) fn scan_imports(&mut self) {
        for specifier in scan_specifiers(self.source) {
            self.add_imports(specifier, &[(ALL, ALL)]);
        }
    }

    /// Comments that load a file or a library.
    pub(super) fn collect_directives(&mut self) {
        let is_directive = |line: &&str| line.contains("<reference") || line.contains("@jsx");
        for line in self.source.lines().filter(is_directive) {
            match line.split(QUOTES).nth(1).filter(|_| line.contains("path")) {
                Some(path) => self.add_imports(&format!("./{path}"), &[(EXISTENCE, EXISTENCE)]),
                None => self.summary.loaded_modules.push(LoadedModule::Other(hash_name(line))),
            }
        }
    }

    pub(super) fn add_jsx_runtime_imports(&mut self) {
        for runtime in JSX_RUNTIMES.map(hash_name) {
            self.summary.add_import(Some(runtime), ALL, runtime);
        }
    }
}

/// Every string that follows a keyword that can name a module, past any brackets and comments.
fn scan_specifiers(source: &str) -> impl Iterator<Item = &str> {
    let find_suffixes = move |word: &'static str| {
        source.match_indices(word).map(move |(at, _)| &source[at + word.len()..])
    };
    ["from", "import", "require", "declare module"].into_iter().flat_map(find_suffixes).filter_map(
        |mut rest| {
            loop {
                rest = rest.trim_start_matches(|character: char| {
                    character.is_whitespace() || character == '('
                });
                rest = match rest.get(..2) {
                    Some("/*") => rest.split_once("*/")?.1,
                    Some("//") => rest.split_once('\n')?.1,
                    _ => {
                        return rest
                            .strip_prefix(QUOTES)?
                            .split(QUOTES)
                            .next()
                            .filter(|text| !text.is_empty() && !text.contains('\n'));
                    }
                };
            }
        },
    )
}

/// Whether the package of `specifier` is a symlink to a workspace package, which can resolve to any
/// file.
fn is_workspace_link(from: &Path, specifier: &str) -> bool {
    let package: Vec<_> =
        specifier.split('/').take(if specifier.starts_with('@') { 2 } else { 1 }).collect();
    let package_names = [package.join("/"), format!("@types/{}", package[0])];
    let candidates = paths::iter_node_modules(from)
        .flat_map(|dir| package_names.each_ref().map(|name| dir.join(name)));
    candidates
        .filter(|path| path.exists())
        .find_map(|path| fs::canonicalize(path).ok())
        .is_some_and(|canonical| find_packages_dir(&canonical).is_none())
}

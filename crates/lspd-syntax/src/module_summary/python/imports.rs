//! Python's imports, and the keys that connect them to files.
//!
//! A relative import has the key of its path. The search path is not known, so an absolute import
//! has the key of its last two components.

use super::Summarizer;
use crate::module_summary::{
    ALL, EXISTENCE, NameHash, Statement, get_named_children, hash_key, hash_name, hash_package_key,
};
use lspd_base::text::split_words;
use std::path::{Path, PathBuf};
use tree_sitter::Node;

/// The functions whose literal argument a checker may resolve.
const IMPORT_FUNCTIONS: [&str; 2] = ["import_module", "__import__"];

/// A module's path as an import spells it.
#[derive(Clone)]
struct ModulePath<'a> {
    /// Where a relative import starts.
    directory: Option<PathBuf>,
    components: Vec<&'a str>,
}

pub fn list_module_keys(file: &Path) -> Vec<NameHash> {
    let mut module = file.with_extension("");
    let mut keys = Vec::new();
    if module.ends_with("__init__") {
        keys.extend([hash_key(&module), hash_components(&["__init__"])]);
        module.pop();
    }
    let names = module.iter().rev().take(2).map(|name| name.to_str().unwrap_or_default());
    let mut names: Vec<_> = names.map(|name| name.trim_end_matches("-stubs")).collect();
    names.reverse();
    keys.extend((0..names.len()).map(|start| hash_components(&names[start..])));
    keys.push(hash_key(&module));
    keys
}

/// The first component of each absolute import, found without a tree. It may list other words.
pub fn scan_imported_packages(source: &str) -> Vec<&str> {
    let mut packages = Vec::new();
    for line in source.split(['\n', '\r']).map(str::trim_start) {
        let modules = match line.strip_prefix("from ") {
            Some(rest) => rest.split_once(" import").or(rest.split_once('\\')).map(|it| it.0),
            None => line.strip_prefix("import "),
        };
        let modules = modules.into_iter().flat_map(|list| list.split(','));
        packages.extend(
            modules.filter(|it| !it.starts_with('.')).filter_map(|it| split_words(it).next()),
        );
    }
    packages.sort_unstable();
    packages.dedup();
    packages
}

/// The key of `import name`.
pub fn hash_top_level_key(name: &str) -> NameHash {
    hash_components(&[name])
}

fn hash_components(components: &[&str]) -> NameHash {
    match components {
        [.., "__init__"] => hash_key(&["__init__"].as_slice()),
        _ => hash_key(&&components[components.len().saturating_sub(2)..]),
    }
}

impl<'a> ModulePath<'a> {
    fn parse(dotted_name: &'a str, importer: &Path) -> Self {
        let prefix = dotted_name.chars().take_while(|character| !character.is_alphanumeric());
        let level = prefix.filter(|character| *character == '.').count();
        let directory = importer.ancestors().nth(level).filter(|_| level > 0).map(Path::to_owned);
        Self { directory, components: split_words(dotted_name).collect() }
    }

    fn join(&self, name: &'a str) -> Self {
        Self { components: [&self.components[..], &[name]].concat(), ..self.clone() }
    }

    fn get_key(&self) -> Option<NameHash> {
        self.get_prefix_key(self.components.len())
    }

    fn get_prefix_key(&self, component_count: usize) -> Option<NameHash> {
        let components = &self.components[..component_count];
        Some(match &self.directory {
            Some(directory) => {
                hash_key(&components.iter().fold(directory.clone(), |path, name| path.join(name)))
            }
            None => hash_components(components),
        })
    }
}

impl<'a> Summarizer<'a> {
    /// Each imported dotted name, with its local binding and whether that is an alias.
    pub(super) fn list_imported_names(&self, statement: Node) -> Vec<(&'a str, NameHash, bool)> {
        let mut cursor = statement.walk();
        let names = statement.children_by_field_name("name", &mut cursor).filter_map(|node| {
            let name = self.get_text(node.child_by_field_name("name").unwrap_or(node));
            let alias = self.hash_field(node, "alias");
            Some((name, alias.or(split_words(name).next().map(hash_name))?, alias.is_some()))
        });
        names.collect()
    }

    pub(super) fn collect_import(&mut self, node: Node) {
        for (name, local, is_alias) in self.list_imported_names(node) {
            let module = ModulePath::parse(name, self.path);
            self.add_module_dependencies(&module, local);
            let component_count = module.components.len();
            for count in if is_alias { component_count } else { 1 }..=component_count {
                self.summary.add_import(module.get_prefix_key(count), ALL, local);
            }
        }
    }

    pub(super) fn collect_from_import(&mut self, node: Node) {
        let Some(name) = node.child_by_field_name("module_name") else { return };
        let module = ModulePath::parse(self.get_text(name), self.path);
        for (name, local, _) in self.list_imported_names(node) {
            self.add_module_dependencies(&module, local);
            // The name is either an attribute of the module or a submodule.
            self.summary.add_import(module.get_key(), hash_name(name), local);
            self.summary.add_import(module.join(name).get_key(), ALL, local);
            self.summary.add_import(module.get_key(), hash_name("__getattr__"), local);
        }
        if get_named_children(node).iter().any(|child| child.kind() == "wildcard_import") {
            self.add_module_dependencies(&module, ALL);
            self.summary.add_import(module.get_key(), ALL, ALL);
        }
    }

    /// Records that `local` depends on the existence of each package that leads to `module`.
    fn add_module_dependencies(&mut self, module: &ModulePath, local: NameHash) {
        if let (None, Some(package)) = (&module.directory, module.components.first()) {
            self.summary.add_import(Some(hash_package_key(package)), EXISTENCE, local);
            self.summary.package_bindings.push((hash_name(package), local));
        }
        for (index, name) in module.components.iter().enumerate() {
            let key = module.get_prefix_key(index + 1);
            if index + 1 < module.components.len() {
                self.summary.add_import(key, EXISTENCE, local);
            }
            if self.binds_submodule(module, index) {
                self.summary.add_import(key, ALL, hash_name(name));
            }
        }
    }

    /// In a package's `__init__`, an import of a submodule of that package also binds the submodule.
    fn binds_submodule(&self, module: &ModulePath, index: usize) -> bool {
        let Some(package) = self.path.parent().filter(|_| self.is_package()) else { return false };
        match index.checked_sub(1) {
            Some(parent) => package.file_name().is_some_and(|it| {
                it.to_string_lossy().trim_end_matches("-stubs") == module.components[parent]
            }),
            None => module.directory.as_deref() == Some(package),
        }
    }

    /// The submodules that an import of `name` from `module` binds. `module` may be empty.
    pub(super) fn list_bound_submodules(&self, module: &str, name: &str) -> Vec<NameHash> {
        let mut path = ModulePath::parse(module, self.path);
        path.components.extend(split_words(name));
        let bound = (0..path.components.len()).filter(|index| self.binds_submodule(&path, *index));
        bound.map(|index| hash_name(path.components[index])).collect()
    }

    /// A name in a package's `__all__` may be a submodule, which `import *` then binds.
    pub(super) fn add_exported_submodule(&mut self, name: &str) {
        if self.is_package() {
            let key = ModulePath::parse(".", self.path).join(name).get_key();
            self.summary.add_import(key, ALL, hash_name(name));
        }
    }

    pub(super) fn collect_dynamic_imports(&mut self) {
        let static_count = self.summary.imports.len();
        for function in IMPORT_FUNCTIONS {
            for (offset, _) in self.source.match_indices(function) {
                let rest = &self.source[offset + function.len()..];
                // Under another name, its arguments could be anywhere.
                if rest.trim_start().starts_with("as ") {
                    self.summary.add_import(None, ALL, ALL);
                    self.statements.push(Statement::opaque(&function));
                }
                let arguments = rest.trim_start().strip_prefix('(').unwrap_or_default();
                let literal = arguments.split(')').next().unwrap_or_default();
                let name = literal.split(['"', '\'']).nth(1).unwrap_or_default();
                for component in split_words(name) {
                    let key = Some(hash_components(&[component]));
                    self.summary.add_import(key, ALL, hash_name(function));
                }
            }
        }
        self.summary.imports[static_count..].iter_mut().for_each(|it| it.is_dynamic = true);
    }

    pub(super) fn is_package(&self) -> bool {
        self.path.file_stem().is_some_and(|stem| stem == "__init__")
    }
}

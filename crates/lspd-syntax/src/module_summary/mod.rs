//! A source file's imports and externally visible statements, for change impact analysis.

pub mod go;
mod inference;
mod lazy_statements;
pub mod python;
pub mod typescript;

pub use inference::{HoverOmission, Inference, InferenceKind};
pub use lazy_statements::LazyStatements;

use crate::shared_parse::parse_text;
use lspd_base::{hash::stable_hash, text};
use std::hash::{DefaultHasher, Hash, Hasher};
use tree_sitter::{Language, Node, Tree};
use unicode_normalization::UnicodeNormalization;

/// Larger files are usually bundles, and are not parsed.
const MAX_PARSED_BYTES: usize = 4 << 20;
/// Bounds the search for a local variable's uses, which is quadratic.
const MAX_SEARCHED_FUNCTION_BYTES: usize = 16 << 10;

/// A hashed name. A collision only marks more files as affected.
pub type NameHash = u32;

/// The wildcard: every name of a module.
pub const ALL: NameHash = 0;
/// The name that changes only when a module is created or deleted. [`ALL`] does not include it.
pub const EXISTENCE: NameHash = 1;

/// Python compares names in their NFKC form.
pub fn hash_name(text: &str) -> NameHash {
    match text.is_ascii() {
        true => hash_key(&text),
        false => hash_key(&String::from_iter(text.nfkc())),
    }
}

/// How a statement references the member `name` of a class, which a variable's name cannot be.
/// This function is its own inverse.
pub fn to_member_reference(name: NameHash) -> NameHash {
    (!name).max(EXISTENCE + 1)
}

/// How the body of `class` references its own member `name`, without a dot.
pub fn to_class_scope_reference(class: NameHash, name: NameHash) -> NameHash {
    hash_key(&(class, name))
}

/// How a statement references `name` in a call whose result it discards or only tests, where it
/// matters only whether the callee returns or is a type guard. This function is its own inverse.
pub fn to_discarded_reference(name: NameHash) -> NameHash {
    (name ^ (1 << 31)).max(EXISTENCE + 1)
}

fn hash_key(key: &impl Hash) -> NameHash {
    (stable_hash(key) as NameHash).max(EXISTENCE + 1)
}

#[derive(Debug, Default, Clone)]
pub struct ModuleSummary {
    /// An import with one of these keys may resolve to this file.
    pub keys: Vec<NameHash>,
    pub imports: Vec<Import>,
    pub statements: LazyStatements,
    /// Every word of the file, sorted.
    pub words: Vec<NameHash>,
    /// Other files see it without importing it.
    pub is_global: bool,
    /// An [`Import`] with no key cannot resolve to it.
    pub requires_key: bool,
    /// The modules that it adds to the program, if the language has that concept.
    pub loaded_modules: Vec<LoadedModule>,
    /// The members that a file can depend on without naming them.
    pub structural_members: Vec<NameHash>,
    pub classes: Vec<Class>,
    /// The names that its types may be printed with, once for each declaration. Sorted.
    pub type_names: Vec<NameHash>,
    /// The methods that it may call through their class, with any first argument.
    pub unbound_calls: Vec<NameHash>,
    /// For each absolute import in Python: the hash of its top-level package, and its local name.
    pub package_bindings: Vec<(NameHash, NameHash)>,
    /// It depends on which files exist below its directory.
    pub embeds_files: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Import {
    /// `None` if it may be any file.
    pub key: Option<NameHash>,
    /// [`ALL`] for the module as a whole.
    pub name: NameHash,
    /// The local binding; [`ALL`] for a wildcard import or re-export.
    pub local: NameHash,
    /// It is a call of a function that imports.
    pub is_dynamic: bool,
}

impl Import {
    /// Every name of every file.
    pub const ANY: Self = Self { key: None, name: ALL, local: ALL, is_dynamic: false };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LoadedModule {
    /// One of a file's [`ModuleSummary::keys`].
    File(NameHash),
    /// A package, an alias or a library, by its specifier.
    Other(NameHash),
}

/// A class or an alias, at any depth.
#[derive(Debug, Default, Clone)]
pub struct Class {
    pub name: NameHash,
    /// [`ALL`] for a computed base class.
    pub base_names: Vec<NameHash>,
    /// A decorator can return another class.
    pub decorator_names: Vec<NameHash>,
    pub has_multiple_bases: bool,
    pub is_in_function: bool,
    pub is_alias: bool,
    /// It has type parameters, perhaps ones that a checker makes from its constructor's parameters.
    pub is_generic: bool,
    /// The last name of each base class and of its metaclass, other than common built-in ones.
    /// [`ALL`] for one that is computed, an alias or an enum.
    pub direct_base_names: Vec<NameHash>,
}

#[derive(Debug, Default, Clone)]
pub struct Statement {
    /// The hash of the externally visible part.
    pub hash: u64,
    pub defined_names: Vec<NameHash>,
    /// Sorted.
    pub referenced_names: Vec<NameHash>,
    /// Those in its slice that it uses other than to call them. Sorted, and only for Python.
    pub value_names: Vec<NameHash>,
    /// If it is a part of the type in `defined_names`: the members that it declares.
    pub member_names: Vec<NameHash>,
    /// Its member is a variable or a nested class, which in an enum is a part of the whole type.
    pub is_class_variable: bool,
    /// A checker may analyse its body with the argument types of each call.
    pub is_inferred_per_call: bool,
    /// If it is a body: the type that is inferred from it.
    pub inference: Option<Box<Inference>>,
}

impl ModuleSummary {
    /// The conservative summary of an unparsed file: it depends on every file, and every file on
    /// it.
    pub fn opaque() -> Self {
        Self {
            imports: vec![Import::ANY],
            statements: vec![Statement::opaque(&std::time::Instant::now())].into(),
            is_global: true,
            ..Self::default()
        }
    }

    /// The summary of this file when it does not exist.
    pub fn absent(&self) -> Self {
        let statement = Statement { defined_names: vec![ALL, EXISTENCE], ..Statement::default() };
        Self {
            keys: self.keys.clone(),
            statements: vec![statement].into(),
            requires_key: self.requires_key,
            ..Self::default()
        }
    }

    /// Stands for the installed package with the directory or file name `name`.
    pub fn for_package(name: &str) -> Self {
        Self { keys: vec![hash_package_key(name)], requires_key: true, ..Self::default() }
    }

    pub fn mentions(&self, name: NameHash) -> bool {
        // The words of an opaque file are not known.
        self.words.binary_search(&name).is_ok() || self.words.is_empty() && self.is_global
    }

    fn add_import(&mut self, key: Option<NameHash>, name: NameHash, local: NameHash) {
        self.imports.push(Import { key, name, local, is_dynamic: false });
    }
}

/// The first word, so that `.prisma` and `@prisma/client`, or `a` and `a-stubs`, share a key.
fn hash_package_key(name: &str) -> NameHash {
    hash_key(&("package", text::split_words(name).next()))
}

/// Sorted, without duplicates.
fn hash_words(source: &str) -> Vec<NameHash> {
    sort_names(text::split_words(source).map(hash_name).collect())
}

/// `names`, each also as a member. Sorted.
fn add_member_references(names: &[NameHash]) -> Vec<NameHash> {
    sort_names(names.iter().flat_map(|name| [*name, to_member_reference(*name)]).collect())
}

pub(crate) fn sort_names(mut names: Vec<NameHash>) -> Vec<NameHash> {
    names.sort_unstable();
    names.dedup();
    names.shrink_to_fit();
    names
}

/// Whether `function` contains the word `name` only once.
fn is_unused_local(name: &str, function: &str) -> bool {
    let is_word = |(offset, _): &(usize, &str)| {
        !function[..*offset].ends_with(text::is_word_char)
            && !function[offset + name.len()..].starts_with(text::is_word_char)
    };
    function.len() <= MAX_SEARCHED_FUNCTION_BYTES
        && function.match_indices(name).filter(is_word).nth(1).is_none()
}

fn parse_tree(language: impl Into<Language>, source: &str) -> Option<Tree> {
    (source.len() <= MAX_PARSED_BYTES).then(|| parse_text(&language.into(), source))?
}

/// A string's text lies between its child nodes, and may name types.
fn is_token(node: Node) -> bool {
    node.child_count() == 0 || node.kind() == "string_content"
}

fn get_named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Visits `node` and its descendants in pre-order, each with its ancestors from `node` down.
/// `visit` returns whether to descend.
fn walk_tree<'t>(node: Node<'t>, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let (mut cursor, mut ancestors) = (node.walk(), Vec::new());
    loop {
        let current = cursor.node();
        if visit(current, &ancestors) && cursor.goto_first_child() {
            ancestors.push(current);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            ancestors.pop();
        }
    }
}

/// Whether `node` or a descendant satisfies `predicate`.
fn contains_node(node: Node, mut predicate: impl FnMut(Node) -> bool) -> bool {
    let mut is_found = false;
    walk_tree(node, |node, _| {
        is_found = is_found || predicate(node);
        !is_found
    });
    is_found
}

impl Statement {
    /// The referenced names whose types can flow into its own.
    pub fn get_slice_names(&self) -> &[NameHash] {
        self.inference.as_ref().map_or(&self.referenced_names, |it| &it.slice_names)
    }

    fn add_references(&mut self, names: impl IntoIterator<Item = NameHash>) {
        self.referenced_names.extend(names);
        self.referenced_names = sort_names(std::mem::take(&mut self.referenced_names));
    }

    /// A statement that may define and reference any name.
    fn opaque(content: &impl Hash) -> Self {
        Self {
            hash: stable_hash(content),
            defined_names: vec![ALL],
            referenced_names: vec![ALL],
            ..Self::default()
        }
    }

    /// Summarises `node`, skipping each node for which `is_hidden` of it and its ancestors is true.
    fn read<'t>(
        node: Node<'t>,
        source: &str,
        context: u64,
        is_hidden: impl FnMut(Node<'t>, &[Node<'t>]) -> bool,
    ) -> Self {
        Self::read_references(node, source, context, is_hidden, |_, _| true)
    }

    /// As [`Self::read`], but only the tokens for which `is_reference` is true reference names.
    fn read_references<'t>(
        node: Node<'t>,
        source: &str,
        context: u64,
        mut is_hidden: impl FnMut(Node<'t>, &[Node<'t>]) -> bool,
        mut is_reference: impl FnMut(Node<'t>, &[Node<'t>]) -> bool,
    ) -> Self {
        let (mut hasher, mut mentions) = (DefaultHasher::new(), Vec::new());
        context.hash(&mut hasher);
        walk_tree(node, |node, ancestors| {
            if is_hidden(node, ancestors) {
                return false;
            }
            (node.kind_id(), ancestors.len()).hash(&mut hasher);
            if is_token(node) {
                let text = &source[node.byte_range()];
                text.hash(&mut hasher);
                if (node.is_named() || text == "import") && is_reference(node, ancestors) {
                    mentions.extend(text::split_words(text).map(hash_name));
                }
            }
            true
        });
        Self { hash: hasher.finish(), referenced_names: sort_names(mentions), ..Self::default() }
    }
}

//! A file's top-level statements, with the names that each defines and uses at run time.
//!
//! A class is one statement with its methods. Code can get an instance only from code that names
//! the class, so no call through an interface, an operator or a computed name is missed.

mod doctests;
mod writes;

pub use doctests::Doctests;
pub use writes::Writes;

use crate::{
    module_summary::{NameHash, hash_name},
    occurrences::{
        Language, LanguageFamily,
        grammars::{CommentRules, get_comment_rules},
        pattern::PathNode,
    },
    outline::{OutlineItem, SyntaxOutline},
    tree::{
        get_ancestor_kind, get_node_text, is_comment, is_docstring, normalize_line_breaks,
        parse_tree, visit_nodes,
    },
};
use lspd_base::text::{is_word_char, split_words};
use std::hash::{DefaultHasher, Hash, Hasher};
use tree_sitter::Node;
use writes::{WriteCollector, hash_string_key};

const IMPORT_KINDS: &str = "import_statement import_from_statement future_import_statement \
    import_declaration package_clause";
/// They have no effect at run time.
const TYPE_KINDS: &str =
    "interface_declaration type_alias_declaration function_signature ambient_declaration";
const FUNCTION_KINDS: &str = "function_definition function_declaration function_item \
    generator_function_declaration";
/// Statements that only bind names, unless they contain one of [`EVALUATED_KINDS`].
const DECLARATION_KINDS: &str = "class_definition class_declaration abstract_class_declaration \
    lexical_declaration variable_declaration enum_declaration method_declaration type_declaration \
    var_declaration const_declaration assignment export_specifier export_statement";
/// Expressions that can run other code.
const EVALUATED_KINDS: &str = "call call_expression new_expression attribute member_expression \
    subscript subscript_expression list_splat dictionary_splat spread_element class_static_block";
/// Decorators and base classes that do not register what they are applied to.
const INERT_NAMES: &str = "property setter getter deleter classmethod staticmethod abstractmethod \
    cached_property dataclass contextmanager asynccontextmanager cache lru_cache overload override \
    final total_ordering runtime_checkable fixture parametrize object ABC Protocol Generic \
    NamedTuple TypedDict Enum IntEnum Exception ValueError TypeError RuntimeError TestCase";
/// Python's ways to reach a module without an import statement.
const DYNAMIC_IMPORT_NAMES: &str = "import_module __import__ runpy pkgutil \
    spec_from_file_location entry_points importorskip __subclasses__";
/// A test runner calls these around the tests of a module or a package.
const SETUP_FUNCTIONS: &str = "setup_module teardown_module setUpModule tearDownModule \
    setup_package teardown_package load_tests";
/// Nearly all code mentions these, and reaches an implementation only through its type.
const COMMON_TRAITS: &str = "impl for where dyn mut unsafe std core fmt Clone Debug Default \
    Display Drop Eq Error From Hash Into Iterator Ord PartialEq PartialOrd TryFrom";
/// Statements that declare a variable, or a class, which can have static members.
const VARIABLE_KINDS: &str = "assignment if_statement try_statement class_definition \
    class_declaration lexical_declaration variable_declaration var_declaration";
/// The starts of strings, and of other values that no function can modify.
const IMMUTABLE_VALUE_PREFIXES: [&str; 7] =
    ["\"", "'", "r\"", "b\"", "re.compile(", "regexp.MustCompile(", "frozenset("];
/// Parts of the declaration of a Rust `static` that can be modified.
const MUTABLE_STATIC_MARKERS: [&str; 7] =
    ["static mut ", "Mutex", "RwLock", "Atomic", "Cell", "OnceLock", "DashMap"];

#[derive(Debug, Default)]
pub struct FileUsage {
    pub statements: Vec<Statement>,
    /// Each two adjacent components of a string such as `"app.urls.home"`, joined by a dot, and
    /// the words of `pytest_plugins`.
    pub module_strings: Vec<NameHash>,
    /// The first component of each of those strings.
    pub string_roots: Vec<NameHash>,
    pub doctests: Option<Doctests>,
    /// It has no grammar or has syntax errors, so any of its code may use any name.
    pub is_opaque: bool,
}

#[derive(Debug, Default)]
pub struct Statement {
    pub defined_names: Vec<NameHash>,
    /// Sorted. It includes the words of strings.
    pub used_names: Vec<NameHash>,
    /// Of its tokens, without comments.
    pub hash: u64,
    /// As `hash`, without function bodies.
    pub header_hash: u64,
    pub is_function: bool,
    /// Loading the module runs it or registers it, so code that never names it can depend on it.
    pub runs_on_load: bool,
    /// It can load any module.
    pub imports_dynamically: bool,
    /// It calls Python's `globals`, and so can use any name in the scope of its file.
    pub uses_file_scope: bool,
    /// A Python test, or a Rust item that is compiled only for tests.
    pub is_test: bool,
    pub is_fixture: bool,
    pub state: DeclaredState,
    pub writes: Writes,
}

/// Whether a statement declares a value that outlives a test.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum DeclaredState {
    #[default]
    None,
    /// A statement modifies it if its [`Writes`] have the name.
    Variable,
    /// A variable whose value can be modified under another name: not a class, a number or a string.
    Object,
    /// Any statement that names it may modify it: a mutable `static`, a fixture with a `scope`, or
    /// the result of a cached function.
    Resource,
}

fn is_in_list(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

impl FileUsage {
    pub fn parse(language: Language, text: &str) -> Self {
        let text = &*normalize_line_breaks(text);
        let tree = parse_tree(language, text).filter(|tree| !tree.root_node().has_error());
        let family = language.get_family();
        let usage = Self { doctests: Doctests::parse(family, text), ..Self::default() };
        let Some(tree) = tree else { return Self { is_opaque: true, ..usage } };
        let mut items = SyntaxOutline::from_tree(language, &tree, text).items;
        items.sort_by_key(|item| item.name_range.start);
        let uses_cgo = family == LanguageFamily::Go && text.contains("import \"C\"");
        let comments = get_comment_rules(language);
        let mut reader = Reader { family, comments, uses_cgo, text, items, usage };
        let mut attributes = Vec::new();
        visit_nodes(tree.root_node(), |node, path| {
            let has_child = |kind| node.children(&mut node.walk()).any(|it| it.kind() == kind);
            let is_list = match node.kind() {
                "mod_item" => node.child_by_field_name("body").is_some(),
                "export_statement" => {
                    has_child("export_clause") && node.child_by_field_name("source").is_none()
                }
                kind => path.len() == 1 || matches!(kind, "declaration_list" | "export_clause"),
            };
            if node.kind() == "attribute_item" || reader.is_code_comment(node) {
                attributes.push(node);
            } else if !is_list && node.is_named() && !is_comment(node) {
                attributes.push(node);
                reader.add_statement(&std::mem::take(&mut attributes));
            }
            is_list
        });
        reader.usage
    }

    pub fn get_size_bytes(&self) -> usize {
        let get_size = |it: &Statement| {
            size_of::<Statement>()
                + size_of_val(&it.defined_names[..])
                + size_of_val(&it.used_names[..])
                + size_of_val(&it.writes.variables[..])
                + size_of_val(&it.writes.escaping_names[..])
                + size_of_val(&it.writes.keys[..])
        };
        size_of::<Self>() + self.statements.iter().map(get_size).sum::<usize>()
    }
}

struct Reader<'a> {
    family: LanguageFamily,
    comments: CommentRules,
    /// A comment can contain C code.
    uses_cgo: bool,
    text: &'a str,
    /// Sorted by the offset of their names.
    items: Vec<OutlineItem>,
    usage: FileUsage,
}

impl Reader<'_> {
    /// `nodes` are the attributes of a statement, and the statement.
    fn add_statement(&mut self, nodes: &[Node]) {
        let Some(&node) = nodes.last() else { return };
        let inner = match node.kind() {
            "expression_statement" => node.named_child(0),
            _ => node.child_by_field_name("declaration").or(node.child_by_field_name("definition")),
        };
        let (inner, source) = (inner.unwrap_or(node), get_node_text(node, self.text));
        let kind = inner.kind();
        if is_in_list(TYPE_KINDS, kind) && !source.contains("enum") {
            return;
        }
        let mut statement = self.read_tokens(nodes);
        let first_index = self.items.partition_point(|it| it.name_range.start < node.start_byte());
        let items = self.items[first_index..].iter();
        let items = Vec::from_iter(items.take_while(|it| it.name_range.start < node.end_byte()));
        let min_depth = items.iter().map(|item| item.depth).min();
        let list_words = |field| {
            let source = inner.child_by_field_name(field).map(|it| get_node_text(it, self.text));
            Vec::from_iter(split_words(source.unwrap_or_default()))
        };
        let (type_parameters, trait_words) = (list_words("type_parameters"), list_words("trait"));
        let mut names = Vec::new();
        // The caller of an extension method names neither its trait nor its type.
        if !trait_words.is_empty() && !trait_words.iter().any(|it| is_in_list(COMMON_TRAITS, it)) {
            names.extend(items.iter().filter(|it| Some(it.depth) > min_depth).map(|it| &*it.name));
        }
        for item in items.iter().filter(|item| Some(item.depth) == min_depth) {
            statement.is_test |= item.is_test;
            match (item.is_group, &item.container) {
                (true, _) => names.extend(split_words(&item.name).filter(|it| {
                    (it.len() > 1 || !type_parameters.contains(it))
                        && !is_in_list(COMMON_TRAITS, it)
                })),
                (false, Some(receiver)) if kind == "method_declaration" => names.push(receiver),
                (false, _) => names.push(&item.name),
            }
        }
        let words = Vec::from_iter(split_words(source));
        match kind {
            "export_specifier" => names.extend(words.last()),
            "use_declaration" => {
                names.extend(words.windows(2).filter(|it| it[0] == "as").map(|it| it[1]))
            }
            // A macro can declare any name that it is given.
            "macro_invocation" => {
                names.extend(&words);
                statement.is_test = source.contains("test");
            }
            _ if words.starts_with(&["export", "default"]) => names.push("default"),
            _ => {}
        }
        if self.family == LanguageFamily::Python {
            let is_test_name = |name: &str| name.starts_with("test");
            statement.is_test = items.iter().any(|item| is_test_name(&item.name))
                || kind == "class_definition"
                    && source.lines().next().is_some_and(|it| it.contains("Test"));
            if names.contains(&"pytest_plugins") {
                self.usage.module_strings.extend(words.iter().copied().map(hash_name));
            }
        }
        let decorators = &self.text[node.start_byte()..inner.start_byte()];
        statement.state = classify_state(kind, decorators, source);
        statement.is_fixture = decorators.contains("fixture");
        statement.is_function = is_in_list(FUNCTION_KINDS, kind);
        let is_declaration = statement.is_function || is_in_list(DECLARATION_KINDS, kind);
        let is_hook = |name: &&str| match self.family {
            LanguageFamily::Go => matches!(*name, "init" | "TestMain" | "_"),
            _ => name.starts_with("pytest_") || is_in_list(SETUP_FUNCTIONS, name),
        };
        statement.runs_on_load |= !is_declaration || names.is_empty() || names.iter().any(is_hook);
        let is_main_block = kind == "if_statement"
            && words.starts_with(&["if", "__name__", "__main__"])
            && source.starts_with("if __name__ ==")
            && node.child_by_field_name("alternative").is_none();
        statement.runs_on_load &= self.family != LanguageFamily::Rust && !is_main_block;
        // The import graph carries a re-exported name.
        if node.child_by_field_name("source").is_some() {
            statement.used_names.clear();
        }
        statement.defined_names = names.into_iter().map(hash_name).collect();
        self.usage.statements.push(statement);
    }

    fn read_tokens(&mut self, nodes: &[Node]) -> Statement {
        let mut statement = Statement::default();
        let (mut hasher, mut header_hasher) = (DefaultHasher::new(), DefaultHasher::new());
        let (mut body_end, mut unused_end, mut annotation_end) = (0, 0, 0);
        let mut writes = WriteCollector::new(self.family, self.text);
        for &root in nodes {
            visit_nodes(root, |node, path| {
                if is_comment(node) && !self.is_code_comment(node) {
                    return false;
                }
                let (kind, source) = (node.kind(), get_node_text(node, self.text));
                if is_function_body(path) {
                    body_end = body_end.max(node.end_byte());
                }
                if is_in_list(IMPORT_KINDS, kind) || is_docstring(path) {
                    unused_end = unused_end.max(node.end_byte());
                }
                let is_header = node.start_byte() >= body_end;
                writes.visit_node(node, !is_header);
                if is_header && !statement.runs_on_load {
                    statement.runs_on_load = self.is_registration(node, path)
                        || node.start_byte() >= annotation_end && is_in_list(EVALUATED_KINDS, kind)
                        || kind == "call" && get_ancestor_kind(path, 1) != "decorator";
                }
                if matches!(kind, "type" | "decorator") || is_base_list(path) {
                    annotation_end = annotation_end.max(node.end_byte());
                }
                statement.imports_dynamically |= self.is_dynamic_import(node);
                statement.uses_file_scope |= self.family == LanguageFamily::Python
                    && kind == "identifier"
                    && source == "globals";
                // A string's text lies between its child nodes.
                let is_token = node.child_count() == 0 || kind == "string_content";
                let token = (node.kind_id(), path.len(), if is_token { source } else { "" });
                token.hash(&mut hasher);
                if is_header {
                    token.hash(&mut header_hasher);
                }
                // The import graph binds the result of `import()` to the name `import`.
                if is_token
                    && node.start_byte() >= unused_end
                    && (node.is_named() || kind == "import")
                {
                    statement.used_names.extend(split_words(source).map(hash_name));
                    statement.used_names.extend(hash_string_key(kind, source));
                    self.add_module_string(kind, source);
                }
                !is_token
            });
        }
        statement.used_names.sort_unstable();
        statement.used_names.dedup();
        statement.used_names.shrink_to_fit();
        statement.writes = writes.into_writes();
        Statement { hash: hasher.finish(), header_hash: header_hasher.finish(), ..statement }
    }

    fn add_module_string(&mut self, kind: &str, source: &str) {
        let module = source.split(':').next().unwrap_or_default();
        if kind == "string_content"
            && module.contains('.')
            && module.chars().all(|it| it == '.' || is_word_char(it))
        {
            let components = Vec::from_iter(module.split('.'));
            self.usage.string_roots.push(hash_name(components[0]));
            self.usage
                .module_strings
                .extend(components.windows(2).map(|it| hash_name(&it.join("."))));
        }
    }

    /// Whether `node` is a comment that changes the program.
    fn is_code_comment(&self, node: Node) -> bool {
        is_comment(node)
            && (self.uses_cgo || self.comments.is_directive(get_node_text(node, self.text)))
    }

    /// Whether `node` is a decorator or a Python base class that may record the declaration.
    fn is_registration(&self, node: Node, path: &[PathNode]) -> bool {
        let source = get_node_text(node, self.text);
        let is_base = node.is_named() && is_base_list(&path[..path.len() - 1]);
        if node.kind() != "decorator" && !is_base {
            return false;
        }
        let name = split_words(source.split(['(', '[']).next().unwrap_or_default()).last();
        // pytest applies such a fixture to tests that do not name its function.
        let is_implicit_fixture = name == Some("fixture")
            && split_words(source).any(|it| matches!(it, "autouse" | "name"));
        is_implicit_fixture || !name.is_some_and(|name| is_in_list(INERT_NAMES, name))
    }

    fn is_dynamic_import(&self, node: Node) -> bool {
        match (self.family, node.kind()) {
            (LanguageFamily::Python, "identifier") => {
                is_in_list(DYNAMIC_IMPORT_NAMES, get_node_text(node, self.text))
            }
            (LanguageFamily::Python, "call") => {
                let function = node.child_by_field_name("function");
                function.is_some_and(|it| matches!(get_node_text(it, self.text), "exec" | "eval"))
            }
            (LanguageFamily::JavaScript, "new_expression") => {
                let class = node.child_by_field_name("constructor");
                class.is_some_and(|it| get_node_text(it, self.text).ends_with("Worker"))
            }
            (LanguageFamily::JavaScript, "call_expression") => {
                let function = node.child_by_field_name("function");
                let argument =
                    node.child_by_field_name("arguments").and_then(|it| it.named_child(0));
                match function.map_or("", |function| get_node_text(function, self.text)) {
                    "import" | "require" => argument.is_none_or(|it| it.kind() != "string"),
                    "import.meta.glob" | "require.context" => true,
                    "vi.importActual" | "jest.requireActual" => true,
                    name => name.ends_with("createRequire"),
                }
            }
            _ => false,
        }
    }
}

fn classify_state(kind: &str, decorators: &str, source: &str) -> DeclaredState {
    let is_mutable_static = matches!(kind, "static_item" | "macro_invocation")
        && source.contains("static ")
        && MUTABLE_STATIC_MARKERS.iter().any(|marker| source.contains(marker));
    let is_shared_fixture = decorators.contains("fixture") && decorators.contains("scope");
    let is_cached = split_words(decorators).any(|it| matches!(it, "cache" | "lru_cache"));
    if is_mutable_static || is_shared_fixture || is_cached {
        DeclaredState::Resource
    } else if is_in_list(VARIABLE_KINDS, kind) {
        let value = source.split_once('=').map_or("", |(_, value)| value.trim_start());
        let is_immutable = kind.starts_with("class")
            || !source.contains(['(', '[', '{'])
            || !kind.ends_with("_statement")
                && IMMUTABLE_VALUE_PREFIXES.iter().any(|it| value.starts_with(it));
        if is_immutable { DeclaredState::Variable } else { DeclaredState::Object }
    } else {
        DeclaredState::None
    }
}

fn is_base_list(path: &[PathNode]) -> bool {
    get_ancestor_kind(path, 0) == "argument_list"
        && get_ancestor_kind(path, 1) == "class_definition"
}

/// Whether the last node of `path` runs only when its function is called.
fn is_function_body(path: &[PathNode]) -> bool {
    let [.., parent, PathNode { node, .. }] = path else { return false };
    let parent_kind = parent.node.kind();
    let is_function = ["func", "method", "lambda"].iter().any(|word| parent_kind.contains(word));
    is_function && parent.node.child_by_field_name("body") == Some(*node)
}

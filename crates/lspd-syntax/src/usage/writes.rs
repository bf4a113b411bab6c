//! The state outside a statement that it modifies: variables, environment variables and files.

use super::is_in_list;
use crate::{
    module_summary::{NameHash, hash_name, sort_names},
    occurrences::LanguageFamily,
    tree::{get_node_text, visit_nodes},
};
use lspd_base::text::split_words;
use std::collections::HashSet;
use tree_sitter::Node;

/// The first word of the name of a method that leaves its receiver as it is. Any other may modify it.
const READING_VERBS: &str = "contains copy count decode encode endswith entries exec find findall \
    format fullmatch get has includes index is items join keys len length lower match search size \
    split startswith test to upper values";
/// Functions that modify the variable in their first argument.
const WRITING_FUNCTIONS: &str = "setattr assign delete";
const ENVIRONMENT_WRITERS: &str = "putenv unsetenv Setenv Unsetenv set_var remove_var";
const ENVIRONMENT_READERS: &str = "getenv Getenv LookupEnv var var_os";
/// Functions that modify a file or a database. Any test can read those, under a computed name too.
const STORAGE_FUNCTIONS: &str = "Create Exec ExecContext Mkdir MkdirAll OpenFile Remove RemoveAll \
    Rename Save WriteFile appendFile appendFileSync bulk_create commit connect copyFile copyFileSync \
    copyfile copytree create create_dir create_dir_all execute executemany executescript makedirs mkdir \
    mkdirSync query remove_dir_all remove_file rename renameSync rm rmSync rmdir rmtree save touch \
    unlink unlinkSync writeFile writeFileSync write_bytes write_text";
/// Calls of the same kind, whose last name alone is too common.
const STORAGE_CALL_PREFIXES: [&str; 5] =
    ["shutil.", "os.remove", "os.replace", "fs::write", "std::fs::write"];
/// Objects whose members every module can read without an import of the project.
const GLOBAL_OBJECTS: &str = "environ env globalThis global window builtins";

#[derive(Debug, Default)]
pub struct Writes {
    /// Names that are not local to the statement.
    pub variables: Vec<NameHash>,
    /// The names that it passes or assigns as a whole, so that other code may modify their values.
    pub escaping_names: Vec<NameHash>,
    /// The names of environment variables, and of members of the global object.
    pub keys: Vec<NameHash>,
    /// It reads one of those under a computed name.
    pub reads_computed_key: bool,
    /// It modifies a file, a database or a computed key, whose readers are not known.
    pub has_unknown_target: bool,
}

pub(super) struct WriteCollector<'a> {
    family: LanguageFamily,
    text: &'a str,
    local_names: HashSet<&'a str>,
    /// The names in Python's `global` statements.
    global_names: HashSet<&'a str>,
    /// Each modified expression, such as `a.b[c]`, as its words before the subscript.
    targets: Vec<Vec<&'a str>>,
    escaping_names: Vec<&'a str>,
    writes: Writes,
}

/// The hash of a string token that can be the name of an environment variable.
pub(super) fn hash_string_key(kind: &str, source: &str) -> Option<NameHash> {
    let is_string = kind.ends_with("_content") || kind == "string_fragment";
    (is_string && !source.contains(char::is_whitespace)).then(|| hash_name(source))
}

impl<'a> WriteCollector<'a> {
    pub fn new(family: LanguageFamily, text: &'a str) -> Self {
        let (local_names, global_names, targets, escaping_names, writes) = Default::default();
        Self { family, text, local_names, global_names, targets, escaping_names, writes }
    }

    pub fn visit_node(&mut self, node: Node, is_in_function: bool) {
        let get_field = |name| node.child_by_field_name(name);
        let value = get_field("right").filter(|_| {
            node.kind().starts_with("assignment") || node.kind() == "short_var_declaration"
        });
        let value = value.or(get_field("value")
            .filter(|_| matches!(node.kind(), "variable_declarator" | "keyword_argument")));
        self.add_escaping_names(value);
        match node.kind() {
            "parameters" | "formal_parameters" | "parameter_list" => {
                for parameter in node.named_children(&mut node.walk()) {
                    self.local_names.extend(split_words(self.get_text(parameter)).next());
                }
            }
            "variable_declarator" | "var_spec" | "short_var_declaration" | "for_statement"
                if is_in_function =>
            {
                let names = get_field("name").or(get_field("left")).map(|it| self.get_text(it));
                self.local_names.extend(split_words(names.unwrap_or_default()));
            }
            "global_statement" => self.global_names.extend(split_words(self.get_text(node))),
            "assignment"
            | "augmented_assignment"
            | "assignment_expression"
            | "augmented_assignment_expression"
            | "assignment_statement"
            | "update_expression"
            | "inc_statement"
            | "dec_statement"
            | "delete_statement" => self.add_assignment(node.named_child(0)),
            "unary_expression" if self.get_text(node).starts_with("delete") => {
                self.add_assignment(node.named_child(0))
            }
            "subscript" | "subscript_expression" | "index_expression" => {
                let is_global = node.named_child(0).is_some_and(|it| self.is_global_object(it));
                self.writes.reads_computed_key |=
                    is_global && !self.is_literal(node.named_child(1));
            }
            "call" | "call_expression" => self.add_call(node),
            _ => {}
        }
    }

    pub fn into_writes(self) -> Writes {
        let is_shared =
            |name: &&str| self.global_names.contains(name) || !self.local_names.contains(name);
        let targets = self.targets.iter().filter(|words| words.first().is_some_and(is_shared));
        let variables = sort_names(targets.flatten().copied().map(hash_name).collect());
        let escaping_names = self.escaping_names.iter().copied().filter(is_shared);
        Writes {
            variables,
            escaping_names: sort_names(escaping_names.map(hash_name).collect()),
            ..self.writes
        }
    }

    fn get_text(&self, node: Node) -> &'a str {
        get_node_text(node, self.text)
    }

    fn add_assignment(&mut self, left: Option<Node>) {
        let Some(left) = left else { return };
        let targets = match left.kind().ends_with("_list") {
            true => Vec::from_iter(left.named_children(&mut left.walk())),
            false => vec![left],
        };
        for target in targets {
            if self.family == LanguageFamily::Python && target.kind() == "identifier" {
                self.local_names.insert(self.get_text(target));
            }
            let words = self.add_target(target);
            if let Some(index) = words.iter().position(|it| is_in_list(GLOBAL_OBJECTS, it)) {
                match words.get(index + 1) {
                    Some(member) => self.writes.keys.push(hash_name(member)),
                    None if target.kind() != "identifier" => self.add_key(target.named_child(1)),
                    None => {}
                }
            }
        }
    }

    fn add_call(&mut self, call: Node) {
        let Some(function) = call.child_by_field_name("function") else { return };
        let member = function.named_children(&mut function.walk()).last().unwrap_or(function);
        let name = self.get_text(member);
        let arguments = call.child_by_field_name("arguments");
        let get_argument = |index| arguments.and_then(|it| it.named_child(index));
        let opens_for_writing = name == "open"
            && get_argument(1).is_some_and(|it| self.get_text(it).contains(['w', 'a', 'x', '+']));
        let verb_end = name.char_indices().skip(1).find(|(_, it)| !it.is_lowercase());
        let verb = name[..verb_end.map_or(name.len(), |(index, _)| index)].to_lowercase();
        let is_reading = is_in_list(READING_VERBS, &verb);
        let receiver = function.named_child(0).filter(|receiver| *receiver != member);
        let is_on_global = receiver.is_some_and(|it| self.is_global_object(it));
        self.writes.has_unknown_target |= opens_for_writing
            || is_in_list(STORAGE_FUNCTIONS, name)
            || STORAGE_CALL_PREFIXES.iter().any(|it| self.get_text(function).starts_with(it));
        if is_in_list(ENVIRONMENT_READERS, name) || is_on_global && is_reading {
            self.writes.reads_computed_key |= !self.is_literal(get_argument(0));
        } else if is_in_list(ENVIRONMENT_WRITERS, name) || is_on_global {
            self.add_key(get_argument(0));
        }
        if is_reading {
            return;
        }
        let written = get_argument(0).filter(|_| is_in_list(WRITING_FUNCTIONS, name));
        written.into_iter().chain(receiver).for_each(|target| _ = self.add_target(target));
        if let Some(arguments) = arguments {
            self.add_escaping_names(arguments.named_children(&mut arguments.walk()));
        }
    }

    fn add_escaping_names<'t>(&mut self, values: impl IntoIterator<Item = Node<'t>>) {
        for value in values.into_iter().filter(|it| it.kind() == "identifier") {
            self.escaping_names.push(self.get_text(value));
        }
    }

    fn is_global_object(&self, node: Node) -> bool {
        self.get_text(node)
            .rsplit(['.', ':'])
            .next()
            .is_some_and(|it| is_in_list(GLOBAL_OBJECTS, it))
    }

    fn is_literal(&self, node: Option<Node>) -> bool {
        node.is_some_and(|node| {
            node.kind().contains("string") && !self.get_text(node).contains('{')
        })
    }

    fn add_target(&mut self, target: Node) -> Vec<&'a str> {
        let path = self.get_text(target).split(['[', '(', '{', '"', '\'', '`']).next();
        let words = Vec::from_iter(split_words(path.unwrap_or_default()));
        self.targets.push(words.clone());
        words
    }

    /// Records the write of the environment variable or global that `key` names.
    fn add_key(&mut self, key: Option<Node>) {
        match key.filter(|_| self.is_literal(key)) {
            Some(literal) => visit_nodes(literal, |node, _| {
                self.writes
                    .keys
                    .extend(hash_string_key(node.kind(), get_node_text(node, self.text)));
                true
            }),
            None => self.writes.has_unknown_target = true,
        }
    }
}

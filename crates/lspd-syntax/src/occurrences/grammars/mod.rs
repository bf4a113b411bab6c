//! The rules of each language, as data. `pattern.rs` describes their syntax.

mod c;
mod comments;
mod csharp;
mod go;
mod java;
mod php;
mod python;
mod ruby;
mod rust;
mod typescript;

pub(crate) use comments::CommentRules;

use super::{
    DeclarationKind, Language, Role,
    pattern::{Compiler, Pattern},
};
use std::sync::OnceLock;

/// What a rule says about the node that it matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    /// All words in the node have this role.
    Region(Role),
    /// The node is code inside a region, such as an interpolation.
    Code,
    /// The node is unparsed code, whose words are classified by the adjacent tokens.
    Tokens,
    /// The token has this role.
    Mark(Role),
    Call,
    Supertype,
    /// The token is a declared name. A function, variable or type becomes a member or a local
    /// according to its container.
    Declare(DeclarationKind),
    /// As `Declare`, for a name that is visible outside of a function that contains it.
    DeclareGlobal(DeclarationKind),
    /// Declares a type that is not the container of the declarations in its range.
    Alias,
    /// Declares a local, unless the name is capitalized and so refers to a constant or variant.
    Binding,
    /// The node names a container without declaring it, as in Rust's `impl`.
    Scope(DeclarationKind),
    /// The node is an anonymous function.
    Closure,
    /// The token names a value that contains an anonymous function. No rule has this action.
    Holder,
    /// The token qualifies the declaration with the same range, as a Go receiver type does.
    Container,
    /// Assignments to this name in the enclosing function are not local.
    Global,
    /// The token is an attribute that a method assigns, and so a field in the outline of its class.
    InstanceField,
}

struct RuleSet {
    /// Each name is replaced in the patterns by its expansion.
    macros: &'static [(&'static str, &'static str)],
    rules: &'static [(Action, &'static str)],
    /// Nodes with children that count as one token.
    token_kinds: &'static [&'static str],
    /// Strings that may contain code when they are passed to a macro.
    format_string_kinds: &'static [&'static str],
    /// Prefixes that are not part of a declared name.
    sigils: &'static [char],
    comments: CommentRules,
}

impl RuleSet {
    const EMPTY: Self = Self {
        macros: &[],
        rules: &[],
        token_kinds: &[],
        format_string_kinds: &[],
        sigils: &[],
        comments: CommentRules::EMPTY,
    };
}

pub(crate) struct Grammar {
    pub language: tree_sitter::Language,
    pub token_kinds: Vec<u16>,
    pub format_string_kinds: Vec<u16>,
    pub sigils: &'static [char],
    pub comments: CommentRules,
    /// The kinds and fields in the rules that this grammar lacks.
    #[cfg(test)]
    pub unknown_names: Vec<String>,
    rules: Vec<(Pattern, Action)>,
    /// Indexes into `rules`, by the kind of the node that they match.
    rules_by_kind: Vec<Vec<usize>>,
    /// Indexes of the rules for any token, by the kind of its parent.
    rules_by_parent_kind: Vec<Vec<usize>>,
}

pub(crate) fn get_grammar(language: Language) -> Option<&'static Grammar> {
    static GRAMMARS: [OnceLock<Grammar>; Language::Notebook as usize] =
        [const { OnceLock::new() }; _];
    let (parser, rules) = match language {
        Language::Python => (tree_sitter_python::LANGUAGE, &python::RULES),
        Language::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, &typescript::RULES),
        Language::JavaScript | Language::Tsx => {
            (tree_sitter_typescript::LANGUAGE_TSX, &typescript::RULES)
        }
        Language::Rust => (tree_sitter_rust::LANGUAGE, &rust::RULES),
        Language::Go => (tree_sitter_go::LANGUAGE, &go::RULES),
        Language::C => (tree_sitter_c::LANGUAGE, &c::RULES),
        Language::Cpp => (tree_sitter_cpp::LANGUAGE, &c::RULES),
        Language::Java => (tree_sitter_java::LANGUAGE, &java::RULES),
        Language::CSharp => (tree_sitter_c_sharp::LANGUAGE, &csharp::RULES),
        Language::Ruby => (tree_sitter_ruby::LANGUAGE, &ruby::RULES),
        Language::Php => (tree_sitter_php::LANGUAGE_PHP, &php::RULES),
        _ => return None,
    };
    Some(GRAMMARS[language as usize].get_or_init(|| Grammar::compile(parser.into(), rules)))
}

pub(crate) fn get_comment_rules(language: Language) -> CommentRules {
    get_grammar(language).map_or(CommentRules::EMPTY, |grammar| grammar.comments)
}

impl Grammar {
    fn compile(language: tree_sitter::Language, rule_set: &RuleSet) -> Self {
        let mut compiler = Compiler { language: &language, unknown_names: Vec::new() };
        let mut rules = Vec::new();
        let mut rules_by_kind = vec![Vec::new(); language.node_kind_count()];
        let mut rules_by_parent_kind = rules_by_kind.clone();
        for (index, (action, source)) in rule_set.rules.iter().enumerate() {
            let expand = |source: String, (name, body): &(&str, &str)| source.replace(name, body);
            let source = rule_set.macros.iter().fold((*source).to_owned(), expand);
            let pattern = compiler.compile_pattern(&source);
            let (table, kinds) = match &pattern.kinds {
                Some(kinds) => (&mut rules_by_kind, kinds.clone()),
                None => (&mut rules_by_parent_kind, pattern.list_parent_kinds().collect()),
            };
            for kind in kinds {
                table[usize::from(kind)].push(index);
                table[usize::from(kind)].dedup();
            }
            rules.push((pattern, *action));
        }
        let resolve_kinds = |names: &[&str]| -> Vec<_> {
            names.iter().map(|name| language.id_for_node_kind(name, true)).collect()
        };
        Self {
            token_kinds: resolve_kinds(rule_set.token_kinds),
            format_string_kinds: resolve_kinds(rule_set.format_string_kinds),
            sigils: rule_set.sigils,
            comments: rule_set.comments,
            #[cfg(test)]
            unknown_names: compiler.unknown_names,
            language,
            rules,
            rules_by_kind,
            rules_by_parent_kind,
        }
    }

    pub fn parse(&self, text: &str) -> Option<tree_sitter::Tree> {
        crate::shared_parse::parse_text(&self.language, text)
    }

    /// The rules that name `kind`, then those for any token below `token_parent`.
    pub fn list_rules(
        &self,
        kind: u16,
        token_parent: Option<u16>,
    ) -> impl Iterator<Item = &(Pattern, Action)> {
        let for_token = token_parent.and_then(|kind| self.rules_by_parent_kind.get(kind as usize));
        let indexes = self.rules_by_kind.get(kind as usize).into_iter().chain(for_token).flatten();
        indexes.map(|index| &self.rules[*index])
    }
}

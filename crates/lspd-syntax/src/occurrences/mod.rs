//! Finds the occurrences of a name in a file, and classifies each as code or text.
//!
//! An occurrence that may be code is never classified as [`Role::Text`].

mod declarations;
mod embedded;
pub(crate) mod grammars;
mod holders;
mod language;
pub(crate) mod pattern;
mod runs;
#[cfg(test)]
mod tests;
mod walk;
mod words;

pub use language::{Language, LanguageFamily};
pub use words::find_word_offsets;
pub(crate) use words::mask_separators;

use declarations::DeclarationTable;
use runs::Runs;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Occurrence {
    pub role: Role,
    /// The callee of a call, `new`, decorator, JSX tag or macro call.
    pub is_call: bool,
    /// The base name in a bases, `extends`, `implements` or `impl Trait for` clause.
    pub is_supertype: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A comment, string, keyword or markup, or a notebook's content outside its code cells.
    Text,
    /// Inside the string that names an imported module or an included file.
    ModulePath,
    /// Any name in an import, `use` or export list, including module segments.
    Import,
    /// The name that a [`Declaration`] declares.
    Declaration,
    /// A bare identifier.
    Name,
    /// After `.`, `?.` or `->`.
    Member,
    /// After `::`.
    Path,
    /// A keyword argument, a JSX attribute, or a key in a literal or pattern.
    Key,
    /// `{ name }` in an object or struct literal.
    Shorthand,
    /// `{ name }` in a destructuring or struct pattern.
    PatternShorthand,
    /// `module.exports = { name }`.
    ExportShorthand,
    /// The key in `module.exports = { name: value }`.
    ExportKey,
    /// Code that no grammar describes: macro bodies, syntax errors and templates.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration {
    /// Excludes a sigil: `#`, `@` or PHP's `$`.
    pub name_range: Range<usize>,
    pub range: Range<usize>,
    /// The names of its containers and its own, joined by `.`.
    pub qualified_name: String,
    pub kind: DeclarationKind,
    /// For a type, the offset of the last name segment of each base.
    pub supertype_offsets: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum DeclarationKind {
    Function,
    Method,
    /// Also an enum member, a class attribute or an interface's property.
    Field,
    Type,
    /// At module level.
    Variable,
    Module,
    Parameter,
    /// Declared inside a function body, and not a member of a local type.
    Local,
}

/// The result of one parse of a file, for any searched name.
#[derive(Debug, Default)]
pub struct FileSyntax {
    runs: Runs,
    declarations: DeclarationTable,
}

impl From<Role> for Occurrence {
    fn from(role: Role) -> Self {
        Self { role, is_call: false, is_supertype: false }
    }
}

impl FileSyntax {
    pub fn parse(language: Language, text: &str) -> Self {
        let text = &*crate::tree::normalize_line_breaks(text);
        let mut syntax = match (language, grammars::get_grammar(language)) {
            (_, Some(grammar)) => walk::analyze_source(grammar, text),
            (Language::Notebook, _) => embedded::analyze_notebook(text).unwrap_or_default(),
            (Language::Component, _) => embedded::analyze_markup(text, Role::Unknown),
            (Language::Html, _) => embedded::analyze_markup(text, Role::Text),
            _ => Self::default(),
        };
        syntax.runs.shrink_to_fit();
        syntax.declarations.shrink_to_fit();
        syntax
    }

    /// `offset` is the start of a word.
    pub fn classify(&self, offset: usize) -> Occurrence {
        self.runs.get_occurrence(offset)
    }

    /// The declaration whose name starts at `offset`.
    pub fn get_declaration(&self, offset: usize) -> Option<&Declaration> {
        self.declarations.get_by_name_offset(offset)
    }

    /// The innermost named function around `offset` whose own name is not at `offset`. A function
    /// that is assigned to a member or key counts, but is not one of [`Self::declarations`].
    pub fn find_enclosing_function(&self, offset: usize) -> Option<&Declaration> {
        self.declarations.find_enclosing_function(offset)
    }

    /// Each variable or property whose value contains an anonymous function, with the range of that
    /// function. Sorted by that range.
    pub fn holders(&self) -> &[Declaration] {
        self.declarations.get_holders()
    }

    /// Those of [`Self::holders`] whose name or default export is at `offset` in `text`, or whose
    /// function starts or has its own name there.
    pub fn find_holders(&self, text: &str, offset: usize) -> Vec<&Declaration> {
        let is_header = |it: &str| {
            it.is_empty()
                || it.trim_end_matches([' ', '*']).ends_with("function") && !it.contains('(')
        };
        let is_at = |it: &&Declaration| {
            matches!(text.get(offset..it.name_range.start), Some("" | "export "))
                || it.range.contains(&offset)
                    && text.get(it.range.start..offset).is_some_and(is_header)
        };
        self.holders().iter().filter(is_at).collect()
    }

    /// The innermost class, struct, trait, `impl` or interface around `offset`. An `impl` is named
    /// by its self type, and is not one of [`Self::declarations`].
    pub fn find_enclosing_type(&self, offset: usize) -> Option<&Declaration> {
        self.declarations.find_enclosing_type(offset)
    }

    /// Sorted by the offset of their names.
    pub fn declarations(&self) -> &[Declaration] {
        self.declarations.as_slice()
    }

    pub fn get_size_bytes(&self) -> usize {
        size_of::<Self>() + self.runs.get_size_bytes() + self.declarations.get_size_bytes()
    }

    /// Appends the analysis of an embedded source. `map_offset` converts its offsets to `text`'s.
    fn append(&mut self, text: &str, embedded: Self, map_offset: impl Fn(usize) -> usize) {
        for (start, occurrence) in embedded.runs.iter() {
            self.runs.push(text, map_offset(start), occurrence);
        }
        self.declarations.append(embedded.declarations, map_offset);
    }
}

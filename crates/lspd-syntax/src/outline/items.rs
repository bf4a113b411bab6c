//! A file's outline from its grammar. It does not depend on the path, so it is cached by content.

use super::{OutlineNode, collect::collect_sites, nesting::nest_sites};
use crate::{
    occurrences::Language,
    tree::{normalize_line_breaks, parse_tree},
};
use lspd_api::{Symbol, SymbolKind};
use lspd_base::text::Text;
use std::{ops::Range, path::Path};
use tree_sitter::Tree;

#[derive(Debug, Default)]
pub struct SyntaxOutline {
    /// Each parent precedes its children, and siblings are in source order. Variables inside
    /// functions are omitted.
    pub items: Vec<OutlineItem>,
    /// The offset of the first code that could not be outlined: a syntax error, or declarations
    /// that are nested too deeply.
    pub error_offset: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct OutlineItem {
    pub name: String,
    pub container: Option<String>,
    pub kind: SymbolKind,
    pub signature: String,
    pub depth: u32,
    /// Excludes a sigil.
    pub name_range: Range<usize>,
    /// The declaration with its modifiers, without `leading_parts`.
    pub range: Range<usize>,
    pub leading_parts: Vec<LeadingPart>,
    /// `range` ends with a `,` or `;` that belongs to the enclosing list.
    pub has_separator: bool,
    /// It is inside a function.
    pub is_nested: bool,
    /// Rust's `impl`.
    pub is_group: bool,
    /// A prototype or an overload's signature, whose definition is another item.
    pub is_prototype: bool,
    /// Its statement also declares other names.
    pub shares_statement: bool,
    /// A Rust item that is compiled only for tests.
    pub is_test: bool,
    pub has_error: bool,
}

/// A comment or an attribute that belongs to the declaration after it.
#[derive(Debug, Clone)]
pub struct LeadingPart {
    pub range: Range<usize>,
    /// A decorator, annotation or attribute.
    pub is_attribute: bool,
}

impl SyntaxOutline {
    /// It is empty for a language without a grammar.
    pub fn parse(language: Language, text: &str) -> Self {
        let tree = parse_tree(language, text);
        tree.map(|tree| Self::from_tree(language, &tree, text)).unwrap_or_default()
    }

    pub(crate) fn from_tree(language: Language, tree: &Tree, text: &str) -> Self {
        let text = &*normalize_line_breaks(text);
        nest_sites(language, text, collect_sites(language, tree, text))
    }

    pub fn get_size_bytes(&self) -> usize {
        let get_size = |item: &OutlineItem| {
            size_of::<OutlineItem>()
                + item.name.len()
                + item.container.as_ref().map_or(0, String::len)
                + item.signature.len()
                + size_of_val(&item.leading_parts[..])
        };
        size_of::<Self>() + self.items.iter().map(get_size).sum::<usize>()
    }
}

impl OutlineItem {
    /// The range with the doc comment and the attributes.
    pub fn get_full_range(&self) -> Range<usize> {
        self.leading_parts.first().map_or(self.range.start, |part| part.range.start)..self.range.end
    }

    pub fn to_symbol(&self, path: &Path, text: &Text) -> Symbol {
        Symbol {
            span: text.to_source_span(path, &(self.name_range.start..self.range.end)),
            name: self.name.clone(),
            kind: self.kind,
            container: self.container.clone(),
            start_line: text.get_line_number(self.get_full_range().start),
            depth: self.depth,
            signature: Some(self.signature.clone()),
        }
    }

    pub fn to_node(&self, path: &Path, text: &Text) -> OutlineNode {
        OutlineNode {
            symbol: self.to_symbol(path, text),
            range: self.get_full_range(),
            name_offset: self.name_range.start,
            is_local: false,
            is_group: self.is_group,
        }
    }
}

//! The symbols that a file declares.

mod collect;
mod filter;
mod items;
mod kinds;
mod nesting;
#[cfg(test)]
mod tests;

pub use filter::may_declare;
pub use items::{LeadingPart, OutlineItem, SyntaxOutline};

use lspd_api::{Symbol, SymbolKind};
use std::ops::Range;

/// In source order, each parent before its children.
#[derive(Debug, Default)]
pub struct Outline(pub Vec<OutlineNode>);

#[derive(Debug, Clone)]
pub struct OutlineNode {
    pub symbol: Symbol,
    pub range: Range<usize>,
    /// The offset of its name.
    pub name_offset: usize,
    /// A variable within a function.
    pub is_local: bool,
    /// It only groups the members of a type that is declared elsewhere, as Rust's `impl` does.
    pub is_group: bool,
}

impl Outline {
    /// The innermost function that contains `offset`, unless `offset` is that function's name.
    pub fn find_enclosing(&self, offset: usize) -> Option<&OutlineNode> {
        let contains_offset =
            |node: &&OutlineNode| node.range.contains(&offset) && node.name_offset != offset;
        self.0
            .iter()
            .rev()
            .filter(contains_offset)
            .find(|node| is_callable(node.symbol.kind) && !node.is_local)
    }

    /// The symbol whose name is at `offset`, or else the innermost one that contains it.
    pub fn find_at(&self, offset: usize) -> Option<&OutlineNode> {
        let named = self.0.iter().find(|node| {
            !node.is_group
                && (node.name_offset..=node.name_offset + node.symbol.name.len()).contains(&offset)
        });
        named.or_else(|| self.0.iter().rev().find(|node| node.range.contains(&offset)))
    }
}

impl OutlineNode {
    /// Whether the dotted name `parts` matches. Its leading parts may be the file's module path.
    pub fn is_named(&self, parts: &[&str]) -> bool {
        if self.is_group
            || parts.last().is_none_or(|last| *last != self.symbol.name.trim_start_matches('#'))
                && parts.last() != Some(&self.symbol.name.as_str())
        {
            return false;
        }
        let mut expected = parts.iter().rev().skip(1);
        let containers = self.symbol.container.iter().flat_map(|container| container.rsplit('.'));
        let path = self.symbol.span.path.with_extension("");
        let mut modules = path.iter().rev();
        containers.zip(expected.by_ref()).all(|(container, expected)| container == *expected)
            && expected
                .all(|expected| *expected == "crate" || modules.any(|module| module == *expected))
    }
}

pub fn is_callable(kind: SymbolKind) -> bool {
    matches!(kind, SymbolKind::Function | SymbolKind::Method | SymbolKind::Constructor)
}

pub fn is_type(kind: SymbolKind) -> bool {
    use SymbolKind::*;
    matches!(kind, Class | Struct | Enum | Interface | Type)
}

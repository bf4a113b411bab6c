//! Refuses an edit that parses, but that joins its text with the code after it.

use super::{SymbolEdit, SymbolEditor, excerpt::Excerpt};
use crate::{
    occurrences::{Language, LanguageFamily},
    outline::OutlineItem,
    tree::{is_comment, parse_tree, visit_nodes},
};

impl SymbolEditor<'_> {
    /// `result` has the text after `edit`, and `items` are its declarations.
    pub(super) fn ensure_separate(
        &self,
        edit: &SymbolEdit,
        result: &Excerpt,
        items: &[OutlineItem],
    ) -> Result<(), String> {
        let mut new_end = 0;
        let mut old_end = 0;
        for (range, code) in &edit.replacements {
            new_end += range.start.saturating_sub(old_end) + code.len();
            old_end = range.end;
        }
        let end = new_end - result.offset;
        let old_items = self
            .outline
            .items
            .iter()
            .filter(|it| it.get_full_range().start <= old_end && old_end < it.range.end);
        let containers = Vec::from_iter(old_items.map(|it| &it.name));
        let is_joined = |it: &&OutlineItem| {
            it.get_full_range().start < end && end < it.range.end && !containers.contains(&&it.name)
        };
        // In Go, the only declaration that remains in a group takes over its parentheses.
        if self.language != Language::Go
            && let Some(item) = items.iter().find(is_joined)
        {
            return Err(format!("the edit would join `{}` with the code next to it", item.name));
        }
        if self.is_in_comment(&result.text, end) {
            return Err("the new text has a comment that is not closed".into());
        }
        if self.language.get_family() == LanguageFamily::JavaScript
            && continues_expression(&result.text, end)
        {
            return Err("the next statement would continue the one before it; add a `;`".into());
        }
        Ok(())
    }

    fn is_in_comment(&self, text: &str, offset: usize) -> bool {
        let mut is_found = false;
        if let Some(tree) = parse_tree(self.language, text) {
            visit_nodes(tree.root_node(), |node, _| {
                let is_inside = node.start_byte() < offset && offset < node.end_byte();
                is_found |= is_inside
                    && is_comment(node)
                    && text[offset..node.end_byte()].trim_end().contains('\n');
                is_inside
            });
        }
        is_found
    }
}

/// JavaScript inserts no semicolon before a line that starts with a bracket or a template.
fn continues_expression(text: &str, offset: usize) -> bool {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//");
    let previous = text[..offset].rsplit(['\n', '\r']).map(str::trim).find(is_code);
    let next = text[offset..].split(['\n', '\r']).map(str::trim).find(is_code);
    next.is_some_and(|line| line.starts_with(['[', '(', '`']))
        && previous
            .is_some_and(|line| !line.ends_with([';', ',', '{', '}']) && !line.ends_with("*/"))
}

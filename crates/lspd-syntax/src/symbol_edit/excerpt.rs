//! Parses the result of an edit without the declarations that are far from it, so that the cost
//! follows the edit and not the file.

use super::{SymbolEdit, SymbolEditor, syntax_errors::list_error_offsets};
use crate::outline::OutlineItem;
use std::ops::Range;

/// The edited text, or a part of it that has no syntax errors.
pub(super) struct Excerpt {
    pub text: String,
    /// The number of bytes that it omits before the end of the edit.
    pub offset: usize,
}

impl SymbolEditor<'_> {
    /// `None` if only the whole text can show whether `edit` adds a syntax error.
    pub(super) fn build_excerpt(&self, edit: &SymbolEdit) -> Option<Excerpt> {
        let edited = edit.replacements.first()?.0.start..edit.replacements.last()?.0.end;
        let omitted = self.list_distant_ranges(&edited);
        // The comment that a `/*` opens could end in an omitted declaration.
        let has_open_comment = |code: &str| code.rfind("/*") > code.rfind("*/");
        if omitted.is_empty()
            || self.outline.error_offset.is_some()
            || edit.replacements.iter().any(|(_, code)| has_open_comment(code))
        {
            return None;
        }
        let offset = omitted.iter().filter(|it| it.end <= edited.start).map(Range::len).sum();
        let mut replacements = edit.replacements.clone();
        replacements.extend(omitted.into_iter().map(|range| (range, String::new())));
        replacements.sort_by_key(|(range, _)| range.start);
        let text = SymbolEdit { replacements, ..SymbolEdit::default() }.apply(self.text);
        list_error_offsets(self.language, &text).is_empty().then_some(Excerpt { text, offset })
    }

    /// The declarations that directly follow a sibling, so that no block is left empty, except for
    /// the neighbours of `edited`. Sorted and disjoint.
    fn list_distant_ranges(&self, edited: &Range<usize>) -> Vec<Range<usize>> {
        let ranges = || self.outline.items.iter().map(OutlineItem::get_full_range);
        let start = ranges().map(|it| it.end).filter(|end| *end <= edited.start).max();
        let end = ranges().map(|it| it.start).filter(|start| *start >= edited.end).min();
        let (start, end) = (start.unwrap_or(edited.start), end.unwrap_or(edited.end));
        let (mut distant, mut sibling_ends) = (Vec::<Range<usize>>::new(), Vec::new());
        for item in &self.outline.items {
            let (range, depth) = (item.get_full_range(), item.depth as usize);
            sibling_ends.resize(depth + 1, None);
            let gap = sibling_ends[depth]
                .replace(range.end)
                .and_then(|it| self.text.get(it..range.start));
            if gap.is_some_and(|gap| gap.trim_start().is_empty())
                && !item.shares_statement
                && let Ok(lines) = self.get_line_range(item)
                && (lines.end < start || lines.start > end)
                && distant.last().is_none_or(|last| last.end <= lines.start)
            {
                distant.push(lines);
            }
        }
        distant
    }
}

impl Excerpt {
    /// Those of its `items` that are in the new text of `edit`, with their offsets in the edited text.
    pub fn select_new_items(
        &self,
        edit: &SymbolEdit,
        mut items: Vec<OutlineItem>,
    ) -> Vec<OutlineItem> {
        let ((start, end), offset) = (edit.get_new_range(), self.offset);
        items.retain(|item| (start..end).contains(&(item.range.start + offset)));
        for item in &mut items {
            let parts = item.leading_parts.iter_mut().map(|part| &mut part.range);
            for range in parts.chain([&mut item.range, &mut item.name_range]) {
                *range = range.start + offset..range.end + offset;
            }
        }
        items
    }
}

//! Replaces, inserts and deletes declarations in a text. An error is the reason for a refusal.

mod boundary;
mod docstring;
mod excerpt;
mod go_constants;
mod indentation;
mod syntax_errors;
#[cfg(test)]
mod tests;

use crate::{
    occurrences::{Language, LanguageFamily, grammars::get_comment_rules},
    outline::{OutlineItem, SyntaxOutline, is_callable, is_type},
    tree::{find_line_start, is_comment, is_first_on_line, parse_tree, visit_nodes},
};
use docstring::find_docstring_end;
use excerpt::Excerpt;
use go_constants::find_changed_constant;
use indentation::{get_indentation, indent_code};
use lspd_api::SymbolKind;
use lspd_base::text::Text;
use std::ops::Range;
use syntax_errors::list_error_offsets;

#[derive(Debug, Default)]
pub struct SymbolEdit {
    /// Sorted. New lines end with LF.
    pub replacements: Vec<(Range<usize>, String)>,
    /// The names that the new text declares.
    pub declared_names: Vec<String>,
    /// What `replace_symbol` kept of the old declaration, because the new text has none.
    pub kept_parts: Vec<&'static str>,
}

pub struct SymbolEditor<'a> {
    pub language: Language,
    pub text: &'a str,
    /// That of `text`.
    pub outline: &'a SyntaxOutline,
}

impl SymbolEditor<'_> {
    /// The old doc comment and attributes stay, unless `code` has its own.
    pub fn replace_symbol(&self, item: &OutlineItem, code: &str) -> Result<SymbolEdit, String> {
        ensure_editable(item)?;
        let (text, mut range) = (self.text, item.get_full_range());
        let docstring_end = find_docstring_end(self.language, text, item);
        range.end = docstring_end.unwrap_or(range.end);
        let indentation = get_indentation(text, range.start);
        let separator = if item.has_separator { &text[range.end - 1..range.end] } else { "" };
        let (code, comment) = self.split_trailing_comment(code.trim_end());
        if !comment.is_empty() && !self.is_last_on_line(range.end) {
            return Err(
                "the comment at the end of the new text would hide the code after it".into()
            );
        }
        let code = format!("{}{separator}{comment}", code.strip_suffix(separator).unwrap_or(code));
        let mut code = indent_code(self.language, &code, text, indentation);
        let (mut edit, new_items) = self.build_edit(vec![(range.clone(), code.clone())])?;

        let new_item =
            new_items.iter().find(|new| new.name == item.name && new.depth == item.depth);
        let sibling_count = new_items.iter().filter(|new| new.depth == item.depth).count();
        if new_item.is_none()
            && sibling_count > 1
            && item.leading_parts.iter().any(|it| it.is_attribute)
        {
            return Err(format!(
                "none of the new declarations is `{}`, so its attributes fit none",
                item.name
            ));
        }
        let new_item = new_item.or(new_items.first());
        let new_item =
            new_item.ok_or("the new text declares no symbol; pass a whole declaration")?;
        // In `export @Name() class`, the decorator is inside the declaration.
        let has_inner_attribute = |header: Option<&str>| {
            self.language.get_family() == LanguageFamily::JavaScript
                && header.is_some_and(|it| it.contains('@'))
        };
        let new_header =
            code.get(new_item.range.start - range.start..new_item.name_range.start - range.start);
        let has_new_attribute = has_inner_attribute(new_header);
        let is_missing = |is_attribute: bool| {
            new_item.leading_parts.iter().all(|part| part.is_attribute != is_attribute)
                && !(is_attribute && has_new_attribute)
        };
        if is_missing(true)
            && has_inner_attribute(text.get(item.range.start..item.name_range.start))
        {
            return Err(format!(
                "`{}` has a decorator after `export`; add it to the new text",
                item.name
            ));
        }
        let is_variable = !is_callable(new_item.kind) && new_item.kind != SymbolKind::Class;
        if let Some(end) = docstring_end.filter(|_| is_variable)
            && find_docstring_end(self.language, &edit.apply(text), new_item).is_none()
        {
            let offset = new_item.range.end - range.start;
            let line_end = code[offset..].find('\n').map_or(code.len(), |index| offset + index);
            let docstring = &text[item.range.end + self.get_line_rest(item.range.end).len()..end];
            code.insert_str(line_end, docstring);
            edit.kept_parts.push("docstring");
        }
        let new_start = new_item.get_full_range().start.max(range.start);
        // In reverse, because each part is inserted before those that follow it.
        let mut next_start = item.range.start;
        let first_attribute = item.leading_parts.iter().position(|it| it.is_attribute);
        for (index, part) in item.leading_parts.iter().enumerate().rev() {
            let with_gap = &text[part.range.start..next_start];
            next_start = part.range.start;
            // A plain comment after an attribute is about the attributes.
            let is_attribute = part.is_attribute
                || first_attribute.is_some_and(|first| first < index)
                    && !get_comment_rules(self.language).is_doc_comment(with_gap);
            if is_missing(is_attribute) {
                let offset = if is_attribute { new_item.range.start } else { new_start };
                code.insert_str(offset - range.start, with_gap);
                edit.kept_parts.push(if is_attribute { "attributes" } else { "doc comment" });
            }
        }
        edit.kept_parts.sort_unstable();
        edit.kept_parts.dedup();
        if !edit.kept_parts.is_empty() {
            edit.replacements = self.build_edit(vec![(range, code)])?.0.replacements;
        }
        Ok(edit)
    }

    /// Inserts `code` as a sibling of `item`, outside its doc comment and attributes.
    pub fn insert_symbol(
        &self,
        item: &OutlineItem,
        code: &str,
        is_before: bool,
    ) -> Result<SymbolEdit, String> {
        let lines = self.get_line_range(item)?;
        let indentation = get_indentation(self.text, item.get_full_range().start);
        let is_block = is_callable(item.kind)
            || is_type(item.kind)
            || item.is_group
            || item.kind == SymbolKind::Namespace
            || code.trim().contains('\n');
        let gap = match is_block {
            true if self.language == Language::Python && indentation.is_empty() => "\n\n\n",
            true => "\n\n",
            false => "\n",
        };
        let (mut start, mut anchor_end, mut code) = (lines.end, String::new(), code.to_owned());
        if self.is_comma_separated(item) {
            start = item.range.end - usize::from(item.has_separator);
            anchor_end = format!(",{}", &self.text[item.range.end..lines.end]);
            // A new last member takes over the terminator of the list, such as Java's `;`.
            let separator = if is_before { "," } else { &self.text[start..item.range.end] };
            let (member, comment) = self.split_trailing_comment(code.trim_end());
            code = format!("{}{separator}{comment}", member.trim_end_matches([',', ';']));
        }
        let code = indent_code(self.language, &code, self.text, indentation);
        let offset = item.get_full_range().start;
        let (edit, _) = self.build_edit(vec![match is_before {
            true => (offset..offset, format!("{code}{gap}{indentation}")),
            false => (start..lines.end, format!("{anchor_end}{gap}{indentation}{code}")),
        }])?;
        Ok(edit)
    }

    /// Deletes the lines of `items`, which are in source order, and the blank lines on one side.
    pub fn delete_symbols(&self, items: &[&OutlineItem]) -> Result<SymbolEdit, String> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for item in items {
            ensure_editable(item)?;
            let lines = self.get_line_range(item)?;
            match ranges.last_mut() {
                Some(last)
                    if self.text[last.end.min(lines.start)..lines.start].trim().is_empty() =>
                {
                    last.end = last.end.max(lines.end)
                }
                _ => ranges.push(lines),
            }
        }
        if self.language == Language::Go
            && !items.iter().all(|item| is_callable(item.kind) || is_type(item.kind))
            && let Some(name) = find_changed_constant(self.text, &ranges)
        {
            return Err(format!(
                "the value of `{name}` would change, because it depends on its position in the \
                 `const` group; rename the deleted constant to `_` with `replace` instead"
            ));
        }
        let ranges = ranges.into_iter().map(|lines| self.add_blank_lines(lines));
        Ok(self.build_edit(ranges.map(|range| (range, String::new())).collect())?.0)
    }

    /// Whether commas separate `item` from its siblings.
    fn is_comma_separated(&self, item: &OutlineItem) -> bool {
        match self.language {
            Language::Rust => matches!(item.kind, SymbolKind::EnumMember | SymbolKind::Field),
            Language::Python | Language::Ruby | Language::Php | Language::Go => false,
            _ => item.kind == SymbolKind::EnumMember,
        }
    }

    /// From the start of the first line of `item` to the end of its last, without the terminator.
    fn get_line_range(&self, item: &OutlineItem) -> Result<Range<usize>, String> {
        let (text, range) = (self.text, item.get_full_range());
        match is_first_on_line(text, range.start) && self.is_last_on_line(range.end) {
            true => {
                let end = find_docstring_end(self.language, text, item).unwrap_or(range.end);
                Ok(find_line_start(text, range.start)..end + self.get_line_rest(end).len())
            }
            false => Err(format!("`{}` shares a line with other code", item.name)),
        }
    }

    fn get_line_rest(&self, offset: usize) -> &str {
        self.text[offset..].split(['\n', '\r']).next().unwrap_or_default()
    }

    /// Whether only a comment follows `offset` on its line.
    fn is_last_on_line(&self, offset: usize) -> bool {
        let trailer = self.get_line_rest(offset).trim();
        trailer.is_empty()
            || trailer.starts_with("//")
            || trailer.starts_with('#')
                && matches!(self.language, Language::Python | Language::Ruby)
            || trailer.starts_with("/*") && trailer.find("*/") == Some(trailer.len() - 2)
    }

    /// The second part is a final line comment with the whitespace before it, if there is one.
    fn split_trailing_comment<'c>(&self, code: &'c str) -> (&'c str, &'c str) {
        let mut end = code.len();
        if let Some(tree) = parse_tree(self.language, code).filter(|_| !code.ends_with("*/")) {
            visit_nodes(tree.root_node(), |node, _| {
                if is_comment(node) && node.end_byte() == code.len() {
                    end = end.min(code[..node.start_byte()].trim_end().len());
                }
                node.end_byte() == code.len()
            });
        }
        code.split_at(end)
    }

    /// Extends `lines` over its terminator, and over the gap that the remaining code does not need.
    fn add_blank_lines(&self, lines: Range<usize>) -> Range<usize> {
        let text = self.text;
        let skip_line = |offset: usize| {
            let end = text[offset..].find(['\n', '\r']).map_or(text.len(), |index| offset + index);
            text.len().min(end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
        };
        let previous_end = text[..lines.start].trim_end().len();
        let next_start = text.len() - text[lines.end..].trim_start().len();
        let (start, end) = (lines.start, skip_line(lines.end));
        let gap_start = if previous_end == 0 { 0 } else { skip_line(previous_end) };
        if next_start == text.len() {
            return gap_start..text.len();
        }
        let gap_end = find_line_start(text, next_start);
        let get_width = |offset| get_indentation(text, offset).len();
        let is_first = previous_end == 0 || get_width(previous_end) < get_width(start);
        let is_last = get_width(next_start) < get_width(start);
        match is_last || !is_first && start - gap_start < gap_end - end {
            true => gap_start..end,
            false => start..gap_end,
        }
    }

    /// Refuses `replacements` if they add a syntax error, or change the code around them. Also returns
    /// the declarations in the new text.
    fn build_edit(
        &self,
        replacements: Vec<(Range<usize>, String)>,
    ) -> Result<(SymbolEdit, Vec<OutlineItem>), String> {
        let mut edit = SymbolEdit { replacements, ..SymbolEdit::default() };
        let result = match self.build_excerpt(&edit) {
            Some(excerpt) => excerpt,
            None => {
                let text = edit.apply(self.text);
                self.ensure_no_new_error(&edit, &text)?;
                Excerpt { text, offset: 0 }
            }
        };
        let items = SyntaxOutline::parse(self.language, &result.text).items;
        self.ensure_separate(&edit, &result, &items)?;
        let new_items = result.select_new_items(&edit, items);
        edit.declared_names = new_items.iter().map(|it| it.name.clone()).collect();
        Ok((edit, new_items))
    }

    fn ensure_no_new_error(&self, edit: &SymbolEdit, edited: &str) -> Result<(), String> {
        let (start, end) = edit.get_new_range();
        let errors = list_error_offsets(self.language, edited);
        if errors.is_empty() {
            return Ok(());
        }
        let mut old_errors = list_error_offsets(self.language, self.text);
        old_errors.retain(|offset| edit.replacements.iter().all(|(old, _)| !old.contains(offset)));
        let in_new_text = errors.iter().find(|offset| (start..end).contains(offset));
        let nearest = errors.iter().min_by_key(|offset| offset.abs_diff(start));
        let Some(&offset) = in_new_text.or(nearest.filter(|_| errors.len() > old_errors.len()))
        else {
            return Ok(());
        };
        let edited = Text::new(edited.to_owned());
        let line = edited.get_line_number(offset);
        let content = edited.get_line(line).trim();
        Err(format!("the result has a syntax error on line {line}: {content:.200}"))
    }
}

impl SymbolEdit {
    fn apply(&self, text: &str) -> String {
        let (mut edited, mut offset) = (String::new(), 0);
        for (range, code) in &self.replacements {
            edited.extend([&text[offset..range.start.max(offset)], code]);
            offset = range.end;
        }
        edited + &text[offset..]
    }

    /// The start and end of the first replacement in the edited text.
    fn get_new_range(&self) -> (usize, usize) {
        let first = self.replacements.first();
        first.map_or((0, 0), |(range, code)| (range.start, range.start + code.len()))
    }
}

fn ensure_editable(item: &OutlineItem) -> Result<(), String> {
    match item {
        OutlineItem { shares_statement: true, name, .. } => {
            Err(format!("the statement that declares `{name}` also declares other names"))
        }
        OutlineItem { has_error: true, name, .. } => {
            Err(format!("`{name}` has a syntax error, so its end is not known"))
        }
        _ => Ok(()),
    }
}

//! Code inside another format: a notebook's cells, and the scripts of HTML and components.

use super::{FileSyntax, Language, Role, words::decode_json_escape};
use serde_json::value::RawValue;
use std::{collections::HashMap, ops::Range};

type JsonObject<'a> = HashMap<String, &'a RawValue>;

/// `None` if `text` is not a notebook in format 4.
pub(super) fn analyze_notebook(text: &str) -> Option<FileSyntax> {
    let notebook: JsonObject = serde_json::from_str(text).ok()?;
    let cells: Vec<JsonObject> = serde_json::from_str(notebook.get("cells")?.get()).ok()?;
    let mut syntax = FileSyntax::default();
    syntax.runs.push(text, 0, Role::Text.into());
    for cell in cells {
        if cell.get("cell_type")?.get() != "\"code\"" {
            continue;
        }
        let source = *cell.get("source")?;
        let lines = serde_json::from_str(source.get()).unwrap_or_else(|_| vec![source]);
        let (code, offsets) = decode_lines(text, &lines)?;
        let Some(&end) = offsets.last() else { continue };
        syntax.append(text, FileSyntax::parse(Language::Python, &code), |offset| offsets[offset]);
        syntax.runs.push(text, end, Role::Text.into());
    }
    Some(syntax)
}

/// Concatenates JSON strings that borrow from `text`. Also returns the offset in `text` of each
/// decoded byte, and of the end.
fn decode_lines(text: &str, lines: &[&RawValue]) -> Option<(String, Vec<usize>)> {
    let (mut code, mut offsets, mut end) = (String::new(), Vec::new(), None);
    for line in lines {
        let mut rest = line.get().strip_prefix('"')?.strip_suffix('"')?;
        let get_offset = |rest: &str| rest.as_ptr().addr() - text.as_ptr().addr();
        while let Some(next) = rest.chars().next() {
            let (character, length) =
                if next == '\\' { decode_json_escape(rest) } else { (next, next.len_utf8()) };
            code.push(character);
            offsets.resize(code.len(), get_offset(rest));
            rest = &rest[length..];
        }
        end = Some(get_offset(rest));
    }
    offsets.extend(end);
    Some((code, offsets))
}

/// `markup_role` applies outside of scripts, styles and comments.
pub(super) fn analyze_markup(text: &str, markup_role: Role) -> FileSyntax {
    let lowercase = text.to_ascii_lowercase();
    let find_from = |start: usize, needle: &str| {
        lowercase[start..].find(needle).map_or(text.len(), |index| start + index)
    };
    let mut syntax = FileSyntax::default();
    let mut position = 0;
    if markup_role != Role::Text && text.trim_start().starts_with("---") {
        let start = find_from(0, "---") + "---".len();
        position = find_from(start, "\n---");
        append_script(&mut syntax, text, start..position, Language::TypeScript);
    }
    syntax.runs.push(text, position, markup_role.into());
    while let Some(index) = lowercase[position..].find('<') {
        let start = position + index;
        let rest = &lowercase[start..];
        let name_length = rest[1..].find(|it: char| it.is_whitespace() || "<>".contains(it));
        let name = &rest[1..name_length.map_or(rest.len(), |length| length + 1)];
        position = start + 1;
        if rest.starts_with("<!--") {
            let Some(length) = rest.find("-->") else { break };
            syntax.runs.push(text, start, Role::Text.into());
            position = start + length;
        } else if matches!(name, "script" | "style") {
            let Some(tag) = find_opening_tag(rest) else { break };
            position = start + tag.len();
            if tag.ends_with("/>") {
                continue;
            }
            let content = position..find_from(position, &format!("</{name}"));
            position = content.end;
            if name == "style" {
                append_style(&mut syntax, text, content);
            } else if ["tsx", "jsx", "babel"].iter().any(|dialect| tag.contains(dialect)) {
                append_script(&mut syntax, text, content, Language::Tsx);
            } else {
                append_script(&mut syntax, text, content, Language::TypeScript);
            }
        } else {
            continue;
        }
        syntax.runs.push(text, position, markup_role.into());
    }
    syntax
}

/// The tag that starts `text`. An attribute's value may contain `>`.
fn find_opening_tag(text: &str) -> Option<&str> {
    let mut quote = None;
    for (index, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => return Some(&text[..=index]),
            (None, b'"' | b'\'') => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
    }
    None
}

fn append_script(syntax: &mut FileSyntax, text: &str, range: Range<usize>, language: Language) {
    let script = FileSyntax::parse(language, &text[range.clone()]);
    syntax.append(text, script, |offset| range.start + offset);
}

/// A style sheet is text, except for the argument of Vue's `v-bind()`.
fn append_style(syntax: &mut FileSyntax, text: &str, range: Range<usize>) {
    syntax.runs.push(text, range.start, Role::Text.into());
    for (index, function) in text[range.clone()].match_indices("v-bind(") {
        let start = range.start + index + function.len();
        let end = text[start..range.end].find(')').map_or(range.end, |length| start + length);
        syntax.runs.push(text, start, Role::Unknown.into());
        syntax.runs.push(text, end, Role::Text.into());
    }
}

//! Removes the function bodies that add no import and no class to a summary. They are most of a
//! project's text, and a scan is much faster than a parse.

use lspd_base::text::is_word_char;
use std::ops::Range;

/// A statement's lines, with the blank lines and comments that follow.
struct LogicalLine<'a> {
    range: Range<usize>,
    indent: &'a str,
    is_function_header: bool,
    /// It may import, or bind a class that code outside its function can name.
    is_significant: bool,
}

/// `source` with `pass` for each such body. `None` if its lines cannot be told apart without a parse.
pub(super) fn elide_bodies(source: &str) -> Option<String> {
    let lines = split_logical_lines(source)?;
    let (mut result, mut remaining) = (String::new(), &lines[..]);
    while let Some(line) = remaining.split_off_first() {
        result += &source[line.range.clone()];
        let is_in_body = |it: &&LogicalLine| {
            line.is_function_header
                && it.indent.len() > line.indent.len()
                && it.indent.starts_with(line.indent)
        };
        let body = remaining.split_off(..remaining.iter().take_while(is_in_body).count())?;
        match body {
            [first, ..] if !body.iter().any(|it| it.is_significant) => {
                result.extend([first.indent, "pass\n"])
            }
            _ => result.extend(body.iter().map(|it| &source[it.range.clone()])),
        }
    }
    Some(result)
}

fn split_logical_lines(source: &str) -> Option<Vec<LogicalLine<'_>>> {
    let (mut lines, mut start) = (Vec::<LogicalLine>::new(), 0);
    while start < source.len() {
        let rest = &source[start..];
        let code = rest.trim_start_matches([' ', '\t']);
        let (length, is_significant) = scan_line(rest)?;
        let range = start..start + length;
        start = range.end;
        let is_blank = rest[..length].trim_start().chars().next().is_none_or(|it| it == '#');
        match lines.last_mut() {
            Some(last) if is_blank => last.range.end = range.end,
            // A form feed or a backslash changes what counts as the indentation.
            _ if code.starts_with(['\x0c', '\\']) => return None,
            _ => lines.push(LogicalLine {
                range,
                indent: &rest[..rest.len() - code.len()],
                is_function_header: code.starts_with("def ") || code.starts_with("async def "),
                is_significant,
            }),
        }
    }
    Some(lines)
}

/// The length of the logical line that starts `text`, and whether it is significant.
fn scan_line(text: &str) -> Option<(usize, bool)> {
    let (mut rest, mut word) = (text, "");
    let (mut bracket_depth, mut is_significant) = (0usize, false);
    while let Some(character) = rest.chars().next() {
        let prefix = std::mem::take(&mut word);
        let mut length = character.len_utf8();
        match character {
            '\n' if bracket_depth == 0 => {
                return Some((text.len() - rest.len() + 1, is_significant));
            }
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\\' => length += ["\r\n", "\n"].iter().find(|it| rest[1..].starts_with(**it))?.len(),
            '(' | '[' | '{' => bracket_depth += 1,
            ')' | ']' | '}' => bracket_depth = bracket_depth.checked_sub(1)?,
            '"' | '\'' => length = measure_string(rest, prefix)?,
            _ if is_word_char(character) => {
                length = rest.find(|it| !is_word_char(it)).unwrap_or(rest.len());
                word = &rest[..length];
                is_significant |= word.contains("import")
                    || matches!(word, "class" | "global")
                    || bracket_depth == 0 && is_class_target(word, &rest[length..]);
            }
            _ => {}
        }
        rest = &rest[length..];
    }
    (bracket_depth == 0).then_some((text.len(), is_significant))
}

/// Whether `word` is spelled like a class, and `rest` may assign or annotate it.
fn is_class_target(word: &str, rest: &str) -> bool {
    word.trim_start_matches('_').starts_with(char::is_uppercase)
        && match rest.trim_start_matches([' ', '\t']).as_bytes() {
            [b'=', b'=', ..] | [b':', b'\r' | b'\n', ..] => false,
            bytes => matches!(bytes, [b'=' | b':' | b'\\', ..]),
        }
}

/// The length of the string literal that starts `text` and follows the word `prefix`.
fn measure_string(text: &str, prefix: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let delimiter = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut end = delimiter.len();
    while !bytes.get(end..)?.starts_with(delimiter) {
        match bytes.get(end)? {
            b'\n' if delimiter.len() == 1 => return None,
            b'\\' => end += 2,
            _ => end += 1,
        }
    }
    let is_formatted = prefix.contains(['f', 'F', 't', 'T']);
    (!is_formatted || !has_open_field(&bytes[delimiter.len()..end]))
        .then_some(end + delimiter.len())
}

/// Whether `content` ends in a replacement field, where a quote does not close the string.
fn has_open_field(content: &[u8]) -> bool {
    let (mut bytes, mut depth, mut quote) = (content.iter().peekable(), 0usize, None);
    while let Some(byte) = bytes.next() {
        match byte {
            _ if quote.is_some() => quote = quote.filter(|it| *it != byte),
            b'{' if depth == 0 && bytes.next_if_eq(&byte).is_some() => {}
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            b'"' | b'\'' if depth > 0 => quote = Some(byte),
            _ => {}
        }
    }
    depth > 0
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Summarizer, parse_valid_tree},
        *,
    };
    use crate::module_summary::ModuleSummary;
    use std::path::Path;

    /// `$` is the indentation of the statement.
    const STATEMENTS: [&str; 23] = [
        "value = call(1)",
        "import json",
        "from . import (first,\nsecond)",
        "module = import_module('plugin')",
        "class Local(Base, Other): ...",
        "global shared; shared = Base",
        "self.Base = Other",
        "self._Base: type = Other",
        "Alias \\\n= Base",
        "if value == LIMIT:\n$  pass",
        "text = '''\ndef hidden():\n    '''",
        "text = \"\"\"\\\"\"\"\nOuter = Base\n\"\"\"",
        "text = '#' + ')' + '\\'' + r'\\\\'",
        "text = f'{value} {{' '}}'",
        "text = f\"{table[\"(\"]}\"",
        "text = f\"{table[\")\"]}\"",
        "text = f\"{'}' + \"#\"}\"; import csv",
        "items = [\n1,  # ]\n]",
        "total = 1 + \\\n2",
        "pass\n# a comment's '\n",
        "pass\n\x0c",
        "def inline(): import os",
        "größe = 'ß'",
    ];
    const HEADERS: [&str; 5] = [
        "def function(\nvalue):",
        "async def function(): # import",
        "class Outer(Base):",
        "def __init__(self, value):",
        "if flag:",
    ];

    fn generate_block(rng: &mut fastrand::Rng, indent: &str) -> String {
        let generate_statement = |_| match indent.len() < 3 && rng.bool() {
            true => {
                let header = rng.choice(HEADERS).unwrap();
                format!("{indent}{header}\n{}", generate_block(rng, &format!("{indent} ")))
            }
            false => format!("{indent}{}\n", rng.choice(STATEMENTS).unwrap().replace('$', indent)),
        };
        (0..2).map(generate_statement).collect()
    }

    /// The imports, and the classes other than the aliases that are local to a function.
    fn describe_summary(source: &str) -> Option<String> {
        let (path, tree) = (Path::new("app/module.py"), parse_valid_tree(source)?);
        let mut summary =
            Summarizer::new(path, source, &tree, ModuleSummary::default(), false).summary;
        summary.classes.retain(|it| !it.is_alias || !it.is_in_function);
        Some(format!("{:?}", (summary.imports, summary.package_bindings, summary.classes)))
    }

    #[test]
    fn elision_keeps_imports_and_classes() {
        let (mut rng, mut shortened_count) = (fastrand::Rng::with_seed(1), 0);
        for index in 0..6000 {
            let line_break = ["\n", "\r\n"][index % 2];
            let source = generate_block(&mut rng, "").replace('\n', line_break);
            let Some(elided) = elide_bodies(&source) else { continue };
            shortened_count += usize::from(elided.len() < source.len());
            let expected = describe_summary(&source);
            assert!(expected.is_none() || describe_summary(&elided) == expected, "{source}");
        }
        assert!(shortened_count > 200, "only {shortened_count} sources had a body to remove");
    }

    #[test]
    fn unclosed_bracket_or_string_is_left_to_the_parser() {
        for body in ["call(", "call)", "'text", "'''text"] {
            assert_eq!(elide_bodies(&format!("def function():\n    {body}\nimport os\n")), None);
        }
    }
}

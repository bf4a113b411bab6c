//! Moves code to another indentation level.

use crate::{
    occurrences::Language,
    tree::{find_line_start, is_docstring, parse_tree, visit_nodes},
};
use std::{collections::BTreeMap, ops::Range};

/// One level of indentation.
#[derive(Clone, Copy)]
enum IndentUnit {
    Tab,
    Spaces(usize),
}

/// The indentation of the line that contains `offset`.
pub(super) fn get_indentation(text: &str, offset: usize) -> &str {
    let line = &text[find_line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Shifts `code` so that its first line is at `indentation`, which that line then omits, and
/// converts between tabs and spaces to match `file_text`. Lines inside a string literal are part of
/// its value, and do not change.
pub(super) fn indent_code(
    language: Language,
    code: &str,
    file_text: &str,
    indentation: &str,
) -> String {
    let code = code.replace("\r\n", "\n");
    let code = code.trim_end();
    let old_indentation = get_indentation(code, code.len() - code.trim_start().len());
    let code = code.trim_start();
    let literals = list_literal_ranges(language, code);
    let mut offset = 0;
    // Each line, and its text after `old_indentation` if it moves.
    let lines = Vec::from_iter(code.split_inclusive('\n').map(|line| {
        let is_in_literal = literals.iter().any(|range| range.start < offset && offset < range.end);
        let is_moved = offset > 0 && !is_in_literal && !line.trim().is_empty();
        offset += line.len();
        (line, line.strip_prefix(old_indentation).filter(|_| is_moved))
    }));
    let code_lines = lines.iter().filter_map(|(_, rest)| rest.filter(|it| is_code_line(it)));
    let space_counts = code_lines.map(|line| line.len() - line.trim_start_matches(' ').len());
    let code_width = space_counts.filter(|count| *count > 0).min();
    let (file_unit, mut result) = (detect_indent_unit(file_text, indentation), String::new());
    for (line, rest) in lines {
        match rest {
            Some(rest) => result.extend([indentation, &convert_line(rest, code_width, file_unit)]),
            None => result += line,
        }
    }
    result
}

/// The ` * ` of a block comment is alignment, not indentation.
fn is_code_line(line: &str) -> bool {
    let content = line.trim();
    !content.is_empty() && content != "*" && !content.starts_with("* ") && content != "*/"
}

/// The most frequent step between consecutive lines, among those of the same character as
/// `indentation`. `None` if no line of `text` is indented.
fn detect_indent_unit(text: &str, indentation: &str) -> Option<IndentUnit> {
    if indentation.starts_with('\t') {
        return Some(IndentUnit::Tab);
    }
    let (mut tab_count, mut counts_by_width, mut previous) = (0, BTreeMap::new(), "");
    for line in text.split(['\n', '\r']).filter(|line| is_code_line(line)) {
        let current = get_indentation(line, 0);
        match current.strip_prefix(previous) {
            Some("") | None => {}
            Some(step) if step.starts_with('\t') => {
                tab_count += usize::from(indentation.is_empty())
            }
            Some(step) => *counts_by_width.entry(step.len()).or_insert(0) += 1,
        }
        previous = current;
    }
    match counts_by_width.into_iter().rev().max_by_key(|(_, count)| *count) {
        Some((width, count)) if count > tab_count => Some(IndentUnit::Spaces(width)),
        _ => (tab_count > 0).then_some(IndentUnit::Tab),
    }
}

/// `code_width` is the number of spaces per level in the code of `line`, if it uses spaces.
fn convert_line(line: &str, code_width: Option<usize>, file_unit: Option<IndentUnit>) -> String {
    let count_prefix = |character: char| line.len() - line.trim_start_matches(character).len();
    match (file_unit, code_width) {
        (Some(IndentUnit::Spaces(width)), _) => {
            let level_count = count_prefix('\t');
            " ".repeat(level_count * width) + &line[level_count..]
        }
        (Some(IndentUnit::Tab), Some(width)) => {
            let level_count = count_prefix(' ') / width;
            "\t".repeat(level_count) + &line[level_count * width..]
        }
        _ => line.to_owned(),
    }
}

fn list_literal_ranges(language: Language, code: &str) -> Vec<Range<usize>> {
    let prefix = if language == Language::Php { "<?php " } else { "" };
    let Some(tree) = parse_tree(language, &format!("{prefix}{code}")) else { return Vec::new() };
    let mut ranges = Vec::new();
    visit_nodes(tree.root_node(), |node, path| {
        let is_literal = node.kind() != "concatenated_string"
            && ["string", "heredoc", "nowdoc"].iter().any(|kind| node.kind().contains(kind));
        if is_literal && !(language == Language::Python && is_docstring(path)) {
            ranges.push(node.start_byte() - prefix.len()..node.end_byte() - prefix.len());
        }
        !is_literal
    });
    ranges
}

//! Hides the macro in `EXPORT Type name(…)`, whose `Type` the C grammars take for the name.

use lspd_base::text::{is_word_char, split_words};
use std::borrow::Cow;

/// A specifier keeps the start of the declaration, which spaces alone would move.
const REPLACEMENT: &str = "extern";

/// Replaces each macro that starts a line and a declaration. Offsets do not change.
pub fn mask_specifier_macros(text: Cow<'_, str>) -> Cow<'_, str> {
    let mask_line = |line: &str| match find_macro_length(line) {
        Some(length) => format!("{REPLACEMENT:length$}{}", &line[length..]),
        None => line.to_owned(),
    };
    match text.lines().any(|line| find_macro_length(line).is_some()) {
        true => text.split_inclusive('\n').map(mask_line).collect(),
        false => text,
    }
}

/// The length of the first word of `line`, if both a type and a name follow it.
fn find_macro_length(line: &str) -> Option<usize> {
    let (word, rest) = line.split_at(line.find(|it| !is_word_char(it))?);
    if word.len() < REPLACEMENT.len() || !word.contains('_') && word.contains(char::is_lowercase) {
        return None;
    }
    let (words, declarator) =
        rest.split_at(rest.find(|it| !is_word_char(it) && !" \t*".contains(it))?);
    let word_count = split_words(words).filter(|it| !matches!(*it, "const" | "volatile")).count();
    // As in `int (name) (void)`.
    let is_parenthesized = declarator.split_once(')').is_some_and(|(name, rest)| {
        name.strip_prefix('(').is_some_and(|it| it.chars().all(is_word_char))
            && rest.trim_start().starts_with('(')
    });
    let is_declaration = declarator.starts_with(['(', ';', '=', '['])
        && word_count + usize::from(is_parenthesized) >= 2;
    is_declaration.then_some(word.len())
}

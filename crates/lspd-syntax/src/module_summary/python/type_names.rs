//! The names that a checker may print for the types of a Python file.
//!
//! It builds no tree, because it also runs on every installed package.

use lspd_base::text::is_word_char;
use std::iter::once;

/// One line for each package, and for `stdlib`: its name and its type names.
const TYPESHED_NAMES: &str = include_str!("typeshed_type_names.txt");

/// A statement can follow one of these clauses on its line.
const CLAUSE_KEYWORDS: [&str; 9] =
    ["if", "elif", "else", "try", "except", "finally", "with", "for", "while"];

/// As [`list_typeshed_members`](super::list_typeshed_members), for type names.
pub fn list_typeshed_type_names(is_used: impl Fn(&str) -> bool) -> Vec<&'static str> {
    super::structural::select_typeshed_words(TYPESHED_NAMES, is_used)
}

/// Each capitalised name that is declared as a class or an alias, or that is a call's first string,
/// as in `NewType("Name", int)`. The result may have extra names.
pub fn list_type_names(source: &str) -> Vec<&str> {
    let statements = source.split(['\n', '\r', ';']).flat_map(|line| {
        let is_compound = CLAUSE_KEYWORDS.contains(&split_first_word(line.trim_start()).0);
        once(line).chain(line.split(':').skip(1).take_while(move |_| is_compound))
    });
    let declared = statements.filter_map(|statement| {
        let (word, rest) = split_first_word(statement.trim_start());
        match word {
            "class" | "type" => Some(split_first_word(rest.trim_start()).0),
            _ => rest.trim_start().starts_with(['=', ':']).then_some(word),
        }
    });
    let passed = source.match_indices('(').filter_map(|(offset, _)| {
        let argument = source[offset + 1..].trim_start();
        let value = split_first_word(argument).1.strip_prefix('=').unwrap_or(argument);
        let (word, rest) = split_first_word(value.strip_prefix(['"', '\''])?);
        (source[..offset].ends_with(is_word_char) && rest.starts_with(['"', '\''])).then_some(word)
    });
    let is_capitalised =
        |name: &&str| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
    declared.chain(passed).filter(is_capitalised).collect()
}

fn split_first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|it| !is_word_char(it)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_type_is_listed() {
        let source = "class One(Base):\n    Two: TypeAlias = int\nif a: Three = int\nLIMIT = 1\n\
            a = NewType(\n    'Four', int)\nb = namedtuple(typename=\"Five\")\nc = ('Six', Seven)\n";
        assert_eq!(list_type_names(source), ["One", "Two", "Three", "Four", "Five"]);
    }
}

//! Selects the functions to edit, and classifies real changes.

use lspd_test_kit::{differential::Tree, words::is_word_char};
use std::{collections::BTreeSet, ops::Range};

/// Each kind of edit, and the lines that replace `return $VALUE`. `$NAME` is the identifier that
/// starts `$VALUE`.
pub const PYTHON_BODY_EDITS: &[(&str, &str)] = &[
    ("logging", "print('returning', $NAME)\nreturn $VALUE"),
    ("extracted variable", "outcome = $VALUE\nreturn outcome"),
    ("guard clause", "if $NAME is None:\n    raise ValueError('$NAME')\nreturn $VALUE"),
    ("early return", "if not $NAME:\n    return None\nreturn $VALUE"),
    ("misspelled name", "return x$VALUE"),
];
pub const TYPESCRIPT_BODY_EDITS: &[(&str, &str)] = &[
    ("logging", "console.log('returning', $NAME);\nreturn $VALUE"),
    ("extracted variable", "const outcome = $VALUE\nreturn outcome;"),
    ("guard clause", "if ($NAME == null) throw new Error('$NAME');\nreturn $VALUE"),
    ("early return", "if (!$NAME) return undefined;\nreturn $VALUE"),
    ("misspelled name", "return x$VALUE"),
];

/// Each kind of changed signature, by the number of other files that call the function.
pub const CALLER_COUNTS: [(&str, Range<usize>); 3] = [
    ("2 to 4 calling files", 2..5),
    ("5 to 19 calling files", 5..20),
    ("20 or more calling files", 20..usize::MAX),
];

/// Applies `template` to the line at `index` of `text`, if that is a whole `return` statement whose
/// value starts with a variable.
pub fn edit_return_statement(text: &str, index: usize, template: &str) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let (indent, value) = lines[index].split_once("return ")?;
    let name = value.split(|character| !is_word_char(character)).next()?;
    let keywords = ["not", "lambda", "await", "super", "new", "typeof", "null", "true", "false"];
    let is_variable = name.starts_with(char::is_lowercase)
        && !keywords.contains(&name)
        && !value[name.len()..].starts_with(['"', '\'']);
    let is_complete = value.matches(['(', '[', '{']).count()
        == value.matches([')', ']', '}']).count()
        && value.ends_with(|last| is_word_char(last) || ")];".contains(last))
        && !lines.get(index + 1).is_some_and(|next| next.trim_start().starts_with(['.', '?']));
    if !(indent.trim().is_empty() && is_variable && is_complete) {
        return None;
    }
    let statements = template.replace("$NAME", name).replace("$VALUE", value);
    let replacement = format!("{indent}{}", statements.replace('\n', &format!("\n{indent}")));
    lines[index] = &replacement;
    Some(lines.join("\n") + "\n")
}

/// Counts the files other than `declaring_path` that call `name`, and do not call it as a method.
pub fn count_calling_files(tree: &Tree, declaring_path: &str, name: &str) -> usize {
    let call = format!(" {name}(");
    tree.iter().filter(|(path, text)| *path != declaring_path && text.contains(&call)).count()
}

pub fn classify_change(old: Option<&str>, new: &str) -> &'static str {
    fn list_top_level_lines(text: &str) -> BTreeSet<&str> {
        text.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect()
    }
    match old {
        None => "added file",
        Some(old) if list_top_level_lines(old) == list_top_level_lines(new) => "nested code",
        Some(_) => "top-level declaration or import",
    }
}

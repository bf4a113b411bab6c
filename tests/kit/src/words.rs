//! A word scan and a minimal lexer, which share no code with lspd's search.

use crate::Project;

/// A path relative to the project root, and a one-based line and column.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub path: String,
    pub line: usize,
    pub column: usize,
}

#[derive(Debug, Clone)]
pub struct Word {
    pub position: Position,
    /// False in a comment, in a string, and in a file of another language.
    pub is_code: bool,
    /// The text of the line before and after the word.
    pub before: String,
    pub after: String,
}

impl Position {
    /// Parses an item of lspd's answer.
    pub fn from_item(project: &Project, item: &serde_json::Value) -> Self {
        let path = item["path"].as_str().unwrap();
        let get_number = |key: &str| item[key].as_u64().unwrap() as usize;
        Self {
            path: path.trim_start_matches(&format!("{}/", project.root.display())).to_owned(),
            line: get_number("line"),
            column: get_number("column"),
        }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}:{}", self.path, self.line, self.column)
    }
}

pub fn is_word_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// Finds `name` as a whole word in the tracked text files. Only files with `extension` have code.
pub fn find_words(project: &Project, name: &str, extension: &str) -> Vec<Word> {
    let paths = project.run(project.command("git").args(["grep", "-lIFwz", "-e", name])).stdout;
    let mut words = Vec::new();
    for path in paths.split_terminator('\0') {
        let text =
            String::from_utf8_lossy(&std::fs::read(project.path(path)).unwrap()).into_owned();
        let code_mask = match path.ends_with(&format!(".{extension}")) {
            true => compute_code_mask(text.as_bytes(), extension),
            false => vec![false; text.len()],
        };
        for (offset, _) in text.match_indices(name) {
            let before = text[..offset].rsplit('\n').next().unwrap();
            let after = text[offset + name.len()..].split('\n').next().unwrap();
            if !before.ends_with(is_word_char) && !after.starts_with(is_word_char) {
                let line = text[..offset].matches('\n').count() + 1;
                words.push(Word {
                    position: Position {
                        path: path.into(),
                        line,
                        column: before.chars().count() + 1,
                    },
                    is_code: code_mask[offset],
                    before: before.into(),
                    after: after.into(),
                });
            }
        }
    }
    words
}

/// Whether each byte is outside comments and strings. Interpolated expressions are code. Regular
/// expression literals, nested comments and nested interpolations are not recognized.
fn compute_code_mask(text: &[u8], extension: &str) -> Vec<bool> {
    let (mut mask, mut offset) = (vec![false; text.len()], 0);
    while offset < text.len() {
        let Some(delimiters) = find_delimiters(&text[..offset], &text[offset..], extension) else {
            mask[offset] = true;
            offset += 1;
            continue;
        };
        offset += delimiters.open.len();
        while offset < text.len() && !text[offset..].starts_with(delimiters.close.as_bytes()) {
            let rest = &text[offset..];
            offset += match delimiters.interpolation {
                _ if delimiters.has_escapes && rest[0] == b'\\' => 2,
                Some("{") if rest.starts_with(b"{{") => 2,
                Some(open) if rest.starts_with(open.as_bytes()) => {
                    let length = rest.iter().position(|byte| *byte == b'}').unwrap_or(1);
                    mask[offset..offset + length].fill(true);
                    length
                }
                _ => 1,
            };
        }
        offset += delimiters.close.len();
    }
    mask
}

struct Delimiters {
    open: &'static str,
    close: &'static str,
    has_escapes: bool,
    interpolation: Option<&'static str>,
}

/// The delimiters of the comment or string that starts `rest`.
fn find_delimiters(before: &[u8], rest: &[u8], extension: &str) -> Option<Delimiters> {
    let starts_with = |prefix: &str| rest.starts_with(prefix.as_bytes());
    let raw =
        |open, close| Some(Delimiters { open, close, has_escapes: false, interpolation: None });
    let quoted = |quote, interpolation| {
        Some(Delimiters { open: quote, close: quote, has_escapes: true, interpolation })
    };
    match (extension, rest[0]) {
        ("py", b'#') => raw("#", "\n"),
        ("py", b'"' | b'\'') => {
            let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| starts_with(it))?;
            let prefix = before.rsplit(|byte| !byte.is_ascii_alphabetic()).next()?;
            quoted(quote, matches!(prefix, b"f" | b"rf" | b"fr").then_some("{"))
        }
        ("py", _) => None,
        (_, b'/') if starts_with("//") => raw("//", "\n"),
        (_, b'/') if starts_with("/*") => raw("/*", "*/"),
        ("rs", b'"') if before.ends_with(b"r#") => raw("\"", "\"#"),
        ("rs", b'"') if before.ends_with(b"r") => raw("\"", "\""),
        // A lifetime or a label.
        ("rs", b'\'') if rest[1].is_ascii() && rest[1] != b'\\' && rest[2] != b'\'' => None,
        ("go", b'`') => raw("`", "`"),
        ("ts", b'`') => quoted("`", Some("${")),
        (_, b'"') => quoted("\"", None),
        (_, b'\'') => quoted("'", None),
        _ => None,
    }
}

//! The syntax of a target, which identifies a symbol by position or by name.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Position { file: PathBuf, line: u32, column: u32 },
    NameOnLine { file: PathBuf, line: u32, name: String },
    NameInFile { file: PathBuf, name: String },
    Name(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("`{0}` is not a target; expected FILE:LINE:COLUMN, FILE:LINE:NAME, FILE:NAME or NAME")]
    Malformed(String),
    #[error("in `{0}`, lines and columns start at 1")]
    Zero(String),
}

impl Target {
    /// Parses from the right, so that a file name may contain colons.
    pub fn parse(text: &str) -> Result<Self, TargetError> {
        let malformed = || TargetError::Malformed(text.to_owned());
        let parse_position = |digits: &str| match digits.parse() {
            Ok(0) => Err(TargetError::Zero(text.to_owned())),
            Ok(number) => Ok(number),
            Err(_) => Err(malformed()),
        };
        // A printed location ends in a colon, which is often copied with it.
        let (prefix, suffix) = split_at_last_colon(text.trim_end().trim_end_matches(':'));
        if suffix.is_empty() || suffix.contains('/') {
            return Err(malformed());
        }
        let name = suffix.replace("::", ".");
        let Some(prefix) = prefix.filter(|prefix| !prefix.is_empty()) else {
            let is_name = prefix.is_none() && !is_number(suffix);
            return is_name.then_some(Self::Name(name)).ok_or_else(malformed);
        };
        match prefix.rsplit_once(':') {
            Some((file, line)) if is_number(line) && !file.is_empty() => {
                let (file, line) = (file.into(), parse_position(line)?);
                Ok(match is_number(suffix) {
                    true => Self::Position { file, line, column: parse_position(suffix)? },
                    false => Self::NameOnLine { file, line, name },
                })
            }
            _ if is_number(suffix) => Err(malformed()),
            _ => Ok(Self::NameInFile { file: prefix.into(), name }),
        }
    }
}

/// Splits at the last colon that is not part of a `::`.
fn split_at_last_colon(text: &str) -> (Option<&str>, &str) {
    let is_single =
        |&index: &usize| !text[..index].ends_with(':') && !text[index + 1..].starts_with(':');
    match text.rmatch_indices(':').map(|(index, _)| index).find(is_single) {
        Some(index) => (Some(&text[..index]), &text[index + 1..]),
        None => (None, text),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_every_target_form() {
        let position = |file: &str| Target::Position { file: file.into(), line: 12, column: 5 };
        let cases = [
            ("a.py:12:5", position("a.py")),
            ("a.py:12:5:", position("a.py")),
            ("odd:name.py:12:5", position("odd:name.py")),
            ("a.py:3:f", Target::NameOnLine { file: "a.py".into(), line: 3, name: "f".into() }),
            ("a.rs:A::new", Target::NameInFile { file: "a.rs".into(), name: "A.new".into() }),
            ("Greeter.greet", Target::Name("Greeter.greet".into())),
            ("Greeter::greet", Target::Name("Greeter.greet".into())),
        ];
        for (text, expected) in cases {
            assert_eq!(Target::parse(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn rejects_malformed_targets() {
        for text in ["", ":", "12", "a.py:12", "src/a.py", ":greet", "a.py:99999999999:1"] {
            assert_eq!(Target::parse(text), Err(TargetError::Malformed(text.into())));
        }
        assert_eq!(Target::parse("a.py:1:0"), Err(TargetError::Zero("a.py:1:0".into())));
    }
}

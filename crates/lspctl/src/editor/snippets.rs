//! Shared servers are initialized with snippet support. Editors without it get plain text.

use serde_json::Value;

const PLAIN_TEXT: u8 = 1;
const SNIPPET: u8 = 2;

/// Accepts a `CompletionList`, an array of items, or one item.
pub fn convert_to_plain_text(result: &mut Value) {
    if let Value::Array(items) = result {
        items.iter_mut().for_each(convert_to_plain_text);
    } else if let Some(items) = result.get_mut("items") {
        convert_to_plain_text(items);
    } else if result["insertTextFormat"] == SNIPPET {
        result["insertTextFormat"] = PLAIN_TEXT.into();
        for pointer in ["/insertText", "/textEdit/newText"] {
            if let Some(Value::String(text)) = result.pointer_mut(pointer) {
                *text = strip_snippet_syntax(text);
            }
        }
    }
}

/// Replaces each placeholder with its default, and each choice with its first option.
fn strip_snippet_syntax(snippet: &str) -> String {
    let (mut text, mut brace_depth, mut characters) =
        (String::new(), 0, snippet.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.push(characters.next_if(|next| "$}\\".contains(*next)).unwrap_or('\\')),
            '}' if brace_depth > 0 => brace_depth -= 1,
            '$' if characters.peek().is_some_and(|next| next.is_alphanumeric() || *next == '{') => {
                let has_braces = characters.next_if_eq(&'{').is_some();
                let is_tab_stop = characters.peek().is_some_and(char::is_ascii_digit);
                let is_name = |next: &char| {
                    next.is_ascii_digit() || !is_tab_stop && (next.is_alphabetic() || *next == '_')
                };
                while characters.next_if(is_name).is_some() {}
                brace_depth += usize::from(has_braces);
                if has_braces && characters.next_if(|next| ":|".contains(*next)) == Some('|') {
                    let choices: String =
                        characters.by_ref().take_while(|next| *next != '|').collect();
                    text.extend(choices.split(',').next());
                }
            }
            other => text.push(other),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn strips_snippet_syntax() {
        for (snippet, expected) in [
            ("greet(${1:name}, ${2:f(${3:x})})$0", "greet(name, f(x))"),
            ("if $1 {\\}${2} \\$a $ ${3|one,two|} $1st", "if  {} $a $ one st"),
            ("a\\n {${1:b}}", "a\\n {b}"),
        ] {
            assert_eq!(super::strip_snippet_syntax(snippet), expected);
        }
    }
}

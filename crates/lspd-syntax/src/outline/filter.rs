//! The text filter that spares most files that only use a name from being parsed.

use crate::occurrences::{Language, LanguageFamily, find_word_offsets};

/// False only if the outline of `text` has no item called `name`.
pub fn may_declare(language: Language, text: &str, name: &str) -> bool {
    let family = language.get_family();
    find_word_offsets(Some(language), text, name).into_iter().any(|offset| {
        let (before, after) = (&text[..offset], &text[offset + name.len()..]);
        let is_member = before.ends_with('.') && !before.ends_with("..");
        let is_operand = after.starts_with(['(', '.']);
        match (family, is_member) {
            (LanguageFamily::Python, true) => before.ends_with("self.") && !is_operand,
            (LanguageFamily::Python, false) if is_operand => {
                ["def", "class", "\\"].iter().any(|keyword| before.trim_end().ends_with(keyword))
            }
            (LanguageFamily::Python, false) => {
                let statement = before.rsplit(['\n', '\r', ';']).next().unwrap_or_default();
                !["from ", "import "].iter().any(|it| statement.trim_start().starts_with(it))
            }
            (LanguageFamily::JavaScript, true) => after.trim_start().starts_with(['=', '/']),
            (LanguageFamily::Ruby | LanguageFamily::DotNet, _) | (_, false) => true,
            (_, true) => false,
        }
    })
}

//! Whole-word search.

use super::Language;
use lspd_base::text::is_word_char;
use memchr::memmem;

/// The offsets of the whole-word matches of `name`. A match in `$name` starts after the `$`.
pub fn find_word_offsets(language: Option<Language>, text: &str, name: &str) -> Vec<usize> {
    let finder = memmem::Finder::new(name);
    if name.is_empty() || finder.find(text.as_bytes()).is_none() {
        return Vec::new();
    }
    let keeps_sigils = name.contains('$') && language != Some(Language::Notebook);
    let masked = if keeps_sigils { None } else { mask_separators(language, text) };
    let text = masked.as_deref().unwrap_or(text);
    // A name such as `#field` or `valid?` has its own boundary on one side.
    let (checks_start, checks_end) = (name.starts_with(is_word_char), name.ends_with(is_word_char));
    let is_whole_word = |&offset: &usize| {
        !(checks_start && text[..offset].ends_with(is_word_char)
            || checks_end && text[offset + name.len()..].starts_with(is_word_char))
    };
    finder.find_iter(text.as_bytes()).filter(is_whole_word).collect()
}

/// Replaces the word characters that separate words in `language` by spaces, keeping all offsets.
/// `None` if there are none.
pub(crate) fn mask_separators(language: Option<Language>, text: &str) -> Option<String> {
    match language? {
        Language::Notebook => Some(mask_json_escapes(text)),
        // A variable, a Svelte store subscription or a string interpolation.
        Language::Php
        | Language::Component
        | Language::Kotlin
        | Language::Scala
        | Language::Groovy => text.contains('$').then(|| text.replace('$', " ")),
        _ => None,
    }
}

fn mask_json_escapes(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(index) = rest.find('\\') {
        let (character, length) = decode_json_escape(&rest[index..]);
        masked.push_str(&rest[..index]);
        masked.extend(std::iter::repeat_n(if is_word_char(character) { '_' } else { ' ' }, length));
        rest = &rest[index + length..];
    }
    masked + rest
}

/// The character and byte length of the escape that starts `text`. A surrogate decodes to U+FFFD,
/// and an invalid escape to its backslash.
pub(super) fn decode_json_escape(text: &str) -> (char, usize) {
    match text.as_bytes().get(1) {
        Some(b'n') => ('\n', 2),
        Some(b'r') => ('\r', 2),
        Some(b't') => ('\t', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(&byte @ (b'"' | b'\\' | b'/')) => (byte.into(), 2),
        Some(b'u') => match text.get(2..6).and_then(|hex| u32::from_str_radix(hex, 16).ok()) {
            Some(code) => (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), 6),
            None => ('\\', 1),
        },
        _ => ('\\', 1),
    }
}

//! The only conversion between byte offsets and LSP positions.

use super::Text;
use gen_lsp_types as lsp;
use std::{ops::Range, sync::Arc};

/// The code unit in which a server counts columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PositionEncoding {
    Utf8,
    Utf16,
    Utf32,
}

impl PositionEncoding {
    pub fn from_name(name: Option<&str>) -> Self {
        match name {
            Some("utf-8") => Self::Utf8,
            Some("utf-32") => Self::Utf32,
            _ => Self::Utf16,
        }
    }

    fn get_width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

/// How one server counts lines and columns.
#[derive(Debug, Clone)]
pub struct PositionCodec {
    pub encoding: PositionEncoding,
    /// The server's line terminators in addition to LF and CRLF.
    pub line_breaks: String,
}

impl PositionCodec {
    /// The LSP default, which editors use.
    pub fn for_editors() -> Self {
        Self { encoding: PositionEncoding::Utf16, line_breaks: "\r".into() }
    }

    pub fn to_position(&self, text: &Text, offset: usize) -> lsp::Position {
        let starts = self.get_line_starts(text);
        let line = starts.partition_point(|&start| start as usize <= offset) - 1;
        let before = &text.content[starts[line] as usize..offset];
        let character: usize = before.chars().map(|c| self.encoding.get_width(c)).sum();
        lsp::Position { line: line as u32, character: character as u32 }
    }

    /// As LSP specifies, a position past the end of its line or file is clamped.
    pub fn to_offset(&self, text: &Text, position: lsp::Position) -> usize {
        let starts = self.get_line_starts(text);
        if position.line as usize >= starts.len() {
            return text.content.len();
        }
        let line = get_line_span(&text.content, &starts, position.line as usize);
        if text.is_ascii {
            return line.end.min(line.start + position.character as usize);
        }
        let mut unit_count = 0;
        let first_beyond = text.content[line.clone()].char_indices().find(|&(_, character)| {
            unit_count += self.encoding.get_width(character);
            unit_count > position.character as usize
        });
        first_beyond.map_or(line.end, |(offset, _)| line.start + offset)
    }

    pub fn to_byte_range(&self, text: &Text, range: lsp::Range) -> Range<usize> {
        let start = self.to_offset(text, range.start);
        start..self.to_offset(text, range.end).max(start)
    }

    pub fn to_lsp_range(&self, text: &Text, span: &Range<usize>) -> lsp::Range {
        lsp::Range {
            start: self.to_position(text, span.start),
            end: self.to_position(text, span.end),
        }
    }

    fn get_line_starts(&self, text: &Text) -> Arc<[u32]> {
        if !text.has_nonstandard_breaks || self.line_breaks == "\r" {
            return text.line_starts.clone();
        }
        let find = || find_line_starts(&text.content, &self.line_breaks);
        text.line_starts_by_breaks
            .lock()
            .entry(self.line_breaks.clone())
            .or_insert_with(find)
            .clone()
    }
}

pub(super) fn has_nonstandard_breaks(content: &str) -> bool {
    memchr::memchr2_iter(b'\r', 0xE2, content.as_bytes()).any(|offset| {
        let rest = &content[offset..];
        rest.starts_with(['\r', '\u{2028}', '\u{2029}']) && !rest.starts_with("\r\n")
    })
}

pub(super) fn find_line_starts(content: &str, other_breaks: &str) -> Arc<[u32]> {
    let mut starts = vec![0];
    if other_breaks.is_empty() {
        starts
            .extend(memchr::memchr_iter(b'\n', content.as_bytes()).map(|offset| offset as u32 + 1));
    } else {
        let breaks = content.char_indices().filter(|&(offset, character)| {
            character == '\n'
                || other_breaks.contains(character) && !content[offset..].starts_with("\r\n")
        });
        starts.extend(breaks.map(|(offset, character)| (offset + character.len_utf8()) as u32));
    }
    starts.into()
}

pub(super) fn get_line_span(content: &str, starts: &[u32], index: usize) -> Range<usize> {
    let start = starts[index] as usize;
    let Some(&next) = starts.get(index + 1) else { return start..content.len() };
    let line = &content[start..next as usize];
    let without_terminator = line.strip_suffix("\r\n").or_else(|| line.strip_suffix(|_| true));
    start..start + without_terminator.map_or(0, str::len)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{build_seeded_config, generate_mixed_text};
    use proptest::{prelude::*, sample::select};

    fn codec(encoding: PositionEncoding, line_breaks: &str) -> PositionCodec {
        PositionCodec { encoding, line_breaks: line_breaks.into() }
    }

    fn generate_codecs() -> impl Strategy<Value = PositionCodec> {
        let encodings =
            select(&[PositionEncoding::Utf8, PositionEncoding::Utf16, PositionEncoding::Utf32]);
        (encodings, select(&["", "\r", "\r\u{2028}"]))
            .prop_map(|(encoding, breaks)| codec(encoding, breaks))
    }

    #[test]
    fn each_encoding_counts_its_own_units() {
        let text = Text::new("😀漢x".into());
        for (encoding, units) in [
            (PositionEncoding::Utf8, 7),
            (PositionEncoding::Utf16, 3),
            (PositionEncoding::Utf32, 2),
        ] {
            assert_eq!(codec(encoding, "\r").to_position(&text, 7), lsp::Position::new(0, units));
        }
    }

    #[test]
    fn line_terminators_depend_on_the_server() {
        let text = Text::new("a\rb\u{2028}c\r\nd".into());
        for (breaks, line) in [("", 1), ("\r", 2), ("\r\u{2028}", 3)] {
            let position = codec(PositionEncoding::Utf16, breaks).to_position(&text, 9);
            assert_eq!(position, lsp::Position::new(line, 0));
        }
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn offsets_round_trip_through_lsp_and_user_positions(content in generate_mixed_text(), codec in generate_codecs()) {
            let text = Text::new(content.clone());
            for (offset, _) in content.char_indices() {
                if content[..offset].ends_with('\r') && content[offset..].starts_with('\n') {
                    continue;
                }
                prop_assert_eq!(codec.to_offset(&text, codec.to_position(&text, offset)), offset);
                let span = text.to_source_span("f".as_ref(), &(offset..offset));
                prop_assert_eq!(text.get_offset(&span.path, span.line, span.column).ok(), Some(offset));
            }
        }

        #[test]
        fn any_position_maps_to_a_char_boundary(
            content in generate_mixed_text(), codec in generate_codecs(), line in 0..12u32, character in 0..20u32,
        ) {
            let offset = codec.to_offset(&Text::new(content.clone()), lsp::Position { line, character });
            prop_assert!(content.is_char_boundary(offset));
        }
    }
}

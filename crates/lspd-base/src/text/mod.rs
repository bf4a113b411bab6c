//! Source text, and conversions between offsets and positions.

mod declared_encoding;
mod position;
pub mod uri;

pub use position::{PositionCodec, PositionEncoding};

use crate::{Error, Result};
use encoding_rs::Encoding;
use lspd_api::{SourceSpan, limits};
use parking_lot::Mutex;
use std::{collections::BTreeMap, fs, io::Read, ops::Range, path::Path, sync::Arc};

/// Enough to detect a shebang or binary content. git inspects as many bytes.
pub const HEAD_BYTES: usize = 8000;
/// A minified file would otherwise repeat its one line in every item.
const MAX_DISPLAYED_LINE_BYTES: usize = 1000;

/// A file's text without its byte order mark. Offsets into it are in bytes.
#[derive(Debug)]
pub struct Text {
    content: String,
    line_starts: Arc<[u32]>,
    /// Line start offsets for servers with other line terminators, keyed by those terminators.
    line_starts_by_breaks: Mutex<BTreeMap<String, Arc<[u32]>>>,
    /// If true, a column is a byte offset, which avoids a slow scan of a minified line.
    is_ascii: bool,
    /// The text contains characters that only some servers treat as line terminators.
    has_nonstandard_breaks: bool,
    pub encoding: FileEncoding,
    /// The legacy encoding that the file declares, if it reproduces the bytes on disk.
    declared_encoding: Option<&'static Encoding>,
}

/// The encoding of the file on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileEncoding {
    Utf8,
    Utf8WithBom,
    /// UTF-16, a legacy encoding or invalid UTF-8.
    Other,
}

/// Reads a regular file of at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    ensure_readable(path, limit)?;
    fs::read(path).map_err(|error| Error::from_io(path, &error))
}

/// Reads the first [`HEAD_BYTES`] of a regular file of any size.
pub fn read_head(path: &Path) -> Result<Vec<u8>> {
    ensure_readable(path, usize::MAX)?;
    let mut head = Vec::with_capacity(HEAD_BYTES);
    fs::File::open(path)
        .and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head))
        .map_err(|error| Error::from_io(path, &error))?;
    Ok(head)
}

/// Rejects a file over `limit` bytes, and a pipe or device, whose read could block forever.
pub fn ensure_readable(path: &Path, limit: usize) -> Result<()> {
    let metadata = fs::metadata(path).map_err(|error| Error::from_io(path, &error))?;
    let display_path = path.display();
    if !metadata.is_file() {
        return Err(Error::Input(format!("{display_path} is not a file")));
    }
    if metadata.len() > limit as u64 {
        let mib = limit >> 20;
        return Err(Error::Input(format!(
            "{display_path} is over the limit of {mib} MiB for such a file"
        )));
    }
    Ok(())
}

impl Text {
    pub fn new(content: String) -> Self {
        let has_nonstandard_breaks = position::has_nonstandard_breaks(&content);
        let line_starts =
            position::find_line_starts(&content, if has_nonstandard_breaks { "\r" } else { "" });
        let (is_ascii, line_starts_by_breaks) = (content.is_ascii(), Mutex::default());
        Self {
            content,
            line_starts,
            line_starts_by_breaks,
            is_ascii,
            has_nonstandard_breaks,
            encoding: FileEncoding::Utf8,
            declared_encoding: None,
        }
    }

    /// Decodes by the byte order mark, else as UTF-8 if that is valid, else by a `coding:` comment.
    pub fn decode(bytes: &[u8]) -> Self {
        let (content, encoding, had_errors) = encoding_rs::UTF_8.decode(bytes);
        let file_encoding = match () {
            () if had_errors || encoding != encoding_rs::UTF_8 => FileEncoding::Other,
            () if content.len() < bytes.len() => FileEncoding::Utf8WithBom,
            () => FileEncoding::Utf8,
        };
        let declared = declared_encoding::find_declared_encoding(bytes)
            .filter(|_| had_errors || bytes.is_ascii());
        let content = declared.map_or(content, |it| it.decode_without_bom_handling(bytes).0);
        let declared_encoding = declared.filter(|it| it.encode(&content).0 == bytes);
        Self { encoding: file_encoding, declared_encoding, ..Self::new(content.into_owned()) }
    }

    /// Encodes `content`, an edited version of this text, as the file is encoded on disk. The error
    /// is a predicate for the file's name.
    pub fn encode(&self, content: &str) -> std::result::Result<Vec<u8>, String> {
        match (self.declared_encoding, self.encoding) {
            (Some(encoding), _) => match encoding.encode(content) {
                (bytes, _, false) => Ok(bytes.into_owned()),
                _ => Err(format!("is in {}, which cannot encode the new text", encoding.name())),
            },
            (None, FileEncoding::Utf8) => Ok(content.into()),
            (None, FileEncoding::Utf8WithBom) => Ok(["\u{feff}", content].concat().into()),
            (None, FileEncoding::Other) => Err("is not UTF-8".into()),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::decode(&read_bytes(path, limits::MAX_SOURCE_BYTES)?))
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// The number of lines. A trailing newline does not start a line.
    pub fn count_lines(&self) -> usize {
        let ends_in_newline = self.content.ends_with(['\n', '\r']);
        self.line_starts.len() - usize::from(ends_in_newline)
    }

    /// The byte range of `line`, which is 1-based, without its terminator.
    pub fn get_line_range(&self, line: u32) -> Range<usize> {
        position::get_line_span(&self.content, &self.line_starts, line as usize - 1)
    }

    pub fn get_line(&self, line: u32) -> &str {
        &self.content[self.get_line_range(line)]
    }

    pub fn get_line_number(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start as usize <= offset) as u32
    }

    /// The byte offset of a 1-based `line` and `column`.
    pub fn get_offset(&self, path: &Path, line: u32, column: u32) -> Result<usize> {
        let build_range_error =
            |message: String| Error::Input(format!("{}: {message}", path.display()));
        if line as usize > self.count_lines() {
            let lines = crate::format::pluralize(self.count_lines(), "line");
            return Err(build_range_error(format!(
                "line {line} is past the end of the file ({lines})"
            )));
        }
        let text = self.get_line(line);
        let mut boundaries = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
        let offset_in_line = boundaries.nth(column as usize - 1).ok_or_else(|| {
            let length = crate::format::pluralize(text.chars().count(), "character");
            build_range_error(format!("column {column} is past the end of line {line} ({length})"))
        })?;
        Ok(self.get_line_range(line).start + offset_in_line)
    }

    /// Converts a byte range to 1-based lines and character columns.
    pub fn to_source_span(&self, path: &Path, span: &Range<usize>) -> SourceSpan {
        let get_line_and_column = |offset: usize| {
            let line = self.get_line_number(offset);
            let start = self.line_starts[line as usize - 1] as usize;
            let before = &self.content[start..offset];
            (line, if self.is_ascii { before.len() } else { before.chars().count() } as u32 + 1)
        };
        let (line, column) = get_line_and_column(span.start);
        let (end_line, end_column) = get_line_and_column(span.end);
        let text = self.get_line(line);
        let text = text[..text.floor_char_boundary(MAX_DISPLAYED_LINE_BYTES)].to_owned();
        SourceSpan { path: path.to_owned(), line, column, end_line, end_column, text }
    }

    /// The identifier that touches `offset`, which may be empty.
    pub fn get_word_range(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.content.split_at(offset);
        let start = before.trim_end_matches(is_word_char).len();
        start..self.content.len() - after.trim_start_matches(is_word_char).len()
    }

    /// The offsets of whole-word occurrences of `word` within `span`.
    pub fn find_word(&self, word: &str, span: Range<usize>) -> impl Iterator<Item = usize> {
        let starts = self.content[span.clone()].match_indices(word);
        starts.map(move |(offset, _)| span.start + offset).filter(move |&offset| {
            !self.content[..offset].ends_with(is_word_char)
                && !self.content[offset + word.len()..].starts_with(is_word_char)
        })
    }
}

pub fn is_word_char(character: char) -> bool {
    unicode_ident::is_xid_continue(character) || character == '$'
}

pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_char(character)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_encoding_does_not_affect_positions() {
        let utf16: Vec<u8> = "\u{feff}é\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let cases: [(&[u8], FileEncoding); 6] = [
            ("é\nb".as_bytes(), FileEncoding::Utf8),
            ("é\r\nb\r\n".as_bytes(), FileEncoding::Utf8),
            ("é\rb".as_bytes(), FileEncoding::Utf8),
            ("\u{feff}é\nb".as_bytes(), FileEncoding::Utf8WithBom),
            (b"\xe9\nb", FileEncoding::Other),
            (&utf16, FileEncoding::Other),
        ];
        for (bytes, file_encoding) in cases {
            let text = Text::decode(bytes);
            assert_eq!(
                (text.encoding, text.count_lines(), text.get_line(2)),
                (file_encoding, 2, "b")
            );
            assert_eq!(text.get_line(1).chars().count(), 1);
        }
    }

    #[test]
    fn out_of_range_error_reports_file_or_line_length() {
        let text = Text::new("a😀\n".into());
        let get_offset = |line, column| {
            text.get_offset("f".as_ref(), line, column).map_err(|error| error.to_string())
        };
        assert_eq!(get_offset(1, 3), Ok(5));
        assert_eq!(
            get_offset(1, 4),
            Err("f: column 4 is past the end of line 1 (2 characters)".into())
        );
        assert_eq!(get_offset(2, 1), Err("f: line 2 is past the end of the file (1 line)".into()));
    }
}

//! The `coding:` comment by which a Python or Ruby source declares its encoding.

use encoding_rs::Encoding;

/// The comment is short, so a minified first line need not be read to its end.
const MAX_HEADER_BYTES: usize = 1024;
/// The Python and Ruby names that are not WHATWG labels.
const ALIASES: [(&str, &str); 8] = [
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("eucjp", "euc-jp"),
    ("euckr", "euc-kr"),
    ("mac-roman", "macintosh"),
];

/// The legacy encoding that a comment in the first two lines of `bytes` declares.
pub(super) fn find_declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let lines = bytes[..bytes.len().min(MAX_HEADER_BYTES)].split(|byte| *byte == b'\n').take(2);
    let name = lines.filter(|line| line.trim_ascii_start().starts_with(b"#")).find_map(|line| {
        let start = line.windows(7).position(|word| matches!(word, b"coding:" | b"coding="))?;
        let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        line[start + 7..].trim_ascii_start().split(|byte| !is_name_byte(byte)).next()
    })?;
    let name = str::from_utf8(name).ok()?.to_ascii_lowercase().replace('_', "-");
    let label = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |(_, label)| label);
    let encoding = Encoding::for_label(label.as_bytes())
        .or_else(|| Encoding::for_label(label.replace('-', "").as_bytes()))?;
    (encoding != encoding_rs::UTF_8 && encoding.is_ascii_compatible() && !name.ends_with("ascii"))
        .then_some(encoding)
}

#[cfg(test)]
mod tests {
    use crate::text::Text;

    #[test]
    fn declared_encoding_round_trips() {
        let cases: [(&[u8], &str); 6] = [
            (b"# -*- coding: latin-1 -*-\ncaf\xe9", "café"),
            (b"#!/usr/bin/ruby\r\n# encoding: Shift_JIS\r\n\x93\xfa\x96\x7b", "日本"),
            (b"# vim: set fileencoding=cp1251 :\n\xe4\xe0", "да"),
            (b"# coding=euc_jp\n\xc6\xfc", "日"),
            (b"# coding: cp932\n\x95\x5c", "表"),
            ("# coding: latin-1\ncafé".as_bytes(), "café"),
        ];
        for (bytes, expected) in cases {
            let text = Text::decode(bytes);
            assert_eq!(text.as_str().lines().last(), Some(expected));
            assert_eq!(text.encode(text.as_str()).as_deref(), Ok(bytes), "{expected}");
        }
    }

    #[test]
    fn encoding_fails_rather_than_losing_characters() {
        let cases: [&[u8]; 4] = [
            b"\n\n# coding: latin-1\n\xe9",
            b"# coding: unknown\n\xe9",
            b"# coding: shift_jis\n\x93",
            // Two byte sequences decode to this character, and the encoder picks the other.
            b"# coding: shift_jis\n\x87\x90",
        ];
        for bytes in cases {
            assert!(Text::decode(bytes).encode("a").is_err(), "{}", bytes.escape_ascii());
        }
        let ascii = Text::decode(b"# coding: latin-1\n");
        assert_eq!(ascii.encode("é"), Ok(vec![0xe9]));
        assert!(ascii.encode("日").is_err());
    }
}

//! Translates the CLI flags in the daemon's notes into tool arguments.

/// Replaces each whole `--flag` word, and each code span of the form `` `--flag VALUE` ``, if
/// `find_argument` knows the flag. Other code spans quote the user's text or a shell command, and
/// are kept.
pub fn translate_flags(line: &str, find_argument: impl Fn(&str) -> Option<String>) -> String {
    let translate_flag = |flag: &str| find_argument(flag.strip_prefix("--")?);
    let translate_code = |code: &str| {
        let (flag, value) = code.split_once(' ').filter(|(_, value)| !value.contains(' '))?;
        Some(format!("{}: {value}", translate_flag(flag)?))
    };
    let translate_word = |word: &str| {
        let flag = word.trim_start_matches('(').trim_end_matches([' ', ',', ';', ':', '.', ')']);
        Some(word.replacen(flag, &format!("`{}`", translate_flag(flag)?), 1))
    };
    let segments = line.split('`').enumerate().map(|(index, segment)| match index % 2 {
        0 => segment
            .split_inclusive(' ')
            .map(|word| translate_word(word).unwrap_or_else(|| word.to_owned()))
            .collect(),
        _ => translate_code(segment).unwrap_or_else(|| segment.to_owned()),
    });
    segments.collect::<Vec<_>>().join("`")
}

#[cfg(test)]
mod tests {
    use super::{super::operations::Tool, *};

    fn translate(line: &str) -> String {
        translate_flags(line, |flag| Tool::Diagnostics.find_argument_for_flag(flag))
    }

    #[test]
    fn translates_flags_of_the_tool() {
        for (line, expected) in [
            ("note: --max-files: checked 1 of 2", "note: `max_files`: checked 1 of 2"),
            ("raise --timeout", "raise `timeout`"),
            (
                "2 files skipped (--max-files); see --limit.",
                "2 files skipped (`max_files`); see `limit`.",
            ),
            ("`ty` has: add `--server ty`", "`ty` has: add `server: ty`"),
        ] {
            assert_eq!(translate(line), expected);
        }
    }

    #[test]
    fn keeps_user_text_paths_and_unknown_flags() {
        for line in [
            "cannot read /src/app--server/a.py",
            "cannot read dir/--timeout",
            "--server.py: no such file",
            "unknown flag --server-side",
            "there is no `--server` in the project",
            "run `lspctl check --base main`",
            "--stdin and --depth are not arguments of this tool",
        ] {
            assert_eq!(translate(line), line);
        }
    }
}

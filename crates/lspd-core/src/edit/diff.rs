//! Diffs in git's format.

use super::change_set::NetChange;
use lspd_base::text::Text;
use similar::{Algorithm, ChangeTag};
use std::borrow::Cow;
use std::{
    fmt::Write,
    ops::Range,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::Path,
    time::{Duration, Instant},
};

const CONTEXT_LINES: usize = 3;
/// For a whole change set. After it, hunks are still correct but no longer minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns one diff per change, with paths relative to `base`. It blocks.
pub fn render_diffs(changes: &[NetChange], base: &Path) -> Vec<String> {
    let deadline = Instant::now() + DIFF_TIMEOUT;
    let render = |change| {
        // One expensive file must leave time for the others.
        let now = Instant::now();
        render_file_diff(change, base, now + deadline.saturating_duration_since(now) / 2)
    };
    changes.iter().map(render).collect()
}

fn render_file_diff(change: &NetChange, base: &Path, deadline: Instant) -> String {
    let format_path =
        |prefix: &str, path: &Path| quote_path(prefix, path.strip_prefix(base).unwrap_or(path));
    let (old, new) = (change.from.unwrap_or(change.get_path()), change.get_path());
    let mut diff = format!("diff --git {} {}\n", format_path("a/", old), format_path("b/", new));
    match (change.from, &change.to) {
        (None, _) => diff += "new file mode 100644\n",
        (_, None) => {
            let is_executable =
                old.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
            _ = writeln!(diff, "deleted file mode 100{}", if is_executable { 755 } else { 644 });
        }
        _ if old != new => {
            _ = writeln!(
                diff,
                "rename from {}\nrename to {}",
                format_path("", old),
                format_path("", new)
            );
        }
        _ => {}
    }
    if change.before != change.after {
        let format_header =
            |prefix, path: Option<&Path>| match path.map(|path| format_path(prefix, path)) {
                Some(name) if name.contains(' ') => name + "\t",
                name => name.unwrap_or("/dev/null".into()),
            };
        _ = writeln!(diff, "--- {}", format_header("a/", change.from));
        _ = writeln!(diff, "+++ {}", format_header("b/", change.to.as_deref()));
        let [before, after] = [change.before, change.after].map(decode_content);
        render_hunks(&mut diff, &before, &after, deadline);
    }
    diff
}

/// For git only LF ends a line, so `similar`'s line splitting and formatting cannot be used.
fn render_hunks(diff: &mut String, before: &str, after: &str, deadline: Instant) {
    let (old, new): (Vec<_>, Vec<_>) =
        (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let (mut old_start, mut new_start) = (0, 0);
    for group in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let format_range = |range: Range<usize>| {
            format!("{},{}", range.start + usize::from(!range.is_empty()), range.len())
        };
        // Only an `Equal` operation has reliable indexes on both sides.
        if group[0].tag() == similar::DiffTag::Equal {
            (old_start, new_start) = (group[0].old_range().start, group[0].new_range().start);
        }
        let (old_line_count, new_line_count) =
            group.iter().fold((0, 0), |(old, new), operation| {
                (old + operation.old_range().len(), new + operation.new_range().len())
            });
        _ = writeln!(
            diff,
            "@@ -{} +{} @@",
            format_range(old_start..old_start + old_line_count),
            format_range(new_start..new_start + new_line_count)
        );
        for change in group.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let ending = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            _ = write!(diff, "{sign}{}{ending}", change.value());
        }
    }
}

fn quote_path(prefix: &str, path: &Path) -> String {
    let is_plain = |name: &&str| {
        !name.contains(|character: char| character.is_control() || "\"\\".contains(character))
    };
    if let Some(name) = path.to_str().filter(is_plain) {
        return format!("{prefix}{name}");
    }
    let escaped = path.as_os_str().as_bytes().iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}

/// UTF-8 keeps its byte order mark, so that the diff applies.
fn decode_content(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| Text::decode(bytes).as_str().to_owned().into(), Cow::from)
}

//! Unresolved occurrences and text matches.

use super::{Output, format_omitted, navigation::format_reference};
use lspd_api::UnboundOccurrences;
use lspd_base::format::pluralize;

const MAX_NAMED_FILES: usize = 5;

/// The unresolved occurrences, under a heading for each reason.
pub(super) fn format_unresolved(unbound: &UnboundOccurrences, output: &Output) -> String {
    let mut lines = Vec::new();
    for group in unbound.unresolved.chunk_by(|a, b| a.reason == b.reason) {
        let reason = super::escape_control_characters(&group[0].reason);
        lines.push(format!("unresolved ({reason}):"));
        lines.extend(group.iter().map(|item| format_reference(&item.location, output)));
    }
    lines.extend(format_omitted(unbound.unresolved.len(), unbound.unresolved_total, output));
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Goes with the notes, so that stdout of a fresh answer has only its items.
pub(super) fn render_text_matches(unbound: &UnboundOccurrences, output: &mut Output) {
    if unbound.text_matches_total == 0 {
        return;
    }
    let mut paths: Vec<_> = unbound.text_matches.iter().map(|span| &span.path).collect();
    paths.dedup();
    let mut names: Vec<_> =
        paths.iter().take(MAX_NAMED_FILES).map(|path| output.format_path(path)).collect();
    if paths.len() > MAX_NAMED_FILES || unbound.text_matches.len() < unbound.text_matches_total {
        names.push("…".into());
    }
    let count = pluralize(unbound.text_matches_total, "text match");
    output.notes += &super::escape_control_characters(&format!("{count} in {}", names.join(", ")));
    output.notes.push('\n');
}

//! Converts output to one size-limited text for a model, which sees neither stderr nor the exit
//! code.

use super::Output;
use lspd_api::State;
use lspd_base::format::pluralize;

impl Output {
    /// Maps the first line of each note. Continuation lines quote a server's output, and are kept.
    pub fn map_notes(&mut self, map: impl Fn(&str) -> String) {
        let map_line = |line: &str| if line.starts_with(' ') { line.to_owned() } else { map(line) };
        self.notes = self.notes.lines().map(|line| map_line(line) + "\n").collect();
    }

    /// Returns at most about `max_bytes` bytes. `truncation_hint` says how to request less.
    pub fn into_text(self, max_bytes: usize, truncation_hint: &str) -> String {
        let notes = truncate_lines(&self.notes, max_bytes / 4, "");
        let body = truncate_lines(&self.body, max_bytes - notes.len(), truncation_hint);
        let mut text = match self.state {
            State::Fresh if notes.starts_with("error") => notes + &body,
            State::Fresh => body + &notes,
            State::Partial => format!("PARTIAL: this answer may be incomplete.\n{notes}{body}"),
            State::Unavailable => format!("UNAVAILABLE: no server could answer.\n{notes}{body}"),
        };
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

/// Drops whole lines, but keeps the last one, which is the summary.
fn truncate_lines(lines: &str, max_bytes: usize, truncation_hint: &str) -> String {
    if lines.len() <= max_bytes {
        return lines.to_owned();
    }
    let (body, summary) = lines.trim_end_matches('\n').rsplit_once('\n').unwrap_or(("", lines));
    let summary = super::output::truncate_chars(summary, max_bytes / 16);
    let end_index = body
        .floor_char_boundary(max_bytes.saturating_sub(summary.len() + truncation_hint.len() + 40));
    let (kept, dropped) = body.split_at(body[..end_index].rfind('\n').map_or(0, |end| end + 1));
    format!(
        "{kept}… {} omitted{truncation_hint}\n{summary}\n",
        pluralize(dropped.lines().count(), "line")
    )
}

//! Diagnostics.

use super::{
    ExitStatus, Output, Render, RenderItem,
    output::{
        CYAN, DIM, RED, YELLOW, escape_control_characters, format_source_line, format_variant,
        truncate_chars,
    },
    render_items,
};
use lspd_api::{CheckAnswer, Diagnostic, Severity, State};
use lspd_base::format::pluralize;

const MAX_MESSAGE_CHARS: usize = 400;

impl RenderItem for Diagnostic {
    fn render(&self, output: &mut Output) {
        let style = match self.severity {
            Severity::Error => RED.bold(),
            Severity::Warning => YELLOW.bold(),
            Severity::Info | Severity::Hint => CYAN,
        };
        let lines: Vec<_> =
            self.message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let message =
            escape_control_characters(&truncate_chars(&lines.join("; "), MAX_MESSAGE_CHARS));
        let origin: Vec<_> = [&self.server]
            .into_iter()
            .chain(&self.code)
            .map(|part| truncate_chars(part, 60))
            .collect();
        let origin = output.apply_style(DIM, &format!("[{}]", origin.join(" ")));
        let severity = output.apply_style(style, &format_variant(&self.severity));
        output.write_raw_line(&format!(
            "{} {severity}: {message} {origin}",
            output.format_location(&self.span)
        ));
        if !self.span.text.trim().is_empty() {
            output.write_raw_line(&format!("    {}", format_source_line(&self.span)));
        }
    }
}

impl Render for CheckAnswer {
    fn render(&self, output: &mut Output) {
        render_items(&self.answer, output);
        render_summary(self, output);
    }

    fn get_exit_status(&self) -> ExitStatus {
        match self.answer.state {
            _ if self.errors > 0 => ExitStatus::Negative,
            State::Fresh => ExitStatus::Success,
            _ => ExitStatus::NotFresh,
        }
    }
}

pub(super) fn render_summary(check: &CheckAnswer, output: &mut Output) {
    let new = if check.older.is_some() { "new " } else { "" };
    let other_count = check.answer.total - check.errors - check.warnings;
    let counts =
        [(check.errors, "error"), (check.warnings, "warning"), (other_count, "other diagnostic")];
    let mut summary_parts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| pluralize(*count, &format!("{new}{noun}")))
        .collect();
    match check.answer.state {
        _ if check.errors > 0 => {}
        State::Fresh => summary_parts.insert(0, format!("no {new}errors")),
        // Must not contain the wording of a clean result.
        State::Partial => summary_parts.insert(0, "not known to be clean".into()),
        State::Unavailable => return output.write_raw_line("nothing was checked"),
    }
    let suffix = match check.older {
        Some(preexisting_count @ 1..) => {
            format!("; {} not shown", pluralize(preexisting_count, "pre-existing diagnostic"))
        }
        Some(_) if check.files == 0 && check.answer.state == State::Fresh => {
            "; no change affects a source file".into()
        }
        _ => format!("; {} checked", pluralize(check.files, "file")),
    };
    output.write_raw_line(&(summary_parts.join(", ") + &suffix));
}

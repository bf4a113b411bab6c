//! Hook output for a model. Empty output means that the edit introduced no errors.

use super::{Output, Render, RenderItem, output::truncate_chars};
use lspd_api::NewDiagnosticsAnswer;
use lspd_base::format::pluralize;

const MAX_NOTE_CHARS: usize = 600;

impl Render for NewDiagnosticsAnswer {
    fn render(&self, output: &mut Output) {
        if !self.items.is_empty() {
            output.write_raw_line(&format!("lspd: {}", pluralize(self.items.len(), "new error")));
            self.items.iter().for_each(|error| error.render(output));
        }
        render_notes(self, output);
        if !self.finished {
            output.write_raw_line(
                "lspd: still checking this edit; the result follows with a later call",
            );
        } else if self.all_fixed {
            output.write_raw_line("lspd: no errors from this session remain");
        } else if self.caught_up && self.items.is_empty() && self.notes.is_empty() {
            output.write_raw_line("lspd: the check has finished, and found nothing new");
        }
        render_total(self, output);
    }
}

/// Renders the answer at the end of a turn, where any output makes the agent continue.
pub fn render_open_errors(answer: &NewDiagnosticsAnswer, output: &mut Output) {
    if answer.items.is_empty() {
        return;
    }
    output.write_raw_line(&format!(
        "lspd: this turn leaves {}. Fix what you broke, or tell the user why it remains.",
        pluralize(answer.items.len(), "open error")
    ));
    answer.items.iter().for_each(|error| error.render(output));
    render_notes(answer, output);
    if !answer.finished {
        output.write_raw_line("lspd: the check has not finished, so this list may change");
    }
    render_total(answer, output);
}

fn render_notes(answer: &NewDiagnosticsAnswer, output: &mut Output) {
    for note in &answer.notes {
        output.write_line(&format!(
            "lspd: {}",
            truncate_chars(&note.replace('\n', " "), MAX_NOTE_CHARS)
        ));
    }
}

fn render_total(answer: &NewDiagnosticsAnswer, output: &mut Output) {
    if answer.open > answer.items.len() && !answer.items.is_empty() {
        let base = answer.base.as_ref().map(|commit| format!(" --base {commit:.10}"));
        output.write_line(&format!(
            "{} from this session remain in total: `lspctl check{}`",
            pluralize(answer.open, "error"),
            base.unwrap_or_default()
        ));
    }
}

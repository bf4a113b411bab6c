//! Renders responses as text: one item per line, starting with a location that is a valid target.

mod admin;
mod check;
mod ci;
mod edits;
mod navigation;
mod orientation;
mod output;
mod progress;
mod session;
mod tool;
mod unbound;

pub use ci::render_report;
pub use output::{Output, escape_control_characters};
pub use progress::ProgressBar;
pub use session::render_open_errors;

use lspd_api::{Answer, State};
use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Success = 0,
    /// `check` found errors, a write introduced errors, or another query found nothing.
    Negative = 1,
    BadInput = 2,
    NotFresh = 3,
}

impl From<ExitStatus> for ExitCode {
    fn from(exit: ExitStatus) -> Self {
        Self::from(exit as u8)
    }
}

pub trait Render {
    fn render(&self, output: &mut Output);

    fn get_exit_status(&self) -> ExitStatus {
        ExitStatus::Success
    }
}

/// Renders one item of an answer.
trait RenderItem: Sized {
    /// The note for a fresh answer with no items.
    const EMPTY_MESSAGE: &str = "nothing found";
    /// Stdout must contain nothing but the items.
    const IS_PATCH: bool = false;

    fn render(&self, output: &mut Output);
}

impl<T: RenderItem> Render for Answer<T> {
    fn render(&self, output: &mut Output) {
        render_items(self, output);
        if self.total == 0 && self.state == State::Fresh && self.notes.is_empty() {
            output.write_note(T::EMPTY_MESSAGE);
        }
    }

    fn get_exit_status(&self) -> ExitStatus {
        match (self.state, self.total) {
            (State::Fresh, 0) => ExitStatus::Negative,
            (State::Fresh, _) => ExitStatus::Success,
            _ => ExitStatus::NotFresh,
        }
    }
}

fn render_items<T: RenderItem>(answer: &Answer<T>, output: &mut Output) {
    answer.items.iter().for_each(|item| item.render(output));
    if let Some(line) = format_omitted(answer.items.len(), answer.total, output) {
        output.write_line(&line);
    }
    render_notes(answer, output);
}

fn format_omitted(listed_count: usize, total: usize, output: &Output) -> Option<String> {
    let limit_option = if output.is_for_tool { "`limit`" } else { "--limit" };
    (listed_count < total)
        .then(|| format!("… {} more; raise {limit_option} to see them", total - listed_count))
}

fn render_notes<T: RenderItem>(answer: &Answer<T>, output: &mut Output) {
    let unresolved = unbound::format_unresolved(&answer.unbound, output);
    match T::IS_PATCH && !output.is_for_tool {
        true => output.notes += &unresolved,
        false => output.body += &unresolved,
    }
    unbound::render_text_matches(&answer.unbound, output);
    answer.notes.iter().for_each(|note| output.write_note(note));
    output.state = answer.state;
    if answer.state == State::Partial && !output.is_for_tool {
        output.write_note("so this answer is partial");
    }
}

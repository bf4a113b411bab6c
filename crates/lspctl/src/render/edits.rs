//! Diffs and code actions.

use super::{
    ExitStatus, Output, Render, RenderItem,
    output::{BOLD, CYAN, DIM, GREEN, RED, escape_control_characters},
    render_notes,
};
use crate::worktrees::has_linked_worktrees;
use lspd_api::{Action, ActionsAnswer, EditAnswer, FileEdit, State};
use lspd_base::format::pluralize;
use std::path::PathBuf;

const MAX_NEW_ERRORS: usize = 20;
/// For a written edit that is larger or spans several files, a model gets only a per-file summary.
const MAX_WRITTEN_DIFF_BYTES: usize = 1500;

impl RenderItem for FileEdit {
    const EMPTY_MESSAGE: &str = "nothing to change";
    const IS_PATCH: bool = true;

    /// Piped output is not escaped, so that `git apply` accepts it.
    fn render(&self, output: &mut Output) {
        if !output.is_terminal {
            return output.write_raw_line(self.diff.strip_suffix('\n').unwrap_or(&self.diff));
        }
        for line in self.diff.lines() {
            let style = match line.as_bytes() {
                [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'a'..=b'z', ..] => BOLD,
                [b'+', ..] => GREEN,
                [b'-', ..] => RED,
                [b'@', ..] => CYAN,
                _ => Default::default(),
            };
            output.write_raw_line(&output.apply_style(style, line));
        }
    }
}

impl Render for EditAnswer {
    fn render(&self, output: &mut Output) {
        let bytes: usize = self.answer.items.iter().map(|edit| edit.diff.len()).sum();
        if output.is_for_tool
            && self.written
            && (self.answer.total > 1 || bytes > MAX_WRITTEN_DIFF_BYTES)
        {
            self.answer
                .items
                .iter()
                .for_each(|edit| output.write_line(&format_summary(output, edit)));
            render_notes(&self.answer, output);
        } else {
            self.answer.render(output);
        }
        if output.is_for_tool && !self.written && self.answer.total > 0 {
            let hint =
                if self.answer.state == State::Fresh { "; `write: true` applies it" } else { "" };
            output.write_raw_line(&format!(
                "a preview of {}, not written{hint}",
                pluralize(self.answer.total, "file")
            ));
        }
        if self.written {
            self.new_errors.iter().take(MAX_NEW_ERRORS).for_each(|error| error.render(output));
            // On a command line, the checkout is ambiguous only if there are several.
            let is_named =
                |checkout: &&PathBuf| output.is_for_tool || has_linked_worktrees(checkout);
            if let Some(checkout) = self.checkout.as_ref().filter(is_named) {
                output.write_line(&format!("checkout: {}", checkout.display()));
            }
            let error_summary = Some(self.new_errors.len())
                .filter(|count| *count > 0)
                .map(|count| format!("; {}", pluralize(count, "new error")));
            output.write_raw_line(&format!(
                "wrote {}{}",
                pluralize(self.answer.total, "file"),
                error_summary.unwrap_or_default()
            ));
        }
    }

    fn get_exit_status(&self) -> ExitStatus {
        match self.new_errors.is_empty() {
            true => self.answer.get_exit_status(),
            false => ExitStatus::Negative,
        }
    }
}

fn format_summary(output: &Output, edit: &FileEdit) -> String {
    let hunks = || edit.diff.lines().skip_while(|line| !line.starts_with("@@"));
    let count_lines = |sign| hunks().filter(|line| line.starts_with(sign)).count();
    let from = edit.from.as_ref().map(|from| format!("{} → ", output.format_path(from)));
    format!(
        "{}{}: +{} -{}",
        from.unwrap_or_default(),
        output.format_path(&edit.path),
        count_lines('+'),
        count_lines('-')
    )
}

impl RenderItem for Action {
    fn render(&self, output: &mut Output) {
        let origin: Vec<_> =
            [&self.server].into_iter().chain(&self.kind).map(String::as_str).collect();
        let origin = output.apply_style(DIM, &format!("[{}]", origin.join(" ")));
        output.write_raw_line(&format!(
            "{}. {} {origin}",
            self.number,
            escape_control_characters(&self.title)
        ));
    }
}

impl Render for ActionsAnswer {
    fn render(&self, output: &mut Output) {
        get_inner(self).render(output);
    }

    fn get_exit_status(&self) -> ExitStatus {
        get_inner(self).get_exit_status()
    }
}

fn get_inner(answer: &ActionsAnswer) -> &dyn Render {
    match answer {
        ActionsAnswer::Applied(edit) => edit,
        ActionsAnswer::Offered(actions) => actions,
    }
}

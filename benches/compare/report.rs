//! The results, as the Markdown of the benchmark pages in `docs/`.

use crate::{chart, machine, timings::format_number};
use lspd_test_kit::get_repo_path;
use std::fs;

const HEADLINE_PAGE: &str = "docs/benchmark.md";
const BEGIN: &str = "<!-- scripts/bench writes from here -->";
const END: &str = "<!-- to here -->";

#[derive(Default)]
pub struct Report {
    sections: String,
    targets: Vec<Vec<String>>,
    pub panels: Vec<chart::Panel>,
    /// The number of lspd's answers that were validated, and the number that were incorrect.
    pub answers: (usize, usize),
}

pub enum Threshold {
    AtMost(f64, &'static str),
    AtLeast(f64, &'static str),
}

impl Report {
    pub fn add_table(&mut self, title: &str, legend: &str, header: &[&str], rows: &[Vec<String>]) {
        let section = format!("## {title}\n\n{legend}\n\n{}\n", render_table(header, rows));
        print!("{section}");
        self.sections += &section;
    }

    pub fn add_target(&mut self, job: &str, threshold: Threshold, measured: f64) {
        let (comparison, bound, unit, is_met) = match threshold {
            Threshold::AtMost(bound, unit) => ("at most", bound, unit, measured <= bound),
            Threshold::AtLeast(bound, unit) => ("at least", bound, unit, measured >= bound),
        };
        let verdict = if is_met { "met" } else { "**missed**" };
        self.targets.push(vec![
            job.into(),
            format!("{comparison} {bound}{unit}"),
            format_number(measured),
            verdict.into(),
        ]);
    }

    pub fn record_answers(&mut self, timings: &crate::timings::Timings) {
        self.answers = (self.answers.0 + timings.count(), self.answers.1 + timings.incorrect_count);
    }

    pub fn render_targets(&self) -> String {
        let (checked, incorrect_count) = self.answers;
        let verdict = if incorrect_count == 0 { "met" } else { "**missed**" };
        let correctness_row = vec![
            "Wrong answers".into(),
            "none".into(),
            format!("{incorrect_count} of {checked}"),
            verdict.into(),
        ];
        let rows: Vec<_> = [correctness_row].into_iter().chain(self.targets.clone()).collect();
        format!(
            "## Targets\n\nOne run, on {}.\n\n{}\n",
            machine::describe_hardware(),
            render_table(&["Job", "Target", "Measured", ""], &rows)
        )
    }

    pub fn write_commands_page(&self) {
        let ((checked, incorrect_count), hardware) = (self.answers, machine::describe_hardware());
        let header = format!(
            "# Benchmark: every command\n\n`scripts/bench commands` generates this page; the [method](benchmark.md#method) \
             explains it. One run, on {hardware}. Wrong answers: {incorrect_count} of {checked}.\n\n"
        );
        fs::write(
            get_repo_path("docs/benchmark-commands.md"),
            header + self.sections.trim_end() + "\n",
        )
        .unwrap();
    }

    pub fn write_headline_page(&self) {
        let page = get_repo_path(HEADLINE_PAGE);
        let text = fs::read_to_string(&page).unwrap();
        let (before, after) = (text.split_once(BEGIN).unwrap().0, text.split_once(END).unwrap().1);
        fs::write(
            page,
            format!("{before}{BEGIN}\n\n{}{}{END}{after}", self.render_targets(), self.sections),
        )
        .unwrap();
    }

    pub fn write_chart(&self) {
        fs::write(get_repo_path("docs/benchmark.svg"), chart::draw(&self.panels)).unwrap();
    }

    /// Replaces or appends this report's target rows and tables, and keeps those of other jobs.
    pub fn update_headline_page(&self) {
        let page = get_repo_path(HEADLINE_PAGE);
        let text = fs::read_to_string(&page).unwrap();
        let (before, rest) = text.split_once(BEGIN).unwrap();
        let (results, after) = rest.split_once(END).unwrap();
        let mut sections = split_sections(results);
        let mut target_lines: Vec<_> = sections[0].lines().map(str::to_owned).collect();
        for row in &self.targets {
            replace_or_append(&mut target_lines, &format!("| {} |", row[0]), render_row(row));
        }
        sections[0] = target_lines.join("\n");
        for section in split_sections(&self.sections) {
            let heading = format!("{}\n", section.lines().next().unwrap());
            replace_or_append(&mut sections, &heading, section);
        }
        let results = sections.join("\n\n");
        fs::write(page, format!("{before}{BEGIN}\n\n{results}\n\n{END}{after}")).unwrap();
    }
}

fn split_sections(markdown: &str) -> Vec<String> {
    markdown.split("## ").skip(1).map(|section| format!("## {}", section.trim_end())).collect()
}

fn replace_or_append(items: &mut Vec<String>, prefix: &str, new_item: String) {
    match items.iter_mut().find(|item| item.starts_with(prefix)) {
        Some(item) => *item = new_item,
        None => items.push(new_item),
    }
}

fn render_row(row: &[String]) -> String {
    format!("| {} |", row.join(" | "))
}

fn render_table(header: &[&str], rows: &[Vec<String>]) -> String {
    let rows: String = rows.iter().map(|row| render_row(row) + "\n").collect();
    format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(header.len()))
}

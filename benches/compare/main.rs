//! Benchmarks lspd against the bare server, the batch checkers and peer tools in one run.
//! `docs/benchmark.md` describes the method.

mod chart;
mod clients;
mod jobs;
mod machine;
mod query;
mod report;
mod rpc;
mod timings;

use report::Report;

type Job = fn(&mut Report, &Filter);

/// The jobs of `docs/benchmark.md`, which `headline` selects together.
const HEADLINE_JOBS: [(&str, Job); 9] = [
    ("warm", jobs::warm::run),
    ("cold", jobs::cold::run),
    ("by-name", jobs::by_name::run),
    ("new-errors", jobs::new_errors::run),
    ("worktrees", jobs::worktrees::run),
    ("edit-kinds", jobs::edit_kinds::run),
    ("search", jobs::search::run),
    ("footprint", jobs::footprint::run),
    ("isolation", jobs::isolation::run),
];

/// The command-line arguments that are not job names: substrings of tool and project names.
pub struct Filter(Vec<String>);

impl Filter {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|argument| name.contains(argument))
    }
}

fn main() {
    let is_job_name = |argument: &String| {
        ["headline", "commands"].contains(&argument.as_str())
            || HEADLINE_JOBS.iter().any(|(name, _)| name == argument)
    };
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let (job_names, name_filters): (Vec<_>, Vec<_>) = arguments.partition(is_job_name);
    let is_selected =
        |name: &str| job_names.is_empty() || job_names.iter().any(|argument| argument == name);
    let (is_unfiltered, filter) = (name_filters.is_empty(), Filter(name_filters));

    let mut report = Report::default();
    for (_, job) in
        HEADLINE_JOBS.iter().filter(|(name, _)| is_selected(name) || is_selected("headline"))
    {
        job(&mut report, &filter);
    }
    println!("{}", report.render_targets());
    if is_selected("headline") && is_unfiltered {
        report.write_headline_page();
    } else if is_unfiltered && !is_selected("commands") {
        report.update_headline_page();
    }
    if is_unfiltered
        && (is_selected("headline") || is_selected("warm") && is_selected("edit-kinds"))
    {
        report.write_chart();
    }
    if is_selected("commands") {
        let mut report = Report::default();
        jobs::commands::run(&mut report, &filter);
        if is_unfiltered {
            report.write_commands_page();
        }
    }
}

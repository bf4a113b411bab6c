//! `check --new` on large repositories and on real changes: cold against a check of one file, and
//! warm against the batch checker.

mod edits;
mod trials;
mod verification;

use crate::{
    Filter,
    machine::Sandbox,
    report::{
        Report,
        Threshold::{AtLeast, AtMost},
    },
    timings::{Timings, format_number},
};
use edits::{PYTHON_BODY_EDITS, TYPESCRIPT_BODY_EDITS};
use lspd_test_kit::{differential::read_tree, published::*};
use std::collections::BTreeMap;
use trials::{Case, TIMEOUT_SECONDS, Trial, TrialRunner};

pub struct Subject {
    package: Package,
    batch_checker: &'static str,
    /// The real changes are the differences from the oldest release of this series.
    releases: ReleaseSeries,
    max_real_change_count: usize,
    min_real_change_speedup: f64,
    /// Empty for the small packages, which have only real changes.
    body_edits: &'static [(&'static str, &'static str)],
}

const SUBJECTS: [Subject; 4] = [
    Subject {
        package: DJANGO,
        batch_checker: "pyright",
        releases: ReleaseSeries {
            name: "django",
            path_prefix: "django/",
            suffix: ".py",
            excluded_paths: &[],
        },
        max_real_change_count: 11,
        min_real_change_speedup: 10.0,
        body_edits: PYTHON_BODY_EDITS,
    },
    Subject {
        package: CLOUDFLARE_TS,
        batch_checker: "tsc --incremental",
        releases: ReleaseSeries {
            name: "cloudflare-ts",
            path_prefix: "src/",
            suffix: ".ts",
            excluded_paths: &[],
        },
        max_real_change_count: 7,
        min_real_change_speedup: 10.0,
        body_edits: TYPESCRIPT_BODY_EDITS,
    },
    Subject {
        package: GO_MOD,
        batch_checker: "go vet",
        releases: GO_MOD_RELEASES,
        max_real_change_count: 9,
        min_real_change_speedup: 3.0,
        body_edits: &[],
    },
    Subject {
        package: REGEX_SYNTAX,
        batch_checker: "cargo check",
        releases: ReleaseSeries {
            name: "regex-syntax",
            path_prefix: "src/",
            suffix: ".rs",
            excluded_paths: &["unicode_tables"],
        },
        max_real_change_count: 7,
        min_real_change_speedup: 1.0,
        body_edits: &[],
    },
];

pub fn run(report: &mut Report, filter: &Filter) {
    let (mut rows, mut verdicts) = (Vec::new(), Timings::default());
    for subject in SUBJECTS.iter().filter(|subject| filter.matches(subject.package.name)) {
        let sandbox = Sandbox::new(&subject.package);
        let base = read_tree(&sandbox.root, "", subject.releases.suffix);
        let mut trials = TrialRunner::new(subject, &sandbox, &base).run();
        verification::verify_trials(subject, &sandbox, &base, &mut trials);
        for trial in &trials {
            eprintln!("{trial}");
            if trial.errors.is_ok() || trial.is_wrong {
                verdicts.add(trial.time_ms, !trial.is_wrong);
            }
        }
        for trials in trials.chunk_by(|first, second| first.case == second.case) {
            let project = format!("{}, {} files", subject.package.name, base.len());
            rows.extend(summarize_case(report, subject, trials).map(|mut row| {
                row.insert(0, project.clone());
                row
            }));
        }
    }
    report.record_answers(&verdicts);
    let wrong_count = verdicts.incorrect_count as f64;
    report.add_target("Wrong answers of `check --new` and the hook", AtMost(0.0, ""), wrong_count);
    let header =
        ["Project", "Case", "Edits", "Compared with", "lspd, median", "lspd, slowest kind of edit"];
    let legend = format!(
        "In ms. The last column is the highest median among the kinds of edit. A call that takes \
         {TIMEOUT_SECONDS} s counts as timed out."
    );
    report.add_table("What an edit broke", &legend, &header, &rows);
}

/// Adds the targets for `trials`, which have the same case, and returns their table rows.
fn summarize_case(
    report: &mut Report,
    subject: &Subject,
    trials: &[Trial],
) -> impl Iterator<Item = Vec<String>> {
    let (name, checker) = (subject.package.name, subject.batch_checker);
    let reference_ms = compute_median(trials.iter().map(|trial| trial.reference_ms));
    let batch_cell = format!("`{checker}` {}", format_number(reference_ms));
    let get_time: fn(&Trial) -> f64 = |trial| trial.get_valid_time(trial.time_ms);
    let speedup = compute_median(trials.iter().map(|trial| trial.reference_ms / get_time(trial)));
    let mut rows = Vec::new();
    match trials[0].case {
        Case::ColdBodyEdit => {
            let job = format!("Cold `check --new`, one function edited in {name}");
            report.add_target(&job, AtMost(3.0, "x a cold check of that file"), speedup.recip());
            let reference = format!("cold `check FILE` {}", format_number(reference_ms));
            rows.push(build_row("Cold, one function edited", reference, trials.iter(), get_time));
        }
        Case::ChangedSignature => {
            let hook_trials = trials.iter().filter(|trial| trial.first_error_ms.is_some());
            // The hook's answer is verified by itself, so it counts even if the rest times out.
            let get_hook_time = |trial: &Trial| {
                trial.first_error_ms.filter(|_| !trial.is_wrong).unwrap_or(f64::INFINITY)
            };
            let slowest_ms = hook_trials.clone().map(get_hook_time).fold(f64::NAN, f64::max);
            // A hook that waits for its whole 3 s returns a few milliseconds later.
            let seconds = (slowest_ms / 100.0).round() / 10.0;
            let job = format!("Changed signature in {name}, the hook's first broken caller");
            report.add_target(&job, AtMost(3.0, " s in every edit"), seconds);
            let case = "Changed signature, the hook's first broken caller";
            rows.push(build_row(case, "–".into(), hook_trials, get_hook_time));

            let job = format!("Changed signature in {name}, all errors");
            report.add_target(&job, AtLeast(2.0, "x faster than the batch checker"), speedup);
            rows.push(build_row(
                "Changed signature, all errors",
                batch_cell,
                trials.iter(),
                get_time,
            ));
        }
        Case::RealChange => {
            let threshold =
                AtLeast(subject.min_real_change_speedup, "x as fast as the batch checker");
            report.add_target(&format!("Real changes in {name}"), threshold, speedup);
            rows.push(build_row("Real changes", batch_cell, trials.iter(), get_time));
        }
    }
    rows.into_iter()
}

fn build_row<'a>(
    case: &str,
    reference: String,
    trials: impl Iterator<Item = &'a Trial> + Clone,
    get_time: impl Fn(&Trial) -> f64 + Copy,
) -> Vec<String> {
    let (mut times_by_kind, mut failure_counts) = (BTreeMap::new(), BTreeMap::new());
    for trial in trials.clone() {
        times_by_kind.entry(trial.kind).or_insert_with(Vec::new).push(get_time(trial));
        if let Some(failure) = trial.get_failure().filter(|_| get_time(trial).is_infinite()) {
            *failure_counts.entry(failure).or_insert(0) += 1;
        }
    }
    let slowest_kind = times_by_kind
        .into_iter()
        .map(|(kind, times)| (kind, compute_median(times)))
        .max_by(|first, second| first.1.total_cmp(&second.1));
    let failures: String =
        failure_counts.iter().map(|(failure, count)| format!(", **{count} {failure}**")).collect();
    vec![
        case.into(),
        format!("{}{failures}", trials.clone().count()),
        reference,
        format_number(compute_median(trials.map(get_time))),
        slowest_kind
            .map_or("–".into(), |(kind, time)| format!("{}, {kind}", format_number(time))),
    ]
}

fn compute_median(values: impl IntoIterator<Item = f64>) -> f64 {
    Timings::from_iter(values).median()
}

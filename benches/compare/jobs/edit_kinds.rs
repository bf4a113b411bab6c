//! `check --new` after each kind of seeded edit, compared with the language's batch checker.

use super::{LONG_IDLE_PERIOD, SHORT_IDLE_PERIOD};
use crate::{
    Filter,
    chart::Panel,
    machine::Sandbox,
    report::{Report, Threshold::AtLeast},
    timings::{Timings, format_number, measure_ms},
};
use lspd_test_kit::{
    oracle::{compare_new_errors, get_batch_checker, parse_errors, run_batch_checker},
    published::{Edit::*, *},
};
use std::collections::BTreeMap;

const EDITS: [Edit; 6] =
    [ValidStatement, InvalidStatement, NewParameter, RenamedFunction, InferredType, DeletedFile];
const CHECK: &str = "check --new --json --limit 100000 --timeout 3000";

/// Each package with the name of its batch checker and the number of edits.
const PACKAGES: [(Package, &str, usize); 5] = [
    (RICH, "pyright", 12),
    (RXJS, "tsc", 12),
    (REGEX_SYNTAX, "cargo check", 12),
    (GO_MOD, "go vet", 12),
    (CLOUDFLARE_TS, "tsc", 6),
];

pub fn run(report: &mut Report, filter: &Filter) {
    let (mut rows, mut bars) = (Vec::new(), Vec::new());
    for (package, batch_name, edit_count) in
        PACKAGES.iter().filter(|(package, ..)| filter.matches(package.name))
    {
        let sandbox = Sandbox::new(package);
        // Go's tools stop at a package's first errors, so only the presence of errors is compared.
        let is_go = get_batch_checker(package.server).is_none();
        let run_batch = || match is_go {
            true => {
                sandbox.try_run_shell("go vet ./...");
                Default::default()
            }
            false => run_batch_checker(&sandbox, package.server),
        };
        if is_go {
            sandbox.run_shell("go build ./...");
        }
        let before = run_batch();
        let (cold_ms, _) = measure_ms(|| sandbox.lspctl(CHECK));
        let (mut lspd_timings, mut batch_timings) = (Timings::default(), Timings::default());
        let mut by_edit: BTreeMap<Edit, Timings> = BTreeMap::new();
        let mut rng = fastrand::Rng::with_seed(2);
        for edit in EDITS.into_iter().cycle().take(*edit_count) {
            sandbox.lspctl(CHECK);
            sandbox.wait_until_idle(LONG_IDLE_PERIOD);
            let file = package.apply_edit(&sandbox, edit, &mut rng);
            let (time, output) = measure_ms(|| sandbox.lspctl(CHECK));
            sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
            let (batch_time, after) = measure_ms(run_batch);
            let build_fails = is_go.then(|| sandbox.try_run_shell("go build ./...").exit_code != 0);
            let reported = parse_errors(&sandbox, &output.json());
            let verdict = match build_fails {
                _ if output.json()["state"] != "fresh" => Err(output.json()["notes"].to_string()),
                Some(build_fails) if build_fails == reported.is_empty() => {
                    Err(format!("lspd reports {reported:?}"))
                }
                Some(_) => Ok(()),
                None => compare_new_errors(&reported, &before, &after),
            };
            eprintln!(
                "{edit:?} in {file}: {time:.0} ms beside {batch_time:.0}; {} new; {verdict:?}",
                reported.len()
            );
            lspd_timings.add(time, verdict.is_ok());
            by_edit.entry(edit).or_default().add(time, verdict.is_ok());
            batch_timings.add(batch_time, true);
            sandbox.run_shell("git checkout --quiet .");
        }
        let mut row = vec![
            format!("{}, {} files", package.name, package.list_source_files(&sandbox).len()),
            format!("`{batch_name}` {batch_timings}"),
            lspd_timings.to_string(),
        ];
        row.extend(
            EDITS.map(|edit| format_number(by_edit.get(&edit).map_or(f64::NAN, Timings::median))),
        );
        row.push(format_number(cold_ms));
        rows.push(row);
        report.record_answers(&lspd_timings);
        report.add_target(
            &format!("What an edit broke in {}", package.name),
            AtLeast(5.0, "x faster than the batch checker"),
            batch_timings.median() / lspd_timings.median(),
        );
        if bars.len() < 8 {
            bars.extend([
                ((*batch_name).into(), batch_timings),
                ("lspd, CLI".into(), lspd_timings),
            ]);
        }
    }
    let header = [
        "Project",
        "Batch checker",
        "`check --new`",
        "Harmless line",
        "Wrong line",
        "New parameter",
        "Renamed function",
        "Inferred type",
        "Deleted file",
        "First, cold",
    ];
    let legend = "In ms, asked at once after a seeded edit. The columns by kind of edit are medians of `check --new`.";
    report.add_table("Seeded edits by kind", legend, &header, &rows);
    report.panels.push(Panel { title: "Edit → what broke in the whole project".into(), bars });
}

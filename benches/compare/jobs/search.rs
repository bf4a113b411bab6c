//! The recall, precision and time of `references` on large repositories.

mod ground_truth;

use super::{LONG_IDLE_PERIOD, SHORT_IDLE_PERIOD};
use crate::{
    Filter,
    clients::{BARE, SERENA, SOCKET},
    machine::Sandbox,
    query::Query,
    report::{Report, Threshold::AtMost},
    timings::{Timings, format_number, measure_ms},
};
use ground_truth::{Lines, Sample, compute_ground_truth, parse_lsp_lines, sample_symbols};
use lspd_test_kit::{
    Project,
    published::{CLOUDFLARE_TS, DJANGO, Package},
    words::Position,
};
use serde_json::{Value, json};

const SYMBOL_COUNT: usize = 25;
const COMMON_NAME: &str = "django/db/models/query.py:QuerySet.get";
const COMMON_NAME_TIMEOUT_SECONDS: f64 = 30.0;

/// Each package with the extension of its sources, and the keywords before a declared name.
const PACKAGES: [(Package, &str, &[&str]); 2] = [
    (DJANGO, "py", &["def ", "async def ", "class "]),
    (CLOUDFLARE_TS, "ts", &["export function ", "export class ", "export interface "]),
];

/// One tool's lines and time in milliseconds, for each sample.
type Results = Vec<(Lines, f64)>;

pub fn run(report: &mut Report, filter: &Filter) {
    let mut rows = Vec::new();
    for (package, extension, keywords) in PACKAGES.iter().filter(|it| filter.matches(it.0.name)) {
        let (bare_sandbox, lspd_sandbox) = (Sandbox::new(package), Sandbox::new(package));
        let mut samples =
            sample_symbols(package, &bare_sandbox, extension, keywords, SYMBOL_COUNT + 1);
        let warm_up = samples.pop().unwrap().query;
        let mut bare = (BARE.connect)(&bare_sandbox, package.server);
        let mut lspd = (SOCKET.connect)(&lspd_sandbox, package.server);
        for (client, sandbox) in [(&mut bare, &bare_sandbox), (&mut lspd, &lspd_sandbox)] {
            // The bare server searches only the open files until it has listed the project.
            client.send_query("definition", &warm_up);
            sandbox.wait_until_idle(LONG_IDLE_PERIOD);
            client.send_query("references", &warm_up);
            sandbox.wait_until_idle(LONG_IDLE_PERIOD);
        }
        let [mut bare_results, mut bound, mut listed, mut grep] = [(); 4].map(|()| Results::new());
        for Sample { query, .. } in &samples {
            let (time, response) = measure_ms(|| bare.send_query("references", query).unwrap());
            bare_results.push((parse_lsp_lines(&bare_sandbox, &response), time));
            bare_sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
            let (time, response) = measure_ms(|| lspd.send_query("references", query).unwrap());
            let answer = &serde_json::from_str::<Value>(&response).unwrap()["result"];
            let [items, unresolved] =
                ["items", "unresolved"].map(|key| parse_lspd_lines(&lspd_sandbox, &answer[key]));
            listed.push((&items | &unresolved, time));
            bound.push((items, time));
            lspd_sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
            grep.push(run_git_grep(&bare_sandbox, &query.name));
        }
        let get_median =
            |results: &Results| Timings::from_iter(results.iter().map(|it| it.1)).median();
        report.add_target(
            &format!("Verified references in {}", package.name),
            AtMost(1.5, "x the bare server"),
            get_median(&bound) / get_median(&bare_results),
        );
        let mut tools = vec![
            ("lspd, references", bound),
            ("lspd, with unresolved", listed),
            (BARE.name, bare_results),
            ("`git grep -w`", grep),
        ];
        if package.server == "pyright" {
            measure_common_name(report, &lspd_sandbox);
            drop(lspd);
            lspd_sandbox.lspctl("stop");
            tools.push((SERENA.name, run_serena(&lspd_sandbox, &warm_up, &samples)));
        }
        // Last, because it opens files, which would change the bare server's searches.
        let expected: Vec<_> =
            samples.iter().map(|it| compute_ground_truth(&mut *bare, &bare_sandbox, it)).collect();
        for ((sample, expected), (lines, _)) in samples.iter().zip(&expected).zip(&tools[0].1) {
            for (path, line) in (lines & &sample.list_scored_lines()).difference(expected) {
                eprintln!(
                    "{path}:{line}: lspd lists `{}`, the ground truth does not",
                    sample.query.name
                );
            }
        }
        let title = format!(
            "{}, {} files, {} references",
            package.name,
            package.list_source_files(&bare_sandbox).len(),
            expected.iter().map(Lines::len).sum::<usize>()
        );
        for (index, (tool, results)) in tools.iter().enumerate() {
            let mut row =
                vec![if index == 0 { title.clone() } else { String::new() }, (*tool).into()];
            row.extend(score_results(&samples, &expected, results));
            rows.push(row);
        }
    }
    let legend =
        format!("`references` of {SYMBOL_COUNT} seeded symbols in each project, counted in lines.");
    let header = ["Project", "Tool", "Recall, %", "Precision, %", "Complete answers", "ms"];
    report.add_table("Finding every reference", &legend, &header, &rows);
}

/// Returns the cells for recall, precision, complete answers and time.
fn score_results(samples: &[Sample], expected: &[Lines], results: &Results) -> [String; 4] {
    let (mut correct_count, mut returned_count, mut complete_count) = (0, 0, 0);
    for ((sample, expected), (lines, _)) in samples.iter().zip(expected).zip(results) {
        let returned = lines & &sample.list_scored_lines();
        correct_count += returned.intersection(expected).count();
        returned_count += returned.len();
        complete_count += usize::from(expected.is_subset(&returned));
    }
    let format_percent =
        |total: usize| format!("{:.1}", 100.0 * correct_count as f64 / total as f64);
    [
        format_percent(expected.iter().map(Lines::len).sum()),
        format_percent(returned_count),
        format!("{complete_count} of {}", samples.len()),
        Timings::from_iter(results.iter().map(|(_, time)| *time)).to_string(),
    ]
}

fn measure_common_name(report: &mut Report, project: &Project) {
    let params =
        json!({ "target": COMMON_NAME, "timeout": COMMON_NAME_TIMEOUT_SECONDS, "limit": 100_000 });
    let mut connection = project.connect();
    let (time, response) = measure_ms(|| {
        connection.send("references", params);
        connection.receive()
    });
    let answer = &response["result"];
    let count = answer["items"].as_array().map_or(0, Vec::len);
    let unresolved_count = answer["unresolved_total"].as_u64().unwrap_or(0);
    eprintln!(
        "{COMMON_NAME}: {} ms, {} {}",
        format_number(time),
        answer["notes"],
        response["error"]
    );
    report.add_target(
        &format!("`QuerySet.get` in Django: {count} references, {unresolved_count} unresolved"),
        AtMost(COMMON_NAME_TIMEOUT_SECONDS, " s, its `--timeout`"),
        // An answer without references misses the target, however fast it is.
        if count > 0 { time / 1000.0 } else { f64::NAN },
    );
}

fn parse_lspd_lines(project: &Project, items: &Value) -> Lines {
    let positions =
        items.as_array().into_iter().flatten().map(|it| Position::from_item(project, it));
    positions.map(|position| (position.path, position.line)).collect()
}

fn run_git_grep(project: &Project, name: &str) -> (Lines, f64) {
    let (time, output) =
        measure_ms(|| project.run(project.command("git").args(["grep", "-nIwz", "-e", name])));
    let parse_line = |line: &str| {
        let mut fields = line.split('\0');
        Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
    };
    (output.stdout.lines().filter_map(parse_line).collect(), time)
}

fn run_serena(sandbox: &Sandbox, warm_up: &Query, samples: &[Sample]) -> Results {
    (SERENA.prepare)(sandbox);
    let mut client = (SERENA.connect)(sandbox, "pyright");
    client.send_query("references", warm_up);
    sandbox.wait_until_idle(LONG_IDLE_PERIOD);
    let measure_sample = |sample: &Sample| {
        let (time, response) =
            measure_ms(|| client.send_query("references", &sample.query).unwrap());
        let lines = parse_serena_lines(&response).unwrap_or_else(|| {
            eprintln!("Serena's response for {} has no locations: {response}", sample.query.name);
            Lines::new()
        });
        (lines, time)
    };
    samples.iter().map(measure_sample).collect()
}

/// Serena groups references by file and symbol kind. In an excerpt, `>` and the zero-based line
/// number mark the reference.
fn parse_serena_lines(response: &str) -> Option<Lines> {
    let response: Value = serde_json::from_str(response).ok()?;
    let by_file: Value =
        serde_json::from_str(response["result"]["content"][0]["text"].as_str()?).ok()?;
    let mut lines = Lines::new();
    for (path, by_kind) in by_file.as_object()? {
        for reference in by_kind.as_object()?.values().filter_map(Value::as_array).flatten() {
            let mut excerpt = reference["content_around_reference"].as_str()?.lines();
            let marked = excerpt.find_map(|line| line.trim_start().strip_prefix('>'))?;
            lines.insert((
                path.clone(),
                marked.split(':').next()?.trim().parse::<usize>().ok()? + 1,
            ));
        }
    }
    Some(lines)
}

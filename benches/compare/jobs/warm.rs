//! Every tool on a warm pyright, in round-robin order.

use super::{LONG_IDLE_PERIOD, SHORT_IDLE_PERIOD};
use crate::{
    Filter,
    chart::Panel,
    clients::*,
    machine::Sandbox,
    query::{Query, extract_files},
    report::{Report, Threshold::*},
    timings::{Timings, measure_ms},
};
use lspd_test_kit::published::RICH;
use std::collections::HashMap;

const QUERY_COUNT: usize = 60;
const EDIT_COUNT: usize = 20;
/// A tool gets no more queries for a job once it has spent this long on it.
const BUDGET_MS: f64 = 5000.0;
const EDITED_FILE_COUNT: usize = 5;

const UNCACHED_DEFINITION: &str = "Definition, never asked";
const CACHED_DEFINITION: &str = "Definition, again";
const REFERENCES: &str = "References";
const EDIT_TO_ERROR: &str = "Edit → its error";
const EDIT_TO_CLEAN: &str = "Edit → clean";
const IMPORT_EDIT: &str = "Edit an import → diagnostics";
const JOBS: [&str; 6] =
    [UNCACHED_DEFINITION, CACHED_DEFINITION, REFERENCES, EDIT_TO_ERROR, EDIT_TO_CLEAN, IMPORT_EDIT];

struct Runner<'p> {
    tool: &'static Tool,
    sandbox: &'p Sandbox,
    client: Box<dyn Client + 'p>,
    timings: HashMap<&'static str, Timings>,
}

impl Runner<'_> {
    /// `edited_file` is a file that was just written. Returns whether the response was correct.
    fn measure_query(
        &mut self,
        job: &'static str,
        command: &str,
        query: &Query,
        edited_file: Option<&str>,
        is_correct: impl Fn(&str) -> bool,
    ) -> bool {
        let timings = self.timings.entry(job).or_default();
        let (time, response) = measure_ms(|| {
            edited_file.inspect(|file| self.client.notify_edit(file));
            (timings.total_ms < BUDGET_MS).then(|| self.client.send_query(command, query))?
        });
        let Some(response) = response else { return false };
        let is_correct = !response.is_empty() && is_correct(&response);
        if !is_correct && timings.incorrect_count == 0 {
            eprintln!("{} is wrong: {job}, {}: {response:.300}", self.tool.name, query.position());
        }
        timings.add(time, is_correct);
        is_correct
    }
}

pub fn run(report: &mut Report, filter: &Filter) {
    let tools = Tool::select(filter);
    let sandboxes: Vec<_> = tools.iter().map(|_| Sandbox::new(&RICH)).collect();
    let mut queries = Query::sample(&RICH, &sandboxes[0], QUERY_COUNT);
    let mut runners = Vec::new();
    for (tool, sandbox) in tools.into_iter().zip(&sandboxes) {
        (tool.prepare)(sandbox);
        let mut client = (tool.connect)(sandbox, RICH.server);
        if tool.name == BARE.name {
            queries.retain(|query| {
                query.is_defined_by(&client.send_query("definition", query).unwrap())
            });
        }
        client.send_query("definition", &queries[0]);
        sandbox.wait_until_idle(LONG_IDLE_PERIOD);
        queries.iter().for_each(|query| _ = client.send_query("definition", query));
        client.send_query("references", &queries[0]);
        sandbox.wait_until_idle(LONG_IDLE_PERIOD);
        runners.push(Runner {
            tool,
            sandbox,
            client,
            timings: JOBS.map(|job| (job, Timings::default())).into(),
        });
    }
    let mut true_timings = Timings::default();
    for shift in 1..10 {
        let long_enough = queries.iter().filter(|query| query.name.len() > shift);
        let block: Vec<_> = long_enough.map(|query| query.shift_column(shift)).collect();
        for runner in &mut runners {
            for (job, query) in [UNCACHED_DEFINITION, CACHED_DEFINITION]
                .iter()
                .flat_map(|job| block.iter().map(move |query| (job, query)))
            {
                runner.measure_query(job, "definition", query, None, |response| {
                    query.is_defined_by(response)
                });
            }
            runner.sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
        }
        block.iter().for_each(|_| {
            true_timings.add(measure_ms(|| sandboxes[0].command("/bin/true").output()).0, true)
        });
    }
    measure_references(&mut runners, &queries);
    measure_edits(&mut runners, &queries);
    summarize(report, &runners, &true_timings);
}

/// A correct response has every file that a separate bare server returns. The declaration's file is
/// optional, because some tools omit it.
fn measure_references(runners: &mut [Runner], queries: &[Query]) {
    let oracle = Sandbox::new(&RICH);
    let mut client = (BARE.connect)(&oracle, RICH.server);
    client.send_query("references", &queries[0]);
    oracle.wait_until_idle(LONG_IDLE_PERIOD);
    let expected_files =
        |query| extract_files(&client.send_query("references", query).unwrap(), &oracle);
    let expected_files: Vec<_> = queries.iter().map(expected_files).collect();
    for block in queries.iter().zip(expected_files).skip(1).collect::<Vec<_>>().chunks(10) {
        for runner in runners.iter_mut() {
            for (query, files) in block {
                let mentions_all_files = |response: &str| {
                    files
                        .iter()
                        .all(|file| response.contains(file) || *file == query.declaration_file)
                };
                runner.measure_query(REFERENCES, "references", query, None, mentions_all_files);
            }
            runner.sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
        }
    }
}

/// Edits the median-sized files among those of `queries`.
fn measure_edits(runners: &mut [Runner], queries: &[Query]) {
    let mut files: Vec<_> = queries.iter().map(|query| &query.file).collect();
    files.sort_by_cached_key(|file| (runners[0].sandbox.read(file).len(), *file));
    files.dedup();
    let files = &files[(files.len() - EDITED_FILE_COUNT) / 2..][..EDITED_FILE_COUNT];
    for round in 0..EDIT_COUNT {
        for runner in runners.iter_mut() {
            measure_edit(runner, round, &Query::for_file(files[round % EDITED_FILE_COUNT]));
        }
    }
}

fn measure_edit(runner: &mut Runner, round: usize, query: &Query) {
    let (sandbox, file, undefined_name) =
        (runner.sandbox, &query.file, format!("planted_{round}_here"));
    let (text, importer) = (sandbox.read(file), Query::for_file("rich/chain_c.py"));
    if round < EDITED_FILE_COUNT {
        runner.measure_query("warming up", "check", query, None, |_| true);
        runner.measure_query("warming up", "check", &importer, None, |_| true);
    }
    sandbox.write(file, text.clone() + &RICH.build_undefined_name_use(&undefined_name));
    let detected_error =
        runner.measure_query(EDIT_TO_ERROR, "check", query, Some(file), |response| {
            response.contains(&undefined_name)
        });
    sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
    sandbox.write(file, text);
    // For a tool that missed the error, a clean result would prove nothing.
    if detected_error {
        runner.measure_query(EDIT_TO_CLEAN, "check", query, Some(file), |response| {
            !response.contains("planted_")
        });
        sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
    }
    let ((origin, old, new), introduces_error) = (RICH.inferred_type_edit, round.is_multiple_of(2));
    if introduces_error {
        sandbox.replace(origin, old, new)
    } else {
        sandbox.replace(origin, new, old)
    }
    runner.measure_query(IMPORT_EDIT, "check", &importer, Some(origin), |response| {
        response.contains("assignable") == introduces_error
    });
    sandbox.wait_until_idle(SHORT_IDLE_PERIOD);
}

fn summarize(report: &mut Report, runners: &[Runner], true_timings: &Timings) {
    let get_timings = |tool: &Tool, job| {
        let runner = runners.iter().find(|runner| runner.tool.name == tool.name);
        runner.map(|runner| runner.timings[job].clone()).unwrap_or_default()
    };
    let median = |tool, job| get_timings(tool, job).median();
    let row = |runner: &Runner| {
        [runner.tool.name.to_owned()]
            .into_iter()
            .chain(JOBS.map(|job| runner.timings[job].to_string()))
            .collect()
    };
    let legend = format!("pyright on rich, in ms. Starting `/bin/true` took {true_timings}.");
    report.add_table(
        "Warm answers",
        &legend,
        &[&[""], &JOBS[..]].concat(),
        &runners.iter().map(row).collect::<Vec<_>>(),
    );
    runners
        .iter()
        .filter(|runner| runner.tool.is_lspd())
        .for_each(|runner| JOBS.iter().for_each(|job| report.record_answers(&runner.timings[job])));

    let (bare, socket) = (median(&BARE, UNCACHED_DEFINITION), median(&SOCKET, UNCACHED_DEFINITION));
    report.add_target(
        "New definition, socket",
        AtMost(0.25, " ms over the bare server"),
        socket - bare,
    );
    report.add_target(
        "The same again, socket",
        AtLeast(2.0, "x faster than the bare server"),
        median(&BARE, CACHED_DEFINITION) / median(&SOCKET, CACHED_DEFINITION),
    );
    report.add_target(
        "New definition, CLI",
        AtLeast(3.0, "x faster than leta"),
        median(&LETA, UNCACHED_DEFINITION) / median(&CLI, UNCACHED_DEFINITION),
    );
    report.add_target(
        "New definition, CLI",
        AtMost(3.0, "x `/bin/true`"),
        median(&CLI, UNCACHED_DEFINITION) / true_timings.median(),
    );
    let peers = [&MCPLS, &SERENA, &AGENT_LSP, &CCLSP];
    let is_correct = |tool: &&Tool| {
        [EDIT_TO_ERROR, EDIT_TO_CLEAN, IMPORT_EDIT]
            .iter()
            .all(|job| get_timings(tool, job).incorrect_count == 0)
    };
    let best = |tools: &mut dyn Iterator<Item = &'static Tool>| {
        tools.map(|tool| median(tool, UNCACHED_DEFINITION)).fold(f64::NAN, f64::min)
            / median(&MCP, UNCACHED_DEFINITION)
    };
    report.add_target(
        "New definition, MCP",
        AtLeast(2.0, "x faster than the best MCP peer that is right after edits"),
        best(&mut peers.into_iter().filter(is_correct)),
    );
    report.add_target(
        "New definition, MCP",
        AtLeast(1.0, "x as fast as any MCP peer"),
        best(&mut peers.into_iter()),
    );
    report.add_target(
        "New definition, MCP",
        AtMost(0.2, " ms over the socket"),
        median(&MCP, UNCACHED_DEFINITION) - socket,
    );
    report.add_target(
        "New definition, editor",
        AtMost(0.2, " ms over the socket"),
        median(&EDITOR, UNCACHED_DEFINITION) - socket,
    );
    report.add_target(
        "References, with source lines",
        AtMost(1.2, "x the bare server"),
        median(&SOCKET, REFERENCES) / median(&BARE, REFERENCES),
    );
    for job in [EDIT_TO_ERROR, EDIT_TO_CLEAN] {
        report.add_target(
            job,
            AtMost(1.3, "x the bare server"),
            median(&SOCKET, job) / median(&BARE, job),
        );
        report.add_target(
            &format!("{job}, MCP"),
            AtLeast(5.0, "x faster than Serena"),
            median(&SERENA, job) / median(&MCP, job),
        );
    }
    for job in [UNCACHED_DEFINITION, REFERENCES, EDIT_TO_ERROR] {
        let charted_runners = runners
            .iter()
            .filter(|runner| runner.tool.name != EDITOR.name && runner.timings[job].count() > 0);
        let bars = charted_runners
            .map(|runner| (runner.tool.name.into(), runner.timings[job].clone()))
            .collect();
        report.panels.push(Panel { title: job.into(), bars });
    }
}

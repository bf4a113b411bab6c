//! Measures each tool in isolation: its first answer, additional clients, and a killed server.

use super::{LONG_IDLE_PERIOD, SHORT_IDLE_PERIOD};
use crate::{
    Filter,
    clients::*,
    machine::Sandbox,
    query::Query,
    report::{Report, Threshold::*},
    timings::{Timings, format_number, measure_ms},
};
use lspd_test_kit::published::RICH;
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

const ROUNDS: usize = 9;
/// A peer's start takes seconds, and varies less.
const PEER_ROUNDS: usize = 3;
const RETRY_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Default)]
struct Measurements {
    first_answer: Timings,
    second_client: Timings,
    after_kill: Timings,
    /// By client count: the total MiB, and the MiB excluding the server.
    memory: HashMap<usize, (f64, f64)>,
}

fn is_server(command: &str) -> bool {
    command.starts_with("node ") && command.contains("pyright-langserver")
}

/// Repeats `query` until the response is correct or `RETRY_TIMEOUT` elapses.
fn retry_until_correct(client: &mut dyn Client, query: &Query) -> bool {
    let start_time = Instant::now();
    while start_time.elapsed() < RETRY_TIMEOUT {
        if query.is_defined_by(&client.send_query("definition", query).unwrap()) {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

fn measure_lifecycle(tool: &Tool, query: &Query, measurements: &mut Measurements) {
    let sandbox = Sandbox::new(&RICH);
    (tool.prepare)(&sandbox);
    let mut clients = Vec::new();
    let max_clients = match measurements.memory.is_empty() {
        true if tool.shares_server => 16,
        true => 4,
        false => 2,
    };
    for count in 1..=max_clients {
        let (time, is_correct) = measure_ms(|| {
            clients.push((tool.connect)(&sandbox, RICH.server));
            retry_until_correct(&mut **clients.last_mut().unwrap(), query)
        });
        match count {
            1 => measurements.first_answer.add(time, is_correct),
            2 => measurements.second_client.add(time, is_correct),
            _ => {}
        }
        let measures_memory = max_clients > 2 && [1, 4, 16].contains(&count);
        sandbox.wait_until_idle(if measures_memory { LONG_IDLE_PERIOD } else { SHORT_IDLE_PERIOD });
        if measures_memory {
            measurements.memory.insert(
                count,
                (
                    sandbox.get_memory_mib(|_| true),
                    sandbox.get_memory_mib(|command| !is_server(command)),
                ),
            );
        }
    }
    if measurements.after_kill.incorrect_count == 0 && tool.name != BARE.name {
        sandbox.kill(is_server);
        let (time, is_correct) =
            measure_ms(|| retry_until_correct(&mut *clients[0], &query.shift_column(1)));
        measurements.after_kill.add(time, is_correct);
    }
}

pub fn run(report: &mut Report, filter: &Filter) {
    let queries = Query::sample(&RICH, &RICH.create_project(), usize::MAX);
    let query = queries.iter().find(|query| query.name == "set_cell_size").unwrap();
    let mut results: Vec<_> =
        Tool::select(filter).into_iter().map(|tool| (tool, Measurements::default())).collect();
    for round in 0..ROUNDS {
        for (tool, measurements) in &mut results {
            if round < PEER_ROUNDS || [BARE.name, CLI.name].contains(&tool.name) {
                measure_lifecycle(tool, query, measurements);
            }
        }
    }
    let row = |(tool, measurements): &(&Tool, Measurements)| {
        let memory = [1, 4, 16].map(|count| {
            format_number(measurements.memory.get(&count).map_or(f64::NAN, |(all, _)| *all))
        });
        let after_kill = if measurements.after_kill.incorrect_count > 0 {
            "**not in 8 s**".into()
        } else {
            measurements.after_kill.to_string()
        };
        vec![
            tool.name.into(),
            measurements.first_answer.to_string(),
            measurements.second_client.to_string(),
            after_kill,
            memory.join(" / "),
        ]
    };
    let header = [
        "",
        "First answer",
        "Second client's first",
        "After the server is killed",
        "MiB with 1 / 4 / 16 clients",
    ];
    let legend = "pyright on rich, in ms, from no process at all. Memory is the PSS of all the tool's processes.";
    report.add_table(
        "Starting and sharing",
        legend,
        &header,
        &results.iter().map(row).collect::<Vec<_>>(),
    );

    let empty = Measurements::default();
    let get_measurements = |tool: &Tool| {
        results
            .iter()
            .find(|(other, _)| other.name == tool.name)
            .map_or(&empty, |(_, measurements)| measurements)
    };
    let (lspd, bare) = (get_measurements(&CLI), get_measurements(&BARE));
    report.add_target(
        "Cold start to first answer, CLI",
        AtMost(1.1, "x the bare server"),
        lspd.first_answer.median() / bare.first_answer.median(),
    );
    report.add_target(
        "Second client's first answer, CLI",
        AtLeast(2.0, "x faster than leta"),
        get_measurements(&LETA).second_client.median() / lspd.second_client.median(),
    );
    report.add_target(
        "Answer after the server is killed",
        AtMost(1.2, "x a cold start"),
        lspd.after_kill.median() / lspd.first_answer.median(),
    );
    for count in [4, 16] {
        report.add_target(
            &format!("Memory with {count} MCP clients"),
            AtMost(25.0, " MiB beside the server"),
            get_measurements(&MCP).memory[&count].1,
        );
    }
}

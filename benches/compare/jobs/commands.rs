//! Every command through every interface, for four servers, on a small and a large project each.

mod daemon_log;
mod targets;

use super::{LONG_IDLE_PERIOD, SHORT_IDLE_PERIOD};
use crate::{
    Filter,
    clients::*,
    machine::Sandbox,
    query::{Query, extract_files},
    report::Report,
    timings::{Timings, format_number, measure_ms},
};
use daemon_log::DaemonLog;
use lspd_test_kit::published::*;
use std::{
    collections::BTreeSet,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};
use targets::{add_unused_functions, sample_types};

const PACKAGES: [Package; 8] =
    [RICH, CLOUDFLARE_PY, RXJS, CLOUDFLARE_TS, REGEX_SYNTAX, K8S_OPENAPI, GO_MOD, GO_STD];
const COMMANDS: [&str; 24] = [
    "definition",
    "definition by name",
    "type_definition",
    "hover",
    "show",
    "outline",
    "references",
    "implementations",
    "callers",
    "callees",
    "supertypes",
    "subtypes",
    "context",
    "symbols",
    "rename",
    "move",
    "replace",
    "insert",
    "delete",
    "fix",
    "actions",
    "format",
    "check",
    "impact",
];
/// The commands for which lspd must return every file that the bare server returns.
const COMPARED_COMMANDS: [&str; 6] =
    ["definition", "type_definition", "references", "implementations", "callers", "rename"];
const VERIFIED_COMMANDS: [&str; 6] =
    ["references", "implementations", "callers", "context", "rename", "delete"];
/// The commands that are timed after an edit of the queried file.
const POST_EDIT_COMMANDS: [&str; 2] = ["check", "impact"];
const QUERY_COUNT: usize = 20;
const MIN_QUERY_COUNT: usize = 3;
const ROW_BUDGET: Duration = Duration::from_secs(2);
const REPEAT_COUNT: usize = 10;
const REPEAT_BUDGET_MS: f64 = 100.0;
/// More clients are not timed if their requests would queue at the server for longer than this.
const MAX_QUEUED_MS: f64 = 400.0;
/// gopls analyses Go's standard library in the background for minutes.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(40);
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const CLIENT_COUNTS: [usize; 3] = [1, 4, 16];

struct Pair<'p> {
    package: &'p Package,
    sandboxes: [&'p Sandbox; 2],
    /// The bare server, and lspd's socket.
    clients: [Box<dyn Client + 'p>; 2],
}

#[derive(Default)]
struct Measurements {
    bare: Timings,
    socket: Timings,
    /// For [`VERIFIED_COMMANDS`], the two parts of each time in `socket`.
    verification: Timings,
    without_verification: Timings,
    request_counts: Timings,
}

pub fn run(report: &mut Report, filter: &Filter) {
    let start_time = Instant::now();
    for package in PACKAGES.iter().filter(|package| filter.matches(package.name)) {
        let print_progress = |step: &str| {
            eprintln!("[{:4} s] {}: {step}", start_time.elapsed().as_secs(), package.name)
        };
        measure_package(report, package, print_progress);
        print_progress("done");
    }
}

fn measure_package(report: &mut Report, package: &Package, print_progress: impl Fn(&str)) {
    print_progress("starting the servers");
    let sandboxes = [&Sandbox::new(package), &Sandbox::new(package)];
    let calls = Query::sample(package, sandboxes[0], 2 * QUERY_COUNT);
    let types = sample_types(package, sandboxes[0], QUERY_COUNT);
    let [_, unused_functions] = sandboxes.map(|sandbox| add_unused_functions(sandbox, &calls));
    let clients = [
        (BARE.connect)(sandboxes[0], package.server),
        (SOCKET.connect)(sandboxes[1], package.server),
    ];
    let mut pair = Pair { package, sandboxes, clients };
    let indexes = pair.warm_up(&calls);
    let calls = Vec::from_iter(indexes.iter().map(|index| calls[*index].shift_column(1)));
    let unused_functions =
        Vec::from_iter(indexes.iter().map(|index| unused_functions[*index].clone()));
    let get_queries = |command| match command {
        "supertypes" | "subtypes" => &types,
        "replace" | "insert" | "delete" => &unused_functions,
        _ => &calls,
    };
    let measurements = COMMANDS.map(|command| {
        print_progress(command);
        pair.wait_until_idle(SHORT_IDLE_PERIOD * 5, IDLE_TIMEOUT);
        pair.measure_uncached(command, get_queries(command))
    });

    // They connect only now, because lspd checks the files that an editor opens in the background.
    print_progress("repeating each command through every interface");
    let mut frontends = [SOCKET, CLI, MCP, EDITOR]
        .map(|tool| Vec::from_iter((0..16).map(|_| (tool.connect)(sandboxes[1], package.server))));
    let mut rows = Vec::new();
    for (command, measured) in
        COMMANDS.into_iter().zip(measurements).filter(|(_, it)| it.socket.count() > 0)
    {
        sandboxes[1].wait_until_idle_or_timeout(SHORT_IDLE_PERIOD * 5, IDLE_TIMEOUT);
        let mut row = measured.to_cells(command);
        let query = &get_queries(command)[0];
        row.extend(
            frontends.iter_mut().map(|clients| measure_client_counts(clients, command, query)),
        );
        rows.push(row);
        report.record_answers(&measured.socket);
    }
    let title = format!("Every command: {}", package.name);
    let file_count = package.list_source_files(sandboxes[0]).len();
    let legend = format!("`{}` on {file_count} files, in ms.", package.server);
    let header = [
        "",
        "Bare server",
        "Socket",
        "Of which verification",
        "Ratio without it",
        "Server requests",
        "Again: socket",
        "CLI",
        "MCP",
        "Editor",
    ];
    report.add_table(&title, &legend, &header, &rows);
}

impl Measurements {
    fn to_cells(&self, command: &str) -> Vec<String> {
        let name = match POST_EDIT_COMMANDS.contains(&command) {
            true => format!("edit → `{command}`"),
            false => format!("`{}`", command.replace('_', "-")).replace(" by name`", "` by name"),
        };
        let request_count = self.request_counts.median();
        vec![
            name,
            self.bare.to_string(),
            self.socket.to_string(),
            self.verification.to_string(),
            format_number(self.without_verification.median() / self.bare.median()),
            if request_count.is_nan() { "–".into() } else { request_count.to_string() },
        ]
    }
}

impl Pair<'_> {
    fn wait_until_idle(&self, idle_period: Duration, timeout: Duration) {
        let start_time = Instant::now();
        for sandbox in self.sandboxes {
            sandbox.wait_until_idle_or_timeout(
                idle_period,
                timeout.saturating_sub(start_time.elapsed()),
            );
        }
    }

    /// Returns the indexes of the `calls` to time: those that both clients resolve.
    fn warm_up(&mut self, calls: &[Query]) -> Vec<usize> {
        for commands in [&["definition"][..], &["definition", "check", "references", "symbols"]] {
            for client in &mut self.clients {
                commands.iter().for_each(|command| _ = client.send_query(command, &calls[0]));
            }
            self.wait_until_idle(LONG_IDLE_PERIOD, WARM_UP_TIMEOUT);
        }
        let is_resolved = |index: &usize| {
            let call = &calls[*index];
            self.clients
                .iter_mut()
                .all(|it| call.is_defined_by(&it.send_query("definition", call).unwrap()))
        };
        let indexes = (1..calls.len()).filter(is_resolved).take(QUERY_COUNT).collect();
        self.wait_until_idle(LONG_IDLE_PERIOD, WARM_UP_TIMEOUT);
        indexes
    }

    /// A command that the server does not support is not timed.
    fn measure_uncached(&mut self, command: &str, queries: &[Query]) -> Measurements {
        let (mut measured, start_time) = (Measurements::default(), Instant::now());
        let mut log =
            VERIFIED_COMMANDS.contains(&command).then(|| DaemonLog::enable(self.sandboxes[1]));
        for (index, query) in queries.iter().enumerate() {
            if index >= MIN_QUERY_COUNT && start_time.elapsed() > ROW_BUDGET {
                break;
            }
            let undefined_name = format!("planted_{index}_here");
            let [bare, socket] =
                [0, 1].map(|side| self.measure_query(side, command, query, &undefined_name));
            let logged = log.as_mut().map(|log| log.read_request(command));
            let is_check_correct =
                |response: &str| command != "check" || response.contains(&undefined_name);
            let mut files = BTreeSet::new();
            if let Some((time, response)) = &bare {
                measured.bare.add(*time, is_check_correct(response));
                files = extract_files(response, self.sandboxes[0]);
            }
            let Some((time, response)) = socket else { continue };
            let is_correct = is_check_correct(&response)
                && match command {
                    "replace" | "insert" => response.contains("new_function"),
                    "delete" => response.contains(&query.name),
                    "impact" => response.contains(&query.file),
                    _ => {
                        !COMPARED_COMMANDS.contains(&command)
                            || files.iter().all(|file| response.contains(file))
                    }
                };
            if !is_correct {
                eprintln!("wrong: {command} {}: {files:?}: {response:.600}", query.position());
            }
            if let Some((_, bare_response)) = bare.filter(|_| command == "rename") {
                let counts =
                    [&bare_response, &response].map(|it| it.matches(query.get_new_name()).count());
                if counts[0] != counts[1] {
                    eprintln!("unequal edits: rename {}: {counts:?} occurrences", query.position());
                }
            }
            measured.socket.add(time, is_correct);
            let verification_ms = logged.as_ref().map_or(0.0, |it| it.verification_ms);
            measured.without_verification.add(time - verification_ms, is_correct);
            if let Some(logged) = logged.filter(|_| is_correct) {
                measured.verification.add(verification_ms, true);
                measured.request_counts.add(logged.request_count as f64, true);
            }
        }
        measured
    }

    /// The time and the response of the client with index `side`, if it has an answer.
    fn measure_query(
        &mut self,
        side: usize,
        command: &str,
        query: &Query,
        undefined_name: &str,
    ) -> Option<(f64, String)> {
        let (client, sandbox, file) = (&mut self.clients[side], self.sandboxes[side], &query.file);
        let (text, is_post_edit) = (sandbox.read(file), POST_EDIT_COMMANDS.contains(&command));
        if is_post_edit {
            client.send_query(command, query)?;
            sandbox.wait_until_idle_or_timeout(SHORT_IDLE_PERIOD, IDLE_TIMEOUT);
            sandbox
                .write(file, text.clone() + &self.package.build_undefined_name_use(undefined_name));
        }
        let (time, response) = measure_ms(|| {
            is_post_edit.then(|| client.notify_edit(file));
            client.send_query(command, query)
        });
        if is_post_edit {
            sandbox.write(file, text);
            client.notify_edit(file);
            sandbox.wait_until_idle_or_timeout(SHORT_IDLE_PERIOD, IDLE_TIMEOUT);
        }
        let is_answer = |response: &String| {
            response.contains("\"result\"") && !response.contains("\"state\":\"unavailable\"")
        };
        response.filter(is_answer).map(|response| (time, response))
    }
}

/// The cell with the median time of `query` for each of [`CLIENT_COUNTS`].
fn measure_client_counts(
    clients: &mut [Box<dyn Client + '_>],
    command: &str,
    query: &Query,
) -> String {
    let mut request_ms = 0.0;
    let medians = CLIENT_COUNTS.map(|count| {
        if request_ms * count as f64 > MAX_QUEUED_MS {
            return f64::NAN;
        }
        let median = measure_repeated(&mut clients[..count], command, query);
        request_ms = median / count as f64;
        median
    });
    medians.map(format_number).join(" / ")
}

/// The median time of `query` when all `clients` repeat it concurrently.
fn measure_repeated(clients: &mut [Box<dyn Client + '_>], command: &str, query: &Query) -> f64 {
    let barrier = &Barrier::new(clients.len());
    let measure_client = |client: &mut Box<dyn Client + '_>| {
        let is_supported = client.send_query(command, query).is_some();
        barrier.wait();
        let mut times = Vec::new();
        while is_supported
            && times.len() < REPEAT_COUNT
            && times.iter().sum::<f64>() < REPEAT_BUDGET_MS
        {
            times.push(measure_ms(|| client.send_query(command, query)).0);
        }
        times
    };
    thread::scope(|scope| {
        let threads: Vec<_> =
            clients.iter_mut().map(|client| scope.spawn(move || measure_client(client))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect::<Timings>().median()
    })
}

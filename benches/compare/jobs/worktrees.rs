//! Worktrees on shared servers, against `share_worktrees = false`.

use crate::{
    Filter,
    jobs::LONG_IDLE_PERIOD,
    machine::Sandbox,
    report::{
        Report,
        Threshold::{AtLeast, AtMost},
    },
    timings::{Timings, format_number, measure_ms},
};
use fastrand::Rng;
use lspd_test_kit::published::{Edit, GO_MOD, Package, REGEX_SYNTAX, RICH, RXJS};
use serde_json::Value;
use std::{
    thread,
    time::{Duration, Instant},
};

const WORKTREE_COUNT: usize = 8;
const EDIT_INTERVAL: Duration = Duration::from_secs(5);
const EDITS_PER_AGENT: u32 = 4;

/// Each package, with the required speedup of a new worktree's first answers.
const SUBJECTS: [(Package, f64); 4] =
    [(RICH, 5.0), (RXJS, 5.0), (REGEX_SYNTAX, 10.0), (GO_MOD, 5.0)];

struct Measurement {
    /// Of each worktree, in the order of creation.
    first_answer_ms: Vec<f64>,
    /// Of the main checkout alone, and with every worktree.
    memory_mib: [f64; 2],
    busy_ms: Timings,
    /// The items of every answer, in order.
    answers: Vec<Value>,
}

/// A checkout in which one function is edited.
struct Agent<'a> {
    sandbox: &'a Sandbox,
    directory: String,
    function: (String, usize, String),
}

pub fn run(report: &mut Report, filter: &Filter) {
    let (mut rows, mut verdicts) = (Vec::new(), Timings::default());
    for (package, speedup) in SUBJECTS.iter().filter(|(package, _)| filter.matches(package.name)) {
        let [shared, dedicated] = [true, false].map(|is_shared| measure(package, is_shared));
        for (answer, expected) in shared.answers.iter().zip(&dedicated.answers) {
            if answer != expected {
                eprintln!("Wrong answer: {answer}, expected {expected}");
            }
            verdicts.add(0.0, answer == expected);
        }
        let get_later_ms =
            |it: &Measurement| Timings::from_iter(it.first_answer_ms[1..].to_vec()).median();
        let name = package.name;
        report.add_target(
            &format!("First answers in a new worktree of {name}"),
            AtLeast(*speedup, "x faster than its own server"),
            get_later_ms(&dedicated) / get_later_ms(&shared),
        );
        report.add_target(
            &format!("Memory of nine checkouts of {name}"),
            AtMost(2.5, "x that of one"),
            shared.memory_mib[1] / shared.memory_mib[0],
        );
        report.add_target(
            &format!("Eight busy worktrees of {name}"),
            AtMost(2.0, "x the latency of their own servers"),
            shared.busy_ms.median() / dedicated.busy_ms.median(),
        );
        for (mode, it) in [("shared", &shared), ("dedicated", &dedicated)] {
            let numbers = [
                it.first_answer_ms[0],
                get_later_ms(it),
                it.memory_mib[0],
                it.memory_mib[1],
                it.busy_ms.median(),
            ];
            rows.push(
                [name.to_owned(), mode.to_owned()]
                    .into_iter()
                    .chain(numbers.map(format_number))
                    .collect(),
            );
        }
    }
    report.record_answers(&verdicts);
    let header = [
        "Project",
        "Servers",
        "First worktree",
        "Later worktrees",
        "MiB, one checkout",
        "MiB, nine",
        "Busy, median",
    ];
    let legend = "In ms. A new worktree's time is that of its first `check FILE` and `references`.";
    report.add_table("Worktrees", legend, &header, &rows);
}

fn measure(package: &Package, is_shared: bool) -> Measurement {
    let sandbox = &Sandbox::new(package);
    // No dedicated server is evicted, so each stays warm.
    sandbox.write_config(&format!("share_worktrees = {is_shared}\nmemory_budget = '16GiB'"));
    let mut functions = package.list_functions(sandbox);
    Rng::with_seed(1).shuffle(&mut functions);
    let create_agent = |index: usize| Agent {
        sandbox,
        directory: if index == 0 { ".".into() } else { format!("../worktree{index}") },
        function: functions[index].clone(),
    };
    let agents = Vec::from_iter((0..=WORKTREE_COUNT).map(create_agent));
    let (mut first_answer_ms, mut memory_mib, mut answers) = (Vec::new(), [0.0; 2], Vec::new());
    for (index, agent) in agents.iter().enumerate() {
        if index > 0 {
            sandbox.add_worktree(&agent.directory);
        }
        agent.edit(package, Edit::InvalidStatement);
        let (path, line_index, name) = &agent.function;
        let commands =
            [format!("check {path}"), format!("references {path}:{}:{name}", line_index + 1)];
        let (time_ms, items) = measure_ms(|| commands.map(|command| agent.query(&command)));
        first_answer_ms.extend((index > 0).then_some(time_ms));
        answers.extend(items);
        sandbox.wait_until_idle(LONG_IDLE_PERIOD);
        memory_mib[index.min(1)] = sandbox.get_memory_mib(|_| true);
    }
    let start_time = Instant::now();
    let results = thread::scope(|scope| {
        let threads = agents[1..].iter().zip(0..).map(|(agent, index)| {
            let first_edit_time = start_time + EDIT_INTERVAL * index / WORKTREE_COUNT as u32;
            scope.spawn(move || agent.edit_periodically(package, first_edit_time))
        });
        Vec::from_iter(Vec::from_iter(threads).into_iter().flat_map(|it| it.join().unwrap()))
    });
    let (times, busy_answers): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    answers.extend(busy_answers);
    Measurement { first_answer_ms, memory_mib, busy_ms: Timings::from_iter(times), answers }
}

impl Agent<'_> {
    fn edit(&self, package: &Package, edit: Edit) {
        let (path, index, name) = self.function.clone();
        package.edit_function(
            self.sandbox,
            edit,
            (format!("{}/{path}", self.directory), index, name),
        );
    }

    fn edit_periodically(&self, package: &Package, first_edit_time: Instant) -> Vec<(f64, Value)> {
        let edit_and_check = |number| {
            thread::sleep(
                (first_edit_time + EDIT_INTERVAL * number).duration_since(Instant::now()),
            );
            self.edit(package, Edit::ValidStatement);
            measure_ms(|| self.query(&format!("check {}", self.function.0)))
        };
        (0..EDITS_PER_AGENT).map(edit_and_check).collect()
    }

    /// The answer's state and items, with relative paths.
    fn query(&self, command: &str) -> Value {
        let output =
            self.sandbox.lspctl_in(&self.directory, &format!("{command} --json --timeout 300"));
        let scratch = self.sandbox.path("../");
        let answer: Value =
            serde_json::from_str(&output.stdout.replace(scratch.to_str().unwrap(), "")).unwrap();
        serde_json::json!([answer["state"], answer["items"]])
    }
}

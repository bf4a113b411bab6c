//! The first lookup of a name in a large repository, with no daemon running.

use super::SHORT_IDLE_PERIOD;
use crate::{
    Filter,
    machine::Sandbox,
    report::{Report, Threshold::*},
    timings::{Timings, format_number, measure_ms},
};
use lspd_test_kit::{get_servers_dir, published::DJANGO};

const ROUNDS: usize = 3;
/// The target, the name of its function, and the file that declares it.
const QUERIES: [(&str, &str, &str); 3] = [
    ("QuerySet.filter", "filter", "django/db/models/query.py"),
    ("save", "save", "django/db/models/base.py"),
    ("get_object_or_404", "get_object_or_404", "django/shortcuts.py"),
];
/// The number of copies of Django in the second repository, which then has over 20,000 files.
const COPY_COUNT: usize = 3;

/// Times the shell command that `build_command` gives for each target and name. `reset` runs first.
fn measure_queries(
    sandbox: &Sandbox,
    round_count: usize,
    reset: impl Fn(),
    build_command: impl Fn(&str, &str) -> String,
) -> Timings {
    let mut timings = Timings::default();
    for (target, name, file) in QUERIES.repeat(round_count) {
        reset();
        sandbox.wait_until_idle(SHORT_IDLE_PERIOD * 3);
        let (time, output) = measure_ms(|| sandbox.try_run_shell(&build_command(target, name)));
        timings.add(time, output.stdout.contains(file));
    }
    timings
}

/// The cold and warm times, and the daemon's MiB once it has indexed the repository.
fn measure_lspd(sandbox: &Sandbox) -> (Timings, Timings, f64) {
    let build_command = |target: &str, _: &str| format!("lspctl definition {target} --limit 1000");
    let cold = measure_queries(sandbox, ROUNDS, || _ = sandbox.lspctl("stop"), build_command);
    let warm = measure_queries(sandbox, ROUNDS, || {}, build_command);
    let memory = sandbox.get_memory_mib(|command| command.contains("lspd"));
    sandbox.lspctl("stop");
    (cold, warm, memory)
}

fn measure_git_grep(sandbox: &Sandbox) -> Timings {
    measure_queries(sandbox, ROUNDS, || {}, |_, name| format!("git grep -nw 'def {name}'"))
}

fn count_files(sandbox: &Sandbox) -> usize {
    sandbox.run_shell("git ls-files").lines().count()
}

pub fn run(report: &mut Report, filter: &Filter) {
    let (sandbox, peers) = (Sandbox::new(&DJANGO), get_servers_dir().join("peers"));
    let (file_count, (cold, warm, memory)) = (count_files(&sandbox), measure_lspd(&sandbox));
    let git_grep = measure_git_grep(&sandbox);
    let mut rows = Vec::new();
    let mut add_row = |tool: &str, file_count: usize, cells: [String; 3]| {
        rows.push([vec![tool.into(), file_count.to_string()], cells.into()].concat());
    };
    let to_cells = |timings: &Timings| [timings.to_string(), "–".into(), "–".into()];
    add_row("lspd", file_count, [cold.to_string(), warm.to_string(), format_number(memory)]);
    add_row("`git grep`", file_count, to_cells(&git_grep));
    let job = "Cold query by name";
    report.add_target(
        &format!("{job}, against `git grep`"),
        AtMost(10.0, "x"),
        cold.median() / git_grep.median(),
    );
    if filter.matches("ast-grep") {
        let program = peers.join("ast-grep/bin/ast-grep");
        let timings = measure_queries(
            &sandbox,
            1,
            || {},
            |_, name| {
                let rule = format!(
                    "{{id: a, language: python, rule: {{kind: function_definition, has: {{field: name, pattern: {name}}}}}}}"
                );
                format!("'{}' scan --inline-rules '{rule}' --json", program.display())
            },
        );
        add_row("ast-grep", file_count, to_cells(&timings));
        report.add_target(
            &format!("{job}, against ast-grep"),
            AtLeast(2.0, "x faster"),
            timings.median() / cold.median(),
        );
    }
    // Its index takes a minute to build, so it is measured once.
    if filter.matches("codegraph") {
        let program = format!(
            "DO_NOT_TRACK=1 '{}'",
            peers.join("codegraph/node_modules/.bin/codegraph").display()
        );
        let (_, name, file) = QUERIES[2];
        let (time, output) = measure_ms(|| {
            sandbox.try_run_shell(&format!("{program} init >&2 && {program} query {name}"))
        });
        let mut first = Timings::default();
        first.add(time, output.stdout.contains(file));
        let again = measure_queries(
            &sandbox,
            1,
            || {},
            |_, name| format!("{program} query {name} --limit 1000"),
        );
        sandbox.run_shell("rm -rf .codegraph");
        add_row("codegraph", file_count, [first.to_string(), again.to_string(), "–".into()]);
        report.add_target(
            &format!("{job}, against codegraph"),
            AtLeast(20.0, "x faster"),
            first.median() / cold.median(),
        );
    }

    // A comment makes each copy's content differ, so that the cache does not serve it.
    for index in 1..COPY_COUNT {
        sandbox.run_shell(&format!(
            "mkdir copy{index} && git archive HEAD | tar x -C copy{index} && \
             find copy{index} -name '*.py' -type f -exec sed -i '$a # {index}' {{}} +"
        ));
    }
    sandbox.commit();
    let (large_count, (large_cold, large_warm, large_memory)) =
        (count_files(&sandbox), measure_lspd(&sandbox));
    add_row(
        "lspd",
        large_count,
        [large_cold.to_string(), large_warm.to_string(), format_number(large_memory)],
    );
    add_row("`git grep`", large_count, to_cells(&measure_git_grep(&sandbox)));
    for (quantity, ratio) in
        [("time", large_cold.median() / cold.median()), ("memory", large_memory / memory)]
    {
        let job = format!("{job}: {quantity} with {COPY_COUNT} times the files");
        report.add_target(&job, AtMost(COPY_COUNT as f64, "x"), ratio);
    }
    [&cold, &warm, &large_cold, &large_warm].into_iter().for_each(|it| report.record_answers(it));
    let legend = "Finding the declarations of three names in Django, and in three copies of it, in ms. \
                  The first answer includes starting the daemon or building an index.";
    report.add_table(
        "A query by name",
        legend,
        &["", "Files", "First answer", "Again", "MiB"],
        &rows,
    );
}

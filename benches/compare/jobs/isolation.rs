//! What one project's work costs the others.

use crate::{
    Filter,
    machine::Sandbox,
    report::{Report, Threshold::AtMost},
    timings::{Timings, measure_ms},
};
use lspd_test_kit::{Project, get_binary_path};
use std::{fs, thread, time::Duration};

const PROJECT_FILE: &str = "[project]\nname = \"sample\"\nversion = \"1\"\n";
const SOURCE: &str = "def increment(value: int) -> int:\n    return value + 1\n";
const FORMAT_ROUNDS: usize = 5;
const HOVER_INTERVAL: Duration = Duration::from_millis(10);
const WORKTREE_COUNT: usize = 40;

pub fn run(report: &mut Report, _: &Filter) {
    measure_hover_during_format(report);
    count_inotify_instances(report);
}

fn measure_hover_during_format(report: &mut Report) {
    let files = [
        ("large/pyproject.toml", PROJECT_FILE),
        ("small/pyproject.toml", PROJECT_FILE),
        ("small/a.py", SOURCE),
    ];
    let sandbox = Sandbox(Project::with(&files));
    sandbox.run_shell("git init -q large && git init -q small");
    // 5 MB, and every function needs blank lines before it.
    let functions =
        (0..100_000).map(|index| format!("def f{index}(x: int) -> int:\n    return x + {index}\n"));
    let functions: String = functions.collect();
    let add_hover = |timings: &mut Timings| {
        thread::sleep(HOVER_INTERVAL);
        let mut hover = sandbox.command(get_binary_path("lspctl"));
        let (time, output) = measure_ms(|| {
            hover.args(["hover", "small/a.py:1:5", "--server", "ty"]).output().unwrap()
        });
        timings.add(time, String::from_utf8_lossy(&output.stdout).contains("def increment"));
    };
    let (mut idle, mut loaded) = (Timings::default(), Timings::default());
    add_hover(&mut Timings::default());
    for round in 0..FORMAT_ROUNDS {
        sandbox.write("large/generated.py", format!("# {round}\n{functions}"));
        thread::scope(|scope| {
            let format = scope.spawn(|| {
                _ = sandbox.lspctl("format large/generated.py --server ruff").assert_exit(0)
            });
            while !format.is_finished() {
                add_hover(&mut loaded);
            }
        });
        while idle.count() < loaded.count() {
            add_hover(&mut idle);
        }
    }
    report.record_answers(&loaded);
    let job = "Hover while another project formats 5 MB";
    report.add_target(job, AtMost(5.0, "x its idle time, median"), loaded.median() / idle.median());
    report.add_target(
        job,
        AtMost(5.0, "x its idle time, 99th percentile"),
        loaded.quantile(0.99) / idle.quantile(0.99),
    );
}

fn count_inotify_instances(report: &mut Report) {
    let project = Project::with(&[("pyproject.toml", PROJECT_FILE), ("package/a.py", SOURCE)]);
    let sandbox = Sandbox(project.committed());
    for index in 0..WORKTREE_COUNT {
        let worktree = format!("../worktree{index}");
        sandbox.run_shell(&format!("git worktree add -q --detach {worktree}"));
        sandbox.write(format!("{worktree}/package/a.py"), format!("{SOURCE}increment('')\n"));
        sandbox.lspctl(&format!("check --new --server ty --root {worktree}")).assert_exit(1);
    }
    let descriptors = fs::read_dir(format!("/proc/{}/fd", sandbox.get_daemon_pid())).unwrap();
    let targets = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    let count = targets.filter(|target| target.to_string_lossy().contains("inotify")).count();
    report.add_target("Forty worktrees", AtMost(63.0, " inotify descriptors"), count as f64);
}

//! Random client actions, and verification of the answers.

use crate::{
    SoakRun,
    checkout::{Checkout, RENAMED_PAIR},
};
use fastrand::Rng;
use lspd_test_kit::{
    get_binary_path,
    model::{ErrorLocations, ProjectState},
    oracle::parse_errors,
    wait_until,
};
use serde_json::Value;
use std::{
    process::{Command, Stdio},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

const TIMEOUT_SECONDS: u64 = 60;
/// The time allowed for starting `lspctl` and reading its output under load.
const TIMEOUT_MARGIN_SECONDS: u64 = 5;

#[derive(Debug, Default)]
pub struct Statistics {
    queries: AtomicU64,
    fresh: AtomicU64,
    /// Fresh answers with no concurrent edit, which were compared with the oracle.
    verified: AtomicU64,
    edits: AtomicU64,
    branch_switches: AtomicU64,
    renames: AtomicU64,
    clients_killed: AtomicU64,
    pub servers_killed: AtomicU64,
    pub daemons_killed: AtomicU64,
    slowest_milliseconds: AtomicU64,
}

pub fn increment(counter: &AtomicU64) {
    counter.fetch_add(1, Relaxed);
}

impl Statistics {
    /// Without this, a daemon that never answers `fresh` would pass.
    pub fn assert_minimum_coverage(&self) {
        assert!(self.verified.load(Relaxed) * 3 > self.queries.load(Relaxed) * 2);
        assert!(self.servers_killed.load(Relaxed) > 0 && self.daemons_killed.load(Relaxed) > 0);
        let rare_counters = [&self.renames, &self.branch_switches, &self.clients_killed];
        assert!(
            self.queries.load(Relaxed) < 2000
                || rare_counters.iter().all(|it| it.load(Relaxed) > 0)
        );
    }
}

pub fn run_random_action(run: &SoakRun, rng: &mut Rng) {
    thread::sleep(Duration::from_millis(rng.u64(..1500)));
    let checkout = &run.checkouts[rng.usize(..run.checkouts.len())];
    let action = rng.usize(..40);
    if action < 12 {
        let (state, change_count) = &mut *checkout.state.write().unwrap();
        *change_count += 1;
        match action {
            0 => rename(run, checkout),
            1 | 2 => {
                checkout.switch_branch(state, rng);
                increment(&run.statistics.branch_switches);
            }
            _ => {
                checkout.edit(state, rng);
                increment(&run.statistics.edits);
            }
        }
    }
    if action == 37 {
        return checkout.check_temporary_worktree(rng);
    }
    if action < 38 {
        run_random_query(run, checkout, rng);
        return;
    }
    let mut client_process =
        build_lspctl_command(run, checkout, "check").stdout(Stdio::null()).spawn().unwrap();
    thread::sleep(Duration::from_millis(rng.u64(..100)));
    client_process.kill().and(client_process.wait()).unwrap();
    increment(&run.statistics.clients_killed);
}

/// Returns whether the answer was fresh.
pub fn run_random_query(run: &SoakRun, checkout: &Checkout, rng: &mut Rng) -> bool {
    let (language, pair) = (checkout.oracle.language, rng.usize(..2));
    let query = match rng.usize(..3) {
        0 => "check".to_owned(),
        1 => format!("check {}", language.app_path(pair)),
        _ => format!("definition {}", language.call_site(pair)),
    };
    let state_guard = checkout.state.read().unwrap();
    let before = *state_guard;
    // A quarter of the queries release the lock, so that edits run concurrently with them.
    let state_guard = (rng.usize(..4) > 0).then_some(state_guard);
    let answer = run_lspctl(run, checkout, &query);
    let is_state_unchanged = state_guard.is_some() || *checkout.state.read().unwrap() == before;
    increment(&run.statistics.queries);
    if answer["state"] != "fresh" {
        if is_state_unchanged {
            eprintln!(
                "not fresh: {}: {query}: {} {}",
                checkout.dir, answer["notes"], answer["error"]
            );
        }
        return false;
    }
    increment(&run.statistics.fresh);
    if is_state_unchanged {
        let is_correct = matches_oracle(run, checkout, &before.0, pair, &query, &answer);
        assert!(is_correct, "{}, {:?}, {query}: {answer:#}", checkout.dir, before.0);
        increment(&run.statistics.verified);
    }
    true
}

fn matches_oracle(
    run: &SoakRun,
    checkout: &Checkout,
    state: &ProjectState,
    pair: usize,
    query: &str,
    answer: &Value,
) -> bool {
    if query.starts_with("definition") {
        let library =
            run.project.path(&checkout.dir).join(checkout.oracle.language.library_path(pair));
        let definition = answer["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["path"] == library.to_str().unwrap());
        return definition.map(|item| item["line"].as_u64().unwrap() as usize - 1)
            == state.libraries[pair];
    }
    let strip_checkout_dir = |path: &str| path.split_once('/').unwrap().1.to_owned();
    let reported: ErrorLocations = parse_errors(run.project, answer)
        .iter()
        .map(|error| (strip_checkout_dir(&error.path), error.line))
        .collect();
    let pairs = if query == "check" { 0..2 } else { pair..pair + 1 };
    reported == pairs.flat_map(|pair| checkout.oracle.get_app_errors(state, pair)).collect()
}

fn rename(run: &SoakRun, checkout: &Checkout) {
    let old = checkout.read_function_name().expect("a renamed file is corrupted");
    let new = checkout.function_names().into_iter().find(|name| *name != old).unwrap();
    let library = checkout.oracle.language.library_path(RENAMED_PAIR);
    if run_lspctl(run, checkout, &format!("rename {library}:1:{old} {new} --write"))["state"]
        == "fresh"
    {
        assert_eq!(checkout.read_function_name(), Some(new), "{}", checkout.dir);
        increment(&run.statistics.renames);
    }
    // The reaper rolls back a write that a daemon kill interrupted.
    wait_until("the rename to be complete or rolled back", || {
        checkout.read_function_name().is_some()
    });
}

fn run_lspctl(run: &SoakRun, checkout: &Checkout, arguments: &str) -> Value {
    let start_time = Instant::now();
    let output = run.project.run(&mut build_lspctl_command(run, checkout, arguments));
    let elapsed = start_time.elapsed();
    run.statistics.slowest_milliseconds.fetch_max(elapsed.as_millis() as u64, Relaxed);
    assert!(
        elapsed.as_secs() < TIMEOUT_SECONDS + TIMEOUT_MARGIN_SECONDS,
        "{arguments} took {elapsed:?}: {output}"
    );
    output.assert_not_contains("internal error; ").json()
}

fn build_lspctl_command(run: &SoakRun, checkout: &Checkout, arguments: &str) -> Command {
    let mut command = run.project.command(get_binary_path("lspctl"));
    command.current_dir(run.project.path(&checkout.dir)).args(arguments.split(' '));
    command.args([
        "--json",
        "--server",
        checkout.oracle.server,
        "--timeout",
        &TIMEOUT_SECONDS.to_string(),
    ]);
    command
}

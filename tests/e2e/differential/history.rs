//! Applies sequences of changes to a repository, and verifies `check --new` after each.

use fastrand::Rng;
use lspd_test_kit::{
    Project,
    differential::{
        BatchResult, CheckedTree, Tree, check_trees, compare_with_batch_checker,
        list_changed_paths, switch_tree,
    },
    oracle::parse_errors,
    read_env_number,
    samples::{RUST, Sample},
};
use std::{
    collections::BTreeSet,
    iter::once,
    time::{Duration, Instant},
};

const MIN_FRESH_PERCENT: usize = 98;
const CHANGES_PER_REPETITION: usize = 5;
/// Further failures are printed without their diff, and their project is not saved.
const MAX_DETAILED_FAILURES: usize = 10;
const CHANGES_PER_RESTART: usize = 30;

pub struct History {
    pub initial_files: Tree,
    pub changes: Vec<Change>,
}

pub struct Change {
    pub description: String,
    /// The whole project after the change.
    pub files: Tree,
    /// Whether the working tree is committed after the check.
    pub is_committed: bool,
}

#[derive(Default, Debug)]
struct Counts {
    changes: usize,
    cold: usize,
    fresh: usize,
    wrong: usize,
    with_new_errors: usize,
    with_new_errors_outside_edited_files: usize,
    batch_checker_time: Duration,
    lspd_time: Duration,
}

/// Runs histories until they add up to `LSPD_TEST_ROUNDS` changes, or `default_change_count`.
/// `build_history` receives the total number of changes.
pub fn assert_histories_match_batch_checker(
    sample: &Sample,
    default_change_count: usize,
    mut build_history: impl FnMut(&mut Rng, usize) -> History,
) {
    let change_count = read_env_number("LSPD_TEST_ROUNDS").unwrap_or(default_change_count);
    let seed = read_env_number("LSPD_TEST_SEED").unwrap_or(1);
    let selected_index = read_env_number("LSPD_TEST_HISTORY");
    let (mut rng, mut counts) = (Rng::with_seed(seed as u64), Counts::default());
    let (mut remaining_count, mut index) = (change_count, 0);
    while remaining_count > 0 {
        let (mut history, restart_rng) = (build_history(&mut rng, change_count), rng.fork());
        history.changes.truncate(remaining_count);
        if selected_index.is_none_or(|selected| selected == index) {
            let variables = format!(
                "LSPD_TEST_ROUNDS={change_count} LSPD_TEST_SEED={seed} LSPD_TEST_HISTORY={index}"
            );
            run_history(sample, &history, &variables, restart_rng, &mut counts);
        }
        (remaining_count, index) = (remaining_count - history.changes.len(), index + 1);
    }
    println!("{}, seed {seed}: {counts:.0?}", sample.server);
    assert_eq!(counts.wrong, 0, "fresh answers differ from the batch checker");
    assert!(
        counts.fresh * 100 >= counts.changes * MIN_FRESH_PERCENT,
        "fewer than {MIN_FRESH_PERCENT}% of the answers are fresh"
    );
    assert!(counts.with_new_errors > 0, "no change introduced an error, so nothing was compared");
}

fn run_history(
    sample: &Sample,
    history: &History,
    variables: &str,
    mut rng: Rng,
    counts: &mut Counts,
) {
    let changed_trees = history.changes.iter().map(|change| &change.files);
    let trees: Vec<_> = once(&history.initial_files).chain(changed_trees).collect();
    let start_time = Instant::now();
    let results = check_trees(sample.server, &trees);
    counts.batch_checker_time += start_time.elapsed();
    // An old error can stop rustc before it finds a new one, so lspd would answer `partial`.
    let can_commit =
        |result: &BatchResult| sample.server != RUST.server || result.errors.is_empty();
    assert!(can_commit(&results[0]), "the initial files do not compile: {:#?}", results[0].errors);

    let project = Sample { files: &[], ..*sample }.create_project();
    switch_tree(&project, &Tree::new(), trees[0]);
    let project = project.committed();
    let mut base = CheckedTree { files: trees[0], result: &results[0] };
    for (index, change) in history.changes.iter().enumerate() {
        let is_cold = index == 0 || rng.usize(..CHANGES_PER_RESTART) == 0;
        if is_cold {
            project.lspctl("stop");
            if rng.bool() {
                project.remove_lspd_cache();
            }
        }
        switch_tree(&project, trees[index], &change.files);
        // The verified answer then reuses the work of this one, which is not cached as a whole.
        if index % CHANGES_PER_REPETITION == 1 && !is_cold {
            project.lspctl("check --new --limit 1 --timeout 300");
        }
        let current = CheckedTree { files: &change.files, result: &results[index + 1] };
        if let Err(failure) = verify_answer(&project, base, current, counts) {
            let daemon_state = if is_cold { "cold" } else { "warm" };
            println!("\n{variables}, change {index}, {daemon_state}: {}", change.description);
            println!("{failure}");
            if counts.wrong + counts.changes - counts.fresh <= MAX_DETAILED_FAILURES {
                print_reproduction(&project);
            }
        }
        counts.cold += usize::from(is_cold);
        if change.is_committed && can_commit(current.result) && base.files != current.files {
            project.commit();
            base = current;
        }
    }
}

fn verify_answer(
    project: &Project,
    base: CheckedTree,
    current: CheckedTree,
    counts: &mut Counts,
) -> Result<(), String> {
    let new_errors = compare_with_batch_checker(&BTreeSet::new(), base, current).missed;
    let edited_paths = list_changed_paths(base.files, current.files);
    counts.changes += 1;
    counts.with_new_errors += usize::from(!new_errors.is_empty());
    counts.with_new_errors_outside_edited_files +=
        usize::from(new_errors.iter().any(|error| !edited_paths.contains(&error.path)));

    let start_time = Instant::now();
    let output = project.lspctl("check --new --json --limit 100000 --timeout 300");
    counts.lspd_time += start_time.elapsed();
    let answer: serde_json::Value = serde_json::from_str(&output.stdout).unwrap_or_default();

    if answer["state"] != "fresh" {
        return Err(format!("not fresh: {} {}{}", answer["notes"], answer["error"], output.stderr));
    }
    counts.fresh += 1;
    let mismatch = compare_with_batch_checker(&parse_errors(project, &answer), base, current);
    counts.wrong += usize::from(!mismatch.is_empty());
    if mismatch.is_empty() { Ok(()) } else { Err(mismatch.to_string()) }
}

/// Saves a copy of the repository, and prints its path and its uncommitted changes.
fn print_reproduction(project: &Project) {
    let copy = tempfile::Builder::new().prefix("lspd-failure").tempdir().unwrap().keep();
    let diff = project.run_shell(&format!(
        "cp -R . '{0}' && cd '{0}' && git add --intent-to-add . && git diff HEAD && git reset --quiet",
        copy.display()
    ));
    println!("{diff}The repository is saved in {}", copy.display());
}

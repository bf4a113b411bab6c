//! Times the batch checker, and verifies each trial's answers against it.

use super::{
    Subject,
    trials::{Case, Trial},
};
use crate::timings::measure_ms;
use lspd_test_kit::{
    Project,
    differential::{
        BatchResult, CheckedTree, Tree, compare_with_batch_checker, copy_entry, get_line_text,
        run_go_compiler, run_pyright, run_tsc, switch_tree,
    },
    get_servers_dir,
    oracle::{CheckError, run_batch_checker},
};
use std::{collections::BTreeSet, fs};

pub fn verify_trials(subject: &Subject, project: &Project, base: &Tree, trials: &mut [Trial]) {
    let server = subject.package.server;
    if server == "pyright" {
        return verify_combined_edits(project, base, trials);
    }
    let run_timed = || match server {
        "typescript" => measure_ms(|| {
            run_tsc(project, "--incremental --tsBuildInfoFile ../current.tsbuildinfo").into()
        }),
        "gopls" => {
            (measure_ms(|| project.try_run_shell("go vet ./...")).0, run_go_compiler(project))
        }
        _ => measure_ms(|| run_batch_checker(project, server).into()),
    };
    let base_result = run_timed().1;
    let base_build_info = (server == "typescript").then(|| project.read("../current.tsbuildinfo"));
    for trial in trials {
        switch_tree(project, base, &trial.files);
        let (time_ms, result) = run_timed();
        verify_trial(trial, CheckedTree { files: base, result: &base_result }, &result, time_ms);
        // The next incremental run starts from the base commit, as lspd did.
        switch_tree(project, &trial.files, base);
        match &base_build_info {
            Some(build_info) => project.write("../current.tsbuildinfo", build_info),
            None => _ = run_timed(),
        }
    }
}

/// pyright has no incremental mode and takes minutes, so it checks the whole project once, with
/// every edit applied. Then for each edit it checks the files in which lspd reported errors, and
/// those with a new error that no answer contains.
fn verify_combined_edits(project: &Project, base: &Tree, trials: &mut [Trial]) {
    let base_result = read_base_errors(project).into();
    let before = CheckedTree { files: base, result: &base_result };
    let mut combined_files = base.clone();
    trials.iter().for_each(|trial| copy_entry(&trial.files, &mut combined_files, &trial.path));
    switch_tree(project, base, &combined_files);
    let (time_ms, combined_result) = measure_ms(|| run_pyright(project, &[]).into());
    switch_tree(project, &combined_files, base);

    let after = CheckedTree { files: &combined_files, result: &combined_result };
    let mut unreported_errors = compare_with_batch_checker(&BTreeSet::new(), before, after).missed;
    // The errors of an answer that is not fresh are unknown, so they remain in the list.
    for trial in &*trials {
        for reported in trial.errors.iter().flatten() {
            let index = unreported_errors.iter().position(|error| {
                error.path == reported.path
                    && get_line_text(&combined_files, error)
                        == get_line_text(&trial.files, reported)
            });
            index.map(|index| unreported_errors.remove(index));
        }
    }
    for trial in trials {
        let reported_errors = trial.errors.iter().flatten();
        let errors = reported_errors.chain(trial.errors.iter().flat_map(|_| &unreported_errors));
        let mut paths: BTreeSet<_> = errors.map(|error| error.path.as_str()).collect();
        paths.extend(trial.first_error.as_ref().and_then(|it| it.split(':').next()));
        paths.extend(trial.file_errors.as_ref().map(|_| trial.path.as_str()));
        paths.retain(|path| trial.files.contains_key(*path));
        // The combined run found no new error in the other files.
        let (mut base_errors, mut errors) = (BTreeSet::new(), BTreeSet::new());
        if !paths.is_empty() {
            // What pyright infers in a cycle depends on the order of files, so both runs check the same ones.
            paths.insert(&trial.path);
            let paths = Vec::from_iter(paths);
            let base_paths =
                Vec::from_iter(paths.iter().copied().filter(|path| base.contains_key(*path)));
            base_errors = run_pyright(project, &base_paths);
            switch_tree(project, base, &trial.files);
            errors = run_pyright(project, &paths);
            switch_tree(project, &trial.files, base);
        }
        let before = CheckedTree { files: base, result: &BatchResult::from(base_errors) };
        verify_trial(trial, before, &errors.into(), time_ms);
    }
}

/// Returns pyright's errors in the base commit. They are cached by its tree and pyright's version.
fn read_base_errors(project: &Project) -> BTreeSet<CheckError> {
    let key = project.run_shell(
        "(git rev-parse 'HEAD^{tree}' && pyright --version && ls .venv/lib/*/site-packages) | git hash-object --stdin",
    );
    let path = get_servers_dir().join(format!("packages/pyright-{}.json", key.trim()));
    if !path.exists() {
        let errors = run_pyright(project, &[]).into_iter();
        let rows: Vec<_> = errors.map(|it| (it.path, it.line, it.column, it.message)).collect();
        fs::write(&path, serde_json::to_vec(&rows).unwrap()).unwrap();
    }
    let rows: Vec<_> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let parse = |(path, line, column, message)| CheckError { path, line, column, message };
    rows.into_iter().map(parse).collect()
}

fn verify_trial(trial: &mut Trial, before: CheckedTree, result: &BatchResult, batch_ms: f64) {
    if trial.case != Case::ColdBodyEdit {
        trial.reference_ms = batch_ms;
    }
    let after = CheckedTree { files: &trial.files, result };
    // Against a base without errors, every error of `check FILE` is new.
    let empty_base = CheckedTree { files: &trial.files, result: &BatchResult::default() };
    let file_mismatch = trial.file_errors.as_ref().map(|errors| {
        let mut mismatch = compare_with_batch_checker(errors, empty_base, after);
        mismatch.missed.retain(|error| error.path == trial.path);
        mismatch
    });
    if let Some(location) = &trial.first_error {
        let new_errors = compare_with_batch_checker(&BTreeSet::new(), before, after).missed;
        let format_location = |it: &CheckError| format!("{}:{}:{}", it.path, it.line, it.column);
        if new_errors.iter().all(|error| format_location(error) != *location) {
            eprintln!("The hook reported {location} after {} in {}", trial.kind, trial.path);
            trial.is_wrong = true;
        }
    }
    let new_mismatch = trial.errors.iter().map(|it| compare_with_batch_checker(it, before, after));
    for mismatch in new_mismatch.chain(file_mismatch).filter(|mismatch| !mismatch.is_empty()) {
        eprintln!("Wrong answer after {} in {}:\n{mismatch}", trial.kind, trial.path);
        trial.is_wrong = true;
    }
}

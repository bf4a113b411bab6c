//! Makes functions of published packages throw. `impact --tests` must list every test file that
//! then fails.

use crate::published_search::packages::{H11, HTMLPARSER2, TestedPackage};
use lspd_test_kit::{Project, read_env_number};
use serde_json::json;
use std::collections::BTreeSet;

const DEFAULT_ROUNDS: usize = 4;

struct FaultCase {
    package: TestedPackage,
    test_pathspec: &'static str,
    /// Appended to the package's test command.
    test_arguments: &'static str,
    /// The end of the last line of a signature.
    signature_suffix: &'static str,
    fault_statement: &'static str,
}

/// The path of each function, the index of the line that starts its body, and its indentation.
fn list_function_bodies(case: &FaultCase, project: &Project) -> Vec<(String, usize, usize)> {
    let (mut client, mut bodies) = (project.connect(), Vec::new());
    for file in
        project.run_shell(&format!("git ls-files {}", case.package.source_pathspecs)).lines()
    {
        let (outline, text) =
            (client.call("outline", json!({ "file": file, "limit": 10_000 })), project.read(file));
        let lines = Vec::from_iter(text.lines());
        for item in outline["items"].as_array().unwrap() {
            let [line, end_line] =
                ["line", "end_line"].map(|key| item[key].as_u64().unwrap() as usize);
            let is_function = item["kind"] == "function" || item["kind"] == "method";
            let indentation = lines[line - 1].len() - lines[line - 1].trim_start().len();
            let body =
                (line..end_line).find(|index| lines[index - 1].ends_with(case.signature_suffix));
            bodies.extend(
                body.filter(|_| is_function).map(|index| (file.to_owned(), index, indentation)),
            );
        }
    }
    bodies
}

fn verify_selected_tests(case: &FaultCase) {
    let project = case.package.create_project();
    let test_files = project.run_shell(&format!("git ls-files {}", case.test_pathspec));
    let mut bodies = list_function_bodies(case, &project);
    fastrand::Rng::with_seed(read_env_number("LSPD_TEST_SEED").unwrap_or(1) as u64)
        .shuffle(&mut bodies);
    bodies.truncate(read_env_number("LSPD_TEST_ROUNDS").unwrap_or(DEFAULT_ROUNDS));
    let (mut selected_counts, mut failed_counts) = (Vec::new(), Vec::new());
    for (path, index, indentation) in bodies {
        let text = project.read(&path);
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        lines.insert(index, " ".repeat(indentation + 4) + case.fault_statement);
        project.write(&path, lines.join("\n") + "\n");
        let impact = project.lspctl("impact --tests");
        let selected = BTreeSet::from_iter(impact.stdout.lines());
        let report = project
            .try_run_shell(&format!("{} {} 2>&1", case.package.test_command, case.test_arguments));
        let is_failure =
            |line: &&str| ["FAIL", "ERROR ", "originated in"].iter().any(|it| line.contains(it));
        let failures = String::from_iter(report.stdout.lines().filter(is_failure));
        let failed = BTreeSet::from_iter(test_files.lines().filter(|file| failures.contains(file)));
        assert_eq!(failed.is_empty(), report.exit_code == 0, "{report}");
        assert!(
            failed.is_subset(&selected),
            "a fault at {path}:{index} fails {failed:?}:\n{impact}"
        );
        selected_counts.push(test_files.lines().filter(|file| selected.contains(file)).count());
        failed_counts.push(failed.len());
        project.write(&path, text);
    }
    assert!(failed_counts.iter().any(|count| *count > 0), "no fault failed a test");
    let [selected_median, failed_median] =
        [&mut selected_counts, &mut failed_counts].map(|counts| {
            counts.sort_unstable();
            counts[counts.len() / 2]
        });
    println!(
        "{}: {} faults; of {} test files, the median fault selects {selected_median} and fails {failed_median}",
        case.package.name,
        failed_counts.len(),
        test_files.lines().count()
    );
}

#[test]
fn python() {
    verify_selected_tests(&FaultCase {
        package: H11,
        test_pathspec: "'h11/tests/test_*.py'",
        test_arguments: "--tb no --continue-on-collection-errors",
        signature_suffix: ":",
        fault_statement: "raise ZeroDivisionError",
    });
}

#[test]
fn typescript() {
    verify_selected_tests(&FaultCase {
        package: HTMLPARSER2,
        test_pathspec: "'*.spec.ts'",
        // After a fault, some tests wait for an event until their timeout.
        test_arguments: "--testTimeout 300",
        signature_suffix: " {",
        fault_statement: "throw new Error('fault');",
    });
}

//! Verified search, on layouts in which a server's own search is incomplete.

mod compiled;
mod edits;
mod javascript;
mod python;

use lspd_test_kit::Project;
use serde_json::Value;

/// `path:line` of each entry of the list `field`.
fn list_lines(project: &Project, answer: &Value, field: &str) -> Vec<String> {
    let root = format!("{}/", project.root.display());
    let entries = answer[field].as_array().into_iter().flatten();
    let to_line = |entry: &Value| {
        format!("{}:{}", entry["path"].as_str().unwrap().trim_start_matches(&root), entry["line"])
    };
    entries.map(to_line).collect()
}

/// The lists are separated by spaces. The answer must be `fresh` unless some are unresolved.
#[track_caller]
fn assert_search(project: &Project, command: &str, expected: &str, expected_unresolved: &str) {
    let output = project.lspctl(&format!("{command} --json --timeout 300"));
    let answer = output.json();
    assert_eq!(
        ["items", "unresolved"].map(|field| list_lines(project, &answer, field).join(" ")),
        [expected, expected_unresolved],
        "{command}: {output}"
    );
    output.assert_exit(if expected_unresolved.is_empty() { 0 } else { 3 });
}

/// Renames `target`, whose last word is its name, and compares the lines that still have that name.
#[track_caller]
fn assert_rename(project: &Project, target: &str, expected_remaining: &str) {
    let name = target.rsplit([':', '.']).next().unwrap();
    project.lspctl(&format!("rename {target} Renamed --write --timeout 300")).assert_exit(0);
    assert_eq!(list_remaining(project, name), expected_remaining);
}

fn list_remaining(project: &Project, name: &str) -> String {
    let command = format!("git grep --recurse-submodules -nw {name} | cut -d: -f1,2");
    project.try_run_shell(&command).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

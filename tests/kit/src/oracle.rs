//! Runs each language's batch checker to obtain the expected errors.

use crate::{Project, get_servers_dir};
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckError {
    /// Relative to the project root.
    pub path: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
}

/// Returns the shell command of the batch checker for `server`, and the substring that marks an
/// error in its output.
pub fn get_batch_checker(server: &str) -> Option<(String, &'static str)> {
    let bin = get_servers_dir().join("bin").display().to_string();
    Some(match server {
        "pyright" => (format!("{bin}/pyright"), " - error"),
        "ty" => (format!("{bin}/ty check --output-format concise"), ": error"),
        "mypy" => (format!("{bin}/mypy --cache-dir /dev/null --show-column-numbers ."), ": error"),
"pyrefly" => {
            let to_common_format = r"s/^ERROR ([^-]*)-[0-9:]*: /\1: error: /";
            let check = format!("{bin}/pyrefly check --preset default --output-format min-text");
            (format!("{check} | sed -E '{to_common_format}'"), ": error")
        }
"ruff" => (format!("{bin}/ruff check --no-cache --output-format concise"), ": F821"),
        "pylsp" => (format!("{bin}/../python/bin/pyflakes ."), ": undefined name"),
        "typescript" => (format!("{bin}/tsc --noEmit --pretty false"), ": error"),
        "tsgo" => (format!("{bin}/tsgo --noEmit --pretty false"), ": error"),
        "rust" => (
            "cargo check --workspace --all-targets --keep-going --message-format short --target-dir ../target".into(),
            ": error",
        ),
        _ => return None,
    })
}

pub fn run_batch_checker(project: &Project, server: &str) -> BTreeSet<CheckError> {
    let (command, error_marker) = get_batch_checker(server).unwrap();
    let output = project.try_run_shell(&command);
    let root = format!("{}/", project.root.display());
    let parse = |line: &str| {
        let (location, message) = line.trim().split_once(error_marker)?;
        let mut parts = location.trim_end_matches(')').split([':', '(', ',']);
        let path = parts.next()?.trim_start_matches(&root).trim_start_matches("./").to_owned();
        let (line, column) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(CheckError { path, line, column, message: message.to_owned() })
    };
    let errors: BTreeSet<_> =
        output.stdout.lines().chain(output.stderr.lines()).filter_map(parse).collect();
    assert!(
        output.exit_code == 0 || !errors.is_empty() || matches!(server, "ruff" | "pylsp"),
        "{output}"
    );
    errors
}

/// Extracts the errors from a `check` answer.
pub fn parse_errors(project: &Project, answer: &Value) -> BTreeSet<CheckError> {
    let root = format!("{}/", project.root.display());
    let errors =
        answer["items"].as_array().unwrap().iter().filter(|item| item["severity"] == "error");
    let error = |item: &Value| CheckError {
        path: item["path"].as_str().unwrap().trim_start_matches(&root).to_owned(),
        line: item["line"].as_u64().unwrap() as u32,
        column: item["column"].as_u64().unwrap() as u32,
        message: item["message"].as_str().unwrap().to_owned(),
    };
    errors.map(error).collect()
}

/// Compares the errors of `check --new` with the batch checker's errors `before` and `after` the
/// edit. For errors with the same file and message, only the count of new ones is compared.
pub fn compare_new_errors(
    reported_errors: &BTreeSet<CheckError>,
    before: &BTreeSet<CheckError>,
    after: &BTreeSet<CheckError>,
) -> Result<(), String> {
    let mut new_errors: Vec<_> = after.iter().collect();
    for old in before {
        let index = new_errors
            .iter()
            .position(|error| (&error.path, &error.message) == (&old.path, &old.message));
        index.map(|index| new_errors.remove(index));
    }
    let is_in_batch_output = |reported: &CheckError| {
        after.iter().any(|error| {
            (&error.path, error.line, error.column)
                == (&reported.path, reported.line, reported.column)
        })
    };
    let same_files = reported_errors
        .iter()
        .map(|error| &error.path)
        .eq(new_errors.iter().map(|error| &error.path));
    match same_files && reported_errors.iter().all(is_in_batch_output) {
        true => Ok(()),
        false => Err(format!(
            "lspd reports {reported_errors:#?}\nthe batch checker reports {new_errors:#?}"
        )),
    }
}

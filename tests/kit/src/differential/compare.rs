//! Decides whether an answer of `check --new` equals the batch checker's new errors.

use super::{BatchResult, Tree};
use crate::oracle::CheckError;
use std::{collections::BTreeSet, fmt};

#[derive(Clone, Copy)]
pub struct CheckedTree<'a> {
    pub files: &'a Tree,
    pub result: &'a BatchResult,
}

#[derive(Default)]
pub struct Mismatch {
    pub missed: Vec<CheckError>,
    pub spurious: Vec<CheckError>,
}

impl Mismatch {
    pub fn is_empty(&self) -> bool {
        self.missed.is_empty() && self.spurious.is_empty()
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (label, errors) in [("missed", &self.missed), ("spurious", &self.spurious)] {
            for CheckError { path, line, column, message } in errors {
                writeln!(formatter, "{label}: {path}:{line}:{column}: {message}")?;
            }
        }
        Ok(())
    }
}

/// The trimmed source line of `error`.
pub fn get_line_text<'a>(files: &'a Tree, error: &CheckError) -> &'a str {
    let line = files.get(&error.path).and_then(|text| text.lines().nth(error.line as usize - 1));
    line.unwrap_or("").trim()
}

/// Compares `reported_errors` with the errors that `after` has and `before` has not.
///
/// An error is pre-existing if `before` has its message on the same line, which in an edited file
/// means a line with the same text. If its line was edited, or moved to another edited file, an
/// error with an old message may be reported or not. So may one of `tsc` that keeps its line and its
/// summary. Every other error must be reported. Errors are matched one to one, and by line, because
/// compilers and servers disagree on columns.
pub fn compare_with_batch_checker(
    reported_errors: &BTreeSet<CheckError>,
    before: CheckedTree,
    after: CheckedTree,
) -> Mismatch {
    let is_edited = |path: &String| before.files.get(path) != after.files.get(path);
    let build_key = |files, error: &CheckError| {
        let position = (!is_edited(&error.path)).then_some((error.line, error.column));
        (error.path.clone(), error.message.clone(), position, get_line_text(files, error))
    };
    let current_errors: Vec<_> =
        after.result.errors.iter().map(|error| (build_key(after.files, error), error)).collect();
    let (mut new_errors, mut removed_errors) = (current_errors.clone(), Vec::new());
    for old_error in &before.result.errors {
        let old_key = build_key(before.files, old_error);
        if remove_first(&mut new_errors, |(key, _)| *key == old_key).is_none() {
            removed_errors.push(old_error);
        }
    }

    let mut mismatch = Mismatch::default();
    for reported in reported_errors {
        // Errors with equal keys are interchangeable, so any of them may be the new one.
        let keys_on_line: Vec<_> = current_errors
            .iter()
            .filter(|(_, error)| (&error.path, error.line) == (&reported.path, reported.line))
            .map(|(key, _)| key)
            .collect();
        if remove_first(&mut new_errors, |(key, _)| keys_on_line.contains(&key)).is_none() {
            mismatch.spurious.push(reported.clone());
        }
    }
    for (_, error) in new_errors {
        let is_origin = |old: &&CheckError| {
            old.message == error.message
                && is_edited(&error.path)
                && (old.path == error.path
                    || get_line_text(before.files, old) == get_line_text(after.files, error))
        };
        let is_reworded = |old: &CheckError| {
            (&old.path, get_line_text(before.files, old))
                == (&error.path, get_line_text(after.files, error))
                && get_typescript_summary(old)
                    .is_some_and(|it| Some(it) == get_typescript_summary(error))
        };
        if remove_first(&mut removed_errors, |old| {
            is_edited(&old.path) && is_origin(old) || is_reworded(old)
        })
        .is_none()
        {
            mismatch.missed.push(error.clone());
        }
    }
    let was_checked =
        |tree: CheckedTree, error: &CheckError| !tree.result.skipped_files.contains(&error.path);
    mismatch.missed.retain(|error| was_checked(before, error));
    mismatch.spurious.retain(|error| was_checked(before, error) && was_checked(after, error));
    mismatch
}

/// The part of a message of `tsc` that does not depend on the order in which it created the members
/// of a union: its first line, without a union that it abbreviates.
fn get_typescript_summary(error: &CheckError) -> Option<Vec<BTreeSet<&str>>> {
    let summary = error.message.strip_prefix("TS")?.split("  ").next()?;
    let parts = summary.split('\'').filter(|it| !it.contains(" | ") || !it.contains("..."));
    Some(parts.map(|it| it.split(" | ").collect()).collect())
}

fn remove_first<T>(items: &mut Vec<T>, predicate: impl Fn(&T) -> bool) -> Option<T> {
    items.iter().position(predicate).map(|index| items.remove(index))
}

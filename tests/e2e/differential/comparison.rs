//! The comparison that the differential tests rely on must itself detect wrong answers.

use lspd_test_kit::{
    differential::{BatchResult, CheckedTree, Tree, compare_with_batch_checker},
    oracle::CheckError,
};
use std::collections::BTreeSet;

/// Returns the lines of the missed and of the spurious errors in a file that changes from `before`
/// to `after`. The text after `!` on a line is the message of an error.
fn compare_lines(before: &str, after: &str, reported_lines: &[u32]) -> [Vec<u32>; 2] {
    let build_error = |line, message: &str| CheckError {
        path: "file".into(),
        line,
        column: 1,
        message: message.into(),
    };
    let [before, after] = [before, after].map(|text| {
        let errors = (1..).zip(text.lines()).filter_map(|(number, line)| {
            line.split_once('!').map(|(_, message)| build_error(number, message))
        });
        let code =
            Vec::from_iter(text.lines().filter_map(|line| line.split('!').next())).join("\n");
        (Tree::from([("file".into(), code.into())]), BatchResult::from(BTreeSet::from_iter(errors)))
    });
    let mismatch = compare_with_batch_checker(
        &reported_lines.iter().map(|line| build_error(*line, "")).collect(),
        CheckedTree { files: &before.0, result: &before.1 },
        CheckedTree { files: &after.0, result: &after.1 },
    );
    [mismatch.missed, mismatch.spurious].map(|errors| errors.iter().map(|it| it.line).collect())
}

#[test]
fn comparison_detects_missed_and_spurious_errors() {
    let no_mismatch: [Vec<u32>; 2] = [vec![], vec![]];
    assert_eq!(compare_lines("a!old", "b!new\na!old", &[1]), no_mismatch);
    assert_eq!(compare_lines("a!old", "b!new\na!old", &[2]), [vec![1], vec![2]]);
    assert_eq!(compare_lines("a!old", "a!new", &[]), [vec![1], vec![]]);
    assert_eq!(compare_lines("a", "b", &[1]), [vec![], vec![1]]);
    // Exactly one of two equal errors is new.
    assert_eq!(compare_lines("a!old", "a!old\na!old", &[1]), no_mismatch);
    assert_eq!(compare_lines("a!old", "a!old\na!old", &[]), [vec![2], vec![]]);
    assert_eq!(compare_lines("a!old", "a!old\na!old", &[1, 2]), [vec![], vec![2]]);
    // An old message on an edited line may count as new or not.
    assert_eq!(compare_lines("a!old", "b!old", &[]), no_mismatch);
    assert_eq!(compare_lines("a!old", "b!old", &[1]), no_mismatch);
    // `tsc` may explain an old error by another member of a union.
    let old = "a!TS1: 'A | B' is wrong.  A is wrong.";
    assert_eq!(compare_lines(old, "a!TS1: 'B | A' is wrong.  B is wrong.", &[]), no_mismatch);
    assert_eq!(compare_lines(old, "a!TS1: 'A | C' is wrong.", &[]), [vec![1], vec![]]);
    assert_eq!(compare_lines(old, old, &[1]), [vec![], vec![1]]);
}

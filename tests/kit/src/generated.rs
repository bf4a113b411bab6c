//! Repository files that are generated from the code.

use crate::get_repo_path;
use std::{env, fs};

/// Asserts that the repository file `path` contains `expected`. Only `INSTA_UPDATE=always` rewrites
/// the file.
#[track_caller]
pub fn assert_generated(path: &str, expected: &str) {
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(get_repo_path(path), expected).unwrap();
    }
    let is_current = fs::read_to_string(get_repo_path(path)).is_ok_and(|text| text == expected);
    assert!(is_current, "{path} is out of date; run this test with INSTA_UPDATE=always");
}

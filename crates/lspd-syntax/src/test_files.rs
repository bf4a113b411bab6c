//! Recognises tests by the conventions of their paths.

use crate::occurrences::{Language, LanguageFamily};
use std::path::Path;

const TEST_DIRECTORIES: [&str; 6] = ["test", "tests", "__tests__", "spec", "e2e", "testdata"];

/// Whether a test runner collects `file` by its name.
pub fn has_test_name(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    match Language::detect(file, "").map(Language::get_family) {
        Some(LanguageFamily::Python) => {
            ["test_", "tests_"].iter().any(|prefix| stem.starts_with(prefix))
                || has_suffix(&["_test"])
                || matches!(&*stem, "test" | "tests")
        }
        Some(LanguageFamily::JavaScript) => {
            matches!(stem.rsplit(['.', '-', '_']).next(), Some("test" | "spec"))
        }
        Some(LanguageFamily::Jvm | LanguageFamily::DotNet | LanguageFamily::Php) => {
            has_suffix(&["Test", "Tests"])
        }
        Some(LanguageFamily::Go) => has_suffix(&["_test"]),
        Some(_) => has_suffix(&["_test", "_spec"]) || stem == "tests",
        None => false,
    }
}

/// Whether `file` has tests or code that supports them. Only directories below `root` count.
pub fn is_test_code(file: &Path, root: &Path) -> bool {
    let directory = file.parent().and_then(|parent| parent.strip_prefix(root).ok());
    has_test_name(file)
        || file.ends_with("conftest.py")
        || directory.into_iter().flatten().any(|name| TEST_DIRECTORIES.iter().any(|it| name == *it))
}

//! Finds the Go files whose `//go:embed` patterns may match a file.

use lspd_base::{paths::is_shared_directory, text::Text};
use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

/// Returns the Go files that may embed one of `paths`. It blocks.
pub fn find_embedders<'a>(paths: impl Iterator<Item = &'a Path>) -> BTreeSet<PathBuf> {
    let mut patterns_by_directory: HashMap<&Path, Vec<(PathBuf, String)>> = HashMap::new();
    let mut embedders = BTreeSet::new();
    for path in paths {
        for directory in path.ancestors().skip(1).take_while(|it| !is_shared_directory(it)) {
            let patterns =
                patterns_by_directory.entry(directory).or_insert_with(|| read_patterns(directory));
            let relative_path = path.strip_prefix(directory).unwrap_or(path).to_string_lossy();
            let matching =
                patterns.iter().filter(|(_, pattern)| may_match(pattern, &relative_path));
            embedders.extend(matching.map(|(file, _)| file.clone()));
            // A pattern cannot reach into another module.
            if directory.join("go.mod").exists() {
                break;
            }
        }
    }
    embedders
}

/// Each pattern in the Go files of `directory`, with its file.
fn read_patterns(directory: &Path) -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut patterns = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "go")) {
        let Ok(text) = Text::read(&file) else { continue };
        let directives =
            text.as_str().lines().filter_map(|line| line.trim_start().strip_prefix("//go:embed"));
        patterns.extend(
            directives.flat_map(str::split_whitespace).map(|it| (file.clone(), it.to_owned())),
        );
    }
    patterns
}

/// Compares only the literal prefix of `pattern`, so it can only match too much. The same holds for
/// a quoted pattern that was split at a space.
fn may_match(pattern: &str, relative_path: &str) -> bool {
    let pattern = pattern.trim_matches(['"', '`']).trim_start_matches("all:");
    relative_path.starts_with(pattern.split(['*', '?', '[', '\\']).next().unwrap_or_default())
}

//! Documents with Python examples, which `doctest` can run.

use crate::blocking::map_in_parallel;
use lspd_base::text::Text;
use lspd_syntax::{occurrences::LanguageFamily, usage::Doctests};
use std::path::{Path, PathBuf};

/// Outside a test directory, a test is assumed to read these only if a source names them.
pub const DOCUMENT_EXTENSIONS: [&str; 4] = ["md", "markdown", "rst", "adoc"];
const CONFIG_EXTENSIONS: [&str; 6] = ["toml", "ini", "cfg", "yml", "yaml", "sh"];
const CONFIG_NAMES: [&str; 5] = ["Makefile", "justfile", "noxfile.py", "conftest.py", "conf.py"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|it| extensions.iter().any(|known| it == *known))
}

/// Each of `paths` that is a document with examples, and whether the project runs it. Blocking.
pub fn list_example_documents(paths: &[PathBuf]) -> Vec<(PathBuf, bool)> {
    let documents = map_in_parallel(paths, |path| {
        let is_text = has_extension(path, &DOCUMENT_EXTENSIONS) || has_extension(path, &["txt"]);
        let text = is_text.then(|| Text::read(path).ok())??;
        Doctests::parse(LanguageFamily::Python, text.as_str()).map(|_| path.clone())
    });
    let documents = Vec::from_iter(documents.into_iter().flatten());
    let is_config = |path: &&PathBuf| {
        has_extension(path, &CONFIG_EXTENSIONS) || CONFIG_NAMES.iter().any(|it| path.ends_with(it))
    };
    let configs = paths.iter().filter(|_| !documents.is_empty()).filter(is_config);
    let mut commands = String::new();
    for text in configs.filter_map(|path| Text::read(path).ok()) {
        let lines = text.as_str().split_inclusive('\n');
        commands.extend(lines.filter(|line| line.contains("doctest") || line.contains("Sybil")));
    }
    let is_run = |path: &Path| {
        let [name, extension] =
            [path.file_name(), path.extension()].map(|it| it.unwrap_or_default().to_string_lossy());
        commands.contains(&*name)
            || commands.contains(&format!("*.{extension}"))
            || extension == "rst" && commands.contains("sphinx.ext.doctest")
            // pytest's default `--doctest-glob`.
            || extension == "txt" && name.starts_with("test")
    };
    documents.iter().map(|path| (path.clone(), is_run(path))).collect()
}

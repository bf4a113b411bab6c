//! The examples in a file's documentation that a test runner executes.

use crate::{
    module_summary::{NameHash, hash_name, sort_names},
    occurrences::LanguageFamily,
};
use lspd_base::text::split_words;

/// rustdoc does not run a fenced block with one of these tags.
const SKIPPED_FENCE_TAGS: [&str; 9] =
    ["text", "ignore", "toml", "json", "yaml", "sh", "bash", "shell", "console"];

#[derive(Debug)]
pub struct Doctests {
    /// Sorted.
    pub used_names: Vec<NameHash>,
    /// An example has its own imports, or its text is not in line comments of this file.
    pub may_use_any_name: bool,
}

impl Doctests {
    /// `None` if `text` has no examples.
    pub fn parse(family: LanguageFamily, text: &str) -> Option<Self> {
        let (lines, may_use_any_name) = match family {
            LanguageFamily::Python => {
                let lines = list_python_example_lines(text);
                let has_import = lines.iter().any(|line| line.contains("import"));
                (lines, has_import)
            }
            LanguageFamily::Rust => (list_rust_example_lines(text), has_other_rust_examples(text)),
            _ => return None,
        };
        let used_names =
            sort_names(lines.iter().flat_map(|line| split_words(line)).map(hash_name).collect());
        (may_use_any_name || !lines.is_empty()).then_some(Self { used_names, may_use_any_name })
    }
}

fn list_python_example_lines(text: &str) -> Vec<&str> {
    let mut is_in_example = false;
    let lines = text.lines().filter(|line| {
        let code = line.trim_start();
        // The first example can follow the opening quotes.
        let code = code.trim_start_matches(['r', '"', '\'']).trim_start();
        is_in_example = code.starts_with(">>> ") || is_in_example && code.starts_with("...");
        is_in_example
    });
    lines.collect()
}

fn list_rust_example_lines(text: &str) -> Vec<&str> {
    // Inside a fenced block, whether rustdoc runs it.
    let (mut is_fence_run, mut lines) = (None, Vec::new());
    for line in text.lines().map(str::trim_start) {
        let Some(content) = line.strip_prefix("///").or(line.strip_prefix("//!")) else {
            is_fence_run = is_fence_run.filter(|_| line.is_empty() || line.starts_with(['#', '/']));
            continue;
        };
        if ["```", "~~~"].iter().any(|fence| content.trim_start().starts_with(fence)) {
            let mut tags = content.split(['`', '~', ',', ' ']);
            let is_run = !tags.any(|tag| SKIPPED_FENCE_TAGS.contains(&tag));
            is_fence_run = is_fence_run.xor(Some(is_run));
        } else if is_fence_run.unwrap_or(content.starts_with("     ")) {
            lines.push(content);
        }
    }
    lines
}

/// Whether a `doc` attribute or a block comment may contain an example.
fn has_other_rust_examples(text: &str) -> bool {
    let has_fence = text.contains("```");
    text.lines().map(str::trim_start).any(|line| {
        let is_attribute = line.starts_with(['#', 'd']) && line.contains("doc = ");
        is_attribute && line.contains("include_str!")
            || has_fence && (is_attribute || line.starts_with("/**") || line.starts_with("/*!"))
    })
}

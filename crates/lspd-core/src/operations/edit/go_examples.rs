//! Go's example functions, whose names contain the name of the symbol that they document.

use super::workspace_edit::FileReplacements;
use crate::symbols::verified::Occurrence;
use lspd_base::text::{Text, split_words};
use lspd_syntax::occurrences::Language;
use std::{fs, sync::Arc};

/// The edits that rename `ExampleT`, `ExampleT_M` and their `_suffix` forms with `declaration`.
/// `go vet` fails for an example of an unknown symbol. It blocks.
pub fn rename_examples(declaration: &Occurrence, new_name: &str) -> Option<Vec<FileReplacements>> {
    (declaration.file.language == Some(Language::Go)).then_some(())?;
    let prefix =
        format!("Example{}", declaration.get_declaration()?.qualified_name.replace('.', "_"));
    let entries = fs::read_dir(declaration.file.path.parent()?).ok()?.flatten();
    let tests = entries
        .map(|entry| entry.path())
        .filter(|path| path.to_string_lossy().ends_with("_test.go"));
    let edits = tests.filter_map(|path| {
        let text = Text::read(&path).ok()?;
        let replacements: Vec<_> = (text.as_str().match_indices("\nfunc "))
            .filter_map(|(offset, keyword)| {
                let start = offset + keyword.len();
                let rest = &text.as_str()[start..];
                let suffix = split_words(rest)
                    .next()?
                    .strip_prefix(&prefix)
                    .filter(|_| rest.starts_with(&prefix))?;
                let end = start + prefix.len();
                (suffix.is_empty() || suffix.starts_with('_'))
                    .then(|| (end - declaration.get_range().len()..end, new_name.to_owned()))
            })
            .collect();
        (!replacements.is_empty()).then(|| (path, Arc::new(text), replacements))
    });
    Some(edits.collect())
}

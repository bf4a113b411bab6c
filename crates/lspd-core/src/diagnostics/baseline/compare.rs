//! Separates new diagnostics from pre-existing ones, which may have moved.

use crate::instance::Overlay;
use lspd_api::Diagnostic;
use lspd_base::{
    hash::stable_hash,
    text::{Text, split_words},
};
use regex::Regex;
use similar::{DiffTag, TextDiff};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

/// After this the diff is approximate, which only makes hunks longer.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// The files that differ between the two sides of a comparison.
#[derive(Default)]
pub struct FileDiff {
    /// With the old text.
    pub modified: BTreeMap<PathBuf, Arc<Text>>,
    pub added: BTreeSet<PathBuf>,
    pub deleted: BTreeSet<PathBuf>,
}

impl FileDiff {
    /// Whether the old text of its file lacks the line of `item`.
    pub fn is_on_new_line(&self, item: &Diagnostic) -> bool {
        let old = self.modified.get(&item.span.path);
        self.added.contains(&item.span.path)
            || old.is_some_and(|old| !old.as_str().contains(item.span.text.trim()))
    }
}

type Matcher<'a> = &'a dyn Fn(&Diagnostic, &Diagnostic) -> bool;

/// Splits `current` into the new diagnostics and those that are also in `baseline`. Diagnostics are
/// matched one to one. Blocking.
pub fn split_new_diagnostics(
    current: Vec<Diagnostic>,
    baseline: &[&Diagnostic],
    diff: &FileDiff,
    overlay: &Overlay,
) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let mut origins: HashMap<PathBuf, Vec<Range<u32>>> = HashMap::new();
    for item in &current {
        if let Some(old) = diff.modified.get(&item.span.path) {
            origins.entry(item.span.path.clone()).or_insert_with_key(|path| {
                let text = overlay
                    .get_text(path)
                    .cloned()
                    .or_else(|| Text::read(path).ok().map(Into::into));
                text.map(|text| map_line_origins(old, &text)).unwrap_or_default()
            });
        }
    }
    let has_origin = |item: &Diagnostic, old: &Diagnostic| {
        item.span.path == old.span.path
            && match origins.get(&item.span.path) {
                Some(lines) => lines
                    .get(item.span.line as usize - 1)
                    .is_some_and(|origin| origin.contains(&old.span.line)),
                None => item.span.line == old.span.line,
            }
    };
    let has_same_text =
        |item: &Diagnostic, old: &Diagnostic| item.span.text.trim() == old.span.text.trim();
    let was_edited = |path: &PathBuf| {
        diff.modified.contains_key(path) || diff.added.contains(path) || diff.deleted.contains(path)
    };
    let matchers: [Matcher; 4] = [
        &|item, old| {
            has_origin(item, old) && has_same_text(item, old) && item.span.column == old.span.column
        },
        &|item, old| has_origin(item, old) && has_same_text(item, old),
        // Its line was moved, perhaps to another file.
        &|item, old| {
            has_same_text(item, old) && was_edited(&item.span.path) && was_edited(&old.span.path)
        },
        // Its line was edited.
        &has_origin,
    ];
    let mut unmatched: HashMap<_, Vec<&Diagnostic>> = HashMap::new();
    baseline.iter().for_each(|old| unmatched.entry(hash_message(old)).or_default().push(old));
    let (mut new, mut preexisting) = (current, Vec::new());
    for is_match in matchers {
        preexisting.extend(new.extract_if(.., |item| {
            let Some(candidates) = unmatched.get_mut(&hash_message(item)) else { return false };
            candidates
                .iter()
                .position(|old| is_match(item, old))
                .map(|index| candidates.remove(index))
                .is_some()
        }));
    }
    (new, preexisting)
}

/// Equal for two reports of one problem, whose wording can depend on more than the code at fault.
fn hash_message(item: &Diagnostic) -> u64 {
    static POSITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bline \d+|\b\d+:\d+\b").expect("it is valid"));
    // A compiler's suggestions change with the names in scope.
    let message =
        POSITION.replace_all(item.message.split("\nhelp:").next().unwrap_or_default(), "");
    let summary = message.lines().next().unwrap_or_default();
    if !summary.split('\'').skip(1).step_by(2).any(|quoted| quoted.contains(" | ")) {
        return stable_hash(&(item.severity, &item.code, &message));
    }
    // TypeScript orders a union's members by when it first saw each, and elaborates on the first.
    let sort_words = |part| {
        let mut words = Vec::from_iter(split_words(part).filter(|_| !part.contains(" more ...")));
        words.sort_unstable();
        words
    };
    stable_hash(&(item.severity, &item.code, Vec::from_iter(summary.split('\'').map(sort_words))))
}

/// For each line of `new`, the range of lines in `old` that it equals or replaces.
fn map_line_origins(old: &Text, new: &Text) -> Vec<Range<u32>> {
    fn split_lines(text: &Text) -> Vec<&str> {
        (1..=text.get_line_number(text.as_str().len())).map(|line| text.get_line(line)).collect()
    }
    let (old, new) = (split_lines(old), split_lines(new));
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let origins = diff.ops().iter().flat_map(|operation| {
        let (start, end) =
            (operation.old_range().start as u32 + 1, operation.old_range().end as u32 + 1);
        (0..operation.new_range().len() as u32).map(move |index| match operation.tag() {
            DiffTag::Equal => start + index..start + index + 1,
            _ => start..end,
        })
    });
    origins.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use lspd_api::Severity;
    use lspd_base::testing::build_seeded_config;
    use proptest::{prelude::*, sample::select};
    use std::{collections::BTreeMap, sync::Arc};

    /// File names and contents. Each word that starts with `!` is an error with that message.
    type Files<'a> = &'a [(&'a str, &'a str)];

    fn parse_files(files: Files) -> BTreeMap<PathBuf, Arc<Text>> {
        files
            .iter()
            .map(|(name, content)| (name.into(), Arc::new(Text::new((*content).into()))))
            .collect()
    }

    fn list_errors(files: &BTreeMap<PathBuf, Arc<Text>>) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (path, text) in files {
            errors.extend(text.as_str().match_indices('!').map(|(offset, _)| Diagnostic {
                severity: Severity::Error,
                span: text.to_source_span(path, &(offset..offset + 1)),
                code: None,
                message: text.as_str()[offset..].split_whitespace().next().unwrap().into(),
                server: "test".into(),
            }));
        }
        errors
    }

    fn compare(old: Files, new: Files) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
        let (old, new) = (parse_files(old), parse_files(new));
        let mut diff = FileDiff::default();
        diff.added.extend(new.keys().filter(|path| !old.contains_key(*path)).cloned());
        for (path, old_text) in &old {
            match new.get(path) {
                None => _ = diff.deleted.insert(path.clone()),
                Some(text) if text.as_str() == old_text.as_str() => {}
                Some(_) => _ = diff.modified.insert(path.clone(), old_text.clone()),
            }
        }
        let baseline = list_errors(&old);
        split_new_diagnostics(
            list_errors(&new),
            &Vec::from_iter(&baseline),
            &diff,
            &Overlay::new(new),
        )
    }

    /// The location of each new error.
    fn list_new(old: Files, new: Files) -> String {
        let format = |Diagnostic { span, .. }: &Diagnostic| {
            format!("{}:{}:{}", span.path.display(), span.line, span.column)
        };
        Vec::from_iter(compare(old, new).0.iter().map(format)).join(" ")
    }

    fn list_new_in_file(old: &str, new: &str) -> String {
        list_new(&[("a", old)], &[("a", new)])
    }

    #[test]
    fn error_on_shifted_reindented_or_moved_line_is_preexisting() {
        for new in ["0\nf !x\n1\n2\n", "    f !x\n1\n2\n", "1\n2\nf !x\n"] {
            assert_eq!(list_new_in_file("f !x\n1\n2\n", new), "", "{new}");
        }
    }

    #[test]
    fn error_on_edited_line_is_preexisting_only_with_same_message_and_hunk() {
        let old = "1\nf !x\n2\n3\n";
        assert_eq!(list_new_in_file(old, "1\ng !x\n2\n3\n"), "");
        assert_eq!(list_new_in_file(old, "1\nf !y\n2\n3\n"), "a:2:3");
        assert_eq!(list_new_in_file(old, "1\nf\n2\n3\ng !x\n"), "a:5:3");
    }

    #[test]
    fn error_in_renamed_file_is_preexisting() {
        assert_eq!(list_new(&[("a", "f !x\n")], &[("b", "g !x\nf !x\n")]), "b:1:3");
    }

    #[test]
    fn error_in_copied_file_is_new() {
        assert_eq!(list_new(&[("b", "f !x\n")], &[("a", "f !x\n"), ("b", "f !x\n")]), "a:1:3");
    }

    #[test]
    fn diagnostics_are_matched_one_to_one() {
        assert_eq!(list_new_in_file("1\n2\nf !x\n", "f !x\n1\n2\nf !x\n"), "a:1:3");
        assert_eq!(list_new_in_file("f !x\n", "f !x !x\n"), "a:1:6");
    }

    #[test]
    fn error_in_unchanged_file_must_match_line_severity_and_code() {
        let errors = list_errors(&parse_files(&[("a", "f !x\nf !x\n")]));
        let count_new = |current: Diagnostic| {
            split_new_diagnostics(
                vec![current],
                &[&errors[0]],
                &FileDiff::default(),
                &Overlay::EMPTY,
            )
            .0
            .len()
        };
        assert_eq!(count_new(errors[0].clone()), 0);
        assert_eq!(count_new(errors[1].clone()), 1);
        assert_eq!(count_new(Diagnostic { severity: Severity::Warning, ..errors[0].clone() }), 1);
        assert_eq!(count_new(Diagnostic { code: Some("E1".into()), ..errors[0].clone() }), 1);
    }

    #[test]
    fn positions_and_union_order_in_a_message_are_ignored() {
        let error = list_errors(&parse_files(&[("a", "!x")])).remove(0);
        let hash =
            |message: &str| hash_message(&Diagnostic { message: message.into(), ..error.clone() });
        assert_eq!(hash("already defined on line 2"), hash("already defined on line 30"));
        assert_eq!(hash("{closure@a.rs:3:13: 3:21}"), hash("{closure@a.rs:4:13: 4:21}"));
        assert_ne!(hash("expected 2 arguments"), hash("expected 3 arguments"));
        assert_eq!(
            hash("Type 'A | B' is not 'C'.\nType 'A'"),
            hash("Type 'B | A' is not 'C'.\nType 'B'")
        );
        assert_ne!(hash("Type 'A | B' is not 'C'."), hash("Type 'C' is not 'A | B'."));
    }

    /// Old and new lines, which are distinct and in random order.
    fn generate_shuffled_lines() -> impl Strategy<Value = (Vec<String>, Vec<String>)> {
        let line = (select(&["old", "new"]), select(&["", "!x", "!y", "!x !x"]));
        prop::collection::vec(line, 0..16).prop_flat_map(|lines| {
            let format =
                |(index, (age, errors)): (usize, (&str, &str))| format!("{age}{index} {errors}\n");
            let lines: Vec<_> = lines.into_iter().enumerate().map(format).collect();
            let old = lines.iter().filter(|line| line.starts_with("old")).cloned().collect();
            (Just(old), Just(lines).prop_shuffle())
        })
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn only_inserted_lines_have_new_errors_after_any_move(
            (old, new) in generate_shuffled_lines(),
            split_index in 0..16usize,
        ) {
            let (first, second) = new.split_at(split_index.min(new.len()));
            let (added, preexisting) =
                compare(&[("a", &old.concat())], &[("a", &first.concat()), ("b", &second.concat())]);
            prop_assert!(added.iter().all(|error| error.span.text.starts_with("new")));
            prop_assert!(preexisting.iter().all(|error| error.span.text.starts_with("old")));
            prop_assert_eq!(added.len() + preexisting.len(), new.concat().matches('!').count());
        }
    }
}

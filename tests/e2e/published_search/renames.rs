//! After a `fresh` rename, the batch checker finds nothing new and the package's tests pass.

use super::{Search, packages::TestedPackage};
use lspd_test_kit::{
    Output, Project,
    words::{Position, Word, is_word_char},
};
use std::collections::BTreeSet;

/// Appended to a name. It keeps every naming convention, and Go's visibility.
const SUFFIX: &str = "9";

#[derive(Debug, Default)]
pub struct Counts {
    pub passed: usize,
    /// These passed only once some of the text matches that lspd listed were renamed too.
    pub passed_with_text_matches: usize,
    /// lspd exited 2 and wrote nothing, for example because a dependency declares the method.
    pub refused: usize,
    /// Another symbol of the batch, such as an overridden method, has renamed these.
    pub duplicates: usize,
    pub failed: usize,
}

pub struct RenameVerifier<'p> {
    package: &'p TestedPackage,
    project: &'p Project,
    /// The checker's output for the unedited package.
    baseline: Output,
    pub counts: Counts,
}

/// The path and line of each error. Messages and columns change with a rename.
fn list_error_lines(output: &Output) -> BTreeSet<Vec<&str>> {
    let lines = output.stdout.lines().chain(output.stderr.lines());
    let errors = lines.filter(|line| line.contains(" - error") || line.contains(": error"));
    errors.map(|line| line.split([':', '(', ',']).take(2).collect()).collect()
}

impl<'p> RenameVerifier<'p> {
    pub fn new(package: &'p TestedPackage, project: &'p Project) -> Self {
        let baseline = project.try_run_shell(package.check_command);
        assert!(baseline.exit_code == 0 || !list_error_lines(&baseline).is_empty(), "{baseline}");
        Self { package, project, baseline, counts: Counts::default() }
    }

    /// Renames all of `batch` before one run of the checker and the tests. After a failure, it
    /// repeats smaller batches to find the symbol.
    pub fn verify_batch(&mut self, batch: &[&Search]) {
        self.project.run_shell("git reset --quiet --hard");
        let (mut written, mut has_reported_errors) = (Vec::new(), false);
        for &search in batch {
            if let Some(output) = self.rename_symbol(search) {
                has_reported_errors |= output.exit_code == 1;
                written.push(search);
            }
        }
        if written.is_empty() {
            return;
        }
        match (self.run_checker_and_tests(), &written[..]) {
            (Ok(()), _) if !has_reported_errors => self.counts.passed += written.len(),
            (Ok(()), [search]) => self.record_failure(search, "exited 1, but nothing is broken"),
            (Err(output), [search]) => match self.pass_with_text_matches(search, &output) {
                true => self.counts.passed_with_text_matches += 1,
                false => self.record_failure(search, &format!("broke the package:\n{output}")),
            },
            (result, _) => {
                let output = result.err().unwrap_or_default();
                let words: BTreeSet<_> = output.split(|it| !is_word_char(it)).collect();
                let (mut suspects, mut others): (Vec<_>, Vec<_>) =
                    written.into_iter().partition(|it| {
                        let name = &it.symbol.name;
                        words.contains(&**name) || words.contains(&*format!("{name}{SUFFIX}"))
                    });
                if suspects.is_empty() {
                    suspects = std::mem::take(&mut others);
                }
                suspects.iter().for_each(|search| self.verify_batch(&[search]));
                self.verify_batch(&others);
            }
        }
    }

    /// Returns lspctl's output if it wrote the rename.
    fn rename_symbol(&mut self, search: &Search) -> Option<Output> {
        let (name, position) = (&search.symbol.name, &search.symbol.position);
        let new_name = format!("{name}{SUFFIX}");
        let read_line = |position: &Position| {
            let text = self.project.read(&position.path);
            text.lines().nth(position.line - 1).unwrap().to_owned()
        };
        let is_renamed = |position: &Position| read_line(position).contains(&new_name);
        if is_renamed(position) {
            self.counts.duplicates += 1;
            return None;
        }
        // An earlier rename of the batch may have moved the column.
        let line = read_line(position);
        let target = match line.get(position.column - 1..).is_some_and(|it| it.starts_with(name)) {
            true => position.to_string(),
            false => format!("{}:{}:{name}", position.path, position.line),
        };
        self.project.run_shell("git add --all");
        let output =
            self.project.lspctl(&format!("rename {target} {new_name} --write --timeout 500"));
        if self.project.run_shell("git diff --name-only").is_empty() {
            if output.exit_code == 2 {
                eprintln!("refused: `{name}` at {position}: {}", output.stderr.trim());
                self.counts.refused += 1;
            } else {
                self.record_failure(search, &format!("wrote nothing:\n{output}"));
            }
            return None;
        }
        if let Some(word) = search.references.iter().find(|word| !is_renamed(&word.position)) {
            self.record_failure(search, &format!("left the reference at {}", word.position));
        }
        Some(output)
    }

    /// The error is the output of the command that failed.
    fn run_checker_and_tests(&self) -> Result<(), String> {
        let output = self.project.try_run_shell(self.package.check_command);
        let has_new_errors =
            !list_error_lines(&output).is_subset(&list_error_lines(&self.baseline));
        if has_new_errors || ![0, self.baseline.exit_code].contains(&output.exit_code) {
            let text = output.to_string();
            let old_text = self.baseline.to_string();
            let new_lines = text.lines().filter(|line| !old_text.contains(line));
            return Err(new_lines.collect::<Vec<_>>().join("\n"));
        }
        let output = self.project.try_run_shell(self.package.test_command);
        if output.exit_code == 0 { Ok(()) } else { Err(output.to_string()) }
    }

    /// A test may reach a name through a string or a doctest, which a rename lists and leaves. That
    /// excuses a failure only if everything passes once listed text matches are renamed too.
    fn pass_with_text_matches(&self, search: &Search, output: &str) -> bool {
        let name = &search.symbol.name;
        let is_quoted_in_output = |word: &Word| {
            let before = word.before.trim_start_matches([' ', '\t', '/', '!', '#']);
            output.contains(&format!("{before}{name}{}", word.after))
        };
        let is_whole_string =
            |word: &Word| word.before.ends_with(['"', '\'']) && word.after.starts_with(['"', '\'']);
        let is_placeholder =
            |word: &Word| word.before.ends_with('{') && word.after.starts_with('}');
        // Renaming all of them can break unrelated strings, so smaller sets come first.
        let filters: [&dyn Fn(&Word) -> bool; 4] =
            [&is_quoted_in_output, &is_whole_string, &is_placeholder, &|_| true];
        self.project.run_shell("git add --all");
        filters.into_iter().any(|filter| {
            let words: Vec<_> = search.text_matches.iter().filter(|word| filter(word)).collect();
            self.project.run_shell("git checkout --quiet .");
            words.iter().rev().for_each(|word| self.append_suffix(word));
            let has_passed = !words.is_empty() && self.run_checker_and_tests().is_ok();
            if has_passed {
                eprintln!(
                    "`{name}` at {} needs {} text matches",
                    search.symbol.position,
                    words.len()
                );
            }
            has_passed
        })
    }

    fn append_suffix(&self, word: &Word) {
        let text = self.project.read(&word.position.path);
        let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
        let line = &mut lines[word.position.line - 1];
        // Each earlier insertion in this line has added the suffix to the text after the word.
        let original_end =
            |end: &usize| line[*end..].replace(SUFFIX, "") == word.after.replace(SUFFIX, "");
        let end = (0..=line.len()).filter(|end| line.is_char_boundary(*end)).find(original_end);
        line.insert_str(end.unwrap(), SUFFIX);
        self.project.write(&word.position.path, lines.join("\n"));
    }

    fn record_failure(&mut self, search: &Search, problem: &str) {
        eprintln!(
            "FAILED: the rename of `{}` at {} {problem}",
            search.symbol.name, search.symbol.position
        );
        self.counts.failed += 1;
    }
}

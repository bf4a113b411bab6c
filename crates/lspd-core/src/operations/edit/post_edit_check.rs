//! The errors that a write introduced: the files that it can affect are checked before and after.

use super::workspace_edit::ProposedEdit;
use crate::{
    blocking::run_blocking,
    diagnostics::{
        baseline::{FileDiff, split_new_diagnostics},
        check,
    },
    edit::{ChangeSet, NetChange},
    instance::Overlay,
    request::RequestContext,
    symbols::verified::ENTRY_STEMS,
};
use lspd_api::{Diagnostic, Severity, State};
use lspd_base::text::{Text, split_words};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::time::Instant;

/// Each check gets this fraction of the timeout: 10 s by default.
const TIMEOUT_FRACTION: f32 = 1.0 / 6.0;

pub struct PreEditBaseline {
    summary: EditSummary,
    result: CheckResult,
}

#[derive(Default)]
struct EditSummary {
    diff: FileDiff,
    /// The identifiers whose count in a file changed, and the names of moved files.
    changed_names: BTreeSet<String>,
}

struct CheckResult {
    /// Those checked before the deadline. In any other, an existing error would count as new.
    files: BTreeSet<PathBuf>,
    errors: Vec<Diagnostic>,
    incomplete_reason: Option<String>,
}

/// Uses at most a third of the remaining time, so that the write meets the deadline.
pub async fn check_before_edit(
    context: &RequestContext,
    edit: &Arc<ProposedEdit>,
) -> PreEditBaseline {
    let forked = context.fork(
        context
            .deadline
            .after_fraction(1.0 / 3.0)
            .min(context.deadline.after_timeout_fraction(TIMEOUT_FRACTION)),
    );
    let shared = edit.clone();
    let summary = run_blocking(move || EditSummary::new(&shared.change_set)).await;
    let mut files: BTreeSet<_> =
        summary.diff.modified.keys().chain(&summary.diff.deleted).cloned().collect();
    if let Some(launch) = edit.launch.as_ref().filter(|launch| !launch.root.is_single_file) {
        let mentions = forked.project.with_identifier_index(&launch.root.dir, |index| {
            let names = edit.affected_names.as_ref().unwrap_or(&summary.changed_names);
            names.iter().flat_map(|name| index.find_mentions(name)).collect()
        });
        let mentions: Vec<_> = mentions.await.unwrap_or_default();
        files.extend(mentions.into_iter().filter(|file| launch.spec.get_language(file).is_some()));
    }
    let mut result = check_files(&forked, &files).await;
    // An edit that is computed from syntax can be written without any server.
    if edit.affected_names.is_some() && result.files.is_empty() {
        result.incomplete_reason.get_or_insert("no server could check the file".into());
    }
    PreEditBaseline { summary, result }
}

impl PreEditBaseline {
    pub async fn find_new_errors(self, context: &RequestContext) -> Vec<Diagnostic> {
        let Self { summary, result: mut before } = self;
        before.files.retain(|file| !summary.diff.deleted.contains(file));
        before.files.extend(summary.diff.added.iter().cloned());
        let forked = context.fork(context.deadline.after_timeout_fraction(TIMEOUT_FRACTION));
        let after = check_files(&forked, &before.files).await;
        if let Some(reason) = after.incomplete_reason.or(before.incomplete_reason) {
            context.coverage.add_note(format!(
                "the edit was written, but the check for new errors is incomplete: {reason}"
            ));
        }
        let mut new_errors =
            run_blocking(move || summary.select_new_errors(&before.errors, after.errors)).await;
        context.paths.map_to_client(&mut new_errors);
        new_errors
    }
}

impl EditSummary {
    fn new(change_set: &ChangeSet) -> Self {
        let mut summary = Self::default();
        for change in change_set.list_net_changes() {
            summary.add_changed_names(&change);
            if change.is_in_place() {
                let text = Arc::new(Text::decode(change.before));
                summary.diff.modified.insert(change.get_path().to_owned(), text);
            } else {
                summary.diff.deleted.extend(change.from.map(Path::to_owned));
                summary.diff.added.extend(change.to);
            }
        }
        summary
    }

    fn add_changed_names(&mut self, change: &NetChange) {
        if change.before != change.after {
            let texts = [change.before, change.after].map(String::from_utf8_lossy);
            let mut count_changes: HashMap<_, isize> = HashMap::new();
            for (text, sign) in texts.iter().zip([-1, 1]) {
                split_words(text).for_each(|word| *count_changes.entry(word).or_default() += sign);
            }
            count_changes.retain(|_, change| *change != 0);
            self.changed_names.extend(count_changes.into_keys().map(str::to_owned));
        }
        if let Some(from) = change.from.filter(|_| !change.is_in_place()) {
            let stem = from.with_extension("");
            let includes_directory = ENTRY_STEMS.iter().any(|entry| stem.ends_with(entry))
                || from.parent() != change.to.as_deref().and_then(Path::parent);
            for component in stem.iter().rev().take(1 + usize::from(includes_directory)) {
                self.changed_names
                    .extend(split_words(&component.to_string_lossy()).map(str::to_owned));
            }
        }
    }

    fn select_new_errors(&self, before: &[Diagnostic], after: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let (mut new_errors, _) =
            split_new_diagnostics(after, &Vec::from_iter(before), &self.diff, &Overlay::EMPTY);
        let existing: HashSet<_> =
            before.iter().map(|error| self.hash_without_names(error)).collect();
        new_errors.retain(|error| !existing.contains(&self.hash_without_names(error)));
        new_errors
    }

    /// Equal for two errors whose messages differ only in a changed name.
    fn hash_without_names(&self, error: &Diagnostic) -> u64 {
        let words: Vec<_> = split_words(&error.message)
            .filter(|word| !self.changed_names.contains(*word))
            .collect();
        lspd_base::hash::stable_hash(&(&error.span.path, error.span.line, &error.code, words))
    }
}

async fn check_files(context: &RequestContext, files: &BTreeSet<PathBuf>) -> CheckResult {
    let outcome = async {
        let plan = check::CheckPlan::from_files(context, files).await?;
        check::run_check(context, &plan, &Overlay::EMPTY).await
    };
    let coverage = &context.coverage;
    let mut outcome = outcome
        .await
        .inspect_err(|error| coverage.mark_incomplete(error.to_string()))
        .unwrap_or_default();
    outcome.items.retain(|item| item.severity == Severity::Error);
    let reason = match Instant::now() >= context.deadline.expires_at {
        true => Some("it reached its time limit; run `lspctl check --new`".into()),
        false => coverage.get_messages().pop(),
    };
    let incomplete_reason = reason.filter(|_| coverage.get_state() != State::Fresh);
    let files = &outcome.checked_files - &outcome.unfinished_files;
    CheckResult { files, errors: outcome.items, incomplete_reason }
}

//! The diagnostics of a check, and the files that it could not cover.

use super::{batch::ServerBatch, plan::CheckPlan};
use crate::{
    diagnostics::changes::BaseCommit,
    instance::{DiagnosticsByFile, IncompleteReason},
    request::RequestContext,
    routing::LaunchConfig,
};
use lspd_api::{Diagnostic, Severity};
use lspd_base::format::pluralize;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

#[derive(Default)]
pub struct CheckOutcome {
    pub items: Vec<Diagnostic>,
    pub preexisting: Vec<Diagnostic>,
    pub checked_files: BTreeSet<PathBuf>,
    /// The files that at least one of their servers did not finish.
    pub unfinished_files: BTreeSet<PathBuf>,
    pub(super) excluded_files: BTreeMap<PathBuf, String>,
    pub(super) blocked_reasons: BTreeSet<String>,
    /// The servers that had files to check.
    pub launches: Vec<Arc<LaunchConfig>>,
    /// For each checkout of a comparison, unless it has no commit.
    pub base_commits: Vec<Option<BaseCommit>>,
    /// The files that a check of their directory leaves out, and that a change has affected.
    pub(super) omitted_files: BTreeMap<PathBuf, String>,
}

impl CheckOutcome {
    pub(super) fn from_diagnostics(
        context: &RequestContext,
        plan: &CheckPlan,
        batch: &ServerBatch,
        results: &DiagnosticsByFile,
    ) -> Self {
        let mut outcome = Self::default();
        let mut guessed_files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let results = results.lock();
        let unfinished = batch.files.iter().filter(|file| !results.contains_key(*file));
        outcome.unfinished_files.extend(unfinished.cloned());
        for (file, file_diagnostics) in results.iter() {
            match &file_diagnostics.incomplete {
                // A server with subprojects checks a file outside all of them with default options.
                Some(IncompleteReason::OutsideProject(reason))
                    if batch.affected_files.contains(file)
                        && !batch.launch.spec.subprojects.is_empty()
                        && !plan.explicit_files.contains(file) =>
                {
                    outcome.omitted_files.insert(file.clone(), reason.clone());
                }
                Some(IncompleteReason::OutsideProject(reason))
                    if !plan.explicit_files.contains(file)
                        && !batch.affected_files.contains(file) =>
                {
                    outcome.excluded_files.insert(file.clone(), reason.clone());
                    continue;
                }
                Some(IncompleteReason::OutsideProject(reason)) => {
                    context.coverage.mark_server_incomplete(
                        &batch.launch,
                        format!("{} is {reason}", context.paths.display_path(file)),
                    )
                }
                Some(IncompleteReason::Unproven(reason)) => {
                    context.coverage.mark_server_incomplete(&batch.launch, reason)
                }
                Some(IncompleteReason::Blocked(reason)) => {
                    _ = outcome.blocked_reasons.insert(reason.clone())
                }
                Some(IncompleteReason::GuessedFlags { reason, is_header_missing }) => guessed_files
                    .entry((reason.clone(), *is_header_missing))
                    .or_default()
                    .push(file.clone()),
                None => {}
            }
            // A valid config is not counted among the checked files.
            let is_counted = !batch.launch.spec.is_checked_project_file(file)
                || !file_diagnostics.items.is_empty()
                || plan.explicit_files.contains(file);
            outcome.checked_files.extend(is_counted.then(|| file.clone()));
            outcome
                .omitted_files
                .extend(batch.omitted.get(file).map(|reason| (file.clone(), reason.clone())));
            outcome.items.extend(file_diagnostics.items.iter().cloned());
        }
        for ((reason, is_header_missing), files) in guessed_files {
            let mut subject = describe_files(context, &files);
            if is_header_missing {
                subject += " (a header is not found, so no diagnostics are shown)";
            }
            let note = batch.launch.describe_guessed_flags(&subject, &reason);
            context.coverage.mark_server_incomplete(&batch.launch, note);
        }
        outcome
    }

    pub(super) fn append(&mut self, other: Self) {
        self.items.extend(other.items);
        self.preexisting.extend(other.preexisting);
        self.checked_files.extend(other.checked_files);
        self.unfinished_files.extend(other.unfinished_files);
        self.excluded_files.extend(other.excluded_files);
        self.blocked_reasons.extend(other.blocked_reasons);
        self.launches.extend(other.launches);
        self.omitted_files.extend(other.omitted_files);
    }

    pub(super) fn report_unchecked_files(&self, context: &RequestContext) {
        let mut files_by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.omitted_files.iter().for_each(|(file, reason)| {
            files_by_reason.entry(reason).or_default().push(file.clone())
        });
        for (reason, files) in files_by_reason {
            context.coverage.add_note(format!(
                "checked although {reason}: {}",
                describe_files(context, &files)
            ));
        }
        // An answer with errors cannot be mistaken for clean, and fixing them reveals the blocked
        // diagnostics.
        if !self.items.iter().any(|item| item.severity == Severity::Error) {
            self.blocked_reasons.iter().for_each(|reason| context.coverage.mark_incomplete(reason));
        }
        let mut counts_by_reason: BTreeMap<&str, usize> = BTreeMap::new();
        let unchecked =
            self.excluded_files.iter().filter(|(file, _)| !self.checked_files.contains(*file));
        unchecked.for_each(|(_, reason)| *counts_by_reason.entry(reason).or_default() += 1);
        for (reason, file_count) in counts_by_reason {
            let note = format!("{} not checked: {reason}", pluralize(file_count, "file"));
            if self.checked_files.is_empty() {
                context.coverage.mark_incomplete(&note)
            } else {
                context.coverage.add_note(&note)
            }
        }
    }
}

fn describe_files(context: &RequestContext, files: &[PathBuf]) -> String {
    let first = context.paths.display_path(&files[0]);
    match files.len() - 1 {
        0 => first.to_string(),
        other_count => format!("{first} and {}", pluralize(other_count, "other file")),
    }
}

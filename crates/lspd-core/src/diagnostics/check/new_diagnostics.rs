//! `check --new`: checks only the files that the changes since a base commit can affect, likeliest
//! first, and compares each group with the base as soon as it is checked.

use super::{
    CheckOutcome, CheckPlan, MAX_CONCURRENT_SERVERS,
    batch::ServerBatch,
    check_batch, collect_files, finish_batch,
    groups::{FIRST_GROUP_SIZE, MAX_GROUP_SIZE, select_files, split_into_groups},
    merge_outcomes,
    server_start::start_server,
};
use crate::{
    diagnostics::{
        baseline::{BaselineComparer, BaselineComparison},
        changes::{ChangeTracker, CheckoutChanges, Reach},
    },
    instance::{DiagnosticsByFile, FileDiagnostics, IncompleteReason, Overlay},
    request::{RequestContext, UnsupportedFiles},
};
use futures_util::{StreamExt, stream};
use lspd_api::Diagnostic;
use lspd_base::{Error, Result};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

/// The limit on attempts when files change during a comparison.
const MAX_ATTEMPTS: usize = 3;
/// The groups that are checked between rounds of queries, so that the first errors come early.
const EARLY_GROUP_COUNT: usize = 2;

#[derive(Clone, Copy)]
pub struct NewDiagnosticsCheck<'a> {
    pub context: &'a RequestContext,
    pub tracker: &'a ChangeTracker,
    /// From [`CheckPlan::for_changes`].
    pub plan: &'a CheckPlan,
    /// By default `HEAD`.
    pub revision: Option<&'a str>,
    pub overlay: &'a Overlay,
    pub max_files: Option<usize>,
    /// Receives the new diagnostics of each group while the rest are checked.
    pub report_early: &'a (dyn Fn(&[Diagnostic]) + Sync),
}

impl NewDiagnosticsCheck<'_> {
    pub async fn run(self) -> Result<CheckOutcome> {
        let Self { context, plan, .. } = self;
        let candidates = plan
            .batches
            .iter()
            .map(|it| &it.candidate)
            .chain(plan.unavailable.iter().map(|it| &it.candidate));
        let mut changes_by_checkout = BTreeMap::new();
        for checkout in candidates.map(|candidate| &*candidate.root.project) {
            if !changes_by_checkout.contains_key(checkout) {
                let changes = context
                    .deadline
                    .run("comparing with the base commit", self.find_changes(checkout));
                changes_by_checkout.insert(checkout, changes.await?);
            }
        }
        let checks = plan.batches.iter().map(|batch| {
            self.check_batch(batch, changes_by_checkout[&*batch.candidate.root.project].clone())
        });
        let mut outcome = merge_outcomes(context, plan, checks.collect()).await?;
        let mut unsupported = UnsupportedFiles::default();
        let mut has_edited_file = false;
        for group in &plan.unavailable {
            let changes = &changes_by_checkout[&*group.candidate.root.project];
            let reach = match changes {
                Some(changes) => Some(changes.find_reach(context, &group.candidate, None).await?),
                None => None,
            };
            for file in &group.files {
                let rank = reach.as_ref().map_or(Some(0), |reach| reach.affected.get_rank(file));
                has_edited_file |= rank == Some(0);
                if let (Some(_), Err(error)) = (rank, &group.candidate.launch) {
                    unsupported.add(&group.candidate, error);
                }
            }
        }
        unsupported.report(
            &context.coverage,
            "checked",
            has_edited_file && outcome.launches.is_empty(),
        );
        outcome.base_commits =
            changes_by_checkout.into_values().map(|it| Some(it?.commit.clone())).collect();
        Ok(outcome)
    }

    async fn find_changes(self, checkout: &Path) -> Result<Option<Arc<CheckoutChanges>>> {
        match self.tracker.resolve_base(self.context, checkout, self.revision).await? {
            Some(commit) => Ok(Some(Arc::new(
                self.tracker.find_changes(self.context, &commit, self.overlay).await?,
            ))),
            None => Ok(None),
        }
    }

    async fn check_batch(
        self,
        all: &ServerBatch,
        changes: Option<Arc<CheckoutChanges>>,
    ) -> Result<CheckOutcome> {
        let Self { context, plan, overlay, .. } = self;
        let Some(changes) = changes else {
            let mut batch = all.with_files(all.files.clone());
            if batch.files.is_empty() {
                return Ok(CheckOutcome::default());
            }
            batch.apply_limits(context, self.max_files)?;
            return check_batch(context, plan, &batch, overlay).await;
        };
        // Only an overlay can give the types of piped text, and it cannot add a file.
        let compares_types = all.launch.spec.type_display.is_some()
            && overlay.iter().all(|(path, _)| path.is_file());
        let edited_file = all.files.iter().find(|file| changes.is_edited(file));
        let (comparer, ()) = tokio::join!(
            self.build_comparer(all, changes.clone(), compares_types),
            start_server(context, &all.launch, edited_file.filter(|_| overlay.is_empty()))
        );
        match context.coverage.record_error(comparer)? {
            Some(comparer) => self.check_affected_files(all, comparer).await,
            None => Ok(CheckOutcome::default()),
        }
    }

    /// Each round of queries can add affected files, and never removes one.
    async fn check_affected_files(
        self,
        all: &ServerBatch,
        mut comparer: BaselineComparer<'_>,
    ) -> Result<CheckOutcome> {
        let Self { context, plan, overlay, .. } = self;
        let (results, mut total) = (DiagnosticsByFile::default(), BaselineComparison::default());
        let (mut group_count, mut conflict_count, mut has_second_server) = (0, 0, false);
        // Which files are within the limit is known only after the last round.
        let may_reach_limit =
            self.max_files.is_some_and(|it| it < all.files.len() + all.omitted.len());
        let batch = 'rounds: loop {
            let (mut batch, first_group_size) =
                select_files(plan, all, &comparer, results.lock().is_empty());
            let is_complete = comparer.reach.queries.is_empty();
            if batch.files.is_empty() && is_complete {
                return Ok(CheckOutcome::default());
            }
            if is_complete || !may_reach_limit {
                batch.apply_limits(context, self.max_files)?;
            }
            batch.report_problems(context, overlay);
            let mut files = batch.files.clone();
            files.retain(|file| !results.lock().contains_key(file));
            // Each switch to the base empties the server's cache of types, so small groups wait.
            match is_complete {
                true => {}
                false if may_reach_limit || comparer.needs_first_members() => files.clear(),
                false if files.len() >= MAX_GROUP_SIZE => {}
                false if group_count < EARLY_GROUP_COUNT => files.truncate(first_group_size),
                false => files.clear(),
            }
            context.servers.progress.add_file_counts(0, files.len());
            let mut remaining = &files[..];
            for group in split_into_groups(&files, first_group_size) {
                let current = DiagnosticsByFile::default();
                has_second_server =
                    has_second_server || comparer.needs_second_server(remaining, &results).await;
                remaining = &remaining[group.len()..];
                let prefetch = async {
                    if has_second_server {
                        _ = comparer.prefetch_base(group).await;
                    }
                };
                let collection = collect_files(context, plan, &batch, group, overlay, &current);
                let comparison = match tokio::join!(collection, prefetch).0 {
                    Ok(()) => self.compare_group(&batch, group, &mut comparer, &current).await,
                    Err(error) => Err(error),
                };
                let Some(comparison) = context.coverage.record_error(comparison)? else {
                    let current = self.filter_reported(&batch, &current);
                    total.new.extend(comparer.select_likely_new(&current));
                    break 'rounds batch;
                };
                total.new.extend(comparison.new);
                total.preexisting.extend(comparison.preexisting);
                results.lock().append(&mut current.lock());
            }
            let round = async {
                if !comparer.answer_queries().await? {
                    restart_comparison(&mut comparer, &mut conflict_count).await?;
                }
                Ok(())
            };
            if is_complete || context.coverage.record_error(round.await)?.is_none() {
                break batch;
            }
            group_count += usize::from(!files.is_empty());
        };

        let mut outcome = finish_batch(context, plan, &batch, overlay, &results, Some(total));
        outcome.checked_files.extend(outcome.items.iter().map(|item| item.span.path.clone()));
        Ok(outcome)
    }

    async fn build_comparer<'b>(
        self,
        batch: &'b ServerBatch,
        changes: Arc<CheckoutChanges>,
        compares_types: bool,
    ) -> Result<BaselineComparer<'b>>
    where
        Self: 'b,
    {
        let mut comparer = BaselineComparer {
            context: self.context,
            tracker: self.tracker,
            launch: &batch.launch,
            candidate: &batch.candidate,
            changes,
            reach: Reach::default(),
            answers: compares_types.then(Arc::default),
        };
        comparer.update_reach().await?;
        Ok(comparer)
    }

    /// `current` has the diagnostics of `files`, which are collected again if files change.
    async fn compare_group<'b>(
        self,
        batch: &ServerBatch,
        files: &[PathBuf],
        comparer: &mut BaselineComparer<'b>,
        current: &DiagnosticsByFile,
    ) -> Result<BaselineComparison> {
        let context = self.context;
        let (mut conflict_count, reported) = (0, Mutex::new(BTreeSet::new()));
        let report = |items: &[Diagnostic]| {
            let unreported = items.iter().filter(|it| reported.lock().insert((*it).clone()));
            (self.report_early)(&Vec::from_iter(unreported.cloned()));
        };
        loop {
            if let Some(comparison) =
                comparer.compare(&self.filter_reported(batch, current), report).await?
            {
                report(&comparison.new);
                return Ok(comparison);
            }
            restart_comparison(comparer, &mut conflict_count).await?;
            current.lock().clear();
            collect_files(context, self.plan, batch, files, self.overlay, current).await?;
        }
    }

    fn filter_reported(
        self,
        batch: &ServerBatch,
        results: &DiagnosticsByFile,
    ) -> BTreeMap<PathBuf, Arc<FileDiagnostics>> {
        let mut reported = results.lock().clone();
        reported.retain(|file, diagnostics| {
            !matches!(diagnostics.incomplete, Some(IncompleteReason::OutsideProject(_)))
                || self.plan.explicit_files.contains(file)
                || batch.affected_files.contains(file)
        });
        reported
    }
}

/// Counts a change of files during a comparison, and finds the changes again if an attempt remains.
async fn restart_comparison(
    comparer: &mut BaselineComparer<'_>,
    conflict_count: &mut usize,
) -> Result<()> {
    *conflict_count += 1;
    if *conflict_count >= MAX_ATTEMPTS {
        return Err(Error::Unavailable(format!(
            "files changed during each of {MAX_ATTEMPTS} attempts at the comparison"
        )));
    }
    comparer.update_changes().await
}

/// Checks every file of `plan`, and stores the results as the diagnostics of `revision` where its
/// changes do not affect them. It ends at the first edit.
pub async fn record_baselines(
    context: &RequestContext,
    tracker: &ChangeTracker,
    plan: &CheckPlan,
    revision: Option<&str>,
) {
    let check = NewDiagnosticsCheck {
        context,
        tracker,
        plan,
        revision,
        overlay: &Overlay::EMPTY,
        max_files: None,
        report_early: &|_| {},
    };
    let record = async |batch: &ServerBatch| -> Result<()> {
        let comparer = match check.find_changes(&batch.candidate.root.project).await? {
            Some(changes) => Some(check.build_comparer(batch, changes, false).await?),
            None => None,
        };
        let group_size = if batch.launch.spec.checks_only_disk() {
            batch.files.len()
        } else {
            4 * FIRST_GROUP_SIZE
        };
        for files in batch.files.chunks(group_size.max(1)) {
            let results = DiagnosticsByFile::default();
            collect_files(context, plan, batch, files, check.overlay, &results).await?;
            if let Some(comparer) = &comparer
                && !comparer.record(results.into_inner()).await?
            {
                break;
            }
        }
        Ok(())
    };
    let records: Vec<_> = plan.batches.iter().map(&record).collect();
    stream::iter(records).buffer_unordered(MAX_CONCURRENT_SERVERS).count().await;
}

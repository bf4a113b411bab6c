//! Collects the diagnostics of many files from all their servers, and merges them.

mod batch;
mod cache;
mod groups;
mod imports;
mod merge;
mod new_diagnostics;
mod outcome;
mod plan;
mod server_start;

pub use cache::{CheckCache, compute_cache_key};
pub use new_diagnostics::{NewDiagnosticsCheck, record_baselines};
pub use outcome::CheckOutcome;
pub use plan::CheckPlan;
pub use server_start::start_first_servers;

use super::{
    CacheReuse, baseline::BaselineComparison, prefetch::start_prefetch,
    snapshot_check::SnapshotCheck,
};
use crate::{
    instance::{DiagnosticsByFile, Overlay},
    request::RequestContext,
};
use batch::ServerBatch;
use futures_util::{StreamExt, TryStreamExt, stream};
use lspd_base::Result;
use std::path::PathBuf;

/// Limits how many of a monorepo's servers start at the same time.
const MAX_CONCURRENT_SERVERS: usize = 4;

pub async fn run_check(
    context: &RequestContext,
    plan: &CheckPlan,
    overlay: &Overlay,
) -> Result<CheckOutcome> {
    let checks = plan.batches.iter().map(|batch| check_batch(context, plan, batch, overlay));
    merge_outcomes(context, plan, checks.collect()).await
}

async fn merge_outcomes(
    context: &RequestContext,
    plan: &CheckPlan,
    checks: Vec<impl Future<Output = Result<CheckOutcome>>>,
) -> Result<CheckOutcome> {
    let outcomes: Vec<_> =
        stream::iter(checks).buffer_unordered(MAX_CONCURRENT_SERVERS).try_collect().await?;
    let mut merged =
        CheckOutcome { excluded_files: plan.excluded.clone(), ..CheckOutcome::default() };
    outcomes.into_iter().for_each(|outcome| merged.append(outcome));
    merged.items = merge::merge_diagnostics(merged.items, &plan.batches);
    merged.preexisting = merge::merge_diagnostics(merged.preexisting, &plan.batches);
    merged.report_unchecked_files(context);
    Ok(merged)
}

async fn check_batch(
    context: &RequestContext,
    plan: &CheckPlan,
    batch: &ServerBatch,
    overlay: &Overlay,
) -> Result<CheckOutcome> {
    batch.report_problems(context, overlay);
    context.servers.progress.add_file_counts(0, batch.files.len());
    let results = DiagnosticsByFile::default();
    let collection = collect_files(context, plan, batch, &batch.files, overlay, &results).await;
    context.coverage.record_error(collection)?;
    Ok(finish_batch(context, plan, batch, overlay, &results, None))
}

/// Impact analysis never stands for the check of a file that the request names.
async fn collect_files(
    context: &RequestContext,
    plan: &CheckPlan,
    batch: &ServerBatch,
    files: &[PathBuf],
    overlay: &Overlay,
    results: &DiagnosticsByFile,
) -> Result<()> {
    let (explicit, discovered): (Vec<_>, Vec<_>) =
        files.iter().cloned().partition(|file| plan.explicit_files.contains(file));
    for (files, reuse) in [(&explicit, CacheReuse::Exact), (&discovered, CacheReuse::Unaffected)] {
        if !files.is_empty() {
            let (launch, progress) = (&batch.launch, &*context.servers.progress);
            SnapshotCheck { context, launch, files, results, progress, reuse }
                .run_with_texts(overlay)
                .await?;
        }
    }
    Ok(())
}

/// `comparison` replaces the items of `results`.
fn finish_batch(
    context: &RequestContext,
    plan: &CheckPlan,
    batch: &ServerBatch,
    overlay: &Overlay,
    results: &DiagnosticsByFile,
    comparison: Option<BaselineComparison>,
) -> CheckOutcome {
    let launch = &batch.launch;
    let mut outcome = CheckOutcome::from_diagnostics(context, plan, batch, results);
    let (checked_count, file_count) = (results.lock().len(), batch.files.len());
    if (1..file_count).contains(&checked_count) {
        let kind =
            if comparison.is_some() { "affected files, the likeliest first" } else { "files" };
        let note = format!("`{}` checked {checked_count} of {file_count} {kind}", launch.spec.id);
        context.coverage.mark_server_incomplete(launch, note);
    }
    if let Some(comparison) = comparison {
        (outcome.items, outcome.preexisting) = (comparison.new, comparison.preexisting);
    }
    let server = context.servers.pool.find_running(launch);
    if let Some(server) = server.filter(|_| overlay.is_empty()) {
        let is_explicit = batch.files.iter().all(|file| plan.explicit_files.contains(file));
        let reuse = if is_explicit { CacheReuse::Exact } else { CacheReuse::Unaffected };
        start_prefetch(&server, batch.files.clone(), reuse);
    }
    outcome.collapse_import_errors(context, launch);
    outcome.launches.push(launch.clone());
    outcome
}

//! `check`: diagnostics for files, directories and whole projects.

use super::Operation;
use crate::{
    blocking::run_blocking_if_large,
    diagnostics::check::{
        CheckPlan, NewDiagnosticsCheck, compute_cache_key, run_check, start_first_servers,
    },
    instance::Overlay,
    operations::OperationContext,
    request::PathMapper,
    watch::WatchRevision,
};
use lspd_api::{Check, CheckAnswer, Diagnostic, Severity, limits::MAX_SOURCE_BYTES};
use lspd_base::{Error, Result, fs::TrackedFs, text::Text};
use std::{path::PathBuf, sync::Arc};

/// The weight of one path's `stat` calls, for `run_blocking_if_large`.
const BYTES_PER_PATH: usize = 4096;

impl Operation for Check {
    async fn run(self, operation: OperationContext) -> Result<CheckAnswer> {
        let request = Arc::new(self);
        let context = operation.begin_request(&request.options).await?;
        let is_new_only = request.new || request.base.is_some();
        let byte_count =
            request.text.as_ref().map_or(0, String::len) + request.paths.len() * BYTES_PER_PATH;
        let (mapper, task_request) = (context.paths.clone(), request.clone());
        let resolve = move || resolve_inputs(&mapper, &task_request, is_new_only);
        let (paths, overlay) = run_blocking_if_large(byte_count, resolve).await?;
        let cache_key = compute_cache_key(&context, &request, &paths);
        if overlay.is_empty()
            && let Some(answer) = operation
                .engine
                .check_cache
                .get(&context, &operation.engine.changes, cache_key, request.base.as_deref())
                .await
        {
            return Ok(answer);
        }
        let start_revision = WatchRevision::now();
        let report_early = |items: &[Diagnostic]| {
            for error in items.iter().filter(|item| item.severity == Severity::Error) {
                let span = &error.span;
                context.servers.progress.add_early_error(|| {
                    format!("{}:{}", context.paths.display_path(&span.path), span.line)
                });
            }
        };
        let (tracker, revision) = (&operation.engine.changes, request.base.as_deref());
        let check = async {
            let plan = match is_new_only {
                true => CheckPlan::for_changes(&context, paths.clone()).await,
                false => CheckPlan::new(&context, paths.clone(), request.max_files).await,
            };
            let plan = context.coverage.record_error(plan)?.unwrap_or_default();
            let outcome = match is_new_only {
                true => {
                    NewDiagnosticsCheck {
                        context: &context,
                        tracker,
                        plan: &plan,
                        revision,
                        overlay: &overlay,
                        max_files: request.max_files,
                        report_early: &report_early,
                    }
                    .run()
                    .await
                }
                false => run_check(&context, &plan, &overlay).await,
            };
            Ok::<_, Error>((plan, outcome))
        };
        let start = async {
            if is_new_only && overlay.is_empty() {
                _ = start_first_servers(&context, tracker, &paths, revision).await;
            }
            Ok(())
        };
        let ((plan, outcome), ()) = tokio::try_join!(check, start)?;
        let mut outcome = context.coverage.record_error(outcome)?.unwrap_or_default();
        let min_severity = request.severity.unwrap_or(Severity::Warning);
        outcome.items.retain(|item| item.severity <= min_severity);
        let count_items =
            |severity| outcome.items.iter().filter(|item| item.severity == severity).count();
        let answer = CheckAnswer {
            errors: count_items(Severity::Error),
            warnings: count_items(Severity::Warning),
            files: outcome.checked_files.len(),
            older: is_new_only.then(|| {
                outcome.preexisting.iter().filter(|item| item.severity <= min_severity).count()
            }),
            answer: context.build_answer(Ok(std::mem::take(&mut outcome.items)))?,
        };
        if overlay.is_empty() {
            operation.engine.check_cache.insert(
                &context,
                cache_key,
                start_revision,
                &plan,
                &outcome,
                &answer,
            );
        }
        Ok(answer)
    }
}

/// The paths to check, and the overlay with the text from `stdin`.
fn resolve_inputs(
    mapper: &PathMapper,
    request: &Check,
    is_new_only: bool,
) -> Result<(Vec<PathBuf>, Overlay)> {
    let stdin_path = request.stdin.as_deref().map(|path| mapper.resolve_path(path)).transpose()?;
    let is_stdin_path =
        |path: &&PathBuf| stdin_path.is_some() && mapper.resolve_path(path).ok() == stdin_path;
    let mut paths = request
        .paths
        .iter()
        .filter(|path| !is_stdin_path(path))
        .map(|path| mapper.resolve_existing_path(path))
        .collect::<Result<Vec<_>>>()?;
    for file in paths.iter().filter(|path| !path.is_dir()) {
        lspd_base::text::ensure_readable(file, MAX_SOURCE_BYTES)?;
    }
    let overlay = match (stdin_path, &request.text) {
        (None, None) => Overlay::EMPTY,
        (Some(path), Some(text)) if !path.is_dir() => {
            paths.push(path.clone());
            Overlay::new([(path, Arc::new(Text::decode(text.as_bytes())))])
        }
        _ => {
            return Err(Error::Input(
                "`stdin` and `text` must be given together, and `stdin` must name a file".into(),
            ));
        }
    };
    if request.paths.is_empty() && (overlay.is_empty() || is_new_only) {
        // An edit can break any file of the checkout, whatever the caller's directory.
        let checkout = (is_new_only && request.options.root.is_none())
            .then(|| TrackedFs::default().find_checkout(&mapper.root));
        paths.push(mapper.map_to_shared(checkout.flatten().as_ref().unwrap_or(&mapper.root)));
    }
    Ok((paths, overlay))
}

//! Collecting one server's diagnostics for many files, from its cache where that is valid.

use super::impact::revalidate_unaffected;
use crate::{
    adapters::diagnostics::get_file_diagnostics,
    instance::{
        CachedDiagnostics, DiagnosticsByFile, FileDiagnostics, IncompleteReason, Overlay,
        ServerGuard, ServerInstance,
    },
    request::ProgressTracker,
};
use futures_util::future::try_join_all;
use lspd_base::Result;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The files requested under one guard. Other callers are served between batches.
const PULL_BATCH_SIZE: usize = 4;
/// A server that pushes debounces first, and can do so for many files at once.
const PUSH_BATCH_SIZE: usize = 12;
/// Resending empties the server's type cache, so it is done for this many files at once.
const RESEND_BATCH_SIZE: usize = 48;

/// Which cached diagnostics may stand for the server's answer.
#[derive(Clone, Copy, PartialEq)]
pub enum CacheReuse {
    /// None: the server empties its cache of types, and checks each file again.
    Never,
    /// Those that the server gave after the last change.
    Exact,
    /// Also those that no later change affects, by impact analysis.
    Unaffected,
}

/// Adds the diagnostics of `files` to `results`.
pub async fn collect_diagnostics(
    server: &Arc<ServerInstance>,
    overlay: &Overlay,
    files: &[PathBuf],
    results: &DiagnosticsByFile,
    progress: &ProgressTracker,
    reuse: CacheReuse,
) -> Result<()> {
    let mut guard = server.acquire(overlay).await?;

    if let Some(checker) = server.adapter.get_disk_checker().filter(|_| overlay.is_empty()) {
        drop(guard);
        return checker.check_files(server, files, results).await;
    }
    let mut pending: Vec<_> =
        files.iter().filter(|file| !results.lock().contains_key(*file)).collect();
    let file_count = pending.len();
    if overlay.is_empty() && reuse == CacheReuse::Unaffected {
        let impact = revalidate_unaffected(&guard).await;
        pending.retain(|file| {
            get_cached(&guard, file, reuse)
                .map(|cached| results.lock().insert((*file).clone(), cached))
                .is_none()
        });
        pending.sort_by_key(|file| impact.get_rank(file).unwrap_or(usize::MAX));
    }
    tracing::debug!(cached_files = file_count - pending.len(), uncached_files = pending.len());
    progress.add_file_counts(file_count - pending.len(), 0);
    if let Some(file) = pending.first().filter(|_| reuse == CacheReuse::Never) {
        guard.discard_types(file).await;
    }
    let batch_size =
        if server.launch.spec.diagnostics.uses_push() { PUSH_BATCH_SIZE } else { PULL_BATCH_SIZE };
    for (index, batch) in pending.chunks(batch_size).enumerate() {
        if index > 0 {
            drop(guard);
            guard = server.acquire(overlay).await?;
        }
        let offset = index * batch_size;
        if server.launch.spec.defers_diagnostics && offset % RESEND_BATCH_SIZE == 0 {
            let is_uncached_source = |file: &&PathBuf| {
                server.launch.spec.get_language(file).is_some()
                    && get_cached(&guard, file, reuse).is_none()
            };
            let next = pending[offset..].iter().take(RESEND_BATCH_SIZE).copied();
            guard
                .discard_deferred_diagnostics(&Vec::from_iter(next.filter(is_uncached_source)))
                .await;
        }
        try_join_all(
            batch
                .iter()
                .map(|file| collect_file(&guard, file, results, progress, reuse))
                .collect::<Vec<_>>(),
        )
        .await?;
    }
    Ok(())
}

fn get_cached(guard: &ServerGuard, file: &Path, reuse: CacheReuse) -> Option<Arc<FileDiagnostics>> {
    let cached =
        guard.server.caches.diagnostics.get(file).filter(|_| reuse != CacheReuse::Never)?;
    let is_current = cached.revision == guard.server.get_revision()
        && (reuse == CacheReuse::Unaffected || !cached.is_inferred);
    (guard.get_overlay().is_empty() && is_current).then_some(cached.diagnostics)
}

async fn collect_file(
    guard: &ServerGuard,
    file: &Path,
    results: &DiagnosticsByFile,
    progress: &ProgressTracker,
    reuse: CacheReuse,
) -> Result<()> {
    let server = &guard.server;
    let cached = get_cached(guard, file, reuse);
    let diagnostics = match &cached {
        Some(cached) => cached.clone(),
        None => Arc::new(get_file_diagnostics(guard, file).await?),
    };
    results.lock().insert(file.to_owned(), diagnostics.clone());
    progress.add_file_counts(1, 0);
    let is_final = !matches!(diagnostics.incomplete, Some(IncompleteReason::Unproven(_)));
    // A server also reads the disk by itself, so it may have seen a concurrent write.
    if cached.is_none()
        && guard.get_overlay().is_empty()
        && is_final
        && server.subscription().has_no_changes().await
        && server.subscription().scope.is_watching_file(file)
    {
        let cached =
            CachedDiagnostics { revision: server.get_revision(), is_inferred: false, diagnostics };
        server.caches.diagnostics.insert(file.to_owned(), cached);
    }
    Ok(())
}

//! Keeps a server's cached diagnostics valid across the changes that do not affect them.

use super::{ExternalNames, Impact, ModuleIndex, TypeOracle};
use crate::{
    blocking::run_blocking,
    instance::{ServerGuard, ServerInstance},
    watch::WatchRevision,
};
use lspd_config::catalog::ImpactAnalysis;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

/// Reading every file's statements would slow the request that has started the server.
const PRELOAD_DELAY: Duration = Duration::from_secs(8);

/// Advances the cached diagnostics that no change affects to the current revision.
pub async fn revalidate_unaffected(guard: &ServerGuard) -> Impact {
    let server = &guard.server;
    match server.launch.spec.impact_analysis {
        ImpactAnalysis::Project => {}
        ImpactAnalysis::File => revalidate(server, |path, revision| {
            server.is_file_unchanged_since(path, revision)
                && !server.has_structural_change_since(revision)
        }),
        _ => return revalidate_by_imports(server).await.unwrap_or_default(),
    }
    Impact::default()
}

fn revalidate(server: &ServerInstance, is_unaffected: impl Fn(&Path, WatchRevision) -> bool) {
    let current = server.get_revision();
    server.caches.diagnostics.update_all(|path, cached| {
        // A config is not in the import graph.
        let is_config = || server.launch.spec.is_checked_project_file(path);
        if cached.revision != current && !is_config() && is_unaffected(path, cached.revision) {
            (cached.revision, cached.is_inferred) = (current, true);
        }
    });
}

async fn revalidate_by_imports(server: &Arc<ServerInstance>) -> Option<Impact> {
    let current = server.get_revision();
    let mut stored = server.caches.module_summaries.clone().try_lock_owned().ok()?;
    let changes = stored
        .as_ref()
        .and_then(|(revision, _)| Some((*revision, server.list_changes_since(*revision)?)));
    let (spec, scope) = (server.launch.spec.clone(), server.subscription().scope.clone());
    let root = server.launch.root.project.clone();
    let Some((indexed_at, changed)) = changes else {
        // Nothing can be revalidated yet, so the check does not wait for the index.
        let server = server.clone();
        tokio::spawn(async move {
            let index = run_blocking(move || {
                let mut index = ModuleIndex::new(spec, root, &scope);
                index.add_all_sources(&scope);
                index
            })
            .await;
            let summaries = Vec::from_iter(index.summaries.values().map(Arc::downgrade));
            *stored =
                (!has_later_change(&server, current).await).then_some((current, index.summaries));
            drop((stored, server));
            tokio::time::sleep(PRELOAD_DELAY).await;
            // On one thread, to leave the other cores to the request and the server.
            let summaries = summaries.into_iter().filter_map(|it| it.upgrade());
            run_blocking(|| summaries.for_each(|it| it.statements.load())).await;
        });
        return None;
    };
    if changed.is_empty() {
        return None;
    }
    let external = ExternalNames::load(&server.launch).await;
    let (summaries, paths) = (stored.take()?.1, changed.clone());
    let (index, changes) = run_blocking(move || {
        let mut index = ModuleIndex::new(spec, root, &scope);
        index.summaries = summaries;
        let mut changes = index.update(&paths);
        let indexed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let others = paths.iter().filter(|path| !indexed.contains(path));
        let others = others
            .map(|path| index.is_module(path).then(|| index.build_unknown_change(path, false)));
        let others: Option<Vec<_>> = others.collect();
        let changes = others.map(|mut others| {
            others.append(&mut changes);
            others
        });
        (index, changes)
    })
    .await;
    if has_later_change(server, current).await {
        return None;
    }
    if !changed.iter().any(|path| index.is_config(path)) {
        *stored = Some((current, index.summaries.clone()));
    }
    let changes = changes?;
    let impact = run_blocking(move || {
        index.find_impact(&changes, external.as_deref(), &TypeOracle::default())
    })
    .await;
    revalidate(server, |path, revision| revision == indexed_at && impact.get_rank(path).is_none());
    Some(impact)
}

/// Whether any source has changed since `revision`, so that a summary may not be of the text that
/// the server had.
async fn has_later_change(server: &ServerInstance, revision: WatchRevision) -> bool {
    let subscription = server.subscription();
    subscription.scope.barrier().await;
    let _no_sync = server.pause_synchronization().await;
    let is_source = |path: &PathBuf| server.launch.spec.get_language(path).is_some();
    subscription.peek(|batch| batch.has_overflowed || batch.changes.keys().any(is_source))
        || server.list_changes_since(revision).is_none_or(|paths| paths.iter().any(is_source))
}

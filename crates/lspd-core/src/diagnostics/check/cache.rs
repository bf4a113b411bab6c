//! Caches the answers of directory checks until any input changes. A hook runs a check after each
//! of an agent's commands, and most commands change nothing.

use super::{CheckOutcome, CheckPlan};
use crate::{
    diagnostics::changes::{BaseCommit, ChangeTracker},
    instance::ServerInstance,
    request::RequestContext,
    routing::{LaunchConfig, RouteTable},
    storage::Cache,
    watch::WatchRevision,
};
use lspd_api::{Check, CheckAnswer, Options, State};
use lspd_base::hash::stable_hash;
use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

const MAX_ANSWERS: usize = 32;
const MAX_ITEMS_PER_ANSWER: usize = 1000;

#[derive(Default)]
pub struct CheckCache(Cache<u64, Arc<CachedCheck>, MAX_ANSWERS>);

struct CachedCheck {
    answer: CheckAnswer,
    start_revision: WatchRevision,
    route_tables: Vec<(PathBuf, Weak<RouteTable>)>,
    servers: Vec<(Arc<LaunchConfig>, Weak<ServerInstance>)>,
    bases: Vec<BaseCommit>,
}

/// `paths` are the request's paths, canonicalized.
pub fn compute_cache_key(context: &RequestContext, request: &Check, paths: &[PathBuf]) -> u64 {
    let Check { new, base, severity, max_files, options: Options { root, .. }, .. } = request;
    let caller = (&context.project.routing, &context.paths.cwd, root, context.limit);
    stable_hash(&(caller, (&request.paths, paths), (new, base, severity, max_files)))
}

impl CheckCache {
    pub async fn get(
        &self,
        context: &RequestContext,
        tracker: &ChangeTracker,
        key: u64,
        base: Option<&str>,
    ) -> Option<CheckAnswer> {
        let (cached, RequestContext { project, servers, .. }) = (self.0.get(&key)?, context);
        for (directory, table) in &cached.route_tables {
            (Arc::as_ptr(&project.route_directory(directory).await.ok()?) == table.as_ptr())
                .then_some(())?;
        }
        for (launch, instance) in &cached.servers {
            let lease = servers.pool.lease(launch, &servers.settings.config).ok()?;
            let _waiting = servers.progress.begin_wait(&lease);
            let server =
                lease.get_running().filter(|server| Arc::as_ptr(server) == instance.as_ptr())?;
            server.is_unchanged_since(cached.start_revision).await.then_some(())?;
        }
        for commit in &cached.bases {
            tracker.is_unchanged_since(commit, base, cached.start_revision).await.then_some(())?;
        }
        tracing::debug!(cache = "hit");
        Some(cached.answer.clone())
    }

    /// `start_revision` must precede every read that `answer` depends on.
    pub fn insert(
        &self,
        context: &RequestContext,
        key: u64,
        start_revision: WatchRevision,
        plan: &CheckPlan,
        outcome: &CheckOutcome,
        answer: &CheckAnswer,
    ) {
        let find_server = |launch: &Arc<LaunchConfig>| {
            Some((launch.clone(), Arc::downgrade(&context.servers.pool.find_running(launch)?)))
        };
        let servers: Option<Vec<_>> = outcome.launches.iter().map(find_server).collect();
        // Outside git, a repository that is created later would not invalidate the answer.
        let bases: Option<Vec<_>> = outcome.base_commits.iter().cloned().collect();
        let is_cacheable = answer.answer.state == State::Fresh
            && plan.explicit_files.is_empty()
            && answer.answer.items.len() <= MAX_ITEMS_PER_ANSWER;
        let Some((servers, bases)) = servers.zip(bases).filter(|_| is_cacheable) else {
            return self.0.retain(|other, _| *other != key);
        };
        let route_tables = plan
            .route_tables
            .iter()
            .map(|(directory, table)| (directory.clone(), Arc::downgrade(table)))
            .collect();
        self.0.insert(
            key,
            Arc::new(CachedCheck {
                answer: answer.clone(),
                start_revision,
                route_tables,
                servers,
                bases,
            }),
        );
    }
}

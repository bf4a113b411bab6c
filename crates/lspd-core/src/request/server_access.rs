//! One request's access to the pool, with retries and its deadline.

use super::{Coverage, Deadline, ProgressTracker, progress::get_activity};
use crate::{
    blocking::run_blocking,
    instance::{Priority, ServerInstance, run_preemptible},
    pool::Pool,
    routing::{LaunchConfig, SettingsCache},
    worktrees::Worktrees,
};
use lspd_api::State;
use lspd_base::{Error, Result};
use lspd_config::Settings;
use std::{
    mem::replace,
    sync::{Arc, OnceLock},
    time::Instant,
};
use tokio::time::timeout_at;

/// After this many, a request keeps the server until it finishes, so that it cannot starve.
const MAX_PREEMPTIONS: u32 = 3;

#[derive(Clone)]
pub struct ServerAccess {
    pub pool: Arc<Pool>,
    pub worktrees: Arc<Worktrees>,
    pub settings_cache: Arc<SettingsCache>,
    pub settings: Arc<Settings>,
    pub deadline: Deadline,
    pub coverage: Arc<Coverage>,
    pub progress: Arc<ProgressTracker>,
    /// False for background work, which must not restart a server that was stopped.
    pub restarts_servers: bool,
    /// If present, no server is used, and this is set when the request needs one.
    pub needs_server: Option<Arc<OnceLock<()>>>,
}

impl ServerAccess {
    /// Runs `work` on the launch's server within the deadline, and records the outcome. `work` runs
    /// again if it is preempted or the server is replaced, and once more after a crash.
    pub async fn with_server<T, F>(
        &self,
        launch: &Arc<LaunchConfig>,
        work: impl Fn(Arc<ServerInstance>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        if let Some(needs_server) = &self.needs_server {
            _ = needs_server.set(());
            return Err(Error::Unavailable(format!("the request needs `{}`", launch.spec.id)));
        }
        let started = Instant::now();
        let result =
            timeout_at(self.deadline.expires_at, self.run_with_retries(launch, work)).await;
        let result = result.unwrap_or_else(|_| Err(self.build_timeout_error(launch)));
        tracing::debug!(server = launch.spec.id, duration_us = started.elapsed().as_micros());
        match &result {
            Ok(_) | Err(Error::SymbolNotFound(_)) => {
                self.coverage.record_server(launch, State::Fresh)
            }
            Err(error) if error.is_caller_error() || matches!(error, Error::Unsupported) => {}
            Err(error) => {
                self.coverage.mark_incomplete(error.to_note());
                self.coverage.record_server(launch, State::Unavailable);
            }
        }
        result
    }

    async fn run_with_retries<T, F>(
        &self,
        launch: &Arc<LaunchConfig>,
        work: impl Fn(Arc<ServerInstance>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut has_crashed, mut is_retry, mut preemption_count) = (false, false, 0);
        loop {
            if replace(&mut is_retry, true) || !self.settings_cache.is_latest(&self.settings) {
                self.ensure_launch_allowed(launch).await?;
            }
            let lease = self.pool.lease(launch, &self.settings.config)?;
            let _waiting = self.progress.begin_wait(&lease);
            let priority =
                if preemption_count == 0 { Priority::Foreground } else { Priority::Background };
            let result = match lease.get_or_start().await.map(|server| Box::pin(work(server))) {
                Ok(attempt) if preemption_count < MAX_PREEMPTIONS => {
                    run_preemptible(priority, attempt).await
                }
                Ok(attempt) => Some(attempt.await),
                Err(error) => Some(Err(error)),
            };
            match result {
                None => preemption_count += 1,
                Some(result) if !self.restarts_servers => return result,
                Some(Err(Error::Outdated(_))) => {}
                Some(Err(Error::Crashed(_))) if !has_crashed => has_crashed = true,
                Some(Err(Error::Crashed(summary))) => {
                    lease.wait_until_exited().await;
                    return Err(Error::Unavailable(lease.get_last_error().unwrap_or(summary)));
                }
                Some(result) => return result,
            }
        }
    }

    /// A request that began before `untrust` or a config change must not restart the server.
    async fn ensure_launch_allowed(&self, launch: &Arc<LaunchConfig>) -> Result<()> {
        let (settings, owned) = (self.settings_cache.get().await?, launch.clone());
        match run_blocking(move || owned.is_outdated(&settings)).await {
            true => Err(Error::Unavailable(format!(
                "the config or trust of `{}` changed meanwhile; ask again",
                launch.spec.id
            ))),
            false => Ok(()),
        }
    }

    fn build_timeout_error(&self, launch: &LaunchConfig) -> Error {
        let activity = self.pool.find_slot(launch).and_then(|slot| get_activity(&slot));
        Error::Unavailable(format!(
            "language server `{}` did not answer within {}{}; ask again, or raise --timeout",
            launch.spec.id,
            self.deadline.format_timeout(),
            activity.map(|activity| format!(" ({})", activity.message)).unwrap_or_default()
        ))
    }
}

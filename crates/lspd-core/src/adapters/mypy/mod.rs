//! mypy. The pool supervises `dmypy daemon` in the foreground, and each check runs `dmypy check`.
//! Where the daemon would omit errors, `mypy` runs instead.

mod daemon;
mod report;
mod sources;
mod stat_log;

use crate::{
    blocking::run_blocking,
    instance::{
        DiagnosticsByFile, DiskChecker, IncompleteReason, RawDiagnostics, ServerAdapter,
        ServerGuard, ServerInstance,
    },
    lsp::Client,
    routing::LaunchConfig,
    watch::{ChangeBatch, ChangeKind, Subscription},
};
use async_trait::async_trait;
use daemon::Daemon;
use lspd_base::{Error, Result};
use report::Report;
use sources::Sources;
use stat_log::StatLog;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

/// Each duplicate module name costs one run, which fails before any type is checked.
const MAX_DUPLICATE_MODULES: usize = 200;

#[derive(Default)]
pub struct MypyAdapter {
    daemon: OnceLock<Arc<Daemon>>,
    state: Arc<tokio::sync::Mutex<CheckerState>>,
}

#[derive(Default)]
struct CheckerState {
    subscription: Option<Arc<Subscription>>,
    stat_log: Arc<StatLog>,
    sources: Sources,
    /// Never reset, because the daemon is not told of the changes from then on.
    is_batch: bool,
    report: Option<Arc<Report>>,
    /// Why the daemon can no longer be trusted to have seen every change.
    restart_reason: Option<String>,
}

#[async_trait]
impl ServerAdapter for MypyAdapter {
    async fn prepare_daemon(&self, launch: &Arc<LaunchConfig>) -> Option<Result<Vec<String>>> {
        let launch = launch.clone();
        let daemon = run_blocking(move || Daemon::prepare(launch)).await;
        Some(daemon.map(|daemon| self.daemon.get_or_init(|| Arc::new(daemon)).build_args()))
    }

    async fn wait_until_listening(&self) {
        self.get_daemon().wait_until_listening().await;
    }

    async fn get_diagnostics(&self, guard: &ServerGuard, _file: &Path) -> Result<RawDiagnostics> {
        let reason = "reads only the disk, so it did not check this text";
        let incomplete = Some(IncompleteReason::unproven(&guard.server, reason));
        Ok(RawDiagnostics { items: Vec::new(), incomplete })
    }

    fn get_disk_checker(&self) -> Option<&dyn DiskChecker> {
        Some(self)
    }
}

impl MypyAdapter {
    fn get_daemon(&self) -> &Arc<Daemon> {
        self.daemon.get().expect("the pool calls prepare_daemon first")
    }
}

#[async_trait]
impl DiskChecker for MypyAdapter {
    fn get_name(&self) -> &'static str {
        "mypy"
    }

    async fn check_files(
        &self,
        server: &ServerInstance,
        files: &[PathBuf],
        results: &DiagnosticsByFile,
    ) -> Result<()> {
        let mut state = self.state.clone().lock_owned().await;
        let subscription = state.subscribe(server);
        subscription.scope.barrier().await;
        let (daemon, client, files) =
            (self.get_daemon().clone(), server.client.clone(), files.to_vec());
        let program = server.launch.programs[server.start_failures.len()].clone();
        // The daemon cannot cancel a check, so the task finishes it for the next request.
        let task = tokio::spawn(async move {
            let changes = subscription.take_batch();
            let task_daemon = daemon.clone();
            let (mut state, files, result) = run_blocking(move || {
                let result = state.apply_changes(&task_daemon, &changes, &files);
                (state, files, result)
            })
            .await;
            let report = match result {
                Ok(()) => state.get_report(&daemon, &program).await,
                Err(error) => Err(error),
            };
            let report = report.inspect_err(|error| state.record_failure(error, &client))?;
            let get_entry = |file: PathBuf| {
                let diagnostics = Arc::new(report.get_file_diagnostics(&file, &state.sources));
                (file, diagnostics)
            };
            Ok(files.into_iter().map(get_entry).collect::<Vec<_>>())
        });
        match task.await.map_err(|error| Error::Unavailable(error.to_string()))? {
            Ok(entries) => results.lock().extend(entries),
            Err(Error::Outdated(reason)) => return Err(server.mark_outdated(reason)),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl CheckerState {
    fn subscribe(&mut self, server: &ServerInstance) -> Arc<Subscription> {
        let (spec, stat_log) = (server.launch.spec.clone(), self.stat_log.clone());
        let subscribe = || {
            server.subscription().scope.subscribe(move |path, change| {
                let is_input = !change.in_packages && spec.is_input(path);
                if is_input {
                    stat_log.record(path);
                }
                is_input
            })
        };
        self.subscription.get_or_insert_with(subscribe).clone()
    }

    /// Fails with `Error::Outdated` if the daemon would miss one of the `changes`. It blocks.
    fn apply_changes(
        &mut self,
        daemon: &Daemon,
        changes: &ChangeBatch,
        files: &[PathBuf],
    ) -> Result<()> {
        let mut reason = self.restart_reason.clone();
        if changes.has_overflowed {
            reason = Some("the queue of changed files overflowed".into());
        }
        for path in changes.changes.keys() {
            let name = path.file_name().unwrap_or_default();
            if daemon.is_plugin(path) {
                reason = Some(format!("the plugin {name:?} changed"));
            } else if self.stat_log.take_hidden_change(path) {
                reason = Some(format!("{name:?} changed, but not its size and mtime"));
            }
        }
        if let Some(reason) = reason {
            return Err(Error::Outdated(reason));
        }
        let is_structural =
            changes.changes.values().any(|change| change.kind != ChangeKind::Changed);
        let added = self.sources.update(&daemon.launch, is_structural, files)?;
        added.iter().for_each(|path| self.stat_log.record(path));
        self.is_batch =
            self.is_batch || daemon.needs_batch_run(changes.changes.keys().chain(&added));
        if !changes.is_empty() || !added.is_empty() {
            self.report = None;
        }
        Ok(())
    }

    async fn get_report(&mut self, daemon: &Arc<Daemon>, program: &Path) -> Result<Arc<Report>> {
        while self.report.is_none() {
            let report = daemon.check(program, self.is_batch, self.sources.list_checked()).await?;
            let duplicate = report.duplicate_module.clone();
            if !duplicate
                .is_some_and(|file| self.sources.skip_duplicate(file, MAX_DUPLICATE_MODULES))
            {
                self.report = Some(Arc::new(report));
            }
        }
        Ok(self.report.clone().unwrap_or_default())
    }

    /// The request that started the task may have been cancelled, so the next one must fail too.
    fn record_failure(&mut self, error: &Error, client: &Client) {
        match error {
            Error::Crashed(_) => client.close("crashed"),
            _ => self.restart_reason = Some(error.to_string()),
        }
    }
}

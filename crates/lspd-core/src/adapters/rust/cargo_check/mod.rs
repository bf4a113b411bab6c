//! Rust's diagnostics, from `cargo check`. rust-analyzer can run it too, but does not report which
//! edit a run belongs to. lspd's own run is complete when its process exits.

mod command;
mod features;
mod messages;
mod other_features;
mod report;
mod runner;
mod write_log;

use crate::{
    instance::{DiagnosticsByFile, DiskChecker, FileDiagnostics, IncompleteReason, ServerInstance},
    watch::Subscription,
};
use async_trait::async_trait;
use command::{CheckCommand, FeatureSelection};
use lspd_base::{Result, fs::fingerprint};
use other_features::OtherFeatures;
use report::{CheckReport, contains_error};
use runner::CargoRunner;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};
use write_log::WriteLog;

const MAX_LOGGED_WRITES: usize = 100_000;

#[derive(Default)]
pub struct CargoChecker(tokio::sync::Mutex<CheckerState>);

#[derive(Default)]
struct CheckerState {
    /// Any file may be an input of the build, so this receives every change.
    subscription: Option<Arc<Subscription>>,
    write_log: Arc<WriteLog<MAX_LOGGED_WRITES>>,
    other_features: OtherFeatures,
    /// For the configured features.
    configured_report: Option<Arc<CheckReport>>,
    /// For those and the other features.
    full_report: Option<Arc<CheckReport>>,
}

#[async_trait]
impl DiskChecker for CargoChecker {
    fn get_name(&self) -> &'static str {
        "cargo"
    }

    async fn check_files(
        &self,
        server: &ServerInstance,
        files: &[PathBuf],
        results: &DiagnosticsByFile,
    ) -> Result<()> {
        let (state, root) = (&mut *self.0.lock().await, &server.launch.root.dir);
        state.discard_stale_reports(server).await;
        if let Some(report) = &state.full_report {
            insert_results(report, root, files, results);
            return Ok(());
        }
        let runner = CargoRunner {
            launch: server.launch.clone(),
            command: Arc::new(CheckCommand::from_launch(&server.launch)),
            write_log: state.write_log.clone(),
        };
        let mut report = match state.configured_report.take() {
            Some(report) => report,
            None => Arc::new(runner.run_check(&FeatureSelection::default()).await?),
        };
        state.configured_report = Some(report.clone());
        // The caller keeps these if its timeout expires during the runs for other features.
        insert_results(&report, root, files, results);
        if runner.command.checks_other_features {
            let scope = &server.subscription().scope;
            report = state.other_features.check(&runner, scope, &report).await?;
            insert_results(&report, root, files, results);
        }
        state.full_report = Some(report);
        Ok(())
    }
}

impl CheckerState {
    async fn discard_stale_reports(&mut self, server: &ServerInstance) {
        let scope = &server.subscription().scope;
        let subscription = self
            .subscription
            .get_or_insert_with(|| scope.subscribe(|_, change| !change.in_packages));
        if !subscription.has_no_changes().await {
            (self.configured_report, self.full_report) = (None, None);
            self.write_log
                .record(subscription.take_batch().changes.into_keys(), fingerprint::now());
        }
    }
}

fn insert_results(
    report: &CheckReport,
    root: &Path,
    files: &[PathBuf],
    results: &DiagnosticsByFile,
) {
    let failing_file =
        report.find_failing_file().map(|path| path.strip_prefix(root).unwrap_or(path).display());
    let mut results = results.lock();
    for file in files {
        let items = report.diagnostics.get(file).cloned().unwrap_or_default();
        let incomplete = match &failing_file {
            _ if let Some(feature) = report.unbuilt_features.get(file) => {
                Some(IncompleteReason::Unproven(format!(
                    "the code behind the feature `{feature}` is not checked, because `cargo check` cannot build it; set `check.otherFeatures = false` to check only the configured features"
                )))
            }
            _ if report.compiled_files.contains(file) || contains_error(&items) => None,
            Some(failing_file) => Some(IncompleteReason::Blocked(format!(
                "`cargo check` fails in {failing_file}, which can hide errors elsewhere"
            ))),
            None => Some(IncompleteReason::OutsideProject(
                "not in any crate that `cargo check` builds".into(),
            )),
        };
        results.insert(file.clone(), Arc::new(FileDiagnostics { items, incomplete }));
    }
}

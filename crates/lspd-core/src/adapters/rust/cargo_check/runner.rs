//! Runs cargo.

use super::{
    MAX_LOGGED_WRITES,
    command::{CheckCommand, FeatureSelection},
    report::CheckReport,
    write_log::WriteLog,
};
use crate::{blocking::run_blocking, process::ChildProcess, routing::LaunchConfig};
use cargo_metadata::{Metadata, Package};
use lspd_base::{Error, Result};
use std::{
    path::{Path, PathBuf},
    process::Output,
    sync::Arc,
};

const MAX_STDERR_LINES: usize = 12;

pub struct CargoRunner {
    pub launch: Arc<LaunchConfig>,
    pub command: Arc<CheckCommand>,
    pub write_log: Arc<WriteLog<MAX_LOGGED_WRITES>>,
}

impl CargoRunner {
    /// An error means that cargo failed with no error in the project's files.
    pub async fn run_check(&self, selection: &FeatureSelection) -> Result<CheckReport> {
        let report = self.run_check_once(selection).await?;
        match report.stale_artifacts.is_empty() {
            true => Ok(report),
            false => self.run_check_once(selection).await,
        }
    }

    /// The members of the workspace.
    pub async fn list_packages(&self) -> Result<Vec<Package>> {
        let args = ["metadata", "--no-deps", "--format-version=1"].map(str::to_owned);
        let output = self.run_cargo(&args).await?;
        let parse = move || match serde_json::from_slice::<Metadata>(&output.stdout) {
            Ok(metadata) => Ok(metadata.packages),
            Err(_) => Err(build_failure(&args[0], &output)),
        };
        run_blocking(parse).await
    }

    /// Deletes the stale artifacts of the run, so that the next one rebuilds them.
    async fn run_check_once(&self, selection: &FeatureSelection) -> Result<CheckReport> {
        let (launch, write_log) = (self.launch.clone(), self.write_log.clone());
        let args = self.command.build_args(selection);
        let output = self.run_cargo(&args).await?;
        run_blocking(move || {
            let report = CheckReport::parse(&launch, &output.stdout, &write_log.take_snapshot());
            report.stale_artifacts.iter().for_each(|path| _ = std::fs::remove_file(path));
            match output.status.success() || report.find_failing_file().is_some() {
                true => Ok(report),
                false => Err(build_failure(&args[0], &output)),
            }
        })
        .await
    }

    async fn run_cargo(&self, args: &[String]) -> Result<Output> {
        let to_error =
            |error| Error::Unavailable(format!("`cargo {}` could not be run: {error}", args[0]));
        let cargo = self.launch.tools.get("cargo").map_or(Path::new("cargo"), PathBuf::as_path);
        let mut command = self.launch.build_command(cargo);
        ChildProcess::run(command.args(args).envs(&self.command.env)).await.map_err(to_error)
    }
}

fn build_failure(subcommand: &str, output: &Output) -> Error {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = stderr.trim().lines().take(MAX_STDERR_LINES).collect();
    Error::Unavailable(format!("`cargo {subcommand}` failed:\n{}", lines.join("\n")))
}

//! Checks the code that the configured features leave out.
//!
//! One run enables all the features that gate code. If they conflict, the set is bisected until each
//! part builds. A feature that conflicts with a default one is built without the defaults.

use super::{
    command::FeatureSelection,
    features::{GatedCode, PackageFeature},
    report::CheckReport,
    runner::CargoRunner,
};
use crate::{blocking::run_blocking, watch::WatchScope};
use cargo_metadata::Package;
use lspd_api::Diagnostic;
use lspd_base::Result;
use std::{collections::BTreeSet, path::Path, sync::Arc};

/// rustc's codes for two definitions of one item, field, import or implementation.
const DUPLICATE_CODES: [&str; 9] =
    ["E0062", "E0119", "E0124", "E0201", "E0252", "E0254", "E0255", "E0428", "E0592"];
/// `#![feature]` on a stable compiler.
const NIGHTLY_CODE: &str = "E0554";

#[derive(Default)]
pub struct OtherFeatures {
    /// A change to a manifest restarts the server, so these stay valid.
    packages: Option<Arc<Vec<Package>>>,
    /// The features that were checked last, and their partition into sets that build together.
    partition: (BTreeSet<PackageFeature>, Vec<Vec<PackageFeature>>),
}

impl OtherFeatures {
    /// `configured` is the report for the configured features. The result includes it.
    pub async fn check(
        &mut self,
        runner: &CargoRunner,
        scope: &Arc<WatchScope>,
        configured: &Arc<CheckReport>,
    ) -> Result<Arc<CheckReport>> {
        let gated = self.find_gated_code(runner, scope, configured).await?;
        if gated == GatedCode::default() {
            return Ok(configured.clone());
        }
        let mut pending = match self.partition.0 == gated.features {
            true => self.partition.1.clone(),
            false => vec![gated.features.iter().cloned().collect()],
        };
        pending.retain(|features| !features.is_empty());
        let (mut reports, mut partition, mut unbuilt) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(mut features) = pending.pop() {
            let arguments = features.iter().map(|feature| feature.argument.clone()).collect();
            let selection = FeatureSelection { features: arguments, ..Default::default() };
            let report = runner.run_check(&selection).await.ok();
            match report {
                Some(report) if !report.list_errors_not_in(configured).any(is_conflict) => {
                    reports.push((selection, report));
                }
                _ if features.len() > 1 => {
                    let second_half = features.split_off(features.len() / 2);
                    pending.extend([second_half, features]);
                    continue;
                }
                _ => {
                    let package = features[0].package.clone();
                    match check_minimal(runner, package, selection.features).await {
                        Some(report) => reports.push(report),
                        None => unbuilt.push(features[0].clone()),
                    }
                }
            }
            partition.push(features);
        }
        self.partition = (gated.features, partition);
        for package in gated.minimal_packages {
            reports.extend(check_minimal(runner, package, Vec::new()).await);
        }
        let configured = configured.clone();
        let mut merged = run_blocking(move || configured.merge_others(reports, &gated.files)).await;
        let unchecked = gated.code.into_iter().filter(|(_, feature)| unbuilt.contains(feature));
        merged.unbuilt_features =
            unchecked.map(|(file, feature)| (file, feature.argument)).collect();
        Ok(Arc::new(merged))
    }

    async fn find_gated_code(
        &mut self,
        runner: &CargoRunner,
        scope: &Arc<WatchScope>,
        configured: &Arc<CheckReport>,
    ) -> Result<GatedCode> {
        let packages = match &self.packages {
            Some(packages) => packages.clone(),
            None => self.packages.insert(Arc::new(runner.list_packages().await?)).clone(),
        };
        if packages.iter().all(|package| package.features.is_empty()) {
            return Ok(GatedCode::default());
        }
        let (launch, command) = (runner.launch.clone(), runner.command.clone());
        let (scope, configured) = (scope.clone(), configured.clone());
        let find = move || {
            let sources = scope.list_files(|name| launch.spec.is_code(Path::new(name)));
            GatedCode::find(&launch.root.dir, &packages, &sources, &command, &configured)
        };
        Ok(run_blocking(find).await)
    }
}

/// Checks `package` with only `features`. `None` if the package or this machine cannot build that.
async fn check_minimal(
    runner: &CargoRunner,
    package: String,
    features: Vec<String>,
) -> Option<(FeatureSelection, CheckReport)> {
    let selection = FeatureSelection { features, minimal_package: Some(package) };
    let result = runner.run_check(&selection).await;
    let report = result.inspect_err(|error| tracing::debug!(?selection, %error)).ok()?;
    let is_supported = !report.diagnostics.values().flatten().any(is_unsupported_build);
    is_supported.then_some((selection, report))
}

fn is_conflict(error: &Diagnostic) -> bool {
    is_unsupported_build(error)
        || error.code.as_deref().is_some_and(|code| DUPLICATE_CODES.contains(&code))
}

fn is_unsupported_build(error: &Diagnostic) -> bool {
    error.code.as_deref() == Some(NIGHTLY_CODE) || error.span.text.contains("compile_error!")
}

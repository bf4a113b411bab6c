//! The result of one `cargo check` run. Parsing reads files, so it blocks.

use super::{command::FeatureSelection, messages::MessageConverter, write_log::WriteTimes};
use crate::routing::LaunchConfig;
use cargo_metadata::{Artifact, Message, PackageId};
use lspd_api::{Diagnostic, Severity};
use lspd_base::{
    fs::{FileFingerprint, fingerprint::Timestamp},
    paths::normalize,
    text::Text,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

#[derive(Clone, Default)]
pub struct CheckReport {
    /// Sorted, without duplicates.
    pub diagnostics: BTreeMap<PathBuf, Vec<Diagnostic>>,
    /// The sources of the crates that compiled.
    pub compiled_files: HashSet<PathBuf>,
    /// Outputs that cargo reused although one of their sources is newer.
    pub stale_artifacts: Vec<PathBuf>,
    /// By each file with code behind it, a feature that this machine cannot build.
    pub unbuilt_features: HashMap<PathBuf, String>,
    /// For the packages that compiled.
    pub enabled_features: HashMap<PackageId, Vec<String>>,
}

impl CheckReport {
    pub fn parse(launch: &LaunchConfig, stdout: &[u8], write_times: &WriteTimes) -> Self {
        let (mut report, mut converter) = (Self::default(), MessageConverter::new(launch));
        for line in stdout.split(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Message::BuildScriptExecuted(script)) => {
                    converter.output_directories.push(script.out_dir.into());
                }
                Ok(Message::CompilerMessage(message)) => {
                    if let Some(item) = converter.convert_message(&message) {
                        report.diagnostics.entry(item.span.path.clone()).or_default().push(item);
                    }
                }
                Ok(Message::CompilerArtifact(artifact))
                    if artifact.package_id.repr.starts_with("path+") =>
                {
                    report.add_artifact(artifact, &launch.root.dir, write_times);
                }
                _ => {}
            }
        }
        for items in report.diagnostics.values_mut() {
            items.sort();
            items.dedup_by(|a, b| is_same_diagnostic(a, b));
        }
        report
    }

    pub fn list_errors_not_in<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = &'a Diagnostic> {
        self.diagnostics.values().flatten().filter(|item| {
            let mut known = other.diagnostics.get(&item.span.path).into_iter().flatten();
            item.severity == Severity::Error && !known.any(|known| is_same_diagnostic(known, item))
        })
    }

    /// Adds the errors of runs with other features. Their warnings are mostly about code that the
    /// combination leaves unused. `gated_files` are those whose code depends on the features.
    pub fn merge_others(
        &self,
        others: Vec<(FeatureSelection, Self)>,
        gated_files: &BTreeSet<PathBuf>,
    ) -> Self {
        let (mut merged, mut blocked_files) = (self.clone(), HashSet::new());
        for (selection, other) in others {
            let errors: Vec<_> = other.list_errors_not_in(&merged).cloned().collect();
            if !errors.is_empty() {
                blocked_files.extend(
                    gated_files.iter().filter(|file| !other.compiled_files.contains(*file)),
                );
            }
            for mut error in errors {
                // A baseline comparison ignores help lines, so the set of features may change.
                error.message +=
                    &format!("\nhelp: this occurs with `{}`", selection.build_args().join(" "));
                merged.diagnostics.entry(error.span.path.clone()).or_default().push(error);
            }
            merged.compiled_files.extend(other.compiled_files);
        }
        merged.compiled_files.retain(|file| !blocked_files.contains(file));
        merged.diagnostics.values_mut().for_each(|items| items.sort());
        merged
    }

    pub fn find_failing_file(&self) -> Option<&PathBuf> {
        self.diagnostics.iter().find(|(_, items)| contains_error(items)).map(|(path, _)| path)
    }

    fn add_artifact(&mut self, artifact: Artifact, root: &Path, write_times: &WriteTimes) {
        self.enabled_features.insert(artifact.package_id, artifact.features);
        let output = artifact.filenames.first();
        let Some((built_at, sources)) =
            output.and_then(|output| read_dep_info(output.as_ref(), root))
        else {
            return;
        };
        let is_newer = |source: &PathBuf| {
            FileFingerprint::of(source).is_none_or(|fingerprint| fingerprint.changed > built_at)
                || write_times.get_upper_bound(source) > built_at
        };
        // Cargo compares mtimes, so it misses a file that was replaced by an older one.
        if artifact.fresh && sources.iter().any(is_newer) {
            self.stale_artifacts.extend(artifact.filenames.into_iter().map(PathBuf::from));
        }
        self.compiled_files.extend(sources);
    }
}

/// Each target of a package repeats a diagnostic, and its help lines may differ.
fn is_same_diagnostic(a: &Diagnostic, b: &Diagnostic) -> bool {
    (&a.span, &a.code, a.severity) == (&b.span, &b.code, b.severity)
        && a.message.lines().next() == b.message.lines().next()
}

pub fn contains_error(items: &[Diagnostic]) -> bool {
    items.iter().any(|item| item.severity == Severity::Error)
}

/// When `output` was compiled and from which files, according to rustc's `.d` file.
fn read_dep_info(output: &Path, root: &Path) -> Option<(Timestamp, Vec<PathBuf>)> {
    let name = output.file_stem()?.to_str()?;
    let sibling = output.with_file_name(format!("{}.d", name.strip_prefix("lib").unwrap_or(name)));
    // A build script has its own directory.
    let path = Some(sibling).filter(|path| path.exists()).or_else(|| {
        let mut paths = fs::read_dir(output.parent()?).ok()?.flatten().map(|entry| entry.path());
        paths
            .find(|path| name.starts_with("build-script") && path.extension() == Some("d".as_ref()))
    })?;
    let text = Text::read(&path).ok()?;
    // Each source has a rule without prerequisites.
    let sources = text.as_str().lines().filter_map(|line| line.strip_suffix(':'));
    let sources = sources.map(|source| normalize(&root.join(source.replace("\\ ", " "))));
    Some((FileFingerprint::of(&path)?.modified, sources.collect()))
}

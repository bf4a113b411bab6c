//! Finds the code that the configured features leave out of the build.

use super::{command::CheckCommand, report::CheckReport};
use cargo_metadata::Package;
use lspd_base::text::Text;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageFeature {
    pub package: String,
    /// The value for `--features`.
    pub argument: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct GatedCode {
    /// Disabled features that a `cfg` or a target's `required-features` names.
    pub features: BTreeSet<PackageFeature>,
    /// Packages with code that is built only if an enabled feature is disabled.
    pub minimal_packages: BTreeSet<String>,
    /// The files with such a `cfg`.
    pub files: BTreeSet<PathBuf>,
    /// Each file that has code behind one of `features`, and not only attributes, with that feature.
    pub code: BTreeSet<(PathBuf, PackageFeature)>,
}

impl GatedCode {
    /// `report` is from the run with the configured features. Reads `sources`, so it blocks.
    pub fn find(
        root: &Path,
        packages: &[Package],
        sources: &[PathBuf],
        command: &CheckCommand,
        report: &CheckReport,
    ) -> Self {
        let mut gated = Self::default();
        for package in packages.iter().filter(|package| !package.features.is_empty()) {
            let enabled = list_enabled_features(package, command, report);
            let mut add_feature = |name: &str| {
                let is_disabled = package.features.contains_key(name) && !enabled.contains(name);
                // With resolver 1, the root package's name is not a valid prefix.
                let argument = match get_directory(package) == root {
                    true => name.to_owned(),
                    false => format!("{}/{name}", package.name),
                };
                let feature = PackageFeature { package: package.name.to_string(), argument };
                gated.features.extend(is_disabled.then(|| feature.clone()));
                is_disabled.then_some(feature)
            };
            for target in &package.targets {
                let features = target.required_features.iter().filter_map(|name| add_feature(name));
                gated
                    .code
                    .extend(features.map(|feature| (target.src_path.clone().into(), feature)));
            }
            for file in
                sources.iter().filter(|file| find_owner(packages, file) == Some(&package.id))
            {
                let Ok(text) = Text::read(file) else { continue };
                for (name, is_negated) in list_feature_conditions(text.as_str()) {
                    let needs_minimal_build = is_negated && enabled.contains(name);
                    if needs_minimal_build {
                        gated.minimal_packages.insert(package.name.to_string());
                    }
                    if add_feature(name).is_some() || needs_minimal_build {
                        gated.files.insert(file.clone());
                    }
                }
                let code = String::from_iter(
                    text.as_str().split_inclusive('\n').filter(|line| !line.contains("cfg_attr")),
                );
                let required = list_feature_conditions(&code).filter(|(_, is_negated)| !is_negated);
                gated.code.extend(
                    required.filter_map(|(name, _)| Some((file.clone(), add_feature(name)?))),
                );
            }
        }
        gated
    }
}

fn get_directory(package: &Package) -> &Path {
    let manifest = package.manifest_path.as_std_path();
    manifest.parent().unwrap_or(manifest)
}

fn find_owner<'a>(packages: &'a [Package], file: &Path) -> Option<&'a cargo_metadata::PackageId> {
    let owners = packages.iter().filter(|package| file.starts_with(get_directory(package)));
    owners.max_by_key(|package| get_directory(package)).map(|package| &package.id)
}

/// Cargo reports the features of a package only if it compiles, so the manifest is read too.
fn list_enabled_features<'a>(
    package: &'a Package,
    command: &'a CheckCommand,
    report: &'a CheckReport,
) -> BTreeSet<&'a str> {
    let prefix = format!("{}/", package.name);
    let configured = command.features.iter().map(|name| name.strip_prefix(&prefix).unwrap_or(name));
    let reported = report.enabled_features.get(&package.id).into_iter().flatten();
    let all = package.features.keys().filter(|_| command.has_all_features);
    let mut pending: Vec<_> = configured.chain(reported.chain(all).map(String::as_str)).collect();
    pending.extend(command.has_default_features.then_some("default"));
    let mut enabled = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if enabled.insert(name) {
            pending.extend(package.features.get(name).into_iter().flatten().map(String::as_str));
        }
    }
    enabled
}

/// The name in each `feature = "NAME"`, and whether it is inside a `not(...)`.
fn list_feature_conditions(source: &str) -> impl Iterator<Item = (&str, bool)> {
    source.match_indices("feature").filter_map(|(offset, keyword)| {
        let value = source[offset + keyword.len()..].trim_start().strip_prefix('=')?;
        let (name, _) = value.trim_start().strip_prefix('"')?.split_once('"')?;
        let condition = source[..offset].rsplit(['[', ';', '{', '}']).next()?;
        let mut negations = Vec::new();
        for part in condition.split_inclusive(['(', ')']) {
            match part.strip_suffix('(') {
                Some(operator) => negations.push(operator.trim_end().ends_with("not")),
                None if part.ends_with(')') => _ = negations.pop(),
                None => {}
            }
        }
        Some((name, negations.contains(&true)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_have_their_polarity() {
        let source = r#"#[cfg(all(not(any(unix, feature="a")), feature = "b"))] fn f() { let feature = 1; }
            #![cfg_attr(not(
                feature = "c"), no_std)] #![feature(test)]"#;
        let conditions: Vec<_> = list_feature_conditions(source).collect();
        assert_eq!(conditions, [("a", true), ("b", false), ("c", true)]);
    }
}

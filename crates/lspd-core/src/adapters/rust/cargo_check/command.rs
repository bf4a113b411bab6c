//! The command line of `cargo check`, from rust-analyzer's `cargo` and `check` settings.

use crate::routing::LaunchConfig;
use lspd_base::json::{self, iter_strings};
use serde_json::Value;
use std::collections::BTreeMap;

/// Options that lspd decides. Each takes a value.
const RESERVED_OPTIONS: [&str; 2] = ["--message-format", "--target-dir"];

/// Features to build in addition to the configured ones, or instead of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FeatureSelection {
    /// Values for `--features`.
    pub features: Vec<String>,
    /// This package is built without its default features, and no other package is built.
    pub minimal_package: Option<String>,
}

impl FeatureSelection {
    pub fn build_args(&self) -> Vec<String> {
        let package = self.minimal_package.iter();
        let package =
            package.flat_map(|name| [format!("--package={name}"), "--no-default-features".into()]);
        let features =
            (!self.features.is_empty()).then(|| format!("--features={}", self.features.join(",")));
        package.chain(features).collect()
    }
}

#[derive(Debug, Default)]
pub struct CheckCommand {
    subcommand: String,
    pub features: Vec<String>,
    pub has_all_features: bool,
    pub has_default_features: bool,
    has_all_targets: bool,
    extra_args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub checks_other_features: bool,
}

impl CheckCommand {
    pub fn from_launch(launch: &LaunchConfig) -> Self {
        let mut options = launch.get_initialization_options();
        json::merge(&mut options, &launch.get_settings()["rust-analyzer"]);
        Self::from_options(&options)
    }

    fn from_options(options: &Value) -> Self {
        let (cargo, check) = (&options["cargo"], &options["check"]);
        let get_setting = |key: &str| if check[key].is_null() { &cargo[key] } else { &check[key] };
        let variables =
            [cargo, check].into_iter().filter_map(|table| table["extraEnv"].as_object());
        let mut command = Self {
            subcommand: check["command"].as_str().unwrap_or("check").to_owned(),
            features: iter_strings(get_setting("features")).map(str::to_owned).collect(),
            has_all_features: get_setting("features") == "all",
            has_default_features: get_setting("noDefaultFeatures") != true,
            has_all_targets: get_setting("allTargets") != false,
            extra_args: Vec::new(),
            env: (variables.flatten())
                .filter(|(name, _)| *name != "CARGO_TARGET_DIR")
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
                .collect(),
            checks_other_features: check["otherFeatures"] != false,
        };
        let override_command: Vec<_> = iter_strings(&check["overrideCommand"]).collect();
        let has_placeholder = override_command.iter().any(|word| word.contains(['$', '{']));
        match override_command[..] {
            ["cargo", subcommand, ref args @ ..] if !has_placeholder => {
                command = Self {
                    subcommand: subcommand.to_owned(),
                    has_default_features: true,
                    env: command.env,
                    checks_other_features: command.checks_other_features,
                    ..Self::default()
                };
                command.add_args(args.iter().copied());
            }
            _ => {
                let targets =
                    if check["targets"].is_null() { &cargo["target"] } else { &check["targets"] };
                let targets = iter_strings(targets).chain(targets.as_str());
                command.add_args(targets.flat_map(|target| ["--target", target]));
                command.add_args(
                    iter_strings(&cargo["extraArgs"]).chain(iter_strings(&check["extraArgs"])),
                );
            }
        }
        command
    }

    /// Cargo rejects a repeated flag, so those that `build_args` sets become fields.
    fn add_args<'a>(&mut self, mut args: impl Iterator<Item = &'a str>) {
        while let Some(arg) = args.next() {
            let (name, value) =
                arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
            match name {
                "--" => {
                    self.extra_args.extend([arg].into_iter().chain(&mut args).map(str::to_owned))
                }
                "--workspace" | "--all" | "--keep-going" | "--quiet" | "-q" => {}
                "--all-targets" => self.has_all_targets = true,
                "--all-features" => self.has_all_features = true,
                "--no-default-features" => self.has_default_features = false,
                "--features" | "-F" => {
                    let list = value.or_else(|| args.next()).unwrap_or_default();
                    self.features.extend(list.split([',', ' ']).map(str::to_owned));
                }
                _ if RESERVED_OPTIONS.contains(&name) => _ = value.or_else(|| args.next()),
                _ => self.extra_args.push(arg.to_owned()),
            }
        }
    }

    pub fn build_args(&self, selection: &FeatureSelection) -> Vec<String> {
        // Tests and examples often need the default features.
        let is_minimal = selection.minimal_package.is_some();
        let flags = [
            ("--workspace", !is_minimal),
            ("--all-targets", self.has_all_targets && !is_minimal),
            ("--all-features", self.has_all_features && !is_minimal),
            ("--no-default-features", !self.has_default_features && !is_minimal),
        ];
        let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag));
        let fixed = [&self.subcommand, "--keep-going", "--quiet", "--message-format=json"];
        let features = self.features.iter().filter(|_| !is_minimal);
        (fixed.into_iter().chain(flags).map(str::to_owned))
            .chain(selection.build_args())
            .chain(features.map(|feature| format!("--features={feature}")))
            .chain(self.extra_args.iter().cloned())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn settings_become_arguments() {
        for (options, expected) in [
            (json!(null), "check --workspace --all-targets"),
            (
                json!({ "cargo": { "features": "all", "target": "wasm" }, "check": { "features": ["a"], "allTargets": false } }),
                "check --workspace --features=a --target wasm",
            ),
            (
                json!({ "check": { "command": "clippy", "extraArgs": ["--all-targets", "--target-dir", "out", "--", "-q"] } }),
                "clippy --workspace --all-targets -- -q",
            ),
            (
                json!({ "check": { "overrideCommand": ["cargo", "clippy", "--message-format=json", "-F", "a,b"] } }),
                "clippy --workspace --features=a --features=b",
            ),
            (
                json!({ "check": { "overrideCommand": ["./x.py", "check"] } }),
                "check --workspace --all-targets",
            ),
        ] {
            let args =
                CheckCommand::from_options(&options).build_args(&FeatureSelection::default());
            assert_eq!(
                args.join(" ").replace(" --keep-going --quiet --message-format=json", ""),
                expected
            );
        }
    }
}

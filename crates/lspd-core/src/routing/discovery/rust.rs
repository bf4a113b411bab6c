//! The settings of rust-analyzer in a project's files that select what is built and checked.

use super::resolved::{ResolvedToolchain, find_server_only};
use crate::routing::LaunchError;
use lspd_base::json;
use lspd_config::{catalog::ServerSpec, executables::ExecutableResolver};
use serde_json::{Value, json};

/// The other settings are for an editor, or would make rust-analyzer write into the project.
const FOLLOWED_KEYS: [&str; 12] = [
    "cargo.allTargets",
    "cargo.features",
    "cargo.noDefaultFeatures",
    "cargo.target",
    "check.allTargets",
    "check.command",
    "check.extraArgs",
    "check.extraEnv",
    "check.features",
    "check.noDefaultFeatures",
    "check.overrideCommand",
    "check.targets",
];

/// `rust-analyzer.toml` overrides `.vscode/settings.json`, and a nearer file overrides a farther one.
pub fn find_rust_analyzer(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let mut toolchain = find_server_only(spec, resolver, &[])?;
    for directory in resolver.tracked_fs.list_ancestors(&resolver.root.dir).into_iter().rev() {
        let [vscode, toml] = [".vscode/settings.json", "rust-analyzer.toml"]
            .map(|name| resolver.tracked_fs.read_table(&directory.join(name)).unwrap_or_default());
        for key in FOLLOWED_KEYS {
            let from_vscode = vscode[format!("rust-analyzer.{key}")]
                .to_string()
                .replace("${workspaceFolder}", "${project}");
            let from_vscode: Value = serde_json::from_str(&from_vscode).unwrap_or_default();
            for value in [&from_vscode, json::get_nested(&toml, key)] {
                if let Some((table, name)) = key.split_once('.').filter(|_| !value.is_null()) {
                    json::merge(&mut toolchain.project_options, &json!({ table: { name: value } }));
                }
            }
        }
    }
    Ok(toolchain)
}

//! Toolchain discovery: the interpreter, compiler and flags that a server needs from a project.

pub mod clang;
mod clang_flags;
mod clangd_config;
mod dependencies;
mod flag_source;
mod java;
mod python;
mod python_environment;
mod resolved;
mod rust;
mod search_paths;
mod typescript;
mod typescript_version;

pub use dependencies::MissingDependencies;
pub use flag_source::{CompileFlags, FlagSource};
pub use resolved::{Variables, rebase_variables};

use super::LaunchError;
use clangd_config::ClangdConfig;
use lspd_base::fs::TrackedFs;
use lspd_config::{
    MarkerLookup,
    catalog::{ServerSpec, Toolchain},
    executables::ExecutableResolver,
};
use resolved::{ResolvedToolchain, find_server_only};
use std::path::{Path, PathBuf};

pub fn resolve_toolchain(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    match spec.toolchain {
        Some(Toolchain::Python) => python::find_python(spec, resolver),
        Some(Toolchain::Tsserver) => typescript::find_tsserver(spec, resolver),
        Some(Toolchain::TypescriptNative) => typescript::find_native(spec, resolver),
        Some(Toolchain::TypescriptLibrary) => typescript::find_library(spec, resolver),
        Some(Toolchain::Vue) => typescript::find_vue(spec, resolver),
        Some(Toolchain::Node) => typescript::find_node_server(spec, resolver),
        Some(Toolchain::Eslint) => typescript::find_eslint(spec, resolver),
        Some(Toolchain::Go) => {
            let toolchain = find_server_only(spec, resolver, &[])?;
            Ok(ResolvedToolchain {
                missing_dependencies: dependencies::check_go(resolver),
                ..toolchain
            })
        }
        Some(Toolchain::Rust) => rust::find_rust_analyzer(spec, resolver),
        Some(Toolchain::Clang) => clang::find_clangd(spec, resolver),
        Some(Toolchain::Java) => java::find_java_server(spec, resolver),
        None => find_server_only(spec, resolver, &[]),
    }
}

/// The nearest of the server's `untrusted.ignored_configs` that has a setting which lspd does not
/// apply itself.
pub fn find_ignored_config(
    tracked_fs: &mut TrackedFs,
    spec: &ServerSpec,
    dir: &Path,
) -> Option<PathBuf> {
    let (mut config_dir, marker) =
        tracked_fs.find_nearest_marker(dir, &spec.untrusted.ignored_configs)?;
    if spec.toolchain == Some(Toolchain::Clang) {
        let mut ancestors = tracked_fs.list_ancestors(dir).into_iter();
        config_dir = ancestors.find(|dir| ClangdConfig::read(tracked_fs, dir).needs_clangd)?.into();
    }
    Some(config_dir.join(marker.file()))
}

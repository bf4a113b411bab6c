//! The result of toolchain discovery, and the server lookup that all toolchains share.

use super::{dependencies::MissingDependencies, flag_source::CompileFlags};
use crate::{
    routing::{LaunchError, SetupProblem},
    watch::DirectoryKind,
};
use lspd_config::{catalog::ServerSpec, executables::ExecutableResolver};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// The values of the toolchain's `${NAME}` variables.
pub type Variables = BTreeMap<&'static str, Value>;

#[derive(Default)]
pub struct ResolvedToolchain {
    /// Never empty.
    pub programs: Vec<PathBuf>,
    pub variables: Variables,
    /// Initialization options from the project's files. The server's entry overrides them.
    pub project_options: Value,
    pub extra_watch_dirs: Vec<(PathBuf, DirectoryKind)>,
    pub missing_dependencies: Option<MissingDependencies>,
    /// Caller variables that this toolchain reads, in addition to the server's `caller_env`.
    pub caller_env: Vec<&'static str>,
    /// Descriptions of the project settings that are ignored until the project is trusted.
    pub ignored_settings: Vec<String>,
    /// Any other reason why the server's diagnostics are unreliable.
    pub diagnostics_problem: Option<SetupProblem>,
    /// `diagnostics_problem` says only that the project expects another server, so it does not apply
    /// if `--server` names this one.
    pub is_substitute: bool,
    pub compile_flags: Option<CompileFlags>,
}

/// Applies `rebase_path` to each list of directories. Single paths are tools, and are unchanged.
pub fn rebase_variables(
    variables: &Variables,
    rebase_path: impl Fn(&Path) -> PathBuf,
) -> Variables {
    let rebase_value = |value: &Value| match value.is_array() {
        true => lspd_base::json::iter_strings(value)
            .map(|dir| to_path_value(&rebase_path(dir.as_ref())))
            .collect(),
        false => value.clone(),
    };
    variables.iter().map(|(name, value)| (*name, rebase_value(value))).collect()
}

pub fn find_server_only(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
    project_bins: &[&str],
) -> Result<ResolvedToolchain, LaunchError> {
    let programs = resolver.find_server(spec, project_bins);
    if !programs.is_empty() {
        return Ok(ResolvedToolchain { programs, ..ResolvedToolchain::default() });
    }
    let exec_policy = &resolver.exec_policy.permit_all();
    let mut trusted_resolver = ExecutableResolver {
        trusted: true,
        exec_policy,
        tracked_fs: resolver.tracked_fs,
        ..*resolver
    };
    Err(match trusted_resolver.find_server(spec, project_bins).first() {
        Some(program) => LaunchError::untrusted(
            &format!("{} is inside the project", program.display()),
            resolver.root,
        ),
        None if spec.command.contains('/') => {
            LaunchError::missing(&format!("language server `{}` not found", spec.command), spec)
        }
        None => LaunchError::missing(
            &format!("{} `{}` not found on PATH", spec.get_kind_name(), spec.command),
            spec,
        ),
    })
}

pub fn to_path_value(path: &Path) -> Value {
    path.to_string_lossy().into()
}

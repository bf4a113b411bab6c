//! The resolved parameters for starting one server for one root.

use super::{
    FileFilter, LaunchError, SetupProblem,
    config_chain::ExtendedConfigs,
    discovery::{self, CompileFlags, MissingDependencies, Variables},
};
use crate::{storage::gc, watch::DirectoryKind};
use lspd_api::CALLER_VARIABLES;
use lspd_base::{dirs, fs::FileFingerprint, hash::stable_hash, json, paths, text::uri};
use lspd_config::{
    Root,
    catalog::{Checker, Restrictions, ServerSpec},
    executables::ExecutableResolver,
};
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};
use tokio::process::Command;

#[derive(Debug, Clone)]
pub struct LaunchConfig {
    pub spec: Arc<ServerSpec>,
    pub root: Root,
    pub is_trusted: bool,
    /// Candidate executables. The first that starts is used.
    pub programs: Vec<PathBuf>,
    pub search_path: Vec<PathBuf>,
    pub tools: BTreeMap<String, PathBuf>,
    pub file_filter: FileFilter,
    pub extended_configs: ExtendedConfigs,
    /// Directories outside the root that the server reads.
    pub extra_watch_dirs: Vec<(PathBuf, DirectoryKind)>,
    /// For a shadow checkout: the user's checkout, and the shadow directory.
    pub shadow_checkout: Option<(PathBuf, PathBuf)>,
    /// It is a second server on the same root, which keeps the base's texts as its overlay.
    is_replica: bool,
    /// Why imports may not resolve.
    pub missing_dependencies: Option<MissingDependencies>,
    /// Why its diagnostics are unreliable: a missing external checker, or ignored project settings.
    pub diagnostics_problem: Option<SetupProblem>,
    /// Launches with the same key share a server.
    pub key: u64,
    /// When this was resolved from the disk.
    pub resolved_at: Instant,
    pub(super) compile_flags: Option<CompileFlags>,
    caller_env: BTreeMap<String, String>,
    variables: Variables,
    project_options: Value,
    /// Merged into the initialization options, for a second server with another build configuration.
    option_overrides: Value,
    program_fingerprint: Option<FileFingerprint>,
}

impl LaunchConfig {
    /// `ignored_config` is the nearest file of the server's `untrusted.ignored_configs`.
    /// `is_requested` says that the caller selects the servers with `--server`.
    pub(super) fn resolve(
        spec: &Arc<ServerSpec>,
        resolver: &mut ExecutableResolver,
        ignored_config: Option<&Path>,
        is_requested: bool,
    ) -> Result<Self, LaunchError> {
        let toolchain = discovery::resolve_toolchain(spec, resolver)?;
        if spec.runs_project_code && !resolver.trusted {
            let description =
                format!("{} `{}` runs the project's code", spec.get_kind_name(), spec.id);
            return Err(LaunchError::untrusted(&description, resolver.root));
        }
        let mut tools = BTreeMap::new();
        for tool in &spec.tools {
            let build_missing_error = || {
                LaunchError::unusable(format!("`{}` needs `{tool}`, which is not on PATH", spec.id))
            };
            tools
                .insert(tool.clone(), resolver.find_on_path(tool).ok_or_else(build_missing_error)?);
        }
        let mut diagnostics_problem =
            toolchain.diagnostics_problem.filter(|_| !(is_requested && toolchain.is_substitute));
        if let Some(Checker { program, install_hint }) = &spec.checker {
            match resolver.find_on_path(program) {
                Some(path) => _ = tools.insert(program.clone(), path),
                None => {
                    let description = format!("`{}` finds no errors without `{program}`", spec.id);
                    diagnostics_problem = Some(SetupProblem::new(
                        &description,
                        "get it with",
                        Some(install_hint.clone()),
                    ));
                }
            }
        }
        let ignored_config = ignored_config.filter(|_| !resolver.trusted).map(|file| {
            format!("`{}`", file.strip_prefix(&resolver.root.project).unwrap_or(file).display())
        });
        let ignored: Vec<_> =
            ignored_config.into_iter().chain(toolchain.ignored_settings).collect();
        let ignored_settings = (!ignored.is_empty()).then(|| {
            let (id, ignored) = (&spec.id, ignored.join(" and "));
            let description =
                format!("`{id}` runs without {ignored}, so its diagnostics may be wrong");
            SetupProblem::with_trust_hint(&description, resolver.root)
        });
        let extended_configs = ExtendedConfigs::read(resolver.tracked_fs, spec, &resolver.root.dir);
        let search_path = resolver.get_search_path();
        let is_passed = |name: &String| {
            spec.caller_env.as_ref().map_or(name != "PATH", |names| names.contains(name))
                || toolchain.caller_env.contains(&name.as_str())
        };
        let passed = resolver.env.iter().filter(|(name, value)| {
            is_passed(name)
                && value
                    .split(':')
                    .all(|part| !part.starts_with('/') || resolver.may_run(part.as_ref()))
        });
        let launch = Self {
            spec: spec.clone(),
            root: resolver.root.clone(),
            is_trusted: resolver.trusted,
            search_path,
            caller_env: passed.map(|(name, value)| (name.clone(), value.clone())).collect(),
            file_filter: FileFilter::read(resolver.tracked_fs, spec, &resolver.root.dir),
            program_fingerprint: FileFingerprint::of(&toolchain.programs[0]),
            programs: toolchain.programs,
            variables: toolchain.variables,
            project_options: toolchain.project_options,
            option_overrides: Value::Null,
            compile_flags: toolchain.compile_flags,
            extra_watch_dirs: toolchain.extra_watch_dirs,
            missing_dependencies: toolchain.missing_dependencies,
            diagnostics_problem: diagnostics_problem
                .or(ignored_settings)
                .or(extended_configs.find_problem(spec)),
            extended_configs,
            tools,
            shadow_checkout: None,
            is_replica: false,
            key: 0,
            resolved_at: Instant::now(),
        };
        Ok(launch.with_key())
    }

    fn with_key(mut self) -> Self {
        let program = std::fs::canonicalize(&self.programs[0]).ok();
        let identity =
            (&self.spec.id, &self.spec.configured_in, &self.root.dir, program, &self.tools);
        self.key = stable_hash(&(identity, &self.caller_env, &self.variables));
        if self.has_option_overrides() {
            self.key = stable_hash(&(self.key, &self.option_overrides));
        }
        self
    }

    /// Whether a server that was started for `other`, which has the same key, can be reused.
    pub fn can_reuse_server(&self, other: &Self) -> bool {
        let hash_flags = |it: &Self| it.compile_flags.as_ref().map(CompileFlags::compute_hash);
        (self.is_trusted, self.program_fingerprint) == (other.is_trusted, other.program_fingerprint)
            && self.file_filter.fingerprint == other.file_filter.fingerprint
            && self.extended_configs == other.extended_configs
            && hash_flags(self) == hash_flags(other)
            && self.missing_dependencies == other.missing_dependencies
            && self.project_options == other.project_options
            && (Arc::ptr_eq(&self.spec, &other.spec) || self.spec == other.spec)
    }

    /// The same launch for `shadow`, which contains another commit of `checkout`.
    pub fn for_shadow_checkout(&self, checkout: &Path, shadow: &Path) -> Self {
        let rebase_path = |path: &Path| paths::rebase(path, checkout, shadow);
        let mut launch = self.clone();
        launch.root.dir = rebase_path(&self.root.dir);
        launch.root.project = shadow.to_owned();
        launch.file_filter =
            FileFilter::read(&mut Default::default(), &self.spec, &launch.root.dir);
        launch.extended_configs =
            ExtendedConfigs::read(&mut Default::default(), &self.spec, &launch.root.dir);
        launch.extra_watch_dirs.clear();
        launch.shadow_checkout = Some((checkout.to_owned(), shadow.to_owned()));
        launch.variables = discovery::rebase_variables(&self.variables, rebase_path);
        launch.with_key()
    }

    pub fn to_replica(&self) -> Self {
        Self { is_replica: true, key: stable_hash(&(self.key, "replica")), ..self.clone() }
    }

    /// Whether it serves only the snapshots of `check`.
    pub fn is_temporary(&self) -> bool {
        self.is_replica || self.shadow_checkout.is_some()
    }

    /// A hash of all that determines its answers besides files, which is equal across daemon restarts.
    pub fn compute_identity(&self) -> u64 {
        let flags = self.compile_flags.as_ref().map(CompileFlags::compute_hash);
        let options = (self.get_args(), self.get_initialization_options(), self.get_settings());
        let options = (options, self.extended_configs.content_hash);
        stable_hash(&(self.key, self.is_trusted, self.program_fingerprint, flags, options))
    }

    /// Whether a change to `file` can change its answers.
    pub fn is_input(&self, file: &Path) -> bool {
        self.spec.is_input(file) || self.extended_configs.files.contains(file)
    }

    pub fn has_option_overrides(&self) -> bool {
        !self.option_overrides.is_null()
    }

    pub fn with_option_overrides(&self, option_overrides: Value) -> Self {
        Self { option_overrides, ..self.clone() }.with_key()
    }

    /// The root in the user's checkout, even if this launch serves a shadow checkout.
    pub fn get_checkout_root(&self) -> PathBuf {
        match &self.shadow_checkout {
            Some((checkout, shadow)) => paths::rebase(&self.root.dir, shadow, checkout),
            None => self.root.dir.clone(),
        }
    }

    /// Whether `file` is third-party code. The project's own ancestor directories are not
    /// considered.
    pub fn is_dependency(&self, file: &Path) -> bool {
        self.spec.is_dependency(file.strip_prefix(&self.root.project).unwrap_or(file))
    }

    /// Whether `file` is in a linked worktree below the project, which some servers index too.
    pub fn is_in_nested_worktree(&self, file: &Path) -> bool {
        let is_nested =
            |dir: &&Path| dir.starts_with(&self.root.project) && *dir != self.root.project;
        let mut directories = file.ancestors().skip(1).take_while(is_nested);
        directories.any(|dir| {
            dir.join(".git").is_file() && lspd_base::git::find_common_git_dir(dir).is_some()
        })
    }

    /// Why the server guesses the compile flags of `file`, if it does.
    pub fn explain_guessed_flags(&self, file: &Path) -> Option<String> {
        let flags = self.compile_flags.as_ref().filter(|_| !self.is_dependency(file))?;
        match &self.shadow_checkout {
            Some((checkout, shadow)) => {
                flags.explain_guess(&paths::rebase(file, shadow, checkout), checkout)
            }
            None => flags.explain_guess(file, &self.root.project),
        }
    }

    /// The note for `files`, which names one or more files whose flags are guessed for `reason`.
    pub fn describe_guessed_flags(&self, files: &str, reason: &str) -> String {
        format!("`{}` guesses the compile flags of {files}, since {reason}", self.spec.id)
    }

    /// The restrictions that apply, unless the project is trusted.
    pub fn get_restrictions(&self) -> Option<&Restrictions> {
        (!self.is_trusted).then_some(&self.spec.untrusted)
    }

    pub fn get_scratch_dir(&self) -> PathBuf {
        dirs::get_scratch_dir(&self.spec.id, &self.root.dir)
    }

    pub fn get_args(&self) -> Vec<String> {
        self.spec.args.iter().filter_map(|arg| self.expand_text(arg)).collect()
    }

    /// The server's environment variables, in addition to the daemon's.
    pub fn get_env(&self) -> BTreeMap<String, String> {
        let restricted =
            self.get_restrictions().into_iter().flat_map(|restrictions| &restrictions.env);
        let configured = self.spec.env.iter().chain(restricted);
        let path = std::env::join_paths(&self.search_path).unwrap_or_default();
        let mut env = self.caller_env.clone();
        // An empty `PATH` means the working directory, which is the project.
        let path = if path.is_empty() { "/nonexistent".into() } else { path.to_string_lossy() };
        env.insert("PATH".into(), path.into_owned());
        env.extend(
            configured.filter_map(|(name, value)| Some((name.clone(), self.expand_text(value)?))),
        );
        env
    }

    pub fn get_initialization_options(&self) -> Value {
        let mut options = self.expand_value(&self.project_options).unwrap_or_default();
        let configured = self.apply_restrictions(
            &self.spec.initialization_options,
            &self.spec.untrusted.initialization_options,
        );
        json::merge(&mut options, &configured);
        if self.has_option_overrides() {
            json::merge(&mut options, &self.option_overrides);
        }
        options
    }

    pub fn get_settings(&self) -> Value {
        self.apply_restrictions(&self.spec.settings, &self.spec.untrusted.settings)
    }

    pub fn get_workspace_folders(&self) -> Value {
        let name = self.root.dir.file_name().unwrap_or_default().to_string_lossy();
        let folders = json!([{ "uri": uri::from_path(&self.root.dir), "name": name }]);
        if self.root.is_single_file { Value::Null } else { folders }
    }

    fn apply_restrictions(&self, value: &Value, restrictions: &Value) -> Value {
        let mut value = self.expand_value(value).unwrap_or_default();
        if !self.is_trusted {
            json::merge(&mut value, restrictions);
        }
        value
    }

    fn expand_value(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Array(items) => {
                Some(items.iter().filter_map(|item| self.expand_value(item)).collect())
            }
            Value::Object(table) => Some(
                table
                    .iter()
                    .filter_map(|(key, item)| Some((key.clone(), self.expand_value(item)?)))
                    .collect(),
            ),
            Value::String(text) => {
                let variable_name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
                match variable_name.and_then(|name| self.variables.get(name)) {
                    Some(Value::Null) => None,
                    Some(value) => Some(value.clone()),
                    None => Some(
                        lspd_base::template::expand_template(text, "${", &mut |name| {
                            self.get_variable(name)
                        })
                        .into(),
                    ),
                }
            }
            other => Some(other.clone()),
        }
    }

    pub fn get_variable(&self, name: &str) -> Option<String> {
        let path = match name {
            "root" => self.root.dir.clone(),
            "root_uri" => return Some(uri::from_path(&self.root.dir)),
            "project" => self.root.project.clone(),
            "scratch" => self.get_scratch_dir(),
            "instance" => self.get_scratch_dir().join(format!("{:x}", self.key)),
            "managed" => self.spec.get_install_directory(),
            _ => return self.variables.get(name)?.as_str().map(str::to_owned),
        };
        Some(path.display().to_string())
    }

    /// A list variable expands to a colon-separated search path.
    fn expand_text(&self, text: &str) -> Option<String> {
        match self.expand_value(&text.into())? {
            Value::String(text) => Some(text),
            list => Some(json::iter_strings(&list).collect::<Vec<_>>().join(":"))
                .filter(|joined| !joined.is_empty()),
        }
    }
}

impl LaunchConfig {
    /// A command that runs in the root, with this launch's environment and no other caller's.
    pub fn build_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        CALLER_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(self.get_env()).env("PWD", &self.root.dir).current_dir(&self.root.dir);
        command
    }

    /// Protects its cache directories from garbage collection. It blocks.
    pub fn mark_directories_used(&self) {
        gc::mark_used(&self.get_scratch_dir(), &self.root.dir);
        if let Some((checkout, shadow)) = &self.shadow_checkout {
            gc::mark_used(shadow.parent().unwrap_or(shadow), checkout);
        }
    }
}

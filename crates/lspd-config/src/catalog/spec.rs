//! The definition of one server.

use super::{
    AdapterKind, DiagnosticsStrategy, Feature, FileSyncStrategy, ImpactAnalysis, OrderEffect,
    PORT_PLACEHOLDER, Package, Patterns, ReadinessSignal, Toolchain, Transport, TypeDisplay,
    parse_loopback_address,
};
use lspd_base::dirs;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

/// The `${NAME}` variables that are expanded when any server is launched.
pub const LAUNCH_VARIABLES: [&str; 6] =
    ["root", "root_uri", "project", "scratch", "instance", "managed"];
const ESCAPED_IN_DIR_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// [`LAUNCH_VARIABLES`] and the toolchain's variables are expanded in `args`, `env`,
/// `initialization_options` and `settings`. A key whose variable has no value is omitted.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSpec {
    pub id: String,
    /// Its ids in other tools.
    pub aliases: Vec<String>,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub initialization_options: Value,
    /// The response to `workspace/configuration`.
    pub settings: Value,
    /// Also send the settings with `workspace/didChangeConfiguration` at startup.
    pub push_settings: bool,
    /// Merged into lspd's client capabilities.
    pub capabilities: Value,
    /// The language id for each `.extension` or file name, in lower case.
    pub languages: BTreeMap<String, String>,
    pub role: Role,
    /// Its files are data or config, not the project's source code.
    pub auxiliary: bool,
    /// The server applies only below one of these markers. They are also the default
    /// `root.nearest`.
    pub requires: Vec<Marker>,
    /// Below one of these markers, the project has chosen it as a checker.
    pub configured_by: Vec<Marker>,
    /// The id of a server whose config it reads too, so that only one of the two runs.
    pub supersedes: Option<String>,
    /// Where this server applies, no other language server does, even if this one is not installed.
    pub exclusive: bool,
    pub root: RootMarkers,
    /// The config files with include and exclude patterns. The first that exists is used.
    pub file_filters: Vec<FileFilterSource>,

    pub toolchain: Option<Toolchain>,
    /// The path patterns of compilation databases and flag files, in order of preference. Each is
    /// also a `root.workspace` marker.
    pub flag_sources: Vec<String>,
    /// Executables that the server runs. Callers that resolve them differently get separate
    /// servers.
    pub tools: Vec<String>,
    /// The external checker that produces its diagnostics. Without it, every file appears clean.
    pub checker: Option<Checker>,
    /// The caller's environment variables that are passed to it. `None` passes all of them.
    pub caller_env: Option<Vec<String>>,
    /// Directories of a trusted project to search for `command`, in addition to the toolchain's.
    pub project_bins: Vec<String>,
    pub install_hint: Option<String>,
    pub package: Option<Package>,
    /// The id that its package is installed under.
    pub package_id: String,
    pub runs_project_code: bool,
    /// Merged in until the project is trusted.
    pub untrusted: Restrictions,

    /// The adapter for its protocol extensions and quirks; see `adapters/` in lspd-core.
    pub adapter: Option<AdapterKind>,
    pub diagnostics: DiagnosticsStrategy,
    /// A document request whose response proves that all earlier messages have been processed.
    pub flush_method: String,
    /// The number of stale `publishDiagnostics` notifications that can follow that response.
    pub stale_push_count: u32,
    /// It can drop a change that another closely follows. A document with no push after this time
    /// is sent again, and the time doubles.
    #[serde(with = "humantime_serde")]
    pub resend_timeout: Option<Duration>,
    /// An error that it finds in a file while it checks another is reported with that file's next
    /// diagnostics, even if it has been fixed since, unless the file is sent again first.
    pub defers_diagnostics: bool,
    /// It checks no further file once one has an error.
    pub stops_at_errors: bool,
    pub readiness: ReadinessSignal,
    pub file_sync: FileSyncStrategy,
    /// It is sent file events for its sources even if it has not registered for them.
    pub accepts_source_events: bool,
    pub impact_analysis: ImpactAnalysis,
    /// What can depend on which files it has checked before.
    pub check_order_affects: Option<OrderEffect>,
    /// The key with which a config in `file_filters` replaces the search paths in `settings`.
    pub search_path_key: Option<String>,
    /// The key with which such a config names a file that it inherits from.
    pub config_extension_key: Option<String>,
    /// A config in `requires` can load any file that it names.
    pub has_config_imports: bool,
    /// It gives a call such as `import_module("name")` the type of that module.
    pub resolves_dynamic_imports: bool,
    /// It reports a cycle of imports by default.
    pub reports_import_cycles: bool,
    /// How its hovers print inferred types, if they can tell whether an edit has changed one.
    pub type_display: Option<TypeDisplay>,
    /// Its diagnostics of one file take the unsaved text of others into account.
    pub supports_overlays: bool,
    /// Its input files other than sources. `None` means any file that it registers a watcher for.
    pub input_files: Option<Patterns>,
    /// A source can embed any file, so its adapter also gets every creation and deletion.
    pub embeds_files: bool,
    /// It is tested with a directory that is switched between git worktrees.
    pub serves_worktrees: bool,
    /// A change to one of these restarts the server.
    pub project_files: Patterns,
    /// Project files that `check` reports errors in, although they are not sources.
    pub checked_project_files: Patterns,
    /// Project files that the server generates.
    pub generated_files: Patterns,
    /// Creating one of these restarts the server.
    pub entry_points: Patterns,
    /// Files that mark a project within the root, which is loaded by opening a file in it.
    pub subprojects: Vec<String>,
    /// Directories of installed packages. A change in one restarts the server.
    pub package_dirs: Vec<String>,
    /// Other third-party code.
    pub dependency_patterns: Patterns,
    pub standard_library: Option<Marker>,
    /// Substrings of its error responses for a file outside the project.
    pub outside_project_errors: Vec<String>,
    /// Substrings of log messages after which it keeps running but returns empty results.
    pub fatal_logs: Vec<String>,
    /// Prefixes of its error messages for a setting that it skips.
    pub config_warning_messages: Vec<String>,
    /// Prefixes of its error messages after which it runs without the project's config.
    pub config_failure_messages: Vec<String>,
    /// It answers `documentSymbol` for a closed file, and opening one would start background work.
    pub outlines_unopened: bool,
    /// Its diagnostic codes for unresolved imports.
    pub unresolved_import_codes: Vec<String>,

    /// Its line terminators in addition to LF and CRLF.
    pub line_breaks: String,
    /// Opening a file costs a whole compilation.
    pub has_slow_open: bool,
    pub unsupported_features: Vec<Feature>,
    /// The maximum number of files that its reference search reads.
    pub search_limit: Option<usize>,
    /// At a definition, `textDocument/definition` returns the declaration.
    pub toggles_definition: bool,
    /// A rename stops at imports and re-exports, where it leaves an `as`.
    pub renames_with_alias: bool,
    /// Its call hierarchy lacks the calls through a variable or a property.
    pub omits_variable_calls: bool,
    /// Its searches treat a member and its overrides as separate symbols.
    pub omits_overrides: bool,
    /// The commands whose only effect is `workspace/applyEdit`. `None` means all.
    pub edit_commands: Option<Vec<String>>,
    /// Its source actions do not depend on the diagnostics in the request.
    pub has_standalone_source_actions: bool,
    /// Kinds of code action for which it writes to the disk itself.
    pub writing_actions: Vec<String>,
    /// Maps diagnostic codes to server-independent categories, for deduplication.
    pub diagnostic_categories: BTreeMap<String, String>,

    #[serde(with = "humantime_serde")]
    pub startup_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub request_timeout: Option<Duration>,
    /// The timeout for the `shutdown` response, and then for the exit.
    #[serde(with = "humantime_serde")]
    pub shutdown_timeout: Duration,
    pub transport: Transport,
    pub address: Option<String>,
    pub restart_on_crash: bool,
    pub max_restarts: u32,
    /// The user configured its command, so a missing executable is an error.
    #[serde(skip)]
    pub is_required: bool,
    /// It is not in the catalog, so it runs for every file that it matches.
    #[serde(skip)]
    pub is_custom: bool,
    #[serde(skip)]
    pub plugin: Option<String>,
    /// The directory of the project config that changed it.
    #[serde(skip)]
    pub configured_in: Option<PathBuf>,
}

impl Default for ServerSpec {
    fn default() -> Self {
        Self {
            id: String::new(),
            aliases: Vec::new(),
            command: String::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            initialization_options: Value::Null,
            settings: Value::Null,
            push_settings: true,
            capabilities: Value::Null,
            languages: BTreeMap::new(),
            role: Role::Language,
            auxiliary: false,
            requires: Vec::new(),
            configured_by: Vec::new(),
            supersedes: None,
            exclusive: false,
            root: RootMarkers::default(),
            file_filters: Vec::new(),
            toolchain: None,
            flag_sources: Vec::new(),
            tools: Vec::new(),
            checker: None,
            caller_env: Some(Vec::new()),
            project_bins: Vec::new(),
            install_hint: None,
            package: None,
            package_id: String::new(),
            runs_project_code: true,
            untrusted: Restrictions::default(),
            adapter: None,
            diagnostics: DiagnosticsStrategy::Unknown,
            flush_method: "textDocument/documentSymbol".into(),
            stale_push_count: 0,
            resend_timeout: None,
            defers_diagnostics: false,
            stops_at_errors: false,
            readiness: ReadinessSignal::Idle,
            file_sync: FileSyncStrategy::Events,
            accepts_source_events: true,
            impact_analysis: ImpactAnalysis::Project,
            check_order_affects: None,
            search_path_key: None,
            config_extension_key: None,
            has_config_imports: false,
            resolves_dynamic_imports: true,
            reports_import_cycles: false,
            type_display: None,
            supports_overlays: true,
            input_files: None,
            embeds_files: false,
            serves_worktrees: false,
            project_files: Patterns::default(),
            checked_project_files: Patterns::default(),
            generated_files: Patterns::default(),
            entry_points: Patterns::default(),
            subprojects: Vec::new(),
            package_dirs: Vec::new(),
            dependency_patterns: Patterns::default(),
            standard_library: None,
            outside_project_errors: Vec::new(),
            fatal_logs: Vec::new(),
            config_warning_messages: Vec::new(),
            config_failure_messages: Vec::new(),
            outlines_unopened: false,
            unresolved_import_codes: Vec::new(),
            line_breaks: "\r".into(),
            has_slow_open: false,
            unsupported_features: Vec::new(),
            search_limit: None,
            toggles_definition: false,
            renames_with_alias: false,
            omits_variable_calls: false,
            has_standalone_source_actions: false,
            omits_overrides: false,
            edit_commands: None,
            writing_actions: Vec::new(),
            diagnostic_categories: BTreeMap::new(),
            startup_timeout: Duration::from_secs(60),
            request_timeout: None,
            shutdown_timeout: Duration::from_secs(1),
            transport: Transport::Stdio,
            address: None,
            restart_on_crash: true,
            max_restarts: 5,
            is_required: false,
            is_custom: false,
            plugin: None,
            configured_in: None,
        }
    }
}

impl ServerSpec {
    /// What messages call it.
    pub fn get_kind_name(&self) -> &'static str {
        if self.role == Role::Checker { "checker" } else { "language server" }
    }

    pub fn get_language(&self, file: &Path) -> Option<&str> {
        self.get_language_by_name(file.file_name()?)
    }

    /// Tries the whole name, then each extension from the longest: `.d.ts` before `.ts`.
    pub fn get_language_by_name(&self, name: &OsStr) -> Option<&str> {
        let mut name = name.to_string_lossy();
        if name.chars().any(char::is_uppercase) {
            name = name.to_lowercase().into();
        }
        let mut starts = [0].into_iter().chain(name.match_indices('.').map(|(offset, _)| offset));
        starts.find_map(|start| self.languages.get(&name[start..])).map(String::as_str)
    }

    /// Whether `file` is source code for this server, as opposed to data.
    pub fn is_code(&self, file: &Path) -> bool {
        !self.auxiliary && self.get_language(file).is_some()
    }

    /// A server for data files, or one that reads a single file, has no state that a switch could
    /// leave behind.
    pub fn can_serve_worktrees(&self) -> bool {
        self.serves_worktrees || self.auxiliary || self.impact_analysis == ImpactAnalysis::File
    }

    pub fn is_source_or_config(&self, file: &Path) -> bool {
        self.get_language(file).is_some() || self.project_files.matches(file)
    }

    /// Whether a change to this file can change its answers.
    pub fn is_input(&self, file: &Path) -> bool {
        self.is_source_or_config(file)
            || self.input_files.as_ref().is_none_or(|reads| reads.matches(file))
    }

    /// Whether `path` is a project file, such as `tsconfig.json`, that has diagnostics of its own.
    pub fn is_checked_project_file(&self, path: &Path) -> bool {
        self.checked_project_files.matches(path)
    }
    /// Whether its diagnostics come from one run of a command-line checker.
    pub fn checks_only_disk(&self) -> bool {
        !self.supports_overlays && self.diagnostics == DiagnosticsStrategy::Adapter
    }

    pub fn is_outside_project_error(&self, error: &lspd_base::Error) -> bool {
        matches!(error, lspd_base::Error::Rejected { message, .. } if self.outside_project_errors.iter().any(|substring| message.contains(substring)))
    }

    pub fn is_dependency(&self, file: &Path) -> bool {
        lspd_base::paths::find_packages_dir(file).is_some()
            || self.dependency_patterns.matches(file)
    }

    /// The directory of the installed package. Its executables are in `bin`.
    pub fn get_install_directory(&self) -> PathBuf {
        self.get_versions_directory().join("current")
    }

    pub fn get_versions_directory(&self) -> PathBuf {
        let name = utf8_percent_encode(&self.package_id, ESCAPED_IN_DIR_NAME);
        dirs::get_data_dir().join("servers").join(name.to_string())
    }

    /// The socket address, or `None` for stdio. Port 0 means any free port.
    pub fn get_endpoint(&self) -> Result<Option<SocketAddr>, String> {
        let to_loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let arguments = self.args.iter().flat_map(|arg| arg.split('='));
        let port_argument = arguments.skip_while(|argument| *argument != "--port").nth(1);
        let endpoint = match &self.address {
            _ if self.transport == Transport::Stdio => return Ok(None),
            Some(address) => {
                parse_loopback_address(address).ok_or("`address` must be a loopback host and port")
            }
            None if self.args.iter().any(|arg| arg.contains(PORT_PLACEHOLDER)) => {
                Ok(to_loopback(0))
            }
            None => (port_argument.and_then(|port| port.parse().ok()).map(to_loopback))
                .ok_or("a socket needs `address`, or `{port}` or `--port N` in `args`"),
        };
        endpoint.map(Some).map_err(str::to_owned)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// One language server is selected for each file.
    Language,
    /// Every applicable linter is selected.
    Linter,
    /// A command-line type checker, which is selected where the project configures it.
    #[schemars(skip)]
    #[serde(rename = "command-line-checker")]
    Checker,
}

/// A file that marks a directory, optionally only if it contains some text. `*.ext` matches by
/// extension, in any letter case. Any other path may have one `*` in each component.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Marker {
    File(String),
    Containing { file: String, contains: String },
}

impl Marker {
    pub fn file(&self) -> &str {
        let (Self::File(file) | Self::Containing { file, .. }) = self;
        file
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RootMarkers {
    /// These take precedence over a `nearest` marker in a deeper directory.
    pub workspace: Vec<Marker>,
    pub nearest: Vec<Marker>,
    /// These count as `nearest` only where no ancestor has a `nearest` marker.
    pub fallback: Vec<Marker>,
    /// With no marker, prefer the caller's root to the repository.
    pub prefers_caller_root: bool,
    /// A root relative to the project, which overrides all markers.
    pub fixed: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileFilterSource {
    pub file: String,
    /// A dotted key path. `include` and `exclude` are key paths within this table.
    pub table: String,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// The keys of `exclude` whose files have no diagnostics even if they are open.
    pub suppress: Vec<String>,
    /// A pattern without a slash matches only at the root.
    pub anchored: bool,
    /// The file has mypy's syntax, which decides the keys.
    pub is_mypy_config: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Restrictions {
    pub env: BTreeMap<String, String>,
    pub initialization_options: Value,
    pub settings: Value,
    /// Notifications to send at startup, with no params.
    pub notifications: Vec<String>,
    /// The codes of the diagnostics that these restrictions cause.
    pub suppressed_codes: Vec<String>,
    /// Config files that the restricted server does not read. A `check` below one is `partial`.
    pub ignored_configs: Vec<Marker>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checker {
    pub program: String,
    pub install_hint: String,
}

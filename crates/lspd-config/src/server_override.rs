//! The server entry that every format is converted to, and how it merges over an earlier
//! definition.

use crate::catalog::{
    self, Archive, DiagnosticsStrategy, Marker, Package, Role, RootMarkers, ServerSpec, Transport,
};
use lspd_base::json::merge;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::BTreeMap, path::Path, time::Duration};

/// A server entry. It merges over the built-in server of the same id, key by key.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Entry")]
pub struct ServerOverride {
    /// True disables the server.
    pub disabled: Option<bool>,
    /// An executable name on PATH, or a path. Changing it clears the built-in `args`.
    pub command: Option<String>,
    /// Command-line arguments. `{port}` expands to a free port, and `${root}` to the root.
    pub args: Option<Vec<String>>,
    /// The extensions and file names that it serves.
    pub extensions: Option<Vec<String>>,
    /// The language id of each extension, where it is not the server's id.
    pub languages: Option<BTreeMap<String, String>>,
    /// The nearest directory with one of these files is the root.
    pub root_markers: Option<Vec<String>>,
    /// A fixed root, which overrides the markers. A relative path is resolved against the project.
    pub workspace_folder: Option<String>,
    /// Shown when the command is missing.
    pub install_hint: Option<String>,
    /// The archive that `lspctl install` downloads.
    pub archive: Option<Archive>,
    /// Additional environment variables.
    pub env: Option<BTreeMap<String, String>>,
    /// Sent with `initialize`.
    pub initialization_options: Value,
    /// Sent at startup, and in response to `workspace/configuration`.
    pub settings: Value,
    pub role: Option<Role>,
    pub diagnostics: Option<DiagnosticsMode>,
    /// True restricts the server to trusted projects. The default for a command that is not in the
    /// catalog.
    pub runs_project_code: Option<bool>,
    /// The timeout for `initialize`, such as "60s".
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub startup_timeout: Option<Duration>,
    /// The timeout for each later request.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub request_timeout: Option<Duration>,
    /// The timeout for a graceful shutdown.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub shutdown_timeout: Option<Duration>,
    pub transport: Option<Transport>,
    /// Where a socket server listens, such as "127.0.0.1:7658". Loopback only.
    pub address: Option<String>,
    /// False marks the server broken at its first crash. A broken server is retried with
    /// exponential backoff.
    pub restart_on_crash: Option<bool>,
    /// The maximum number of consecutive restarts after a crash.
    pub max_restarts: Option<u32>,
}

/// How lspd obtains final diagnostics.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "UserRecipe")]
pub enum DiagnosticsMode {
    /// It answers `textDocument/diagnostic`.
    Pull,
    /// Its `publishDiagnostics` for a document version is final for that version.
    Versioned,
}

impl ServerOverride {
    /// The keys that it sets.
    pub fn get_set_keys(&self) -> Vec<String> {
        let Ok(Value::Object(table)) = serde_json::to_value(self) else { return Vec::new() };
        let list_keys = |(key, value): (String, Value)| match value {
            Value::Null => Vec::new(),
            // Tables are merged, so their keys may come from several files.
            Value::Object(parts) if key != "archive" => {
                parts.keys().map(|part| format!("{key}.{part}")).collect()
            }
            _ => vec![key],
        };
        table.into_iter().flat_map(list_keys).collect()
    }

    pub fn runs_lspctl(&self) -> bool {
        self.command.as_ref().is_some_and(|command| Path::new(command).ends_with("lspctl"))
    }

    /// Sets `command` and `args` from a whole command line.
    pub fn with_command_line(self, mut command_line: Vec<String>) -> Self {
        let command = if command_line.is_empty() { String::new() } else { command_line.remove(0) };
        Self { command: Some(command), args: Some(command_line), ..self }
    }

    /// Merges this entry over `existing`. An error names the missing or invalid key.
    pub fn apply_to(self, id: &str, existing: Option<&ServerSpec>) -> Result<ServerSpec, String> {
        if self.runs_lspctl() {
            return Err("runs `lspctl`, so the daemon would wait for itself".into());
        }
        // Another program with a command-line checker's id is a language server of the user's.
        let existing = existing.filter(|existing| {
            existing.role != Role::Checker
                || self.command.as_ref().is_none_or(|command| {
                    Path::new(command).file_name() == Path::new(&existing.command).file_name()
                })
        });
        let mut spec = self.select_base(id, existing);
        spec.id = id.to_owned();
        spec.is_custom = existing.is_none_or(|existing| existing.is_custom);
        if let Some(command) = self.command {
            if existing.is_none_or(|existing| existing.command != command) {
                spec.args.clear();
            }
            spec.command = command;
            spec.is_required = true;
        }
        if let Some(extensions) = self.extensions {
            let keys = extensions.iter().flat_map(|extension| get_language_keys(extension));
            spec.languages = keys.map(|key| (key.clone(), find_language_id(&spec, &key))).collect();
        }
        for (extension, language) in self.languages.into_iter().flatten() {
            let keys = get_language_keys(&extension).into_iter();
            spec.languages.extend(keys.map(|key| (key, language.clone())));
        }
        if let Some(markers) = self.root_markers {
            let nearest = markers.into_iter().map(Marker::File).collect();
            spec.root = RootMarkers { nearest, ..RootMarkers::default() };
        }
        if let Some(archive) = self.archive {
            spec.package = Some(Package::Archive(vec![archive]));
            spec.package_id = id.to_owned();
            spec.install_hint = Some(format!("lspctl install {id}"));
        }
        spec.diagnostics = match self.diagnostics {
            Some(DiagnosticsMode::Pull) => DiagnosticsStrategy::Pull,
            Some(DiagnosticsMode::Versioned) => DiagnosticsStrategy::Versioned,
            None => spec.diagnostics,
        };
        spec.env.extend(self.env.into_iter().flatten());
        merge(&mut spec.initialization_options, &self.initialization_options);
        merge(&mut spec.settings, &self.settings);
        spec.root.fixed = self.workspace_folder.or(spec.root.fixed);
        spec.args = self.args.unwrap_or(spec.args);
        spec.install_hint = self.install_hint.or(spec.install_hint);
        spec.role = self.role.unwrap_or(spec.role);
        spec.runs_project_code = self.runs_project_code.unwrap_or(spec.runs_project_code);
        spec.startup_timeout = self.startup_timeout.unwrap_or(spec.startup_timeout);
        spec.request_timeout = self.request_timeout.or(spec.request_timeout);
        spec.shutdown_timeout = self.shutdown_timeout.unwrap_or(spec.shutdown_timeout);
        spec.transport = self.transport.unwrap_or(spec.transport);
        spec.address = self.address.or(spec.address);
        spec.restart_on_crash = self.restart_on_crash.unwrap_or(spec.restart_on_crash);
        spec.max_restarts = self.max_restarts.unwrap_or(spec.max_restarts);
        validate_complete(&spec).map(|()| spec)
    }

    /// A command in the catalog inherits that server's definition, whatever its `id`.
    fn select_base(&self, id: &str, existing: Option<&ServerSpec>) -> ServerSpec {
        let get_file_name = |command: &str| Path::new(command).file_name().map(ToOwned::to_owned);
        let new_program = self.command.as_deref().map(get_file_name);
        if let Some(existing) = existing
            && new_program
                .as_ref()
                .is_none_or(|new_program| *new_program == get_file_name(&existing.command))
        {
            return existing.clone();
        }
        let known = catalog::get_built_in_servers()
            .iter()
            .filter(|spec| Some(get_file_name(&spec.command)) == new_program);
        let unknown =
            ServerSpec { runs_project_code: true, caller_env: None, ..ServerSpec::default() };
        match (known.min_by_key(|spec| spec.requires.len()), existing) {
            (Some(known), _) => {
                ServerSpec { requires: Vec::new(), exclusive: false, ..(**known).clone() }
            }
            // The command may wrap the same server, but the built-in package does not install it.
            (None, Some(existing)) => {
                ServerSpec { runs_project_code: true, package: None, ..existing.clone() }
            }
            (None, None) => ServerSpec { package_id: id.to_owned(), ..unknown },
        }
    }
}

fn validate_complete(spec: &ServerSpec) -> Result<(), String> {
    let missing_key = match () {
        () if spec.command.trim().is_empty() => "`command`",
        () if spec.languages.is_empty() => "`extensions`",
        () => return spec.get_endpoint().map(drop),
    };
    let known = catalog::get_built_in_servers().iter().map(|spec| spec.id.as_str());
    Err(
        match lspd_base::format::find_closest(&spec.id, known).filter(|nearest| *nearest != spec.id)
        {
            Some(nearest) => {
                format!("needs {missing_key}; the nearest built-in server is `{nearest}`")
            }
            None => format!("needs {missing_key}"),
        },
    )
}

/// The language id for `key`: the entry's own, else the catalog's, else the server id.
fn find_language_id(spec: &ServerSpec, key: &str) -> String {
    let mut specs =
        [spec].into_iter().chain(catalog::get_built_in_servers().iter().map(|spec| &**spec));
    specs.find_map(|spec| spec.languages.get(key)).unwrap_or(&spec.id).clone()
}

/// Without a dot it may be meant as an extension (`py`) or as a file name (`Dockerfile`).
fn get_language_keys(extension: &str) -> Vec<String> {
    let key = extension.trim().trim_start_matches('*').to_lowercase();
    if key.contains('.') { vec![key] } else { vec![format!(".{key}"), key] }
}

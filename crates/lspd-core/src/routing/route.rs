//! The candidate servers of a file, and which of them are selected.

use super::{LaunchConfig, LaunchError};
use lspd_config::{
    Config, Root,
    catalog::{Feature, Role, ServerSpec},
};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Files of one class have the same route: they share a directory and an extension.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FileClass(PathBuf, String);

impl FileClass {
    pub fn of(config: &Config, file: &Path) -> Self {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_known_by_name = config.servers.iter().any(|spec| spec.languages.contains_key(&name));
        let extension_offset = name.find('.').filter(|_| !is_known_by_name).unwrap_or(0);
        Self(file.with_file_name(""), name[extension_offset..].to_owned())
    }
}

/// The routes resolved so far in one pass over many files.
#[derive(Default)]
pub struct RoutesByClass(HashMap<FileClass, Arc<Route>>);

impl RoutesByClass {
    pub fn get(&self, class: &FileClass) -> Option<Arc<Route>> {
        self.0.get(class).filter(|route| !route.is_file_specific).cloned()
    }

    pub fn insert(&mut self, class: FileClass, route: Arc<Route>) -> Arc<Route> {
        self.0.insert(class, route.clone());
        route
    }
}

/// Every server that could serve one [`FileClass`], in order of preference.
#[derive(Debug, Clone, Default)]
pub struct Route {
    pub language: Option<String>,
    pub candidates: Vec<Candidate>,
    /// `lsp = false`.
    pub is_disabled: bool,
    /// A project's config matches full file names, or the file's content selected the language, so
    /// this route is not valid for the rest of its [`FileClass`].
    pub is_file_specific: bool,
    pub notes: Vec<String>,
    /// The config with the project's files applied, if it has any.
    pub config: Option<Arc<Config>>,
}

#[derive(Debug, Clone)]
pub struct Candidate {
    pub spec: Arc<ServerSpec>,
    pub root: Root,
    pub launch: Result<Arc<LaunchConfig>, LaunchError>,
    /// The project is configured for it, or it needs no config.
    pub applies: bool,
    /// It is expected to answer, so a launch error is reported.
    pub is_selected: bool,
    /// The project's config names it as a checker.
    pub is_configured: bool,
    /// A check uses it, so a launch error makes the check incomplete.
    pub is_checker: bool,
}

impl Candidate {
    /// The project is configured for it, but it cannot run.
    pub fn is_missing_linter(&self) -> bool {
        self.spec.role == Role::Linter && self.applies && self.launch.is_err()
    }

    /// Whether it may handle an operation that the selected servers do not support. A linter that
    /// runs no project code needs no config for that.
    fn is_fallback(&self) -> bool {
        let needs_no_config = self.spec.role == Role::Linter && !self.spec.runs_project_code;
        !self.is_selected && self.launch.is_ok() && (self.applies || needs_no_config)
    }
}

impl Route {
    pub fn get_selected(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.is_selected)
    }

    /// The servers of a check. Where the project configures a checker that can run, a language
    /// server that it does not configure serves only the other operations.
    pub fn get_checkers(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.is_checker)
    }

    /// The servers to try for `feature`: the selected ones and then, if `requested_servers` is
    /// empty, the other installed ones.
    pub fn get_providers(
        &self,
        feature: Feature,
        requested_servers: &[String],
    ) -> impl Iterator<Item = &Candidate> {
        let filter_by_role =
            |role| self.get_selected().filter(move |candidate| candidate.spec.role == role);
        let allows_fallback = requested_servers.is_empty();
        let fallbacks = self
            .candidates
            .iter()
            .filter(move |candidate| allows_fallback && candidate.is_fallback());
        let providers = [Role::Language, Role::Linter, Role::Checker]
            .into_iter()
            .flat_map(filter_by_role)
            .chain(fallbacks);
        providers.filter(move |candidate| !candidate.spec.unsupported_features.contains(&feature))
    }

    /// Whether every selected server is a linter.
    pub fn has_only_linters(&self) -> bool {
        self.get_selected().next().is_some()
            && self.get_selected().all(|candidate| candidate.spec.role == Role::Linter)
    }

    /// The messages for configured servers that a check does without: a linter that needs trust, and
    /// a checker that cannot run where another configured checker can.
    pub fn list_skipped_checkers(&self) -> impl Iterator<Item = &str> {
        let skipped = self.candidates.iter().filter(|candidate| !candidate.is_checker);
        skipped.filter_map(|candidate| {
            let error = candidate.launch.as_ref().err()?;
            let needs_trust = matches!(error, LaunchError::Untrusted(_));
            (candidate.is_configured || candidate.is_missing_linter() && needs_trust)
                .then(|| error.get_message())
        })
    }

    /// Why no server is selected for `file`.
    pub fn explain_unsupported(&self, file: &Path, requested_servers: &[String]) -> String {
        let file_type = match file.extension() {
            Some(extension) => format!("`.{}` files", extension.display()),
            None => format!("`{}`", file.file_name().unwrap_or_default().display()),
        };
        match requested_servers {
            _ if self.is_disabled => "`lsp = false` turns every language server off".into(),
            [] if self.language.is_some() => {
                format!(
                    "no language server applies to {file_type} here; `lspctl which FILE` says why"
                )
            }
            [] => format!("no language server is known for {file_type}; add one in daemon.toml"),
            requested_servers => {
                format!("`{}` does not serve {file_type}", requested_servers.join("`, `"))
            }
        }
    }
}

//! The state that a server's notifications and requests build up.

use super::watchers::RegisteredWatchers;
use gen_lsp_types as lsp;
use lspd_api::Progress;
use lspd_base::text::uri;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

/// Sees each notification before [`ServerState`] does.
pub trait NotificationHandler: Send + Sync {
    /// `None` leaves the notification to the standard handling.
    fn handle(&self, state: &mut ServerState, method: &str, params: &RawValue) -> Option<Reaction>;
}

pub enum Reaction {
    Ignored,
    /// Wakes waiters, and counts as activity for hang detection.
    StateChanged,
    /// Sends this notification to the server.
    Reply {
        method: &'static str,
        params: Value,
    },
    /// Closes the connection for this reason.
    Close(String),
}

#[derive(Default)]
pub struct ServerState {
    settings: Value,
    workspace_folders: Value,
    /// The method of each dynamic registration, by registration id.
    registrations: HashMap<String, String>,
    pub watchers: RegisteredWatchers,
    /// Work in progress, by token.
    work: BTreeMap<String, Work>,
    pub has_finished_work: bool,
    /// Set by a [`NotificationHandler`] that recognises the server's readiness message.
    pub has_signalled_ready: bool,
    /// An error that the server reports for the project as a whole.
    pub project_error: Option<String>,
    /// Its messages about settings of the project's config that it skips.
    pub config_warnings: BTreeSet<String>,
    /// It runs without the project's config.
    pub has_rejected_config: bool,
    /// The latest diagnostics of each open document.
    pub published: HashMap<PathBuf, Option<PublishedDiagnostics>>,
    /// If `Some`, also the latest diagnostics of each file that has any, open or not.
    pub all_published: Option<HashMap<PathBuf, Arc<Vec<lsp::Diagnostic>>>>,
    /// Files that the server reports as clean although it could not check them, with the reason.
    pub failed_files: HashMap<PathBuf, String>,
    /// The first line of the last error that the server logged.
    pub last_logged_error: Option<String>,
    /// `Some` while a command runs whose `workspace/applyEdit` requests are collected.
    pub proposed_edits: Option<Vec<Value>>,
    pub close_reason: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct PublishedDiagnostics {
    uri: String,
    pub version: Option<i32>,
    pub diagnostics: Arc<Vec<lsp::Diagnostic>>,
}

#[derive(Default)]
struct Work {
    title: String,
    detail: String,
    percentage: Option<u64>,
}

impl ServerState {
    pub fn new(settings: Value, workspace_folders: Value) -> Self {
        Self { settings, workspace_folders, ..Self::default() }
    }

    pub fn has_registered(&self, method: &str) -> bool {
        self.registrations.values().any(|registered| registered == method)
    }

    pub fn has_registrations(&self) -> bool {
        !self.registrations.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.work.is_empty()
    }

    /// The work that the server reports, if any has a title.
    pub fn get_activity(&self) -> Option<Progress> {
        let work = self.work.values().find(|work| !work.title.is_empty())?;
        Some(Progress {
            message: format!("{} {}", work.title, work.detail).trim().to_owned(),
            steps: work.percentage.map(|percentage| (percentage as usize, 100)),
        })
    }

    pub(super) fn handle_notification(&mut self, method: &str, params: &RawValue) -> Reaction {
        let parse_params = || serde_json::from_str::<Value>(params.get()).unwrap_or_default();
        match method {
            "textDocument/publishDiagnostics" if self.store_diagnostics(params).is_some() => {
                Reaction::StateChanged
            }
            "$/progress" => {
                self.update_progress(&parse_params());
                Reaction::StateChanged
            }
            "window/logMessage" => {
                let entry = parse_params();
                if entry["type"] == 1 {
                    self.last_logged_error =
                        Some(to_string(&entry["message"]).lines().take(1).collect());
                }
                Reaction::Ignored
            }
            _ => Reaction::Ignored,
        }
    }

    /// The result for a request from the server, or `None` for an unknown method.
    pub(super) fn handle_request(&mut self, method: &str, params: &RawValue) -> Option<Value> {
        let params: Value = serde_json::from_str(params.get()).unwrap_or_default();
        let get_list = |key: &str| params[key].as_array().into_iter().flatten();
        match method {
            "workspace/configuration" => {
                return Some(
                    get_list("items").map(|item| self.get_section(&item["section"])).collect(),
                );
            }
            "workspace/workspaceFolders" => return Some(self.workspace_folders.clone()),
            "workspace/applyEdit" => return Some(self.collect_edit(&params["edit"])),
            "window/showDocument" => return Some(json!({ "success": false })),
            "client/registerCapability" => {
                get_list("registrations").for_each(|item| self.register(item))
            }
            "client/unregisterCapability" => {
                // The specification misspells this key, and not every server follows it.
                for registration in get_list("unregisterations").chain(get_list("unregistrations"))
                {
                    self.registrations.remove(&to_string(&registration["id"]));
                }
            }
            "window/workDoneProgress/create" | "window/showMessageRequest" => {}
            _ if method.starts_with("workspace/") && method.ends_with("/refresh") => {}
            _ => return None,
        }
        Some(Value::Null)
    }

    fn get_section(&self, name: &Value) -> Value {
        let name = to_string(name);
        let mut keys = name.split('.').filter(|key| !key.is_empty());
        let nested = keys.try_fold(&self.settings, |table, key| table.get(key));
        nested.or(self.settings.get(&name)).cloned().unwrap_or_default()
    }

    /// The edit is never applied here: it is returned to the caller whose command caused it.
    fn collect_edit(&mut self, edit: &Value) -> Value {
        match &mut self.proposed_edits {
            Some(edits) => {
                edits.push(edit.clone());
                json!({ "applied": true })
            }
            None => json!({ "applied": false, "failureReason": "no client requested this edit" }),
        }
    }

    fn register(&mut self, registration: &Value) {
        let method = to_string(&registration["method"]);
        if method == "workspace/didChangeWatchedFiles" {
            self.watchers.add(&registration["registerOptions"]["watchers"]);
        }
        self.registrations.insert(to_string(&registration["id"]), method);
    }

    /// `Some` if an open document's diagnostics were replaced.
    fn store_diagnostics(&mut self, params: &RawValue) -> Option<()> {
        let published: PublishedDiagnostics = serde_json::from_str(params.get()).ok()?;
        let file = uri::to_path(&published.uri)?;
        if let Some(all) = &mut self.all_published {
            match published.diagnostics.is_empty() {
                true => all.remove(&file),
                false => all.insert(file.clone(), published.diagnostics.clone()),
            };
        }
        let latest = self.published.get_mut(&file)?;
        let is_newer = |stored: &PublishedDiagnostics| {
            published.version.is_some() && stored.version > published.version
        };
        latest.as_ref().is_none_or(|stored| !is_newer(stored)).then(|| *latest = Some(published))
    }

    fn update_progress(&mut self, params: &Value) {
        let (token, value) = (params["token"].to_string(), &params["value"]);
        if value["kind"] == "begin" {
            self.work.insert(
                token.clone(),
                Work { title: to_string(&value["title"]), ..Work::default() },
            );
        }
        if value["kind"] == "end" {
            self.work.remove(&token);
            self.has_finished_work = true;
        } else if let Some(work) = self.work.get_mut(&token) {
            value["message"].as_str().inspect(|message| work.detail = (*message).to_owned());
            work.percentage = value["percentage"].as_u64();
        }
    }
}

fn to_string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

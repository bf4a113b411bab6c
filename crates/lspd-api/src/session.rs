//! Requests that track an agent session's diagnostics. Both require the caller's `session`.

use crate::{Diagnostic, deserialize_one_or_many};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Record the current commit as the session's base, and check the project in the background
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BeginSession {
    /// The session continues with a cleared context: keep its base, and report its errors again
    pub continues: bool,
    /// A subagent that joins the session in `cwd`; the rest of the session is unchanged
    pub listener: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionBase {
    /// The commit that errors are compared with. Absent outside a git repository.
    pub base: Option<String>,
}

/// Return the errors since the session's base commit that have not been reported to the session
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewDiagnostics {
    /// The file or files that an edit tool has just written; their repositories are tracked too
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub edited: Vec<PathBuf>,
    /// Without `edited`: how long the command ran that may have written files [default: since the last call]
    pub command_seconds: Option<f64>,
    /// The agent is about to stop: wait for any running check, and return each open error once more
    pub ends_turn: bool,
    /// The recipient within the session, such as a subagent; each gets an error once
    pub listener: Option<String>,
    /// Maximum number of errors [default: 10]
    pub limit: Option<usize>,
    /// Seconds to wait for the check of a change [default: 3]
    pub timeout: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NewsAnswer")]
pub struct NewDiagnosticsAnswer {
    pub items: Vec<Diagnostic>,
    /// The number of the session's errors since the base commit, including those already reported.
    pub open: usize,
    /// False if the wait timed out. The check continues, and a later call returns its errors.
    pub finished: bool,
    /// True once, when every check that timed out for this listener has finished.
    pub caught_up: bool,
    /// True once, when the last of the errors that this listener has received is gone.
    #[serde(default)]
    pub all_fixed: bool,
    /// The base commit of the project with the first item.
    pub base: Option<String>,
    /// What could not be checked, and why. Each note is returned once.
    pub notes: Vec<String>,
}

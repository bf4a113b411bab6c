//! One file's diagnostics, and why they may be incomplete.

use super::ServerInstance;
use gen_lsp_types as lsp;
use lspd_api::Diagnostic;
use parking_lot::Mutex;
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

#[derive(Debug, Default)]
pub struct FileDiagnostics {
    pub items: Vec<Diagnostic>,
    pub incomplete: Option<IncompleteReason>,
}

/// Diagnostics as the server sent them.
#[derive(Default)]
pub struct RawDiagnostics {
    pub items: Vec<lsp::Diagnostic>,
    pub incomplete: Option<IncompleteReason>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum IncompleteReason {
    /// The server does not count the file as part of the project.
    OutsideProject(String),
    /// Errors in another file stopped the compiler before this one.
    Blocked(String),
    /// The server cannot show that it has finished.
    Unproven(String),
    /// The server guesses the file's compile flags. If a header is then not found, the file's
    /// diagnostics are omitted, because most follow from that.
    GuessedFlags { reason: String, is_header_missing: bool },
}

/// Owned by the caller, so that results survive a timeout or a restart.
pub type DiagnosticsByFile = Mutex<BTreeMap<PathBuf, Arc<FileDiagnostics>>>;

impl From<Vec<lsp::Diagnostic>> for RawDiagnostics {
    fn from(items: Vec<lsp::Diagnostic>) -> Self {
        Self { items, incomplete: None }
    }
}

impl IncompleteReason {
    /// `predicate` completes a sentence whose subject is the server.
    pub fn unproven(server: &ServerInstance, predicate: &str) -> Self {
        Self::Unproven(format!("`{}` {predicate}", server.id()))
    }
}

//! Errors, classified by how the caller should handle them.

use lspd_api::{Note, Symbol};
use std::{io, path::Path};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The request or the config is invalid; a retry will not help.
    #[error("{0}")]
    Input(String),
    #[error("`{name}` fits {total} symbols; ask again with one of them as the target")]
    Ambiguous { name: String, candidates: Vec<Symbol>, total: usize },
    /// The search was complete, and found no such symbol.
    #[error("{0}")]
    SymbolNotFound(String),
    /// No server could answer.
    #[error("{0}")]
    Unavailable(String),
    /// The server is not installed, or the project is not trusted.
    #[error("{}", .0.message)]
    CannotStart(Box<Note>),
    /// The server exited during the request.
    #[error("{0}")]
    Crashed(String),
    /// The server cannot be synchronised, and must be restarted.
    #[error("{0}")]
    Outdated(String),
    /// The server returned an error response.
    #[error("`{server}` says: {message}")]
    Rejected { server: String, code: i64, message: String },
    #[error("the server does not offer this operation")]
    Unsupported,
}

impl Error {
    pub fn from_io(path: &Path, error: &io::Error) -> Self {
        let path = path.display();
        Self::Input(match error.kind() {
            io::ErrorKind::NotFound => format!("{path}: no such file or directory"),
            _ => format!("{path}: {error}"),
        })
    }

    pub fn from_candidates(name: &str, candidates: impl IntoIterator<Item = Symbol>) -> Self {
        let candidates = Vec::from_iter(candidates);
        Self::Ambiguous { name: name.into(), total: candidates.len(), candidates }
    }

    pub fn to_note(&self) -> Note {
        match self {
            Self::CannotStart(note) => (**note).clone(),
            error => error.to_string().into(),
        }
    }

    /// Whether to return this as an RPC error instead of a note in the answer.
    pub fn is_caller_error(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Ambiguous { .. })
    }
}

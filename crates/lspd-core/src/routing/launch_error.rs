//! Setup problems, each with the command that fixes it.

use lspd_api::{Note, NoteKind};
use lspd_config::{Root, catalog::ServerSpec};
use std::{fmt, path::Path};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SetupProblem {
    pub description: String,
    pub fix: Option<String>,
    /// `description` and `fix` as one sentence.
    note: Box<Note>,
}

/// Why a server cannot run here.
#[derive(Debug, Clone)]
pub enum LaunchError {
    Missing(SetupProblem),
    Untrusted(SetupProblem),
}

impl SetupProblem {
    /// `advice` is the text that introduces the command `fix`.
    pub fn new(description: &str, advice: &str, fix: Option<String>) -> Self {
        let advice = fix.as_ref().map(|fix| format!("; {advice} `{fix}`")).unwrap_or_default();
        Self {
            note: Box::new(format!("{description}{advice}").into()),
            description: description.to_owned(),
            fix,
        }
    }

    pub fn without_fix(description: String) -> Self {
        Self::new(&description, "", None)
    }

    pub fn to_note(&self) -> Note {
        Note::clone(&self.note)
    }

    pub fn with_install_hint(description: &str, spec: &ServerSpec) -> Self {
        let mut problem = Self::new(description, "install with", spec.install_hint.clone());
        (problem.note.kind, problem.note.server) = (NoteKind::MissingServer, Some(spec.id.clone()));
        problem
    }

    pub(super) fn with_trust_hint(description: &str, root: &Root) -> Self {
        let dir = if root.project.join(".git").exists() { &root.project } else { &root.dir };
        let fix = format!("lspctl trust {}", quote_path(dir));
        let mut problem = Self::new(description, "if you trust this project, run", Some(fix));
        problem.note.kind = NoteKind::Untrusted;
        problem
    }
}

impl fmt::Display for SetupProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.note.message)
    }
}

impl LaunchError {
    pub fn get_problem(&self) -> &SetupProblem {
        let (Self::Missing(problem) | Self::Untrusted(problem)) = self;
        problem
    }

    pub fn get_message(&self) -> &str {
        &self.get_problem().note.message
    }

    pub fn to_note(&self) -> Note {
        self.get_problem().to_note()
    }

    pub(super) fn add_prefix(&mut self, prefix: &str) {
        let (Self::Missing(problem) | Self::Untrusted(problem)) = self;
        problem.description.insert_str(0, prefix);
        problem.note.message.insert_str(0, prefix);
    }

    pub(super) fn untrusted(description: &str, root: &Root) -> Self {
        Self::Untrusted(SetupProblem::with_trust_hint(description, root))
    }

    pub(super) fn missing(description: &str, spec: &ServerSpec) -> Self {
        Self::Missing(SetupProblem::with_install_hint(description, spec))
    }

    /// For a problem that installing the server would not fix.
    pub(super) fn unusable(description: String) -> Self {
        Self::Missing(SetupProblem::without_fix(description))
    }
}

/// Quotes `path` as one shell word.
pub(super) fn quote_path(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

//! Why a server process exited.

pub enum ExitReason {
    Stopped,
    Outdated(String),
    FailedToStart(Failure),
    Crashed(Failure),
}

/// Why a server failed.
#[derive(Default)]
pub struct Failure {
    pub summary: String,
    /// The last lines of its stderr. They may quote source text, so they are not logged.
    pub stderr: String,
    /// Another process killed it, so the next start may succeed.
    pub was_killed: bool,
}

impl From<String> for Failure {
    fn from(summary: String) -> Self {
        Self { summary, ..Self::default() }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.stderr.trim() {
            "" => formatter.write_str(&self.summary),
            _ => write!(formatter, "{}; its stderr ends:\n{}", self.summary, self.stderr),
        }
    }
}

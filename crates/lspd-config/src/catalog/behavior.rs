//! The enums with which a catalog entry selects server-specific behaviour.

use serde::Deserialize;

/// How a server's interpreter, compiler or library is found; see `routing/discovery` in lspd-core.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Toolchain {
    Python,
    Tsserver,
    TypescriptNative,
    /// A server that loads TypeScript as a library.
    TypescriptLibrary,
    /// tsserver with Vue's plugin.
    Vue,
    /// A self-contained server for a project with npm packages.
    Node,
    /// A server that loads the project's own ESLint.
    Eslint,
    Go,
    /// rust-analyzer, with the settings in the project's files.
    Rust,
    Clang,
    /// A JVM that loads the project's Lombok as an agent.
    Java,
}

/// How to obtain final diagnostics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DiagnosticsStrategy {
    /// `textDocument/diagnostic`.
    Pull,
    /// The `publishDiagnostics` that carries the current document version is final.
    Versioned,
    /// The server publishes once per change, with no version. After a flush, the document is sent
    /// again, and the next publish is final.
    Resend,
    /// The server publishes only changes, and does so before it answers a later request. After a
    /// flush, the last publish is final.
    LastPush,
    /// The server's adapter obtains them.
    Adapter,
    /// Pull if supported; otherwise the published diagnostics, as `partial`.
    Unknown,
}

impl DiagnosticsStrategy {
    pub fn uses_push(self) -> bool {
        !matches!(self, Self::Pull | Self::Adapter)
    }
}

/// How to detect that a server has loaded the whole project.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReadinessSignal {
    /// The server delays its responses until then.
    Always,
    /// It reports no work in progress.
    Idle,
    /// It has reported some work, and that has ended.
    Indexed,
    /// It has sent a log or status message that contains one of these strings.
    Logged(Vec<String>),
    /// rust-analyzer's `experimental/serverStatus`. Earlier responses are incomplete.
    Quiescent,
    /// It has registered a capability. Before that, it reports no diagnostics.
    Registered,
}

/// How a change to a closed source file is sent to the server, in addition to the file event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileSyncStrategy {
    /// The event is enough.
    Events,
    /// The event is enough unless the mtime is unchanged. In that case the file is opened and
    /// `documentSymbol` is requested, which refreshes the server's cache.
    Outline,
    /// The file is opened. Too many changes at once restart the server.
    Open,
    /// As `Open`, and the file stays open.
    KeepOpen,
    /// The file is opened, or else lspd polls `rust-analyzer/viewFileText` until it shows the
    /// change.
    Verify,
}

/// Which files' diagnostics an edit can change; see `diagnostics/impact` in lspd-core.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImpactAnalysis {
    Project,
    File,
    Python,
    Typescript,
    Go,
}

impl ImpactAnalysis {
    pub fn follows_imports(self) -> bool {
        !matches!(self, Self::Project | Self::File)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TypeDisplay {
    Pyright,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OrderEffect {
    /// The wording of a diagnostic.
    Messages,
    /// Also whether there is one.
    Diagnostics,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AdapterKind {
    Clangd,
    Eslint,
    Gopls,
    Mypy,
    Pyrefly,
    RustAnalyzer,
    Tsgo,
    Tsserver,
    Vue,
}

/// The capability that an operation requires.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// No specific capability.
    Any,
    Navigation,
    Outline,
    Implementations,
    CallHierarchy,
    TypeHierarchy,
    Move,
    Format,
    Fix,
}

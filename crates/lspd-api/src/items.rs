//! The item types of responses.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A range in a file. Lines and columns are 1-based; columns count Unicode characters.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[schemars(rename = "Place")]
pub struct SourceSpan {
    pub path: PathBuf,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    /// The source line on which the range starts.
    pub text: String,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
    Hint,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    // The first field, so that diagnostics sort by severity.
    pub severity: Severity,
    #[serde(flatten)]
    pub span: SourceSpan,
    pub code: Option<String>,
    pub message: String,
    pub server: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    #[serde(flatten)]
    pub span: SourceSpan,
    /// The name of the enclosing function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enclosing: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HoverText {
    #[serde(flatten)]
    pub span: SourceSpan,
    pub contents: String,
}

/// The symbol kinds of LSP, and `type` for a type alias or another named type.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum SymbolKind {
    File,
    Module,
    Namespace,
    Package,
    Class,
    Method,
    Property,
    Field,
    Constructor,
    Enum,
    Interface,
    Function,
    Variable,
    Constant,
    String,
    Number,
    Boolean,
    Array,
    Object,
    Key,
    Null,
    EnumMember,
    Struct,
    Event,
    Operator,
    TypeParameter,
    Type,
}

impl SymbolKind {
    /// Converts an LSP `SymbolKind` number. An unknown number gives `Variable`.
    pub fn from_lsp(number: usize) -> Self {
        match number {
            1 => Self::File,
            2 => Self::Module,
            3 => Self::Namespace,
            4 => Self::Package,
            5 => Self::Class,
            6 => Self::Method,
            7 => Self::Property,
            8 => Self::Field,
            9 => Self::Constructor,
            10 => Self::Enum,
            11 => Self::Interface,
            12 => Self::Function,
            13 => Self::Variable,
            14 => Self::Constant,
            15 => Self::String,
            16 => Self::Number,
            17 => Self::Boolean,
            18 => Self::Array,
            19 => Self::Object,
            20 => Self::Key,
            21 => Self::Null,
            22 => Self::EnumMember,
            23 => Self::Struct,
            24 => Self::Event,
            25 => Self::Operator,
            26 => Self::TypeParameter,
            _ => Self::Variable,
        }
    }
}

/// A symbol. Its range starts at its name and ends at the end of its definition.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Symbol {
    #[serde(flatten)]
    pub span: SourceSpan,
    pub name: String,
    pub kind: SymbolKind,
    /// The qualified name of the enclosing symbol.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// The first line of the whole symbol.
    pub start_line: u32,
    /// Its 0-based depth in an outline or a hierarchy.
    pub depth: u32,
    /// Its declaration up to the body, on one line. Only a grammar supplies it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Symbol {
    /// Creates a symbol whose only known range is `span`, the range of its name.
    pub fn from_name_span(
        span: SourceSpan,
        name: String,
        kind: SymbolKind,
        container: Option<String>,
    ) -> Self {
        Self { start_line: span.line, span, name, kind, container, depth: 0, signature: None }
    }

    pub fn get_qualified_name(&self) -> String {
        match &self.container {
            Some(container) => format!("{container}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

/// A node of a call or type hierarchy. Its children follow it, one level deeper.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Relative")]
pub struct HierarchyNode {
    #[serde(flatten)]
    pub symbol: Symbol,
    /// The call sites.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<SourceSpan>,
    /// The symbol appears earlier in the tree, so its children are not listed again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    #[serde(flatten)]
    pub symbol: Symbol,
    /// The lines from `start_line`, with the doc comment.
    pub source: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FileEdit {
    pub path: PathBuf,
    /// The previous path of a moved file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    /// A unified diff that `git apply` accepts.
    pub diff: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    /// The value to pass as `apply`.
    pub number: usize,
    pub title: String,
    pub kind: Option<String>,
    pub server: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct ServerName {
    pub id: String,
    pub root: PathBuf,
}

/// A symbol whose code differs from the base commit. A deleted one has its old range.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChangedSymbol {
    #[serde(flatten)]
    pub symbol: Symbol,
    pub change: SymbolChange,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SymbolChange {
    Added,
    Modified,
    Deleted,
}

/// A file whose code can behave differently because of a change.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct AffectedFile {
    pub reason: ImpactReason,
    /// The number of imports between it and a changed file.
    pub distance: u32,
    pub path: PathBuf,
    /// A test runner can run it.
    pub is_test: bool,
}

/// Why a file is affected, most direct first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ImpactReason {
    /// It differs from the base commit.
    Changed,
    /// Its code uses a changed symbol, directly or through other symbols.
    Uses,
    /// It imports a module that can run changed code while it loads.
    Imports,
    /// A dependency on the change cannot be excluded.
    Unknown,
}

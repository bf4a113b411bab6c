//! Read-only requests.

use crate::{Severity, SymbolKind};
use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use std::path::PathBuf;

pub const DEFAULT_LIMIT: usize = 50;
pub const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

// The options of every query. No doc comment: clap would show it as each command's description.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    /// The working directory [default: the current directory]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Use this server instead of the default ones (repeatable)
    #[arg(long, value_name = "ID")]
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub server: Vec<String>,
    /// Maximum number of items [default: 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Timeout in seconds [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

/// How `lspctl` prints the answer of `check` for a CI system.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum ReportFormat {
    Github,
    Sarif,
}

/// Deserializes a list, or a single value as a list of one.
pub fn deserialize_one_or_many<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a known value, or a list of known values")]
    enum OneOrMany<T> {
        One(T),
        Many(Vec<T>),
    }
    Ok(match Option::deserialize(deserializer)? {
        None => Vec::new(),
        Some(OneOrMany::One(one)) => vec![one],
        Some(OneOrMany::Many(many)) => many,
    })
}

/// Defines a request with [`Options`] in addition to its own fields.
macro_rules! define_query {
    ($(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, clap::Args)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            #[command(flatten)]
            #[serde(flatten)]
            pub options: $crate::Options,
        }
    };
}

/// Defines a query with a `target` field.
macro_rules! define_target_query {
    ($(#[$meta:meta])* $name:ident { $($fields:tt)* }) => {
        $crate::queries::define_query! {
            $(#[$meta])*
            $name {
                /// FILE:LINE:COLUMN, FILE:LINE:NAME, FILE:NAME or NAME; a name may be qualified
                pub target: String,
                $($fields)*
            }
        }
    };
}

macro_rules! define_hierarchy_query {
    ($(#[$meta:meta])* $name:ident) => {
        define_target_query! {
            $(#[$meta])*
            $name {
                /// Depth of the hierarchy [default: 1]
                #[arg(long, value_name = "N")]
                pub depth: Option<u32>,
            }
        }
    };
}

pub(crate) use define_query;
pub(crate) use define_target_query;

define_query! {
    /// Report errors and warnings in files or directories
    Check {
        /// Files or directories [default: the root]
        #[arg(value_name = "PATH")]
        #[serde(default, deserialize_with = "deserialize_one_or_many")]
        pub paths: Vec<PathBuf>,
        /// Report only diagnostics that are not in HEAD
        #[arg(long)]
        #[serde(default)]
        pub new: bool,
        /// Compare with this commit; implies --new
        #[arg(long, value_name = "REF")]
        pub base: Option<String>,
        /// Minimum severity to report [default: warning]
        #[arg(long)]
        pub severity: Option<Severity>,
        /// Maximum number of files to check per server
        #[arg(long, value_name = "N")]
        pub max_files: Option<usize>,
        /// Check stdin as the content of this file, without writing it
        #[arg(long, value_name = "PATH")]
        pub stdin: Option<PathBuf>,
        /// Print GitHub Actions annotations or a SARIF 2.1.0 log, with no default limit
        #[arg(long)]
        #[serde(skip)]
        pub format: Option<ReportFormat>,
        /// The content to check for the file named by `stdin`
        #[arg(skip)]
        pub text: Option<String>,
    }
}

define_target_query! {
    /// Find a symbol's definition
    Definition {}
}

define_target_query! {
    /// Find the definition of a symbol's type
    TypeDefinition {}
}

define_target_query! {
    /// Find the implementations of an interface, trait or method
    Implementations {}
}

define_target_query! {
    /// Find every reference to a symbol, including its declaration
    References {}
}

define_target_query! {
    /// Show a symbol's type and documentation
    Hover {}
}

define_query! {
    /// Print the source of symbols, with their doc comments
    Show {
        /// FILE:LINE:COLUMN, FILE:LINE:NAME, FILE:NAME or NAME; one or several
        #[arg(required = true, value_name = "TARGET")]
        #[serde(rename = "target", alias = "targets", deserialize_with = "deserialize_one_or_many")]
        pub targets: Vec<String>,
    }
}

define_target_query! {
    /// Print a symbol's source, callers, callees and tests
    SymbolContext {}
}

define_query! {
    /// List the changed symbols, and the files that they can affect at run time
    Impact {
        /// Compare with this commit [default: HEAD]
        #[arg(long, value_name = "REF")]
        pub base: Option<String>,
        /// List only test files, one path per line, with no default limit
        #[arg(long)]
        #[serde(default)]
        pub tests: bool,
    }
}

define_hierarchy_query! {
    /// List the functions that call a function
    Callers
}

define_hierarchy_query! {
    /// List the functions that a function calls
    Callees
}

define_hierarchy_query! {
    /// List the types that a type extends or implements
    Supertypes
}

define_hierarchy_query! {
    /// List the types that extend or implement a type
    Subtypes
}

define_query! {
    /// List a file's symbols with their signatures, or a directory's most referenced symbols
    Outline {
        /// Files or directories; one or several
        #[arg(required = true, value_name = "PATH")]
        #[serde(rename = "file", alias = "paths", deserialize_with = "deserialize_one_or_many")]
        pub paths: Vec<PathBuf>,
    }
}

define_query! {
    /// Search the project's symbols, best match first
    Symbols {
        pub query: String,
        /// Only symbols of this kind, such as class or function (repeatable)
        #[arg(long, hide_possible_values = true)]
        #[serde(default, deserialize_with = "deserialize_one_or_many")]
        pub kind: Vec<SymbolKind>,
    }
}

define_query! {
    /// Send one raw LSP request to a file's server, for debugging
    RawRequest {
        pub file: PathBuf,
        pub method: String,
        /// The params as JSON; `textDocument` is added if omitted
        #[arg(value_parser = |json: &str| json.parse::<serde_json::Value>())]
        pub params: Option<serde_json::Value>,
    }
}

define_query! {
    /// Start the servers that a directory needs, and check it in the background
    Warm {
        /// A file or directory [default: the root]
        pub path: Option<PathBuf>,
    }
}

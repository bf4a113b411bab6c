//! Requests that return a diff and, with `write`, apply it.

use crate::queries::{define_query, define_target_query, deserialize_one_or_many};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What an edit does with unresolved occurrences.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum UnresolvedPolicy {
    Include,
    Skip,
}

define_target_query! {
    /// Rename a symbol everywhere
    Rename {
        /// The new name
        pub new: String,
        /// Rename or leave the occurrences that could not be resolved [default: refuse to write]
        #[arg(long)]
        pub unresolved: Option<UnresolvedPolicy>,
        /// Also rename in comments, strings and documents
        #[arg(long)]
        #[serde(default)]
        pub text_matches: bool,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_query! {
    /// Move a file and update its importers
    Move {
        pub from: PathBuf,
        /// The new path, or a directory to move it into
        pub to: PathBuf,
        /// Leave the imports that could not be updated, with `skip` [default: refuse to write]
        #[arg(long, value_name = "skip", hide_possible_values = true)]
        pub unresolved: Option<UnresolvedPolicy>,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_query! {
    /// Run a source action on a file
    Fix {
        pub file: PathBuf,
        /// The action kind, such as source.organizeImports [default: source.fixAll]
        #[arg(long)]
        pub kind: Option<String>,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_target_query! {
    /// List the quick fixes and refactorings available at a location
    Actions {
        /// Return the edit of the action with this number
        #[arg(long, value_name = "N")]
        pub apply: Option<usize>,
        /// Apply the edit instead of only printing its diff
        #[arg(long, requires = "apply")]
        #[serde(default)]
        pub write: bool,
    }
}

define_query! {
    /// Format files
    Format {
        #[arg(required = true, value_name = "FILE")]
        #[serde(deserialize_with = "deserialize_one_or_many")]
        pub files: Vec<PathBuf>,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_target_query! {
    /// Replace a symbol's declaration with the text on stdin
    Replace {
        /// The new declaration
        #[arg(skip)]
        pub text: String,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_target_query! {
    /// Insert the text on stdin before or after a symbol's declaration
    Insert {
        /// Insert above the symbol and its doc comment
        #[arg(long, conflicts_with = "after", required_unless_present = "after")]
        #[serde(default)]
        pub before: bool,
        /// Insert below the symbol
        #[arg(long)]
        #[serde(default)]
        pub after: bool,
        /// The code to insert
        #[arg(skip)]
        pub text: String,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

define_target_query! {
    /// Delete a symbol's declaration, unless references to it remain
    Delete {
        /// Ignore the occurrences that could not be resolved, with `skip` [default: refuse to write]
        #[arg(long, value_name = "skip", hide_possible_values = true)]
        pub unresolved: Option<UnresolvedPolicy>,
        /// Apply the edit instead of only printing its diff
        #[arg(long)]
        #[serde(default)]
        pub write: bool,
    }
}

//! Glob lists in the catalog.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use std::{fmt, path::Path, sync::OnceLock};

/// Globs that match the end of a path, or all of it when they start with `/`.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Patterns {
    globs: Vec<String>,
    // Compiled on first use: most servers of the catalog never run.
    compiled: OnceLock<GlobSet>,
}

impl Patterns {
    pub fn matches(&self, path: &Path) -> bool {
        !self.globs.is_empty() && self.compiled.get_or_init(|| self.compile()).is_match(path)
    }

    fn compile(&self) -> GlobSet {
        let mut set = GlobSetBuilder::new();
        for glob in &self.globs {
            let anchored = if glob.starts_with(['/']) || glob.starts_with("**") {
                glob.clone()
            } else {
                format!("**/{glob}")
            };
            let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
            set.add(glob.expect("the catalog's globs are valid"));
        }
        set.build().expect("the catalog's globs are valid")
    }
}

impl From<Vec<String>> for Patterns {
    fn from(globs: Vec<String>) -> Self {
        Self { globs, compiled: OnceLock::new() }
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.globs == other.globs
    }
}

impl fmt::Debug for Patterns {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.globs.fmt(formatter)
    }
}

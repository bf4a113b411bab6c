//! The sources of several releases of a package, which the set-up scripts install.

use crate::{
    differential::{Tree, read_tree},
    get_servers_dir,
};
use std::fs;

pub struct ReleaseSeries {
    /// The directory under `packages/releases`.
    pub name: &'static str,
    /// The directory of the sources in a project, with a trailing slash.
    pub path_prefix: &'static str,
    pub suffix: &'static str,
    /// Substrings of the paths that need dependencies, such as tests.
    pub excluded_paths: &'static [&'static str],
}

impl ReleaseSeries {
    /// Returns each installed release's version and sources, oldest first.
    pub fn read_releases(&self) -> Vec<(String, Tree)> {
        let directory = get_servers_dir().join("packages/releases").join(self.name);
        let entries = fs::read_dir(&directory).unwrap_or_else(|error| {
            panic!("cannot list {}: {error}; run scripts/test", directory.display())
        });
        let mut versions: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        versions.sort_by_key(|version| {
            version.split('.').map(|part| part.parse().unwrap()).collect::<Vec<u32>>()
        });
        let read_release = |version: String| {
            let mut tree = read_tree(&directory.join(&version), self.path_prefix, self.suffix);
            tree.retain(|path, _| !self.excluded_paths.iter().any(|part| path.contains(part)));
            (version, tree)
        };
        versions.into_iter().map(read_release).collect()
    }
}

/// `golang.org/x/mod`, as releases of Go vendor it.
pub const GO_MOD_RELEASES: ReleaseSeries =
    ReleaseSeries { name: "go-mod", path_prefix: "", suffix: ".go", excluded_paths: &[] };

//! Classifies directories by how much of them is watched.

use lspd_base::paths::PACKAGE_DIRS;
use std::{ffi::OsStr, path::Path};

const IGNORED_NAMES: [&str; 5] = [".git", ".hg", ".jj", ".svn", "__pycache__"];
/// Hidden entries among installed packages that tools write while they run. No server reads them.
const TOOL_OUTPUT_PREFIXES: [&str; 3] = [".vite", ".pnpm-workspace-state", ".nfs"];
const TOOL_OUTPUT_SUFFIXES: [&str; 4] = ["cache", ".swp", ".swo", ".swx"];
const TOOL_OUTPUT_NAMES: [&str; 8] =
    [".bin", ".tmp", ".temp", ".astro", ".mf", ".nitro", ".lock", ".DS_Store"];
const ENVIRONMENT_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
const CACHE_MARKER: &str = "CACHEDIR.TAG";

/// How much of a directory is watched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DirectoryKind {
    /// Output that no server reads.
    Cache,
    /// Its own files, and the packages installed in it.
    Shallow,
    /// A Python environment: only the directories that lead to its packages.
    Environment,
    /// A subdirectory of an installed package, at any depth. These are most of a project's
    /// directories and rarely change, so they are the first to go without a watch.
    PackageContent,
    /// The top level of one installed package, or of a package manager's store.
    Package,
    /// A directory of installed packages.
    Packages,
    /// Everything below it.
    Source,
}

impl DirectoryKind {
    /// Classifies `dir`, whose parent is a `Source` directory.
    pub fn of_subdirectory(dir: &Path) -> Option<Self> {
        let name = dir.file_name().filter(|name| Self::Source.tracks(name))?;
        Some(Self::Source.get_child_kind(name)?.refine(|name| dir.join(name).exists()))
    }

    /// Reclassifies a `Source` directory by its marker files.
    pub(super) fn refine(self, has_entry: impl Fn(&str) -> bool) -> Self {
        match self {
            Self::Source if ENVIRONMENT_MARKERS.into_iter().any(&has_entry) => Self::Environment,
            Self::Source if has_entry(CACHE_MARKER) => Self::Cache,
            kind => kind,
        }
    }

    /// Returns the kind of the subdirectory `name`, or `None` if it is not watched.
    pub(super) fn get_child_kind(self, name: &OsStr) -> Option<Self> {
        let name = name.to_string_lossy();
        match self {
            Self::Cache => None,
            Self::Package | Self::PackageContent => Some(Self::PackageContent),
            _ if PACKAGE_DIRS.contains(&&*name) => Some(Self::Packages),
            Self::Source => Some(Self::Source),
            Self::Environment if name == "lib" || name.starts_with("py") => Some(self),
            Self::Packages if name.starts_with('@') => Some(self),
            Self::Packages => Some(Self::Package),
            Self::Environment | Self::Shallow => None,
        }
    }

    /// Whether changes to the entry `name` are reported.
    pub fn tracks(self, name: &OsStr) -> bool {
        match self {
            _ if is_ignored(name) => false,
            Self::Cache => false,
            Self::Environment => self.get_child_kind(name).is_some(),
            Self::Packages | Self::Package | Self::PackageContent => !is_tool_output(name),
            Self::Source | Self::Shallow => true,
        }
    }

    pub(super) fn holds_packages(self) -> bool {
        matches!(self, Self::Packages | Self::Package | Self::PackageContent)
    }
}

/// Whether no kind of directory tracks the entry `name`.
pub(super) fn is_ignored(name: &OsStr) -> bool {
    IGNORED_NAMES.iter().any(|ignored| name == *ignored)
}

/// Whether the entry `name` affects the kind of its directory.
pub(super) fn is_marker(name: &OsStr) -> bool {
    name == CACHE_MARKER || ENVIRONMENT_MARKERS.iter().any(|marker| name == *marker)
}

fn is_tool_output(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.')
        && (TOOL_OUTPUT_NAMES.contains(&&*name)
            || TOOL_OUTPUT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || TOOL_OUTPUT_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
}

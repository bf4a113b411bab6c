//! Summarises the indexed files of each installed package.

use super::{Entry, FileIndex, ScopeId};
use crate::watch::DirectoryKind;
use lspd_base::hash::stable_hash;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The directories in which pnpm, Bun, Deno and Yarn keep one entry per package.
const STORE_NAMES: [&str; 4] = [".pnpm", ".bun", ".deno", ".store"];

/// By the package's path. A file or an unfollowed symlink in a directory of packages counts as one.
pub type PackageFingerprints = BTreeMap<PathBuf, PackageFingerprint>;

/// Order-independent hashes of a package's files, equal across processes and checkouts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PackageFingerprint {
    /// Of each file's relative path and size.
    pub sizes: u64,
    /// Of each file's relative path and mtime.
    pub timestamps: u64,
}

impl FileIndex {
    pub fn list_package_fingerprints(&self, scope: ScopeId) -> Arc<PackageFingerprints> {
        let compute = || Arc::new(self.compute_package_fingerprints(scope));
        let memoised = self.scopes.get(&scope).map(|scope| &scope.package_fingerprints);
        memoised.map(|it| it.get_or_init(compute).clone()).unwrap_or_default()
    }

    fn compute_package_fingerprints(&self, scope: ScopeId) -> PackageFingerprints {
        let mut fingerprints = PackageFingerprints::new();
        for (path, directory) in &self.directories {
            let view = directory.get_view(scope).filter(|view| view.kind.holds_packages());
            let Some(view) = view else { continue };
            let package = self.find_package(scope, path);
            for (name, entry) in directory.entries.iter().filter(|(name, _)| view.kind.tracks(name))
            {
                let file = path.join(name);
                let package = package.unwrap_or(&file);
                let Some(added) = self.hash_entry(scope, package, &file, *entry) else { continue };
                let sum = fingerprints.entry(package.to_owned()).or_default();
                sum.sizes = sum.sizes.wrapping_add(added.sizes);
                sum.timestamps = sum.timestamps.wrapping_add(added.timestamps);
            }
        }
        fingerprints
    }

    /// The package that is or contains `directory`, or `None` if its entries are packages.
    fn find_package<'a>(&self, scope: ScopeId, directory: &'a Path) -> Option<&'a Path> {
        let is_container = |path: &Path| {
            self.get_view(scope, path).is_none_or(|view| match view.kind {
                DirectoryKind::PackageContent => false,
                DirectoryKind::Package => STORE_NAMES.iter().any(|name| path.ends_with(name)),
                _ => true,
            })
        };
        directory.ancestors().take_while(|path| !is_container(path)).last()
    }

    fn hash_entry(
        &self,
        scope: ScopeId,
        package: &Path,
        path: &Path,
        entry: Entry,
    ) -> Option<PackageFingerprint> {
        let relative_path = path.strip_prefix(package).ok()?.as_os_str().as_bytes();
        match entry {
            Entry::File { observed, .. } => observed.fingerprint.map(|file| PackageFingerprint {
                sizes: stable_hash(&(relative_path, file.size)),
                timestamps: stable_hash(&(relative_path, file.modified)),
            }),
            Entry::Directory { is_symlink, .. }
                if !is_symlink || self.get_view(scope, path).is_some() =>
            {
                None
            }
            // The target of a link into a store selects the package's version.
            Entry::Directory { .. } | Entry::DanglingSymlink => {
                let hash =
                    stable_hash(&(relative_path, fs::read_link(path).ok()?.as_os_str().as_bytes()));
                Some(PackageFingerprint { sizes: hash, timestamps: hash })
            }
        }
    }
}

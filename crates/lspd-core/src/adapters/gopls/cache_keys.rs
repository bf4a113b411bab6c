//! Before 0.25, gopls's cache key for a package can omit dependencies that are three or more imports
//! away, so it returns old diagnostics, also from its cache on disk.
//!
//! The key does cover the package's own files. So gopls is sent one of them with a trailing comment
//! that has a hash of the package's dependencies.

use crate::{
    blocking::run_blocking,
    instance::{Overlay, ServerGuard, ServerInstance},
    watch::WatchRevision,
};
use lspd_base::{
    fs::fingerprint,
    hash::stable_hash,
    text::{Text, split_words},
};
use semver::Version;
use serde_json::Value;
use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The imports within the project that a chain needs, since the third can lead to another module.
const MIN_CHAIN_LENGTH: usize = 2;

/// An unknown version counts as an old one.
pub fn has_incomplete_cache_keys(server: &ServerInstance) -> bool {
    let build = server.capabilities["serverInfo"]["version"].as_str();
    let build: Value = build.and_then(|json| json.parse().ok()).unwrap_or_default();
    let version =
        build["Version"].as_str().and_then(|it| Version::parse(it.strip_prefix('v')?).ok());
    version.is_none_or(|version| version < Version::new(0, 25, 0))
}

#[derive(Default)]
pub struct CacheKeys(Arc<parking_lot::Mutex<Option<PackageGraph>>>);

/// The packages that have been read, at one revision and overlay.
struct PackageGraph {
    revision: WatchRevision,
    overlay: Overlay,
    /// Each module's import prefix and directory.
    modules: Vec<(String, PathBuf)>,
    manifest_hash: u64,
    packages: HashMap<PathBuf, Arc<Package>>,
    dependency_hashes: HashMap<PathBuf, u64>,
}

/// The Go files of one directory, with their tests.
#[derive(Default)]
struct Package {
    hash: u64,
    imports: BTreeSet<PathBuf>,
    /// Each package in the directory has one of these files in every build.
    marked_files: Vec<PathBuf>,
}

impl CacheKeys {
    /// Completes the keys of the package of `file`, and of the packages that it depends on.
    pub async fn complete(&self, guard: &ServerGuard, file: &Path) {
        let (stored, server) = (self.0.clone(), guard.server.clone());
        let (overlay, directory) = (guard.get_overlay().clone(), file.with_file_name(""));
        let hashes = run_blocking(move || {
            let (mut stored, revision) = (stored.lock(), server.get_revision());
            stored.take_if(|graph| graph.revision != revision || graph.overlay != overlay);
            stored
                .get_or_insert_with(|| PackageGraph::new(&server, overlay))
                .list_hashes(&directory)
        })
        .await;
        // After a concurrent write, a hash may be of other text than gopls has, so it is made unique.
        let is_current = hashes.is_empty() || guard.server.subscription().has_no_changes().await;
        let nonce = (!is_current).then(fingerprint::now);
        for (file, hash) in hashes {
            guard
                .append_to_document(&file, format!("\n// lspd {:x}\n", stable_hash(&(hash, nonce))))
                .await;
        }
    }
}

/// Every method blocks.
impl PackageGraph {
    fn new(server: &ServerInstance, overlay: Overlay) -> Self {
        let (mut modules, mut manifest_hash) = (Vec::new(), 0);
        for file in server.subscription().scope.list_files(|name| name == "go.mod") {
            let Ok(text) = Text::read(&file) else { continue };
            manifest_hash = stable_hash(&(&file, text.as_str())).wrapping_add(manifest_hash);
            let prefix = lspd_syntax::module_summary::go::read_import_prefix(text.as_str());
            modules.extend(prefix.map(|prefix| (prefix.to_owned(), file.with_file_name(""))));
        }
        Self {
            revision: server.get_revision(),
            overlay,
            modules,
            manifest_hash,
            packages: HashMap::new(),
            dependency_hashes: HashMap::new(),
        }
    }

    /// The files to mark for the package in `directory`, each with its hash.
    fn list_hashes(&mut self, directory: &Path) -> Vec<(PathBuf, u64)> {
        let mut hashes = Vec::new();
        for directory in self.list_closure(directory) {
            if self.has_import_chain(&directory, MIN_CHAIN_LENGTH) {
                let (hash, package) =
                    (self.hash_dependencies(&directory), self.load_package(&directory));
                hashes.extend(package.marked_files.iter().map(|file| (file.clone(), hash)));
            }
        }
        hashes
    }

    fn has_import_chain(&mut self, directory: &Path, length: usize) -> bool {
        length == 0
            || self
                .load_package(directory)
                .imports
                .iter()
                .any(|it| self.has_import_chain(it, length - 1))
    }

    fn hash_dependencies(&mut self, directory: &Path) -> u64 {
        if let Some(hash) = self.dependency_hashes.get(directory) {
            return *hash;
        }
        let dependencies = self.list_closure(directory).into_iter().filter(|it| it != directory);
        let hashes: Vec<_> = dependencies.map(|it| self.load_package(&it).hash).collect();
        *self
            .dependency_hashes
            .entry(directory.to_owned())
            .or_insert(stable_hash(&(self.manifest_hash, hashes)))
    }

    /// `directory`, and those that it imports at any depth.
    fn list_closure(&mut self, directory: &Path) -> BTreeSet<PathBuf> {
        let (mut closure, mut pending) = (BTreeSet::new(), vec![directory.to_owned()]);
        while let Some(directory) = pending.pop() {
            let package = self.load_package(&directory);
            if closure.insert(directory) {
                pending.extend(package.imports.iter().cloned());
            }
        }
        closure
    }

    fn load_package(&mut self, directory: &Path) -> Arc<Package> {
        if let Some(package) = self.packages.get(directory) {
            return package.clone();
        }
        let package = Arc::new(self.read_package(directory));
        self.packages.insert(directory.to_owned(), package.clone());
        package
    }

    fn read_package(&self, directory: &Path) -> Package {
        let on_disk =
            fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let overlaid = self.overlay.iter().map(|(path, _)| path.clone());
        let files: BTreeSet<_> = on_disk
            .chain(overlaid)
            .filter(|file| {
                file.parent() == Some(directory) && file.extension() == Some("go".as_ref())
            })
            .collect();
        let (mut package, mut marked_names) = (Package::default(), BTreeSet::new());
        let mut conditional_files = Vec::new();
        for file in files {
            let text = self
                .overlay
                .get_text(&file)
                .cloned()
                .or_else(|| Text::read(&file).ok().map(Arc::new));
            let Some(source) = text.as_deref().map(Text::as_str) else { continue };
            package.hash = stable_hash(&(package.hash, &file, source));
            // Any string may be an import path. One that is not only adds a dependency.
            let strings = source.split(['"', '`']).filter_map(|path| self.resolve_import(path));
            package.imports.extend(strings.filter(|imported| imported != directory));
            let clause =
                source.lines().find_map(|line| split_words(line.strip_prefix("package ")?).next());
            let name = clause.unwrap_or_default().to_owned();
            // gofmt leaves the comment alone only after exactly one line break.
            let is_suitable =
                !file.file_name().unwrap_or_default().as_encoded_bytes().contains(&b'_')
                    && !source.contains("go:build")
                    && source.ends_with('\n')
                    && !source.ends_with("\n\n");
            match is_suitable {
                true => package.marked_files.extend(marked_names.insert(name).then_some(file)),
                false => conditional_files.push((name, file)),
            }
        }
        let unmarked =
            conditional_files.into_iter().filter(|(name, _)| !marked_names.contains(name));
        package.marked_files.extend(unmarked.map(|(_, file)| file));
        package
    }

    fn resolve_import(&self, path: &str) -> Option<PathBuf> {
        let is_path = !path.is_empty()
            && !path.starts_with(['.', '/'])
            && !path.contains(char::is_whitespace);
        let mut directories =
            self.modules.iter().filter(|_| is_path).filter_map(|(prefix, root)| {
                Some(root.join(Path::new(path).strip_prefix(prefix).ok()?))
            });
        directories.find(|directory| directory.is_dir())
    }
}

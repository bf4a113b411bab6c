//! What impact analysis must know of the code that a Python project imports.

use super::{module_state::Names, search_roots::list_search_roots};
use crate::{
    blocking::{map_in_parallel, run_blocking},
    process::ChildProcess,
    routing::LaunchConfig,
    storage::Cache,
    watch::DirectoryKind,
};
use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::{
    fs::{FileDependencies, TrackedFs},
    hash::stable_hash,
    paths::find_packages_dir,
    text::{self, split_words},
};
use lspd_config::catalog::ImpactAnalysis;
use lspd_syntax::module_summary::{NameHash, hash_name, python};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};
use tokio::sync::Mutex;

const MAX_ENVIRONMENTS: usize = 16;
/// A tool's copy of typeshed is data, which imports every package that it has stubs for.
const SKIPPED_DIRECTORIES: [&str; 3] = ["__pycache__", "tests", "typeshed"];
const PRINT_SEARCH_PATH: &str =
    "import json, site, sys; print(json.dumps(sys.path + [site.getusersitepackages()]))";

type Entry = Arc<Mutex<Option<Arc<ExternalNames>>>>;

/// By interpreter and extra directories, which several roots can share.
static ENVIRONMENTS: LazyLock<Cache<u64, Entry, MAX_ENVIRONMENTS>> = LazyLock::new(Cache::default);

/// All but `search_roots` is shared by the servers of one environment.
#[derive(Clone)]
pub struct ExternalNames {
    /// The files and directories of each top-level module.
    modules: Arc<HashMap<String, Vec<PathBuf>>>,
    scans: Arc<parking_lot::Mutex<HashMap<String, Arc<PackageScan>>>>,
    directories: Arc<FileDependencies>,
    pub(super) search_roots: HashSet<PathBuf>,
}

pub(super) struct ImportedNames {
    /// The members of protocols, and the abstract methods.
    pub structural_members: Names,
    /// Without those of the project itself, which an editable install puts on the search path.
    pub type_names: Names,
}

#[derive(Default)]
struct PackageScan {
    structural_members: HashSet<NameHash>,
    type_names: HashSet<NameHash>,
    imported_packages: HashSet<String>,
}

impl ExternalNames {
    /// `None` for another language, and if the interpreter does not tell its search path.
    pub async fn load(launch: &Arc<LaunchConfig>) -> Option<Arc<Self>> {
        let (mut names, launch) =
            (Self::clone(&*Self::load_environment(launch).await?), launch.clone());
        let add_roots = move || {
            names.search_roots.extend(list_search_roots(&launch));
            Arc::new(names)
        };
        Some(run_blocking(add_roots).await)
    }

    async fn load_environment(launch: &Arc<LaunchConfig>) -> Option<Arc<Self>> {
        (launch.spec.impact_analysis == ImpactAnalysis::Python).then_some(())?;
        let interpreter = PathBuf::from(launch.get_variable("python")?);
        let extra = launch.extra_watch_dirs.iter().filter(|(directory, kind)| {
            *kind != DirectoryKind::Source || !directory.starts_with(&launch.root.project)
        });
        let extra: Vec<_> = extra.map(|(directory, _)| directory.clone()).collect();
        let entry = ENVIRONMENTS.get_or_insert_default(stable_hash(&(&interpreter, &extra)), 1);
        let mut entry = entry.lock_owned().await;
        if let Some(names) = entry.as_ref().filter(|names| names.directories.is_current()) {
            return Some(names.clone());
        }
        let mut command = launch.build_command(&interpreter);
        let output = ChildProcess::run(command.args(["-I", "-c", PRINT_SEARCH_PATH])).await.ok()?;
        let search_path: Vec<PathBuf> = serde_json::from_slice(&output.stdout).ok()?;
        let names = run_blocking(move || Self::list(&[search_path, extra].concat())).await;
        Some(entry.insert(Arc::new(names)).clone())
    }

    /// Blocking.
    pub(super) fn list(directories: &[PathBuf]) -> Self {
        let (mut tracked_fs, mut modules) = (TrackedFs::default(), HashMap::<_, Vec<_>>::new());
        for entry in directories.iter().flat_map(|it| tracked_fs.list_directory(it)) {
            let name = entry.file_name().and_then(|name| split_words(name.to_str()?).next());
            if let Some(name) = name.map(str::to_owned) {
                modules.entry(name).or_default().push(entry);
            }
        }
        Self {
            modules: Arc::new(modules),
            scans: Default::default(),
            directories: Arc::new(tracked_fs.into_dependencies()),
            search_roots: directories.iter().cloned().collect(),
        }
    }

    pub(super) fn has_module(&self, name: &str) -> bool {
        self.modules.contains_key(name)
    }

    /// An editable install puts the own modules of the project at `root` on the search path too.
    pub(super) fn is_installed(&self, root: &Path, name: &str) -> bool {
        let is_own = |path: &PathBuf| path.starts_with(root) && find_packages_dir(path).is_none();
        self.modules.get(name).is_some_and(|paths| !paths.iter().any(is_own))
    }

    /// For the packages that `is_imported` accepts, and those that they import. Blocking.
    pub(super) fn list_imported_names(
        &self,
        root: &Path,
        is_imported: impl Fn(&str) -> bool,
    ) -> ImportedNames {
        let packages = self.scan_imported(&is_imported);
        let is_used = |name: &str| packages.contains_key(name) || is_imported(name);
        let members = packages.values().flat_map(|it| &it.structural_members).copied();
        let installed = packages.iter().filter(|(name, _)| self.is_installed(root, name));
        let types = installed.flat_map(|(_, scan)| &scan.type_names).copied();
        let [typeshed_members, typeshed_types] =
            [python::list_typeshed_members(is_used), python::list_typeshed_type_names(is_used)]
                .map(|names| names.into_iter().map(hash_name));
        ImportedNames {
            structural_members: members.chain(typeshed_members).collect(),
            type_names: types.chain(typeshed_types).collect(),
        }
    }

    /// The packages that the project imports and that import one of its top-level `names`, both at
    /// any depth. Blocking.
    pub(super) fn list_importers_of(
        &self,
        root: &Path,
        names: &HashSet<&str>,
        is_imported: impl Fn(&str) -> bool,
    ) -> Vec<(String, PathBuf)> {
        let mut packages = self.scan_imported(is_imported);
        let is_installed = |name: &str| self.is_installed(root, name);
        packages.retain(|name, _| is_installed(name));
        let names = names.iter().filter(|name| !is_installed(name));
        let (mut names, mut importers): (HashSet<_>, _) =
            (names.map(|name| name.to_string()).collect(), Vec::new());
        loop {
            let found = packages.extract_if(|_, scan| !scan.imported_packages.is_disjoint(&names));
            let found = Vec::from_iter(found.map(|(name, _)| name));
            if found.is_empty() {
                return importers;
            }
            importers
                .extend(found.iter().map(|name| (name.clone(), self.modules[name][0].clone())));
            names.extend(found);
        }
    }

    /// The packages that `is_imported` accepts, and those that they import.
    fn scan_imported(
        &self,
        is_imported: impl Fn(&str) -> bool,
    ) -> HashMap<String, Arc<PackageScan>> {
        let mut pending = Vec::from_iter(self.modules.keys().filter(|it| is_imported(it)).cloned());
        let (mut scans, mut packages) = (self.scans.lock(), HashMap::new());
        while let Some(package) = pending.pop() {
            packages.entry(package).or_insert_with_key(|package| {
                let scan = scans
                    .entry(package.clone())
                    .or_insert_with(|| Arc::new(self.scan_package(package)));
                pending.extend(scan.imported_packages.iter().cloned());
                scan.clone()
            });
        }
        packages
    }

    fn scan_package(&self, name: &str) -> PackageScan {
        // Typeshed stands for the standard library, which is beside its `os.py`.
        let entries = self.modules.get(name).into_iter().flatten();
        let entries = entries.filter(|entry| !entry.with_file_name("os.py").exists());
        let files: Vec<_> = entries.flat_map(|entry| list_python_files(entry)).collect();
        let mut scan = PackageScan::default();
        for (members, types, packages) in map_in_parallel(&files, |file| {
            let bytes = text::read_bytes(file, MAX_SOURCE_BYTES).unwrap_or_default();
            let source = String::from_utf8_lossy(&bytes);
            let members = python::list_structural_members(&source).into_iter().map(hash_name);
            let packages = python::scan_imported_packages(&source).into_iter().map(str::to_owned);
            let types = python::list_type_names(&source).into_iter().map(hash_name);
            (Vec::from_iter(members), Vec::from_iter(types), Vec::from_iter(packages))
        }) {
            scan.structural_members.extend(members);
            scan.type_names.extend(types);
            scan.imported_packages.extend(packages);
        }
        scan
    }
}

fn list_python_files(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walker = ignore::WalkBuilder::new(directory);
    walker.standard_filters(false).hidden(true).filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        // No import can name a directory or a file with a hyphen.
        !SKIPPED_DIRECTORIES.contains(&&*name) && !name.contains('-')
    });
    let paths = walker.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.extension().is_some_and(|it| it == "py" || it == "pyi"))
}

//! Installed packages that import the project, through which a change returns to other files of it.

use super::{ExternalNames, Impact, ModuleChange, ModuleIndex};
use crate::{
    storage::Cache,
    watch::{PackageFingerprints, WatchScope},
    workspace::WorkspaceDependents,
};
use lspd_base::paths::find_packages_dir;
use lspd_syntax::module_summary::ModuleSummary;
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Weak},
};

const MAX_SCOPES: usize = 64;

type Entry = (Weak<PackageFingerprints>, Arc<WorkspaceDependents>);

/// By the address of the fingerprints, which the `Weak` keeps from being reused.
static DEPENDENTS: LazyLock<Cache<usize, Entry, MAX_SCOPES>> = LazyLock::new(Cache::default);

/// Blocking.
pub(super) fn load_workspace_dependents(
    root: &Path,
    scope: &WatchScope,
) -> Arc<WorkspaceDependents> {
    let packages = scope.list_package_fingerprints();
    let key = Arc::as_ptr(&packages).addr();
    if let Some((_, dependents)) = DEPENDENTS.get(&key) {
        return dependents;
    }
    let watched = packages.keys().filter_map(|package| find_packages_dir(package));
    let directories =
        BTreeSet::from_iter(watched.map(Path::to_owned).chain([root.join("node_modules")]));
    let directories = directories.into_iter().filter(|it| it.ends_with("node_modules"));
    let dependents = Arc::new(WorkspaceDependents::find(root, directories));
    DEPENDENTS.insert(key, (Arc::downgrade(&packages), dependents.clone()));
    dependents
}

impl ModuleChange {
    /// A change to all of the installed package `name`.
    pub fn for_package(path: PathBuf, name: &str) -> Self {
        let new = Arc::new(ModuleSummary::for_package(name));
        Self { path, old: Some(Arc::new(new.absent())), new: Some(new) }
    }
}

impl ModuleIndex {
    /// A change for each installed package that may import a file of `impact`.
    pub(super) fn list_installed_importers(
        &self,
        impact: &Impact,
        external: Option<&ExternalNames>,
    ) -> Vec<ModuleChange> {
        let mut affected = impact.ranks.keys();
        let Some(external) = external else {
            let WorkspaceDependents { packages, sources } = &*self.workspace_dependents;
            let is_reached = affected.any(|file| file.ancestors().any(|it| sources.contains(it)));
            let packages = packages.iter().filter(|_| is_reached);
            return packages
                .map(|(name, path)| ModuleChange::for_package(path.clone(), name))
                .collect();
        };
        let keys: HashSet<_> =
            self.summaries.values().flat_map(|it| &it.imports).map(|it| it.key).collect();
        let is_imported = |name: &str| {
            ModuleSummary::for_package(name).keys.iter().any(|it| keys.contains(&Some(*it)))
        };
        // Its name is the first component of its path from a search root.
        let names = affected.flat_map(|file| {
            let is_below_root =
                |it: &&Path| it.parent().is_some_and(|it| external.search_roots.contains(it));
            let paths =
                file.ancestors().take_while(|it| it.starts_with(&self.root)).filter(is_below_root);
            paths.filter_map(|it| it.file_stem()?.to_str())
        });
        let names: Vec<_> = match self.knows_search_roots() {
            true => names.collect(),
            false => impact.ranks.keys().filter_map(|file| self.get_top_level_name(file)).collect(),
        };
        let names = names.into_iter().map(|name| name.trim_end_matches("-stubs")).collect();
        let importers = external.list_importers_of(&self.root, &names, is_imported);
        importers.into_iter().map(|(name, path)| ModuleChange::for_package(path, &name)).collect()
    }

    /// The name of the outermost Python package that contains `file`, or else of its module.
    pub(super) fn get_top_level_name<'a>(&self, file: &'a Path) -> Option<&'a str> {
        let is_package = |it: &&Path| self.summaries.contains_key(&it.join("__init__.py"));
        file.ancestors().skip(1).take_while(is_package).last().unwrap_or(file).file_stem()?.to_str()
    }
}

//! The installed npm packages that depend on one of the workspace's own, as a plugin does on its
//! peer.

use lspd_base::{fs::TrackedFs, paths::find_packages_dir};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

const DEPENDENCY_KEYS: [&str; 3] = ["dependencies", "peerDependencies", "optionalDependencies"];

#[derive(Default)]
pub struct WorkspaceDependents {
    /// The name and directory of each, including those that depend on another of them.
    pub packages: Vec<(String, PathBuf)>,
    /// The directories of the workspace's packages that they depend on.
    pub sources: HashSet<PathBuf>,
}

impl WorkspaceDependents {
    /// Blocking.
    pub fn find(checkout: &Path, node_modules: impl Iterator<Item = PathBuf>) -> Self {
        let (mut links, mut installed) = (HashMap::new(), Vec::new());
        let list_directory = |directory: &Path| TrackedFs::default().list_directory(directory);
        let mut pending = Vec::from_iter(node_modules.map(|it| (it.clone(), it)));
        while let Some((root, directory)) = pending.pop() {
            for path in list_directory(&directory) {
                let name = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().into_owned();
                if path.is_symlink() {
                    let target = path.canonicalize().ok().filter(|it| it.starts_with(checkout));
                    links.extend(
                        target.filter(|it| find_packages_dir(it).is_none()).map(|it| (name, it)),
                    );
                } else if name.starts_with('@') && !name.contains('/') {
                    pending.push((root.clone(), path));
                } else if name.starts_with('.') {
                    // A store, such as pnpm's, has one `node_modules` for each package.
                    let nested =
                        list_directory(&path).into_iter().map(|it| it.join("node_modules"));
                    pending.extend(nested.map(|it| (it.clone(), it)));
                } else {
                    installed.push((name, path));
                }
            }
        }
        let installed = installed.into_iter().filter(|_| !links.is_empty());
        let mut installed = Vec::from_iter(installed.map(|it| (read_dependencies(&it.1), it)));
        let (mut dependents, mut names) =
            (Self::default(), HashSet::<_>::from_iter(links.keys().cloned()));
        while let Some(index) =
            installed.iter().position(|(required, _)| !required.is_disjoint(&names))
        {
            let (required, package) = installed.swap_remove(index);
            dependents.sources.extend(required.iter().filter_map(|name| links.get(name).cloned()));
            names.insert(package.0.clone());
            dependents.packages.push(package);
        }
        dependents
    }
}

fn read_dependencies(package: &Path) -> HashSet<String> {
    let manifest =
        TrackedFs::default().read_table(&package.join("package.json")).unwrap_or_default();
    let tables = DEPENDENCY_KEYS.iter().filter_map(|key| manifest[key].as_object());
    tables.flat_map(|table| table.keys().cloned()).collect()
}

//! Which checkouts have installed the dependencies that a worktree declares.

use super::ecosystems::{ECOSYSTEMS, Ecosystem, has_same_content};
use crate::{workspace::discover_files, worktrees::manifest::Manifest};
use lspd_base::fs::TrackedFs;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Installation {
    pub checkout: PathBuf,
    /// Relative.
    pub directories: BTreeSet<PathBuf>,
}

/// What the selection needs of a worktree's manifest. All paths are relative.
#[derive(PartialEq)]
pub struct Declarations {
    /// For each of [`ECOSYSTEMS`], the root and the directories with a manifest or lockfile.
    parents: [BTreeSet<PathBuf>; 2],
    dependency_dirs: BTreeSet<PathBuf>,
}

impl Declarations {
    pub fn new(manifest: &Manifest) -> Self {
        let parents = ECOSYSTEMS.each_ref().map(|ecosystem| {
            let files = manifest.entries.keys().filter(|path| ecosystem.is_declaration(path));
            files
                .filter_map(|path| path.parent())
                .chain([Path::new("")])
                .map(Path::to_owned)
                .collect()
        });
        Self { parents, dependency_dirs: manifest.dependency_dirs.clone() }
    }

    /// The installations among `checkouts` that can serve `worktree`, in that order. If there is
    /// none although some checkout has dependencies, the error says why. Blocking.
    pub fn list_installations(
        &self,
        tracked_fs: &mut TrackedFs,
        worktree: &Path,
        checkouts: &[PathBuf],
    ) -> Result<Vec<Installation>, String> {
        let (mut installations, mut mismatch) = (Vec::<Installation>::new(), None);
        for checkout in checkouts {
            match self.find_installed(tracked_fs, worktree, checkout, checkouts) {
                Ok(directories)
                    if directories.is_empty()
                        || !directories.is_superset(&self.dependency_dirs) => {}
                Ok(directories) => {
                    installations.push(Installation { checkout: checkout.clone(), directories })
                }
                Err(reason) => _ = mismatch.get_or_insert(reason),
            }
            if installations.last().is_some_and(|it| it.checkout != worktree) {
                break;
            }
        }
        mismatch.filter(|_| installations.is_empty()).map_or(Ok(installations), Err)
    }

    fn find_installed(
        &self,
        tracked_fs: &mut TrackedFs,
        worktree: &Path,
        checkout: &Path,
        checkouts: &[PathBuf],
    ) -> Result<BTreeSet<PathBuf>, String> {
        let describe = |file: PathBuf| {
            format!("{} differs from that of {}", file.display(), checkout.display())
        };
        let owners =
            Vec::from_iter([checkout].into_iter().chain(checkouts.iter().map(PathBuf::as_path)));
        let mut directories = BTreeSet::new();
        for (ecosystem, parents) in ECOSYSTEMS.iter().zip(&self.parents) {
            let adjacent = parents
                .iter()
                .flat_map(|it| ecosystem.directories.iter().map(|name| it.join(name)));
            let mut installed =
                BTreeSet::from_iter(adjacent.chain(self.dependency_dirs.iter().cloned()));
            installed.retain(|it| ecosystem.is_installed(tracked_fs, &checkout.join(it)));
            if installed.is_empty() {
                continue;
            }
            if let Some(file) =
                find_differing_declaration(tracked_fs, ecosystem, parents, [worktree, checkout])
            {
                return Err(describe(file));
            }
            for directory in &installed {
                let sources = (ecosystem.inspect)(tracked_fs, &checkout.join(directory), &owners)?;
                let mut sources = sources.iter().filter_map(|it| it.strip_prefix(checkout).ok());
                if let Some(file) =
                    sources.find_map(|it| find_differing_file(tracked_fs, it, [worktree, checkout]))
                {
                    return Err(describe(file));
                }
            }
            directories.extend(installed);
        }
        Ok(directories)
    }
}

fn find_differing_declaration(
    tracked_fs: &mut TrackedFs,
    ecosystem: &Ecosystem,
    parents: &BTreeSet<PathBuf>,
    checkouts: [&Path; 2],
) -> Option<PathBuf> {
    let mut files = BTreeSet::new();
    for (parent, checkout) in parents.iter().flat_map(|parent| checkouts.map(|it| (parent, it))) {
        let entries = tracked_fs.list_directory(&PathBuf::from_iter(&checkout.join(parent)));
        let declarations = entries.iter().filter(|entry| ecosystem.is_declaration(entry));
        files.extend(declarations.filter_map(|entry| Some(parent.join(entry.file_name()?))));
    }
    let [own, other] = checkouts;
    files
        .into_iter()
        .find(|file| !ecosystem.is_equivalent(tracked_fs, &own.join(file), &other.join(file)))
}

/// `source` is a relative file or directory.
fn find_differing_file(
    tracked_fs: &mut TrackedFs,
    source: &Path,
    checkouts: [&Path; 2],
) -> Option<PathBuf> {
    let mut files = BTreeSet::from([source.to_owned()]);
    for checkout in checkouts {
        let root = PathBuf::from_iter(&checkout.join(source));
        for file in discover_files(&root).map(|it| it.files).unwrap_or_default() {
            // So that a new file in any of these directories is noticed.
            let parents = file.ancestors().skip(1).take_while(|it| it.starts_with(&root));
            parents.for_each(|parent| _ = tracked_fs.get_fingerprint(parent));
            files.extend(file.strip_prefix(checkout).map(Path::to_owned));
        }
    }
    let [own, other] = checkouts;
    files.into_iter().find(|file| !has_same_content(tracked_fs, &own.join(file), &other.join(file)))
}

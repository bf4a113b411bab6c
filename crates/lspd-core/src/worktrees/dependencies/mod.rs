//! The installed dependencies that a worktree borrows from another checkout, its donor.

mod ecosystems;
mod layout;
mod selection;

pub use selection::{Declarations, Installation};

use super::manifest::{Entries, list_children, read_file_entry, read_link_entry};
use crate::{
    blocking::{map_in_parallel, run_blocking},
    watch::{DirectoryKind, PackageFingerprint, PackageFingerprints, WatchScope},
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct Donor {
    pub installation: Installation,
    scope: Arc<WatchScope>,
    layout: Mutex<Option<(Arc<PackageFingerprints>, Arc<Entries>)>>,
}

/// Whether a worktree's own packages equal a donor's.
#[derive(Default)]
pub struct PackageComparison {
    compared: Option<[Arc<PackageFingerprints>; 2]>,
    is_equal: bool,
    /// The packages whose files were read and are equal, with their fingerprints on both sides.
    verified: HashMap<PathBuf, [PackageFingerprint; 2]>,
}

impl Donor {
    pub fn new(installation: Installation, scope: Arc<WatchScope>) -> Self {
        Self { installation, scope, layout: Mutex::default() }
    }

    /// As the donor is now. It is the same `Arc` until a package changes.
    pub async fn get_layout(self: &Arc<Self>) -> Arc<Entries> {
        self.scope.barrier().await;
        let donor = self.clone();
        run_blocking(move || {
            let (packages, mut stored) =
                (donor.scope.list_package_fingerprints(), donor.layout.lock());
            stored.take_if(|(planned_for, _)| !Arc::ptr_eq(planned_for, &packages));
            let Installation { checkout, directories } = &donor.installation;
            let plan = || (packages, Arc::new(layout::plan_layout(checkout, directories)));
            stored.get_or_insert_with(plan).1.clone()
        })
        .await
    }

    /// Whether the packages in `directories` of `worktree` have the same content.
    pub async fn has_same_packages(
        self: &Arc<Self>,
        worktree: &Path,
        scope: &Arc<WatchScope>,
        directories: &BTreeSet<PathBuf>,
        comparison: &Arc<Mutex<PackageComparison>>,
    ) -> bool {
        self.scope.barrier().await;
        let checkouts = [worktree.to_owned(), self.installation.checkout.clone()];
        let scopes = [scope.clone(), self.scope.clone()];
        let (directories, comparison) = (directories.clone(), comparison.clone());
        run_blocking(move || {
            let current = scopes.map(|scope| scope.list_package_fingerprints());
            let mut comparison = comparison.lock();
            let previous = comparison.compared.replace(current.clone());
            let pairs = || previous.iter().flat_map(|previous| previous.iter().zip(&current));
            if previous.is_none() || pairs().any(|(old, new)| !Arc::ptr_eq(old, new)) {
                let [own, donor] =
                    [0, 1].map(|it| list_packages(&checkouts[it], &current[it], &directories));
                comparison.is_equal = own.keys().eq(donor.keys())
                    && comparison.verify_packages(&checkouts, &own, &donor);
            }
            comparison.is_equal
        })
        .await
    }
}

type Packages<'a> = BTreeMap<&'a Path, PackageFingerprint>;

impl PackageComparison {
    /// Reads only the packages that have changed since they were last verified. Blocking.
    fn verify_packages(
        &mut self,
        checkouts: &[PathBuf; 2],
        own: &Packages,
        donor: &Packages,
    ) -> bool {
        let pairs = own.iter().map(|(path, own)| (*path, [*own, donor[path]]));
        let pending = Vec::from_iter(pairs.filter(|(path, pair)| {
            !is_install_record(path) && self.verified.get(*path) != Some(pair)
        }));
        let may_be_equal = |(path, [own, donor]): &(&Path, [PackageFingerprint; 2])| {
            own.sizes == donor.sizes || layout::names_checkout(path)
        };
        let is_equal = pending.iter().all(may_be_equal)
            && !map_in_parallel(&pending, |(path, _)| has_same_files(checkouts, path))
                .contains(&false);
        if is_equal {
            self.verified.retain(|path, _| own.contains_key(&**path));
            self.verified.extend(pending.into_iter().map(|(path, pair)| (path.to_owned(), pair)));
        }
        is_equal
    }
}

/// By relative path.
fn list_packages<'a>(
    checkout: &Path,
    packages: &'a PackageFingerprints,
    directories: &BTreeSet<PathBuf>,
) -> Packages<'a> {
    let relative =
        packages.iter().filter_map(|(path, it)| Some((path.strip_prefix(checkout).ok()?, *it)));
    relative.filter(|(path, _)| directories.iter().any(|it| path.starts_with(it))).collect()
}

/// An installer's records name their checkout and the time, so only their names count.
fn is_install_record(package: &Path) -> bool {
    let name = package.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || name.ends_with("-info")
}

/// Whether each file of `package` in the first checkout is the same in the second.
fn has_same_files(checkouts: &[PathBuf; 2], package: &Path) -> bool {
    let mut pending = vec![package.to_owned()];
    while let Some(relative) = pending.pop() {
        let [own, donor] = checkouts.each_ref().map(|checkout| {
            read_link_entry(checkout, &relative)
                .or_else(|| Some(read_file_entry(checkout, &relative).ok()?.0))
        });
        if own != donor {
            return false;
        }
        if own.is_none() {
            let is_tracked = |it: &PathBuf| {
                it.file_name().is_some_and(|name| DirectoryKind::Package.tracks(name))
            };
            pending.extend(list_children(&checkouts[0], &relative).into_iter().filter(is_tracked));
        }
    }
    true
}

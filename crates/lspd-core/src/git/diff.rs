//! Which tracked files differ from a commit. After the first comparison, only the files that the
//! watcher reports are compared again.

use super::{Commit, EntryKind, Repository, TreeEntry};
use crate::{
    blocking::run_blocking,
    watch::{Subscription, WatchScope},
};
use lspd_base::{Error, Result};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A file of a commit.
#[derive(Clone)]
pub struct Blob {
    pub repository: Arc<Repository>,
    pub entry: TreeEntry,
    /// A checkout converts its content with a filter or to another encoding.
    pub is_filtered: bool,
}

pub struct DiffTracker {
    subscription: Arc<Subscription>,
    /// The checkout's commit first, then that of each submodule that is checked out.
    commits: Vec<(Arc<Repository>, Arc<Commit>)>,
    /// The submodules that are not checked out.
    absent_submodules: Vec<PathBuf>,
    pending: BTreeSet<PathBuf>,
    /// The commit's version of each file that is modified or deleted.
    pub differing: BTreeMap<PathBuf, Blob>,
}

impl DiffTracker {
    pub async fn new(
        scope: &Arc<WatchScope>,
        repository: Repository,
        commit: Arc<Commit>,
    ) -> Result<Self> {
        let subscription = scope.subscribe(|_, change| !change.in_packages);
        let (mut commits, mut absent_submodules) =
            (vec![(Arc::new(repository), commit)], Vec::new());
        let mut next_index = 0;
        while let Some((repository, commit)) = commits.get(next_index).cloned() {
            next_index += 1;
            for (path, entry) in
                commit.entries.iter().filter(|(_, it)| it.kind == EntryKind::Submodule)
            {
                if !is_checked_out(path) {
                    absent_submodules.push(path.clone());
                    continue;
                }
                let submodule = repository.get_submodule(path.clone());
                let entries = submodule.list_tree(&entry.id).await.map_err(|_| {
                    let (path, id) = (path.display(), &entry.id);
                    Error::Unavailable(format!("the submodule {path} lacks its base commit {id}"))
                })?;
                commits.push((
                    Arc::new(submodule),
                    Arc::new(Commit { id: entry.id.clone(), entries }),
                ));
            }
        }
        let mut tracker = Self {
            subscription,
            commits,
            absent_submodules,
            pending: BTreeSet::new(),
            differing: BTreeMap::new(),
        };
        tracker.pending = tracker.iter_entries().map(|(path, _)| path.clone()).collect();
        Ok(tracker)
    }

    /// False once a submodule was checked out or removed.
    pub fn is_valid(&self) -> bool {
        !self.absent_submodules.iter().any(|path| is_checked_out(path))
            && self.commits[1..].iter().all(|(submodule, _)| is_checked_out(&submodule.checkout))
    }

    /// The files of the commit and of its submodules, in no order.
    pub fn iter_entries(&self) -> impl Iterator<Item = (&PathBuf, &TreeEntry)> {
        let entries = self.commits.iter().flat_map(|(_, commit)| &commit.entries);
        entries.filter(|(_, entry)| entry.kind != EntryKind::Submodule)
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.commits.iter().any(|(_, commit)| commit.entries.contains_key(path))
    }

    /// Brings [`differing`](Self::differing) up to date. It can be cancelled.
    pub async fn update(&mut self) -> Result<()> {
        self.subscription.scope.barrier().await;
        let batch = self.subscription.take_batch();
        let changed: Vec<_> = match batch.has_overflowed {
            true => self.iter_entries().map(|(path, _)| path.clone()).collect(),
            false => batch.changes.into_keys().filter(|path| self.has_file(path)).collect(),
        };
        self.pending.extend(changed);
        for (repository, commit) in self.commits.clone() {
            let is_own = |path: &&PathBuf| {
                commit.entries.get(*path).is_some_and(|entry| entry.kind != EntryKind::Submodule)
            };
            let paths: Vec<_> = self.pending.iter().filter(is_own).cloned().collect();
            if paths.is_empty() {
                continue;
            }
            let differing = list_differing(&repository, &commit, paths.clone()).await?;
            let unknown = differing.iter().filter(|path| !self.differing.contains_key(*path));
            let filtered = repository.list_filtered(&Vec::from_iter(unknown)).await?;
            let blobs: Vec<_> = (differing.into_iter())
                .map(|path| {
                    let is_filtered = filtered.contains(&path)
                        || self.differing.get(&path).is_some_and(|blob| blob.is_filtered);
                    let (repository, entry) = (repository.clone(), commit.entries[&path].clone());
                    (path, Blob { repository, entry, is_filtered })
                })
                .collect();
            paths.iter().for_each(|path| _ = self.differing.remove(path));
            self.differing.extend(blobs);
        }
        self.pending.clear();
        Ok(())
    }
}

fn is_checked_out(submodule: &Path) -> bool {
    !submodule.is_symlink() && submodule.join(".git").exists()
}

/// Those of `paths` whose content on disk is not the commit's.
async fn list_differing(
    repository: &Repository,
    commit: &Arc<Commit>,
    paths: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let (index, owned) = (repository.read_index_state(&paths).await?, commit.clone());
    let (mut differing, files, symlinks) = run_blocking(move || {
        let (mut differing, mut files, mut symlinks) = (Vec::new(), Vec::new(), HashMap::new());
        for path in paths {
            let (entry, indexed) = (&owned.entries[&path], index.get(&path));
            let is_symlink = entry.kind == EntryKind::Symlink;
            match fs::symlink_metadata(&path) {
                Err(_) if indexed.is_some_and(|indexed| indexed.is_sparse) => {}
                // git's record of the file also holds for one that a filter has converted.
                Ok(metadata)
                    if let Some(id) = indexed.and_then(|it| it.get_id_if_current(&metadata)) =>
                {
                    let has_same_type = indexed.is_some_and(|it| it.is_symlink == is_symlink);
                    differing.extend((id != entry.id || !has_same_type).then_some(path))
                }
                Ok(metadata) if metadata.is_file() && !is_symlink => files.push(path),
                _ => match fs::read_link(&path) {
                    Ok(target) if is_symlink => _ = symlinks.insert(path, target),
                    _ => differing.push(path),
                },
            }
        }
        (differing, files, Vec::from_iter(symlinks))
    })
    .await;
    let ids = repository.hash_files(&files).await?;
    let modified = files.into_iter().zip(ids).filter(|(path, id)| commit.entries[path].id != *id);
    differing.extend(modified.map(|(path, _)| path));
    let ids: Vec<_> = symlinks.iter().map(|(path, _)| commit.entries[path].id.as_str()).collect();
    let old_targets = repository.read_blobs(&ids).await?;
    let retargeted = symlinks
        .iter()
        .zip(old_targets)
        .filter(|((_, new), old)| new.as_os_str().as_bytes() != old);
    differing.extend(retargeted.map(|((path, _), _)| path.clone()));
    Ok(differing)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        git::testing::ScratchRepository,
        watch::{DirectoryKind, WatcherRegistry},
    };
    use std::os::unix::fs::symlink;

    async fn create_tracker(scratch: &ScratchRepository, commit: &Arc<Commit>) -> DiffTracker {
        let checkout = &scratch.repository.checkout;
        let scope = WatcherRegistry::default().watch(checkout, DirectoryKind::Source).await;
        DiffTracker::new(&scope, scratch.repository.clone(), commit.clone()).await.unwrap()
    }

    async fn describe_diff(scratch: &ScratchRepository, tracker: &mut DiffTracker) -> String {
        tracker.update().await.unwrap();
        let paths = tracker.differing.keys();
        let names = paths.map(|path| path.strip_prefix(&scratch.repository.checkout).unwrap());
        Vec::from_iter(names.map(|name| name.to_str().unwrap())).join(",")
    }

    #[tokio::test]
    async fn diff_lists_modified_deleted_and_retargeted_files() {
        let files = [("same.py", "same"), ("-a b/é\n.py", "old"), ("deleted.py", "")];
        let scratch = ScratchRepository::with_files(&files);
        for name in ["kept", "retargeted"] {
            symlink("same.py", scratch.get_path(name)).unwrap();
        }
        let commit = scratch.commit_all().await;
        let mut tracker = create_tracker(&scratch, &commit).await;
        assert_eq!(describe_diff(&scratch, &mut tracker).await, "");

        scratch.write("-a b/é\n.py", "new");
        scratch.remove("deleted.py");
        scratch.remove("retargeted");
        symlink("other.py", scratch.get_path("retargeted")).unwrap();
        assert_eq!(
            describe_diff(&scratch, &mut tracker).await,
            "-a b/é\n.py,deleted.py,retargeted"
        );
    }

    /// A new tracker trusts git's index, and an old one the watcher.
    #[tokio::test]
    async fn diff_equals_content_comparison_after_random_edits() {
        let names = ["a", "b", "c"];
        let scratch = ScratchRepository::with_files(&names.map(|name| (name, "old")));
        let commit = scratch.commit_all().await;
        let mut tracker = create_tracker(&scratch, &commit).await;
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let name = rng.choice(names).unwrap();
            match rng.u8(..5) {
                0 => _ = fs::remove_file(scratch.get_path(name)),
                1 => scratch.run_git(&["add", "--all"]),
                choice => scratch.write(name, if choice == 2 { "new" } else { "old" }),
            }
            let differs =
                |name: &&str| fs::read(scratch.get_path(name)).ok() != Some(b"old".into());
            let expected = Vec::from_iter(names.into_iter().filter(differs)).join(",");
            assert_eq!(describe_diff(&scratch, &mut tracker).await, expected);
            let mut new_tracker = create_tracker(&scratch, &commit).await;
            assert_eq!(describe_diff(&scratch, &mut new_tracker).await, expected);
        }
    }
}

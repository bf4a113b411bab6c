//! A directory in the cache that is switched between the worktrees of one repository. To its
//! servers, a switch is a change of branch.

use super::{
    manifest::{Entries, Entry, Manifest, has_dependency_name, list_children, read_file_entry},
    relocation::relocate_content,
    schedule::Schedule,
};
use crate::{storage::gc, workspace::write_if_changed};
use lspd_base::{dirs, git};
use lspd_config::Config;
use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

/// A switch that changes more entries costs about as much as a start.
const MAX_SWITCHED_ENTRIES: usize = 1000;

pub struct SharedCheckout {
    pub directory: PathBuf,
    /// The checkout whose trust applies to it.
    pub origin: PathBuf,
    /// The checkout whose installed dependencies it links to.
    pub donor: Option<PathBuf>,
    pub schedule: Arc<Schedule>,
    pub contents: Arc<tokio::sync::Mutex<Contents>>,
    /// The worktrees that it has served.
    pub worktrees: parking_lot::Mutex<BTreeSet<PathBuf>>,
    /// Keeps a daemon with another socket from switching the same directory.
    _lock: File,
}

#[derive(Default)]
pub struct Contents {
    /// `None` until the directory has been listed.
    entries: Option<HashMap<Arc<Path>, Entry>>,
    manifest: Weak<Manifest>,
    pub dependencies: Arc<Entries>,
}

impl Contents {
    pub fn is_current(&self, manifest: &Arc<Manifest>, dependencies: &Arc<Entries>) -> bool {
        self.manifest.as_ptr() == Arc::as_ptr(manifest)
            && (Arc::ptr_eq(&self.dependencies, dependencies)
                || self.dependencies.is_empty() && dependencies.is_empty())
    }

    pub fn count_entries(&self) -> usize {
        self.entries.as_ref().map_or(0, HashMap::len)
    }

    /// Whether a switch to `manifest` costs clearly less than a start. A changed project file
    /// restarts its server.
    pub fn is_similar_to(&self, manifest: &Manifest, config: &Config) -> bool {
        let Some(entries) = &self.entries else { return true };
        let written =
            manifest.entries.iter().filter(|(path, entry)| entries.get(*path) != Some(entry));
        let is_removed = |path: &&Arc<Path>| {
            !manifest.entries.contains_key(*path) && !self.dependencies.contains_key(*path)
        };
        let differing =
            Vec::from_iter(written.map(|(path, _)| path).chain(entries.keys().filter(is_removed)));
        let mut specs = config.servers.iter().filter(|spec| spec.serves_worktrees);
        differing.len() <= MAX_SWITCHED_ENTRIES
            && !specs.any(|spec| differing.iter().any(|path| spec.project_files.matches(path)))
    }
}

/// Every method blocks.
impl SharedCheckout {
    /// Takes the first directory for `origin` that is not in use. One from an earlier daemon keeps
    /// the servers' disk caches valid.
    pub fn open(origin: &Path, donor: Option<PathBuf>) -> io::Result<Self> {
        let mut parents =
            (0..).map(|index| dirs::get_scratch_dir(&format!("shared-{index}"), origin));
        let open = |parent: PathBuf| {
            // Before the directory, so that the cache directory gets its mode.
            if !parent.exists() {
                gc::mark_used(&parent, origin);
            }
            Self::open_in(&parent, origin, donor.clone()).transpose()
        };
        parents.find_map(open).expect("the range of indexes has no end")
    }

    /// `None` if `parent` is in use.
    pub(super) fn open_in(
        parent: &Path,
        origin: &Path,
        donor: Option<PathBuf>,
    ) -> io::Result<Option<Self>> {
        let name = origin.file_name().unwrap_or_default();
        fs::create_dir_all(parent.join(name))?;
        let directory = fs::canonicalize(parent)?.join(name);
        let lock = File::create(directory.with_added_extension("lock"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            result => result?,
        }
        remove_entry(&git::get_origin_link(&directory), false)?;
        symlink(origin, git::get_origin_link(&directory))?;
        Ok(Some(Self {
            directory,
            origin: origin.to_owned(),
            donor,
            schedule: Arc::default(),
            contents: Arc::default(),
            worktrees: Default::default(),
            _lock: lock,
        }))
    }

    /// False once the cache directory has been deleted.
    pub fn exists(&self) -> bool {
        git::get_origin_link(&self.directory).is_symlink()
    }

    /// Protects the directory from garbage collection for as long as `checkout` exists.
    pub fn mark_used(&self, checkout: &Path) {
        self.directory.parent().inspect(|parent| gc::mark_used(parent, checkout));
    }

    /// Makes the directory equal to `checkout`. Only the entries that differ are written.
    pub fn switch(
        &self,
        contents: &mut Contents,
        checkout: &Path,
        manifest: &Arc<Manifest>,
        dependencies: Arc<Entries>,
    ) -> io::Result<()> {
        self.mark_used(checkout);
        // After a failure, the next switch lists the directory again.
        let mut entries = std::mem::take(contents).entries.unwrap_or_else(|| self.list_entries());
        // Such an entry is a link to the packages of another checkout.
        let is_replaced =
            |path: &Path| has_dependency_name(path) && dependencies.contains_key(path);
        let own = manifest.entries.iter().filter(|(path, _)| !is_replaced(path));
        let donor = self.donor.as_deref().unwrap_or(checkout);
        let expected = Vec::from_iter(
            own.map(|it| (it, checkout)).chain(dependencies.iter().map(|it| (it, donor))),
        );
        let by_path: HashMap<_, _> = expected.iter().map(|(it, _)| *it).collect();
        let is_stale = |path: &Arc<Path>, old: &mut Entry| match (by_path.get(path), &*old) {
            (Some(Entry::File { .. }), Entry::File { .. }) => false,
            (new, old) => new != Some(&old),
        };
        let mut stale = Vec::from_iter(entries.extract_if(is_stale));
        stale.sort_by(|(first, _), (second, _)| second.cmp(first));
        for (path, entry) in stale {
            remove_entry(&self.directory.join(path), entry == Entry::Directory)?;
        }
        for ((path, entry), source) in expected {
            if entries.get(path) != Some(entry) {
                match self.write_entry(source, path, entry)? {
                    Some(written) => entries.insert(path.clone(), written),
                    None => entries.remove(path),
                };
            }
        }
        let git_dir = git::read_linked_git_dir(checkout).unwrap_or(checkout.join(".git"));
        let pointer = [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat();
        write_if_changed(&self.directory.join(".git"), &pointer, false)?;
        *contents =
            Contents { entries: Some(entries), manifest: Arc::downgrade(manifest), dependencies };
        Ok(())
    }

    /// Each file gets a hash that no content has, so it is compared when it is written.
    fn list_entries(&self) -> HashMap<Arc<Path>, Entry> {
        let mut entries = HashMap::new();
        let mut pending = list_children(&self.directory, Path::new(""));
        while let Some(relative) = pending.pop() {
            let path = self.directory.join(&relative);
            let entry = match fs::read_link(&path) {
                Ok(target) => Entry::Link(target),
                Err(_) if path.is_dir() => {
                    pending.extend(list_children(&self.directory, &relative));
                    Entry::Directory
                }
                Err(_) => Entry::File { hash: 0, is_executable: false },
            };
            entries.insert(relative.into(), entry);
        }
        entries
    }

    /// Returns what was written, which differs from `entry` if the source has changed since.
    fn write_entry(
        &self,
        source: &Path,
        relative: &Path,
        entry: &Entry,
    ) -> io::Result<Option<Entry>> {
        let path = self.directory.join(relative);
        match entry {
            Entry::Directory => fs::create_dir_all(path)?,
            Entry::Link(target) => {
                remove_entry(&path, false)?;
                symlink(target, path)?
            }
            Entry::File { .. } => {
                let Ok((written, content)) = read_file_entry(source, relative) else {
                    return remove_entry(&path, false).map(|()| None);
                };
                let content = relocate_content(source, &self.directory, relative, &content);
                let is_executable = matches!(written, Entry::File { is_executable: true, .. });
                write_if_changed(&path, &content, is_executable)?;
                return Ok(Some(written));
            }
        }
        Ok(Some(entry.clone()))
    }
}

fn remove_entry(path: &Path, is_directory: bool) -> io::Result<()> {
    match if is_directory { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

//! The entries of a checkout, by content, so that two checkouts can be compared without reading
//! either.

use super::relocation::{hash_content, list_external_paths};
use crate::{blocking::map_in_parallel, watch::DirectoryKind, workspace::is_in_cache_directory};
use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::{git, paths::normalize};
use lspd_config::{Config, trust::DEPENDENCY_DIRS};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

const MAX_ENTRIES: usize = 200_000;
const MAX_TOTAL_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Directory,
    File { hash: u64, is_executable: bool },
    Link(PathBuf),
}

/// By relative path, so each directory precedes its entries.
pub type Entries = BTreeMap<Arc<Path>, Entry>;

/// It has ignored files too, since sources import them. All paths are relative.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Manifest {
    pub entries: Entries,
    /// Each `node_modules` and Python environment. Their content is not in `entries`.
    pub dependency_dirs: BTreeSet<PathBuf>,
    /// Why a copy would not be equivalent, by the path that causes it.
    pub obstacles: BTreeMap<PathBuf, String>,
    /// By file, the absolute paths outside the checkout that its relative paths lead to.
    pub external_paths: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

/// Every method blocks.
impl Manifest {
    pub fn scan(checkout: &Path, config: &Config) -> Self {
        let mut manifest = Self::default();
        manifest.add_trees(checkout, config, list_children(checkout, Path::new("")));
        manifest
    }

    /// Reads `changed`, which are absolute, again.
    pub fn update<'a>(
        &mut self,
        checkout: &Path,
        config: &Config,
        changed: impl Iterator<Item = &'a PathBuf>,
    ) {
        let changed = changed.filter_map(|path| path.strip_prefix(checkout).ok());
        let mut verified = BTreeSet::new();
        // A change can reveal what kind of directory one of its ancestors is.
        let mut find_outdated = |path: &'a Path| {
            let parents = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
            let outdated = parents.filter(|parent| {
                let is_current = verified.contains(parent)
                    || self.entries.get(*parent) == Some(&Entry::Directory)
                        && is_source_directory(&checkout.join(parent));
                verified.extend(is_current.then_some(*parent));
                !is_current
            });
            outdated.last().unwrap_or(path)
        };
        let outdated = changed.filter(|it| !it.as_os_str().is_empty()).map(&mut find_outdated);
        let mut outdated = Vec::from_iter(BTreeSet::from_iter(outdated));
        outdated.dedup_by(|path, previous| path.starts_with(previous));
        for path in &outdated {
            let below = self.entries.range(Arc::from(*path)..).map(|(path, _)| path.clone());
            for entry in Vec::from_iter(below.take_while(|it| it.starts_with(path))) {
                self.entries.remove(&entry);
            }
            self.dependency_dirs.retain(|it| !it.starts_with(path));
            self.external_paths.retain(|it, _| !it.starts_with(path));
            self.obstacles.retain(|it, _| !it.starts_with(path));
        }
        self.add_trees(checkout, config, outdated.into_iter().map(Path::to_owned).collect());
    }

    fn add_trees(&mut self, checkout: &Path, config: &Config, mut pending: Vec<PathBuf>) {
        let (mut files, mut total_bytes) = (Vec::new(), 0);
        while let Some(relative) = pending.pop() {
            let path = checkout.join(&relative);
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                if self.add_directory(checkout, &relative) {
                    pending.extend(list_children(checkout, &relative));
                }
            } else if metadata.is_symlink() {
                let entry = read_link_entry(checkout, &relative);
                self.entries.extend(entry.map(|entry| (relative.into(), entry)));
            } else if metadata.len() > MAX_SOURCE_BYTES as u64 {
                self.entries.insert(relative.into(), Entry::Link(path));
            } else if metadata.is_file() {
                total_bytes += metadata.len();
                files.push(relative);
            }
            if total_bytes > MAX_TOTAL_BYTES || self.entries.len() + files.len() > MAX_ENTRIES {
                let limits = format!("{MAX_ENTRIES} files or {} GiB", MAX_TOTAL_BYTES >> 30);
                self.obstacles.insert(PathBuf::new(), format!("it has over {limits}"));
                return;
            }
        }
        let read = |relative: &PathBuf| {
            let (entry, content) = read_file_entry(checkout, relative)?;
            Ok::<_, std::io::Error>((
                entry,
                list_external_paths(checkout, relative, &content, config),
            ))
        };
        for (result, relative) in map_in_parallel(&files, read).into_iter().zip(files) {
            match result {
                Ok((entry, external_paths)) => {
                    if !external_paths.is_empty() {
                        self.external_paths.insert(relative.clone(), external_paths);
                    }
                    self.entries.insert(relative.into(), entry);
                }
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(_) => self.add_obstacle(&relative, "cannot be read"),
            }
        }
    }

    /// Returns whether its entries belong to the manifest.
    fn add_directory(&mut self, checkout: &Path, relative: &Path) -> bool {
        let path = checkout.join(relative);
        match DirectoryKind::of_subdirectory(&path) {
            Some(DirectoryKind::Source) if !path.join(".git").exists() => {
                self.entries.insert(relative.into(), Entry::Directory);
                return true;
            }
            Some(DirectoryKind::Source) if git::find_common_git_dir(&path).is_none() => {
                self.add_obstacle(relative, "is a submodule or another repository")
            }
            Some(DirectoryKind::Packages | DirectoryKind::Environment)
                if !is_in_cache_directory(&path, checkout) && has_packages(checkout, relative) =>
            {
                self.dependency_dirs.insert(relative.to_owned());
            }
            _ => {}
        }
        false
    }

    fn add_obstacle(&mut self, relative: &Path, problem: &str) {
        self.obstacles.insert(relative.to_owned(), format!("{} {problem}", relative.display()));
    }
}

/// A tool can create `node_modules` only for its `.cache`.
fn has_packages(checkout: &Path, relative: &Path) -> bool {
    let mut entries = list_children(checkout, relative).into_iter();
    entries.any(|entry| entry.file_name().is_some_and(|name| DirectoryKind::Packages.tracks(name)))
}

fn is_source_directory(path: &Path) -> bool {
    DirectoryKind::of_subdirectory(path) == Some(DirectoryKind::Source)
        && !path.is_symlink()
        && !path.join(".git").exists()
}

/// The relative paths in the directory `relative`, except git's own.
pub fn list_children(checkout: &Path, relative: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(checkout.join(relative)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|name| name != ".git");
    names.map(|name| relative.join(name)).collect()
}

pub fn read_file_entry(checkout: &Path, relative: &Path) -> std::io::Result<(Entry, Vec<u8>)> {
    let path = checkout.join(relative);
    let (content, mode) = (fs::read(&path)?, path.metadata()?.permissions().mode());
    let hash = hash_content(checkout, relative, &content);
    Ok((Entry::File { hash, is_executable: mode & 0o100 != 0 }, content))
}

/// A target in the checkout becomes relative and any other absolute, so that both hold in a copy.
pub fn read_link_entry(checkout: &Path, relative: &Path) -> Option<Entry> {
    let path = checkout.join(relative);
    let target = normalize(&path.with_file_name("").join(fs::read_link(&path).ok()?));
    Some(Entry::Link(match target.strip_prefix(checkout) {
        Ok(inside) => {
            let to_root = PathBuf::from_iter(relative.iter().skip(1).map(|_| ".."));
            Path::new(".").join(to_root).join(inside)
        }
        Err(_) => target,
    }))
}

/// Whether `relative` has the name of a directory of installed dependencies.
pub fn has_dependency_name(relative: &Path) -> bool {
    DEPENDENCY_DIRS.iter().any(|name| relative.ends_with(name))
}

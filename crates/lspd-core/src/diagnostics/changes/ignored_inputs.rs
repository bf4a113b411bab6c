//! The inputs that git does not record: ignored sources, such as build output, and installed
//! packages. Their versions are stored when a base commit is first used, and compared afterwards.

use crate::{
    diagnostics::baseline::{get_storage_path, prepare_storage},
    watch::{PackageFingerprint, Subscription, WatchScope},
    workspace::{FileList, is_in_cache_directory},
};
use lspd_api::limits::MAX_SOURCE_BYTES;
use lspd_base::{
    fs::{FileFingerprint, write_atomically},
    hash::stable_hash,
    paths::find_packages_dir,
    text,
};
use lspd_config::Config;
use lspd_syntax::module_summary::typescript::is_typescript;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

/// The names of generated files that combine many sources.
const BUNDLE_STEMS: [&str; 3] = ["index", "main", "bundle"];
const MANIFEST_NAMES: [&str; 4] = ["package.json", "pyproject.toml", "go.mod", "Cargo.toml"];

#[derive(Default)]
pub struct IgnoredChanges {
    /// The ignored files that differ from the base. Their old content is not known.
    pub files: Vec<PathBuf>,
    /// The installed packages that were added or removed, or have files of other sizes.
    pub packages: Vec<PathBuf>,
    /// Those, and the packages that have other timestamps.
    pub rewritten_packages: Vec<PathBuf>,
    /// Identifies the inputs of the base.
    pub base_hash: u64,
}

impl IgnoredChanges {
    pub fn map_paths(&self, map: impl Fn(&PathBuf) -> PathBuf) -> Self {
        let [files, packages, rewritten_packages] =
            [&self.files, &self.packages, &self.rewritten_packages]
                .map(|paths| paths.iter().map(&map).collect());
        Self { files, packages, rewritten_packages, base_hash: self.base_hash }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.rewritten_packages.is_empty()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    hash: u64,
    /// `None` for a file that may have been built from changed sources before it was first seen.
    files: BTreeMap<PathBuf, Option<u64>>,
    packages: BTreeMap<PathBuf, PackageFingerprint>,
}

pub struct EditedFile {
    pub path: PathBuf,
    pub is_added: bool,
}

pub struct IgnoredInputs {
    checkout: PathBuf,
    record_name: String,
    record: Option<Record>,
    subscription: Arc<Subscription>,
    inventory: Weak<FileList>,
    /// The hash of each ignored source.
    versions: BTreeMap<PathBuf, u64>,
}

impl IgnoredInputs {
    pub fn new(scope: &Arc<WatchScope>, checkout: &Path, commit_id: &str) -> Self {
        Self {
            checkout: checkout.to_owned(),
            record_name: format!("{commit_id}.json"),
            record: None,
            subscription: scope.subscribe(|_, change| !change.in_packages && !change.is_dir),
            inventory: Weak::new(),
            versions: BTreeMap::new(),
        }
    }

    /// `edited` are the files that differ from the commit. Blocking.
    pub fn find_changes(
        &mut self,
        config: &Config,
        inventory: &Arc<FileList>,
        edited: &[EditedFile],
    ) -> Arc<IgnoredChanges> {
        self.update_versions(config, inventory);
        let packages = self.subscription.scope.list_package_fingerprints();
        let path = get_storage_path(&self.checkout, &self.record_name);
        let stored =
            self.record.take().or_else(|| serde_json::from_slice(&std::fs::read(&path).ok()?).ok());
        let is_first = stored.is_none();
        let mut record = stored.unwrap_or_else(|| self.create_record(edited));
        // Without its dependencies the base has no usable diagnostics, so it includes their first install.
        let recorded_directories: HashSet<_> =
            record.packages.keys().map(|it| find_packages_dir(it)).collect();
        let first_installed = packages
            .iter()
            .filter(|(it, _)| !recorded_directories.contains(&find_packages_dir(it)));
        let first_installed: Vec<_> =
            first_installed.map(|(package, it)| (package.clone(), *it)).collect();
        if is_first || !first_installed.is_empty() {
            record.packages.extend(first_installed);
            record.hash = stable_hash(&(&record.files, &record.packages));
            prepare_storage(&self.checkout);
            _ = serde_json::to_vec(&record).map(|content| write_atomically(&path, &content));
        }

        let changed = self
            .versions
            .iter()
            .filter(|(file, current)| record.files.get(*file) != Some(&Some(**current)));
        // A file that is no longer ignored is part of the diff.
        let deleted = record.files.iter().filter(|(file, version)| {
            version.is_some() && !self.versions.contains_key(*file) && !file.exists()
        });
        let list_packages = |get_version: fn(&PackageFingerprint) -> (u64, u64)| {
            let all: BTreeSet<_> = record.packages.keys().chain(packages.keys()).collect();
            let differs = |it: &&PathBuf| {
                record.packages.get(*it).map(get_version) != packages.get(*it).map(get_version)
            };
            all.into_iter().filter(differs).cloned().collect()
        };
        let changes = IgnoredChanges {
            files: changed
                .map(|(file, _)| file)
                .chain(deleted.map(|(file, _)| file))
                .cloned()
                .collect(),
            packages: list_packages(|it| (it.sizes, 0)),
            rewritten_packages: list_packages(|it| (it.sizes, it.timestamps)),
            base_hash: record.hash,
        };
        self.record = Some(record);
        Arc::new(changes)
    }

    fn create_record(&self, edited: &[EditedFile]) -> Record {
        let files = self.versions.iter().map(|(file, version)| {
            let is_in_base = is_config(file) || !may_be_built_from(file, edited);
            (file.clone(), is_in_base.then_some(*version))
        });
        Record { files: files.collect(), ..Record::default() }
    }

    fn update_versions(&mut self, config: &Config, inventory: &Arc<FileList>) {
        let specs = config.servers.iter().filter(|spec| !spec.auxiliary);
        let extensions =
            specs.flat_map(|spec| spec.languages.keys()).filter_map(|it| it.strip_prefix('.'));
        let extensions: HashSet<_> = extensions.chain(["json", "work"]).collect();
        let has_source_name = |name: &OsStr| {
            let extension = Path::new(name).extension().and_then(OsStr::to_str);
            extension.is_some_and(|extension| extensions.contains(&*extension.to_lowercase()))
        };
        let checkout = self.checkout.clone();
        // The watcher also lists a file under each symlink to its directory.
        let is_alias = |file: &Path| {
            let mut links = inventory.symlinks.iter().filter(|link| file.starts_with(link));
            links.any(|link| link.canonicalize().is_ok_and(|it| it.starts_with(&checkout)))
        };
        let is_ignored = |file: &PathBuf| {
            inventory.files.binary_search(file).is_err()
                && find_packages_dir(file).is_none()
                && !is_alias(file)
        };
        let batch = self.subscription.take_batch();
        let mut stale: BTreeSet<_> =
            batch.changes.into_keys().filter(|it| has_source_name(it.as_os_str())).collect();
        if batch.has_overflowed || self.inventory.as_ptr() != Arc::as_ptr(inventory) {
            self.versions.retain(|file, _| !batch.has_overflowed && is_ignored(file));
            let files = self.subscription.scope.list_files(has_source_name).into_iter();
            stale
                .extend(files.filter(|file| is_ignored(file) && !self.versions.contains_key(file)));
            self.inventory = Arc::downgrade(inventory);
        }
        for file in stale.into_iter().filter(is_ignored) {
            match read_version(&file, &self.checkout) {
                Some(version) => self.versions.insert(file, version),
                None => self.versions.remove(&file),
            };
        }
    }
}

/// Whether `file` is named like a checker's config, which a framework can generate.
pub fn is_config(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with("config.json") || name.contains("sconfig.") || name.ends_with(".work")
}

/// A build often rewrites a file unchanged, so its content is hashed, except for the scripts and
/// data in a tool's cache.
fn read_version(file: &Path, checkout: &Path) -> Option<u64> {
    let FileFingerprint { size, modified, .. } = FileFingerprint::of(file)?;
    let content =
        (!is_in_cache_directory(file, checkout) || is_typescript(file) || is_config(file))
            .then(|| text::read_bytes(file, MAX_SOURCE_BYTES).ok());
    Some(content.flatten().map_or(stable_hash(&(size, modified)), |content| stable_hash(&content)))
}

/// Whether `output` was written after one of `edited`, or is named like one in its own package.
/// Without a manifest, the checkout is the package.
fn may_be_built_from(output: &Path, edited: &[EditedFile]) -> bool {
    let get_time = |path: &Path| {
        let existing = path.ancestors().find_map(FileFingerprint::of);
        existing.map(|fingerprint| fingerprint.changed)
    };
    let get_stem = |path: &Path| Some(path.file_prefix()?.to_string_lossy().into_owned());
    let (written_at, stem) = (get_time(output), get_stem(output).unwrap_or_default());
    let is_package =
        |directory: &&Path| MANIFEST_NAMES.iter().any(|name| directory.join(name).exists());
    let package = std::cell::LazyCell::new(|| output.ancestors().find(is_package));
    edited.iter().any(|EditedFile { path: source, is_added }| {
        let has_related_name = BUNDLE_STEMS.contains(&&*stem)
            || get_stem(source).is_some_and(|it| stem.starts_with(&it));
        // An untracked file is often much older than the work at hand.
        !is_added && get_time(source) <= written_at
            || has_related_name && package.is_none_or(|package| source.starts_with(package))
    })
}

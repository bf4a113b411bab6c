//! One base commit of a checkout: the old content of each changed file, and its ignored inputs.

use super::ignored_inputs::{EditedFile, IgnoredChanges, IgnoredInputs};
use crate::{
    blocking::run_blocking,
    diagnostics::baseline::FileDiff,
    git::{Blob, Commit, DiffTracker, EntryKind, Repository},
    instance::Overlay,
    routing::LaunchConfig,
    watch::WatchScope,
    workspace::{Content, FileList, read_blobs},
};
use lspd_base::{Result, hash::stable_hash, text::Text};
use lspd_config::Settings;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct Base {
    pub(super) symlinks: Arc<[(PathBuf, PathBuf)]>,
    checkout: PathBuf,
    tracker: DiffTracker,
    ignored: Arc<parking_lot::Mutex<IgnoredInputs>>,
    /// The commit's text of each differing source or config.
    texts: HashMap<PathBuf, Arc<Text>>,
    /// By server and extended configs.
    content_hashes: HashMap<u64, u64>,
}

impl Base {
    pub(super) async fn new(
        scope: &Arc<WatchScope>,
        repository: Repository,
        commit: Arc<Commit>,
    ) -> Result<Self> {
        let checkout = repository.checkout.clone();
        let ignored = IgnoredInputs::new(scope, &checkout, &commit.id);
        let tracker = DiffTracker::new(scope, repository, commit).await?;
        let symlinks = tracker.iter_entries().filter(|(_, entry)| entry.kind == EntryKind::Symlink);
        let symlinks: Vec<_> = symlinks.map(|(path, _)| path.clone()).collect();
        let resolve = |path: PathBuf| Some((path.clone(), path.canonicalize().ok()?));
        Ok(Self {
            symlinks: run_blocking(move || symlinks.into_iter().filter_map(resolve).collect())
                .await,
            checkout,
            tracker,
            ignored: Arc::new(ignored.into()),
            texts: HashMap::new(),
            content_hashes: HashMap::new(),
        })
    }

    pub(super) fn is_valid(&self) -> bool {
        self.tracker.is_valid()
    }

    /// A hash of the commit's files that `launch` can read. Commits that agree in them share it.
    pub fn get_content_hash(&mut self, launch: &LaunchConfig) -> u64 {
        let spec = &launch.spec;
        let key = stable_hash(&(&spec.id, &launch.extended_configs.files));
        *self.content_hashes.entry(key).or_insert_with(|| {
            // A compiler can be told to read any file, and a Go package can embed one.
            let reads_any_file = !spec.supports_overlays || spec.embeds_files;
            let inputs = self
                .tracker
                .iter_entries()
                .filter(|(path, _)| reads_any_file || launch.is_input(path));
            let hashes = inputs.map(|(path, entry)| {
                stable_hash(&(path.strip_prefix(&self.checkout).ok(), &entry.id))
            });
            hashes.fold(0, u64::wrapping_add)
        })
    }

    /// The commit's content of each file that differs, and the files for which it is not available.
    pub(super) async fn list_contents(
        &mut self,
        settings: &Settings,
        inventory: &FileList,
    ) -> Result<(BTreeMap<PathBuf, Content>, BTreeSet<PathBuf>)> {
        self.tracker.update().await?;
        let differing = &self.tracker.differing;
        self.texts.retain(|path, _| differing.contains_key(path));
        let is_text = |path: &Path, blob: &Blob| {
            let mut specs = settings.config.servers.iter();
            blob.entry.kind != EntryKind::Symlink
                && specs.any(|spec| spec.is_source_or_config(path))
        };
        let unread = differing
            .iter()
            .filter(|(path, blob)| !self.texts.contains_key(*path) && is_text(path, blob));
        let (paths, blobs): (Vec<_>, Vec<_>) = unread.unzip();
        let mut loaded = Vec::new();
        for ((path, blob), stored) in paths.into_iter().zip(&blobs).zip(read_blobs(&blobs).await?) {
            let runs_filter =
                blob.is_filtered && settings.trust.find_trusted_ancestor(&self.checkout).is_some();
            let bytes = match runs_filter {
                true => blob.repository.read_filtered_blob(&blob.entry.id, path).await?,
                false => stored,
            };
            loaded.push((path.clone(), bytes, blob.is_filtered && !runs_filter));
        }
        let decode = |(path, bytes, may_be_encoded): (PathBuf, Vec<u8>, bool)| {
            let text = Text::decode(&bytes);
            let is_readable = !may_be_encoded || resembles_file(&text, &path);
            (path, is_readable.then(|| Arc::new(text)))
        };
        let mut unreadable_files = BTreeSet::new();
        for (path, text) in
            run_blocking(move || Vec::from_iter(loaded.into_iter().map(decode))).await
        {
            match text {
                Some(text) => _ = self.texts.insert(path, text),
                None => _ = unreadable_files.insert(path),
            }
        }

        let added = inventory
            .files
            .iter()
            .chain(&inventory.symlinks)
            .filter(|file| !self.tracker.has_file(file));
        let mut contents: BTreeMap<_, _> =
            added.map(|file| (file.clone(), Content::Absent)).collect();
        for (path, blob) in differing.iter().filter(|(path, _)| !unreadable_files.contains(*path)) {
            let text = self.texts.get(path).cloned();
            contents.insert(
                path.clone(),
                text.map_or_else(|| Content::Blob(blob.clone()), Content::Text),
            );
        }
        Ok((contents, unreadable_files))
    }

    /// `edited` are the files that differ from the commit.
    pub(super) async fn find_ignored_changes(
        &self,
        settings: &Arc<Settings>,
        inventory: &Arc<FileList>,
        edited: Vec<PathBuf>,
    ) -> Arc<IgnoredChanges> {
        let to_edited_file =
            |path: PathBuf| EditedFile { is_added: !self.tracker.has_file(&path), path };
        let edited = Vec::from_iter(edited.into_iter().map(to_edited_file));
        let (ignored, settings, inventory) =
            (self.ignored.clone(), settings.clone(), inventory.clone());
        run_blocking(move || ignored.lock().find_changes(&settings.config, &inventory, &edited))
            .await
    }
}

/// Whether most lines of `stored` are in `file`, which shows that its filter does not encode it.
fn resembles_file(stored: &Text, file: &Path) -> bool {
    let Ok(current) = Text::read(file) else { return false };
    let lines: HashSet<_> = current.as_str().lines().collect();
    let shared = stored.as_str().lines().filter(|line| lines.contains(line));
    2 * shared.count() >= stored.as_str().lines().count()
}

/// git may check a file out with other line endings than it stores. Blocking.
pub(super) fn remove_unchanged_texts(contents: &mut BTreeMap<PathBuf, Content>) {
    contents.retain(|path, content| {
        let is_equal = |old: &Arc<Text>| {
            !path.is_symlink()
                && Text::read(path).is_ok_and(|new| new.as_str().lines().eq(old.as_str().lines()))
        };
        !content.get_text().is_some_and(is_equal)
    });
}

/// Adds the files of `overlay` to `contents`, and classifies all of them. Blocking.
pub(super) fn add_overlay_and_diff(
    contents: &mut BTreeMap<PathBuf, Content>,
    overlay: &Overlay,
    checkout: &Path,
) -> FileDiff {
    for (path, _) in overlay.iter().filter(|(path, _)| path.starts_with(checkout)) {
        let read_disk =
            || Text::read(path).map_or(Content::Absent, |text| Content::Text(text.into()));
        contents.entry(path.clone()).or_insert_with(read_disk);
    }
    let mut diff = FileDiff::default();
    for (path, content) in contents.iter() {
        match content {
            Content::Absent => _ = diff.added.insert(path.clone()),
            _ if !path.exists() && overlay.get_text(path).is_none() => {
                _ = diff.deleted.insert(path.clone())
            }
            Content::Text(text) => _ = diff.modified.insert(path.clone(), text.clone()),
            Content::Blob(_) => {}
        }
    }
    diff
}

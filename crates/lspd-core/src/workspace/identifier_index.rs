//! Indexes the identifiers of each text file, so that a name can be found without a server.

use super::FileList;
use crate::{blocking::map_in_parallel, watch::Subscription};
use lspd_base::{
    Result,
    text::{HEAD_BYTES, Text, ensure_readable, read_head},
};
use lspd_config::catalog::ServerSpec;
use lspd_syntax::{IdentifierFilter, occurrences::Language};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

/// A larger file that is not code is data, and is not searched.
const MAX_DATA_BYTES: usize = 4 << 20;

/// The files below one directory, as of a barrier.
pub struct IdentifierIndex {
    subscription: Arc<Subscription>,
    file_list: Weak<FileList>,
    /// They determine which files are sources.
    specs: Vec<Arc<ServerSpec>>,
    /// The error for each path that could not be listed.
    pub skipped: Vec<String>,
    /// `None` for a file that cannot be read.
    filters: BTreeMap<PathBuf, Option<IdentifierFilter>>,
    /// As `filters`, for the files that are not sources.
    other_filters: BTreeMap<PathBuf, Option<IdentifierFilter>>,
    subproject_configs: Vec<PathBuf>,
}

impl IdentifierIndex {
    pub(super) fn new(file_list: &FileList, specs: Vec<Arc<ServerSpec>>) -> Self {
        let subscription = file_list.scope.subscribe(|_, change| !change.in_packages);
        Self {
            subscription,
            file_list: Weak::new(),
            specs,
            skipped: Vec::new(),
            filters: BTreeMap::new(),
            other_filters: BTreeMap::new(),
            subproject_configs: Vec::new(),
        }
    }

    pub fn list_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.filters.keys()
    }

    pub fn list_files_below(&self, directory: PathBuf) -> impl Iterator<Item = &PathBuf> {
        self.filters
            .range(directory.clone()..)
            .map(|(path, _)| path)
            .take_while(move |path| path.starts_with(&directory))
    }

    /// The directories that contain a subproject config file with one of `names`.
    pub fn find_subprojects(&self, names: &[String]) -> impl Iterator<Item = &Path> {
        self.subproject_configs
            .iter()
            .filter(|file| names.iter().any(|name| file.ends_with(name)))
            .filter_map(|file| file.parent())
    }

    /// The source files that may contain `name`.
    pub fn find_mentions(&self, name: &str) -> Vec<PathBuf> {
        self.filter_files(IdentifierFilter::build_matcher(name))
    }

    /// All text files that may contain `name`, sorted. A file that cannot be read is included if
    /// it may be code.
    pub fn find_all_mentions(&self, name: &str) -> Vec<PathBuf> {
        let matcher = IdentifierFilter::build_matcher(name);
        let entries = self.filters.iter().chain(&self.other_filters);
        let matches = entries.filter(|(_, filter)| filter.as_ref().is_none_or(&matcher));
        let mut files: Vec<_> = matches.map(|(path, _)| path.clone()).collect();
        files.sort();
        files
    }

    /// For each of `names`, the number of source files that may contain it.
    pub fn count_mentions(&self, names: &[&str]) -> Vec<usize> {
        IdentifierFilter::count_matches(self.filters.values().flatten(), names)
    }

    pub fn mentions(&self, file: &Path, name: &str) -> bool {
        self.filters
            .get(file)
            .and_then(Option::as_ref)
            .is_none_or(IdentifierFilter::build_matcher(name))
    }

    /// The files that may contain all of `substrings`, which are lowercase.
    pub fn find_substrings(&self, substrings: &[String]) -> Vec<PathBuf> {
        self.filter_files(|filter| substrings.iter().all(|substring| filter.may_contain(substring)))
    }

    fn filter_files(&self, predicate: impl Fn(&IdentifierFilter) -> bool) -> Vec<PathBuf> {
        let matches =
            self.filters.iter().filter(|(_, filter)| filter.as_ref().is_none_or(&predicate));
        matches.map(|(path, _)| path.clone()).collect()
    }

    /// Reads the files that are new or have changed. Blocking.
    pub(super) fn apply_pending_changes(&mut self, file_list: Arc<FileList>) {
        let batch = self.subscription.take_batch();
        let specs = &self.specs;
        let is_source = |file: &Path| specs.iter().any(|spec| spec.is_code(file));
        let is_subproject = |file: &&PathBuf| {
            specs.iter().flat_map(|spec| &spec.subprojects).any(|name| file.ends_with(name))
        };
        let mut pending = BTreeSet::new();
        if batch.has_overflowed {
            self.filters.clear();
            self.other_filters.clear();
        }
        if batch.has_overflowed || !self.is_built_from(&file_list) {
            let is_listed = |path: &PathBuf| file_list.files.binary_search(path).is_ok();
            self.filters.retain(|path, _| is_listed(path));
            self.other_filters.retain(|path, _| is_listed(path));
            pending.extend(file_list.files.iter().filter(|path| !self.contains(path)));
            self.subproject_configs =
                file_list.files.iter().filter(is_subproject).cloned().collect();
            (self.file_list, self.skipped) = (
                Arc::downgrade(&file_list),
                [&file_list.skipped[..], &file_list.skipped_unchecked].concat(),
            );
        }
        pending.extend(batch.changes.keys().filter(|path| self.contains(path)));
        let pending = Vec::from_iter(pending);
        let filters = map_in_parallel(&pending, |path| match is_source(path) {
            true => (true, index_source(path)),
            false => index_other_file(path),
        });
        for (path, (is_source, filter)) in pending.into_iter().zip(filters) {
            let (table, other) = match is_source {
                true => (&mut self.filters, &mut self.other_filters),
                false => (&mut self.other_filters, &mut self.filters),
            };
            other.remove(path);
            table.insert(path.clone(), filter);
        }
    }

    fn contains(&self, path: &Path) -> bool {
        self.filters.contains_key(path) || self.other_filters.contains_key(path)
    }

    pub(super) async fn is_current(&self, file_list: &Arc<FileList>) -> bool {
        self.is_built_from(file_list) && self.subscription.has_no_changes().await
    }

    pub(super) fn is_for(&self, specs: &[Arc<ServerSpec>]) -> bool {
        let is_same = |(a, b): (&Arc<ServerSpec>, _)| Arc::ptr_eq(a, b) || a == b;
        self.specs.len() == specs.len() && self.specs.iter().zip(specs).all(is_same)
    }

    fn is_built_from(&self, file_list: &Arc<FileList>) -> bool {
        self.file_list.as_ptr() == Arc::as_ptr(file_list)
    }
}

fn index_source(path: &Path) -> Option<IdentifierFilter> {
    let text = Text::read(path).ok()?;
    Some(IdentifierFilter::from_text(Language::detect(path, text.as_str()), text.as_str()))
}

/// Also returns whether its content makes it a source, as a shebang does. A file that is not searched
/// gets an empty filter.
fn index_other_file(path: &Path) -> (bool, Option<IdentifierFilter>) {
    let text = match read_searchable_text(path) {
        Ok(text) => text,
        Err(_) if may_be_code(path) => return (false, None),
        Err(_) => None,
    };
    let content = text.as_ref().map_or("", Text::as_str);
    let language = Language::detect(path, content);
    match language.and_then(Language::get_extension) {
        Some(_) => (true, Some(IdentifierFilter::from_text(language, content))),
        None => (false, Some(IdentifierFilter::without_substrings(language, content))),
    }
}

/// `None` for a binary or large file that is not code.
fn read_searchable_text(path: &Path) -> Result<Option<Text>> {
    let head = read_head(path)?;
    let is_code = Language::detect(path, &String::from_utf8_lossy(&head)).is_some();
    let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    let is_binary = head.contains(&0) && !is_utf16;
    let is_complete = head.len() < HEAD_BYTES;
    if !is_code && (is_binary || !is_complete && ensure_readable(path, MAX_DATA_BYTES).is_err()) {
        return Ok(None);
    }
    Ok(Some(if is_complete { Text::decode(&head) } else { Text::read(path)? }))
}

/// Without permission to read it, a file with no extension may be a script.
fn may_be_code(path: &Path) -> bool {
    let head = read_head(path).unwrap_or_default();
    path.extension().is_none() || Language::detect(path, &String::from_utf8_lossy(&head)).is_some()
}

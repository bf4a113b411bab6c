//! File access that records each path it reads, so that a derived result can be cached until one of
//! them changes.

use super::{FileFingerprint, ObservedFingerprint};
use crate::{
    config_error::parse_toml,
    paths,
    text::{self, Text},
};
use foldhash::HashMap;
use lspd_api::limits::MAX_CONFIG_BYTES;
use serde_json::Value;
use std::{
    cell::RefCell,
    collections::HashSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Default)]
pub struct TrackedFs {
    dependencies: HashMap<PathBuf, ObservedFingerprint>,
    exists: HashMap<PathBuf, bool>,
    /// By directory and pattern component.
    matches: HashMap<PathBuf, Vec<PathBuf>>,
    texts: HashMap<PathBuf, Option<Arc<Text>>>,
    checkouts: HashMap<PathBuf, Option<PathBuf>>,
    canonical_paths: RefCell<HashMap<PathBuf, Option<PathBuf>>>,
}

pub struct FileDependencies(Vec<(PathBuf, ObservedFingerprint)>);

impl FileDependencies {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    /// Removes the paths that a file watcher already covers.
    pub fn without(mut self, watched: &HashSet<PathBuf>) -> Self {
        self.0.retain(|(path, _)| !watched.contains(path));
        self
    }

    pub fn is_current(&self) -> bool {
        self.0.iter().all(|(path, observed)| observed.is_current(path))
    }
}

impl TrackedFs {
    pub fn into_dependencies(self) -> FileDependencies {
        FileDependencies(self.dependencies.into_iter().collect())
    }

    pub fn get_fingerprint(&mut self, path: &Path) -> Option<FileFingerprint> {
        if let Some(observed) = self.dependencies.get(path) {
            return observed.fingerprint;
        }
        self.dependencies
            .entry(path.to_owned())
            .or_insert(ObservedFingerprint::now(path))
            .fingerprint
    }

    /// Depends on the nearest existing ancestor, whose fingerprint changes with its entries.
    pub fn exists(&mut self, path: &Path) -> bool {
        if let Some(&cached) = self.exists.get(path) {
            return cached;
        }
        if let Some(dir) = path
            .ancestors()
            .skip(1)
            .find(|dir| self.dependencies.contains_key(*dir) || dir.exists())
        {
            self.get_fingerprint(dir);
        }
        *self.exists.entry(path.to_owned()).or_insert(path.exists())
    }

    /// Resolves symlinks. The result is memoised, and is not recorded as a dependency.
    pub fn canonicalize(&self, path: &Path) -> Option<PathBuf> {
        let mut canonical_paths = self.canonical_paths.borrow_mut();
        canonical_paths
            .entry(path.to_owned())
            .or_insert_with(|| fs::canonicalize(path).ok())
            .clone()
    }

    pub fn is_executable(&mut self, path: &Path) -> bool {
        let is_executable_file =
            |file: fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
        self.exists(path)
            && self.get_fingerprint(path).is_some()
            && fs::metadata(path).is_ok_and(is_executable_file)
    }

    /// Sorted by name.
    pub fn list_directory(&mut self, dir: &Path) -> Vec<PathBuf> {
        self.get_fingerprint(dir);
        let mut entries: Vec<_> =
            fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        entries.sort();
        entries
    }

    /// The existing paths below `dir` that match `pattern`, sorted by name. Each component of
    /// `pattern` may have one `*`.
    pub fn expand_pattern(&mut self, dir: &Path, pattern: &str) -> Vec<PathBuf> {
        pattern.split('/').fold(vec![dir.to_owned()], |dirs, component| {
            let dirs = dirs.iter().filter(|dir| dir.is_dir());
            dirs.flat_map(|dir| self.expand_component(dir, component)).collect()
        })
    }

    fn expand_component(&mut self, dir: &Path, component: &str) -> Vec<PathBuf> {
        let path = dir.join(component);
        let Some((prefix, suffix)) = component.split_once('*') else {
            return Vec::from_iter(self.exists(&path).then_some(path));
        };
        if !self.matches.contains_key(&path) {
            let mut entries = self.list_directory(dir);
            entries.retain(|entry| {
                let name = entry.file_name().unwrap_or_default().to_string_lossy();
                // As in a shell, a leading `*` matches no hidden entry.
                !(prefix.is_empty() && name.starts_with('.'))
                    && name.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
            });
            self.matches.insert(path.clone(), entries);
        }
        self.matches[&path].clone()
    }

    pub fn read_text(&mut self, path: &Path) -> Option<Arc<Text>> {
        if !self.texts.contains_key(path) {
            let is_present = self.exists(path) && self.get_fingerprint(path).is_some();
            let bytes = is_present.then(|| text::read_bytes(path, MAX_CONFIG_BYTES).ok()).flatten();
            self.texts.insert(path.to_owned(), bytes.map(|bytes| Arc::new(Text::decode(&bytes))));
        }
        self.texts[path].clone()
    }

    /// Parses a TOML or JSONC file. Returns null if the file cannot be read.
    pub fn read_table(&mut self, path: &Path) -> Result<Value, String> {
        let Some(text) = self.read_text(path) else { return Ok(Value::Null) };
        if path.extension().is_some_and(|extension| extension == "toml") {
            return parse_toml(path, &text).map_err(|error| error.to_string());
        }
        jsonc_parser::parse_to_serde_value(text.as_str(), &Default::default())
            .map_err(|error| format!("{}: {error}", path.display()))
    }

    /// Whether `dir` has an entry with this extension, in any letter case.
    pub fn has_extension(&mut self, dir: &Path, extension: &str) -> bool {
        let pattern = dir.join(format!("*.{extension}"));
        if let Some(&cached) = self.exists.get(&pattern) {
            return cached;
        }
        let matches = |file: &PathBuf| {
            file.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
        };
        let exists = self.list_directory(dir).iter().any(matches);
        *self.exists.entry(pattern).or_insert(exists)
    }

    /// The checkout that contains `dir`. A dotfiles repository in the home directory does not
    /// count.
    pub fn find_checkout(&mut self, dir: &Path) -> Option<PathBuf> {
        if let Some(checkout) = self.checkouts.get(dir) {
            return checkout.clone();
        }
        let mut ancestors = dir.ancestors().take_while(|dir| !paths::is_shared_directory(dir));
        let checkout = ancestors.find(|dir| self.exists(&dir.join(".git"))).map(Path::to_owned);
        self.checkouts.entry(dir.to_owned()).or_insert(checkout).clone()
    }

    /// `dir` and its ancestors, up to the checkout root or else the first shared directory.
    pub fn list_ancestors<'a>(&mut self, dir: &'a Path) -> Vec<&'a Path> {
        let checkout = self.find_checkout(dir);
        let is_within = |dir: &&Path| match &checkout {
            Some(checkout) => dir.starts_with(checkout),
            None => !paths::is_shared_directory(dir),
        };
        dir.ancestors().take_while(is_within).collect()
    }
}

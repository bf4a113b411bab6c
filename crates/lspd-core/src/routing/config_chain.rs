//! A server's config at a root, and the files that it extends or imports. Those can have any name,
//! so they are not among the server's `project_files`.

use super::SetupProblem;
use lspd_base::{fs::TrackedFs, hash::stable_hash, json, paths::normalize};
use lspd_config::catalog::ServerSpec;
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const MAX_IMPORTED_FILES: usize = 1000;
/// What an import can omit.
const IMPORT_SUFFIXES: [&str; 5] = ["", ".js", ".cjs", ".ts", ".json"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ExtendedConfigs {
    pub files: BTreeSet<PathBuf>,
    pub content_hash: u64,
}

impl ExtendedConfigs {
    pub fn read(tracked_fs: &mut TrackedFs, spec: &ServerSpec, root: &Path) -> Self {
        let mut files = BTreeSet::new();
        if spec.config_extension_key.is_some() {
            let tables = list_config_tables(tracked_fs, spec, root);
            files.extend(tables.iter().filter_map(|(file, it)| find_extended(spec, file, it)));
        }
        if spec.has_config_imports {
            let configs = spec.requires.iter().map(|marker| root.join(marker.file()));
            files.extend(list_imported_files(tracked_fs, configs.collect()));
        }
        let texts = Vec::from_iter(files.iter().map(|file| tracked_fs.read_text(file)));
        let texts = Vec::from_iter(texts.iter().map(|text| text.as_ref().map(|it| it.as_str())));
        Self { content_hash: stable_hash(&texts), files }
    }

    /// `Some` if the search for imports has ended at its limit.
    pub fn find_problem(&self, spec: &ServerSpec) -> Option<SetupProblem> {
        (self.files.len() >= MAX_IMPORTED_FILES).then(|| {
            SetupProblem::without_fix(format!(
                "the config of `{}` names {MAX_IMPORTED_FILES} or more files, so a change to some may be missed",
                spec.id
            ))
        })
    }
}

/// Each table that may have the server's settings, with its file.
pub fn list_config_tables(
    tracked_fs: &mut TrackedFs,
    spec: &ServerSpec,
    root: &Path,
) -> Vec<(PathBuf, Value)> {
    let mut pending = Vec::from_iter(spec.file_filters.iter().map(|it| root.join(&it.file)));
    let (mut visited, mut tables) = (BTreeSet::new(), Vec::new());
    while let Some(file) = pending.pop() {
        if !visited.insert(file.clone()) {
            continue;
        }
        let config = tracked_fs.read_table(&file).unwrap_or_default();
        let all = spec.file_filters.iter().map(|it| json::get_nested(&config, &it.table));
        for table in all.filter(|it| !it.is_null()) {
            pending.extend(find_extended(spec, &file, table));
            tables.push((file.clone(), table.clone()));
        }
    }
    tables
}

fn find_extended(spec: &ServerSpec, file: &Path, table: &Value) -> Option<PathBuf> {
    let path =
        normalize(&file.with_file_name(table[spec.config_extension_key.as_ref()?].as_str()?));
    // An edit changes the target of a symlink.
    Some(path.canonicalize().unwrap_or(path))
}

/// The files that the strings in `pending` name, at any depth. A script names one by a relative path.
/// Data names only other data, because a manifest would lead to every source.
fn list_imported_files(tracked_fs: &mut TrackedFs, mut pending: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let is_data =
        |path: &str| [".json", ".jsonc", ".yaml", ".yml"].iter().any(|it| path.ends_with(it));
    let mut files = BTreeSet::new();
    while let Some(file) = pending.pop().filter(|_| files.len() < MAX_IMPORTED_FILES) {
        let Some(text) = tracked_fs.read_text(&file) else { continue };
        let is_script = !is_data(&file.to_string_lossy());
        let is_path =
            |it: &&str| is_data(it) || is_script && (it.starts_with("./") || it.starts_with("../"));
        let strings = text.as_str().split(|it: char| it.is_whitespace() || "\"'`".contains(it));
        for string in strings.filter(is_path) {
            // Elsewhere a directory is likely that of the sources.
            let is_required =
                |quote| text.as_str().contains(&format!("require({quote}{string}{quote}"));
            let index = ['\'', '"'].into_iter().any(is_required).then_some("/index.js");
            for suffix in IMPORT_SUFFIXES.into_iter().chain(index) {
                let path = normalize(&file.with_file_name(format!("{string}{suffix}")));
                if tracked_fs.exists(&path) && path.is_file() && files.insert(path.clone()) {
                    pending.push(path);
                }
            }
        }
    }
    files
}

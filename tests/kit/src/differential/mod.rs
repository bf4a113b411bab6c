//! Project states, the batch checkers' errors in them, and their comparison with `check --new`.

mod checkers;
mod compare;

pub use checkers::{BatchResult, check_trees, run_go_compiler, run_pyright, run_tsc};
pub use compare::{CheckedTree, Mismatch, compare_with_batch_checker, get_line_text};

use crate::Project;
use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

/// File contents by path relative to the project root.
pub type Tree = BTreeMap<String, Arc<str>>;

/// Reads the files under `directory` whose names end with `suffix`, and prepends `prefix` to their
/// relative paths. Symbolic links and hidden files are skipped.
pub fn read_tree(directory: &Path, prefix: &str, suffix: &str) -> Tree {
    let entries = fs::read_dir(directory)
        .unwrap_or_else(|error| panic!("cannot list {}: {error}", directory.display()));
    let mut tree = Tree::new();
    for entry in entries.map(Result::unwrap) {
        let (name, file_type) =
            (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
        if name.starts_with('.') {
            continue;
        } else if file_type.is_dir() {
            tree.extend(read_tree(&entry.path(), &format!("{prefix}{name}/"), suffix));
        } else if file_type.is_file() && name.ends_with(suffix) {
            let content = fs::read(entry.path()).unwrap();
            tree.insert(format!("{prefix}{name}"), String::from_utf8_lossy(&content).into());
        }
    }
    tree
}

/// The paths that are added, deleted or modified between `old` and `new`, sorted.
pub fn list_changed_paths(old: &Tree, new: &Tree) -> Vec<String> {
    let added = new.keys().filter(|path| !old.contains_key(*path));
    let changed = old.keys().filter(|path| old.get(*path) != new.get(*path));
    let mut paths: Vec<_> = added.chain(changed).cloned().collect();
    paths.sort();
    paths
}

/// Gives `path` in `target` the content that it has in `source`, or removes it if it has none.
pub fn copy_entry(source: &Tree, target: &mut Tree, path: &str) {
    match source.get(path) {
        Some(text) => target.insert(path.into(), text.clone()),
        None => target.remove(path),
    };
}

/// Changes the files of `project` from `old` to `new`. Like git, it removes emptied directories.
pub fn switch_tree(project: &Project, old: &Tree, new: &Tree) {
    for path in list_changed_paths(old, new) {
        match new.get(&path) {
            Some(text) => project.write(&path, text.as_bytes()),
            None => {
                let path = project.path(&path);
                fs::remove_file(&path).unwrap();
                _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
            }
        }
    }
}

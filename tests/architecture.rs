//! The modules of lspd-core are layers: each imports only those declared before it in `lib.rs`.

use lspd_test_kit::get_repo_path;
use std::{
    fs,
    path::{Path, PathBuf},
};

fn list_sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| list_sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension != "rs") => Vec::new(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The first segment of each path that starts at `crate::`, also within a braced import.
fn list_imported_modules(source: &str) -> Vec<String> {
    let mut modules = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let (mut depth, mut top_level) = (0, String::new());
        for character in rest.chars() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match depth {
                0 if !character.is_alphanumeric() && character != '_' => break,
                0 | 1 if !"{} \n".contains(character) => top_level.push(character),
                _ => {}
            }
        }
        let segments = top_level.split(',').filter_map(|path| path.split(':').next());
        modules.extend(segments.filter(|name| !name.is_empty()).map(str::to_owned));
    }
    modules
}

#[test]
fn imports_are_read_from_plain_and_braced_paths() {
    let source = "use crate::{a::{b, c}, d,\n e::f,\n};\nfn g() { crate::h::i(); }";
    assert_eq!(list_imported_modules(source), ["a", "d", "e", "h"]);
}

#[test]
fn core_modules_import_only_earlier_layers() {
    let directory = get_repo_path("crates/lspd-core/src");
    let lib = fs::read_to_string(directory.join("lib.rs")).unwrap();
    let layers: Vec<_> =
        lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert_eq!(layers.last(), Some(&"operations"));
    for (index, layer) in layers.iter().enumerate() {
        for file in list_sources(&directory.join(layer)) {
            for module in list_imported_modules(&fs::read_to_string(&file).unwrap()) {
                assert!(
                    layers[..=index].contains(&module.as_str()),
                    "{} imports `{module}`",
                    file.display()
                );
            }
        }
    }
}

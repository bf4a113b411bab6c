//! Dependencies that no import shows: on code in another language, and on documents.

use super::{OldTexts, is_document, sources::detect_family};
use crate::{blocking::map_in_parallel, workspace::Workspaces};
use lspd_base::text::{Text, is_word_char};
use lspd_syntax::{
    occurrences::{Language, LanguageFamily},
    test_files::{has_test_name, is_test_code},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// Code with one of these can run any of the project's programs.
pub const PROCESS_MARKERS: &str = "subprocess popen Popen pexpect pytester os.system os.exec \
    os.spawn create_subprocess child_process execa Bun.spawn Deno.Command exec.Command Command::new \
    assert_cmd cargo_bin ProcessBuilder getRuntime().exec Process.Start Open3 shell_exec proc_open";
/// A test with one of these can run the examples of any module or document.
pub const DOCTEST_MARKERS: &str = "doctest. DocTestSuite DocFileSuite testmod testfile sybil";
/// Code with one of these loads a library, or embeds a file or an interpreter.
const LOADER_MARKERS: &str = "ctypes cffi dlopen libloading loadLibrary DllImport Fiddle FFI koffi \
    bun:ffi WebAssembly wasmtime wasmer wazero pyodide pyo3 Python.h #cgo #[link \
    include_bytes! include_dir! RustEmbed";
/// A test with one of these can be the client of a server or a page in any language.
const CLIENT_MARKERS: &str = "localhost 127.0.0.1 playwright selenium puppeteer cypress cy.visit \
    webdriver testcontainers";
/// Rust or Go with one of these is a library that another language imports as its own module.
const EXPORT_MARKERS: &str =
    "pymodule napi neon:: wasm_bindgen uniffi no_mangle export_name //export syscall/js";

#[derive(Default)]
pub struct ForeignLinks {
    /// The sources that may run or read a changed document, or changed code in another language.
    pub dependents: BTreeSet<PathBuf>,
    /// The languages that have changed code outside of tests.
    changed_families: BTreeSet<LanguageFamily>,
    /// For each language whose code may be affected, a file that exports it to other languages.
    exporters: BTreeMap<LanguageFamily, PathBuf>,
}

/// Whether a word of `text` starts with one of the space-separated `markers`.
pub fn contains_marker(text: &str, markers: &str) -> bool {
    markers.split(' ').any(|marker| {
        text.contains(marker)
            && text.match_indices(marker).any(|(offset, _)| !text[..offset].ends_with(is_word_char))
    })
}

/// A shell test runs the project's programs.
pub fn is_shell_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".bats")
        || name.ends_with("_test.sh")
        || name.starts_with("test_") && name.ends_with(".sh")
}

impl ForeignLinks {
    /// Blocking.
    pub fn find(
        workspaces: &Workspaces,
        checkout: &Path,
        paths: &[PathBuf],
        old_texts: &OldTexts,
    ) -> Self {
        let changed_sources = old_texts.iter().filter(|(path, old_text)| {
            !has_test_name(path) && has_code_change(workspaces, path, old_text.as_deref())
        });
        let changed_sources = Vec::from_iter(changed_sources.map(|(path, _)| path));
        let documents = Vec::from_iter(old_texts.keys().filter(|it| is_document(it, checkout)));
        let changed_families = changed_sources.iter().filter_map(|it| detect_family(it)).collect();
        let mut links = Self { changed_families, ..Self::default() };
        let results = map_in_parallel(paths, |path| {
            let family = detect_family(path)?;
            let has_foreign_change = links.has_foreign_change(Some(family));
            let can_export = matches!(family, LanguageFamily::Rust | LanguageFamily::Go);
            if !has_foreign_change && !can_export && documents.is_empty() {
                return None;
            }
            let (text, is_test) = (Text::read(path).ok()?, is_test_code(path, checkout));
            let has_marker = |markers| contains_marker(text.as_str(), markers);
            let foreign_sources =
                changed_sources.iter().filter(|it| detect_family(it) != Some(family));
            let is_dependent = has_foreign_change
                && (has_marker(PROCESS_MARKERS)
                    || has_marker(LOADER_MARKERS)
                    || is_test && has_marker(CLIENT_MARKERS))
                || !documents.is_empty() && is_test && has_marker(DOCTEST_MARKERS)
                || documents.iter().any(|it| names_group(text.as_str(), checkout, it))
                || foreign_sources.chain(&documents).any(|it| {
                    names_file(text.as_str(), it) || embeds_file(text.as_str(), path, it)
                });
            Some((family, is_dependent, can_export && has_marker(EXPORT_MARKERS)))
        });
        let mut affected_families = links.changed_families.clone();
        for (path, result) in paths.iter().zip(results) {
            let Some((family, is_dependent, is_exporter)) = result else { continue };
            if is_dependent {
                links.dependents.insert(path.clone());
                affected_families.insert(family);
            }
            if is_exporter {
                links.exporters.entry(family).or_insert_with(|| path.clone());
            }
        }
        links.exporters.retain(|family, _| affected_families.contains(family));
        links
    }

    /// Whether code changed in a language other than `family`.
    pub fn has_foreign_change(&self, family: Option<LanguageFamily>) -> bool {
        self.changed_families.iter().any(|changed| Some(*changed) != family)
    }

    /// A file through which any module of `family` may import changed code in another language.
    pub fn find_exporter(&self, family: LanguageFamily) -> Option<&PathBuf> {
        let exporter = self.exporters.iter().find(|(other, _)| **other != family);
        exporter.filter(|_| self.has_foreign_change(Some(family))).map(|(_, path)| path)
    }

    pub fn has_dependent(&self, family: LanguageFamily) -> bool {
        self.dependents.iter().any(|path| detect_family(path) == Some(family))
    }
}

fn has_code_change(workspaces: &Workspaces, path: &Path, old_text: Option<&Text>) -> bool {
    let Some(language) = detect_family(path).and(Language::detect(path, "")) else { return false };
    let list_hashes = |text: &Text| {
        let usage = workspaces.syntax.parse_usage(language, text);
        (!usage.is_opaque).then(|| Vec::from_iter(usage.statements.iter().map(|it| it.hash)))
    };
    let new_hashes = Text::read(path).ok().and_then(|text| list_hashes(&text));
    new_hashes.is_none() || new_hashes != old_text.and_then(list_hashes)
}

/// Whether a string literal in `text` ends with the file name of `path`.
fn names_file(text: &str, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    text.match_indices(&*name).any(|(offset, _)| {
        text[..offset].ends_with(['"', '\'', '/'])
            && text[offset + name.len()..].trim_start_matches('/').starts_with(['"', '\''])
    })
}

/// Whether a string literal in `text` ends with a directory of `document`, or with a pattern for
/// its extension.
fn names_group(text: &str, checkout: &Path, document: &Path) -> bool {
    let mut directories = document.ancestors().skip(1).take_while(|it| *it != checkout);
    let extension = document.extension().unwrap_or_default().display();
    directories.any(|it| names_file(text, it))
        || ["*", ""].iter().any(|prefix| names_file(text, format!("{prefix}.{extension}").as_ref()))
}

/// Whether a `//go:embed` pattern in `text`, the content of `source`, may match `path`.
fn embeds_file(text: &str, source: &Path, path: &Path) -> bool {
    let Some(relative) = source.parent().and_then(|it| path.strip_prefix(it).ok()) else {
        return false;
    };
    let directives = text.split("//go:embed ").skip(1).filter_map(|rest| rest.lines().next());
    directives.flat_map(str::split_whitespace).any(|pattern| {
        pattern.contains(['*', '?', '[', '"', '`'])
            || relative.starts_with(pattern.trim_start_matches("all:"))
    })
}

//! Outlines from syntax, compared with those of the real servers on published packages.

use lspd_test_kit::{
    Project,
    published::{GO_MOD, LUA, Package, REGEX_SYNTAX, RICH, RXJS},
    words::is_word_char,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// rust-analyzer reports a type alias as a type parameter.
const COMPARED_KINDS: [&str; 9] = [
    "function",
    "method",
    "constructor",
    "class",
    "struct",
    "enum",
    "interface",
    "type",
    "type-parameter",
];
/// pyright omits code that is unreachable on this platform, which is nearly all of this file.
const WINDOWS_ONLY_FILE: &str = "rich/_win32_console.py";
const MIN_AGREEMENT: f64 = 0.99;

/// The name and the line of each item, or only of each named function, method and type.
fn list_symbols(outline: &Value, is_compared_only: bool) -> BTreeSet<(String, u64)> {
    let items = outline["items"].as_array().unwrap().iter();
    let symbols = items.filter_map(|item| {
        let name = item["name"].as_str().unwrap();
        let is_anonymous = name.ends_with(" callback") || name.starts_with(['<', '(']);
        let is_compared = COMPARED_KINDS.contains(&item["kind"].as_str().unwrap()) && !is_anonymous;
        (is_compared || !is_compared_only)
            .then(|| (name.to_owned(), item["line"].as_u64().unwrap()))
    });
    symbols.collect()
}

/// `None` for a file that is not C. clangd lists neither macros nor code that `#if` excludes.
fn preprocess_file(project: &Project, file: &str) -> Option<String> {
    let is_c = file.ends_with(".c") || file.ends_with(".h");
    is_c.then(|| project.run_shell(&format!("cc -xc -E -P -w {file}")))
}

fn compare_outlines(package: &Package) {
    let project = package.create_project();
    let syntax_project = package.create_project().with_programs(&[]);
    let (mut client, mut syntax_client) = (project.connect(), syntax_project.connect());
    let (mut symbol_count, mut redeclaration_count, mut differences) = (0, 0, Vec::new());
    let mut preprocessed_count = 0;
    for file in package.list_source_files(&project).iter().filter(|it| *it != WINDOWS_ONLY_FILE) {
        let mut params = json!({ "file": file, "limit": 100_000, "timeout": 500 });
        let actual = syntax_client.call("outline", params.clone());
        params["server"] = package.server.into();
        let expected = client.call("outline", params);
        assert_eq!((&actual["source"], &expected["source"]), (&json!("syntax"), &json!("server")));
        let (all_actual, all_expected) =
            (list_symbols(&actual, false), list_symbols(&expected, false));
        let preprocessed = preprocess_file(&project, file);
        let is_preprocessed_away = |name: &str| {
            preprocessed
                .as_ref()
                .is_some_and(|text| !text.split(|it| !is_word_char(it)).any(|word| word == name))
        };
        for symbol in &list_symbols(&actual, true) | &list_symbols(&expected, true) {
            let is_shared_name = |(name, _): &(String, u64)| *name == symbol.0;
            match (all_actual.contains(&symbol), all_expected.contains(&symbol)) {
                (true, true) => {}
                // A server lists one of a name's overloads, accessors or conditional definitions.
                (true, false) if all_actual.intersection(&all_expected).any(is_shared_name) => {
                    redeclaration_count += 1;
                    continue;
                }
                (true, false) if is_preprocessed_away(&symbol.0) => {
                    preprocessed_count += 1;
                    continue;
                }
                (true, false) => differences.push(format!("only syntax: {file} {symbol:?}")),
                (false, _) => differences.push(format!("only the server: {file} {symbol:?}")),
            }
            symbol_count += 1;
        }
    }
    let agreement = 1.0 - differences.len() as f64 / symbol_count as f64;
    let summary = format!(
        "{}: {} of {symbol_count} symbols differ; syntax adds {redeclaration_count} redeclarations and {preprocessed_count} names that the preprocessor removes\n{}",
        package.name,
        differences.len(),
        differences.join("\n")
    );
    println!("{summary}");
    assert!(symbol_count > 300 && agreement >= MIN_AGREEMENT, "{summary}");
}

#[test]
fn python() {
    compare_outlines(&RICH);
}

#[test]
fn typescript() {
    compare_outlines(&RXJS);
}

#[test]
fn rust() {
    compare_outlines(&REGEX_SYNTAX);
}

#[test]
fn go() {
    compare_outlines(&GO_MOD);
}

#[test]
fn c() {
    compare_outlines(&LUA);
}

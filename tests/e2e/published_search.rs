//! Searches and renames of sampled symbols in published packages, compared with a word scan, the
//! batch checker and the package's own tests. `LSPD_TEST_SEED` selects the sample, and each of
//! `LSPD_TEST_ROUNDS` adds five renames.

pub mod packages;
mod renames;

use lspd_test_kit::{
    Connection, Project,
    words::{Position, Word, find_words, is_word_char},
};
use packages::{GO_REGEXP, H11, HTMLPARSER2, SEMVER, TestedPackage};
use renames::RenameVerifier;
use serde_json::{Value, json};
use std::{collections::BTreeSet, env};

const RENAMES_PER_ROUND: usize = 5;
const MAX_BATCH_SIZE: usize = 25;
/// The smallest sample of which 95% is not all.
const MIN_SEARCH_COUNT: usize = 20;
const FUNCTION_KINDS: [&str; 2] = ["function", "method"];
const SAMPLED_KINDS: [&str; 11] = [
    "class",
    "constant",
    "enum",
    "enum-member",
    "field",
    "function",
    "interface",
    "method",
    "property",
    "struct",
    "variable",
];

#[derive(Debug, Clone)]
struct Symbol {
    name: String,
    position: Position,
    kind: String,
    is_member: bool,
    /// Its class declares `__init__`, so that a keyword argument names a parameter of that.
    has_initializer: bool,
    /// Declared inside a function, so that no text can refer to it.
    is_local: bool,
}

impl Symbol {
    /// Whether the language's grammar alone shows that `word` names something else. It is consulted
    /// only for a word without a definition.
    fn is_excluded_by_syntax(&self, word: &Word, extension: &str) -> bool {
        let is_function = FUNCTION_KINDS.contains(&&*self.kind);
        let (before, after) = (word.before.trim_end(), &word.after);
        match extension {
            // A keyword argument names a parameter, or a field of a dataclass.
            "py" => {
                let is_keyword =
                    after.starts_with('=') && !after.starts_with("==") && !before.ends_with('.');
                is_keyword && (is_function || !self.is_member || self.has_initializer)
            }
            // A path's prefix names a module or a type.
            "rs" => {
                after.starts_with("::")
                    && !after.starts_with("::<")
                    && (is_function || self.kind == "field")
            }
            _ => false,
        }
    }
}

/// The answer of `references` in the unedited package.
struct Search {
    symbol: Symbol,
    is_fresh: bool,
    references: Vec<Word>,
    text_matches: Vec<Word>,
}

struct SearchVerifier<'p> {
    package: &'p TestedPackage,
    project: &'p Project,
    client: Connection,
    /// A copy in which the build includes all code. It is created for the first position that has
    /// no definition in `project`.
    complete_project: Option<Project>,
    declarations: BTreeSet<Position>,
    word_count: usize,
    failures: Vec<String>,
}

fn parse_positions(project: &Project, items: &Value) -> BTreeSet<Position> {
    items.as_array().into_iter().flatten().map(|item| Position::from_item(project, item)).collect()
}

fn build_params(position: &Position) -> Value {
    json!({ "target": position.to_string(), "limit": 100_000, "timeout": 500 })
}

fn list_symbols(package: &TestedPackage, project: &Project) -> Vec<Symbol> {
    let (mut client, mut symbols) = (project.connect(), Vec::new());
    for file in project.run_shell(&format!("git ls-files {}", package.source_pathspecs)).lines() {
        let params =
            json!({ "file": file, "server": package.server, "limit": 100_000, "timeout": 500 });
        let outline = client.call("outline", params);
        let mut ancestor_kinds = Vec::new();
        for item in outline["items"].as_array().unwrap() {
            let position = Position::from_item(project, item);
            let line = project.read(file).lines().nth(position.line - 1).unwrap().to_owned();
            let name: String =
                line.chars().skip(position.column - 1).take_while(|it| is_word_char(*it)).collect();
            // The language calls these by name.
            let is_reserved =
                name.starts_with("__") || ["", "_", "constructor", "init"].contains(&&*name);
            let is_named = item["name"].as_str().unwrap().ends_with(&name);
            let (kind, is_member) = (item["kind"].as_str().unwrap(), item["container"].is_string());
            ancestor_kinds.truncate(item["depth"].as_u64().unwrap() as usize);
            let is_local = ancestor_kinds.iter().any(|kind| FUNCTION_KINDS.contains(kind));
            ancestor_kinds.push(kind);
            if SAMPLED_KINDS.contains(&kind) && is_named && !is_reserved {
                let has_initializer = outline["items"].as_array().unwrap().iter().any(|other| {
                    other["name"] == "__init__" && other["container"] == item["container"]
                });
                symbols.push(Symbol {
                    name,
                    position,
                    kind: kind.into(),
                    is_member,
                    has_initializer,
                    is_local,
                });
            }
        }
    }
    symbols
}

impl SearchVerifier<'_> {
    /// Every word must be a reference, be unresolved, be text, or resolve to another symbol.
    fn verify_search(&mut self, symbol: &Symbol) -> Search {
        let Symbol { name, position: target, .. } = symbol;
        let answer = self.client.call("references", build_params(target));
        let [references, unresolved, text_matches] = ["items", "unresolved", "text_matches"]
            .map(|key| parse_positions(self.project, &answer[key]));
        let is_fresh = answer["state"] == "fresh";
        if !is_fresh {
            let positions: Vec<_> = unresolved.iter().take(3).map(Position::to_string).collect();
            eprintln!("not fresh: `{name}` at {target}: {} {positions:?}", answer["notes"]);
        }
        // The listed overrides and implementations are the same symbol.
        let mut declarations = &references & &self.declarations;
        declarations.insert(target.clone());
        let words = find_words(self.project, name, self.package.extension);
        self.word_count += words.len();
        for word in &words {
            let position = &word.position;
            let problem = match word.is_code {
                _ if references.contains(position) => continue,
                _ if unresolved.contains(position) && is_fresh => "is unresolved in a fresh answer",
                _ if unresolved.contains(position) => continue,
                true if text_matches.contains(position) => "is code, but is listed as text",
                false if text_matches.contains(position) || symbol.is_local => continue,
                false => "is text, but is not listed",
                true => match self.find_definitions(position) {
                    definitions if definitions.is_empty() => {
                        if symbol.is_excluded_by_syntax(word, self.package.extension) {
                            continue;
                        }
                        "has no definition, but is not listed"
                    }
                    definitions if definitions.is_disjoint(&declarations) => continue,
                    _ => "resolves to the target, but is not listed",
                },
            };
            let line = format!("{}{name}{}", word.before.trim_start(), word.after);
            self.failures.push(format!("references {target}: {position} {problem}: {line}"));
        }
        let select_words = |positions: &BTreeSet<Position>| {
            words.iter().filter(|word| positions.contains(&word.position)).cloned().collect()
        };
        Search {
            symbol: symbol.clone(),
            is_fresh,
            references: select_words(&references),
            text_matches: select_words(&text_matches),
        }
    }

    /// `definition` returns the server's response, without an audit.
    fn find_definitions(&mut self, position: &Position) -> BTreeSet<Position> {
        let request = |project: &Project, client: &mut Connection| {
            client.send("definition", build_params(position));
            parse_positions(project, &client.receive()["result"]["items"])
        };
        let definitions = request(self.project, &mut self.client);
        if !definitions.is_empty() {
            return definitions;
        }
        let project = self.complete_project.get_or_insert_with(|| {
            let project = self.package.create_project();
            project.run_shell(self.package.enable_all_command);
            project
        });
        request(project, &mut project.connect())
    }
}

fn verify_package(package: &TestedPackage) {
    let read_env_number = |name| env::var(name).map_or(1, |value: String| value.parse().unwrap());
    let (rounds, seed) = (read_env_number("LSPD_TEST_ROUNDS"), read_env_number("LSPD_TEST_SEED"));
    let project = &package.create_project();
    let mut symbols = list_symbols(package, project);
    let (symbol_count, rename_count) = (symbols.len(), rounds as usize * RENAMES_PER_ROUND);
    assert!(symbol_count >= MIN_SEARCH_COUNT, "{symbols:?}");
    let mut verifier = SearchVerifier {
        package,
        project,
        client: project.connect(),
        complete_project: None,
        declarations: symbols.iter().map(|symbol| symbol.position.clone()).collect(),
        word_count: 0,
        failures: Vec::new(),
    };
    fastrand::Rng::with_seed(seed).shuffle(&mut symbols);
    symbols.truncate(rename_count.max(MIN_SEARCH_COUNT));
    let searches: Vec<_> = symbols.iter().map(|symbol| verifier.verify_search(symbol)).collect();
    drop(verifier.complete_project);
    let fresh: Vec<_> = searches.iter().filter(|search| search.is_fresh).collect();
    let summary = format!(
        "{}, seed {seed}: {} of {} searches were fresh ({symbol_count} symbols, {} words)",
        package.name,
        fresh.len(),
        searches.len(),
        verifier.word_count
    );
    eprintln!("{summary}");
    verifier.failures.iter().for_each(|failure| eprintln!("{failure}"));

    let mut renames = RenameVerifier::new(package, project);
    for batch in fresh[..rename_count.min(fresh.len())].chunks(MAX_BATCH_SIZE) {
        renames.verify_batch(batch);
    }
    eprintln!("{}: {:?}", package.name, renames.counts);
    let failure_count = verifier.failures.len() + renames.counts.failed;
    assert_eq!(failure_count, 0, "{summary}; the failures are printed above");
    assert!(renames.counts.passed > 0, "{summary}; no rename passed");
    assert!(fresh.len() * 100 >= searches.len() * 95, "{summary}");
}

#[test]
fn python() {
    verify_package(&H11);
}

#[test]
fn typescript() {
    verify_package(&HTMLPARSER2);
}

#[test]
fn rust() {
    verify_package(&SEMVER);
}

#[test]
fn go() {
    verify_package(&GO_REGEXP);
}

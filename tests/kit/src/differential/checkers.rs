//! Runs the batch checkers with complete error messages, and on many trees at once.

use super::{Tree, switch_tree};
use crate::{
    Project,
    oracle::{CheckError, run_batch_checker},
};
use serde_json::{Deserializer, Value, json};
use std::collections::BTreeSet;

#[derive(Default, Clone)]
pub struct BatchResult {
    pub errors: BTreeSet<CheckError>,
    /// Files that the checker skipped because one of their imports does not compile.
    pub skipped_files: BTreeSet<String>,
}

impl From<BTreeSet<CheckError>> for BatchResult {
    fn from(errors: BTreeSet<CheckError>) -> Self {
        Self { errors, skipped_files: BTreeSet::new() }
    }
}

/// Checks each of `trees` with the batch checker of `server`. Equal trees are checked once.
pub fn check_trees(server: &str, trees: &[&Tree]) -> Vec<BatchResult> {
    let distinct_trees = Vec::from_iter(BTreeSet::from_iter(trees.iter().copied()));
    let project = Project::with(&[]);
    let results = match server {
        "pyright" => check_as_siblings(&project, &distinct_trees, |names| {
            let environments: Vec<_> = names.iter().map(|name| json!({ "root": name })).collect();
            let config = json!({ "executionEnvironments": environments });
            project.write("pyrightconfig.json", config.to_string());
            run_pyright(&project, &[])
        }),
        "typescript" => check_as_siblings(&project, &distinct_trees, |names| {
            run_tsc(&project, &format!("--build {}", names.join(" ")))
        }),
        "gopls" => check_in_sequence(&project, &distinct_trees, || run_go_compiler(&project)),
        _ => check_in_sequence(&project, &distinct_trees, || {
            run_batch_checker(&project, server).into()
        }),
    };
    trees.iter().map(|tree| results[distinct_trees.binary_search(tree).unwrap()].clone()).collect()
}

/// Writes `trees` to sibling directories, so that one process checks them all and parses the
/// standard library once.
fn check_as_siblings(
    project: &Project,
    trees: &[&Tree],
    check: impl FnOnce(&[String]) -> BTreeSet<CheckError>,
) -> Vec<BatchResult> {
    let names: Vec<_> = (0..trees.len()).map(|index| format!("sibling{index:04}")).collect();
    for (name, tree) in names.iter().zip(trees) {
        tree.iter().for_each(|(path, text)| project.write(format!("{name}/{path}"), &**text));
    }
    let mut results = vec![BatchResult::default(); trees.len()];
    for error in check(&names) {
        let (name, path) = error.path.split_once('/').unwrap();
        let index = names.iter().position(|other| other == name).unwrap();
        // Paths and qualified names in messages contain the directory.
        let message = error.message.replace(name, "project");
        results[index].errors.insert(CheckError { path: path.into(), message, ..error });
    }
    results
}

/// Writes `trees` to one directory in turn, so that the compiler's cache applies.
fn check_in_sequence(
    project: &Project,
    trees: &[&Tree],
    check: impl Fn() -> BatchResult,
) -> Vec<BatchResult> {
    let mut current_tree = &Tree::new();
    let mut results = Vec::new();
    for tree in trees {
        switch_tree(project, current_tree, tree);
        current_tree = tree;
        results.push(check());
    }
    results
}

/// Checks `paths`, or the whole project if there are none.
pub fn run_pyright(project: &Project, paths: &[&str]) -> BTreeSet<CheckError> {
    let mut command = project.command("pyright");
    let report = project.run(command.arg("--outputjson").args(paths)).json();
    let root = format!("{}/", project.root.display());
    let parse = |item: &Value| {
        let get_position = |key| item["range"]["start"][key].as_u64().unwrap_or(0) as u32 + 1;
        CheckError {
            path: item["file"].as_str().unwrap().trim_start_matches(&root).into(),
            line: get_position("line"),
            column: get_position("character"),
            message: item["message"].as_str().unwrap().into(),
        }
    };
    let items = report["generalDiagnostics"].as_array().unwrap();
    items.iter().filter(|item| item["severity"] == "error").map(parse).collect()
}

pub fn run_tsc(project: &Project, arguments: &str) -> BTreeSet<CheckError> {
    let output = project.try_run_shell(&format!("tsc {arguments} --noEmit --pretty false"));
    // An indented line continues the previous message.
    let text = output.stdout.replace("\n ", " ");
    let parse = |line: &str| {
        let (location, message) = line.split_once("): error ")?;
        parse_location(&location.replace(['(', ','], ":"), message)
    };
    let errors: BTreeSet<_> = text
        .lines()
        .map(|line| parse(line).unwrap_or_else(|| panic!("tsc printed no location in: {line}")))
        .collect();
    assert!(output.exit_code == 0 || !errors.is_empty(), "{output}");
    errors
}

/// Compiles every package and its tests. Unlike `go build`, this continues after a missing import
/// and tells which packages it skipped.
pub fn run_go_compiler(project: &Project) -> BatchResult {
    let output = project.run_shell(
        "CGO_ENABLED=0 go list -e -export -test -gcflags=-e -json=Dir,GoFiles,Export,Error,DepsErrors ./...",
    );
    let (mut result, mut compiled_files) = (BatchResult::default(), BTreeSet::new());
    for package in Deserializer::from_str(&output).into_iter::<Value>().map(Result::unwrap) {
        let compiler_output = package["Error"]["Err"].as_str().unwrap_or("").replace("\n\t", " ");
        let compiler_errors: Vec<_> = compiler_output
            .lines()
            .filter_map(|line| line.split_once(": "))
            .filter_map(|(location, message)| parse_location(location, message))
            .collect();
        let import_errors = package["DepsErrors"].as_array().into_iter().flatten();
        result
            .errors
            .extend(import_errors.filter_map(|error| {
                parse_location(error["Pos"].as_str()?, error["Err"].as_str()?)
            }));
        let files = match package["Export"].is_string() || !compiler_errors.is_empty() {
            true => &mut compiled_files,
            false => &mut result.skipped_files,
        };
        let directory = package["Dir"].as_str().unwrap_or("");
        let root = format!("{}/", project.root.display());
        files.extend(package["GoFiles"].as_array().into_iter().flatten().map(|name| {
            format!("{directory}/{}", name.as_str().unwrap()).trim_start_matches(&root).to_owned()
        }));
        result.errors.extend(compiler_errors);
    }
    result.skipped_files.retain(|path| !compiled_files.contains(path));
    result
}

/// Parses `location` as `path:line:column`.
fn parse_location(location: &str, message: &str) -> Option<CheckError> {
    let mut parts = location.trim_start_matches("./").split(':');
    Some(CheckError {
        path: parts.next()?.into(),
        line: parts.next()?.parse().ok()?,
        column: parts.next()?.parse().ok()?,
        message: message.into(),
    })
}

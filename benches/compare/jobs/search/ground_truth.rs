//! The sampled symbols, and their references according to a word scan and the bare server's
//! definitions. Neither lspd nor any tool's search contributes.

use crate::{
    clients::Client,
    query::{Query, is_compound},
};
use lspd_test_kit::{
    Project,
    published::Package,
    words::{Word, find_words, is_word_char},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Bounds the time of computing the ground truth.
const MAX_WORD_COUNT: usize = 200;

/// Paths with one-based line numbers.
pub type Lines = BTreeSet<(String, usize)>;

pub struct Sample {
    /// Positioned at the declaration.
    pub query: Query,
    words: Vec<Word>,
    is_declared_once: bool,
}

impl Sample {
    /// The lines that contain the name, except the declaration, which some tools omit.
    pub fn list_scored_lines(&self) -> Lines {
        let mut lines: Lines = self.words.iter().map(get_line).collect();
        lines.remove(&(self.query.file.clone(), self.query.line));
        lines
    }
}

fn get_line(word: &Word) -> (String, usize) {
    (word.position.path.clone(), word.position.line)
}

/// Samples compound names that occur in the code of several files. A name with several declarations
/// qualifies only if all are at the top level, because tools disagree on overrides.
pub fn sample_symbols(
    package: &Package,
    project: &Project,
    extension: &str,
    keywords: &[&str],
    count: usize,
) -> Vec<Sample> {
    let mut by_name: BTreeMap<String, Vec<Query>> = BTreeMap::new();
    for file in package.list_source_files(project) {
        let text = std::fs::read_to_string(project.path(&file)).unwrap_or_default();
        for (index, line) in text.lines().enumerate() {
            let Some(rest) = keywords.iter().find_map(|it| line.trim_start().strip_prefix(it))
            else {
                continue;
            };
            let name = rest.split(|it| !is_word_char(it)).next().unwrap();
            by_name.entry(name.into()).or_default().push(Query {
                code: String::new(),
                file: file.clone(),
                line: index + 1,
                column: line.len() - rest.len() + 1,
                name: name.into(),
                line_text: line.into(),
                declaration_file: file.clone(),
                declaration_line: index + 1,
            });
        }
    }
    let is_eligible = |declarations: &Vec<Query>| {
        let Query { name, file, .. } = &declarations[0];
        let is_top_level = |it: &Query| !it.line_text.starts_with(' ');
        is_compound(name)
            && !name.starts_with("__")
            && !name.starts_with("test")
            && declarations[1..].iter().all(|other| other.file != *file)
            && (declarations.len() == 1 || declarations.iter().all(is_top_level))
    };
    let mut candidates: Vec<_> = by_name.into_values().filter(is_eligible).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut candidates);
    let build_sample = |mut declarations: Vec<Query>| {
        let (is_declared_once, query) = (declarations.len() == 1, declarations.remove(0));
        let words = find_words(project, &query.name, extension);
        let is_used = words.iter().any(|word| word.is_code && word.position.path != query.file);
        (is_used && words.len() <= MAX_WORD_COUNT).then_some(Sample {
            query,
            words,
            is_declared_once,
        })
    };
    candidates.into_iter().filter_map(build_sample).take(count).collect()
}

/// A word is a reference if its definition is the declaration. So is an attribute without a
/// definition, if the repository declares the name once.
pub fn compute_ground_truth(server: &mut dyn Client, project: &Project, sample: &Sample) -> Lines {
    let declaration = (sample.query.file.clone(), sample.query.line);
    let extension = sample.query.file.rsplit('.').next();
    let is_reference = |word: &&Word| {
        let position = &word.position;
        if position.path.rsplit('.').next() != extension {
            return false;
        }
        let query = Query {
            line: position.line,
            column: position.column,
            ..Query::for_file(&position.path)
        };
        let definitions =
            parse_lsp_lines(project, &server.send_query("definition", &query).unwrap());
        match definitions.is_empty() {
            true => sample.is_declared_once && word.is_code && word.before.ends_with('.'),
            false => definitions.contains(&declaration),
        }
    };
    &sample.words.iter().filter(is_reference).map(get_line).collect() & &sample.list_scored_lines()
}

pub fn parse_lsp_lines(project: &Project, response: &str) -> Lines {
    let response: Value = serde_json::from_str(response).expect("the server did not respond");
    let root = format!("file://{}/", project.root.display());
    let parse_location = |location: &Value| {
        let path = location["uri"].as_str().unwrap().trim_start_matches(&root).to_owned();
        (path, location["range"]["start"]["line"].as_u64().unwrap() as usize + 1)
    };
    response["result"].as_array().into_iter().flatten().map(parse_location).collect()
}

//! Filters a directory's sources by their text, and parses in parallel only those that pass.

use super::{ParsedFile, prefers_syntax};
use crate::{
    blocking::{map_in_parallel, run_blocking},
    request::RequestContext,
    workspace::{IdentifierIndex, Workspaces},
};
use lspd_base::{
    Error, Result,
    text::{Text, read_head},
};
use lspd_config::catalog::ServerSpec;
use lspd_syntax::{
    occurrences::{Language, find_word_offsets},
    outline::may_declare,
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// One task handles this many files, so that a timeout stops the work.
const BATCH_SIZE: usize = 512;

pub enum SourceFilter {
    /// The files that contain a dotted name.
    Name(String),
    /// The files that contain all of these lowercase strings, ignoring case.
    Substrings(Vec<String>),
}

pub struct SourceScan<T> {
    pub results: Vec<T>,
    /// The files that pass the filter and that a grammar has covered.
    syntax_files: Vec<PathBuf>,
    /// The other sources that pass the filter.
    other_files: Vec<PathBuf>,
}

enum Outcome<T> {
    Skipped,
    Covered(Vec<T>),
    NeedsServer,
    Unreadable(Error),
}

struct Scanner {
    workspaces: Arc<Workspaces>,
    specs: Vec<Arc<ServerSpec>>,
    directory: PathBuf,
    filter: SourceFilter,
    uses_syntax: bool,
}

impl<T> SourceScan<T> {
    /// The files to ask servers about. Without results, a server may know what no grammar does.
    pub fn into_server_files(mut self, has_results: bool) -> Vec<PathBuf> {
        if !has_results {
            self.other_files.append(&mut self.syntax_files);
            self.other_files.sort();
        }
        self.other_files
    }
}

/// Runs `extract` on each source below `directory` that may declare what `filter` selects.
pub async fn scan_sources<T: Send + 'static>(
    context: &RequestContext,
    directory: &Path,
    filter: SourceFilter,
    extract: impl Fn(&Arc<ParsedFile>) -> Vec<T> + Send + Sync + 'static,
) -> Result<SourceScan<T>> {
    let project = &context.project;
    let has_index = project.workspaces.has_identifier_index(directory);
    // Searching every file once is several times quicker than indexing it.
    let files = match has_index {
        true => project.with_identifier_index(directory, |it| filter.select_files(it)).await?,
        false => {
            let inventory = project.list_files(directory).await?;
            project.report_skipped(&inventory.skipped, "not searched");
            project.report_skipped(&inventory.skipped_unchecked, "not searched");
            inventory.files.to_vec()
        }
    };
    let route = project
        .router
        .route_file(&project.settings, &project.routing, &directory.join("_"))
        .await?;
    let config = route.config.clone();
    let scanner = Scanner {
        workspaces: project.workspaces.clone(),
        specs: config.as_deref().unwrap_or(&project.settings.config).servers.clone(),
        directory: directory.to_owned(),
        filter,
        uses_syntax: prefers_syntax(context),
    };
    let shared = Arc::new((scanner, extract));
    let (results, syntax_files, other_files) = Default::default();
    let mut scan = SourceScan { results, syntax_files, other_files };
    for batch in files.chunks(BATCH_SIZE) {
        let (shared, paths) = (shared.clone(), batch.to_vec());
        let work = move || Ok(map_in_parallel(&paths, |path| shared.0.scan_file(path, &shared.1)));
        let outcomes = context.deadline.run("reading the project", run_blocking(work)).await?;
        for (path, outcome) in batch.iter().zip(outcomes) {
            match outcome {
                Outcome::Skipped => {}
                Outcome::Covered(results) => {
                    scan.results.extend(results);
                    scan.syntax_files.push(path.clone());
                }
                Outcome::NeedsServer => scan.other_files.push(path.clone()),
                Outcome::Unreadable(error) => {
                    context.coverage.mark_incomplete(error.to_note().into_skipped("not searched"))
                }
            }
        }
    }
    if !scan.results.is_empty() || scan.syntax_files.is_empty() && shared.0.uses_syntax {
        context.coverage.record_syntax();
    }
    if !has_index {
        let (project, directory) =
            (context.fork(context.deadline.expires_at).project, directory.to_owned());
        tokio::spawn(async move { project.with_identifier_index(&directory, |_| ()).await });
    }
    Ok(scan)
}

impl Scanner {
    /// Blocking.
    fn scan_file<T>(
        &self,
        path: &Path,
        extract: impl Fn(&Arc<ParsedFile>) -> Vec<T>,
    ) -> Outcome<T> {
        let has_grammar =
            |text: &str| Language::detect(path, text).is_some_and(Language::has_grammar);
        let list_specs = || self.specs.iter().filter(|spec| spec.is_code(path));
        let is_script = || {
            path.extension().is_none()
                && read_head(path).is_ok_and(|head| has_grammar(&String::from_utf8_lossy(&head)))
        };
        if !has_grammar("") && list_specs().next().is_none() && !is_script() {
            return Outcome::Skipped;
        }
        let relative = path.strip_prefix(&self.directory).unwrap_or(path);
        let is_dependency = || list_specs().any(|spec| spec.is_dependency(relative));
        let text = match Text::read(path) {
            Ok(text) => text,
            Err(_) if !path.exists() || is_dependency() => return Outcome::Skipped,
            Err(error) => return Outcome::Unreadable(error),
        };
        let language = Language::detect(path, text.as_str());
        let is_duplicate = || {
            path.is_symlink() && path.canonicalize().is_ok_and(|it| it.starts_with(&self.directory))
        };
        if !self.filter.matches(path, language, text.as_str()) || is_dependency() || is_duplicate()
        {
            return Outcome::Skipped;
        }
        let Some(language) = language.filter(|it| it.has_grammar() && self.uses_syntax) else {
            return Outcome::NeedsServer;
        };
        match &self.filter {
            SourceFilter::Name(name)
                if !may_declare(language, text.as_str(), split_name(name).0) =>
            {
                Outcome::Covered(Vec::new())
            }
            _ => Outcome::Covered(extract(&ParsedFile::parse(
                &self.workspaces,
                path,
                language,
                text,
            ))),
        }
    }
}

impl SourceFilter {
    fn select_files(&self, index: &IdentifierIndex) -> Vec<PathBuf> {
        match self {
            Self::Name(name) => {
                let mut files = index.find_mentions(split_name(name).0);
                files.retain(|file| may_qualify(file, name, |word| index.mentions(file, word)));
                files
            }
            Self::Substrings(substrings) => index.find_substrings(substrings),
        }
    }

    fn matches(&self, file: &Path, language: Option<Language>, text: &str) -> bool {
        match self {
            Self::Name(name) => {
                let has_word = |word: &str| !find_word_offsets(language, text, word).is_empty();
                has_word(split_name(name).0) && may_qualify(file, name, has_word)
            }
            Self::Substrings(substrings) if substrings.is_empty() => true,
            Self::Substrings(substrings) => {
                let text = text.to_lowercase();
                substrings.iter().all(|substring| text.contains(substring))
            }
        }
    }
}

/// The last segment of a dotted name without a sigil, and the qualifiers before it.
fn split_name(name: &str) -> (&str, impl Iterator<Item = &str>) {
    let mut segments = name.rsplit('.');
    (segments.next().unwrap_or_default().trim_start_matches('#'), segments)
}

fn may_qualify(file: &Path, name: &str, has_word: impl Fn(&str) -> bool) -> bool {
    split_name(name)
        .1
        .all(|it| it == "crate" || file.to_string_lossy().contains(it) || has_word(it))
}

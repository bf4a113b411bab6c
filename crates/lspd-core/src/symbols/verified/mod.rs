//! Verified search. A server searches only what it has loaded and can type, so its result is
//! audited against every occurrence of the name in the repository.

#![expect(
    clippy::mutable_key_type,
    reason = "an occurrence is ordered by its path and offset only"
)]

mod aliases;
mod audit;
mod counterparts;
mod files;
mod importers;
mod overrides;
mod relatives;
mod resolver;
mod result;
mod target_kind;

pub use counterparts::{is_build_output, is_generated};
pub use files::Occurrence;
pub use importers::{ENTRY_STEMS, find_importers};
pub use result::{Verified, report_text_matches, report_unresolved};
pub use target_kind::TargetKind;

use super::{
    TargetPosition,
    position_request::{MAX_ATTEMPTS, PositionContext, RequiredCapability, request_at},
};
use crate::{
    lsp::{LspRequest, protocol::Definition},
    request::RequestContext,
    routing::LaunchConfig,
};
use aliases::find_alias;
use audit::Audit;
use files::{SourceFile, SourceFiles};
use futures_util::future::join;
use lspd_base::{Error, Result, fs::TrackedFs};
use lspd_syntax::occurrences::{Language, LanguageFamily, Role};
use resolver::Resolver;
use std::{
    ops::Range,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Instant,
};
use target_kind::is_typed_key;

/// These resolve to a type, but are no alias of it outside that type.
const RECEIVER_KEYWORDS: [&str; 6] = ["self", "Self", "this", "super", "crate", "constructor"];
/// Up to this many files are parsed while the server searches, before it is known which are needed.
const MAX_PREPARSED_FILES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    References,
    Implementations,
    Rename,
}

/// The byte ranges that a server's search returned.
pub type FoundRanges = Vec<(PathBuf, Range<usize>)>;

/// The state of a search between the server's response and the audit.
struct Search {
    launch: Arc<LaunchConfig>,
    files: Arc<SourceFiles>,
    family: Option<LanguageFamily>,
    /// The inventory's files that contain the name.
    scanned: Vec<Arc<SourceFile>>,
    verified: Verified,
    /// False if a file differs from the text that the server searched.
    is_consistent: bool,
}

/// Runs `request`, which searches for the symbol at `target`, and audits the ranges that it found.
pub async fn search_verified<T, F>(
    context: &RequestContext,
    (file, target): &(PathBuf, TargetPosition),
    requirement: &RequiredCapability,
    purpose: Purpose,
    request: impl Fn(Arc<PositionContext>) -> F,
) -> Result<(T, Verified)>
where
    F: Future<Output = Result<(T, FoundRanges)>>,
{
    let response_time = OnceLock::new();
    let request = &|position| async {
        let response = request(position).await;
        response_time.get_or_init(Instant::now);
        response
    };
    let log_duration = || {
        tracing::debug!(verification_us = response_time.get().map(|it| it.elapsed().as_micros()))
    };
    let request_and_scan = |position: Arc<PositionContext>| async move {
        // The first future sends its request first, and scans while the server searches.
        let (search, response) =
            join(Search::begin(context, &position, purpose), request(position.clone())).await;
        let ((result, ranges), mut search) = (response?, search?);
        if let Some(search) = &mut search {
            search.add_found(&position, ranges).await;
        }
        Ok((result, search))
    };
    for attempt in 1.. {
        let (result, search) =
            request_at(context, file, target, requirement, request_and_scan).await?;
        let Some(mut search) = search else {
            log_duration();
            return Ok((result, Verified::default()));
        };
        let is_consistent = search.is_consistent && search.audit(context, purpose).await;
        let is_last = attempt == MAX_ATTEMPTS || context.deadline.has_used_fraction(0.5);
        if !is_consistent && is_last {
            context.coverage.mark_incomplete("files changed during the search");
        }
        if is_consistent || is_last {
            search.verified.errors.iter().for_each(|error| context.coverage.mark_incomplete(error));
            log_duration();
            return Ok((result, search.verified));
        }
    }
    unreachable!("the last attempt returns")
}

impl Search {
    /// `None` if there is nothing to audit.
    async fn begin(
        context: &RequestContext,
        position: &PositionContext,
        purpose: Purpose,
    ) -> Result<Option<Self>> {
        let (server, text) = (&position.guard.server, &position.text);
        let (launch, language) = (&server.launch, Language::detect(&position.file, text.as_str()));
        let mut name = &text.as_str()[text.get_word_range(position.offset)];
        if language == Some(Language::Php) {
            name = name.trim_start_matches('$');
        }
        if name.is_empty()
            || launch.spec.auxiliary
            || launch.root.is_single_file
            || !server.supports("definitionProvider", Definition::METHOD)
        {
            return Ok(None);
        }
        let params = position.build_params().await?;
        let definitions = match position.guard.request_cached::<Definition>(&params).await {
            Err(Error::Rejected { .. }) => Vec::new(),
            response => response?.into(),
        };
        let directory = find_search_directory(context, launch).await;
        let inventory = context.project.list_files(&directory).await;
        let Some(inventory) = context.coverage.record_failure(inventory) else { return Ok(None) };
        let files =
            SourceFiles::new(name, directory, inventory, context.project.workspaces.clone());

        let file = files.read(&position.file).await?;
        let is_consistent = file.text.as_str() == text.as_str();
        let origin = file.find_touching(position.offset..position.offset + 1).next();
        let mut declarations = Vec::new();
        for location in &definitions {
            declarations.extend(files.locate(&server.codec, location).await);
        }
        // Only a module or an alias resolves to a position without its name.
        if declarations.iter().any(Occurrence::is_name) {
            declarations.retain(Occurrence::is_name);
        } else if RECEIVER_KEYWORDS.contains(&name) {
            return Ok(None);
        }
        let is_external = |occurrence: &Occurrence| {
            !occurrence.file.is_in_inventory && launch.is_dependency(&occurrence.file.path)
        };
        if purpose == Purpose::Rename
            && !declarations.is_empty()
            && declarations.iter().all(is_external)
        {
            return Ok(None);
        }
        files.parse(declarations.iter().chain(&origin).collect::<Vec<_>>()).await;
        // At a declaration, a server may return nothing, a prototype, or the overridden method.
        declarations.extend(origin.clone().filter(|origin| origin.get_role() == Role::Declaration));
        let kind = match (declarations.last(), &origin) {
            (Some(declaration), _) => TargetKind::of(declaration),
            (None, Some(origin))
                if definitions.is_empty()
                    && language.is_some()
                    && !matches!(origin.get_role(), Role::Text | Role::ModulePath) =>
            {
                TargetKind::Unknown
            }
            _ => TargetKind::Local,
        };
        if kind == TargetKind::Local {
            return Ok(None);
        }
        let callee = declarations.last().filter(|_| kind == TargetKind::KeywordParameter);
        let callee =
            callee.and_then(Occurrence::get_function_name).filter(|name| !name.starts_with("__"));
        let scanned = scan_inventory(context, &files, callee).await;
        let verified = Verified {
            name: name.to_owned(),
            kind,
            declarations,
            origin,
            files: Some(files.clone()),
            ..Verified::default()
        };
        let family = language.map(Language::get_family);
        let sources =
            scanned.iter().filter(|file| file.get_family() == family).take(MAX_PREPARSED_FILES);
        files
            .parse(&sources.filter_map(|file| file.list_occurrences().next()).collect::<Vec<_>>())
            .await;
        Ok(Some(Self { launch: launch.clone(), files, family, scanned, verified, is_consistent }))
    }

    async fn add_found(&mut self, position: &PositionContext, ranges: FoundRanges) {
        for in_file in ranges.chunk_by(|a, b| a.0 == b.0) {
            let path = &in_file[0].0;
            let Ok(file) = self.files.read(path).await else { continue };
            let searched_text = position.get_text(path, u32::MAX).await;
            self.is_consistent &=
                searched_text.is_ok_and(|text| text.as_str() == file.text.as_str());
            for (_, range) in in_file {
                let mut touching: Vec<_> = file.find_touching(range.clone()).collect();
                if touching.is_empty() {
                    touching.push(Occurrence { file: file.clone(), offset: range.start });
                }
                self.verified.found.extend(touching);
            }
        }
    }

    /// Returns false if a file changed meanwhile.
    async fn audit(&mut self, context: &RequestContext, purpose: Purpose) -> bool {
        let is_same_language = |file: &SourceFile| match self.family {
            Some(family) => file.get_family() == Some(family),
            None => self.launch.spec.get_language(&file.path).is_some(),
        };
        let verified = &mut self.verified;
        let omitted = self.scanned.iter().flat_map(SourceFile::list_occurrences);
        let (mut candidates, mut text_matches): (Vec<_>, Vec<_>) = omitted
            .filter(|occurrence| !verified.found.contains(occurrence))
            .partition(|occurrence| is_same_language(&occurrence.file));
        let resolver = Resolver::new(context, self.files.clone(), self.launch.clone());
        if resolver.parse_until_timeout(&candidates).await.is_err() {
            let (name, reason) = (&verified.name, audit::TIMEOUT_REASON);
            verified.errors.insert(format!("the other occurrences of `{name}` were {reason}"));
            return true;
        }
        let declaration = verified.declarations.last();
        let is_text = |occurrence: &mut Occurrence| {
            matches!(occurrence.get_role(), Role::Text | Role::ModulePath)
        };
        for text in candidates.extract_if(.., is_text) {
            match declaration.is_some_and(|declaration| is_typed_key(&text, declaration)) {
                true => {
                    _ = verified.unresolved.insert(text, "the string may be a typed key".into())
                }
                false => text_matches.push(text),
            }
        }
        text_matches.sort();
        verified.text_matches = text_matches;
        let project = &self.launch.root.project;
        candidates.retain(|occurrence| {
            verified.kind.may_be_named_by(occurrence, declaration)
                && !is_build_output(&occurrence.file, project)
        });

        let may_have_relatives = match purpose {
            Purpose::Rename => verified.kind != TargetKind::TopLevel,
            _ => verified.found.iter().any(|occurrence| find_alias(occurrence).is_some()),
        };
        if candidates.is_empty() && !may_have_relatives {
            return true;
        }
        Audit::new(resolver, purpose, verified).run(candidates, verified).await;
        self.files.are_unchanged().await
    }
}

/// The checkout of `launch`, or the caller's if that has it as a submodule.
async fn find_search_directory(context: &RequestContext, launch: &LaunchConfig) -> PathBuf {
    let (project, root) = (&launch.root.project, context.project.get_root());
    if !root.starts_with(project)
        && let Some(checkout) = TrackedFs::default().find_checkout(root)
        && project.starts_with(&checkout)
        && let Ok(inventory) = context.project.list_files(&checkout).await
        && inventory.files.iter().any(|file| file.starts_with(project))
    {
        return checkout;
    }
    project.clone()
}

/// Reads the inventory's files that contain the name and, if it is given, `required_word`.
async fn scan_inventory(
    context: &RequestContext,
    files: &Arc<SourceFiles>,
    required_word: Option<&str>,
) -> Vec<Arc<SourceFile>> {
    let paths = context.project.with_identifier_index(&files.directory, |index| {
        let mut paths = index.find_all_mentions(&files.name);
        if let Some(required) = required_word.map(|word| index.find_all_mentions(word)) {
            paths.retain(|path| required.binary_search(path).is_ok());
        }
        paths
    });
    let paths = context.coverage.record_failure(paths.await).unwrap_or_default();
    let results = files.read_all(paths).await.into_iter();
    results.filter_map(|result| context.coverage.record_failure(result)).collect()
}

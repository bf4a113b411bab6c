//! Converts between a server's positions and source spans, against the text that the server has.

use super::{definitions::build_position_params, target::ResolvedTarget};
use crate::{instance::ServerGuard, lsp::protocol::LspLocation, request::RequestContext};
use gen_lsp_types as lsp;
use lspd_api::{SourceSpan, SymbolKind};
use lspd_base::{
    Result,
    text::{FileEncoding, Text, uri},
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

/// Above this many files, only one per directory is opened to load its project.
const MAX_OPENED_FILES: usize = 200;

/// A position in an open document, on a synchronised server.
pub struct PositionContext {
    pub guard: Arc<ServerGuard>,
    pub file: PathBuf,
    pub text: Arc<Text>,
    pub offset: usize,
    /// The kind of the symbol that is declared here, if the target named one.
    pub declared_kind: Option<SymbolKind>,
    /// The closed files that were read to convert the server's positions.
    disk_texts: Mutex<HashMap<PathBuf, Arc<Text>>>,
    needs_retry: AtomicBool,
}

impl PositionContext {
    pub(super) fn new(
        guard: Arc<ServerGuard>,
        file: &Path,
        text: Arc<Text>,
        (offset, declared_kind): ResolvedTarget,
    ) -> Self {
        Self {
            guard,
            file: file.to_owned(),
            text,
            offset,
            declared_kind,
            disk_texts: Mutex::default(),
            needs_retry: false.into(),
        }
    }

    /// Whether a file was reopened since the last call, so that the request must be sent again.
    pub(super) fn take_needs_retry(&self) -> bool {
        self.needs_retry.swap(false, Relaxed)
    }

    pub async fn build_params(&self) -> Result<lsp::TextDocumentPositionParams> {
        build_position_params(&self.guard, &self.file, self.offset).await
    }

    /// The text that the server's positions in a file refer to.
    pub async fn get_text(&self, file: &Path, first_line: u32) -> Result<Arc<Text>> {
        if let Some(text) = self.guard.get_open_text(file) {
            return Ok(text);
        }
        let cached = self.disk_texts.lock().get(file).cloned();
        let text = match cached {
            Some(text) => text,
            None => {
                let text = self.guard.read_disk_text(file).await?;
                self.disk_texts.lock().entry(file.to_owned()).or_insert(text).clone()
            }
        };
        // Servers disagree on whether a byte order mark or an invalid UTF-8 byte occupies a column.
        if text.encoding == FileEncoding::Other
            || text.encoding == FileEncoding::Utf8WithBom && first_line == 0
        {
            self.guard.reopen(file, text.clone());
            self.needs_retry.store(true, Relaxed);
        }
        Ok(text)
    }

    pub async fn resolve_range(
        &self,
        file: &Path,
        range: lsp::Range,
    ) -> Result<(Arc<Text>, Range<usize>)> {
        let text = self.get_text(file, range.start.line).await?;
        let byte_range = self.guard.server.codec.to_byte_range(&text, range);
        Ok((text, byte_range))
    }

    /// Converts `location` to a span and its offset. If that fails, the answer is marked
    /// incomplete.
    pub async fn resolve_location(
        &self,
        context: &RequestContext,
        location: &LspLocation,
    ) -> Option<(SourceSpan, usize)> {
        let Some(file) = uri::to_path(&location.uri) else {
            context.coverage.mark_incomplete(format!(
                "a result with a non-file URI was omitted: {}",
                location.uri
            ));
            return None;
        };
        if self.guard.server.launch.is_in_nested_worktree(&file) {
            return None;
        }
        match self.resolve_range(&file, location.range).await {
            Ok((text, range)) => Some((text.to_source_span(&file, &range), range.start)),
            // The server's index may list a deleted file.
            Err(_) if !file.exists() => None,
            Err(error) => {
                context.coverage.mark_incomplete(format!("a result was omitted: {error}"));
                None
            }
        }
    }

    /// Whether no file in `disk_texts` has changed since the server was synchronised.
    pub(super) async fn are_disk_texts_current(&self) -> bool {
        let subscription = self.guard.server.subscription();
        let has_disk_texts = !self.disk_texts.lock().is_empty();
        !has_disk_texts || subscription.has_no_changes().await || {
            let disk_texts = self.disk_texts.lock();
            subscription.peek(|batch| {
                !batch.has_overflowed
                    && !disk_texts.keys().any(|file| batch.changes.contains_key(file))
            })
        }
    }

    pub(super) async fn check_search_limit(&self, context: &RequestContext) -> Result<()> {
        let launch = &self.guard.server.launch;
        let Some(search_limit) = launch.spec.search_limit.filter(|_| !launch.root.is_single_file)
        else {
            return Ok(());
        };
        let identifier = &self.text.as_str()[self.text.get_word_range(self.offset)];
        let files = context
            .project
            .with_identifier_index(&launch.root.dir, |index| index.find_mentions(identifier))
            .await?;
        let file_count =
            files.iter().filter(|file| launch.spec.get_language(file).is_some()).count();
        if file_count > search_limit {
            let note = format!(
                "`{}` searches at most {search_limit} files, and {file_count} contain this name",
                launch.spec.id
            );
            context.coverage.mark_server_incomplete(launch, &note);
        }
        Ok(())
    }

    /// Opens enough files for the server to load every project that may use the identifier at
    /// `offset`.
    pub(super) async fn load_subprojects(&self, context: &RequestContext) -> Result<()> {
        let launch = &self.guard.server.launch;
        if launch.spec.subprojects.is_empty() || launch.root.is_single_file {
            return Ok(());
        }
        let identifier = &self.text.as_str()[self.text.get_word_range(self.offset)];
        // A request about a whole file, such as a move, concerns the importers of its stem.
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let identifier = if self.offset == 0 {
            lspd_base::text::split_words(&stem).next().unwrap_or(identifier)
        } else {
            identifier
        };
        let required_files = context.project.with_identifier_index(&launch.root.dir, |index| {
            let is_supported = |file: &&PathBuf| launch.spec.get_language(file).is_some();
            let mentions = index.find_mentions(identifier);
            let mut files: Vec<_> = mentions.iter().filter(is_supported).cloned().collect();
            if files.len() > MAX_OPENED_FILES {
                files.dedup_by(|a, b| a.parent() == b.parent());
            }
            // A subproject may also use the symbol under an alias.
            for directory in index.find_subprojects(&launch.spec.subprojects) {
                let find_file_below = |directory: PathBuf| {
                    index.list_files_below(directory).find(is_supported).cloned()
                };
                if !files.iter().any(|file| file.starts_with(directory)) {
                    files.extend(
                        find_file_below(directory.join("src"))
                            .or_else(|| find_file_below(directory.to_owned())),
                    );
                }
            }
            files.into_iter().collect::<BTreeSet<_>>()
        });
        let closed_files: Vec<_> = required_files
            .await?
            .into_iter()
            .filter(|file| self.guard.get_open_text(file).is_none())
            .collect();
        if !closed_files.is_empty() {
            for file in &closed_files {
                _ = self.guard.open(file).await;
            }
            self.guard.clear_response_cache();
        }
        Ok(())
    }
}

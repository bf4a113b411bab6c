//! The bounded set of documents that are open at a server.

use super::{Overlay, ServerAdapter};
use crate::lsp::{Client, to_document_id, to_uri};
use gen_lsp_types::{self as lsp, Notification};
use lspd_base::{fs::ObservedFingerprint, text::Text};
use lspd_config::catalog::{FileSyncStrategy, ServerSpec};
use lspd_syntax::occurrences::Language;
use serde::Serialize;
use serde_json::{Map, Value};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Documents are closed in batches: from twice this count down to this count.
const TARGET_OPEN_COUNT: usize = 64;
/// For a server that holds a parsed translation unit for each.
const TARGET_OPEN_COUNT_IF_SLOW: usize = 12;
const MAX_PINNED_COUNT: usize = 128;

pub struct Documents {
    client: Arc<Client>,
    spec: Arc<ServerSpec>,
    adapter: Arc<dyn ServerAdapter>,
    open: HashMap<PathBuf, Document>,
    /// The source of versions, which increase across closing and opening, and of use order.
    counter: i32,
    /// Incremented whenever the server is notified of any change.
    pub epoch: u64,
}

pub struct Document {
    pub text: Arc<Text>,
    version: i32,
    /// `text` was sent as a change on disk, so an event for the same text is redundant. The event
    /// for a text that was only opened may still be pending.
    pub is_from_event: bool,
    /// If it were closed, the server would revert to an older text.
    pub is_pinned: bool,
    /// Set for a file that the watcher may not cover.
    pub fingerprint: Option<ObservedFingerprint>,
    /// What the server was sent after `text`.
    suffix: String,
    last_use: i32,
    /// The epoch in which it was last sent.
    epoch: u64,
}

#[derive(Serialize)]
struct ExtendedChangeParams {
    #[serde(flatten)]
    params: lsp::DidChangeTextDocumentParams,
    #[serde(flatten)]
    extensions: Map<String, Value>,
}

impl Documents {
    pub fn new(
        client: Arc<Client>,
        spec: Arc<ServerSpec>,
        adapter: Arc<dyn ServerAdapter>,
    ) -> Self {
        Self { client, spec, adapter, open: HashMap::new(), counter: 0, epoch: 0 }
    }

    pub fn get(&self, path: &Path) -> Option<&Document> {
        self.open.get(path)
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut Document> {
        self.open.get_mut(path)
    }

    pub fn list_versions(&self) -> Vec<(PathBuf, i32)> {
        self.open.iter().map(|(path, document)| (path.clone(), document.version)).collect()
    }

    /// Open files that have changed on disk, which neither the watcher nor `overlay` covers.
    pub fn list_stale_unwatched(&self, overlay: &Overlay) -> Vec<PathBuf> {
        let stale = self.open.iter().filter(|(path, document)| {
            document.fingerprint.is_some_and(|fingerprint| !fingerprint.is_current(path))
                && overlay.get_text(path).is_none()
        });
        stale.map(|(path, _)| path.clone()).collect()
    }

    /// The text of an open document, which now counts as recently used.
    pub fn touch(&mut self, path: &Path) -> Option<Arc<Text>> {
        let now = self.increment_counter();
        let document = self.open.get_mut(path)?;
        document.last_use = now;
        Some(document.text.clone())
    }

    pub fn open(&mut self, path: &Path, text: Arc<Text>, fingerprint: Option<ObservedFingerprint>) {
        let version = self.increment_counter();
        // A dependency's file, such as C++'s `<vector>`, need not have a known extension.
        let default_language = self.spec.languages.values().next_back().map(String::as_str);
        let get_detected = || {
            let extension = Language::detect(path, text.as_str())?.get_extension()?;
            self.spec.get_language(&path.with_added_extension(extension))
        };
        let language = self
            .spec
            .get_language(path)
            .or_else(get_detected)
            .or(default_language)
            .unwrap_or_default();
        self.client
            .state
            .send_if_modified(|state| state.published.insert(path.to_owned(), None).is_some());
        let text_document = lsp::TextDocumentItem {
            uri: to_uri(path),
            language_id: language.to_owned().into(),
            version,
            text: text.as_str().to_owned(),
        };
        self.client.notify::<lsp::DidOpenTextDocumentNotification>(
            &lsp::DidOpenTextDocumentParams { text_document },
        );
        let document = Document {
            text,
            version,
            is_from_event: false,
            is_pinned: false,
            fingerprint,
            suffix: String::new(),
            last_use: version,
            epoch: self.epoch,
        };
        self.open.insert(path.to_owned(), document);
    }

    /// Sends `text` as a change to `path`. `is_only_change` says that nothing else has changed in
    /// this epoch.
    pub fn change(&mut self, path: &Path, text: Arc<Text>, is_only_change: bool) {
        let requires_reopen = |document: &&Document| {
            self.adapter.requires_reopen(
                &document.text,
                &text,
                is_only_change && document.epoch + 1 == self.epoch,
            )
        };
        if let Some(document) = self.open.get(path).filter(requires_reopen) {
            let Document { is_from_event, is_pinned, fingerprint, .. } = *document;
            self.close(path);
            self.open(path, text, fingerprint);
            let document = self.open.get_mut(path).expect("it was just opened");
            (document.is_from_event, document.is_pinned) = (is_from_event, is_pinned);
            return;
        }
        if !self.open.contains_key(path) {
            self.open(path, text.clone(), None);
            if self.spec.file_sync != FileSyncStrategy::Open {
                return;
            }
        }
        self.send_text(path, text, String::new());
    }

    /// Has the server see `suffix` after the text of an open document, until that changes.
    pub fn set_suffix(&mut self, path: &Path, suffix: String) {
        if let Some(document) = self.open.get(path).filter(|document| document.suffix != suffix) {
            self.send_text(path, document.text.clone(), suffix);
        }
    }

    fn send_text(&mut self, path: &Path, text: Arc<Text>, suffix: String) {
        let version = self.increment_counter();
        let content =
            lsp::TextDocumentContentChangeWholeDocument { text: [text.as_str(), &suffix].concat() };
        let params = lsp::DidChangeTextDocumentParams {
            text_document: lsp::VersionedTextDocumentIdentifier {
                version,
                text_document_identifier: to_document_id(path),
            },
            content_changes: vec![content.into()],
        };
        // Diagnostics pushed for the old text are obsolete, and may carry no version that shows it.
        self.client
            .state
            .send_if_modified(|state| state.published.insert(path.to_owned(), None).is_none());
        let params =
            ExtendedChangeParams { params, extensions: self.adapter.get_change_extensions() };
        self.client.notify_raw(lsp::DidChangeTextDocumentNotification::METHOD.as_str(), &params);
        let document = self.open.get_mut(path).expect("the caller has opened it");
        (document.text, document.version, document.last_use) = (text, version, version);
        (document.epoch, document.suffix) = (self.epoch, suffix);
    }

    /// Resends the document if anything has changed since it was sent. Returns the version whose
    /// pushed diagnostics will be current.
    pub fn resend_if_stale(&mut self, path: &Path) -> Option<i32> {
        let document = self.open.get(path)?;
        if document.epoch != self.epoch {
            self.change(path, document.text.clone(), false);
        }
        self.open.get(path).map(|document| document.version)
    }

    /// Resends an open document, unless nothing has ever changed or its text was the last change.
    pub fn resend_after_other_changes(&mut self, path: &Path, is_overlaid: bool) {
        let Some(document) = self.open.get(path) else { return };
        let is_last_change =
            document.epoch == self.epoch && (document.is_from_event || is_overlaid);
        if self.epoch > 0 && !is_last_change {
            self.change(path, document.text.clone(), false);
        }
    }

    pub fn close(&mut self, path: &Path) {
        if self.open.remove(path).is_some() {
            self.client.state.send_if_modified(|state| state.published.remove(path).is_none());
            let params = lsp::DidCloseTextDocumentParams { text_document: to_document_id(path) };
            self.client.notify::<lsp::DidCloseTextDocumentNotification>(&params);
        }
    }

    pub fn has_too_many_pinned(&self) -> bool {
        self.open.values().filter(|document| document.is_pinned).count()
            > MAX_PINNED_COUNT.min(3 * self.get_target_open_count())
    }

    pub fn is_over_limit(&self) -> bool {
        let limit = 2 * self.get_target_open_count();
        self.open.len() > limit
            && self.open.values().filter(|document| !document.is_pinned).count() > limit
    }

    /// Closes the least recently used documents that are neither pinned nor in `overlay`.
    pub fn close_least_used(&mut self, overlay: &Overlay) {
        let closable = self
            .open
            .iter()
            .filter(|(path, document)| !document.is_pinned && overlay.get_text(path).is_none());
        let mut by_use: Vec<_> =
            closable.map(|(path, document)| (document.last_use, path.clone())).collect();
        by_use.sort();
        by_use.truncate(by_use.len().saturating_sub(self.get_target_open_count()));
        by_use.iter().for_each(|(_, path)| self.close(path));
    }

    fn get_target_open_count(&self) -> usize {
        if self.spec.has_slow_open { TARGET_OPEN_COUNT_IF_SLOW } else { TARGET_OPEN_COUNT }
    }

    fn increment_counter(&mut self) -> i32 {
        self.counter += 1;
        self.counter
    }
}

//! Notifying a server of changes on disk and of a new overlay. All of it blocks.

use super::{Documents, Overlay, ServerInstance, watch_set::hash_content};
use crate::{
    lsp::{to_document_id, to_uri},
    watch::{Change, ChangeBatch, ChangeKind},
};
use gen_lsp_types as lsp;
use lspd_base::{
    fs::{FileFingerprint, ObservedFingerprint, fingerprint::SECOND},
    text::Text,
};
use lspd_config::catalog::FileSyncStrategy;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// With more changed sources than this, they are not opened one by one.
const MAX_OPENED_FILES: usize = 100;

struct PendingChange {
    path: PathBuf,
    change: Change,
    /// The file's new text, if the server is to be sent it.
    text: Option<Arc<Text>>,
    must_pin: bool,
}

impl ServerInstance {
    /// An error is the reason why only a new process can be current.
    pub(super) fn synchronize(
        &self,
        current: &mut Overlay,
        requested: Overlay,
    ) -> Result<(), String> {
        let documents = &mut *self.documents.lock();
        self.apply_pending_changes(documents, current)?;
        if *current != requested {
            self.switch_overlay(documents, current, &requested);
            *current = requested;
        }
        if documents.is_over_limit() {
            documents.close_least_used(current);
        }
        Ok(())
    }

    fn apply_pending_changes(
        &self,
        documents: &mut Documents,
        overlay: &Overlay,
    ) -> Result<(), String> {
        let mut batch = self.take_changes(documents, overlay);
        self.check_restart_conditions(&mut batch)?;
        self.adapter.adjust_changes(&mut batch);
        let strategy = self.launch.spec.file_sync;
        let is_closed_source = |(path, change): &(&PathBuf, &Change)| {
            self.is_existing_source(path, change) && documents.get(path).is_none()
        };
        let source_count = batch.changes.iter().filter(is_closed_source).count();
        let is_bulk = source_count > MAX_OPENED_FILES;
        if is_bulk && matches!(strategy, FileSyncStrategy::Open | FileSyncStrategy::KeepOpen) {
            return Err(format!("{source_count} files changed (limit: {MAX_OPENED_FILES})"));
        }
        let changes = batch.changes.into_iter();
        let changes: Vec<_> = changes
            .filter_map(|(path, change)| self.prepare_change(documents, path, change, is_bulk))
            .collect();
        if changes.is_empty() {
            return Ok(());
        }
        self.begin_epoch(documents);
        let is_structural =
            changes.iter().any(|pending| pending.change.kind != ChangeKind::Changed);
        self.history.lock().record(
            batch.revision,
            changes.iter().map(|pending| pending.path.clone()),
            is_structural,
        );

        // Servers ignore events for open files, so close before the events and open after them.
        let visible = || changes.iter().filter(|pending| overlay.get_text(&pending.path).is_none());
        visible()
            .filter(|pending| pending.text.is_none())
            .for_each(|pending| documents.close(&pending.path));
        self.send_file_events(&self.select_file_events(&changes, is_structural));
        visible().for_each(|pending| self.send_content(documents, pending, changes.len() == 1));
        let sources = changes.iter().filter(|pending| self.has_source_name(&pending.path));
        let sources: Vec<_> =
            sources.map(|pending| (&*pending.path, pending.change.kind)).collect();
        self.adapter.after_file_sync(documents, &sources);
        match documents.has_too_many_pinned() {
            true => Err("too many changed files must stay open".into()),
            false => Ok(()),
        }
    }

    fn take_changes(&self, documents: &Documents, overlay: &Overlay) -> ChangeBatch {
        let to_change = |path: PathBuf| {
            let kind = if path.is_file() { ChangeKind::Changed } else { ChangeKind::Deleted };
            (
                path,
                Change {
                    kind,
                    is_dir: false,
                    in_packages: false,
                    previous_mtime: Some(0),
                    was_deleted: false,
                },
            )
        };
        let unwatched: Vec<_> =
            documents.list_stale_unwatched(overlay).into_iter().map(to_change).collect();
        if !unwatched.is_empty() {
            self.subscription().report(&unwatched);
        }
        self.subscription().take_batch()
    }

    /// Rejects changes that servers load late or never, with no signal. Removes project files
    /// whose content is unchanged from `batch`.
    fn check_restart_conditions(&self, batch: &mut ChangeBatch) -> Result<(), String> {
        let spec = &self.launch.spec;
        if batch.has_overflowed {
            return Err("the queue of changed files overflowed".into());
        }
        let mut hashes = self.watch_set.project_file_hashes.lock();
        let mut unchanged = Vec::new();
        for (path, change) in &batch.changes {
            let name = path.file_name().unwrap_or_default();
            if change.in_packages {
                return Err("installed packages changed".into());
            }
            if change.kind != ChangeKind::Changed
                && self.has_source_name(path)
                && (self.launch.root.is_single_file || spec.entry_points.matches(path))
            {
                return Err(format!("{name:?} was created or deleted"));
            }
            if !change.is_dir && spec.project_files.matches(path) {
                match (hashes.get(path).copied(), hash_content(path)) {
                    (None, Some(hash)) if spec.generated_files.matches(path) => {
                        _ = hashes.insert(path.clone(), hash)
                    }
                    (old_hash, new_hash) if old_hash == new_hash => {}
                    _ => return Err(format!("{name:?} changed")),
                }
                unchanged.push(path.clone());
            }
        }
        unchanged.iter().for_each(|path| _ = batch.changes.remove(path));
        Ok(())
    }

    fn has_source_name(&self, path: &Path) -> bool {
        self.launch.spec.get_language(path).is_some()
    }

    fn is_existing_source(&self, path: &Path, change: &Change) -> bool {
        !change.is_dir && change.kind != ChangeKind::Deleted && self.has_source_name(path)
    }

    /// `None` if the change does not affect the server.
    fn prepare_change(
        &self,
        documents: &mut Documents,
        path: PathBuf,
        change: Change,
        is_bulk: bool,
    ) -> Option<PendingChange> {
        let spec = &self.launch.spec;
        let document = documents.get_mut(&path);
        if document.is_none() && !self.is_existing_source(&path, &change) {
            let is_input = change.is_dir
                || self.has_source_name(&path)
                || spec.input_files.is_some()
                || self.client.state.borrow().watchers.matches(&path);
            return is_input.then_some(PendingChange { path, change, text: None, must_pin: false });
        }
        let observed = ObservedFingerprint::now(&path);
        let must_pin = spec.file_sync == FileSyncStrategy::KeepOpen
            || observed
                .fingerprint
                .is_some_and(|fingerprint| has_misleading_mtime(&change, fingerprint));
        let sends_text = document.is_some()
            || must_pin
            || !matches!(spec.file_sync, FileSyncStrategy::Events | FileSyncStrategy::Outline)
                && !is_bulk;
        let text = sends_text.then(|| Text::read(&path).ok().map(Arc::new)).flatten();
        if let Some((document, text)) = document.zip(text.as_ref()) {
            document.fingerprint = document.fingerprint.and(Some(observed));
            // For a checker that reads the disk, the same text in a new file is a change.
            if document.is_from_event
                && spec.supports_overlays
                && change.kind == ChangeKind::Changed
                && document.text.as_str() == text.as_str()
            {
                return None;
            }
        }
        Some(PendingChange { path, change, text, must_pin })
    }

    fn select_file_events(
        &self,
        changes: &[PendingChange],
        is_structural: bool,
    ) -> Vec<(PathBuf, ChangeKind)> {
        let (launch, state) = (&self.launch, self.client.state.borrow());
        let subscribed = changes.iter().filter(|pending| {
            launch.spec.accepts_source_events && self.has_source_name(&pending.path)
                || state.watchers.matches(&pending.path)
        });
        let mut events: Vec<_> =
            subscribed.map(|pending| (pending.path.clone(), pending.change.kind)).collect();
        drop(state);
        let is_project_file = |path: &Path| {
            path.starts_with(&launch.root.dir)
                && launch.file_filter.includes(path)
                && !is_hidden(path, &launch.root.dir)
        };
        if is_structural
            && launch.spec.file_sync == FileSyncStrategy::Open
            && changes
                .iter()
                .any(|pending| pending.change.is_dir || !is_project_file(&pending.path))
        {
            // Such a server drops events for empty directories and from outside its project, and keeps
            // its failed imports. A creation event for one of its own files makes it resolve them again.
            let sources = self
                .subscription()
                .scope
                .list_files(|name| launch.spec.get_language_by_name(name).is_some());
            events.extend(
                sources
                    .into_iter()
                    .find(|path| is_project_file(path))
                    .map(|path| (path, ChangeKind::Created)),
            );
        }
        events
    }

    pub(super) fn send_file_events(&self, events: &[(PathBuf, ChangeKind)]) {
        let to_event = |(path, kind): &(PathBuf, ChangeKind)| lsp::FileEvent {
            uri: to_uri(path),
            kind: match kind {
                ChangeKind::Created => lsp::FileChangeType::Created,
                ChangeKind::Changed => lsp::FileChangeType::Changed,
                ChangeKind::Deleted => lsp::FileChangeType::Deleted,
            },
        };
        if !events.is_empty() {
            let params =
                lsp::DidChangeWatchedFilesParams { changes: events.iter().map(to_event).collect() };
            self.client.notify::<lsp::DidChangeWatchedFilesNotification>(&params);
        }
    }

    fn send_content(
        &self,
        documents: &mut Documents,
        pending: &PendingChange,
        is_only_change: bool,
    ) {
        let (PendingChange { path, change, text, must_pin }, strategy) =
            (pending, self.launch.spec.file_sync);
        let needs_verification = match text {
            Some(text) => {
                documents.change(path, text.clone(), is_only_change);
                if let Some(document) = documents.get_mut(path) {
                    (document.is_from_event, document.is_pinned) = (true, *must_pin);
                }
                self.send_save_notification(path, text);
                strategy == FileSyncStrategy::Outline && *must_pin
            }
            None => {
                strategy == FileSyncStrategy::Verify && !change.is_dir && self.has_source_name(path)
            }
        };
        if needs_verification {
            self.unverified.lock().insert(path.clone());
        }
    }

    /// Some servers outside the catalog check a file only when it is saved.
    fn send_save_notification(&self, path: &Path, text: &Text) {
        let sync = &self.capabilities["textDocumentSync"];
        // Editors take the older, numeric form of the capability to include saves.
        let (save, is_numeric) = (&sync["save"], sync.as_u64() > Some(0));
        if self.launch.spec.is_custom && (is_numeric || save.is_object() || *save == true) {
            let text = (save["includeText"] == true).then(|| text.as_str().to_owned());
            let params =
                lsp::DidSaveTextDocumentParams { text_document: to_document_id(path), text };
            self.client.notify::<lsp::DidSaveTextDocumentNotification>(&params);
        }
    }

    fn switch_overlay(&self, documents: &mut Documents, old: &Overlay, new: &Overlay) {
        self.begin_epoch(documents);
        let removed: Vec<_> = old.iter().filter(|(path, _)| new.get_text(path).is_none()).collect();
        // From one keystroke of an editor to the next, a single text differs.
        let differs = |(path, text): &(&PathBuf, &Arc<Text>)| {
            old.get_text(path).is_none_or(|old| !Arc::ptr_eq(old, text))
        };
        let changed: Vec<_> = new.iter().filter(differs).collect();
        let is_only_change = removed.is_empty() && changed.len() == 1;
        for (path, _) in removed {
            match Text::read(path) {
                Ok(text) => documents.change(path, Arc::new(text), false),
                Err(_) => {
                    documents.close(path);
                    self.send_file_events(&[(path.clone(), ChangeKind::Deleted)]);
                }
            }
        }
        for (path, text) in changed {
            documents.change(path, text.clone(), is_only_change);
            documents.get_mut(path).into_iter().for_each(|document| document.is_from_event = false);
        }
    }

    fn begin_epoch(&self, documents: &mut Documents) {
        documents.epoch += 1;
        self.responses.clear();
    }
}

/// Whether a server that compares mtimes could mistake the file for a version that it has read.
fn has_misleading_mtime(change: &Change, fingerprint: FileFingerprint) -> bool {
    change.previous_mtime.is_some_and(|previous| fingerprint.modified <= previous)
        || fingerprint.modified + SECOND < fingerprint.changed
}

fn is_hidden(path: &Path, root: &Path) -> bool {
    let relative = path.strip_prefix(root).unwrap_or(path);
    relative.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

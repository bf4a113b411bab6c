//! What a request covered. The answer's state is derived from it; no operation sets the state.
//!
//! It is an append-only collector rather than a return value, because a timeout drops the futures
//! that would have returned the notes.

use crate::routing::{Candidate, LaunchConfig, LaunchError};
use lspd_api::{
    Answer, AnswerSource, Note, NoteKind, ServerReport, SourceSpan, State, UnboundOccurrences,
    Unresolved,
};
use lspd_base::{Error, Result, format::pluralize};
use parking_lot::Mutex;
use std::{collections::BTreeMap, path::Path, sync::Arc};

const MAX_NOTES: usize = 20;

#[derive(Default)]
pub struct Coverage(Mutex<Report>);

#[derive(Default)]
struct Report {
    servers: Vec<ServerReport>,
    notes: Vec<Note>,
    is_incomplete: bool,
    uses_syntax: bool,
    unbound: UnboundOccurrences,
}

impl Coverage {
    /// Adds information that does not affect the answer's state.
    pub fn add_note(&self, note: impl Into<Note>) {
        let (note, notes) = (note.into(), &mut self.0.lock().notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Adds a reason why the answer may be stale or incomplete.
    pub fn mark_incomplete(&self, reason: impl Into<Note>) {
        self.0.lock().is_incomplete = true;
        self.add_note(reason);
    }

    pub fn mark_server_incomplete(&self, launch: &LaunchConfig, reason: impl Into<Note>) {
        self.record_server(launch, State::Partial);
        self.mark_incomplete(reason);
    }

    /// The candidate's launch. If it has none, the server is recorded as unavailable.
    pub fn require_launch<'c>(&self, candidate: &'c Candidate) -> Result<&'c Arc<LaunchConfig>> {
        candidate.launch.as_ref().map_err(|error| {
            self.record_server_state(&candidate.spec.id, &candidate.root.dir, State::Unavailable);
            self.mark_incomplete(error.to_note());
            Error::CannotStart(error.to_note().into())
        })
    }

    /// Propagates the caller's own errors. Any other error becomes a note, and `None`.
    pub fn record_error<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) if error.is_caller_error() => return Err(error),
            Err(Error::SymbolNotFound(message)) => self.add_note(message),
            Err(error) => self.mark_incomplete(error.to_note()),
        }
        Ok(None)
    }

    /// For a step that the answer can do without, whatever its error.
    pub fn record_failure<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.mark_incomplete(error.to_note())).ok()
    }

    /// `listed` are the first of `total`. This does not affect the answer's state.
    pub fn add_unresolved(&self, listed: impl Iterator<Item = Unresolved>, total: usize) {
        let unbound = &mut self.0.lock().unbound;
        unbound.unresolved.extend(listed);
        unbound.unresolved_total += total;
    }

    pub fn add_text_matches(&self, listed: impl Iterator<Item = SourceSpan>, total: usize) {
        let unbound = &mut self.0.lock().unbound;
        unbound.text_matches.extend(listed);
        unbound.text_matches_total += total;
    }

    /// Records that a grammar supplied items, so that the answer has some even without a server.
    pub fn record_syntax(&self) {
        self.0.lock().uses_syntax = true;
    }

    fn get_source(&self) -> AnswerSource {
        let report = self.0.lock();
        let has_server = report.servers.iter().any(|server| server.state != State::Unavailable);
        if report.uses_syntax && !has_server { AnswerSource::Syntax } else { AnswerSource::Server }
    }

    pub fn get_state(&self) -> State {
        let report = self.0.lock();
        match report.is_incomplete {
            false => State::Fresh,
            true if report.uses_syntax => State::Partial,
            true if report.servers.iter().all(|server| server.state == State::Unavailable) => {
                State::Unavailable
            }
            true => State::Partial,
        }
    }

    pub fn get_notes(&self) -> Vec<Note> {
        self.0.lock().notes.clone()
    }

    pub fn get_messages(&self) -> Vec<String> {
        self.0.lock().notes.iter().map(|note| note.message.clone()).collect()
    }

    pub(super) fn build_answer<T>(
        &self,
        limit: usize,
        result: Result<Vec<T>>,
    ) -> Result<Answer<T>> {
        let has_failed =
            result.as_ref().is_err_and(|error| !matches!(error, Error::SymbolNotFound(_)));
        let mut items = self.record_error(result)?.unwrap_or_default();
        let total = items.len();
        items.truncate(limit);
        let mut notes = self.get_messages();
        if notes.len() > MAX_NOTES {
            let omitted_count = notes.split_off(MAX_NOTES - 1).len();
            notes.push(format!("and {omitted_count} more notes"));
        }
        let typed_notes = self.get_notes().into_iter().filter(|note| note.kind != NoteKind::Other);
        let typed_notes = typed_notes.take(MAX_NOTES).collect();
        let state = if has_failed { State::Unavailable } else { self.get_state() };
        let unbound = std::mem::take(&mut self.0.lock().unbound);
        let source = self.get_source();
        Ok(Answer {
            source,
            unbound,
            state,
            items,
            total,
            servers: self.0.lock().servers.clone(),
            notes,
            typed_notes,
        })
    }

    /// A temporary server is an implementation detail, and is not listed.
    pub fn record_server(&self, launch: &LaunchConfig, state: State) {
        if !launch.is_temporary() {
            self.record_server_state(&launch.spec.id, &launch.root.dir, state);
        }
    }

    /// A server with two different outcomes is `partial`.
    fn record_server_state(&self, id: &str, root: &Path, state: State) {
        let servers = &mut self.0.lock().servers;
        match servers.iter_mut().find(|server| server.id == id && server.root == root) {
            Some(server) if server.state != state => server.state = State::Partial,
            Some(_) => {}
            None => servers.push(ServerReport { id: id.to_owned(), root: root.to_owned(), state }),
        }
    }
}

/// The files whose server cannot start. For each cause: the file count, and whether any of them is
/// below a project file.
#[derive(Default)]
pub struct UnsupportedFiles(BTreeMap<Note, (usize, bool)>);

impl UnsupportedFiles {
    pub fn add(&mut self, candidate: &Candidate, error: &LaunchError) {
        let (file_count, has_project) = self.0.entry(error.to_note()).or_default();
        *file_count += 1;
        *has_project |= candidate.root.marker.is_some();
    }

    /// An isolated file of another language does not make the answer incomplete, unless
    /// `are_all_files`. `verb` says what was not done to the files.
    pub fn report(&self, coverage: &Coverage, verb: &str, are_all_files: bool) {
        for (cause, (file_count, has_project)) in &self.0 {
            let note = cause
                .clone()
                .into_skipped(&format!("{} not {verb}", pluralize(*file_count, "file")));
            if *has_project || are_all_files {
                coverage.mark_incomplete(note)
            } else {
                coverage.add_note(note)
            }
        }
    }
}

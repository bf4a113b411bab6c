//! Decides whether a session caused an error, from the files that changed just before the error
//! appeared and from who edited them.

use super::edit_log::{AgentId, EditLog, ErrorOwner};
use lspd_api::Diagnostic;
use lspd_base::fs::{FileFingerprint, fingerprint::Timestamp};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Instant,
};

/// The changes between two completed checks of a session.
#[derive(Clone)]
pub struct ChangeWindow {
    pub started_at: Instant,
    pub prior_state: PriorState,
    /// Each with the start of the session's command that may have written it. `None` if the
    /// session ran no command.
    pub files: BTreeMap<PathBuf, Option<Timestamp>>,
}

/// What is known about the project at the start of a window.
#[derive(Clone, Copy, PartialEq)]
pub enum PriorState {
    /// An earlier check has found its errors.
    Checked,
    /// The session had not changed it.
    BeforeSession,
    /// The session may have changed it, as before a daemon restart.
    Unknown,
}

#[derive(Clone)]
pub struct TrackedError {
    pub diagnostic: Diagnostic,
    pub key: u64,
    /// The window in which it first appeared.
    pub cause: Arc<ChangeWindow>,
    /// A commit that `HEAD` has merged has it too.
    pub is_inherited: bool,
    /// It was found before the last change, which may have fixed it.
    pub is_outdated: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Authorship {
    Own,
    /// This session, another one or the user.
    Possible,
    /// It is not committed, but is older than the session.
    Earlier,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FileAuthor {
    ThisListener,
    /// The parent, or another subagent.
    OtherListener,
    OtherSession,
    /// Another session, which has since been given all the errors of its edit.
    CheckedSession,
    /// No edit tool wrote it, and it changed while this session ran a command.
    MaybeCommand,
    /// No edit tool wrote it, and this session ran no command at the time.
    Unknown,
}

pub struct Attribution<'a> {
    log: &'a EditLog,
    agent: AgentId,
    /// No other session works in the project.
    is_alone: bool,
    ends_turn: bool,
    /// By the address of the window, which many errors share.
    authors_by_window: HashMap<*const ChangeWindow, Rc<BTreeSet<FileAuthor>>>,
}

impl<'a> Attribution<'a> {
    pub fn new(log: &'a EditLog, project: &Path, agent: AgentId, ends_turn: bool) -> Self {
        let is_alone = !log.has_other_session(project, agent.session);
        Self { log, agent, is_alone, ends_turn, authors_by_window: HashMap::new() }
    }

    /// `previous` is the result of the last call for `error`. Returns `None` while another session
    /// is likely to take the error.
    pub fn attribute_error(
        &mut self,
        error: &TrackedError,
        previous: Option<Authorship>,
    ) -> Option<Authorship> {
        let (session, cause) = (self.agent.session, &error.cause);
        // An older entry is about an earlier occurrence, which was fixed.
        let owner = self.log.owners.get(&error.key).filter(|owner| {
            cause.prior_state != PriorState::Checked || owner.time >= cause.started_at
        });
        let other_owner = owner.filter(|owner| owner.session != session);
        let belongs_to_other = other_owner.is_some_and(|owner| owner.is_certain);
        match previous {
            Some(Authorship::Possible) if belongs_to_other => return Some(Authorship::Other),
            Some(_) => return previous,
            None if belongs_to_other || error.is_inherited => return Some(Authorship::Other),
            // A resumed session.
            None if owner.is_some_and(|owner| owner.is_certain) => return Some(Authorship::Own),
            None => {}
        }
        if cause.files.is_empty() && cause.prior_state == PriorState::BeforeSession {
            return Some(if other_owner.is_some() {
                Authorship::Other
            } else {
                Authorship::Earlier
            });
        }
        let (authorship, is_certain) = match self.attribute_by_edits(error) {
            Some(Authorship::Other) => return Some(Authorship::Other),
            Some(Authorship::Own) => (Authorship::Own, true),
            Some(_) if self.is_alone && other_owner.is_none() => (Authorship::Own, false),
            None if other_owner.is_some() => return Some(Authorship::Other),
            None if !self.ends_turn && !self.is_alone => return None,
            _ => (Authorship::Possible, false),
        };
        if is_certain || owner.is_none() {
            self.log
                .owners
                .insert(error.key, ErrorOwner { session, time: Instant::now(), is_certain });
        }
        Some(authorship)
    }

    /// Whether only the edit tools of other agents of this session can have caused `error`.
    pub fn is_from_other_listener(&mut self, error: &TrackedError) -> bool {
        let authors = self.list_authors(&error.cause);
        authors.contains(&FileAuthor::OtherListener)
            && !authors.contains(&FileAuthor::ThisListener)
            && !authors.contains(&FileAuthor::MaybeCommand)
    }

    /// `None` if nothing that the session is known to have done explains `error`.
    fn attribute_by_edits(&mut self, error: &TrackedError) -> Option<Authorship> {
        use FileAuthor::*;
        let (cause, path) = (&error.cause, &error.diagnostic.span.path);
        let authors = self.list_authors(cause);
        let has_any = |expected: &[FileAuthor]| expected.iter().any(|it| authors.contains(it));
        let (has_own_edit, has_command) =
            (has_any(&[ThisListener, OtherListener]), has_any(&[MaybeCommand]));
        let file_author = cause.files.contains_key(path).then(|| self.find_author(cause, path));
        match file_author {
            Some(ThisListener | OtherListener) => Some(Authorship::Own),
            _ if !has_own_edit && !has_command => {
                (!has_any(&[Unknown])).then_some(Authorship::Other)
            }
            Some(OtherSession | Unknown) => None,
            _ if has_any(&[OtherSession, MaybeCommand, Unknown]) => Some(Authorship::Possible),
            _ => Some(Authorship::Own),
        }
    }

    fn list_authors(&mut self, window: &Arc<ChangeWindow>) -> Rc<BTreeSet<FileAuthor>> {
        if let Some(authors) = self.authors_by_window.get(&Arc::as_ptr(window)) {
            return authors.clone();
        }
        let authors = window.files.keys().map(|file| self.find_author(window, file));
        // An installed package, a config or a change that was not watched.
        let has_unlisted_cause =
            window.files.is_empty() || window.prior_state == PriorState::Unknown;
        let authors: Rc<BTreeSet<_>> = Rc::new(
            authors.chain(has_unlisted_cause.then_some(FileAuthor::MaybeCommand)).collect(),
        );
        self.authors_by_window.insert(Arc::as_ptr(window), authors.clone());
        authors
    }

    fn find_author(&self, window: &ChangeWindow, file: &Path) -> FileAuthor {
        let mut edits = self.log.list_edits(file);
        edits.retain(|edit| edit.time >= window.started_at);
        if edits.iter().any(|edit| edit.agent == self.agent) {
            return FileAuthor::ThisListener;
        }
        if edits.iter().any(|edit| edit.agent.session == self.agent.session) {
            return FileAuthor::OtherListener;
        }
        let fingerprint = FileFingerprint::of(file);
        match (edits.last().filter(|edit| edit.fingerprint == fingerprint), window.files[file]) {
            (Some(edit), _) if edit.is_attributed => FileAuthor::CheckedSession,
            (Some(_), _) => FileAuthor::OtherSession,
            (None, Some(start)) if fingerprint.is_none_or(|it| it.changed >= start) => {
                FileAuthor::MaybeCommand
            }
            (None, _) => FileAuthor::Unknown,
        }
    }
}

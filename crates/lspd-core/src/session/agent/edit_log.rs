//! What the agent sessions know about each other: who works in a project, who wrote a file with an
//! edit tool, and who has been given an error.

use crate::storage::Cache;
use lspd_base::fs::FileFingerprint;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Instant,
};

const MAX_PROJECTS: usize = 1024;
const MAX_FILES: usize = 4096;
const MAX_ERRORS: usize = 16_384;
const MAX_EDITS_PER_FILE: usize = 8;

/// An agent or one of its subagents, by the hashes of their names.
#[derive(Clone, Copy, PartialEq)]
pub struct AgentId {
    pub session: u64,
    pub listener: Option<u64>,
}

#[derive(Clone)]
pub struct ToolEdit {
    pub agent: AgentId,
    pub time: Instant,
    /// The file after the edit.
    pub fingerprint: Option<FileFingerprint>,
    /// Its errors have been recorded, so no other error is due to it.
    pub is_attributed: bool,
}

#[derive(Clone, Copy)]
pub struct ErrorOwner {
    pub session: u64,
    pub time: Instant,
    /// An edit tool caused the error. Otherwise the session has only been given it.
    pub is_certain: bool,
}

/// A session counts as working in a project until it drops this.
pub type ProjectMembership = Arc<u64>;

#[derive(Default)]
pub struct EditLog {
    members: Cache<PathBuf, Vec<Weak<u64>>, MAX_PROJECTS>,
    /// The last edit of each agent, oldest first.
    edits: Cache<PathBuf, Vec<ToolEdit>, MAX_FILES>,
    /// By error key.
    pub(super) owners: Cache<u64, ErrorOwner, MAX_ERRORS>,
}

impl EditLog {
    pub(super) fn join_project(&self, project: &Path, session: u64) -> ProjectMembership {
        let (membership, mut members) =
            (Arc::new(session), self.members.get(project).unwrap_or_default());
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(&membership));
        self.members.insert(project.to_owned(), members);
        membership
    }

    pub(super) fn has_other_session(&self, project: &Path, session: u64) -> bool {
        let members = self.members.get(project).unwrap_or_default();
        members.iter().filter_map(Weak::upgrade).any(|member| *member != session)
    }

    pub(super) fn record_edit(&self, file: &Path, agent: AgentId, time: Instant) {
        let mut edits = self.list_edits(file);
        edits.retain(|edit| edit.agent != agent);
        edits.drain(..edits.len().saturating_sub(MAX_EDITS_PER_FILE - 1));
        let fingerprint = FileFingerprint::of(file);
        edits.push(ToolEdit { agent, time, fingerprint, is_attributed: false });
        self.edits.insert(file.to_owned(), edits);
    }

    pub(super) fn mark_attributed(&self, file: &Path, agent: AgentId) {
        let mut edits = self.list_edits(file);
        edits.iter_mut().for_each(|edit| edit.is_attributed |= edit.agent == agent);
        self.edits.insert(file.to_owned(), edits);
    }

    pub(super) fn list_edits(&self, file: &Path) -> Vec<ToolEdit> {
        self.edits.get(file).unwrap_or_default()
    }
}

//! A session's base commits, and what has been reported to it. They are stored on disk, so that a
//! daemon restart neither hides an error that was committed nor repeats one.

use super::{
    attribution::{Authorship, TrackedError},
    base::SessionCommits,
};
use lspd_api::Diagnostic;
use lspd_base::{
    dirs,
    fs::{fingerprint::Timestamp, write_atomically},
    hash::stable_hash,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

const VERSION: u32 = 1;
const RETENTION_PERIOD: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const MAX_LISTENERS: usize = 64;
const MAX_NOTES: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SessionRecord {
    version: u32,
    /// By project. `None` where there was no commit.
    pub bases: BTreeMap<PathBuf, Option<String>>,
    /// Has the keys of `bases`.
    #[serde(default)]
    pub projects: BTreeMap<PathBuf, ProjectRecord>,
    /// By the repository's git directory.
    #[serde(default)]
    pub commits: BTreeMap<PathBuf, SessionCommits>,
    /// In nanoseconds since the epoch.
    #[serde(default)]
    pub started_at: Option<Timestamp>,
    /// In order of creation.
    pub listeners: Vec<Listener>,
    #[serde(skip)]
    writer: Option<Arc<RecordWriter>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectRecord {
    /// The commit for which the base was last computed.
    pub head: Option<String>,
    /// The newest reflog entry when the session began.
    pub reflog_position: Option<u64>,
    pub upstreams: Vec<String>,
    /// By error key.
    pub authorship: BTreeMap<u64, Authorship>,
}

struct RecordWriter {
    path: PathBuf,
    pending_content: Mutex<Option<Vec<u8>>>,
    write_lock: Mutex<()>,
}

/// What one listener has received. It stores hashes, so that no source text reaches the disk.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listener {
    name: Option<u64>,
    #[serde(rename = "told")]
    reported: BTreeSet<u64>,
    /// Errors over the limit, which were only counted.
    withheld: BTreeSet<u64>,
    #[serde(rename = "noted")]
    reported_notes: BTreeSet<u64>,
    /// It was notified of an unfinished check, and not yet of its completion.
    pub is_waiting: bool,
    /// The projects in which it has worked. It receives only their errors.
    #[serde(default)]
    pub projects: BTreeSet<PathBuf>,
    /// The errors that it has received at the end of a turn.
    #[serde(default)]
    reminded: BTreeSet<u64>,
    /// It has received an error, and not yet been notified that none remains.
    #[serde(default)]
    pub has_open_errors: bool,
}

impl PartialEq for SessionRecord {
    fn eq(&self, other: &Self) -> bool {
        (&self.bases, &self.projects, &self.listeners)
            == (&other.bases, &other.projects, &other.listeners)
    }
}

impl SessionRecord {
    pub fn is_loaded(&self) -> bool {
        self.writer.is_some()
    }

    /// Blocking.
    pub fn load(session: &str) -> Self {
        let path = get_sessions_directory().join(format!("{:016x}.json", stable_hash(&session)));
        let stored =
            fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let mut stored = stored.filter(|stored| stored.version == VERSION).unwrap_or_default();
        // A record may not say which listener works in which project.
        if stored.listeners.iter().all(|listener| listener.projects.is_empty()) {
            stored.get_listener(None).projects = stored.bases.keys().cloned().collect();
        }
        let writer =
            RecordWriter { path, pending_content: Mutex::default(), write_lock: Mutex::default() };
        Self { version: VERSION, writer: Some(Arc::new(writer)), ..stored }
    }

    /// Writes in the background. A daemon that is stopping waits for the write.
    pub fn save(&self) {
        let Some(writer) = self.writer.clone() else { return };
        *writer.pending_content.lock() = serde_json::to_vec(self).ok();
        tokio::task::spawn_blocking(move || {
            let _lock = writer.write_lock.lock();
            let content = writer.pending_content.lock().take();
            if let Some(Err(error)) =
                content.map(|content| write_atomically(&writer.path, &content))
            {
                tracing::warn!("failed to write a session record: {error}");
            }
        });
    }

    pub fn remove_expired() {
        tokio::task::spawn_blocking(|| {
            for file in fs::read_dir(get_sessions_directory()).into_iter().flatten().flatten() {
                let modified_at = file.metadata().and_then(|file| file.modified()).ok();
                if modified_at.and_then(|modified_at| modified_at.elapsed().ok())
                    > Some(RETENTION_PERIOD)
                {
                    _ = fs::remove_file(file.path());
                }
            }
        });
    }

    /// Removes the projects that no longer exist, or that no listener works in.
    pub fn remove_unused_projects(&mut self) {
        let listeners = &mut self.listeners;
        self.bases.retain(|project, _| {
            listeners.iter().any(|listener| listener.projects.contains(project)) && project.is_dir()
        });
        self.projects.retain(|project, _| self.bases.contains_key(project));
        for listener in listeners {
            listener.projects.retain(|project| self.bases.contains_key(project));
        }
    }

    pub fn get_listener(&mut self, name: Option<u64>) -> &mut Listener {
        let listeners = &mut self.listeners;
        if !listeners.iter().any(|listener| listener.name == name) {
            let oldest = listeners.iter().position(|listener| listener.name.is_some());
            oldest
                .filter(|_| listeners.len() >= MAX_LISTENERS)
                .map(|index| listeners.remove(index));
            listeners.push(Listener { name, ..Listener::default() });
        }
        listeners.iter_mut().find(|listener| listener.name == name).expect("it was added above")
    }
}

impl Listener {
    /// After this, everything is reported again.
    pub fn clear_reports(&mut self) {
        *self = Self {
            name: self.name,
            projects: std::mem::take(&mut self.projects),
            ..Self::default()
        };
    }

    pub fn has_received(&self, error: &TrackedError) -> bool {
        self.reported.contains(&error.key) || self.withheld.contains(&error.key)
    }

    /// Forgets everything but `errors` and `reasons`, so that an error that recurs is reported
    /// again.
    pub fn retain_open(&mut self, errors: &[&TrackedError], reasons: &[&String]) {
        let open_keys: BTreeSet<_> =
            errors.iter().map(|error| error.key).chain(reasons.iter().map(stable_hash)).collect();
        for keys in [&mut self.reported, &mut self.withheld, &mut self.reminded] {
            keys.retain(|key| open_keys.contains(key));
        }
    }

    /// Marks up to `limit` errors as reported, and returns them. The rest are withheld until the
    /// reported ones are fixed.
    pub fn take_unreported_errors<'a>(
        &mut self,
        errors: &[&'a TrackedError],
        limit: usize,
    ) -> Vec<&'a TrackedError> {
        if !errors.iter().any(|error| self.reported.contains(&error.key)) {
            self.withheld.clear();
        }
        let mut unreported = errors.to_vec();
        unreported.retain(|error| !self.has_received(error));
        self.mark_reported(unreported, limit)
    }

    /// Returns up to `limit` of the errors that no earlier call has counted, even if they have been
    /// reported.
    pub fn take_reminders<'a>(
        &mut self,
        errors: &[&'a TrackedError],
        limit: usize,
    ) -> Vec<&'a TrackedError> {
        let mut reminders = errors.to_vec();
        reminders.retain(|error| self.reminded.insert(error.key));
        self.mark_reported(reminders, limit)
    }

    fn mark_reported<'a>(
        &mut self,
        mut errors: Vec<&'a TrackedError>,
        limit: usize,
    ) -> Vec<&'a TrackedError> {
        self.withheld.extend(errors.drain(limit.min(errors.len())..).map(|error| error.key));
        self.reported.extend(errors.iter().map(|error| error.key));
        errors
    }

    pub fn take_unreported_reasons(&mut self, reasons: &[&String]) -> Vec<String> {
        let unreported = reasons.iter().filter(|reason| self.reported.insert(stable_hash(reason)));
        unreported.map(|reason| (*reason).clone()).collect()
    }

    pub fn take_unreported_notes(
        &mut self,
        notes: impl IntoIterator<Item = String>,
    ) -> Vec<String> {
        if self.reported_notes.len() > MAX_NOTES {
            self.reported_notes.clear();
        }
        notes.into_iter().filter(|note| self.reported_notes.insert(stable_hash(note))).collect()
    }
}

/// An error's key does not depend on its line number.
pub fn compute_keys(errors: &[Diagnostic]) -> Vec<u64> {
    let mut counts: HashMap<u64, usize> = HashMap::new();
    let keys = errors.iter().map(|Diagnostic { span, code, message, .. }| {
        let hash = stable_hash(&(&span.path, span.text.trim(), code, message));
        stable_hash(&(hash, *counts.entry(hash).and_modify(|count| *count += 1).or_default()))
    });
    keys.collect()
}

fn get_sessions_directory() -> PathBuf {
    dirs::get_state_dir().join("sessions")
}

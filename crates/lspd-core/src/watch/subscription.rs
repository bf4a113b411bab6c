//! One subscriber's queue of changes.

use super::{WatchRevision, WatchScope};
use lspd_base::fs::fingerprint::Timestamp;
use lspd_config::catalog::ServerSpec;
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, btree_map::Entry},
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::Notify;

/// With more queued changes than this, a restart is cheaper than an incremental update.
const MAX_BATCH_SIZE: usize = 20_000;

/// Numbered as LSP's `FileChangeType`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    pub is_dir: bool,
    /// It is in a directory of installed packages.
    pub in_packages: bool,
    /// The file's mtime before the change.
    pub previous_mtime: Option<Timestamp>,
    /// It was deleted before this change.
    pub was_deleted: bool,
}

impl Change {
    /// Whether this change to the file `path` can change the answers of `spec`.
    pub fn affects_input(&self, spec: &ServerSpec, path: &Path) -> bool {
        spec.is_input(path) || spec.embeds_files && self.kind != ChangeKind::Changed
    }
}

#[derive(Debug, Default)]
pub struct ChangeBatch {
    pub changes: BTreeMap<PathBuf, Change>,
    /// `changes` is incomplete: any file may have changed.
    pub has_overflowed: bool,
    /// The revision of the last change that was delivered to this batch.
    pub revision: WatchRevision,
}

impl ChangeBatch {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && !self.has_overflowed
    }

    pub fn add(&mut self, path: &Path, change: Change) {
        match self.changes.entry(path.to_owned()) {
            Entry::Vacant(vacant) => _ = vacant.insert(change),
            Entry::Occupied(mut occupied) => {
                let earlier = occupied.get_mut();
                earlier.is_dir = change.is_dir;
                earlier.was_deleted |= earlier.kind == ChangeKind::Deleted;
                // A file that was created and deleted still counts: a server may have read it.
                earlier.kind = match (earlier.kind, change.kind) {
                    (_, ChangeKind::Deleted) => ChangeKind::Deleted,
                    _ if earlier.previous_mtime.is_none() => ChangeKind::Created,
                    _ => ChangeKind::Changed,
                };
            }
        }
        if self.changes.len() > MAX_BATCH_SIZE {
            self.changes.clear();
            self.has_overflowed = true;
        }
    }
}

type Filter = dyn Fn(&Path, &Change) -> bool + Send + Sync;

pub struct Subscription {
    pub scope: Arc<WatchScope>,
    filter: Box<Filter>,
    queue: Mutex<Queue>,
    pub change_notifier: Notify,
}

#[derive(Default)]
struct Queue {
    batch: ChangeBatch,
    /// The revision of the last change, including those that were already taken.
    last_revision: WatchRevision,
}

impl Subscription {
    pub(super) fn new(scope: Arc<WatchScope>, filter: Box<Filter>) -> Self {
        Self { scope, filter, queue: Mutex::default(), change_notifier: Notify::new() }
    }

    pub fn take_batch(&self) -> ChangeBatch {
        std::mem::take(&mut self.queue.lock().batch)
    }

    pub fn peek<T>(&self, inspect: impl FnOnce(&ChangeBatch) -> T) -> T {
        inspect(&self.queue.lock().batch)
    }

    /// Whether nothing has changed since the last [`take_batch`](Self::take_batch), as of now.
    pub async fn has_no_changes(&self) -> bool {
        self.scope.barrier().await;
        self.peek(ChangeBatch::is_empty)
    }

    /// Queues `changes` that the caller detected itself, for this subscription only and unfiltered.
    pub fn report(&self, changes: &[(PathBuf, Change)]) {
        if !changes.is_empty() {
            self.enqueue(changes.iter(), self.scope.advance_revision());
        }
    }

    pub(super) fn deliver(&self, changes: &[(PathBuf, Change)], revision: WatchRevision) {
        self.enqueue(changes.iter().filter(|(path, change)| (self.filter)(path, change)), revision);
    }

    fn enqueue<'a>(
        &self,
        changes: impl Iterator<Item = &'a (PathBuf, Change)>,
        revision: WatchRevision,
    ) {
        // The filter runs before the lock is taken, because the async thread takes it too.
        let changes: Vec<_> = changes.collect();
        if changes.is_empty() {
            return;
        }
        let mut queue = self.queue.lock();
        changes.into_iter().for_each(|(path, change)| queue.batch.add(path, *change));
        queue.last_revision = queue.last_revision.max(revision);
        queue.batch.revision = queue.last_revision;
        self.change_notifier.notify_waiters();
    }
}

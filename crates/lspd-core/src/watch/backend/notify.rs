//! The backend on the `notify` crate: FSEvents on macOS, inotify on Linux.
//!
//! `notify` reads events on its own thread. Where it delivers them in order, the barrier creates a
//! cookie file in a private directory of the same watcher and waits for that file's event.
//!
//! FSEvents can reorder events, so there they only trigger early scans and the barrier scans. Each
//! new watch outside a recursive one also restarts the FSEvents stream, so watches are recursive.

use super::{Backend, Delivery, Event, WatchId};
use notify::{
    Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{ModifyKind, RenameMode},
};
use parking_lot::{Condvar, Mutex};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    ops::Bound,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tempfile::TempDir;
use tokio::sync::Notify;

pub const PLATFORM_DELIVERY: Delivery =
    if cfg!(target_os = "linux") { Delivery::Ordered } else { Delivery::Unordered };
const MAX_QUEUED_EVENTS: usize = 16_384;
/// After this, the barrier rescans instead.
const COOKIE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct NotifyBackend {
    watcher: RecommendedWatcher,
    delivery: Delivery,
    channel: Arc<EventChannel>,
    watches: BTreeMap<PathBuf, WatchId>,
    paths: HashMap<WatchId, PathBuf>,
    /// With unordered delivery, the only paths that `watcher` has.
    recursive_roots: HashSet<PathBuf>,
    cookie_directory: Option<TempDir>,
    /// Numbers both watches and cookies.
    next_id: WatchId,
}

#[derive(Default)]
struct EventChannel {
    queue: Mutex<EventQueue>,
    cookie_or_overflow: Condvar,
}

#[derive(Default)]
struct EventQueue {
    events: Vec<(EventKind, PathBuf)>,
    has_overflowed: bool,
    cookie_directory: Option<PathBuf>,
    /// The cookie whose event has not arrived yet.
    pending_cookie: Option<PathBuf>,
}

impl EventChannel {
    /// Returns whether `event` concerns a watched directory rather than a cookie.
    fn push(&self, event: notify::Result<notify::Event>) -> bool {
        let mut queue = self.queue.lock();
        let event = event.ok().filter(|event| !event.need_rescan());
        let Some(event) = event.filter(|_| queue.events.len() < MAX_QUEUED_EVENTS) else {
            queue.has_overflowed = true;
            self.cookie_or_overflow.notify_all();
            return true;
        };
        let previous_count = queue.events.len();
        for path in event.paths {
            if queue.pending_cookie.take_if(|cookie| *cookie == path).is_some() {
                self.cookie_or_overflow.notify_all();
            } else if !queue.cookie_directory.as_ref().is_some_and(|it| path.starts_with(it)) {
                queue.events.push((event.kind, path));
            }
        }
        queue.events.len() > previous_count
    }
}

impl NotifyBackend {
    pub fn open(delivery: Delivery, wakeup: Arc<Notify>) -> Option<Self> {
        let channel = Arc::<EventChannel>::default();
        let sender = channel.clone();
        let handle_event = move |event| {
            if sender.push(event) {
                wakeup.notify_one();
            }
        };
        // A write through a memory map gives an event only when the file is closed.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let config = Config::default().with_event_kinds(kinds).with_follow_symlinks(false);
        Some(Self {
            watcher: RecommendedWatcher::new(handle_event, config).ok()?,
            delivery,
            channel,
            watches: BTreeMap::new(),
            paths: HashMap::new(),
            recursive_roots: HashSet::new(),
            cookie_directory: None,
            next_id: 0,
        })
    }

    fn allocate_id(&mut self) -> WatchId {
        self.next_id += 1;
        self.next_id
    }

    fn create_cookie_directory(&mut self) -> Option<TempDir> {
        let directory = tempfile::Builder::new().prefix("lspd-barrier-").tempdir().ok()?;
        self.channel.queue.lock().cookie_directory = Some(directory.path().to_owned());
        self.watcher.watch(directory.path(), RecursiveMode::NonRecursive).ok()?;
        Some(directory)
    }

    /// Waits until every earlier event is queued, or an overflow is. On `None`, neither is certain
    /// and the next call creates a new cookie directory.
    fn wait_for_cookie(&mut self) -> Option<()> {
        let directory = self.cookie_directory.take().or_else(|| self.create_cookie_directory())?;
        let cookie = directory.path().join(self.allocate_id().to_string());
        self.channel.queue.lock().pending_cookie = Some(cookie.clone());
        fs::File::create_new(&cookie).ok()?;
        fs::remove_file(&cookie).ok()?;
        let is_waiting = |it: &mut EventQueue| it.pending_cookie.is_some() && !it.has_overflowed;
        let (mut queue, condition) = (self.channel.queue.lock(), &self.channel.cookie_or_overflow);
        let has_timed_out =
            condition.wait_while_for(&mut queue, is_waiting, COOKIE_TIMEOUT).timed_out();
        drop(queue);
        (!has_timed_out).then(|| self.cookie_directory = Some(directory))
    }

    /// Returns the watches of `path` and of the directories below it.
    fn list_subtree_watches(&self, path: &Path) -> impl Iterator<Item = WatchId> {
        let watches = self.watches.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        watches.take_while(move |(other, _)| other.starts_with(path)).map(|(_, watch)| *watch)
    }

    fn translate_event(&self, kind: EventKind, path: &Path, events: &mut Vec<Event>) {
        let parent = path.parent().and_then(|parent| self.watches.get(parent)).copied();
        if !self.delivery.is_ordered() {
            return events.extend(parent.map(Event::ScanRequested));
        }
        let (is_removed, is_replaced) = match kind {
            // It repeats a `From` and a `To` event.
            EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return,
            // A directory's new mode would reload its subtree.
            EventKind::Modify(ModifyKind::Metadata(_)) if path.is_dir() => return,
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => (false, true),
            EventKind::Modify(ModifyKind::Name(_)) | EventKind::Remove(_) => (true, true),
            _ => (false, false),
        };
        events.extend(parent.zip(path.file_name()).map(|(watch, name)| match is_removed {
            true => Event::EntryRemoved(watch, name.into()),
            false => Event::EntryChanged(watch, name.into()),
        }));
        // `notify` drops all watches at and below such a path without telling.
        if is_replaced {
            events.extend(self.list_subtree_watches(path).map(Event::WatchInvalidated));
        }
    }
}

impl Backend for NotifyBackend {
    fn get_delivery(&self) -> Delivery {
        self.delivery
    }

    fn add_watch(&mut self, directory: &Path) -> Option<WatchId> {
        #[cfg(target_os = "linux")]
        if !super::inotify::supports_events(directory) {
            return None;
        }
        if self.delivery.is_ordered() {
            self.watcher.watch(directory, RecursiveMode::NonRecursive).ok()?;
        } else if !directory.ancestors().any(|ancestor| self.recursive_roots.contains(ancestor)) {
            if lspd_base::paths::is_shared_directory(directory) {
                return None;
            }
            self.watcher.watch(directory, RecursiveMode::Recursive).ok()?;
            self.recursive_roots.insert(directory.to_owned());
        }
        let new_watch = self.allocate_id();
        let watch = *self.watches.entry(directory.to_owned()).or_insert(new_watch);
        self.paths.insert(watch, directory.to_owned());
        Some(watch)
    }

    fn remove_watch(&mut self, watch: WatchId) {
        let Some(path) = self.paths.remove(&watch) else { return };
        self.watches.remove(&path);
        if self.delivery.is_ordered() {
            _ = self.watcher.unwatch(&path);
            return;
        }
        for root in path.ancestors() {
            if self.list_subtree_watches(root).next().is_none() && self.recursive_roots.remove(root)
            {
                _ = self.watcher.unwatch(root);
            }
        }
    }

    fn has_queued_events(&self) -> bool {
        let queue = self.channel.queue.lock();
        queue.has_overflowed || !queue.events.is_empty()
    }

    fn read_events(&mut self) -> Vec<Event> {
        let has_cookie_failed = self.delivery.is_ordered() && self.wait_for_cookie().is_none();
        let mut queue = self.channel.queue.lock();
        let queued_events = std::mem::take(&mut queue.events);
        let has_overflowed = std::mem::take(&mut queue.has_overflowed);
        drop(queue);
        let mut events = Vec::new();
        for (kind, path) in queued_events {
            self.translate_event(kind, &path, &mut events);
        }
        events.extend((has_overflowed || has_cookie_failed).then_some(Event::Overflow));
        events
    }
}

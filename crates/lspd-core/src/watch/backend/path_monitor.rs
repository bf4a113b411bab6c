//! Detects through inotify whether `stat` on any of a set of paths may give a new result.
//!
//! A path resolves differently only if one of its components changes, so the parent directory of
//! each component is watched for that name. The inode at the end is watched for its own changes.

use super::inotify::{WRITE_FLAGS, add_watch, create_instance, drain_queue};
use rustix::fs::inotify::{ReadFlags, WatchFlags};
use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs,
    io::ErrorKind,
    os::fd::OwnedFd,
    path::{Component, Path, PathBuf},
};

/// The kernel's limit for one path resolution.
const MAX_SYMLINK_COUNT: usize = 40;

pub struct PathMonitor {
    instance: OwnedFd,
    /// The limit on both `filters` and `nodes`.
    max_size: usize,
    /// By watch descriptor; one for each kernel watch.
    filters: HashMap<i32, EventFilter>,
    /// The components whose parent is watched for them, by symlink-free path.
    nodes: HashMap<PathBuf, Node>,
    /// The watch descriptors of symlink-free paths.
    descriptors: HashMap<PathBuf, i32>,
}

#[derive(Default)]
struct EventFilter {
    /// In lowercase, because the file system may ignore case.
    component_names: HashSet<OsString>,
    /// A path resolves to this inode.
    is_target: bool,
}

#[derive(Clone)]
enum Node {
    Missing,
    File,
    Directory,
    Symlink(PathBuf),
}

impl PathMonitor {
    pub fn open(max_size: usize) -> Option<Self> {
        let (filters, nodes, descriptors) = Default::default();
        Some(Self { instance: create_instance()?, max_size, filters, nodes, descriptors })
    }

    pub fn is_full(&self) -> bool {
        self.filters.len().max(self.nodes.len()) >= self.max_size
    }

    /// Watches `path` until [`take_change`](Self::take_change) returns true. `None` means that it
    /// cannot be watched.
    pub fn watch_path(&mut self, path: &Path) -> Option<()> {
        path.is_absolute().then_some(())?;
        let (mut resolved, mut remaining) = (PathBuf::new(), path.to_owned());
        let mut symlink_count = 0;
        'resolution: loop {
            let mut components = remaining.components();
            while let Some(component) = components.next() {
                match component {
                    Component::RootDir => resolved = "/".into(),
                    Component::ParentDir => _ = resolved.pop(),
                    Component::CurDir | Component::Prefix(_) => {}
                    Component::Normal(name) => match self.watch_component(&resolved, name)? {
                        Node::Missing => return Some(()),
                        Node::Directory => resolved.push(name),
                        Node::File => return self.watch_target(&resolved.join(name), WRITE_FLAGS),
                        Node::Symlink(target) => {
                            symlink_count += 1;
                            (symlink_count <= MAX_SYMLINK_COUNT).then_some(())?;
                            remaining = target.join(components.as_path());
                            continue 'resolution;
                        }
                    },
                }
            }
            return self.watch_target(&resolved, DIRECTORY_FLAGS);
        }
    }

    /// Whether a watched path may have changed since the last call. If so, the caller must watch
    /// its paths again. With an empty queue this is one `ioctl`.
    pub fn take_change(&mut self) -> bool {
        let (mut has_target_changed, mut has_component_changed) = (false, false);
        drain_queue(&self.instance, |descriptor, flags, name| {
            let filter = self.filters.get(&descriptor);
            let is_target = filter.is_some_and(|filter| filter.is_target);
            if let Some(name) = name {
                let name = name.to_ascii_lowercase();
                has_component_changed |=
                    filter.is_some_and(|it| it.component_names.contains(&name));
                has_target_changed |= is_target && !flags.contains(ReadFlags::ATTRIB);
            } else if flags.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::IGNORED) {
                self.filters.remove(&descriptor);
                has_component_changed = true;
            } else {
                has_target_changed |= is_target;
            }
        });
        if has_component_changed {
            self.nodes.clear();
            self.descriptors.clear();
            self.filters.values_mut().for_each(|filter| *filter = EventFilter::default());
        }
        has_target_changed || has_component_changed
    }

    fn watch_component(&mut self, parent: &Path, name: &OsStr) -> Option<Node> {
        let path = parent.join(name);
        if let Some(node) = self.nodes.get(&path) {
            return Some(node.clone());
        }
        (!self.is_full()).then_some(())?;
        // Watch first, so that a change after the read gives an event.
        self.watch_inode(parent, DIRECTORY_FLAGS)?
            .component_names
            .insert(name.to_ascii_lowercase());
        let node = match fs::symlink_metadata(&path) {
            Ok(metadata) if metadata.is_symlink() => Node::Symlink(fs::read_link(&path).ok()?),
            Ok(metadata) if metadata.is_dir() => Node::Directory,
            Ok(_) => Node::File,
            Err(error) if error.kind() == ErrorKind::NotFound => Node::Missing,
            Err(_) => return None,
        };
        self.nodes.insert(path, node.clone());
        Some(node)
    }

    fn watch_target(&mut self, path: &Path, flags: WatchFlags) -> Option<()> {
        // Renaming another hard link changes the inode's ctime.
        self.watch_inode(path, flags | WatchFlags::MOVE_SELF)?.is_target = true;
        Some(())
    }

    fn watch_inode(&mut self, path: &Path, flags: WatchFlags) -> Option<&mut EventFilter> {
        let descriptor = match self.descriptors.get(path) {
            Some(descriptor) => *descriptor,
            None if self.is_full() => return None,
            None => {
                let descriptor = add_watch(&self.instance, path, flags | WatchFlags::MASK_ADD)?;
                *self.descriptors.entry(path.to_owned()).or_insert(descriptor)
            }
        };
        Some(self.filters.entry(descriptor).or_default())
    }
}

/// Without write events, which every file in `/tmp` or the home directory would cause.
const DIRECTORY_FLAGS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::MOVE_SELF);

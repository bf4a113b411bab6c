//! The Linux backend.
//!
//! The kernel queues an event before the write that caused it returns. Reading the queue until it
//! is empty is therefore a barrier, and needs no cookie file.

use super::{Backend, Delivery, Event, WatchId};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::{
    ffi::OsStr,
    io::ErrorKind,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    sync::Arc,
};
use tokio::{
    net::unix::pipe::Receiver,
    sync::{Notify, oneshot},
};

/// On these, a write by another machine or by the kernel gives no event.
const EVENTLESS_FILE_SYSTEMS: [u32; 19] = [
    0x0000_6969, // NFS
    0x0000_517B, // SMB
    0xFF53_4D42, // CIFS
    0xFE53_4D42, // SMB2
    0x6573_5546, // FUSE
    0x0102_1997, // 9P
    0x00C3_6400, // Ceph
    0x5346_414F, // AFS
    0x6B41_4653, // kAFS
    0x786F_4256, // VirtualBox shares
    0xBACB_ACBC, // VMware shares
    0x0BD0_0BD0, // Lustre
    0x4750_4653, // GPFS
    0x1983_0326, // BeeGFS
    0xAAD7_AAEA, // PanFS
    0x0116_1970, // GFS2
    0x7461_636F, // OCFS2
    0x0000_9FA0, // procfs
    0x6265_6572, // sysfs
];

pub struct InotifyBackend {
    /// Registers the descriptor with the runtime. Only its readiness is used, not its pipe methods.
    instance: Arc<Receiver>,
    _stop_sender: oneshot::Sender<()>,
}

impl InotifyBackend {
    pub fn open(wakeup: Arc<Notify>) -> Option<Self> {
        let instance = Arc::new(Receiver::from_owned_fd_unchecked(create_instance()?).ok()?);
        let (stop_sender, stop_receiver) = oneshot::channel();
        let backend = Self { instance: instance.clone(), _stop_sender: stop_sender };
        tokio::spawn(async move {
            tokio::select! {
                () = forward_readiness(&instance, &wakeup) => {}
                _ = stop_receiver => {}
            }
            // Closing an inotify instance takes the kernel several milliseconds.
            tokio::task::spawn_blocking(move || drop(instance));
        });
        Some(backend)
    }
}

async fn forward_readiness(instance: &Receiver, wakeup: &Notify) {
    while instance.readable().await.is_ok() {
        // Clears the readiness, which the next event sets again.
        _ = instance.try_io(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
        wakeup.notify_one();
        tokio::time::sleep(super::EVENT_BATCH_DELAY).await;
    }
}

impl Backend for InotifyBackend {
    fn get_delivery(&self) -> Delivery {
        Delivery::Synchronous
    }

    fn add_watch(&mut self, directory: &Path) -> Option<WatchId> {
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let options = WatchFlags::ONLYDIR | WatchFlags::MOVE_SELF | WatchFlags::EXCL_UNLINK;
        add_watch(&self.instance, directory, entries | WRITE_FLAGS | options).map(WatchId::from)
    }

    fn remove_watch(&mut self, watch: WatchId) {
        _ = inotify::remove_watch(&self.instance, watch as i32);
    }

    fn has_queued_events(&self) -> bool {
        count_queued_bytes(&self.instance) > 0
    }

    fn read_events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        drain_queue(&self.instance, |descriptor, flags, name| {
            // A file's new mode may let a server read it; a directory's would reload its subtree.
            if flags.contains(ReadFlags::ATTRIB | ReadFlags::ISDIR) {
                return;
            }
            let watch = WatchId::from(descriptor);
            events.push(match name {
                _ if flags.contains(ReadFlags::QUEUE_OVERFLOW) => Event::Overflow,
                Some(name) if flags.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) => {
                    Event::EntryRemoved(watch, name.into())
                }
                Some(name) => Event::EntryChanged(watch, name.into()),
                None => Event::WatchInvalidated(watch),
            });
        });
        events
    }
}

/// A write through a memory map gives an event only when the file is closed.
pub const WRITE_FLAGS: WatchFlags =
    WatchFlags::MODIFY.union(WatchFlags::CLOSE_WRITE).union(WatchFlags::ATTRIB);

pub fn create_instance() -> Option<OwnedFd> {
    inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()
}

/// Whether every write to the file system of `path` gives an event.
pub fn supports_events(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|it| !EVENTLESS_FILE_SYSTEMS.contains(&(it.f_type as u32)))
}

pub fn add_watch(instance: impl AsFd, path: &Path, flags: WatchFlags) -> Option<i32> {
    supports_events(path).then(|| inotify::add_watch(instance, path, flags).ok()).flatten()
}

pub fn count_queued_bytes(instance: impl AsFd) -> u64 {
    rustix::io::ioctl_fionread(instance).unwrap_or(u64::MAX)
}

/// Passes the watch descriptor, flags and name of each queued event to `handle_event`. Returns even
/// if writers never pause.
pub fn drain_queue(
    instance: impl AsFd,
    mut handle_event: impl FnMut(i32, ReadFlags, Option<&OsStr>),
) {
    const MIN_EVENT_BYTES: u64 = 16;
    let max_count = count_queued_bytes(&instance) / MIN_EVENT_BYTES;
    if max_count == 0 {
        return;
    }
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    let (mut reader, mut count) = (inotify::Reader::new(instance, &mut buffer), 0);
    while count < max_count || !reader.is_buffer_empty() {
        let Ok(event) = reader.next() else { break };
        let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
        handle_event(event.wd(), event.events(), name);
        count += 1;
    }
}

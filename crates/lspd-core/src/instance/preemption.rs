//! Keeps one slow request from blocking every other client of a server.
//!
//! Synchronising a server needs exclusive access, so after an edit each new request would wait for
//! the slowest one in flight. Instead, that request is cancelled, and its caller repeats it.

use parking_lot::Mutex;
use std::{
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::sync::Notify;

/// How long a request waits for the lock before it preempts the holders.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

tokio::task_local! {
    static CURRENT: Attempt;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// It preempts slow holders.
    Foreground,
    /// It waits for them. Repeated attempts use this, so that two requests cannot alternate.
    Background,
}

struct Attempt {
    priority: Priority,
    preempted: Arc<Notify>,
}

/// Runs `work`, or drops it and returns `None` if it holds a lock that another request needs.
pub async fn run_preemptible<T>(priority: Priority, work: impl Future<Output = T>) -> Option<T> {
    let preempted = Arc::new(Notify::new());
    let attempt = Attempt { priority, preempted: preempted.clone() };
    tokio::select! {
        biased;
        result = CURRENT.scope(attempt, work) => Some(result),
        () = preempted.notified() => None,
    }
}

/// The preemptible holders of one lock.
#[derive(Default)]
pub struct LockHolders(Mutex<Vec<Weak<Holder>>>);

/// Its attempt can be preempted for as long as this exists.
pub struct Holder(Arc<Notify>);

impl LockHolders {
    /// `None` outside [`run_preemptible`].
    pub fn register(&self) -> Option<Arc<Holder>> {
        let holder =
            CURRENT.try_with(|attempt| Arc::new(Holder(attempt.preempted.clone()))).ok()?;
        let mut holders = self.0.lock();
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push(Arc::downgrade(&holder));
        Some(holder)
    }

    /// Awaits `lock`, and preempts its holders after each grace period.
    pub async fn wait_for<T>(&self, lock: impl Future<Output = T>) -> T {
        if CURRENT.try_with(|attempt| attempt.priority) != Ok(Priority::Foreground) {
            return lock.await;
        }
        let mut lock = pin!(lock);
        loop {
            if let Ok(acquired) = tokio::time::timeout(GRACE_PERIOD, &mut lock).await {
                return acquired;
            }
            self.0.lock().iter().filter_map(Weak::upgrade).for_each(|holder| holder.0.notify_one());
        }
    }
}

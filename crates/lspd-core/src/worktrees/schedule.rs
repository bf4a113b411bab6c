//! Grants a shared checkout to the requests of one worktree at a time.
//!
//! Worktrees are served in the order of their oldest request, and all waiting requests of one
//! worktree run together.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::watch;

#[derive(Default)]
pub struct Schedule(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// The worktree that has the shared checkout, or had it last.
    occupant: Option<PathBuf>,
    holders: Vec<u64>,
    queue: VecDeque<(u64, PathBuf)>,
    next_id: u64,
    released_at: Option<Instant>,
}

/// A position in the queue, and then the right to use the shared checkout, until it is dropped.
pub struct Ticket {
    id: u64,
    schedule: Arc<Schedule>,
}

impl Schedule {
    pub fn enqueue(self: &Arc<Self>, worktree: &Path) -> Ticket {
        let mut id = 0;
        self.0.send_modify(|state| {
            (id, state.next_id) = (state.next_id, state.next_id + 1);
            state.queue.push_back((id, worktree.to_owned()));
            state.admit_next();
        });
        Ticket { id, schedule: self.clone() }
    }

    pub fn get_occupant(&self) -> Option<PathBuf> {
        self.0.borrow().occupant.clone()
    }

    /// The number of requests of other worktrees that a new one of `worktree` would wait for.
    pub fn count_competitors(&self, worktree: &Path) -> usize {
        let state = self.0.borrow();
        let is_occupant = state.occupant.as_deref() == Some(worktree);
        let waiting_count = state.queue.iter().filter(|(_, other)| other != worktree).count();
        waiting_count + if is_occupant { 0 } else { state.holders.len() }
    }

    /// Zero while it is in use.
    pub fn get_idle_time(&self) -> Duration {
        let state = self.0.borrow();
        let released_at = state.released_at.filter(|_| state.holders.is_empty());
        released_at.map(|time| time.elapsed()).unwrap_or_default()
    }
}

impl State {
    fn admit_next(&mut self) {
        if self.holders.is_empty()
            && let Some((_, first)) = self.queue.front()
        {
            self.occupant = Some(first.clone());
            let is_other =
                |(_, worktree): &(u64, PathBuf)| Some(worktree) != self.occupant.as_ref();
            self.queue.make_contiguous().sort_by_key(is_other);
        }
        // A request never passes one of another worktree, which could otherwise starve.
        let is_occupant =
            |(_, worktree): &mut (u64, PathBuf)| Some(&*worktree) == self.occupant.as_ref();
        while let Some((id, _)) = self.queue.pop_front_if(is_occupant) {
            self.holders.push(id);
        }
    }
}

impl Ticket {
    pub fn is_admitted(&self) -> bool {
        self.schedule.0.borrow().holders.contains(&self.id)
    }

    pub async fn wait_until_admitted(&self) {
        drop(self.schedule.0.subscribe().wait_for(|state| state.holders.contains(&self.id)).await);
    }

    /// Returns when a request of another worktree is waiting.
    pub async fn wait_for_competitor(&self) {
        drop(self.schedule.0.subscribe().wait_for(|state| !state.queue.is_empty()).await);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.schedule.0.send_modify(|state| {
            state.holders.retain(|id| *id != self.id);
            state.queue.retain(|(id, _)| *id != self.id);
            state.released_at = Some(Instant::now());
            state.admit_next();
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_requests_run_in_batches_and_none_starves() {
        let schedule = Arc::<Schedule>::default();
        let mut tickets = Vec::from_iter(
            "aabacb".chars().map(|name| (name, schedule.enqueue(name.to_string().as_ref()))),
        );
        let mut batches = Vec::new();
        while !tickets.is_empty() {
            let admitted = Vec::from_iter(tickets.extract_if(.., |(_, it)| it.is_admitted()));
            batches.push(String::from_iter(admitted.iter().map(|(name, _)| name)));
        }
        assert_eq!(batches, ["aa", "bb", "a", "c"]);
    }

    #[test]
    fn cancelled_request_no_longer_blocks_the_occupant() {
        let schedule = Arc::<Schedule>::default();
        let [_first, cancelled, second] = ["a", "b", "a"].map(|it| schedule.enqueue(it.as_ref()));
        assert!(!second.is_admitted());
        drop(cancelled);
        assert!(second.is_admitted());
    }
}

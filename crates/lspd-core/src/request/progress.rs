//! Tracks what a request is waiting for, for progress notifications.

use crate::pool::{SessionServerRefs, Slot};
use lspd_api::{Progress, ServerPhase};
use lspd_base::format::pluralize;
use parking_lot::Mutex;
use std::sync::Arc;

#[derive(Default)]
pub struct ProgressTracker {
    awaited_slots: Mutex<Vec<Arc<Slot>>>,
    /// The number of files checked, and the total.
    file_counts: Mutex<(usize, usize)>,
    /// The number of new errors so far, and the location of the first.
    early_errors: Mutex<Option<(usize, String)>>,
    session_refs: Arc<SessionServerRefs>,
}

/// The slot counts as awaited until this is dropped.
pub(crate) struct WaitGuard<'a>(&'a ProgressTracker, Arc<Slot>);

impl ProgressTracker {
    /// The servers that the request uses are added to `session_refs`.
    pub(crate) fn new(session_refs: Arc<SessionServerRefs>) -> Self {
        Self { session_refs, ..Self::default() }
    }

    pub fn get_progress(&self) -> Option<Progress> {
        let slots = self.awaited_slots.lock();
        let activity = slots.iter().find_map(|slot| Some((slot, get_activity(slot)?)));
        match (*self.file_counts.lock(), activity) {
            ((checked_count @ 1.., total_count), _) => Some(Progress {
                message: match &*self.early_errors.lock() {
                    Some((count, first)) => format!(
                        "{} so far, the first at {first}; checking files",
                        pluralize(*count, "new error")
                    ),
                    None => "checking files".into(),
                },
                steps: Some((checked_count, total_count)),
            }),
            (_, Some((slot, Progress { message, steps }))) => {
                Some(Progress { message: format!("{}: {message}", slot.launch.spec.id), steps })
            }
            _ => slots.first().map(|slot| Progress {
                message: format!("waiting for {}", slot.launch.spec.id),
                steps: None,
            }),
        }
    }

    pub(crate) fn add_file_counts(&self, checked_count: usize, total_count: usize) {
        let mut file_counts = self.file_counts.lock();
        *file_counts = (file_counts.0 + checked_count, file_counts.1 + total_count);
    }

    pub(crate) fn add_early_error(&self, format_location: impl FnOnce() -> String) {
        self.early_errors.lock().get_or_insert_with(|| (0, format_location())).0 += 1;
    }

    pub(crate) fn begin_wait(&self, slot: &Arc<Slot>) -> WaitGuard<'_> {
        self.session_refs.add(slot);
        self.awaited_slots.lock().push(slot.clone());
        WaitGuard(self, slot.clone())
    }
}

impl Drop for WaitGuard<'_> {
    fn drop(&mut self) {
        self.0.awaited_slots.lock().retain(|slot| !Arc::ptr_eq(slot, &self.1));
    }
}

pub(super) fn get_activity(slot: &Slot) -> Option<Progress> {
    let reported =
        slot.get_running().and_then(|server| server.client.state.borrow().get_activity());
    let message = match slot.get_phase() {
        ServerPhase::Starting => Some("starting"),
        ServerPhase::Indexing => Some("indexing"),
        _ => None,
    };
    reported.or(message.map(|message| Progress { message: message.into(), steps: None }))
}

//! Supervises each start of a slot: backoff, admission, the process, and the record of its exit.

use super::{
    admission::Admission, exit_reason::ExitReason, server_process::run_server, slot::Slot,
    stop_log::StopLog,
};
use crate::watch::WatcherRegistry;
use std::sync::Arc;

pub struct Supervisor {
    pub watchers: Arc<WatcherRegistry>,
    pub admission: Admission,
    pub stop_log: StopLog,
}

impl Supervisor {
    pub async fn supervise(self: Arc<Self>, slot: Arc<Slot>) {
        let backoff = slot.record_start();
        let admission = async {
            if let Some(backoff) = backoff {
                tokio::time::sleep(backoff).await;
            }
            self.admission.admit(&slot).await;
        };
        tokio::select! {
            biased;
            () = slot.wait_for_stop_request() => {
                return slot.record_exit(ExitReason::Stopped, &self.stop_log);
            }
            () = admission => {}
        }
        // A separate task, so that a panic is recorded as a failed start.
        let (task_slot, watchers) = (slot.clone(), self.watchers.clone());
        let task = tokio::spawn(async move { run_server(&task_slot, &watchers).await });
        let exit_reason = task.await.unwrap_or_else(|_| {
            ExitReason::FailedToStart(
                "failed with an internal error in lspd; see `lspctl logs`".to_owned().into(),
            )
        });
        slot.record_exit(exit_reason, &self.stop_log);
    }
}

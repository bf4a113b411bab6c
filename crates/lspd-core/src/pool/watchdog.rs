//! Distinguishes a hung server from a slow one.
//!
//! A slow server uses CPU, reports progress, or responds to other requests. A hung one has an
//! unanswered request and does none of these.

use crate::{
    lsp::Client,
    process::tree::{self, CpuSample, ProcessTree},
};
use std::time::Duration;

/// The limits below count ticks, so that time during system suspend is excluded.
const TICK: Duration = Duration::from_secs(1);
/// A server that is awaited but has no unanswered request is pinged after this many.
const PING_AFTER_TICKS: u32 = 5;
const MAX_IDLE_TICKS: u32 = 20;
/// A server that reports work in progress may be waiting for the network.
const MAX_IDLE_TICKS_WITH_PROGRESS: u32 = 120;
const MAX_BUSY_TICKS: u32 = 600;
/// Some servers never respond to a cancelled request, so a new request gets this many ticks.
const GRACE_TICKS: u32 = 2;

/// Ticks since the server's last activity.
#[derive(Default)]
struct InactivityTimer {
    total_ticks: u32,
    busy_ticks: u32,
    idle_ticks: u32,
    overdue_ticks: u32,
    cpu_sample: CpuSample,
}

/// Returns the cause once the server has hung. No timer runs while no caller waits for the server.
pub async fn wait_until_hung(client: &Client, process_tree: &ProcessTree) -> String {
    let (mut timer, mut activity_count) = (InactivityTimer::default(), 0);
    loop {
        let liveness = client.get_liveness();
        if !liveness.is_awaited
            && (!liveness.has_unanswered_request || timer.idle_ticks > MAX_IDLE_TICKS_WITH_PROGRESS)
        {
            client.wait_for_waiter().await;
        }
        tokio::time::sleep(TICK).await;
        let liveness = client.get_liveness();
        if std::mem::replace(&mut activity_count, liveness.activity_count)
            != liveness.activity_count
        {
            timer = InactivityTimer::default();
            continue;
        }
        timer.total_ticks += 1;
        if liveness.has_unanswered_request {
            let cpu_sample = tree::sample_cpu(vec![Some(process_tree.clone())]).await[0];
            let is_busy =
                cpu_sample.has_activity_since(std::mem::replace(&mut timer.cpu_sample, cpu_sample));
            let has_progress = client.state.borrow().get_activity().is_some();
            if timer.record_tick(is_busy, has_progress, liveness.is_awaited)
                && client.get_liveness().activity_count == activity_count
            {
                return format!(
                    "stopped answering for {}",
                    humantime::format_duration(TICK * timer.total_ticks)
                );
            }
        } else if liveness.is_awaited && timer.total_ticks >= PING_AFTER_TICKS {
            client.ping();
        }
    }
}

impl InactivityTimer {
    /// Counts one tick with an unanswered request, and returns whether the server has hung.
    fn record_tick(&mut self, is_busy: bool, has_progress: bool, is_awaited: bool) -> bool {
        if is_busy {
            (self.busy_ticks, self.idle_ticks, self.overdue_ticks) = (self.busy_ticks + 1, 0, 0);
        } else {
            self.idle_ticks += 1;
            let limit = if has_progress { MAX_IDLE_TICKS_WITH_PROGRESS } else { MAX_IDLE_TICKS };
            self.overdue_ticks += u32::from(is_awaited && self.idle_ticks + GRACE_TICKS > limit);
        }
        self.busy_ticks >= MAX_BUSY_TICKS || self.overdue_ticks >= GRACE_TICKS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_ticks_until_hung(is_busy: bool, has_progress: bool, awaited_from: u32) -> Option<u32> {
        let mut timer = InactivityTimer::default();
        (1..5000).find(|tick| timer.record_tick(is_busy, has_progress, *tick >= awaited_from))
    }

    #[test]
    fn progress_and_cpu_use_extend_the_timeout() {
        assert_eq!(count_ticks_until_hung(false, false, 0), Some(20));
        assert_eq!(count_ticks_until_hung(false, true, 0), Some(120));
        assert_eq!(count_ticks_until_hung(true, false, u32::MAX), Some(600));
    }

    #[test]
    fn cancelled_request_alone_is_not_a_hang() {
        assert_eq!(count_ticks_until_hung(false, false, u32::MAX), None);
        assert_eq!(count_ticks_until_hung(false, false, 1000), Some(1001));
    }
}

//! The events that an editor is notified of: changes on disk, and its servers' progress.

use crate::instance::ServerInstance;
use lspd_api::{EditorState, Progress};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::{sync::watch, task::JoinSet};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct EditorSubscriptions {
    state: watch::Sender<EditorState>,
    /// By launch key.
    by_launch: Mutex<HashMap<u64, ServerSubscription>>,
}

/// Dropping it aborts its tasks.
type ServerSubscription = (Weak<ServerInstance>, JoinSet<()>);

/// Publishes progress under a title until it is dropped.
struct ProgressReporter(watch::Sender<EditorState>, String);

impl EditorSubscriptions {
    pub async fn wait_for_change(&self, previous: &EditorState) -> EditorState {
        drop(self.state.subscribe().wait_for(|state| state != previous).await);
        self.state.borrow().clone()
    }

    pub fn subscribe_to_server(&self, server: &Arc<ServerInstance>) {
        let mut by_launch = self.by_launch.lock();
        let (launch, weak) = (&server.launch, Arc::downgrade(server));
        if by_launch.get(&launch.key).is_some_and(|(subscribed, _)| subscribed.ptr_eq(&weak)) {
            return;
        }
        let (mut tasks, spec, state) = (JoinSet::new(), launch.spec.clone(), self.state.clone());
        let subscription = server.subscription().scope.subscribe(move |path, change| {
            change.in_packages || change.affects_input(spec.as_ref(), path)
        });
        tasks.spawn(async move {
            loop {
                let arrived = subscription.change_notifier.notified();
                match subscription.take_batch().is_empty() {
                    true => arrived.await,
                    false => state.send_modify(|state| state.changes += 1),
                }
            }
        });
        let project = launch.root.dir.file_name().unwrap_or_default().display();
        let reporter = ProgressReporter(self.state.clone(), format!("{} ({project})", server.id()));
        let mut state = server.client.state.subscribe();
        tasks.spawn(async move {
            while state.borrow().close_reason.is_none() {
                reporter.publish(state.borrow_and_update().get_activity());
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                if state.changed().await.is_err() {
                    break;
                }
            }
        });
        by_launch.insert(launch.key, (weak, tasks));
    }
}

impl ProgressReporter {
    fn publish(&self, progress: Option<Progress>) {
        self.0.send_if_modified(|state| match progress {
            Some(progress) => state.work.insert(self.1.clone(), progress.clone()) != Some(progress),
            None => state.work.remove(&self.1).is_some(),
        });
    }
}

impl Drop for ProgressReporter {
    fn drop(&mut self) {
        self.publish(None);
    }
}

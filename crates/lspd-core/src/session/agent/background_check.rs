//! The check of one project of a session. It reruns in the background after each change, so it
//! continues after the request that started it times out.

use super::{
    attribution::{ChangeWindow, PriorState},
    base::BaseCommits,
    check_job::{CheckJob, CheckResult, CheckState, MAX_CHANGED_FILES, is_supported},
};
use crate::{diagnostics::changes::ChangeTracker, request::RequestContext};
use lspd_base::fs::{FileFingerprint, TrackedFs, fingerprint::Timestamp};
use lspd_config::Settings;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::{sync::watch, task::JoinSet, time::timeout_at};

const CHECK_TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub struct BackgroundCheck {
    job: CheckJob,
    settings: Arc<Settings>,
    /// Dropping it cancels the check.
    task: JoinSet<()>,
    /// A check has started that no caller has waited for yet.
    pub is_pending: bool,
    /// Every change before this time has been taken from the subscription.
    synced_at: Instant,
}

/// What an agent has done since its last request.
pub struct AgentAction<'a> {
    /// When the daemon received the request.
    pub time: Instant,
    pub edited_files: &'a [PathBuf],
    /// `None` if it ran no command.
    pub command_started_at: Option<Timestamp>,
}

impl BackgroundCheck {
    pub fn new(
        context: &RequestContext,
        tracker: &Arc<ChangeTracker>,
        directory: &Path,
        bases: BaseCommits,
        prior_state: PriorState,
        action: &AgentAction,
    ) -> Self {
        let window = ChangeWindow { started_at: action.time, prior_state, files: BTreeMap::new() };
        let job = CheckJob {
            directory: directory.to_owned(),
            bases,
            tracker: tracker.clone(),
            state: watch::Sender::new(CheckState::new(window)),
        };
        let settings = context.project.settings.clone();
        let mut check =
            Self { job, settings, task: JoinSet::new(), is_pending: true, synced_at: action.time };
        let edited_files = check.record_edited_files(context, action);
        check.restart(context, edited_files, action);
        check
    }

    pub fn get_result(&self) -> Arc<CheckResult> {
        self.job.state.borrow().result.clone()
    }

    pub fn is_done(&self) -> bool {
        self.job.state.borrow().is_done
    }

    /// Whether the running check may find an error that the session has caused.
    pub fn is_checking_changes(&self) -> bool {
        let state = self.job.state.borrow();
        let window = &state.window;
        !state.is_done
            && (window.prior_state != PriorState::BeforeSession || !window.files.is_empty())
    }

    /// Waits until the project is watched. Every later edit is detected, so no caller needs to wait
    /// for the first check.
    pub async fn wait_until_watching(&mut self, context: &RequestContext) {
        let is_watching = self.wait_for_state(context, |state| state.subscription.is_some()).await;
        self.is_pending = !is_watching || self.is_checking_changes();
    }

    /// The future returns false if the check does not finish by the deadline of `context`.
    pub fn wait_until_done(&self, context: &RequestContext) -> impl Future<Output = bool> + use<> {
        self.wait_for_state(context, |state| state.is_done)
    }

    fn wait_for_state(
        &self,
        context: &RequestContext,
        condition: fn(&CheckState) -> bool,
    ) -> impl Future<Output = bool> + use<> {
        let (deadline, mut state) = (context.deadline.expires_at, self.job.state.subscribe());
        async move { timeout_at(deadline, state.wait_for(condition)).await.is_ok() }
    }

    /// Restarts the check if `bases` or any input of a server has changed.
    pub async fn apply_pending_changes(
        &mut self,
        context: &RequestContext,
        bases: BaseCommits,
        action: &AgentAction<'_>,
    ) {
        let subscription = self.job.state.borrow().subscription.clone();
        let mut batch = match subscription {
            Some(subscription) => {
                subscription.scope.barrier().await;
                subscription.take_batch()
            }
            None => Default::default(),
        };
        batch
            .changes
            .retain(|path, change| self.job.state.borrow().is_relevant(context, path, change));
        // An ignored directory may not be watched.
        let mut files = self.record_edited_files(context, action);
        let has_new_bases = bases != self.job.bases;
        if has_new_bases
            || !batch.is_empty()
            || !files.is_empty()
            || !Arc::ptr_eq(&self.settings, &context.project.settings)
        {
            let sources = batch.changes.into_iter().filter(|(_, change)| !change.in_packages);
            files.extend(sources.map(|(path, _)| path));
            // As after `git reset --soft`: an error that is new only now is not new in any file.
            let has_only_new_bases = has_new_bases && files.is_empty() && self.is_done();
            self.job.bases = bases;
            self.restart(context, files, action);
            if has_only_new_bases {
                self.job
                    .state
                    .send_modify(|state| state.window.prior_state = PriorState::BeforeSession);
            }
        }
        self.synced_at = Instant::now();
    }

    /// Returns the sources of this project among the edited files that have new content.
    fn record_edited_files(&self, context: &RequestContext, action: &AgentAction) -> Vec<PathBuf> {
        let mut files = action.edited_files.to_vec();
        let (directory, mut tracked_fs) = (&self.job.directory, TrackedFs::default());
        // A script may have only a shebang, and a nested checkout is another project.
        files.retain(|file| {
            file.starts_with(directory)
                && (file.extension().is_none() || is_supported(context, file))
                && tracked_fs.find_checkout(file).is_none_or(|checkout| checkout == *directory)
        });
        self.job.state.send_if_modified(|state| {
            files.retain(|file| {
                if state.edited_files.len() >= MAX_CHANGED_FILES {
                    state.edited_files.pop_first();
                }
                let fingerprint = FileFingerprint::of(file);
                state.edited_files.insert(file.clone(), fingerprint) != Some(fingerprint)
            });
            false
        });
        files
    }

    fn restart(
        &mut self,
        context: &RequestContext,
        changed_files: Vec<PathBuf>,
        action: &AgentAction,
    ) {
        self.job.state.send_modify(|state| {
            let (window, result) = (&mut state.window, Arc::make_mut(&mut state.result));
            if window.prior_state == PriorState::Checked && window.files.is_empty() {
                window.started_at = self.synced_at.min(action.time);
            }
            let remaining_capacity = MAX_CHANGED_FILES.saturating_sub(window.files.len());
            for file in changed_files.into_iter().take(remaining_capacity) {
                let command_started_at = window.files.entry(file).or_default();
                *command_started_at = command_started_at.or(action.command_started_at);
            }
            result.errors.retain(|error| !window.files.contains_key(&error.diagnostic.span.path));
            result.errors.iter_mut().for_each(|error| error.is_outdated = true);
            (result.is_exhaustive, state.is_done) = (false, false);
        });
        let mut context = context.fork(tokio::time::Instant::now() + CHECK_TIMEOUT);
        Arc::make_mut(&mut context.project.routing).root = self.job.directory.clone();
        (self.settings, self.is_pending) = (context.project.settings.clone(), true);
        self.task = JoinSet::new();
        self.task.spawn(self.job.clone().run(context));
    }
}

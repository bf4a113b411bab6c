//! One run of a project's background check, and the state that it publishes.

use super::{
    attribution::{ChangeWindow, PriorState, TrackedError},
    base::BaseCommits,
    state_file::compute_keys,
};
use crate::{
    blocking::run_blocking,
    diagnostics::{
        changes::ChangeTracker,
        check::{CheckOutcome, CheckPlan, NewDiagnosticsCheck, record_baselines, run_check},
    },
    instance::Overlay,
    request::RequestContext,
    routing::LaunchConfig,
    watch::{Change, ChangeBatch, ChangeKind, DirectoryKind, Subscription},
};
use lspd_api::{Diagnostic, Severity, State, limits::MAX_FILES_PER_CHECK};
use lspd_base::{
    Result,
    fs::{FileFingerprint, fingerprint::Timestamp},
    paths::find_packages_dir,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::watch;

pub const MAX_CHANGED_FILES: usize = 1000;

#[derive(Clone)]
pub struct CheckJob {
    pub directory: PathBuf,
    pub bases: BaseCommits,
    pub tracker: Arc<ChangeTracker>,
    pub state: watch::Sender<CheckState>,
}

pub struct CheckState {
    /// Set before the first check starts.
    pub subscription: Option<Arc<Subscription>>,
    servers: Vec<Arc<LaunchConfig>>,
    /// The changes since the last completed check.
    pub window: ChangeWindow,
    /// The files that the session's edit tools have written, as they were afterwards.
    pub edited_files: BTreeMap<PathBuf, Option<FileFingerprint>>,
    /// By error key. An entry outlives the rerun during which `result` lacks its error.
    causes: HashMap<u64, Arc<ChangeWindow>>,
    pub result: Arc<CheckResult>,
    pub is_done: bool,
}

#[derive(Clone, Default)]
pub struct CheckResult {
    pub errors: Vec<TrackedError>,
    /// Why `errors` may be incomplete.
    pub incomplete_reasons: Vec<String>,
    /// Problems that the user must fix, such as a missing server for an edited file.
    pub setup_problems: BTreeSet<String>,
    /// An error that is not in `errors` has been fixed.
    pub is_exhaustive: bool,
}

impl CheckState {
    pub fn new(window: ChangeWindow) -> Self {
        Self {
            subscription: None,
            servers: Vec::new(),
            window,
            edited_files: BTreeMap::new(),
            causes: HashMap::new(),
            result: Arc::default(),
            is_done: false,
        }
    }

    /// Whether `change` can alter the result.
    pub fn is_relevant(&self, context: &RequestContext, path: &Path, change: &Change) -> bool {
        change.in_packages
            || path.ends_with(".gitignore")
            || is_supported(context, path)
            || !change.is_dir
                && self.servers.iter().any(|launch| {
                    launch.is_input(path)
                        || launch.spec.embeds_files && change.kind != ChangeKind::Changed
                })
    }

    /// Adds the errors among `items`, while the check goes on.
    fn add_errors(&mut self, context: &RequestContext, items: Vec<Diagnostic>) {
        let (known, mut found) =
            (self.result.clone(), BTreeSet::from_iter(items.into_iter().filter(is_error)));
        found.extend(
            known.errors.iter().filter(|it| !it.is_outdated).map(|it| it.diagnostic.clone()),
        );
        let errors = known.errors.iter().map(|it| &it.diagnostic).chain(&found);
        self.set_errors(context, errors.cloned().collect(), &BTreeSet::new());
        for error in &mut Arc::make_mut(&mut self.result).errors {
            error.is_outdated = !found.contains(&error.diagnostic);
        }
    }

    /// `inherited` are those of `errors` that a merged commit has too. Returns false if files have
    /// changed that no request has accounted for yet. The servers may have read them, so the causes
    /// of new errors are then provisional.
    fn set_errors(
        &mut self,
        context: &RequestContext,
        mut errors: Vec<Diagnostic>,
        inherited: &BTreeSet<Diagnostic>,
    ) -> bool {
        errors.sort();
        errors.dedup();
        let list_sources = |batch: &ChangeBatch| -> Vec<_> {
            let sources = batch.changes.iter().filter(|(path, change)| {
                !change.in_packages && self.is_relevant(context, path, change)
            });
            sources
                .take(MAX_CHANGED_FILES)
                .map(|(path, _)| (path.clone(), Some(Timestamp::MIN)))
                .collect()
        };
        let later_changes =
            self.subscription.as_ref().map(|it| it.peek(list_sources)).unwrap_or_default();
        let (is_current, mut window) = (later_changes.is_empty(), self.window.clone());
        window.files.extend(later_changes);
        let (window, keys) = (Arc::new(window), compute_keys(&errors));
        let tracked = errors.into_iter().zip(keys).map(|(diagnostic, key)| TrackedError {
            key,
            cause: self.causes.get(&key).unwrap_or(&window).clone(),
            is_inherited: inherited.contains(&diagnostic),
            is_outdated: false,
            diagnostic,
        });
        Arc::make_mut(&mut self.result).errors = tracked.collect();
        if is_current {
            self.causes.extend(self.result.errors.iter().map(|it| (it.key, it.cause.clone())));
        }
        is_current
    }
}

impl CheckJob {
    pub async fn run(self, mut context: RequestContext) {
        let is_first = self.state.borrow().subscription.is_none();
        if is_first {
            let watchers = &context.project.workspaces.watchers;
            let scope = watchers.watch(&self.directory, DirectoryKind::Source).await;
            self.state.send_modify(|state| state.subscription = Some(scope.subscribe(|_, _| true)));
        }
        // After the subscription, which then has every change that a shared checkout lacks.
        context.share_servers().await;
        let changed_files = Vec::from_iter(self.state.borrow().window.files.keys().cloned());
        let changed_files = filter_existing_files(changed_files).await;
        // Planning notes about unedited files are not reported, so they go to a separate coverage.
        let unreported = context.fork(context.deadline.expires_at);
        let launch_errors = list_setup_problems(&unreported, &changed_files).await;
        self.publish(|result| result.setup_problems.extend(launch_errors));
        let errors = self.collect_errors(&context, &unreported).await;
        let errors =
            errors.inspect_err(|error| context.coverage.mark_incomplete(error.to_string()));
        let survey = context.fork(context.deadline.expires_at);
        let plan = match is_first {
            true => self.plan_project(&survey).await,
            false => None,
        };
        let (errors, inherited) = errors.unwrap_or_default();
        self.state.send_modify(|state| {
            let is_current = state.set_errors(&context, errors, &inherited);
            let (result, coverage) = (Arc::make_mut(&mut state.result), &context.coverage);
            result.is_exhaustive = coverage.get_state() != State::Unavailable;
            let notes = match coverage.get_state() {
                State::Fresh => Vec::new(),
                _ => context.paths.map_texts_to_worktree(coverage.get_messages()),
            };
            result.incomplete_reasons =
                notes.iter().map(|reason| format!("there may be more errors: {reason}")).collect();
            if self.bases.primary.is_none() && !result.errors.is_empty() {
                let problem = "with no commit to compare with, every error counts as new";
                result.setup_problems.insert(problem.into());
            }
            if result.is_exhaustive {
                let keys: BTreeSet<_> = result.errors.iter().map(|error| error.key).collect();
                state.causes.retain(|key, _| keys.contains(key));
            }
            if result.is_exhaustive && is_current {
                state.window.files.clear();
                state.window.prior_state = PriorState::Checked;
            }
            state.is_done = true;
        });
        // Until the first edit replaces this task, it starts the servers and records their baselines.
        if let Some((plan, base)) = plan.zip(self.bases.primary.as_deref()) {
            let record = record_baselines(&survey, &self.tracker, &plan, Some(base));
            survey.run_while_uncontended(record).await;
        }
    }

    /// Also reports the files that no server can check.
    async fn plan_project(&self, context: &RequestContext) -> Option<CheckPlan> {
        let plan = CheckPlan::new(
            context,
            vec![context.project.get_root().to_owned()],
            Some(MAX_FILES_PER_CHECK),
        )
        .await
        .ok()?;
        if context.coverage.get_state() != State::Fresh {
            let notes = context.coverage.get_notes();
            let causes = notes.iter().filter_map(|note| note.skip_reason.as_deref());
            self.publish(|result| {
                result
                    .setup_problems
                    .extend(causes.map(|cause| format_setup_problem(context, cause)))
            });
        }
        Some(plan)
    }

    /// The edited files that a check of the directory would leave out, and that no commit has.
    async fn list_unlisted_edits(&self, context: &RequestContext) -> Result<Vec<PathBuf>> {
        let mut files = Vec::from_iter(self.state.borrow().edited_files.keys().cloned());
        files.retain(|file| find_packages_dir(file).is_none());
        if self.bases.primary.is_some() && !files.is_empty() {
            let inventory = context.project.list_files(&self.directory).await?;
            files.retain(|file| inventory.files.binary_search(file).is_err());
        }
        Ok(filter_existing_files(files).await)
    }

    /// The errors that the primary base lacks, and those of them that an upstream has. The notes of
    /// planning go to `unreported`.
    async fn collect_errors(
        &self,
        context: &RequestContext,
        unreported: &RequestContext,
    ) -> Result<(Vec<Diagnostic>, BTreeSet<Diagnostic>)> {
        let unlisted = self.list_unlisted_edits(unreported).await?;
        let paths = unlisted
            .iter()
            .chain([&self.directory])
            .map(|it| context.paths.map_to_shared(it))
            .collect();
        let (max_files, overlay) = (Some(MAX_FILES_PER_CHECK), &Overlay::EMPTY);
        let mut plan = match self.bases.primary {
            Some(_) => CheckPlan::for_changes(unreported, paths).await?,
            None => CheckPlan::new(unreported, paths, max_files).await?,
        };
        // They are reported once, as setup problems.
        plan.unavailable.clear();
        let servers = plan.batches.iter().map(|batch| batch.launch.clone()).collect();
        self.state.send_modify(|state| state.servers = servers);
        let list_errors = |outcome: CheckOutcome| -> Vec<_> {
            let is_unlisted =
                |it: &Diagnostic| unlisted.contains(&context.paths.map_to_worktree(&it.span.path));
            let errors = outcome
                .items
                .into_iter()
                .chain(outcome.preexisting.into_iter().filter(is_unlisted));
            context.paths.map_texts_to_worktree(errors.filter(is_error).collect())
        };
        let Some(primary) = self.bases.primary.as_deref() else {
            return Ok((list_errors(run_check(context, &plan, overlay).await?), BTreeSet::new()));
        };
        let report_early = &|items: &[Diagnostic]| {
            // An error may yet turn out to be an upstream's.
            if self.bases.upstreams.is_empty() && items.iter().any(is_error) {
                let items = context.paths.map_texts_to_worktree(items.to_vec());
                self.state.send_modify(|state| state.add_errors(context, items))
            }
        };
        let (tracker, plan, revision) = (&*self.tracker, &plan, Some(primary));
        let check = NewDiagnosticsCheck {
            context,
            tracker,
            plan,
            revision,
            overlay,
            max_files,
            report_early,
        };
        let errors = list_errors(check.run().await?);
        let mut inherited = BTreeSet::new();
        for upstream in &self.bases.upstreams {
            if inherited.len() == errors.len() {
                break;
            }
            let outcome = NewDiagnosticsCheck { revision: Some(upstream), ..check }.run().await?;
            let new = BTreeSet::from_iter(list_errors(outcome));
            inherited.extend(errors.iter().filter(|error| !new.contains(error)).cloned());
        }
        Ok((errors, inherited))
    }

    fn publish(&self, update: impl FnOnce(&mut CheckResult)) {
        self.state.send_modify(|state| update(Arc::make_mut(&mut state.result)));
    }
}

/// Whether any server has `path` as a source or a project file.
pub fn is_supported(context: &RequestContext, path: &Path) -> bool {
    let servers = &context.project.settings.config.servers;
    servers.iter().any(|spec| spec.get_language(path).is_some() || spec.project_files.matches(path))
}

fn is_error(item: &Diagnostic) -> bool {
    item.severity == Severity::Error
}

async fn filter_existing_files(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    match paths.is_empty() {
        true => paths,
        false => {
            run_blocking(move || paths.into_iter().filter(|path| path.is_file()).collect()).await
        }
    }
}

/// Why the servers of `files` cannot start.
async fn list_setup_problems(context: &RequestContext, files: &[PathBuf]) -> Vec<String> {
    let mut routes = Vec::new();
    for file in files {
        routes.extend(context.project.route_file(&context.paths.map_to_shared(file)).await.ok());
    }
    let required = routes
        .iter()
        .flat_map(|route| route.get_checkers())
        .filter(|candidate| !candidate.spec.auxiliary);
    let launch_errors =
        required.filter_map(|candidate| Some(candidate.launch.as_ref().err()?.get_message()));
    launch_errors
        .chain(routes.iter().flat_map(|route| route.list_skipped_checkers()))
        .map(|reason| format_setup_problem(context, reason))
        .collect()
}

fn format_setup_problem(context: &RequestContext, reason: &str) -> String {
    let reason = context.paths.map_texts_to_worktree(reason.to_owned());
    format!("some files are not checked, which the user should know: {reason}")
}

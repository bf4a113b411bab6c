//! `begin_session` and `news`: the errors that an agent has introduced since its session began,
//! each reported once.

mod attribution;
mod background_check;
mod base;
mod check_job;
mod edit_log;
mod report;
mod state_file;

pub use edit_log::EditLog;

use crate::{
    blocking::run_blocking, diagnostics::changes::ChangeTracker, git::Repository,
    request::RequestContext,
};
use attribution::PriorState;
use background_check::{AgentAction, BackgroundCheck};
use base::{BaseCommits, find_base_commits, read_merge_head, read_start_entry};
use edit_log::{AgentId, ProjectMembership};
use futures_util::future::join_all;
use lspd_api::{NewDiagnostics, NewDiagnosticsAnswer, SessionBase};
use lspd_base::{
    Error, Result,
    fs::{
        FileDependencies, TrackedFs,
        fingerprint::{self, SECOND, Timestamp},
    },
    git,
    hash::stable_hash,
    paths,
};
use lspd_config::executables::get_tool_search_path;
use state_file::{Listener, ProjectRecord, SessionRecord};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};
use tokio::sync::{Mutex, MutexGuard};

const MAX_PROJECTS: usize = 8;
const MAX_EDITED_FILES: usize = 256;
/// The time that may pass between the end of a command and its hook's request.
const MAX_HOOK_DELAY_SECONDS: f64 = 5.0;

#[derive(Default)]
pub struct AgentSession {
    record: SessionRecord,
    projects: BTreeMap<PathBuf, TrackedProject>,
}

struct TrackedProject {
    check: BackgroundCheck,
    /// While they are unchanged, so is `HEAD`. `None` outside a git repository.
    head_files: Option<FileDependencies>,
    _membership: ProjectMembership,
}

/// One request of an agent or a subagent.
pub struct AgentRequest<'a> {
    session: &'a Mutex<AgentSession>,
    name: &'a str,
    agent: AgentId,
    tracker: &'a Arc<ChangeTracker>,
    edit_log: &'a EditLog,
}

impl<'a> AgentRequest<'a> {
    pub fn new(
        session: &'a Mutex<AgentSession>,
        name: &'a str,
        listener: &Option<String>,
        tracker: &'a Arc<ChangeTracker>,
        edit_log: &'a EditLog,
    ) -> Self {
        let agent =
            AgentId { session: stable_hash(&name), listener: listener.as_ref().map(stable_hash) };
        Self { session, name, agent, tracker, edit_log }
    }

    /// With `continues`, the base commits are kept, and open errors are reported again.
    pub async fn begin_session(
        &self,
        context: &RequestContext,
        continues: bool,
    ) -> Result<SessionBase> {
        let action =
            AgentAction { time: Instant::now(), edited_files: &[], command_started_at: None };
        let session = &mut *self.lock_session().await;
        match self.agent.listener {
            Some(_) => session.record.get_listener(self.agent.listener).clear_reports(),
            None if continues => {
                session.record.listeners.iter_mut().for_each(Listener::clear_reports)
            }
            None => {
                session.record.listeners.clear();
                session.record.commits.clear();
                session.record.started_at = Some(fingerprint::now());
            }
        }
        session.remove_unused_projects();
        let project = self.add_project(session, context, context.project.get_root(), true).await;
        let prior_state = if continues { PriorState::Unknown } else { PriorState::BeforeSession };
        let directories = self.update_checks(session, context, prior_state, &action).await;
        session.record.save();
        SessionRecord::remove_expired();
        let projects = session.projects.iter_mut().filter(|(it, _)| directories.contains(*it));
        join_all(projects.map(|(_, project)| project.check.wait_until_watching(context))).await;
        Ok(SessionBase {
            base: project?.and_then(|directory| session.record.bases[&directory].clone()),
        })
    }

    /// The errors that the listener has not received yet. An error in `context` becomes a note.
    pub async fn report_errors(
        &self,
        context: Result<RequestContext>,
        request: &NewDiagnostics,
    ) -> NewDiagnosticsAnswer {
        let context = match &context {
            Ok(context) => context,
            Err(_) if request.ends_turn => return NewDiagnosticsAnswer::default(),
            Err(error) => {
                let record = &mut self.lock_session().await.record;
                let listener = record.get_listener(self.agent.listener);
                let notes =
                    listener.take_unreported_notes([format!("nothing is checked: {error}")]);
                if !notes.is_empty() {
                    record.save();
                }
                return NewDiagnosticsAnswer { notes, finished: true, ..Default::default() };
            }
        };
        let edited = request.edited.iter().take(MAX_EDITED_FILES);
        let edited_files =
            &Vec::from_iter(edited.filter_map(|it| context.paths.resolve_path(it).ok()));
        let action = AgentAction {
            time: Instant::now(),
            edited_files,
            command_started_at: get_command_start(request),
        };
        // Before any wait, because another session's check may be about to see these edits.
        edited_files
            .iter()
            .for_each(|file| self.edit_log.record_edit(file, self.agent, action.time));

        let mut session = self.lock_session().await;
        let mut saved_record = session.record.clone();
        let mut notes = context.coverage.get_messages();
        session.remove_unused_projects();
        let parents = BTreeSet::from_iter(edited_files.iter().filter_map(|file| file.parent()));
        let parents = parents.into_iter().map(|directory| (directory, false));
        for (directory, allows_non_git) in
            Vec::from_iter([(context.project.get_root(), true)].into_iter().chain(parents))
        {
            let project = self.add_project(&mut session, context, directory, allows_non_git).await;
            notes.extend(project.err().map(|error| error.to_string()));
        }
        let directories =
            self.update_checks(&mut session, context, PriorState::Unknown, &action).await;
        let waits: Vec<_> =
            (directories.iter().map(|directory| &session.projects[directory].check))
                .filter(|check| {
                    if request.ends_turn { check.is_checking_changes() } else { check.is_pending }
                })
                .map(|check| check.wait_until_done(context))
                .collect();
        let mut finished = true;
        if !waits.is_empty() {
            if session.record != saved_record {
                session.record.save();
            }
            // The session's other agents are served in the meantime.
            drop(session);
            finished = join_all(waits).await.into_iter().all(|is_done| is_done);
            session = self.lock_session().await;
            saved_record = session.record.clone();
            let projects = session.projects.iter_mut().filter(|(it, _)| directories.contains(*it));
            projects.for_each(|(_, project)| project.check.is_pending = false);
        }

        let answer = self.build_answer(&mut session, context, request, notes, finished);
        if session.list_checks(&directories).all(|(_, check)| check.get_result().is_exhaustive) {
            edited_files.iter().for_each(|file| self.edit_log.mark_attributed(file, self.agent));
        }
        if session.record != saved_record {
            session.record.save();
        }
        answer
    }

    async fn lock_session(&self) -> MutexGuard<'a, AgentSession> {
        let mut session = self.session.lock().await;
        if !session.record.is_loaded() {
            let name = self.name.to_owned();
            session.record = run_blocking(move || SessionRecord::load(&name)).await;
        }
        session
    }

    /// Adds the project that contains `directory` to the listener's, and returns it. With
    /// `allows_non_git`, a directory outside any checkout can be the session's first project.
    async fn add_project(
        &self,
        session: &mut AgentSession,
        context: &RequestContext,
        directory: &Path,
        allows_non_git: bool,
    ) -> Result<Option<PathBuf>> {
        let record = &mut session.record;
        let fallback = || match record.bases.is_empty() {
            true => allows_non_git.then(|| directory.to_owned()),
            false => record.bases.keys().find(|project| directory.starts_with(project)).cloned(),
        };
        let project = TrackedFs::default().find_checkout(directory).or_else(fallback);
        let Some(project) = project.filter(|project| !paths::is_shared_directory(project)) else {
            return Ok(None);
        };
        let projects = &record.get_listener(self.agent.listener).projects;
        if projects.len() >= MAX_PROJECTS && !projects.contains(&project) {
            let project = context.paths.display_path(&project);
            let message = format!(
                "{project} is not checked: a session is limited to {MAX_PROJECTS} projects"
            );
            return Err(Error::Unavailable(message));
        }
        if !record.bases.contains_key(&project) {
            let mut start = ProjectRecord::default();
            if let Some(repository) = open_repository(context, &project) {
                start.head = repository.resolve_revision("HEAD").await?;
                if start.head.is_some()
                    && let Some(entry) = read_start_entry(&repository, record.started_at).await?
                {
                    start.reflog_position = Some(entry.key);
                    start.head = Some(entry.commit);
                }
            }
            record.bases.insert(project.clone(), start.head.clone());
            record.projects.insert(project.clone(), start);
        }
        record.get_listener(self.agent.listener).projects.insert(project.clone());
        Ok(Some(project))
    }

    /// Starts or restarts the checks of the listener's projects, and returns those projects.
    /// `prior_state` applies to a project that was not tracked.
    async fn update_checks(
        &self,
        session: &mut AgentSession,
        context: &RequestContext,
        prior_state: PriorState,
        action: &AgentAction<'_>,
    ) -> BTreeSet<PathBuf> {
        let AgentSession { record, projects } = session;
        let directories = record.get_listener(self.agent.listener).projects.clone();
        for directory in &directories {
            let head_files = projects.get(directory).map(|project| &project.head_files);
            let mut new_head_files = None;
            if head_files.is_none_or(|files| files.as_ref().is_some_and(|it| !it.is_current()))
                && let Some(repository) = open_repository(context, directory)
            {
                new_head_files = Some(repository.get_head_dependencies());
                if let Err(error) = follow_head(&repository, record).await {
                    tracing::warn!("failed to update the base of {}: {error}", directory.display());
                }
            }
            let mut bases = get_base_commits(record, directory);
            bases.upstreams.extend(read_merge_head(directory));
            match projects.get_mut(directory) {
                Some(project) => {
                    project.check.apply_pending_changes(context, bases, action).await;
                    project.head_files = new_head_files.or(project.head_files.take());
                }
                None => {
                    let check = BackgroundCheck::new(
                        context,
                        self.tracker,
                        directory,
                        bases,
                        prior_state,
                        action,
                    );
                    let _membership = self.edit_log.join_project(directory, self.agent.session);
                    let project = TrackedProject { check, head_files: new_head_files, _membership };
                    projects.insert(directory.clone(), project);
                }
            }
        }
        directories
    }
}

impl AgentSession {
    fn remove_unused_projects(&mut self) {
        self.record.remove_unused_projects();
        self.projects.retain(|directory, _| self.record.bases.contains_key(directory));
    }

    fn list_checks(
        &self,
        directories: &BTreeSet<PathBuf>,
    ) -> impl Iterator<Item = (&PathBuf, &BackgroundCheck)> {
        let projects =
            self.projects.iter().filter(|(directory, _)| directories.contains(*directory));
        projects.map(|(directory, project)| (directory, &project.check))
    }
}

fn open_repository(context: &RequestContext, checkout: &Path) -> Option<Repository> {
    let project = &context.project;
    Repository::open(
        checkout,
        get_tool_search_path(&project.settings.trust, checkout, &project.routing.env),
    )
}

fn get_base_commits(record: &SessionRecord, directory: &Path) -> BaseCommits {
    let upstreams = record.projects.get(directory).map(|project| project.upstreams.clone());
    BaseCommits {
        primary: record.bases.get(directory).cloned().flatten(),
        upstreams: upstreams.unwrap_or_default(),
    }
}

/// Updates the base commits in `record` if `HEAD` has moved.
async fn follow_head(repository: &Repository, record: &mut SessionRecord) -> Result<()> {
    let (directory, head) = (&repository.checkout, repository.resolve_revision("HEAD").await?);
    let current = get_base_commits(record, directory);
    let project = record.projects.entry(directory.clone()).or_default();
    let Some(head) = head.filter(|head| project.head.as_ref() != Some(head)) else { return Ok(()) };
    let git_directory = git::get_repository_dir(directory);
    let (position, commits) =
        (&mut project.reflog_position, record.commits.entry(git_directory).or_default());
    let bases = find_base_commits(repository, &head, position, commits, current).await?;
    (project.head, project.upstreams) = (Some(head), bases.upstreams);
    record.bases.insert(directory.clone(), bases.primary);
    Ok(())
}

fn get_command_start(request: &NewDiagnostics) -> Option<Timestamp> {
    let seconds = request.command_seconds.unwrap_or(f64::INFINITY) + MAX_HOOK_DELAY_SECONDS;
    let start = fingerprint::now().saturating_sub((seconds * SECOND as f64) as Timestamp);
    (request.edited.is_empty() && !request.ends_turn).then_some(start)
}

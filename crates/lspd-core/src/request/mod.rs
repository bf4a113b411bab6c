//! The parts of one request: its deadline, paths, coverage, and access to files and servers.

mod coverage;
mod deadline;
mod paths;
mod progress;
mod project_access;
mod server_access;

pub use coverage::{Coverage, UnsupportedFiles};
pub use deadline::Deadline;
pub use paths::{HasLocations, PathMapper};
pub use progress::ProgressTracker;
pub use project_access::ProjectAccess;
pub use server_access::ServerAccess;

use crate::worktrees::find_worktree;
use lspd_api::Answer;
use lspd_base::{Error, Result};
use std::sync::Arc;
use tokio::time::{Instant, timeout_at};

pub struct RequestContext {
    pub deadline: Deadline,
    pub paths: Arc<PathMapper>,
    pub coverage: Arc<Coverage>,
    pub project: ProjectAccess,
    pub servers: ServerAccess,
    /// The maximum number of items in the answer.
    pub limit: usize,
}

impl RequestContext {
    /// A context for side work of the same caller. It has its own coverage, and uses the default
    /// servers.
    pub fn fork(&self, expires_at: Instant) -> Self {
        let (deadline, coverage) =
            (self.deadline.with_expiry(expires_at), Arc::<Coverage>::default());
        let mut project =
            ProjectAccess { deadline, coverage: coverage.clone(), ..self.project.clone() };
        Arc::make_mut(&mut project.routing).requested_servers.clear();
        let servers = ServerAccess { deadline, coverage: coverage.clone(), ..self.servers.clone() };
        Self { deadline, paths: self.paths.clone(), coverage, project, servers, limit: self.limit }
    }

    /// Moves a request in a linked worktree to a shared checkout, where that gives the same answers.
    /// Returns a note on how the worktree is served.
    pub async fn share_servers(&mut self) -> Option<String> {
        let ProjectAccess { settings, routing, .. } = &self.project;
        let (worktree, common_git_dir) = find_worktree(&routing.root)?;
        let lease = self.servers.worktrees.lease(worktree, common_git_dir, settings, routing);
        let lease = timeout_at(self.deadline.after_fraction(0.75), Box::pin(lease)).await;
        let lease = match lease.unwrap_or_else(|_| Err("the shared ones were busy".into())) {
            Ok(lease) => Arc::new(lease),
            Err(reason) => return Some(format!("this worktree has its own servers: {reason}")),
        };
        let routing = Arc::make_mut(&mut self.project.routing);
        (routing.root, routing.env) =
            (lease.map_to_shared(&routing.root), Arc::new(lease.get_environment()));
        self.paths = Arc::new(self.paths.with_lease(lease.clone()));
        Some(lease.describe())
    }

    /// Copies the latest writes to the shared checkout, if the request uses one.
    pub async fn synchronize(&self) -> Result<()> {
        match &self.paths.lease {
            Some(lease) => lease.synchronize().await,
            None => Ok(()),
        }
    }

    /// Runs optional `work` until another worktree needs the shared checkout.
    pub async fn run_while_uncontended(&self, work: impl Future<Output = ()>) {
        match &self.paths.lease {
            Some(lease) => {
                tokio::select! { () = work => {}, () = lease.wait_for_competitor() => {} }
            }
            None => work.await,
        }
    }

    pub fn build_answer<T: HasLocations>(&self, result: Result<Vec<T>>) -> Result<Answer<T>> {
        self.build_answer_with_limit(self.limit, result)
    }

    /// Converts paths to the caller's form, also in an error.
    pub fn build_answer_with_limit<T: HasLocations>(
        &self,
        limit: usize,
        result: Result<Vec<T>>,
    ) -> Result<Answer<T>> {
        let mut answer = self.coverage.build_answer(limit, result).map_err(|mut error| {
            if let Error::Ambiguous { candidates, .. } = &mut error {
                candidates.truncate(self.limit);
                self.paths.map_to_client(candidates);
            }
            error
        })?;
        self.paths.map_to_client(&mut answer.items);
        answer.unbound.unresolved.truncate(self.limit);
        self.paths.map_to_client(std::slice::from_mut(&mut answer.unbound));
        answer
            .servers
            .iter_mut()
            .for_each(|server| server.root = self.paths.to_client_path(&server.root));
        answer.servers.sort_by(|a, b| (&a.root, &a.id).cmp(&(&b.root, &b.id)));
        Ok(answer)
    }
}

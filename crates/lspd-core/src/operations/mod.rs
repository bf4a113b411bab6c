//! One handler per method, shared by every client interface.

mod admin;
mod call_owners;
mod callees;
mod callers;
mod check;
mod context;
mod doctor;
mod edit;
mod hierarchy;
mod hover;
mod impact;
mod implementations;
mod locations;
mod outline;
mod raw;
mod references;
mod session;
mod show;
mod symbols;
mod warm;

use crate::{
    engine::Engine,
    request::{
        Coverage, Deadline, PathMapper, ProgressTracker, ProjectAccess, RequestContext,
        ServerAccess,
    },
    routing::RoutingContext,
    session::SessionState,
    worktrees::{CheckoutLease, find_worktree},
};
use lspd_api::{DEFAULT_LIMIT, Environment, Options, Request};
use lspd_base::{Error, Result};
use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

pub trait Operation: Request {
    fn run(
        self,
        operation: OperationContext,
    ) -> impl Future<Output = Result<Self::Response>> + Send;
}

/// Runs `request`. No text of its response or error names a shared checkout.
pub async fn run_operation<R: Operation>(
    request: R,
    operation: OperationContext,
) -> Result<R::Response> {
    let lease = operation.checkout_lease.clone();
    let result = request.run(operation).await;
    let Some(lease) = lease.0.get() else { return result };
    match result {
        Ok(response) => Ok(lease.map_texts_to_worktree(response)),
        Err(error @ Error::Ambiguous { .. }) => Err(error),
        Err(error) => Err(Error::Input(lease.map_texts_to_worktree(error.to_string()))),
    }
}

/// The shared checkout that a request uses, once it has one.
#[derive(Clone, Default)]
pub struct CheckoutLeaseCell(Arc<OnceLock<Arc<CheckoutLease>>>);

/// What the socket knows about a request besides its params.
pub struct OperationContext {
    pub engine: Arc<Engine>,
    pub cwd: Option<PathBuf>,
    pub env: Arc<Environment>,
    pub progress: Arc<ProgressTracker>,
    pub session_name: Option<String>,
    pub session: Arc<SessionState>,
    pub checkout_lease: CheckoutLeaseCell,
}

impl OperationContext {
    async fn begin_request(&self, options: &Options) -> Result<RequestContext> {
        Ok(self.begin_explained_request(options).await?.0)
    }

    /// Runs a read-only `handle` that often needs no server. In a linked worktree it then neither
    /// waits for a shared checkout nor copies files to one.
    async fn run_syntax_first<T, F: Future<Output = Result<T>>>(
        &self,
        options: &Options,
        handle: impl Fn(RequestContext) -> F,
    ) -> Result<T> {
        let mut context = self.begin_unshared_request(options).await?;
        let needs_server = Arc::<OnceLock<()>>::default();
        context.servers.needs_server =
            find_worktree(&context.paths.root).map(|_| needs_server.clone());
        let result = handle(context).await;
        match needs_server.get() {
            None => result,
            Some(()) => handle(self.begin_request(options).await?).await,
        }
    }

    /// Also returns a note on how a linked worktree is served.
    async fn begin_explained_request(
        &self,
        options: &Options,
    ) -> Result<(RequestContext, Option<String>)> {
        let mut context = self.begin_unshared_request(options).await?;
        let explanation = context.share_servers().await;
        context.paths.lease.iter().for_each(|lease| _ = self.checkout_lease.0.set(lease.clone()));
        Ok((context, explanation))
    }

    /// For a request that uses the caller's own directory, even in a linked worktree.
    async fn begin_unshared_request(&self, options: &Options) -> Result<RequestContext> {
        crate::watch::expire_package_scans();
        let (engine, deadline) = (&self.engine, Deadline::from_timeout(options.timeout)?);
        let settings = engine.settings.get().await?;
        let paths = Arc::new(PathMapper::new(self.cwd.clone(), options.root.as_deref())?);
        let coverage = Arc::<Coverage>::default();
        settings.get_error_note().into_iter().for_each(|note| coverage.add_note(note));
        let routing = RoutingContext {
            root: paths.root.clone(),
            env: self.env.clone(),
            requested_servers: options.server.clone(),
        };
        let project = ProjectAccess {
            router: engine.router.clone(),
            workspaces: engine.workspaces.clone(),
            settings: settings.clone(),
            routing: Arc::new(routing),
            deadline,
            coverage: coverage.clone(),
        };
        let servers = ServerAccess {
            pool: engine.pool.clone(),
            worktrees: engine.worktrees.clone(),
            settings_cache: engine.settings.clone(),
            settings,
            deadline,
            coverage: coverage.clone(),
            progress: self.progress.clone(),
            restarts_servers: true,
            needs_server: None,
        };

        Ok(RequestContext {
            deadline,
            paths,
            coverage,
            project,
            servers,
            limit: options.limit.unwrap_or(DEFAULT_LIMIT),
        })
    }
}

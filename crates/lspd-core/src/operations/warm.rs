//! `warm`: starts the servers for a directory, and runs a first check in the background.

use super::Operation;
use crate::{
    diagnostics::check::{CheckPlan, record_baselines},
    operations::OperationContext,
    request::ProgressTracker,
};
use futures_util::future::join_all;
use lspd_api::{Answer, ServerName, Warm, limits::MAX_FILES_PER_CHECK};
use lspd_base::Result;
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

const FIRST_CHECK_TIMEOUT: Duration = Duration::from_secs(15 * 60);

impl Operation for Warm {
    async fn run(self, operation: OperationContext) -> Result<Answer<ServerName>> {
        let context = operation.begin_request(&self.options).await?;
        let path = self.path.map_or(Ok(context.project.get_root().to_owned()), |path| {
            context.paths.resolve_existing_path(&path)
        })?;
        let Some(plan) = context
            .coverage
            .record_error(CheckPlan::new(&context, vec![path], Some(MAX_FILES_PER_CHECK)).await)?
        else {
            return context.build_answer(Ok(Vec::new()));
        };
        let starts = plan.batches.iter().map(|batch| {
            context.servers.with_server(&batch.launch, move |server| async move {
                server.start_and_wait_for_index(&batch.files[0]).await?;
                Ok(ServerName { id: server.id().to_owned(), root: server.launch.root.dir.clone() })
            })
        });
        let mut started: Vec<_> =
            join_all(starts.collect::<Vec<_>>()).await.into_iter().flatten().collect();
        started.iter_mut().for_each(|name| name.root = context.paths.to_client_path(&name.root));
        started.sort();
        // The first check fills the caches and, on a clean tree, gives `--new` its baseline.
        let mut background = context.fork(Instant::now() + FIRST_CHECK_TIMEOUT);
        (background.servers.progress, background.servers.restarts_servers) =
            (Arc::new(ProgressTracker::default()), false);
        tokio::spawn(async move {
            let record = record_baselines(&background, &operation.engine.changes, &plan, None);
            background.run_while_uncontended(record).await
        });
        context.build_answer(Ok(started))
    }
}

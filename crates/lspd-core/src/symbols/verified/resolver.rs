//! Sends requests about occurrences to the servers that own their files.

use super::{
    Occurrence,
    files::{SourceFile, SourceFiles},
    scan_inventory,
};
use crate::{
    instance::{Overlay, ServerGuard, ServerInstance},
    lsp::{
        LspRequest,
        protocol::{Definition, Implementation, LspLocation, References},
    },
    request::RequestContext,
    routing::LaunchConfig,
    symbols::{build_position_params, definitions::build_reference_params},
};
use futures_util::{
    FutureExt,
    future::{join_all, try_join_all},
};
use lspd_base::{Error, Result};
use lspd_config::catalog::Feature;
use parking_lot::Mutex;
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

const BATCH_FILE_COUNT: usize = 16;
const BATCH_FILE_COUNT_IF_SLOW: usize = 4;

#[derive(Clone, Copy)]
pub enum Query {
    Definition,
    References,
    Implementations,
}

pub type Responses = BTreeMap<Occurrence, Vec<Occurrence>>;

pub struct Resolver<'a> {
    /// Routes files, and records the servers that answered.
    context: &'a RequestContext,
    /// Has an earlier deadline, which leaves time for the answer. Its errors become reasons.
    fork: RequestContext,
    pub files: Arc<SourceFiles>,
    pub primary: Arc<LaunchConfig>,
}

/// The occurrences that one server owns.
pub struct Batch {
    pub launch: Arc<LaunchConfig>,
    pub occurrences: Vec<Occurrence>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        context: &'a RequestContext,
        files: Arc<SourceFiles>,
        primary: Arc<LaunchConfig>,
    ) -> Self {
        Self { context, fork: context.fork(context.deadline.after_fraction(0.8)), files, primary }
    }

    /// A resolver for `name` with the same deadline, and the files that contain it.
    pub async fn scan_other_name(&self, name: &str) -> (Self, Vec<Arc<SourceFile>>) {
        let (context, files) = (self.context, self.files.with_name(name));
        let scanned = scan_inventory(context, &files, None).await;
        let fork = context.fork(self.fork.deadline.expires_at);
        (Self { context, fork, files, primary: self.primary.clone() }, scanned)
    }

    pub fn has_timed_out(&self) -> bool {
        tokio::time::Instant::now() >= self.fork.deadline.expires_at
    }

    pub async fn parse_until_timeout(&self, occurrences: &[Occurrence]) -> Result<()> {
        let parse = self.files.parse(occurrences).map(Ok);
        self.fork.deadline.run("parsing", parse).await
    }

    /// Groups sorted `occurrences` by server. The second list says why the others have none.
    pub async fn group_by_server(
        &self,
        occurrences: &[Occurrence],
    ) -> (Vec<Batch>, Vec<(Occurrence, String)>) {
        let (mut batches, mut unsupported) = (Vec::<Batch>::new(), Vec::new());
        for in_file in occurrences.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file)) {
            match self.select_launch(&in_file[0]).await {
                Ok(launch) => match batches.iter_mut().find(|batch| batch.launch.key == launch.key)
                {
                    Some(batch) => batch.occurrences.extend_from_slice(in_file),
                    None => batches.push(Batch { launch, occurrences: in_file.to_vec() }),
                },
                Err(reason) => unsupported
                    .extend(in_file.iter().map(|occurrence| (occurrence.clone(), reason.clone()))),
            }
        }
        (batches, unsupported)
    }

    /// Prefers the server that found the target, so that `--server` applies to every root.
    async fn select_launch(&self, occurrence: &Occurrence) -> Result<Arc<LaunchConfig>, String> {
        let (file, project) = (&occurrence.file, &self.fork.project);
        let route = project.route_file(&file.path).await.map_err(|error| error.to_string())?;
        let same_server = route.candidates.iter().find(|candidate| {
            candidate.spec.id == self.primary.spec.id
                && candidate.applies
                && candidate.launch.is_ok()
        });
        let candidate = same_server.or(route.get_providers(Feature::Navigation, &[]).next());
        let candidate =
            candidate.filter(|candidate| !candidate.spec.auxiliary).ok_or_else(|| {
                let extension = file.path.extension().unwrap_or_default().display();
                format!("no language server resolves the code in `.{extension}` files")
            })?;
        candidate.launch.clone().map_err(|error| error.get_message().to_owned())
    }

    /// Sends `query` for each of the sorted `occurrences`. After an error, the responses that had
    /// arrived are returned with it.
    pub async fn request_all(
        &self,
        launch: &Arc<LaunchConfig>,
        query: Query,
        occurrences: &[Occurrence],
    ) -> (Responses, Result<()>) {
        let Some(first) = occurrences.first() else { return (Responses::new(), Ok(())) };
        let responses = Mutex::new(Responses::new());
        let (by_file, received): (Vec<_>, _) =
            (occurrences.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file)).collect(), &responses);
        let batch_size =
            if launch.spec.has_slow_open { BATCH_FILE_COUNT_IF_SLOW } else { BATCH_FILE_COUNT };
        let by_file = &by_file;
        let work = |server: Arc<ServerInstance>| async move {
            server.start_and_wait_for_index(&first.file.path).await?;
            for batch in by_file.chunks(batch_size) {
                // A preempted attempt has left its responses.
                let mut pending = batch.concat();
                pending.retain(|occurrence| !received.lock().contains_key(occurrence));
                let guard = &server.acquire(&Overlay::EMPTY).await?;
                // All are opened first, because each opening can invalidate the server's analysis.
                for in_file in batch {
                    guard.open(&in_file[0].file.path).await?;
                }
                for in_file in batch {
                    guard.wait_until_built(&in_file[0].file.path).await?;
                }
                let requests = pending.into_iter().map(|occurrence| async move {
                    let response = self.request(guard, query, &occurrence).await?;
                    received.lock().insert(occurrence, response);
                    Ok::<_, Error>(())
                });
                try_join_all(requests.collect::<Vec<_>>()).await?;
            }
            Ok(())
        };
        let result = self.fork.servers.with_server(launch, work).await;
        if result.is_ok() {
            self.context.coverage.record_server(launch, lspd_api::State::Fresh);
        }
        (responses.into_inner(), result)
    }

    async fn request(
        &self,
        guard: &ServerGuard,
        query: Query,
        occurrence: &Occurrence,
    ) -> Result<Vec<Occurrence>> {
        let params = build_position_params(guard, &occurrence.file.path, occurrence.offset).await?;
        // A search is not cached, because its result depends on which files are open.
        let response = match query {
            Query::Definition => guard.request_cached::<Definition>(&params).await,
            Query::References => guard.request::<References>(&build_reference_params(params)).await,
            Query::Implementations
                if guard.server.supports("implementationProvider", Implementation::METHOD) =>
            {
                guard.request::<Implementation>(&params).await
            }
            Query::Implementations => return Ok(Vec::new()),
        };
        let locations: Vec<LspLocation> = match response {
            // Servers reject positions outside their build, and positions that name no symbol.
            Err(Error::Rejected { .. }) => Vec::new(),
            response => response?.into(),
        };
        let located =
            locations.iter().map(|location| self.files.locate(&guard.server.codec, location));
        Ok(join_all(located.collect::<Vec<_>>()).await.into_iter().flatten().collect())
    }

    /// The launches that may resolve `occurrences` where `launch` does not: the target's server,
    /// and the same server with the build options that enable them.
    pub async fn list_fallbacks(
        &self,
        launch: &Arc<LaunchConfig>,
        occurrences: &[Occurrence],
    ) -> Vec<Arc<LaunchConfig>> {
        let mut paths: Vec<PathBuf> =
            occurrences.iter().map(|occurrence| occurrence.file.path.clone()).collect();
        paths.dedup();
        let server = self.fork.servers.pool.find_running(launch);
        let options = crate::blocking::run_blocking(move || {
            let server = server?;
            server.adapter.build_enabling_options(&server.launch, &paths)
        });
        let variant = options.await.map(|options| Arc::new(launch.with_option_overrides(options)));
        let is_nested = launch.key != self.primary.key && launch.spec.id == self.primary.spec.id;
        is_nested.then(|| self.primary.clone()).into_iter().chain(variant).collect()
    }
}

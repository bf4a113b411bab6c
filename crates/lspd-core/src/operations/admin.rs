//! The operations that list, inspect, restart and stop servers.

use super::Operation;
use crate::{
    blocking::run_blocking,
    engine::Engine,
    operations::OperationContext,
    pool::{self, Slot},
    request::RequestContext,
    routing::{Candidate, LaunchError, RouteResolver},
};
use futures_util::future::join_all;
use lspd_api::{
    Answer, Catalog, CatalogEntry, Logs, Options, Reload, Restart, RoutedServer, Routing,
    ServerName, ServerOutput, Servers, Stop, Stopped, Which,
};
use lspd_base::{Error, Result, dirs};
use std::collections::BTreeSet;

impl Engine {
    /// A filter for the slots of `server`, or for all slots. An id that is neither running nor
    /// configured is an error.
    async fn build_slot_filter(
        &self,
        server: Option<String>,
    ) -> Result<impl Fn(&Slot) -> bool + use<>> {
        let server = server.map(|id| lspd_config::catalog::resolve_alias(&id).to_owned());
        if let Some(id) = &server
            && !self.pool.list_slots().iter().any(|slot| slot.launch.spec.id == *id)
        {
            self.settings.get().await?.config.get_server(id)?;
        }
        Ok(move |slot: &Slot| server.as_ref().is_none_or(|id| slot.launch.spec.id == *id))
    }
}

impl Operation for Servers {
    async fn run(self, mut operation: OperationContext) -> Result<Catalog> {
        operation.cwd.get_or_insert_with(|| dirs::get_home_dir().to_owned());
        let context = operation.begin_unshared_request(&Options::default()).await?;
        run_blocking(move || list_catalog(&context, self.language.as_deref())).await
    }
}

/// Looks up every server's program, which blocks. `language` may also be a server id.
fn list_catalog(context: &RequestContext, language: Option<&str>) -> Result<Catalog> {
    let (mut resolver, mut notes) = (
        RouteResolver::new(&context.project.settings, &context.project.routing),
        context.coverage.get_messages(),
    );
    let config = resolver.get_config_at(context.project.get_root(), &mut notes)?;
    notes.extend((!config.lsp).then(|| "`lsp = false` disables every language server".to_owned()));
    let filter = language.map(str::to_lowercase);
    let mut items = Vec::new();
    for spec in &config.servers {
        let languages: BTreeSet<_> = spec.languages.values().cloned().collect();
        if filter.as_ref().is_some_and(|filter| {
            !languages.contains(filter) && spec.id != lspd_config::catalog::resolve_alias(filter)
        }) {
            continue;
        }
        let launch = resolver.resolve_candidate(spec, context.project.get_root()).launch;
        if let Err(LaunchError::Untrusted(problem)) = &launch {
            notes.push(problem.to_string());
        }
        items.push(CatalogEntry {
            id: spec.id.clone(),
            languages: languages.into_iter().collect(),
            command: spec.command.clone(),
            available: !matches!(launch, Err(LaunchError::Missing(_))),
            path: launch.ok().map(|launch| context.paths.to_client_path(&launch.programs[0])),
            install_hint: spec.install_hint.clone(),
        });
    }
    match filter.filter(|_| items.is_empty()) {
        Some(filter) => Err(Error::Input(format!(
            "no server is known for `{filter}`; `lspctl servers` lists all"
        ))),
        None => Ok(Catalog { items, notes }),
    }
}

impl Operation for Which {
    async fn run(self, operation: OperationContext) -> Result<Routing> {
        let (context, sharing) = operation.begin_explained_request(&self.options).await?;
        sharing.into_iter().for_each(|note| context.coverage.add_note(note));
        let file = context.paths.resolve_path(&self.file)?;
        let route = context.project.route_file(&file).await?;
        let config = route.config.as_deref().unwrap_or(&context.project.settings.config);
        let explain = |candidate: &Candidate| match &candidate.launch {
            _ if !candidate.is_selected && !candidate.applies => {
                "the project is not configured for it".into()
            }
            Err(launch_error) => launch_error.get_message().to_owned(),
            Ok(_) if candidate.is_checker => candidate.root.explain(),
            Ok(_) if candidate.is_selected => {
                format!("{}; `check` uses the project's checker instead", candidate.root.explain())
            }
            Ok(_) if !context.project.routing.requested_servers.is_empty() => {
                "not named by --server".into()
            }

            Ok(_) => "another language server has higher priority".into(),
        };
        let to_routed_server = |candidate: &Candidate| RoutedServer {
            id: candidate.spec.id.clone(),
            root: context.paths.to_client_path(&candidate.root.dir),
            program: candidate
                .launch
                .as_ref()
                .ok()
                .map(|launch| context.paths.to_client_path(&launch.programs[0])),
            why: explain(candidate),
            origins: config.origins.get(&candidate.spec.id).cloned().unwrap_or_default(),
        };
        let disabled =
            config.disabled.iter().filter(|(spec, _)| spec.get_language(&file).is_some());
        let disabled = disabled.map(|(spec, config_path)| RoutedServer {
            id: spec.id.clone(),
            root: context.paths.to_client_path(context.project.get_root()),
            program: None,
            why: format!("disabled by {}", context.paths.to_client_path(config_path).display()),
            origins: Default::default(),
        });
        if let Some(config_path) = &config.disabled_by {
            context.coverage.add_note(format!(
                "{} sets `lsp` to false",
                context.paths.to_client_path(config_path).display()
            ));
        }
        if route.get_selected().next().is_none() {
            context.coverage.add_note(
                route.explain_unsupported(&file, &context.project.routing.requested_servers),
            );
        }
        Ok(Routing {
            language: route.language.clone(),
            servers: route.get_selected().map(to_routed_server).collect(),
            passed_over: route
                .candidates
                .iter()
                .filter(|candidate| !candidate.is_selected)
                .map(to_routed_server)
                .chain(disabled)
                .collect(),
            notes: context.coverage.get_messages(),
        })
    }
}

impl Operation for Logs {
    async fn run(self, operation: OperationContext) -> Result<ServerOutput> {
        let is_selected = operation.engine.build_slot_filter(self.server).await?;
        let slots = operation.engine.pool.list_slots();
        let lines = slots
            .iter()
            .filter(|slot| is_selected(slot))
            .flat_map(|slot| slot.stderr.get_last_lines(usize::MAX));
        Ok(ServerOutput { lines: lines.collect() })
    }
}

impl Operation for Restart {
    async fn run(self, mut operation: OperationContext) -> Result<Answer<ServerName>> {
        operation.cwd.get_or_insert_with(|| dirs::get_home_dir().to_owned());
        let context = operation.begin_unshared_request(&Options::default()).await?;
        let is_selected = operation.engine.build_slot_filter(self.server).await?;
        operation
            .engine
            .pool
            .stop(pool::RESTART_REASON, |slot| is_selected(slot) && slot.launch.is_temporary())
            .await;
        let leases =
            operation.engine.pool.restart(&context.project.settings.config, is_selected).await?;
        let starts = leases.iter().map(|lease| {
            context.servers.with_server(&lease.launch, |_| async { Ok(lease.get_name()) })
        });
        let mut started: Vec<_> =
            join_all(starts.collect::<Vec<_>>()).await.into_iter().flatten().collect();
        started.sort();
        context.build_answer(Ok(started))
    }
}

impl Operation for Reload {
    async fn run(self, operation: OperationContext) -> Result<Stopped> {
        operation.engine.reload().await
    }
}

impl Operation for Stop {
    async fn run(self, operation: OperationContext) -> Result<Stopped> {
        let engine = operation.engine;
        Ok(Stopped {
            servers: pool::get_server_names(
                &engine
                    .pool
                    .stop("requested by a client", engine.build_slot_filter(self.server).await?)
                    .await,
            ),
            notes: Vec::new(),
        })
    }
}

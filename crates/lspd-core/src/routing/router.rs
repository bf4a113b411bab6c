//! Cached routes, each valid until the watcher reports a change to a file that it was read from.

use super::{FileClass, Route, RouteResolver, RouteTable, RoutingContext};
use crate::{
    blocking::run_blocking,
    storage::Cache,
    watch::{WatchedDependencies, WatcherRegistry},
    workspace::FileList,
};
use lspd_base::{Result, text::read_head};
use lspd_config::Settings;
use lspd_syntax::occurrences::Language;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const MAX_ROUTES: usize = 4096;
const MAX_TABLE_FILES: usize = 2_000_000;
/// The weight of a table besides its files, which bounds the table count.
const TABLE_OVERHEAD: usize = MAX_TABLE_FILES / 64;

pub struct Router {
    watchers: Arc<WatcherRegistry>,
    routes: Cache<(Arc<RoutingContext>, FileClass), Arc<CachedRoute>, MAX_ROUTES>,
    tables: Cache<(Arc<RoutingContext>, PathBuf), Arc<RouteTable>, MAX_TABLE_FILES>,
}

struct CachedRoute {
    settings: Arc<Settings>,
    dependencies: WatchedDependencies,
    route: Arc<Route>,
}

impl Router {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        Self { watchers, routes: Cache::default(), tables: Cache::default() }
    }

    /// A file whose name no server knows, such as a script, is routed by its detected language.
    pub async fn route_file(
        &self,
        settings: &Arc<Settings>,
        routing: &Arc<RoutingContext>,
        file: &Path,
    ) -> Result<Arc<Route>> {
        let route = self.route_by_name(settings, routing, file).await?;
        if route.language.is_some() {
            return Ok(route);
        }
        let Some(extension) = detect_extension(file) else { return Ok(route) };
        let route =
            self.route_by_name(settings, routing, &file.with_added_extension(extension)).await?;
        Ok(Arc::new(Route { is_file_specific: true, ..Route::clone(&route) }))
    }

    async fn route_by_name(
        &self,
        settings: &Arc<Settings>,
        routing: &Arc<RoutingContext>,
        file: &Path,
    ) -> Result<Arc<Route>> {
        let key = (routing.clone(), FileClass::of(&settings.config, file));
        let is_valid = |cached: &Arc<CachedRoute>| {
            Arc::ptr_eq(&cached.settings, settings) && cached.dependencies.is_current()
        };
        if let Some(cached) = self.routes.get(&key).filter(is_valid) {
            return Ok(cached.route.clone());
        }
        tracing::debug!(route_cache = "miss");
        let (settings, routing, file, watchers) =
            (settings.clone(), routing.clone(), file.to_owned(), self.watchers.clone());
        let resolved: Result<_> = run_blocking(move || {
            let mut resolver = RouteResolver::new(&settings, &routing);
            let route = resolver.route_file(&file)?;
            let dependencies = watchers.track(resolver.tracked_fs.into_dependencies());
            Ok(Arc::new(CachedRoute { settings, dependencies, route }))
        })
        .await;
        let resolved = resolved?;
        if !resolved.route.is_file_specific {
            self.routes.insert(key, resolved.clone());
        }
        Ok(resolved.route.clone())
    }

    /// The routes of `files`, which lists `directory`.
    pub async fn route_directory(
        &self,
        settings: &Arc<Settings>,
        routing: &Arc<RoutingContext>,
        directory: &Path,
        files: Arc<FileList>,
    ) -> Result<Arc<RouteTable>> {
        let key = (routing.clone(), directory.to_owned());
        if let Some(table) =
            self.tables.get(&key).filter(|table| table.is_valid_for(settings, &files))
        {
            return Ok(table);
        }
        let (settings, routing, watchers) =
            (settings.clone(), routing.clone(), self.watchers.clone());
        let table = Arc::new(
            run_blocking(move || RouteTable::build(settings, &routing, &files, &watchers)).await?,
        );
        self.tables.insert_weighted(key, table.clone(), TABLE_OVERHEAD + table.files.len());
        Ok(table)
    }

    /// Drops the tables whose file list is gone.
    pub fn evict_unused(&self) {
        self.tables.retain(|_, table| table.has_file_list());
    }
}

/// The usual extension of the language that `file` is written in. Reads one small block.
fn detect_extension(file: &Path) -> Option<&'static str> {
    let head = read_head(file).ok()?;
    Language::detect(file, &String::from_utf8_lossy(&head))?.get_extension()
}

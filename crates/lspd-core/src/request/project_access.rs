//! One request's access to file lists, routes and identifier indexes.

use super::{Coverage, Deadline};
use crate::{
    routing::{FileClass, Route, RouteTable, Router, RoutesByClass, RoutingContext},
    workspace::{FileList, IdentifierIndex, Workspaces},
};
use lspd_api::Note;
use lspd_base::Result;
use lspd_config::Settings;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Clone)]
pub struct ProjectAccess {
    pub router: Arc<Router>,
    pub workspaces: Arc<Workspaces>,
    pub settings: Arc<Settings>,
    pub routing: Arc<RoutingContext>,
    pub deadline: Deadline,
    pub coverage: Arc<Coverage>,
}

impl ProjectAccess {
    /// The caller's root, canonical.
    pub fn get_root(&self) -> &Path {
        &self.routing.root
    }

    pub async fn route_file(&self, file: &Path) -> Result<Arc<Route>> {
        let route = self.router.route_file(&self.settings, &self.routing, file).await?;
        route.notes.iter().for_each(|note| self.coverage.add_note(note));
        Ok(route)
    }

    pub async fn route_files(
        &self,
        files: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Vec<(PathBuf, Arc<Route>)>> {
        let (mut resolved, mut routes) = (RoutesByClass::default(), Vec::new());
        for file in files {
            let class = FileClass::of(&self.settings.config, &file);
            let route = match resolved.get(&class) {
                Some(route) => route,
                None => resolved.insert(class, self.route_file(&file).await?),
            };
            routes.push((file, route));
        }
        Ok(routes)
    }

    /// The files below `directory` that some server is known for.
    pub async fn route_directory(&self, directory: &Path) -> Result<Arc<RouteTable>> {
        let files = self.list_files(directory).await?;
        self.report_skipped(&files.skipped, "not checked");
        self.deadline
            .run(
                "routing the files",
                self.router.route_directory(&self.settings, &self.routing, directory, files),
            )
            .await
    }

    pub async fn list_files(&self, directory: &Path) -> Result<Arc<FileList>> {
        self.deadline.run("listing the files", self.workspaces.list_files(directory)).await
    }

    /// Runs `query` on the index of the source files below `directory`.
    pub async fn with_identifier_index<T>(
        &self,
        directory: &Path,
        query: impl FnOnce(&IdentifierIndex) -> T,
    ) -> Result<T> {
        // The route of any file in the directory has the config that applies there.
        let route =
            self.router.route_file(&self.settings, &self.routing, &directory.join("_")).await?;
        let config = route.config.as_deref().unwrap_or(&self.settings.config);
        let query = |index: &IdentifierIndex| {
            self.report_skipped(&index.skipped, "not searched");
            query(index)
        };
        self.deadline
            .run(
                "reading the project",
                self.workspaces.with_identifier_index(config, directory, query),
            )
            .await
    }

    pub fn report_skipped(&self, errors: &[String], subject: &str) {
        errors.iter().for_each(|error| {
            self.coverage.mark_incomplete(Note::from(error).into_skipped(subject))
        });
    }
}

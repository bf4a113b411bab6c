//! The route of each file below a directory.

use super::{Route, RouteResolver, RoutingContext};
use crate::{
    watch::{WatchedDependencies, WatcherRegistry},
    workspace::FileList,
};
use lspd_base::Result;
use lspd_config::{Settings, trust::DEPENDENCY_DIRS};
use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Weak},
};

pub struct RouteTable {
    /// The checked files that some server is known for, sorted.
    pub files: Vec<(PathBuf, Arc<Route>)>,
    file_list: Weak<FileList>,
    settings: Arc<Settings>,
    dependencies: WatchedDependencies,
}

impl RouteTable {
    /// It blocks.
    pub(super) fn build(
        settings: Arc<Settings>,
        routing: &RoutingContext,
        file_list: &Arc<FileList>,
        watchers: &WatcherRegistry,
    ) -> Result<Self> {
        let (mut resolver, mut files) = (RouteResolver::new(&settings, routing), Vec::new());
        for file in file_list.checked_files.iter() {
            let route = resolver.route_file(file)?;
            files.extend(route.language.is_some().then(|| (file.clone(), route)));
        }
        // A file list is replaced when an entry of a source directory is created or deleted, so
        // those directories need no tracking. It ignores dependency directories, so those do.
        let roots: HashSet<_> = files
            .iter()
            .flat_map(|(_, route)| &route.candidates)
            .map(|candidate| &candidate.root.dir)
            .collect();
        for directory in roots.into_iter().flat_map(|root| root.ancestors()) {
            DEPENDENCY_DIRS
                .iter()
                .for_each(|name| _ = resolver.tracked_fs.get_fingerprint(&directory.join(name)));
        }
        let dependencies = resolver.tracked_fs.into_dependencies();
        let source_dirs = file_list.scope.filter_source_directories(dependencies.paths());
        let dependencies = watchers.track(dependencies.without(&source_dirs));
        Ok(Self { files, file_list: Arc::downgrade(file_list), settings, dependencies })
    }

    pub(super) fn is_valid_for(&self, settings: &Arc<Settings>, file_list: &Arc<FileList>) -> bool {
        self.file_list.as_ptr() == Arc::as_ptr(file_list)
            && Arc::ptr_eq(&self.settings, settings)
            && self.dependencies.is_current()
    }

    pub(super) fn has_file_list(&self) -> bool {
        self.file_list.strong_count() > 0
    }
}

//! Server selection for a file.

use super::{
    Candidate, FileClass, LaunchConfig, LaunchError, Route, RoutesByClass,
    discovery::find_ignored_config, root::find_root, selection::select_servers,
};
use lspd_api::Environment;
use lspd_base::{Result, fs::TrackedFs};
use lspd_config::{
    Config, MarkerLookup, ProjectFile, Root, Settings,
    catalog::{Role, ServerSpec},
    executables::ExecutableResolver,
    trust::ExecPolicy,
};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// What routing depends on besides the file and the disk.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RoutingContext {
    /// The caller's root, canonical.
    pub root: PathBuf,
    pub env: Arc<Environment>,
    /// The server ids from `--server`.
    pub requested_servers: Vec<String>,
}

/// The server, its root, and the nearest config file that it ignores when untrusted.
type LaunchCacheKey = (*const ServerSpec, Root, Option<PathBuf>);

/// Routes any number of files for one request, doing shared work once.
pub struct RouteResolver<'a> {
    settings: &'a Settings,
    routing: &'a RoutingContext,
    pub tracked_fs: TrackedFs,
    routes: RoutesByClass,
    launches: HashMap<LaunchCacheKey, Result<Arc<LaunchConfig>, LaunchError>>,
    project_configs: HashMap<Vec<ProjectFile>, Arc<Config>>,
}

impl<'a> RouteResolver<'a> {
    pub fn new(settings: &'a Settings, routing: &'a RoutingContext) -> Self {
        Self {
            settings,
            routing,
            tracked_fs: TrackedFs::default(),
            routes: RoutesByClass::default(),
            launches: HashMap::new(),
            project_configs: HashMap::new(),
        }
    }

    pub fn route_file(&mut self, file: &Path) -> Result<Arc<Route>> {
        let class = FileClass::of(&self.settings.config, file);
        if let Some(route) = self.routes.get(&class) {
            return Ok(route);
        }
        let route = Arc::new(self.resolve_route(file)?);
        Ok(self.routes.insert(class, route))
    }

    fn resolve_route(&mut self, file: &Path) -> Result<Route> {
        let mut route = Route::default();
        let dir = self.find_routing_dir(file);
        let project_config = self.load_project_config(dir, &mut route.notes)?;
        let config = project_config.as_deref().unwrap_or(&self.settings.config);
        self.routing.requested_servers.iter().try_for_each(|id| config.get_server(id).map(drop))?;
        route.is_disabled = !config.lsp;
        route.is_file_specific = project_config.as_ref().is_some_and(|config| {
            let project_specific =
                config.servers.iter().filter(|spec| spec.configured_in.is_some());
            project_specific
                .flat_map(|spec| spec.languages.keys())
                .any(|key| key.find('.').is_some_and(|index| index > 0))
        });
        let matching =
            config.servers.iter().filter_map(|spec| Some((spec, spec.get_language(file)?)));
        let preferred =
            matching.min_by_key(|(spec, _)| (spec.role == Role::Linter, !spec.is_custom));
        route.language = preferred.map(|(_, language)| language.to_owned());
        for spec in &config.servers {
            if config.lsp && spec.get_language(file).is_some() {
                route.candidates.push(self.resolve_candidate(spec, dir));
            }
        }
        select_servers(&mut route.candidates, &self.routing.requested_servers);
        Ok(Route { config: project_config, ..route })
    }

    /// The config that applies in `dir`.
    pub fn get_config_at(&mut self, dir: &Path, notes: &mut Vec<String>) -> Result<Arc<Config>> {
        Ok(self
            .load_project_config(dir, notes)?
            .unwrap_or_else(|| Arc::new(self.settings.config.clone())))
    }

    pub fn resolve_candidate(&mut self, spec: &Arc<ServerSpec>, dir: &Path) -> Candidate {
        let root = find_root(&mut self.tracked_fs, spec, dir, &self.routing.root);
        let ignored_config = find_ignored_config(&mut self.tracked_fs, spec, dir);
        let key = (Arc::as_ptr(spec), root.clone(), ignored_config.clone());
        let launch = self.launches.entry(key).or_insert_with(|| {
            let (trust, env) = (&self.settings.trust, &self.routing.env);
            let exec_policy =
                &ExecPolicy::new(trust, &root.project, &[&root.dir, &self.routing.root]);
            let trusted = trust.find_trusted_ancestor(&root.dir).is_some();
            let mut resolver = ExecutableResolver {
                tracked_fs: &mut self.tracked_fs,
                root: &root,
                trusted,
                exec_policy,
                env,
            };
            let is_requested = !self.routing.requested_servers.is_empty();
            LaunchConfig::resolve(spec, &mut resolver, ignored_config.as_deref(), is_requested)
                .map(Arc::new)
        });
        Candidate {
            spec: spec.clone(),
            launch: launch.clone(),
            applies: spec.requires.is_empty()
                || self.tracked_fs.find_nearest_marker(dir, &spec.requires).is_some(),
            root,
            is_selected: false,
            is_configured: self.tracked_fs.find_nearest_marker(dir, &spec.configured_by).is_some(),
            is_checker: false,
        }
    }

    /// A file in a dependency is routed to the project that queries it.
    fn find_routing_dir<'f>(&mut self, file: &'f Path) -> &'f Path
    where
        'a: 'f,
    {
        let dir = file.parent().unwrap_or(file);
        let (root, servers) = (&self.routing.root, &self.settings.config.servers);
        let is_external_dependency =
            servers.iter().filter(|spec| spec.get_language(file).is_some()).any(|spec| {
                let is_in_standard_library = |marker| {
                    self.tracked_fs.find_nearest_marker(dir, std::slice::from_ref(marker)).is_some()
                };
                !file.starts_with(root)
                    && (spec.is_dependency(file)
                        || spec.standard_library.as_ref().is_some_and(is_in_standard_library))
            });
        match lspd_base::paths::find_packages_dir(dir).and_then(Path::parent) {
            _ if is_external_dependency => root,
            Some(package_owner) if package_owner.starts_with(root) => package_owner,
            _ => dir,
        }
    }

    fn load_project_config(
        &mut self,
        dir: &Path,
        notes: &mut Vec<String>,
    ) -> Result<Option<Arc<Config>>> {
        let (files, ignored): (Vec<_>, Vec<_>) =
            lspd_config::find_project_files(&mut self.tracked_fs, dir).into_iter().partition(
                |file| self.settings.trust.find_trusted_ancestor(&file.directory).is_some(),
            );
        for ProjectFile { directory, name } in ignored {
            let root = Root {
                project: directory.clone(),
                dir: directory,
                is_single_file: false,
                marker: None,
            };
            notes.push(
                LaunchError::untrusted(&format!("{name} is ignored"), &root).get_message().into(),
            );
        }
        if !files.is_empty() && !self.project_configs.contains_key(&files) {
            let config = self.settings.config.with_project(&mut self.tracked_fs, &files)?;
            self.project_configs.insert(files.clone(), Arc::new(config));
        }
        let project_specific = self.project_configs.get(&files).cloned();
        notes
            .extend_from_slice(&project_specific.as_deref().unwrap_or(&self.settings.config).notes);
        Ok(project_specific)
    }
}

impl LaunchConfig {
    /// Whether a config or trust change has invalidated this launch.
    pub fn is_outdated(&self, settings: &Settings) -> bool {
        let root = &self.get_checkout_root();
        let routing = RoutingContext {
            root: root.clone(),
            env: Default::default(),
            requested_servers: Vec::new(),
        };
        let dir = self.spec.configured_in.as_ref().unwrap_or(root);
        let config = RouteResolver::new(settings, &routing).get_config_at(dir, &mut Vec::new());
        // An invalid project file stops no server, because it may be partially edited.
        self.is_trusted != settings.trust.find_trusted_ancestor(root).is_some()
            || config.is_ok_and(|config| !config.lsp || !config.servers.contains(&self.spec))
    }
}

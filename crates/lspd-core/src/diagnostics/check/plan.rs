//! Assigns the files of a check to servers.

use super::batch::ServerBatch;
use crate::{
    request::{RequestContext, UnsupportedFiles},
    routing::{Candidate, LaunchConfig, Route, RouteTable},
};
use lspd_api::Note;
use lspd_base::Result;
use lspd_config::catalog::Role;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

/// The files whose server cannot start.
pub struct UnavailableBatch {
    pub candidate: Candidate,
    pub files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct CheckPlan {
    pub batches: Vec<ServerBatch>,
    /// The files that the request names, as opposed to those discovered in a directory.
    pub explicit_files: BTreeSet<PathBuf>,
    /// Discovered files that the project's config excludes, with the reason.
    pub excluded: BTreeMap<PathBuf, String>,
    /// The requested directories, each with the routes of its files.
    pub route_tables: Vec<(PathBuf, Arc<RouteTable>)>,
    pub unavailable: Vec<UnavailableBatch>,
    /// It fills `omitted` in place of `excluded`.
    keeps_omitted: bool,
}

impl CheckPlan {
    /// `paths` are canonical. Any that is not a directory is treated as a file.
    pub async fn new(
        context: &RequestContext,
        paths: Vec<PathBuf>,
        max_files: Option<usize>,
    ) -> Result<Self> {
        let mut plan = Self::default().with_paths(context, paths).await?;
        if !plan.route_tables.is_empty() {
            plan.report_unavailable(context);
        }
        plan.batches.iter_mut().try_for_each(|batch| batch.apply_limits(context, max_files))?;
        Ok(plan)
    }

    /// Every file of `paths` that a change could affect, with no limit applied.
    pub async fn for_changes(context: &RequestContext, paths: Vec<PathBuf>) -> Result<Self> {
        let mut plan =
            Self { keeps_omitted: true, ..Self::default() }.with_paths(context, paths).await?;
        for (directory, _) in plan.route_tables.clone() {
            let (list, config) =
                (context.project.list_files(&directory).await?, &context.project.settings.config);
            let mut checked = list.checked_files.iter().peekable();
            let unchecked = list.files.iter().filter(|file| checked.next_if_eq(file).is_none());
            let sources = unchecked
                .filter(|file| config.servers.iter().any(|spec| spec.get_language(file).is_some()));
            for (file, route) in
                context.project.route_files(Vec::from_iter(sources.cloned())).await?
            {
                if !plan.explicit_files.contains(&file) {
                    plan.add_discovered(
                        context,
                        file,
                        &route,
                        Some("hidden, ignored or in a submodule"),
                    );
                }
            }
        }
        if plan.batches.is_empty() && plan.unavailable.is_empty() {
            plan.report_unavailable(context);
        }
        Ok(plan)
    }

    async fn with_paths(self, context: &RequestContext, paths: Vec<PathBuf>) -> Result<Self> {
        let (directories, files): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| path.is_dir());
        let mut plan = Self { explicit_files: files.into_iter().collect(), ..self };
        for file in plan.explicit_files.clone() {
            let route = context.project.route_file(&file).await?;
            let owner = find_project_file_owner(context, &file).await?;
            if owner.is_none() || route.get_selected().any(|candidate| candidate.launch.is_ok()) {
                plan.add_explicit(context, &file, &route);
            }
            owner.into_iter().for_each(|route| plan.add_explicit(context, &file, &route));
        }
        for directory in &directories {
            plan.route_tables
                .push((directory.clone(), context.project.route_directory(directory).await?));
        }
        let tables = plan.route_tables.clone();
        let mut discovered: Vec<_> = tables.iter().flat_map(|(_, table)| &table.files).collect();
        if tables.len() > 1 {
            discovered.sort_by_key(|(file, _)| file);
            discovered.dedup_by_key(|(file, _)| file);
        }
        for (file, route) in discovered {
            route.notes.iter().for_each(|note| context.coverage.add_note(note));
            if !plan.explicit_files.contains(file) {
                plan.add_discovered(context, file.clone(), route, None);
            }
        }
        for directory in &directories {
            plan.add_project_files(&context.project.list_files(directory).await?.checked_files);
        }

        Ok(plan)
    }

    /// Treats `files` as discovered: those without a server are skipped.
    pub async fn from_files(context: &RequestContext, files: &BTreeSet<PathBuf>) -> Result<Self> {
        let mut plan = Self::default();
        for (file, route) in context.project.route_files(files.clone()).await? {
            plan.add_discovered(context, file, &route, None);
        }
        Ok(plan)
    }

    fn add_explicit(&mut self, context: &RequestContext, file: &Path, route: &Route) {
        if route.get_selected().next().is_none() {
            context.coverage.mark_incomplete(format!(
                "{}: {}",
                context.paths.display_path(file),
                route.explain_unsupported(file, &context.project.routing.requested_servers)
            ));
        }
        for candidate in route.get_checkers() {
            let Ok(launch) = context.coverage.require_launch(candidate) else { continue };
            if !launch.file_filter.includes(file) {
                let reason = format!(
                    "{} is excluded by {}",
                    context.paths.display_path(file),
                    launch.file_filter.file
                );
                // Excluding a file from a linter is intentional, and hides no compiler error.
                if launch.spec.role == Role::Linter && route.get_selected().count() > 1 {
                    continue;
                }
                context.coverage.mark_server_incomplete(
                    launch,
                    format!("{reason}, so `{}` may not check it", launch.spec.id),
                );
            }
            self.get_batch(context, route, candidate, launch).files.push(file.to_owned());
        }
    }

    /// `omission` says why a check of its directory leaves `file` out.
    fn add_discovered(
        &mut self,
        context: &RequestContext,
        file: PathBuf,
        route: &Route,
        omission: Option<&str>,
    ) {
        if route.is_disabled {
            return context.coverage.mark_incomplete(route.explain_unsupported(&file, &[]));
        }
        for candidate in route.get_checkers() {
            match &candidate.launch {
                Ok(launch) if launch.is_dependency(&file) => {}
                Ok(launch) if !launch.file_filter.includes(&file) => {
                    let reason = format!("excluded by {}", launch.file_filter.file);
                    if !self.keeps_omitted {
                        self.excluded.entry(file.clone()).or_insert(reason);
                    } else if launch.spec.role != Role::Linter {
                        self.get_batch(context, route, candidate, launch)
                            .omitted
                            .insert(file.clone(), reason);
                    }
                }
                Ok(_) if file.to_str().is_none() => {
                    let subject = format!("{} was not checked", context.paths.display_path(&file));
                    context.coverage.mark_incomplete(
                        Note::from("its name is not UTF-8").into_skipped(&subject),
                    );
                }
                Ok(launch) => {
                    let batch = self.get_batch(context, route, candidate, launch);
                    match omission {
                        Some(reason) => _ = batch.omitted.insert(file.clone(), reason.to_owned()),
                        None => batch.files.push(file.clone()),
                    }
                }
                Err(_) if is_requested(context, candidate) => {
                    _ = context.coverage.require_launch(candidate)
                }
                Err(_) if candidate.spec.auxiliary => {}
                Err(_) => self.add_unavailable(candidate, file.clone()),
            }
        }
    }

    /// Adds each project file that has diagnostics to the servers with the nearest root.
    fn add_project_files(&mut self, files: &[PathBuf]) {
        let is_owner = |batch: &ServerBatch, file: &Path| {
            file.starts_with(&batch.launch.root.dir)
                && batch.launch.spec.is_checked_project_file(file)
        };
        if self
            .batches
            .iter()
            .all(|batch| batch.launch.spec.checked_project_files == Default::default())
        {
            return;
        }
        for file in files.iter().filter(|file| !self.explicit_files.contains(*file)) {
            let owners = self.batches.iter_mut().filter(|batch| is_owner(batch, file));
            let owner = owners.max_by_key(|batch| batch.launch.root.dir.as_os_str().len());
            owner
                .filter(|batch| !batch.launch.is_dependency(file))
                .into_iter()
                .for_each(|batch| batch.files.push(file.clone()));
        }
    }

    fn add_unavailable(&mut self, candidate: &Candidate, file: PathBuf) {
        let is_same = |other: &Candidate| {
            (&other.spec.id, &other.root.dir) == (&candidate.spec.id, &candidate.root.dir)
        };
        match self.unavailable.iter_mut().rfind(|batch| is_same(&batch.candidate)) {
            Some(batch) => batch.files.push(file),
            None => self
                .unavailable
                .push(UnavailableBatch { candidate: candidate.clone(), files: vec![file] }),
        }
    }

    fn report_unavailable(&self, context: &RequestContext) {
        let mut unsupported = UnsupportedFiles::default();
        for UnavailableBatch { candidate, files } in &self.unavailable {
            if let Err(error) = &candidate.launch {
                files.iter().for_each(|_| unsupported.add(candidate, error));
            }
        }
        unsupported.report(&context.coverage, "checked", self.batches.is_empty());
        if self.batches.is_empty()
            && self.excluded.is_empty()
            && context.coverage.get_messages().is_empty()
        {
            context
                .coverage
                .mark_incomplete("there is no file here that a language server is known for");
        }
    }

    fn get_batch(
        &mut self,
        context: &RequestContext,
        route: &Route,
        candidate: &Candidate,
        launch: &Arc<LaunchConfig>,
    ) -> &mut ServerBatch {
        let index =
            self.batches.iter().rposition(|batch| batch.launch.key == launch.key).unwrap_or_else(
                || {
                    self.batches.push(ServerBatch::new(candidate, launch));
                    self.batches.len() - 1
                },
            );
        let batch = &mut self.batches[index];
        // Files below an ignored config share a server with the others, and their launch names it.
        if launch.diagnostics_problem.is_some() {
            batch.launch = launch.clone();
        }
        if context.project.routing.requested_servers.is_empty() {
            batch.notes.extend(list_linter_notes(route));
        }
        batch
    }
}

/// The route of the sources beside `file`, with only the servers that check `file` as their config.
async fn find_project_file_owner(context: &RequestContext, file: &Path) -> Result<Option<Route>> {
    let specs = context
        .project
        .settings
        .config
        .servers
        .iter()
        .filter(|spec| spec.is_checked_project_file(file));
    let extensions: Vec<_> = specs.filter_map(|spec| spec.languages.keys().next()).collect();
    for extension in extensions {
        let source = file.with_file_name(format!("_{extension}"));
        let mut route = Route::clone(&*context.project.route_file(&source).await?);
        route.candidates.retain(|it| it.is_checker && it.spec.is_checked_project_file(file));
        if !route.candidates.is_empty() {
            return Ok(Some(route));
        }
    }
    Ok(None)
}

fn is_requested(context: &RequestContext, candidate: &Candidate) -> bool {
    candidate.spec.is_required || !context.project.routing.requested_servers.is_empty()
}

fn list_linter_notes(route: &Route) -> impl Iterator<Item = String> {
    let language = route.language.as_deref().unwrap_or_default();
    let lacks_checker = route.has_only_linters().then(|| {
        format!("the config selects only linters for {language} files, so types are not checked")
    });
    route.list_skipped_checkers().map(str::to_owned).chain(lacks_checker)
}

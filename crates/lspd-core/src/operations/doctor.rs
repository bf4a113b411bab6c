//! `doctor`: the servers that a directory requires, whether they start, and the command that fixes
//! each problem.

use super::Operation;
use crate::{
    blocking::run_blocking,
    instance::ServerInstance,
    operations::OperationContext,
    request::RequestContext,
    routing::{Candidate, LaunchConfig, LaunchError, Route, RouteResolver, SetupProblem},
    workspace::discover_files,
};
use futures_util::future::join_all;
use lspd_api::{Doctor, DoctorReport, Health, Problem, ServerDiagnosis};
use lspd_base::Result;
use lspd_config::{Root, catalog::ServerSpec};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

/// The files that require one server, grouped by its launch error if it has one.
struct ServerRequirement {
    spec: Arc<ServerSpec>,
    root: Root,
    launch: Result<Arc<LaunchConfig>, LaunchError>,
    languages: BTreeSet<String>,
    roots: BTreeSet<PathBuf>,
    file_count: usize,
    /// The problems in any of its roots that do not prevent it from starting.
    problems: BTreeSet<SetupProblem>,
}

#[derive(Default)]
struct ProjectSurvey {
    requirements: BTreeMap<(String, Option<String>), ServerRequirement>,
    notes: BTreeSet<String>,
}

impl Operation for Doctor {
    async fn run(self, operation: OperationContext) -> Result<DoctorReport> {
        let context = operation.begin_request(&self.options).await?;
        let ProjectSurvey { requirements, notes } =
            context.deadline.run("listing the files", survey_project(&context)).await?;
        let config_problem = context
            .project
            .settings
            .get_error_note()
            .map(|problem| Problem { problem, command: None });
        let items = join_all(
            requirements.into_values().map(|requirement| diagnose_server(&context, requirement)),
        )
        .await;
        context.servers.pool.remove_closed_slots().await;
        Ok(DoctorReport {
            items,
            problems: config_problem.into_iter().collect(),
            notes: Vec::from_iter(notes),
        })
    }
}

async fn survey_project(context: &RequestContext) -> Result<ProjectSurvey> {
    let (settings, routing) = (context.project.settings.clone(), context.project.routing.clone());
    run_blocking(move || {
        let mut resolver = RouteResolver::new(&settings, &routing);
        let mut survey = ProjectSurvey::default();
        for file in discover_files(&routing.root)?.files {
            let route = resolver.route_file(&file)?;
            if route.language.is_some() && route.get_selected().next().is_none() {
                survey.notes.insert(route.explain_unsupported(&file, &routing.requested_servers));
            }
            survey.add(&route);
        }
        Ok(survey)
    })
    .await
}

impl ProjectSurvey {
    fn add(&mut self, route: &Route) {
        self.notes.extend(route.notes.iter().cloned());
        // A linter that the project is configured for is required even if missing, though `check`
        // skips it.
        let is_required = |candidate: &&Candidate| {
            candidate.is_selected || candidate.is_configured || candidate.is_missing_linter()
        };
        for candidate in route.candidates.iter().filter(is_required) {
            let launch_error =
                candidate.launch.as_ref().err().map(|error| error.get_message().to_owned());
            let requirement = self
                .requirements
                .entry((candidate.spec.id.clone(), launch_error))
                .or_insert_with(|| ServerRequirement {
                    spec: candidate.spec.clone(),
                    root: candidate.root.clone(),
                    launch: candidate.launch.clone(),
                    languages: BTreeSet::new(),
                    roots: BTreeSet::new(),
                    file_count: 0,
                    problems: BTreeSet::new(),
                });
            requirement.file_count += 1;
            requirement.languages.extend(route.language.clone());
            if requirement.roots.insert(candidate.root.dir.clone())
                && let Ok(launch) = &candidate.launch
            {
                requirement.problems.extend(
                    launch.missing_dependencies.iter().map(|missing| missing.problem.clone()),
                );
                requirement.problems.extend(launch.diagnostics_problem.clone());
                requirement
                    .problems
                    .extend(launch.file_filter.error.clone().map(SetupProblem::without_fix));
            }
        }
    }
}

/// Starts the server for its first root only, since a monorepo may have hundreds.
async fn diagnose_server(
    context: &RequestContext,
    mut requirement: ServerRequirement,
) -> ServerDiagnosis {
    let mut program = None;
    let health = match &requirement.launch {
        Err(launch_error) => {
            requirement.problems.insert(launch_error.get_problem().clone());
            match launch_error {
                LaunchError::Untrusted(_) => Health::Untrusted,
                LaunchError::Missing(_)
                    if requirement.spec.auxiliary && !requirement.spec.is_required =>
                {
                    Health::Optional
                }
                LaunchError::Missing(_) => Health::Missing,
            }
        }
        Ok(launch) => {
            let with_install_hint = |description: String| {
                SetupProblem::with_install_hint(&description, &requirement.spec)
            };
            let get_start_failures =
                |server: Arc<ServerInstance>| async move { Ok(server.start_failures.clone()) };
            let _probe = context.servers.pool.begin_probe(launch);
            match context.servers.with_server(launch, get_start_failures).await {
                Ok(failures) => {
                    program = launch
                        .programs
                        .get(failures.len())
                        .map(|path| context.paths.to_client_path(path));
                    let failed_programs = launch.programs.iter().zip(failures);
                    requirement.problems.extend(failed_programs.map(|(path, reason)| {
                        with_install_hint(format!(
                            "{} is skipped, since it {reason}",
                            path.display()
                        ))
                    }));
                    Health::Ready
                }
                Err(error) => {
                    let path = launch.programs[0].display();
                    requirement
                        .problems
                        .insert(with_install_hint(format!("{path} does not work: {error}")));
                    Health::Broken
                }
            }
        }
    };
    let to_problem =
        |problem: SetupProblem| Problem { problem: problem.description, command: problem.fix };
    ServerDiagnosis {
        id: requirement.spec.id.clone(),
        languages: Vec::from_iter(requirement.languages),
        files: requirement.file_count,
        root: context.paths.to_client_path(&requirement.root.dir),
        roots: requirement.roots.len(),
        problems: requirement.problems.into_iter().map(to_problem).collect(),
        program,
        health,
    }
}

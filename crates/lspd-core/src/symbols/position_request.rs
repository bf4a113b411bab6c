//! Requests at a position: resolves the target, synchronises the server, and retries if files
//! change.

pub use super::{
    position_context::PositionContext,
    server_selection::{
        RequiredCapability, build_unsupported_error, select_launch, wait_for_index,
    },
};

use super::{
    declarations::{Declaration, find_declarations_in_file, select_definitions},
    parsed_file::prefers_syntax,
    search::find_in_project,
    target::TargetPosition,
};
use crate::{
    blocking::read_text,
    instance::{Overlay, ServerInstance},
    request::RequestContext,
    routing::LaunchConfig,
};
use lspd_api::Target;
use lspd_base::{Error, Result};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The limit on attempts when files in the response change during the request.
pub(super) const MAX_ATTEMPTS: usize = 4;

pub struct LocatedTarget {
    pub file: PathBuf,
    pub position: TargetPosition,
    /// The declarations of the symbol, if the target is a name that a grammar resolved.
    pub declarations: Vec<Declaration>,
}

impl LocatedTarget {
    /// `declarations` belong to one symbol, and are not empty.
    pub(super) fn from_declarations(declarations: Vec<Declaration>) -> Self {
        let symbol = select_definitions(&declarations)[0].to_symbol();
        Self { declarations, ..Self::from_symbol(symbol) }
    }

    pub(super) fn from_symbol(symbol: lspd_api::Symbol) -> Self {
        let file = symbol.span.path.clone();
        Self { file, position: TargetPosition::Symbol(symbol), declarations: Vec::new() }
    }

    /// As `declarations`, and also for a position on the name of a declaration.
    pub async fn find_declarations(&self, context: &RequestContext) -> Result<Vec<Declaration>> {
        match self.declarations.is_empty() {
            true => find_declarations_in_file(context, &self.file, &self.position).await,
            false => Ok(self.declarations.clone()),
        }
    }
}

/// Parses `target` into a file and a position in it.
pub async fn resolve_target(
    context: &RequestContext,
    target: &str,
) -> Result<(PathBuf, TargetPosition)> {
    locate_target(context, target).await.map(|located| (located.file, located.position))
}

pub async fn locate_target(context: &RequestContext, target: &str) -> Result<LocatedTarget> {
    let (file, position) = match Target::parse(target)
        .map_err(|error| Error::Input(error.to_string()))?
    {
        Target::Position { file, line, column } => {
            (file, TargetPosition::Position { line, column })
        }
        Target::NameOnLine { file, line, name } => {
            (file, TargetPosition::NameOnLine { line, name })
        }
        Target::NameInFile { file, name } => (file, TargetPosition::Name(name)),
        Target::Name(name) if name.contains('.') && context.paths.cwd.join(target).is_file() => {
            return Err(Error::Input(format!("{target} is a file; add :LINE:COLUMN or :NAME")));
        }
        Target::Name(name) => return find_in_project(context, &name).await,
    };
    let file = context.paths.resolve_file(&file)?;
    if matches!(position, TargetPosition::Name(_)) && prefers_syntax(context) {
        let declarations = find_declarations_in_file(context, &file, &position).await?;
        if !declarations.is_empty() {
            return Ok(LocatedTarget::from_declarations(declarations));
        }
    }
    Ok(LocatedTarget { file, position, declarations: Vec::new() })
}

pub async fn request_at_target<T, F>(
    context: &RequestContext,
    target: &str,
    requirement: &RequiredCapability,
    request: impl Fn(Arc<PositionContext>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let (file, position) = resolve_target(context, target).await?;
    request_at(context, &file, &position, requirement, request).await
}

pub async fn request_in_file<T, F>(
    context: &RequestContext,
    file: &Path,
    requirement: &RequiredCapability,
    request: impl Fn(Arc<PositionContext>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    request_at(context, file, &TargetPosition::START, requirement, request).await
}

/// Runs `request` on the first server that meets `requirement`.
pub async fn request_at<T, F>(
    context: &RequestContext,
    file: &Path,
    target: &TargetPosition,
    requirement: &RequiredCapability,
    request: impl Fn(Arc<PositionContext>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let route = context.project.route_file(file).await?;
    let mut attempted_ids = Vec::new();
    for candidate in
        route.get_providers(requirement.feature, &context.project.routing.requested_servers)
    {
        match request_on_server(
            context,
            &select_launch(context, candidate, file)?,
            file,
            target,
            requirement,
            &request,
        )
        .await
        {
            Err(Error::Unsupported) => attempted_ids.push(&candidate.spec.id),
            result => return result,
        }
    }
    Err(build_unsupported_error(context, &route, file, requirement, &attempted_ids))
}

/// Runs `request` on the server of `launch`.
pub async fn request_on_server<T, F>(
    context: &RequestContext,
    launch: &Arc<LaunchConfig>,
    file: &Path,
    target: &TargetPosition,
    requirement: &RequiredCapability,
    request: &impl Fn(Arc<PositionContext>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let work = |server: Arc<ServerInstance>| async move {
        if !requirement.capability_key.is_empty()
            && !server.supports(requirement.capability_key, requirement.method)
        {
            return Err(Error::Unsupported);
        }
        // An invalid position is rejected without waiting for the index.
        if let TargetPosition::Position { line, column } = target
            && server.is_indexing()
        {
            read_text(file).await?.get_offset(
                context.paths.display_path(file).as_ref(),
                *line,
                *column,
            )?;
        }
        wait_for_index(context, &server, file, requirement).await?;
        for attempt in 1.. {
            let guard = Arc::new(server.acquire(&Overlay::EMPTY).await?);
            let text = guard.open(file).await?;
            guard.wait_until_built(file).await?;
            let resolved = target.resolve(&guard, file, &context.paths.display_path(file)).await?;
            let position = Arc::new(PositionContext::new(guard, file, text, resolved));
            if requirement.searches_project {
                position.load_subprojects(context).await?;
                position.check_search_limit(context).await?;
            }
            let mut result = request(position.clone()).await;
            while position.take_needs_retry() {
                position.guard.wait_until_built(file).await?;
                result = request(position.clone()).await;
            }
            if position.are_disk_texts_current().await {
                return result;
            } else if attempt == MAX_ATTEMPTS {
                context.coverage.mark_server_incomplete(
                    launch,
                    format!("files changed during each of {MAX_ATTEMPTS} attempts at the request"),
                );
                return result;
            }
        }
        unreachable!("the last attempt returns")
    };
    if let Some(missing) = launch.missing_dependencies.as_ref().filter(|it| it.is_confirmed_by(&[]))
    {
        context.coverage.mark_server_incomplete(launch, missing.problem.to_string());
    }
    context.servers.with_server(launch, work).await
}

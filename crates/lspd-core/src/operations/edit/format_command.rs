//! Formats a file with the project's own formatter, from stdin to stdout.

use super::workspace_edit::ProposedEdit;
use crate::{
    blocking::{read_text, run_blocking},
    edit::{ChangeSet, ChangeSetBuilder},
    process::ChildProcess,
    request::RequestContext,
    routing::{Formatter, RouteResolver},
};
use lspd_base::{Error, Result};
use std::path::Path;

const QUOTED_STDERR_LINES: usize = 10;

/// `None` if the project has no formatter for `file`, or if the request names a server.
pub async fn find_formatter(context: &RequestContext, file: &Path) -> Result<Option<Formatter>> {
    let (settings, routing) = (context.project.settings.clone(), context.project.routing.clone());
    if !routing.requested_servers.is_empty() {
        return Ok(None);
    }
    let file = file.to_owned();
    run_blocking(move || RouteResolver::new(&settings, &routing).find_formatter(&file)).await
}

pub async fn run_formatter(
    context: &RequestContext,
    formatter: &Formatter,
    file: &Path,
) -> Result<ChangeSet> {
    let (id, text) = (&formatter.launch.spec.id, read_text(file).await?);
    let build_error = |cause: String| {
        let file = context.paths.display_path(file);
        Error::Unavailable(format!("`{id}` did not format {file}: {cause}"))
    };
    let run = async {
        let to_error = |error: std::io::Error| build_error(error.to_string());
        let child = ChildProcess::spawn(&mut formatter.build_command(file)).map_err(to_error)?;
        child.collect_output(text.as_str().as_bytes()).await.map_err(to_error)
    };
    let output = context.deadline.run(&format!("`{id}`"), run).await?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = stderr.trim().lines().take(QUOTED_STDERR_LINES).collect();
        return Err(build_error(format!("{}\n{}", output.status, lines.join("\n")).trim().into()));
    }
    let formatted = String::from_utf8(output.stdout)
        .map_err(|_| build_error("its output is not UTF-8".into()))?;
    // A formatter may print nothing for a file that its config excludes.
    if formatted.trim().is_empty() && !text.as_str().trim().is_empty() {
        return Err(build_error("its output is empty".into()));
    }
    let file = file.to_owned();
    let replace_text = move |builder: &mut ChangeSetBuilder| {
        builder.replace_ranges(&file, Some(&text), |text| vec![(0..text.as_str().len(), formatted)])
    };
    Ok(ProposedEdit::build(&formatter.launch, replace_text).await?.change_set)
}

//! The diagnostics of a server's project files, which are never opened at the server.

use super::unversioned_push::flush_messages;
use crate::{
    instance::{IncompleteReason, RawDiagnostics, ServerGuard, ServerInstance},
    process::ChildProcess,
};
use gen_lsp_types as lsp;
use lspd_base::{Error, Result, config_error::find_syntax_error, text::Text};
use std::path::Path;
use tokio::process::Command;

pub async fn get_project_file_diagnostics(
    guard: &ServerGuard,
    file: &Path,
    text: &Text,
) -> Result<RawDiagnostics> {
    let server = &guard.server;
    let build_unproven = |predicate: &str| RawDiagnostics {
        items: Vec::new(),
        incomplete: Some(IncompleteReason::unproven(server, predicate)),
    };
    if guard.get_overlay().get_text(file).is_some() {
        return Ok(build_unproven("reads its project files only from the disk"));
    }
    match server.adapter.check_project_file(server, file).await {
        Ok(Some(items)) => return Ok(items.into()),
        Ok(None) => {}
        Err(error) => {
            return Ok(build_unproven(&format!("could not check a project file: {error}")));
        }
    }
    if let Some((offset, message)) = find_syntax_error(file, text) {
        let range = server.codec.to_lsp_range(text, &(offset..offset));
        return Ok(vec![lsp::Diagnostic { range, ..build_error(1, 1, message) }].into());
    }
    // After these, the server has loaded its config and reported any problem.
    server.wait_until_indexed().await?;
    flush_messages(guard, file).await?;
    let is_in_use = file == server.launch.root.dir.join(&server.launch.file_filter.file);
    let state = server.client.state.borrow();
    let items = state.config_warnings.iter().filter(|_| is_in_use).map(|message| {
        let (line, column) = find_quoted_key(text, message).unwrap_or((1, 1));
        let severity = Some(lsp::DiagnosticSeverity::Warning);
        lsp::Diagnostic { severity, ..build_error(line, column, message.clone()) }
    });
    let items = items.collect();
    drop(state);
    Ok(RawDiagnostics { items, incomplete: explain_rejected_config(server) })
}

/// Why no diagnostics of `server` are reliable, if it has rejected the project's config.
pub fn explain_rejected_config(server: &ServerInstance) -> Option<IncompleteReason> {
    // A syntax error has a more specific note.
    let is_rejected = server.client.state.borrow().has_rejected_config
        && server.launch.file_filter.error.is_none();
    is_rejected.then(|| {
        let predicate = format!(
            "rejects the project's config, and runs without it; `lspctl logs {}` shows why",
            server.id()
        );
        IncompleteReason::unproven(server, &predicate)
    })
}

/// The line and column of the first word that `message` quotes.
fn find_quoted_key(text: &Text, message: &str) -> Option<(u32, u32)> {
    let key = message.split('"').nth(1).filter(|key| !key.is_empty())?;
    let offset = text.find_word(key, 0..text.as_str().len()).next()?;
    let line = text.get_line_number(offset);
    Some((line, (offset - text.get_line_range(line).start) as u32 + 1))
}

/// `line` and `column` start at 1.
pub fn build_error(line: u32, column: u32, message: String) -> lsp::Diagnostic {
    let position = lsp::Position::new(line.saturating_sub(1), column.saturating_sub(1));
    lsp::Diagnostic {
        range: lsp::Range::new(position, position),
        severity: Some(lsp::DiagnosticSeverity::Error),
        message: lsp::Message::String(message),
        ..Default::default()
    }
}

/// Returns the stdout and stderr of `command`. A failure is an error, unless `has_diagnostics`
/// accepts that output.
pub async fn run_checker(
    mut command: Command,
    has_diagnostics: fn(&str) -> bool,
) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let to_error = |error| Error::Unavailable(format!("`{program}` could not be run: {error}"));
    let output = ChildProcess::run(&mut command).await.map_err(to_error)?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() || has_diagnostics(&text) {
        return Ok(text);
    }
    let first_line = text.trim().lines().next().unwrap_or_default();
    Err(Error::Unavailable(format!("`{program}` failed with {}: {first_line}", output.status)))
}

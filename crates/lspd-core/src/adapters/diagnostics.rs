//! One file's diagnostics, by the strategy that the catalog names.

use super::{
    project_files::{explain_rejected_config, get_project_file_diagnostics},
    unversioned_push,
};
use crate::{
    blocking::read_text,
    instance::{FileDiagnostics, IncompleteReason, RawDiagnostics, ServerGuard, ServerInstance},
    lsp::{
        LspRequest,
        protocol::{DocumentDiagnostics, DocumentParams},
    },
};
use gen_lsp_types as lsp;
use lspd_api::{Diagnostic, Severity};
use lspd_base::{Error, Result, text::Text};
use lspd_config::catalog::DiagnosticsStrategy;
use std::{path::Path, time::Duration};

const PULL_METHOD: &str = DocumentDiagnostics::METHOD;
/// An unknown server may never push for a clean file. The answer is `partial` in either case.
const PUSH_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn get_file_diagnostics(guard: &ServerGuard, file: &Path) -> Result<FileDiagnostics> {
    let is_project_file = guard.server.launch.spec.is_checked_project_file(file);
    let text = if is_project_file { read_text(file).await } else { guard.open(file).await };
    let text = match text {
        Ok(text) => text,
        Err(_) if !file.exists() => return Ok(FileDiagnostics::default()),
        Err(error) => {
            let incomplete = Some(IncompleteReason::Unproven(error.to_string()));
            return Ok(FileDiagnostics { items: Vec::new(), incomplete });
        }
    };
    let (raw, exclusion) = match is_project_file {
        true => (get_project_file_diagnostics(guard, file, &text).await?, None),
        false => tokio::try_join!(get_raw_diagnostics(guard, file), find_exclusion(guard, file))?,
    };
    let exclusion = explain_rejected_config(&guard.server).or(exclusion);
    let muted_codes = guard
        .server
        .launch
        .get_restrictions()
        .map_or(&[][..], |restrictions| &restrictions.suppressed_codes);
    let items =
        raw.items.into_iter().map(|item| convert_diagnostic(&guard.server, file, &text, item));
    let items =
        items.filter(|item| item.code.as_ref().is_none_or(|code| !muted_codes.contains(code)));
    let (mut items, mut incomplete) = (Vec::from_iter(items), raw.incomplete.or(exclusion));
    let launch = &guard.server.launch;
    if let Some(reason) = launch.explain_guessed_flags(file).filter(|_| incomplete.is_none()) {
        let mut codes = items.iter().filter_map(|item| item.code.as_ref());
        let is_header_missing =
            codes.any(|code| launch.spec.unresolved_import_codes.contains(code));
        if is_header_missing {
            items.clear();
        }
        incomplete = Some(IncompleteReason::GuessedFlags { reason, is_header_missing });
    }
    Ok(FileDiagnostics { items, incomplete })
}

/// The diagnostics of an open file, as its server sends them.
pub async fn get_raw_diagnostics(guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
    let (server, spec) = (&guard.server, &guard.server.launch.spec);
    let result = match spec.diagnostics {
        DiagnosticsStrategy::Pull => pull_diagnostics(guard, file).await.map(|items| {
            let failure = server.client.state.borrow().failed_files.get(file).cloned();
            let to_reason = |failure| {
                IncompleteReason::unproven(server, &format!("could not check a file: {failure}"))
            };
            RawDiagnostics { items, incomplete: failure.map(to_reason) }
        }),
        DiagnosticsStrategy::Versioned => {
            Ok(guard.wait_for_push(file, true).await?.diagnostics.to_vec().into())
        }
        DiagnosticsStrategy::Resend => unversioned_push::resend_and_wait(guard, file).await,
        DiagnosticsStrategy::LastPush => unversioned_push::get_last_push(guard, file).await,
        DiagnosticsStrategy::Adapter => server.adapter.get_diagnostics(guard, file).await,
        DiagnosticsStrategy::Unknown => pull_or_wait_for_push(guard, file).await,
    };
    match result {
        Err(error) if spec.is_outside_project_error(&error) => {
            let reason = format!("not in any package that `{}` builds", spec.id);
            Ok(RawDiagnostics {
                items: Vec::new(),
                incomplete: Some(IncompleteReason::OutsideProject(reason)),
            })
        }
        Err(Error::Unsupported) => {
            Err(Error::Unavailable(format!("`{}` does not answer {PULL_METHOD}", spec.id)))
        }
        result => result,
    }
}

pub(super) async fn pull_diagnostics(
    guard: &ServerGuard,
    file: &Path,
) -> Result<Vec<lsp::Diagnostic>> {
    guard.server.adapter.prepare_pull(guard, file).await;
    let report = guard.request_cached::<DocumentDiagnostics>(&DocumentParams::new(file)).await?;
    Ok(report.items.unwrap_or_default())
}

async fn pull_or_wait_for_push(guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
    let server = &guard.server;
    let supports_pull = || server.supports("diagnosticProvider", PULL_METHOD);
    let first_push = async {
        tokio::select! {
            push = guard.wait_for_push(file, false) => push.ok(),
            // It may register for pulls only after it has started.
            _ = server.client.wait_until(|state| state.has_registered(PULL_METHOD).then_some(())) => None,
        }
    };
    let first_push = match supports_pull() {
        true => None,
        false => tokio::time::timeout(PUSH_TIMEOUT, first_push).await.ok().flatten(),
    };
    server.wait_until_indexed().await?;
    if supports_pull() {
        return pull_diagnostics(guard, file).await.map(RawDiagnostics::from);
    }
    let last_push =
        server.client.state.borrow().published.get(file).cloned().flatten().or(first_push);
    let reason = "only pushes diagnostics, so it may not have finished; if its push for a version is \
                  final, set `diagnostics = \"versioned\"` in daemon.toml";
    Ok(RawDiagnostics {
        items: last_push.map(|push| push.diagnostics.to_vec()).unwrap_or_default(),
        incomplete: Some(IncompleteReason::unproven(server, reason)),
    })
}

/// A file that the project file above it omits is checked with default options, or not at all.
async fn find_exclusion(guard: &ServerGuard, file: &Path) -> Result<Option<IncompleteReason>> {
    let launch = &guard.server.launch;
    if launch.file_filter.suppresses(file) {
        let predicate = format!(
            "reports nothing for {}, which {} tells it to ignore",
            file.strip_prefix(&launch.root.dir).unwrap_or(file).display(),
            launch.file_filter.file
        );
        return Ok(Some(IncompleteReason::unproven(&guard.server, &predicate)));
    }
    if guard.server.adapter.is_in_project(guard, file).await? {
        return Ok(None);
    }
    let root = &launch.root.dir;
    let directories = file.ancestors().skip(1).take_while(|directory| directory.starts_with(root));
    let mut configs = directories
        .flat_map(|directory| launch.spec.subprojects.iter().map(|name| directory.join(name)));
    Ok(configs.find(|config| config.exists()).map(|config| {
        IncompleteReason::OutsideProject(format!(
            "excluded by {}",
            config.strip_prefix(root).unwrap_or(&config).display()
        ))
    }))
}

fn convert_diagnostic(
    server: &ServerInstance,
    file: &Path,
    text: &Text,
    diagnostic: lsp::Diagnostic,
) -> Diagnostic {
    Diagnostic {
        severity: match diagnostic.severity {
            Some(lsp::DiagnosticSeverity::Warning) => Severity::Warning,
            Some(lsp::DiagnosticSeverity::Information) => Severity::Info,
            Some(lsp::DiagnosticSeverity::Hint) => Severity::Hint,
            _ => Severity::Error,
        },
        span: text.to_source_span(file, &server.codec.to_byte_range(text, diagnostic.range)),
        code: diagnostic.code.map(|code| match code {
            lsp::Code::Int(number) => number.to_string(),
            lsp::Code::String(name) => name,
        }),
        message: match diagnostic.message {
            lsp::Message::String(message) => message,
            lsp::Message::MarkupContent(markup) => markup.value,
        },
        server: server.id().to_owned(),
    }
}

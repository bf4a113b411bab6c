//! A file's diagnostics as its server sends them, so that code actions can refer to them.

use crate::{
    adapters::diagnostics::get_raw_diagnostics,
    diagnostics::{CacheReuse, collect_diagnostics},
    instance::{
        DiagnosticsByFile, FileDiagnostics, IncompleteReason, Overlay, ServerGuard, ServerInstance,
    },
    request::{Coverage, ProgressTracker},
    storage::Cache,
};
use gen_lsp_types as lsp;
use lspd_api::{Diagnostic, Severity};
use lspd_base::{Result, text::Text};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

const MAX_FILES: usize = 1024;

/// The last diagnostics of each file from a checker that reads only the disk.
#[derive(Default)]
pub struct CompilerDiagnosticsCache(Cache<PathBuf, Arc<FileDiagnostics>, MAX_FILES>);

pub async fn get_editor_diagnostics(
    coverage: &Coverage,
    guard: ServerGuard,
    file: &Path,
    cache: &CompilerDiagnosticsCache,
) -> Result<Vec<lsp::Diagnostic>> {
    let (server, text) = (guard.server.clone(), guard.open(file).await?);
    let has_disk_checker = server.adapter.get_disk_checker().is_some();
    if has_disk_checker && guard.get_overlay().is_empty() {
        drop(guard);
        let results = DiagnosticsByFile::default();
        collect_diagnostics(
            &server,
            &Overlay::EMPTY,
            &[file.to_owned()],
            &results,
            &ProgressTracker::default(),
            CacheReuse::Exact,
        )
        .await?;
        results
            .into_inner()
            .into_iter()
            .for_each(|(path, diagnostics)| cache.0.insert(path, diagnostics));
        return Ok(cache.get_on_unchanged_lines(&server, file, &text));
    }
    let raw = get_raw_diagnostics(&guard, file).await?;
    if let (Some(IncompleteReason::Unproven(reason)), false) = (raw.incomplete, has_disk_checker) {
        coverage.add_note(reason);
    }
    server
        .launch
        .diagnostics_problem
        .iter()
        .for_each(|problem| coverage.add_note(problem.to_string()));
    let mut items = raw.items;
    items.iter_mut().for_each(|item| _ = item.source.get_or_insert_with(|| server.id().into()));
    let mut from_checker = cache.get_on_unchanged_lines(&server, file, &text);
    from_checker.retain(|old| {
        !items
            .iter()
            .any(|item| item.code == old.code && item.range.start.line == old.range.start.line)
    });
    items.extend(from_checker);
    Ok(items)
}

impl CompilerDiagnosticsCache {
    fn get_on_unchanged_lines(
        &self,
        server: &ServerInstance,
        file: &Path,
        text: &Text,
    ) -> Vec<lsp::Diagnostic> {
        let Some((checker, diagnostics)) = server.adapter.get_disk_checker().zip(self.0.get(file))
        else {
            return Vec::new();
        };
        let convert = |Diagnostic { span, severity, code, message, .. }: &Diagnostic| {
            let start = text.get_offset(file, span.line, span.column).ok()?;
            let end = text.get_offset(file, span.end_line, span.end_column).unwrap_or(start);
            (text.to_source_span(file, &(start..start)).text == span.text).then(|| {
                lsp::Diagnostic {
                    range: server.codec.to_lsp_range(text, &(start..end.max(start))),
                    severity: Some(match severity {
                        Severity::Error => lsp::DiagnosticSeverity::Error,
                        Severity::Warning => lsp::DiagnosticSeverity::Warning,
                        Severity::Info => lsp::DiagnosticSeverity::Information,
                        Severity::Hint => lsp::DiagnosticSeverity::Hint,
                    }),
                    code: code.clone().map(lsp::Code::String),
                    message: lsp::Message::String(message.clone()),
                    source: Some(checker.get_name().into()),
                    ..Default::default()
                }
            })
        };
        diagnostics.items.iter().filter_map(convert).collect()
    }
}

//! Diagnostics strategies for servers whose pushes carry no document version.

use crate::{
    instance::{IncompleteReason, RawDiagnostics, ServerGuard},
    lsp::protocol::DocumentParams,
};
use gen_lsp_types as lsp;
use lspd_base::{Error, Result};
use std::{path::Path, time::Duration};

/// Implements `DiagnosticsStrategy::Resend`.
pub async fn resend_and_wait(guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
    guard.server.wait_until_indexed().await?;
    flush_messages(guard, file).await?;
    let mut items = Vec::new();
    for _ in 0..=guard.server.launch.spec.stale_push_count {
        items = resend_until_push(guard, file).await?;
    }
    Ok(items.into())
}

async fn resend_until_push(guard: &ServerGuard, file: &Path) -> Result<Vec<lsp::Diagnostic>> {
    let mut timeout = guard.server.launch.spec.resend_timeout.unwrap_or(Duration::MAX);
    loop {
        guard.reopen(file, guard.open(file).await?);
        if let Ok(push) = tokio::time::timeout(timeout, guard.wait_for_push(file, false)).await {
            return Ok(push?.diagnostics.to_vec());
        }
        timeout = timeout.saturating_mul(2);
    }
}

/// Implements `DiagnosticsStrategy::Standing`.
pub async fn get_last_push(guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
    // The first response may come while the server waits for its settings, or before it reports work.
    flush_messages(guard, file).await?;
    guard.server.wait_until_indexed().await?;
    flush_messages(guard, file).await?;
    let (state, spec) = (guard.server.client.state.borrow(), &guard.server.launch.spec);
    let is_error = |item: &lsp::Diagnostic| item.severity == Some(lsp::DiagnosticSeverity::Error);
    let mut published = state.all_published.iter().flatten();
    let is_blocked = spec.stops_at_errors
        && published.any(|(other, items)| other != file && items.iter().any(is_error));
    let items = state.all_published.as_ref().and_then(|all| all.get(file));
    Ok(RawDiagnostics {
        items: items.map(|items| items.to_vec()).unwrap_or_default(),
        incomplete: is_blocked.then(|| {
            IncompleteReason::Blocked(format!("`{}` stopped at an error in another file", spec.id))
        }),
    })
}

/// Returns when the server has processed every earlier message.
pub(super) async fn flush_messages(guard: &ServerGuard, file: &Path) -> Result<()> {
    match guard
        .request_raw(&guard.server.launch.spec.flush_method, &DocumentParams::new(file))
        .await
    {
        // An error response is ordered too.
        Ok(_) | Err(Error::Rejected { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

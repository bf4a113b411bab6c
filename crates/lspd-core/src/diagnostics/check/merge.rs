//! Deduplicates the diagnostics that several servers report.

use super::batch::ServerBatch;
use lspd_api::Diagnostic;
use lspd_config::catalog::Role;
use std::collections::HashMap;

/// Sorts by severity. Of two duplicates, the more severe is kept, or else the one that is not a
/// linter's.
pub fn merge_diagnostics(mut items: Vec<Diagnostic>, batches: &[ServerBatch]) -> Vec<Diagnostic> {
    let specs: HashMap<_, _> =
        batches.iter().map(|batch| (&batch.launch.spec.id, &batch.launch.spec)).collect();
    let is_linter =
        |item: &Diagnostic| specs.get(&item.server).is_some_and(|spec| spec.role == Role::Linter);
    items.sort_by(|a, b| (a.severity, is_linter(a), a).cmp(&(b.severity, is_linter(b), b)));
    items.dedup();
    let mut first_server_by_key = HashMap::new();
    items.retain(|item| {
        let category = specs.get(&item.server).and_then(|spec| {
            spec.diagnostic_categories.get(item.code.as_deref().unwrap_or_default())
        });
        // Parsers agree on the line of a syntax error, but seldom on the column.
        let column =
            Some(item.span.column).filter(|_| category.is_none_or(|category| category != "syntax"));
        let key = (
            item.span.path.clone(),
            item.span.line,
            column,
            category.unwrap_or(&item.message).to_lowercase(),
        );
        *first_server_by_key.entry(key).or_insert_with(|| item.server.clone()) == item.server
    });
    items.sort();
    items
}

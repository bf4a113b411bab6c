//! The outcome of a verified search, and its part of the answer.

use super::{Occurrence, TargetKind, audit::TIMEOUT_REASON, files::SourceFiles};
use crate::request::RequestContext;
use lspd_api::{Location, Unresolved};
use lspd_base::format::pluralize;
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

#[derive(Default)]
pub struct Verified {
    pub name: String,
    pub kind: TargetKind,
    pub declarations: Vec<Occurrence>,
    /// What the target's server returned. Their files are not parsed.
    pub found: BTreeSet<Occurrence>,
    /// The references that it omitted.
    pub added: Vec<Occurrence>,
    /// Calls of a variable or property of the same name, whose value is the target.
    pub indirect_calls: Vec<Occurrence>,
    /// The implementations that were found from `added`.
    pub implementations: Vec<Occurrence>,
    /// Code that contains the name and could not be bound, with the reason.
    pub unresolved: BTreeMap<Occurrence, String>,
    pub text_matches: Vec<Occurrence>,
    /// Where the search started.
    pub(super) origin: Option<Occurrence>,
    pub(super) errors: BTreeSet<String>,
    pub(super) files: Option<Arc<SourceFiles>>,
}

impl Verified {
    pub fn has_timed_out(&self) -> bool {
        self.unresolved.values().any(|reason| reason == TIMEOUT_REASON)
    }

    /// The references that satisfy `is_omitted`, with their syntax.
    pub async fn list_references(
        &self,
        is_omitted: impl Fn(&Occurrence) -> bool,
    ) -> Vec<Occurrence> {
        let all = self.found.iter().chain(&self.added);
        let references: Vec<_> = all.filter(|occurrence| is_omitted(occurrence)).cloned().collect();
        if let Some(files) = &self.files {
            files.parse(&references).await;
        }
        references
    }

    /// Lists the unresolved occurrences in the answer, which they make `partial`.
    pub fn mark_unresolved(&self, context: &RequestContext) {
        if let Some(summary) = report_unresolved(context, &self.name, &self.unresolved) {
            context.coverage.mark_incomplete(summary);
        }
    }
}

impl Occurrence {
    pub fn to_location(&self) -> Location {
        let enclosing =
            self.get_enclosing_function().map(|function| function.qualified_name.clone());
        Location { span: self.to_span(), enclosing }
    }
}

/// Lists `unresolved` in the answer without changing its state. Returns a summary if there are any.
pub fn report_unresolved(
    context: &RequestContext,
    name: &str,
    unresolved: &BTreeMap<Occurrence, String>,
) -> Option<String> {
    let mut sorted: Vec<_> = unresolved.iter().collect();
    sorted.sort_by_key(|(_, reason)| (*reason == TIMEOUT_REASON, *reason));
    let listed = sorted.into_iter().take(context.limit).map(|(occurrence, reason)| Unresolved {
        location: occurrence.to_location(),
        reason: reason.clone(),
    });
    context.coverage.add_unresolved(listed, unresolved.len());
    let count = pluralize(unresolved.len(), "unresolved occurrence");
    (!unresolved.is_empty()).then(|| format!("{count} of `{name}`"))
}

pub fn report_text_matches(context: &RequestContext, text_matches: &[Occurrence]) {
    let listed = text_matches.iter().take(context.limit).map(Occurrence::to_span);
    context.coverage.add_text_matches(listed, text_matches.len());
}

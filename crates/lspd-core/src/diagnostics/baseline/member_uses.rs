//! Asks the server which files declare the members that a file uses, so that impact analysis can
//! skip the uses of another member with the same name.

use super::BaselineComparer;
use crate::{
    blocking::run_blocking,
    diagnostics::impact::{MemberDefinitions, OracleAnswers},
    instance::{ServerGuard, ServerInstance},
    symbols::find_definitions,
};
use futures_util::future::try_join_all;
use lspd_base::Result;
use lspd_syntax::module_summary::{
    NameHash,
    python::{ReferenceUses, list_reference_uses},
    to_member_reference,
};
use std::{collections::BTreeSet, path::Path, sync::Arc};

/// The files that are opened under one guard. The first round has only one batch, so that the
/// first errors come early.
const BATCH_SIZE: usize = 16;

impl BaselineComparer<'_> {
    /// Whether the likeliest users of a changed member are still to be found.
    pub fn needs_first_members(&self) -> bool {
        let (queries, edited) = (&self.reach.queries.members, &self.reach.affected.edited_names);
        // The users of an edited declaration are likelier, and may be known already.
        let is_likeliest = |reference: &NameHash| {
            edited.is_empty()
                || edited.contains(reference)
                || edited.contains(&to_member_reference(*reference))
        };
        queries.values().flat_map(|it| &it.names).any(is_likeliest)
            && self.answers.as_ref().is_some_and(|it| it.members.is_empty())
    }

    /// Adds the answers to the queries about members, nearest file first.
    pub(super) async fn resolve_members(&self, answers: &mut OracleAnswers) -> Result<()> {
        let mut queries = Vec::from_iter(&self.reach.queries.members);
        queries.sort_by_key(|(_, query)| query.distance);
        if self.needs_first_members() {
            queries.truncate(BATCH_SIZE);
        }
        for batch in queries.chunks(BATCH_SIZE) {
            let request = |server: Arc<ServerInstance>| async move {
                let guard = server.acquire(&self.changes.overlay).await?;
                let requests = batch.iter().map(|(file, it)| {
                    request_members(&guard, file, it.names.iter().copied().collect())
                });
                try_join_all(requests.collect::<Vec<_>>()).await
            };
            let results = self.context.servers.with_server(self.launch, request).await?;
            for ((file, _), members) in batch.iter().zip(results) {
                answers.members.entry((*file).clone()).or_default().extend(members);
            }
        }
        tracing::debug!(resolved_files = queries.len());
        Ok(())
    }
}

async fn request_members(
    guard: &ServerGuard,
    file: &Path,
    names: Vec<NameHash>,
) -> Result<Vec<(NameHash, MemberDefinitions)>> {
    // An unreadable file counts as affected, and its check reports the cause.
    let Ok(text) = guard.open(file).await else {
        return Ok(names.into_iter().map(|name| (name, None)).collect());
    };
    let (uses, names) =
        run_blocking(move || (list_reference_uses(text.as_str(), &names), names)).await;
    let mut members = Vec::new();
    for (name, ReferenceUses { offsets, is_declared }) in names.into_iter().zip(uses) {
        let mut files = BTreeSet::from_iter(is_declared.then(|| file.to_owned()));
        for offset in offsets.iter().flatten() {
            files.extend(
                find_definitions(guard, file, *offset).await?.into_iter().map(|(path, _)| path),
            );
        }
        members.push((name, offsets.map(|_| files)));
    }
    Ok(members)
}

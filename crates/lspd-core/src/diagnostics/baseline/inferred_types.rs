//! Asks the server for inferred types in the base and now, so that impact analysis can stop at
//! those that have not changed.

use super::BaselineComparer;
use crate::{
    adapters::{PrintedNames, TypeComparison, compare_hovers},
    diagnostics::{
        changes::Reach,
        impact::{Hovers, TypeAnswer, TypeId},
        snapshot_check::build_overlay,
    },
    instance::{Overlay, ServerGuard, ServerInstance},
    lsp::protocol,
    symbols::build_position_params,
};
use futures_util::future::try_join_all;
use gen_lsp_types as lsp;
use lspd_base::Result;
use lspd_config::catalog::TypeDisplay;
use std::{collections::HashMap, sync::Arc};

/// The types requested under one guard. Other callers are served between batches.
const BATCH_SIZE: usize = 64;

impl BaselineComparer<'_> {
    /// Compares the answers that have stopped a change with the base.
    pub(super) async fn confirm_types(
        &self,
        display: TypeDisplay,
        answers: &mut HashMap<TypeId, TypeAnswer>,
    ) -> Result<()> {
        let offsets = self.reach.queries.base_types.iter().map(|(id, offsets)| (id, &offsets[..]));
        for (id, old) in self.fetch_base_hovers(offsets.collect()).await? {
            answers.entry(id.clone()).and_modify(|it| confirm_answer(display, it, &old));
        }
        Ok(())
    }

    /// Only the first round asks the base too, because most edits need no other.
    pub(super) async fn compare_types(
        &self,
        display: TypeDisplay,
        answers: &mut HashMap<TypeId, TypeAnswer>,
    ) -> Result<()> {
        let Reach { queries, beyond_overlay, beyond_snapshot, .. } = &self.reach;
        let (exact, inexact): (Vec<_>, Vec<_>) =
            queries.types.iter().partition(|((file, _), _)| {
                beyond_overlay.get_rank(file).or(beyond_snapshot.get_rank(file)).is_none()
            });
        let list_offsets = |side: usize| {
            Vec::from_iter(exact.iter().map(|(id, offsets)| (*id, &offsets[side][..])))
        };
        let old_hovers = match answers.is_empty() && !exact.is_empty() {
            true => self.fetch_base_hovers(list_offsets(0)).await?,
            false => HashMap::new(),
        };
        for (id, new) in self.request_hovers(&self.changes.overlay, &list_offsets(1)).await? {
            let mut answer = compare_all_hovers(display, &new, &new);
            answer.unconfirmed_hovers = Some(new);
            if let Some(old) = old_hovers.get(id) {
                confirm_answer(display, &mut answer, old);
            }
            answers.insert(id.clone(), answer);
        }
        let different = TypeAnswer {
            comparison: TypeComparison::Different,
            names: PrintedNames::default(),
            unconfirmed_hovers: None,
        };
        answers.extend(inexact.iter().map(|(id, _)| ((*id).clone(), different.clone())));
        tracing::debug!(compared_types = exact.len());
        Ok(())
    }

    async fn fetch_base_hovers<'q>(
        &self,
        mut queries: Vec<(&'q TypeId, &[u32])>,
    ) -> Result<HashMap<&'q TypeId, Hovers>> {
        let (baseline, environment_hash) = self.open_baseline().await?;
        let get_key = |id: &TypeId| (id.clone(), environment_hash);
        let stored =
            queries.iter().filter_map(|(id, _)| Some((*id, baseline.hovers.get(&get_key(id))?)));
        let mut hovers: HashMap<_, _> = stored.collect();
        queries.retain(|(id, _)| !hovers.contains_key(id));
        let overlay = build_overlay(&self.changes.snapshot, &self.launch.spec);
        let requested = self.request_hovers(&overlay, &queries).await?;
        if self.is_current().await {
            requested.iter().for_each(|(id, it)| baseline.hovers.insert(get_key(id), it.clone()));
        }
        tracing::debug!(base_hovers = requested.len());
        hovers.extend(requested);
        Ok(hovers)
    }

    async fn request_hovers<'q>(
        &self,
        overlay: &Overlay,
        queries: &[(&'q TypeId, &[u32])],
    ) -> Result<Vec<(&'q TypeId, Hovers)>> {
        let mut results = Vec::new();
        for batch in queries.chunks(BATCH_SIZE) {
            let request = |server: Arc<ServerInstance>| async move {
                let guard = server.acquire(overlay).await?;
                let requests = batch.iter().map(|(id, offsets)| request_type(&guard, id, offsets));
                try_join_all(requests.collect::<Vec<_>>()).await
            };
            let hovers = self.context.servers.with_server(self.launch, request).await?;
            results.extend(batch.iter().map(|(id, _)| *id).zip(hovers));
        }
        Ok(results)
    }
}

fn confirm_answer(display: TypeDisplay, answer: &mut TypeAnswer, old: &Hovers) {
    if let Some(new) = answer.unconfirmed_hovers.take() {
        *answer = compare_all_hovers(display, old, &new);
        tracing::trace!(comparison = ?answer.comparison, ?old, ?new);
    }
}

fn compare_all_hovers(display: TypeDisplay, old: &Hovers, new: &Hovers) -> TypeAnswer {
    let (pairs, mut names) =
        (old.iter().zip(&**new).filter(|_| old.len() == new.len()), PrintedNames::default());
    let comparison = pairs.map(|(old, new)| compare_hovers(display, old, new, &mut names)).max();
    TypeAnswer {
        comparison: comparison.unwrap_or(TypeComparison::Different),
        names,
        unconfirmed_hovers: None,
    }
}

async fn request_type(guard: &ServerGuard, (file, _): &TypeId, offsets: &[u32]) -> Result<Hovers> {
    let mut hovers = Vec::new();
    for offset in offsets {
        let params = build_position_params(guard, file, *offset as usize).await?;
        let response = guard.request_cached::<protocol::Hover>(&params).await?;
        hovers.push(match response.and_then(|hover| hover.contents) {
            Some(lsp::Contents::MarkupContent(markup)) => markup.value,
            _ => String::new(),
        });
    }
    Ok(hovers.into())
}

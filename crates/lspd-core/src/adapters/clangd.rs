//! clangd, which answers from its last build of each file and keeps the headers that it parsed.

use crate::{
    instance::{ServerAdapter, ServerGuard, ServerInstance},
    routing::is_header,
    watch::ChangeBatch,
};
use async_trait::async_trait;
use lspd_base::{Result, text::Text};
use serde_json::{Map, Value};
use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

#[derive(Default)]
pub struct ClangdAdapter {
    has_header_changed: AtomicBool,
}

#[async_trait]
impl ServerAdapter for ClangdAdapter {
    fn adjust_changes(&self, batch: &mut ChangeBatch) {
        self.has_header_changed.fetch_or(contains_header(batch), Relaxed);
    }

    /// clangd indexes closed files only at its start. The next process indexes the includers of
    /// the changed headers again; see `routing/clangd_index.rs`.
    async fn prepare_search(&self, server: &ServerInstance) -> Result<()> {
        server.subscription().scope.barrier().await;
        let _pause = server.pause_synchronization().await;
        match self.has_header_changed.load(Relaxed) || server.subscription().peek(contains_header) {
            true => Err(server.mark_outdated("a header changed before a search".into())),
            false => Ok(()),
        }
    }

    /// After `didChange`, even with `forceRebuild`, clangd first publishes a result for the old
    /// headers under the new version.
    fn requires_reopen(&self, old: &Text, new: &Text, is_only_change: bool) -> bool {
        !is_only_change
            || old.as_str() == new.as_str()
            || !iter_directives(old).eq(iter_directives(new))
    }

    fn get_change_extensions(&self) -> Map<String, Value> {
        Map::from_iter([("wantDiagnostics".to_owned(), true.into())])
    }

    async fn wait_until_built(&self, guard: &ServerGuard, file: &Path) -> Result<()> {
        if guard.server.launch.spec.diagnostics.uses_push() {
            guard.wait_for_push(file, true).await?;
            guard.wait_for_all_pushes().await?;
        }
        Ok(())
    }
}

fn contains_header(batch: &ChangeBatch) -> bool {
    // A project file restarts the server by itself, if its content has changed.
    let is_database = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "txt");
    batch
        .changes
        .iter()
        .any(|(path, change)| !change.is_dir && is_header(path) && !is_database(path))
}

fn iter_directives(text: &Text) -> impl Iterator<Item = &str> {
    text.as_str().lines().filter(|line| line.trim_start().starts_with('#') || line.ends_with('\\'))
}

//! gopls, which compares file contents and ignores the kind of a file event.
//!
//! If it lists a directory while a file is briefly absent, it never sees that file again. Opening a
//! file that it has never seen makes it list the directory again.

mod cache_keys;
mod embeds;
mod module_files;

use crate::{
    instance::{Documents, ServerAdapter, ServerGuard, ServerInstance},
    routing::LaunchConfig,
    watch::{Change, ChangeBatch, ChangeKind},
};
use async_trait::async_trait;
use cache_keys::{CacheKeys, has_incomplete_cache_keys};
use gen_lsp_types as lsp;
use lspd_base::{
    Result,
    text::{Text, is_word_char},
};

use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Opened and closed, never written.
const PLACEHOLDER_NAME: &str = "lspd_placeholder.go";
const PLACEHOLDER_TEXT: &str = "package p\n";

#[derive(Default)]
pub struct GoplsAdapter {
    cache_keys: CacheKeys,
}

#[async_trait]
impl ServerAdapter for GoplsAdapter {
    async fn check_project_file(
        &self,
        server: &ServerInstance,
        file: &Path,
    ) -> Result<Option<Vec<lsp::Diagnostic>>> {
        module_files::check_module_file(&server.launch, file).await.map(Some)
    }

    async fn prepare_pull(&self, guard: &ServerGuard, file: &Path) {
        if has_incomplete_cache_keys(&guard.server) {
            self.cache_keys.complete(guard, file).await;
        }
    }

    fn adjust_changes(&self, batch: &mut ChangeBatch) {
        let recreated = batch
            .changes
            .values_mut()
            .filter(|change| change.was_deleted && change.kind == ChangeKind::Changed);
        recreated.for_each(|change| change.kind = ChangeKind::Created);

        // gopls resolves `//go:embed` only when it loads a package, which a new file makes it do.
        let structural = batch
            .changes
            .iter()
            .filter(|(_, change)| !change.is_dir && change.kind != ChangeKind::Changed);
        let embedders = embeds::find_embedders(structural.map(|(path, _)| path.as_path()));
        batch.changes.retain(|path, change| {
            change.is_dir || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("go"))
        });
        for file in embedders {
            let created = Change {
                kind: ChangeKind::Created,
                is_dir: false,
                in_packages: false,
                previous_mtime: None,
                was_deleted: false,
            };
            batch.changes.entry(file).or_insert(created).kind = ChangeKind::Created;
        }
    }

    /// gopls loads other platforms by itself, but not other build tags.
    fn build_enabling_options(&self, _launch: &LaunchConfig, files: &[PathBuf]) -> Option<Value> {
        let texts: Vec<_> = files.iter().filter_map(|file| Text::read(file).ok()).collect();
        let tags: BTreeSet<_> =
            texts.iter().flat_map(|text| list_required_tags(text.as_str())).collect();
        let tags = Vec::from_iter(tags).join(",");
        (!tags.is_empty()).then(|| json!({ "buildFlags": [format!("-tags={tags}")] }))
    }

    fn after_file_sync(&self, documents: &mut Documents, sources: &[(&Path, ChangeKind)]) {
        let structural = sources.iter().filter(|(_, kind)| *kind != ChangeKind::Changed);
        for path in structural
            .map(|(path, _)| path.with_file_name(PLACEHOLDER_NAME))
            .collect::<BTreeSet<_>>()
        {
            documents.open(&path, Arc::new(Text::new(PLACEHOLDER_TEXT.into())), None);
            documents.close(&path);
        }
    }
}

/// The tags that the `//go:build` line names without `!`. `ignore` is excluded, because it would add
/// unrelated programs to every package, the standard library's too.
fn list_required_tags(source: &str) -> impl Iterator<Item = &str> {
    let constraint = source.lines().find_map(|line| line.strip_prefix("//go:build "));
    let terms = constraint.unwrap_or_default().split(['&', '|', '(', ')']).map(str::trim);
    terms.filter(|term| !term.is_empty() && *term != "ignore" && term.chars().all(is_word_char))
}

//! Selects the affected files of each language, and the other affected files.

use super::{
    OldTexts,
    documents::list_example_documents,
    foreign_links::{ForeignLinks, is_shell_test},
    is_document, is_followed,
    propagation::{self, UnknownCause},
    pytest_config::PytestConfig,
    sources::{Sources, detect_family},
};
use crate::{
    blocking::run_blocking, diagnostics::changes::CheckoutChanges, request::RequestContext,
};
use lspd_api::{AffectedFile, ImpactReason};
use lspd_config::catalog::{ImpactAnalysis, Role};
use lspd_syntax::{occurrences::LanguageFamily, test_files::has_test_name};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

pub struct Analysis<'a> {
    pub context: &'a RequestContext,
    pub changes: &'a CheckoutChanges,
    /// The files of the checkout.
    pub paths: &'a [PathBuf],
    pub old_texts: &'a Arc<OldTexts>,
    pub links: Arc<ForeignLinks>,
    /// A changed file is neither a followed source nor a document, so every test is included.
    pub has_opaque_change: bool,
}

impl Analysis<'_> {
    pub async fn find_affected_sources(
        &self,
        family: LanguageFamily,
        analysis: Option<ImpactAnalysis>,
    ) -> Vec<AffectedFile> {
        let Self { context, changes, .. } = *self;
        let is_member = |path: &&PathBuf| detect_family(path) == Some(family);
        let paths = Vec::from_iter(self.paths.iter().filter(is_member).cloned());
        let exporter = self.links.find_exporter(family).filter(|_| !paths.is_empty());
        let includes_all_tests = self.has_opaque_change && !paths.is_empty() || exporter.is_some();
        if !includes_all_tests
            && !self.old_texts.keys().any(|it| is_member(&it))
            && !self.links.has_dependent(family)
        {
            return Vec::new();
        }
        let mut specs = context.project.settings.config.servers.iter();
        let spec =
            specs.find(|it| Some(it.impact_analysis) == analysis && it.role == Role::Language);
        // `Sources::load` computes each missing summary together with the usage of that file.
        let index = match spec {
            Some(spec) => Some(changes.load_index(spec, false).await),
            None => None,
        };
        let (workspaces, old_texts) = (context.project.workspaces.clone(), self.old_texts.clone());
        let (checkout, links) = (changes.snapshot.checkout.clone(), self.links.clone());
        let configs = PytestConfig::list_files(if family == LanguageFamily::Python {
            self.paths
        } else {
            &[]
        });
        let ((affected, unknown_cause), sources) = run_blocking(move || {
            let pytest = PytestConfig::load(&configs);
            let sources = Sources::load(
                &workspaces,
                family,
                checkout,
                paths,
                &old_texts,
                index.as_deref(),
                pytest,
            );
            (
                propagation::find_affected_files(&sources, &links.dependents, includes_all_tests),
                sources,
            )
        })
        .await;
        // The index adopts the summaries that `sources` keeps alive, for the next request.
        if let Some(spec) = spec {
            changes.load_index(spec, true).await;
        }
        run_blocking(move || drop(sources)).await;
        if let Some(cause) = unknown_cause.filter(|_| !self.has_opaque_change) {
            let (path, reason) = match cause {
                UnknownCause::ImplicitLoad(path) => (path, "no import shows what loads it"),
                UnknownCause::UnknownWrite(path) => {
                    (path, "it may modify a file, a database or a computed variable")
                }
            };
            let path = context.paths.display_path(&path);
            context
                .coverage
                .add_note(format!("every test in the language of {path} is included: {reason}"));
        }
        if let Some(path) = exporter.filter(|_| !self.has_opaque_change) {
            let path = context.paths.display_path(path);
            context.coverage.add_note(format!(
                "every test in another language is included: {path} exports code to other languages"
            ));
        }
        affected
    }

    /// The affected files that are not sources in a language whose imports are followed.
    pub async fn find_other_files(&self, affects_python: bool) -> Vec<AffectedFile> {
        let (links, checkout) = (&self.links, &self.changes.snapshot.checkout);
        let reads_documents = affects_python
            || self.has_opaque_change
            || self.old_texts.keys().any(|path| is_document(path, checkout));
        let paths = if reads_documents { self.paths.to_vec() } else { Vec::new() };
        let examples =
            BTreeMap::from_iter(run_blocking(move || list_example_documents(&paths)).await);
        let mut is_family_affected = BTreeMap::new();
        let files = self.paths.iter().filter(|path| !is_followed(path)).filter_map(|path| {
            let is_test =
                has_test_name(path) || is_shell_test(path) || examples.get(path) == Some(&true);
            let is_affected = match detect_family(path) {
                _ if examples.contains_key(path) => affects_python || self.has_opaque_change,
                _ if !is_test => false,
                _ if self.has_opaque_change => true,
                Some(family) => *is_family_affected.entry(family).or_insert_with(|| {
                    links.has_dependent(family) || links.find_exporter(family).is_some()
                }),
                None => links.has_foreign_change(None),
            };
            let reason = match self.old_texts.contains_key(path) {
                true => ImpactReason::Changed,
                false => is_affected.then_some(ImpactReason::Unknown)?,
            };
            Some(AffectedFile { reason, distance: 0, path: path.clone(), is_test })
        });
        files.collect()
    }
}

//! `impact`: the symbols that differ from a commit, and the files that they can affect at run time.

mod analysis;
mod changed_symbols;
mod documents;
mod foreign_links;
mod propagation;
mod pytest_config;
mod shared_state;
mod sources;

use super::{Operation, OperationContext};
use crate::{
    blocking::run_blocking,
    diagnostics::changes::CheckoutChanges,
    instance::Overlay,
    request::RequestContext,
    workspace::{Content, read_blobs},
};
use analysis::Analysis;
use changed_symbols::find_changed_symbols;
use documents::{DOCUMENT_EXTENSIONS, has_extension};
use foreign_links::ForeignLinks;
use lspd_api::{AffectedFile, ChangedSymbol, Impact, ImpactAnswer};
use lspd_base::{Error, Result, format::pluralize, fs::TrackedFs, text::Text};
use lspd_config::catalog::ImpactAnalysis;
use lspd_syntax::{
    occurrences::{Language, LanguageFamily},
    test_files::{has_test_name, is_test_code},
};
use sources::detect_family;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The languages whose imports are followed, each with the analysis that resolves them.
const FAMILIES: [(LanguageFamily, Option<ImpactAnalysis>); 4] = [
    (LanguageFamily::Python, Some(ImpactAnalysis::Python)),
    (LanguageFamily::JavaScript, Some(ImpactAnalysis::Typescript)),
    (LanguageFamily::Go, Some(ImpactAnalysis::Go)),
    (LanguageFamily::Rust, None),
];

/// The text of each changed file in the base commit. `None` if it is new, or not a readable source.
type OldTexts = BTreeMap<PathBuf, Option<Arc<Text>>>;

impl Operation for Impact {
    async fn run(self, operation: OperationContext) -> Result<ImpactAnswer> {
        let context = &operation.begin_unshared_request(&self.options).await?;
        let mut changed = Vec::new();
        let files = async {
            let changes = find_changes(&operation, context, self.base.as_deref()).await?;
            let mut files;
            (changed, files) = analyze_changes(context, &changes, self.tests).await?;
            files.retain(|file| file.is_test || !self.tests);
            files.iter_mut().for_each(|file| file.path = context.paths.to_client_path(&file.path));
            context.coverage.record_syntax();
            Ok(files)
        };
        // A test runner that is given a truncated list would skip affected tests.
        let limit =
            if self.tests { self.options.limit.unwrap_or(usize::MAX) } else { context.limit };
        let files = context.deadline.run("following the changes", files).await;
        let answer = context.build_answer_with_limit(limit, files)?;
        let changed_total = changed.len();
        changed.truncate(context.limit);
        context.paths.map_to_client(&mut changed);
        Ok(ImpactAnswer { answer, changed, changed_total, tests_only: self.tests })
    }
}

async fn find_changes(
    operation: &OperationContext,
    context: &RequestContext,
    revision: Option<&str>,
) -> Result<CheckoutChanges> {
    let build_error = || Error::Input("`impact` needs a git repository with a commit".into());
    let checkout = TrackedFs::default().find_checkout(context.project.get_root());
    let tracker = &operation.engine.changes;
    let commit =
        tracker.resolve_base(context, &checkout.ok_or_else(build_error)?, revision).await?;
    tracker.find_changes(context, &commit.ok_or_else(build_error)?, &Overlay::EMPTY).await
}

async fn load_old_texts(changes: &CheckoutChanges) -> Result<OldTexts> {
    let mut texts =
        OldTexts::from_iter(changes.unreadable_files.iter().map(|it| (it.clone(), None)));
    for (path, content) in &changes.snapshot.contents {
        let text = match content {
            // No configured server reads it, so the comparison has not loaded it.
            Content::Blob(blob)
                if Language::detect(path, "").is_some() && !content.is_symlink() =>
            {
                read_blobs(&[blob]).await?.pop().map(|bytes| Arc::new(Text::decode(&bytes)))
            }
            _ => content.get_text().cloned(),
        };
        texts.insert(path.clone(), text);
    }
    Ok(texts)
}

fn is_followed(path: &Path) -> bool {
    FAMILIES.iter().any(|(family, _)| detect_family(path) == Some(*family))
}

fn is_document(path: &Path, checkout: &Path) -> bool {
    has_extension(path, &DOCUMENT_EXTENSIONS) && !is_test_code(path, checkout)
}

async fn analyze_changes(
    context: &RequestContext,
    changes: &CheckoutChanges,
    is_tests_only: bool,
) -> Result<(Vec<ChangedSymbol>, Vec<AffectedFile>)> {
    let checkout = &changes.snapshot.checkout;
    let inventory = context.project.list_files(checkout).await?;
    context.project.report_skipped(&inventory.skipped, "not analysed");
    let old_texts = Arc::new(load_old_texts(changes).await?);
    let opaque = Vec::from_iter(
        old_texts.keys().filter(|it| !is_followed(it) && !is_document(it, checkout)),
    );
    if let Some(first) = opaque.first() {
        context.coverage.add_note(format!(
            "every test is included: the users of {}, such as {}, are not known",
            pluralize(opaque.len(), "changed file"),
            context.paths.display_path(first)
        ));
    }
    let links = {
        let (workspaces, checkout) = (context.project.workspaces.clone(), checkout.clone());
        let (inventory, old_texts) = (inventory.clone(), old_texts.clone());
        run_blocking(move || {
            ForeignLinks::find(&workspaces, &checkout, &inventory.files, &old_texts)
        })
        .await
    };
    let (paths, has_opaque_change) = (&inventory.files[..], !opaque.is_empty());
    let analysis = Analysis {
        context,
        changes,
        paths,
        old_texts: &old_texts,
        links: Arc::new(links),
        has_opaque_change,
    };
    let mut files = Vec::new();
    for (family, import_analysis) in FAMILIES {
        files.extend(analysis.find_affected_sources(family, import_analysis).await);
    }
    let affects_python = files.iter().any(|it| {
        detect_family(&it.path) == Some(LanguageFamily::Python) && !has_test_name(&it.path)
    });
    files.extend(analysis.find_other_files(affects_python).await);
    files.sort();
    if is_tests_only {
        return Ok((Vec::new(), files));
    }
    let workspaces = context.project.workspaces.clone();
    Ok((run_blocking(move || find_changed_symbols(&workspaces, &old_texts)).await, files))
}

//! Which files of one server the changes of a checkout can affect.

use super::{
    CheckoutChanges, ignored_inputs,
    relevance::{get_package_name, get_reference_word},
};
use crate::{
    blocking::{map_in_parallel, run_blocking},
    diagnostics::impact::{
        ExternalNames, Impact, ModuleChange, ModuleIndex, OracleAnswers, OracleQueries, TypeOracle,
    },
    request::RequestContext,
    routing::Candidate,
    workspace::Content,
};
use lspd_base::{Result, paths::find_packages_dir};
use lspd_config::catalog::{ImpactAnalysis, ServerSpec};
use std::{
    cell::LazyCell,
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Default)]
pub struct Reach {
    /// The files that may have new diagnostics.
    pub affected: Impact,
    /// Those whose base diagnostics an overlay cannot give, because a file was added, deleted or
    /// is not a source.
    pub beyond_overlay: Impact,
    /// Those whose base diagnostics nothing can give any more, because the old content of an input
    /// is not known.
    pub beyond_snapshot: Impact,
    /// One of those inputs.
    pub lost_input: Option<PathBuf>,
    /// The questions for the server. `affected` is incomplete until there are none.
    pub queries: OracleQueries,
}

/// The changed files that matter to one server, by what can be known of each.
#[derive(Default)]
struct ChangedInputs {
    /// Sources whose text changed.
    modified: Vec<PathBuf>,
    /// Sources that were added or deleted, and data that sources import.
    structural: Vec<PathBuf>,
    /// Inputs whose old content is not known.
    lost: Vec<PathBuf>,
    packages: Vec<PathBuf>,
    rewritten_packages: Vec<PathBuf>,
    /// The files that are none of these, which a source may embed.
    others: Vec<PathBuf>,
    /// A config has changed, or another input whose readers are not known, such as a source that a
    /// symlink gives another name.
    has_project_change: bool,
    /// A changed config whose old content is not known.
    lost_config: Option<PathBuf>,
}

impl CheckoutChanges {
    /// Without `answers`, each inferred type that may have changed counts as changed.
    pub async fn find_reach(
        self: &Arc<Self>,
        context: &RequestContext,
        candidate: &Candidate,
        answers: Option<Arc<OracleAnswers>>,
    ) -> Result<Reach> {
        if self.snapshot.contents.is_empty()
            && self.unreadable_files.is_empty()
            && self.ignored.is_empty()
        {
            return Ok(Reach::default());
        }
        let spec = &candidate.spec;
        let index = match spec.impact_analysis.follows_imports() {
            true => Some(self.load_index(spec, false).await),
            false => None,
        };
        let inputs = self.classify_changes(context, candidate, index.as_deref()).await?;
        let has_project_change = inputs.has_project_change;
        let changed = inputs.modified.iter().chain(&inputs.structural).chain(&inputs.lost);
        let edited: Vec<_> = changed.filter(|path| self.is_edited(path)).cloned().collect();
        let has_lost_config = inputs.lost_config.is_some();
        let lost_input =
            inputs.lost_config.iter().chain(&inputs.lost).chain(&inputs.packages).next().cloned();
        // Such a package can declare globals.
        let has_type_package =
            inputs.packages.iter().any(|it| it.to_string_lossy().contains("@types"));
        let mut reach = match index {
            Some(index) => {
                let answers = answers.filter(|_| !has_project_change && !has_lost_config);
                self.follow_imports(candidate, index, inputs, answers).await
            }
            None => self.follow_mentions(context, candidate, inputs).await?,
        };

        edited.into_iter().for_each(|path| reach.affected.add(path, 0));
        reach.affected.is_total |= has_project_change;
        reach.beyond_overlay.is_total |= has_project_change;
        reach.beyond_snapshot.is_total |= has_lost_config || has_type_package;
        reach.affected.extend(&reach.beyond_snapshot);
        Ok(Reach { lost_input, ..reach })
    }

    async fn classify_changes(
        &self,
        context: &RequestContext,
        candidate: &Candidate,
        index: Option<&ModuleIndex>,
    ) -> Result<ChangedInputs> {
        let (spec, mut inputs) = (&candidate.spec, ChangedInputs::default());
        let is_module =
            |path: &Path| index.map_or(spec.get_language(path).is_some(), |it| it.is_module(path));
        let is_config = |path: &Path| {
            index.map_or(spec.project_files.matches(path), |it| it.is_config(path))
                || candidate
                    .launch
                    .as_ref()
                    .is_ok_and(|it| it.extended_configs.files.contains(path))
        };
        let mut has_external_reference = None;
        for (path, content) in &self.snapshot.contents {
            let is_source = is_module(path)
                && !spec.is_dependency(path.strip_prefix(&self.snapshot.checkout).unwrap_or(path));
            let is_input = is_module(path)
                || is_config(path)
                || self.is_other_input(context, candidate, path).await?;
            if !is_input {
                inputs.others.push(path.clone());
                continue;
            }
            // An import graph covers the whole checkout.
            let is_in_graph = is_source && index.is_some();
            if !is_in_graph && !self.is_near_root(candidate, path) {
                if has_external_reference.is_none() {
                    has_external_reference = Some(self.has_external_reference(candidate).await);
                }
                if has_external_reference == Some(false) {
                    continue;
                }
            }
            let mut aliases = self.symlinks.iter().filter(|(_, target)| path.starts_with(target));
            inputs.has_project_change |=
                aliases.any(|(link, target)| is_module(link) || target != path);
            inputs.has_project_change |= !is_source || is_config(path);
            let is_text_edit = content.get_text().is_some()
                && !self.diff.deleted.contains(path)
                && !path.is_symlink();
            match is_text_edit && spec.get_language(path).is_some() {
                true => inputs.modified.push(path.clone()),
                false if is_source => inputs.structural.push(path.clone()),
                false => {}
            }
        }
        let ignored_configs =
            self.ignored.files.iter().filter(|path| ignored_inputs::is_config(path));
        let mut configs = self.unreadable_files.iter().chain(ignored_configs);
        inputs.lost_config =
            configs.find(|path| is_config(path) && self.is_near_root(candidate, path)).cloned();
        let is_near = |path: &&PathBuf| index.is_some() || self.is_near_root(candidate, path);
        let ignored =
            self.ignored.files.iter().filter(|_| spec.impact_analysis != ImpactAnalysis::File);
        inputs.lost = self
            .unreadable_files
            .iter()
            .chain(ignored)
            .filter(|it| is_module(it))
            .filter(is_near)
            .cloned()
            .collect();
        let filter_packages = |all: &[PathBuf]| -> Vec<_> {
            all.iter().filter(|it| is_package_of(spec, it)).cloned().collect()
        };
        inputs.packages = filter_packages(&self.ignored.packages);
        inputs.rewritten_packages = filter_packages(&self.ignored.rewritten_packages);
        if inputs.has_project_change {
            let redeclared = filter_packages(&self.list_redeclared_packages(spec).await);
            inputs.packages.extend_from_slice(&redeclared);
            inputs.rewritten_packages.extend(redeclared);
        }
        Ok(inputs)
    }

    async fn follow_imports(
        self: &Arc<Self>,
        candidate: &Candidate,
        configs: Arc<ModuleIndex>,
        inputs: ChangedInputs,
        answers: Option<Arc<OracleAnswers>>,
    ) -> Reach {
        let (spec, owned) = (&candidate.spec, self.clone());
        let has_only_text_edits = inputs.structural.is_empty()
            && inputs.lost.is_empty()
            && inputs.rewritten_packages.is_empty()
            && (inputs.others.is_empty() || !spec.embeds_files);
        let known = answers.clone();
        let (inputs, modified, local_queries) = run_blocking(move || {
            let modified = owned.summarize_changes(&configs, &inputs.modified);
            let oracle = TypeOracle::new(known.as_deref());
            let is_local = modified.iter().all(|change| configs.is_local(change, &oracle));
            (inputs, modified, is_local.then(|| oracle.into_queries()))
        })
        .await;
        // An edit of function bodies needs no other file's summary.
        if let Some(queries) = local_queries.filter(|_| has_only_text_edits) {
            return Reach { queries, ..Reach::default() };
        }
        let load_external = async { ExternalNames::load(candidate.launch.as_ref().ok()?).await };
        let ((index, external), owned) =
            (tokio::join!(self.load_index(spec, true), load_external), self.clone());
        run_blocking(move || {
            let structural = owned.summarize_changes(&index, &inputs.structural);
            let (oracle, external) = (TypeOracle::new(answers.as_deref()), external.as_deref());
            let affected =
                index.find_impact(&[&modified[..], &structural].concat(), external, &oracle);
            let queries =
                if affected.is_total { OracleQueries::default() } else { oracle.into_queries() };
            let mut reach = Reach { affected, queries, ..Reach::default() };
            let oracle = &TypeOracle::default();
            // The base imports what the old text of each modified file does.
            let base_index = LazyCell::new(|| {
                let mut base_index = ModuleIndex::clone(&index);
                base_index.summaries.extend(
                    modified.iter().filter_map(|it| Some((it.path.clone(), it.old.clone()?))),
                );
                base_index
            });
            let find_base_impact = |changes: &[ModuleChange]| match changes {
                [] => Impact::default(),
                _ => base_index.find_impact(changes, external, oracle),
            };
            reach.beyond_overlay = find_base_impact(&structural);
            let is_existence_change = |path: &&PathBuf| {
                owned.diff.added.contains(*path) || owned.diff.deleted.contains(*path)
            };
            for path in inputs.others.iter().chain(&inputs.structural).filter(is_existence_change) {
                for file in index.list_embedding_files(path) {
                    reach.affected.add(file.clone(), 1);
                    reach.beyond_overlay.add(file.clone(), 1);
                }
            }
            let files = inputs.lost.iter().map(|path| {
                let is_output =
                    index.is_build_output(path) || owned.unreadable_files.contains(path);
                index.build_unknown_change(path, !is_output)
            });
            let packages = inputs.packages.iter().map(|path| build_package_change(path));
            reach.beyond_snapshot = find_base_impact(&Vec::from_iter(files.chain(packages)));
            let rewritten = inputs.rewritten_packages.iter().map(|path| build_package_change(path));
            reach.affected.extend(&index.find_impact(&Vec::from_iter(rewritten), external, oracle));
            reach
        })
        .await
    }

    /// Blocking.
    fn summarize_changes(&self, index: &ModuleIndex, paths: &[PathBuf]) -> Vec<ModuleChange> {
        map_in_parallel(paths, |path| {
            let new = match self.overlay.get_text(path) {
                Some(text) => Some(index.summarize(path, text.as_str())),
                None => index.summarize_file(path),
            };
            let old = match &self.snapshot.contents[path] {
                Content::Absent => None,
                Content::Text(text) if !index.is_data(path) => {
                    Some(index.summarize(path, text.as_str()))
                }
                _ => return index.build_unknown_change(path, false),
            };
            ModuleChange { path: path.clone(), old, new }
        })
    }

    /// For a server whose dependencies between files are not modelled.
    async fn follow_mentions(
        &self,
        context: &RequestContext,
        candidate: &Candidate,
        inputs: ChangedInputs,
    ) -> Result<Reach> {
        let mut reach = Reach::default();
        let list_mentions = async |paths: &[PathBuf]| -> Result<Impact> {
            let mut impact = Impact::default();
            let words: BTreeSet<_> = paths.iter().filter_map(|it| get_reference_word(it)).collect();
            for word in words {
                let files = self.list_mentions(context, candidate, word, word).await?;
                files.into_iter().for_each(|file| impact.add(file, 1));
            }
            Ok(impact)
        };
        reach.beyond_snapshot =
            list_mentions(&[inputs.lost.clone(), inputs.packages].concat()).await?;
        inputs
            .lost
            .into_iter()
            .filter(|it| self.is_edited(it))
            .for_each(|it| reach.beyond_snapshot.add(it, 0));
        if candidate.spec.impact_analysis == ImpactAnalysis::Project {
            if !candidate.spec.checks_only_disk() {
                reach.affected = list_mentions(&inputs.modified).await?;
            }
            reach.beyond_overlay.is_total = !inputs.structural.is_empty();
            reach.affected.is_total = !inputs.modified.is_empty()
                || !inputs.rewritten_packages.is_empty()
                || reach.beyond_overlay.is_total
                || !reach.beyond_snapshot.ranks.is_empty();
            return Ok(reach);
        }
        // A linter can tell whether an import is the project's own, and whether a package has its
        // `__init__`.
        reach.beyond_overlay = list_mentions(&inputs.structural).await?;
        for path in
            inputs.structural.iter().filter(|path| path.with_extension("").ends_with("__init__"))
        {
            let siblings =
                self.inventory.files.iter().filter(|it| it.starts_with(path.with_file_name("")));
            siblings.for_each(|file| reach.beyond_overlay.add(file.clone(), 1));
        }
        reach.affected.ranks = reach.beyond_overlay.ranks.clone();
        inputs.structural.into_iter().for_each(|path| reach.beyond_overlay.add(path, 0));
        Ok(reach)
    }
}

fn is_package_of(spec: &ServerSpec, package: &Path) -> bool {
    find_packages_dir(package)
        .is_some_and(|it| spec.package_dirs.iter().any(|name| it.ends_with(name)))
}

fn build_package_change(package: &Path) -> ModuleChange {
    let name = get_package_name(package);
    ModuleChange::for_package(package.to_owned(), name.strip_prefix(".pnpm/").unwrap_or(&name))
}

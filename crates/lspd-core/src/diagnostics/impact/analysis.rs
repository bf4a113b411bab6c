//! The impact of a set of changes on the files of an index.

use super::{
    ExternalNames, Impact, ModuleChange, ModuleIndex,
    base_conflicts::list_modules_with_conflicts,
    exact_classes::ExactClasses,
    external_names::ImportedNames,
    graph::ModuleGraph,
    inferred_types::{ModuleVersions, TypeOracle},
    module_state::{Names, list_own_names},
    programs::add_programs_with_changed_globals,
    propagate::{NominalTyping, list_changed_statements, propagate_changes},
};
use lspd_config::catalog::ImpactAnalysis;
use lspd_syntax::module_summary::{ModuleSummary, hash_name, python};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

/// Files that mention a changed member rank first, then those that mention a changed name.
const RANKS_PER_TIER: usize = 1 << 16;

impl ModuleIndex {
    /// Whether the impact of `change` can be found without the other files' summaries.
    pub fn is_local(&self, change: &ModuleChange, oracle: &TypeOracle) -> bool {
        change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(old, new)| {
            let module = ModuleVersions { path: &change.path, old, new };
            (old.is_global, &old.loaded_modules) == (new.is_global, &new.loaded_modules)
                && (!self.reports_cycles || old.imports == new.imports)
                && list_changed_statements(old, new).iter().all(|it| {
                    oracle.find_change(module, it, None, &ExactClasses::default()).is_none()
                })
        })
    }

    /// The files that `changes` can affect. A summary in `changes` replaces the indexed one.
    pub fn find_impact(
        &self,
        changes: &[ModuleChange],
        external: Option<&ExternalNames>,
        oracle: &TypeOracle,
    ) -> Impact {
        let is_local = changes.iter().all(|change| self.is_local(change, oracle));
        let count_unparsed =
            || self.summaries.values().filter(|it| it.statements.has_failed()).count();
        let mut importers = Vec::new();
        loop {
            let unparsed_count = count_unparsed();
            let impact =
                self.find_impact_in_sources(&[changes, &importers].concat(), external, oracle);
            // The graph lacked the imports of a file whose syntax error was found on the way.
            if count_unparsed() > unparsed_count {
                continue;
            }
            if impact.is_total || is_local {
                return impact;
            }
            let previous_count = importers.len();
            importers = self.list_installed_importers(&impact, external);
            if importers.len() <= previous_count {
                return impact;
            }
        }
    }

    fn find_impact_in_sources(
        &self,
        changes: &[ModuleChange],
        external: Option<&ExternalNames>,
        oracle: &TypeOracle,
    ) -> Impact {
        let mut impact = Impact::default();
        if changes.is_empty() {
            return impact;
        }
        let mut changes = changes.to_vec();
        if self.spec.impact_analysis == ImpactAnalysis::Python {
            impact.is_total = changes.iter().any(|change| self.shadows_module(change, external));
            changes.extend(self.list_package_changes(&changes));
        }
        let mut pairs = BTreeMap::new();
        for ModuleChange { path, old, new } in changes.iter().rev() {
            let Some(absent) = old.as_ref().or(new.as_ref()).map(|it| Arc::new(it.absent())) else {
                continue;
            };
            pairs.insert(&**path, [old, new].map(|it| it.clone().unwrap_or(absent.clone())));
        }
        let unchanged = self.summaries.iter().filter(|(path, _)| !pairs.contains_key(&***path));
        let modules = pairs.iter().map(|(path, [_, new])| (*path, &**new));
        let mut graph =
            ModuleGraph::new(modules.chain(unchanged.map(|(path, it)| (&**path, &**it))).collect());
        if !self.spec.resolves_dynamic_imports {
            graph.remove_dynamic_imports();
        }
        if let Some(external) = external.filter(|_| self.knows_search_roots()) {
            self.restrict_top_level_imports(&mut graph, external);
        }
        let old_summaries: HashMap<_, _> =
            pairs.values().map(|[old, _]| &**old).enumerate().collect();
        let statements = pairs.values().map(|[old, new]| list_changed_statements(old, new));
        let statements: Vec<_> = statements.enumerate().collect();

        let mut states = propagate_changes(&graph, &statements, None);
        let variance_option = hash_name("infer_variance");
        let infers_variance = || graph.modules.iter().any(|(_, it)| it.mentions(variance_option));
        let has_dependents = states.iter().any(|state| state.distance > Some(0));
        if let Some(external) = external.filter(|_| has_dependents && !infers_variance()) {
            let summaries = graph.modules.iter().map(|(_, it)| it).chain(old_summaries.values());
            let members = summaries.flat_map(|summary| &summary.structural_members);
            let is_imported =
                |package: &str| graph.is_imported(&ModuleSummary::for_package(package));
            let ImportedNames { mut structural_members, type_names } =
                external.list_imported_names(&self.root, is_imported);
            structural_members.extend(members);
            // It stands for every attribute of its module.
            structural_members.insert(hash_name("__getattr__"));
            // Other checkers have plugins that make fields from a class's variables.
            let plain_classes = match self.spec.type_display {
                Some(_) => self.list_plain_classes(&graph, &old_summaries, external),
                None => Names::default(),
            };
            let class_names = oracle.list_class_names();
            let exact_classes = match oracle.has_server() {
                false => ExactClasses::default(),
                true => ExactClasses::new(&graph, &old_summaries, &plain_classes, &type_names),
            };
            let mut nominal = NominalTyping {
                structural_members,
                plain_classes,
                exact_classes,
                bound: &states,
                oracle,
                old_summaries: &old_summaries,
            };
            let mut narrowed = loop {
                let states = propagate_changes(&graph, &statements, Some(&nominal));
                if !nominal.exact_classes.update_depths(&class_names, &states) {
                    break states;
                }
            };
            for module in list_modules_with_conflicts(&graph, &narrowed) {
                narrowed[module].distance = narrowed[module].distance.or(states[module].distance);
            }
            states = narrowed;
        }

        let changed = || statements.iter().flat_map(|(_, statements)| statements);
        let members: Names = changed().flat_map(|it| &it.member_names).copied().collect();
        let names: Names = changed().flat_map(|it| &it.defined_names).copied().collect();
        let declarations = changed().filter(|it| it.inference.is_none());
        impact.edited_names =
            declarations.flat_map(|it| list_own_names(it, None)).map(|it| it.name).collect();
        let mut global_modules = Vec::new();
        for (module, ((path, summary), state)) in graph.modules.iter().zip(&states).enumerate() {
            let Some(distance) = state.distance else { continue };
            let mentions_any =
                |names: &&Names| distance == 0 || names.iter().any(|it| summary.mentions(*it));
            let tier = [&members, &names].iter().position(mentions_any).unwrap_or(2);
            impact.add(path.to_path_buf(), tier * RANKS_PER_TIER + distance);
            let was_global =
                old_summaries.get(&module).map_or(summary.is_global, |it| it.is_global);
            if was_global != summary.is_global || was_global && !state.names.is_empty() {
                global_modules.push(module);
            }
        }
        for (module, old) in old_summaries.iter().filter(|_| self.reports_cycles) {
            if old.imports != graph.get_summary(*module).imports {
                let members = graph.list_cycle_members(*module).into_iter();
                members
                    .for_each(|it| impact.add(graph.modules[it].0.to_owned(), 2 * RANKS_PER_TIER));
            }
        }

        match self.spec.impact_analysis {
            ImpactAnalysis::Typescript => {
                let programs = &self.configs.programs;
                add_programs_with_changed_globals(
                    &graph,
                    programs,
                    &global_modules,
                    &old_summaries,
                    &mut impact,
                )
            }
            _ => impact.is_total |= !global_modules.is_empty(),
        }
        impact
    }

    /// Whether a top-level Python module was added or deleted that installed code may import in
    /// place of its own dependency.
    fn shadows_module(&self, change: &ModuleChange, external: Option<&ExternalNames>) -> bool {
        let mut module = change.path.with_extension("");
        if module.ends_with("__init__") {
            module.pop();
        }
        let name = module.file_name().unwrap_or_default().to_string_lossy();
        change.old.is_some() != change.new.is_some()
            && !self.summaries.contains_key(&module.with_file_name("__init__.py"))
            && external.is_some_and(|external| external.has_module(&name))
    }

    /// What adding or deleting a Python file does to its directories: one that appears or
    /// disappears is a namespace package, and an `__init__` changes the modules below it.
    fn list_package_changes(&self, changes: &[ModuleChange]) -> Vec<ModuleChange> {
        let structural = changes.iter().filter(|it| it.old.is_some() != it.new.is_some());
        let structural: Vec<_> = structural.map(|change| &change.path).collect();
        let list_below = |directory: &Path| {
            let (directory, files) =
                (directory.to_owned(), self.summaries.range(directory.to_owned()..));
            files.take_while(move |(file, _)| file.starts_with(&directory))
        };
        let is_structural: HashSet<_> = structural.iter().copied().collect();
        let mut package_changes = Vec::new();
        for path in structural {
            let directories = path.ancestors().skip(1).take_while(|directory| {
                list_below(directory).all(|(file, _)| is_structural.contains(file))
            });
            for package in directories.map(|directory| directory.join("__init__.py")) {
                let keys = python::list_module_keys(&package);
                let new = Some(Arc::new(ModuleSummary { keys, ..ModuleSummary::default() }));
                package_changes.push(ModuleChange { path: package, old: None, new });
            }
            if let Some(directory) =
                path.parent().filter(|_| path.with_extension("").ends_with("__init__"))
            {
                package_changes.extend(list_below(directory).map(|(file, summary)| ModuleChange {
                    path: file.clone(),
                    old: None,
                    new: Some(summary.clone()),
                }));
            }
        }
        package_changes
    }
}

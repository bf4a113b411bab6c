//! Which Python classes may be enums, whose variables are a part of their whole type.

use super::{
    ExternalNames, ModuleIndex,
    graph::{ModuleGraph, ModuleId},
    module_state::Names,
};
use lspd_syntax::module_summary::{ALL, ModuleSummary, NameHash, hash_name};
use std::collections::{HashMap, HashSet};

/// The standard modules that have common base classes.
const PLAIN_MODULES: [&str; 2] = ["abc", "unittest"];

impl ModuleIndex {
    /// The names of the classes that derive only from common built-in classes, at any depth, in
    /// `graph` and in `old_summaries`.
    pub(super) fn list_plain_classes(
        &self,
        graph: &ModuleGraph,
        old_summaries: &HashMap<ModuleId, &ModuleSummary>,
        external: &ExternalNames,
    ) -> Names {
        let packages = self.summaries.keys().filter_map(|file| self.get_top_level_name(file));
        let own_packages = packages.filter(|name| !external.is_installed(&self.root, name));
        let plain_packages: Names = own_packages.chain(PLAIN_MODULES).map(hash_name).collect();
        // Classes are matched by name, so one of these can be taken for the project's own.
        let current = graph.modules.iter().map(|(_, summary)| *summary).enumerate();
        let summaries = current.chain(old_summaries.iter().map(|(module, it)| (*module, *it)));
        let (mut foreign_names, mut wildcard_modules) = (Names::default(), HashSet::new());
        for (module, summary) in summaries.clone() {
            for (package, name) in &summary.package_bindings {
                match *name {
                    _ if plain_packages.contains(package) => {}
                    ALL if wildcard_modules.contains(&module) => {}
                    ALL => wildcard_modules.extend(graph.list_dependents(module)),
                    name => _ = foreign_names.insert(name),
                }
            }
        }

        let mut bases = HashMap::<NameHash, Names>::new();
        for (module, summary) in summaries {
            let is_foreign =
                |name| foreign_names.contains(name) || wildcard_modules.contains(&module);
            for class in summary.classes.iter().filter(|it| !it.is_alias && !it.is_in_function) {
                let names = bases.entry(class.name).or_default();
                names.extend(&class.direct_base_names);
                names.extend(class.base_names.iter().any(is_foreign).then_some(ALL));
            }
        }
        let mut plain: Names = bases.keys().copied().collect();
        loop {
            bases.retain(|_, names| names.is_subset(&plain));
            if bases.len() == plain.len() {
                return plain;
            }
            plain.retain(|name| bases.contains_key(name));
        }
    }
}

//! The Python classes whose printed name denotes one type, so that two equal hovers that name only
//! those have equal types.

use super::{
    graph::{ModuleGraph, ModuleId},
    inferred_types::CallDepth,
    module_state::{ModuleState, Names},
};
use crate::adapters::PrintedNames;
use foldhash::HashMap;
use lspd_syntax::module_summary::{ALL, ModuleSummary, NameHash};

#[derive(Default)]
pub struct ExactClasses {
    exact: HashMap<NameHash, ExactClass>,
    /// Those of all the project's classes.
    names: Names,
}

struct ExactClass {
    module: ModuleId,
    /// How it has changed as a whole, which reaches a value that has its type.
    depth: Option<CallDepth>,
}

impl ExactClasses {
    /// The `plain_classes` that have no type parameters, and whose name no other type has: in
    /// `graph`, in `old_summaries` or in `external_names`.
    pub fn new(
        graph: &ModuleGraph,
        old_summaries: &std::collections::HashMap<ModuleId, &ModuleSummary>,
        plain_classes: &Names,
        external_names: &Names,
    ) -> Self {
        let current = graph.modules.iter().map(|(_, summary)| *summary).enumerate();
        let mut modules = HashMap::<NameHash, Option<ModuleId>>::default();
        for (module, summary) in current.chain(old_summaries.iter().map(|(id, it)| (*id, *it))) {
            for names in summary.type_names.chunk_by(NameHash::eq) {
                let mut classes = summary.classes.iter().filter(|it| it.name == names[0]);
                let is_exact = names.len() == 1
                    && classes
                        .next()
                        .is_some_and(|it| !it.is_alias && !it.is_in_function && !it.is_generic)
                    && classes.next().is_none();
                let known = modules.entry(names[0]).or_insert(Some(module));
                known.take_if(|known| *known != module || !is_exact);
            }
        }
        modules.retain(|name, _| plain_classes.contains(name) && !external_names.contains(name));
        let to_class = |(name, module): (_, Option<_>)| {
            Some((name, ExactClass { module: module?, depth: None }))
        };
        let classes = graph
            .modules
            .iter()
            .map(|(_, it)| it)
            .chain(old_summaries.values())
            .flat_map(|it| &it.classes);
        Self {
            exact: modules.into_iter().filter_map(to_class).collect(),
            names: classes.filter(|it| !it.is_alias).map(|it| it.name).collect(),
        }
    }

    pub fn contains(&self, name: NameHash) -> bool {
        self.exact.contains_key(&name)
    }

    /// The least depth of the changed classes in `printed`. One that is not exact has depth 0, and so
    /// has one that only looks built in. `references` are those of the code that has the type.
    pub fn find_depth(
        &self,
        printed: &PrintedNames,
        references: &[&[NameHash]],
    ) -> Option<CallDepth> {
        let is_referenced = |name| references.iter().any(|it| it.contains(name));
        let is_shadowed = printed.special_forms.iter().any(is_referenced)
            || printed
                .builtins
                .iter()
                .chain(&printed.special_forms)
                .any(|name| self.names.contains(name));
        let depths = printed
            .classes
            .iter()
            .filter_map(|name| self.exact.get(name).map_or(Some(0), |it| it.depth));
        depths.chain(is_shadowed.then_some(0)).min()
    }

    /// Records how each of `names` has changed in `states`. Returns whether any has changed further.
    pub fn update_depths(&mut self, names: &Names, states: &[ModuleState]) -> bool {
        let mut has_progress = false;
        let affected = Vec::from_iter(states.iter().filter(|it| it.distance.is_some()));
        for (name, class) in self.exact.iter_mut().filter(|(name, _)| names.contains(*name)) {
            let changed = &states[class.module].names;
            let depth = match changed.contains(name) || changed.contains(&ALL) {
                true => Some(0),
                false => affected.iter().filter_map(|it| it.attributes.get(name).copied()).min(),
            };
            let depth = depth.into_iter().chain(class.depth).min();
            has_progress |= depth != std::mem::replace(&mut class.depth, depth);
        }
        has_progress
    }
}

//! Propagates a change from the modified statements to every file that depends on them.
//!
//! By default a change to a member is a change to its whole type, because structural typing lets a
//! file depend on a member without naming it. With [`NominalTyping`], that holds only for the
//! members that a protocol or an abstract class declares, and any other is followed by its name.

mod attributes;

use super::{
    attribute_uses::AttributeUses,
    exact_classes::ExactClasses,
    graph::{ModuleGraph, ModuleId},
    inferred_types::{CallDepth, ModuleVersions, TypeOracle},
    module_state::{Attribute, ModuleState, Names, lower_depth},
};
use foldhash::HashMap;
use lspd_syntax::module_summary::{
    ALL, EXISTENCE, Import, ModuleSummary, NameHash, Statement, to_class_scope_reference,
};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::VecDeque;

/// A changed name of a module is followed by itself unless more files mention it than this, for each
/// import of the module as a whole.
const MAX_MENTIONS_PER_IMPORT: usize = 50;

pub struct NominalTyping<'a> {
    pub structural_members: Names,
    /// The classes whose variables are members like any other.
    pub plain_classes: Names,
    pub exact_classes: ExactClasses,
    /// The result by whole types, which bounds the result by members.
    pub bound: &'a [ModuleState],
    pub oracle: &'a TypeOracle<'a>,
    /// Those of the changed modules.
    pub old_summaries: &'a std::collections::HashMap<ModuleId, &'a ModuleSummary>,
}

struct Propagation<'a> {
    graph: &'a ModuleGraph<'a>,
    nominal: Option<&'a NominalTyping<'a>>,
    states: Vec<ModuleState>,
    queue: VecDeque<ModuleId>,
    /// Each changed attribute, with the module that has it.
    changed_attributes: HashMap<(Attribute, ModuleId), CallDepth>,
    /// Only with `nominal`.
    uses: Option<AttributeUses<'a>>,
    /// A changed attribute can reach a file through a name that the language uses implicitly.
    is_unbounded: bool,
}

/// The statements that were added, removed, changed or moved.
pub fn list_changed_statements<'a>(
    old: &'a ModuleSummary,
    new: &'a ModuleSummary,
) -> Vec<&'a Statement> {
    let list_hashes = |summary: &ModuleSummary| {
        summary.statements.iter().map(|statement| statement.hash).collect::<Vec<_>>()
    };
    let operations = capture_diff_slices(Algorithm::Myers, &list_hashes(old), &list_hashes(new));
    let differing = operations.iter().filter(|operation| operation.tag() != DiffTag::Equal);
    differing
        .flat_map(|operation| {
            old.statements[operation.old_range()]
                .iter()
                .chain(&new.statements[operation.new_range()])
        })
        .collect()
}

/// The state of each module of `graph` after `changes`.
pub fn propagate_changes(
    graph: &ModuleGraph,
    changes: &[(ModuleId, Vec<&Statement>)],
    nominal: Option<&NominalTyping>,
) -> Vec<ModuleState> {
    let mut propagation = Propagation::new(graph, nominal);
    for (module, statements) in changes {
        propagation.enqueue(*module, 0);
        statements.iter().for_each(|it| _ = propagation.mark_affected(*module, it, None));
    }
    while let Some(module) = propagation.queue.pop_front() {
        if !graph.get_summary(module).statements.is_loaded() {
            graph.load_statements(propagation.queue.iter().copied().chain([module]));
        }
        propagation.states[module].is_queued = false;
        propagation.propagate_within(module);
        propagation.propagate_to_importers(module);
        if let Some(nominal) = nominal.filter(|_| propagation.is_unbounded) {
            return nominal.bound.to_vec();
        }
    }
    propagation.states
}

impl<'a> Propagation<'a> {
    fn new(graph: &'a ModuleGraph, nominal: Option<&'a NominalTyping>) -> Self {
        Self {
            graph,
            nominal,
            states: vec![ModuleState::default(); graph.modules.len()],
            queue: VecDeque::new(),
            changed_attributes: HashMap::default(),
            uses: nominal.map(|it| AttributeUses::new(graph, it.bound, it.oracle)),
            is_unbounded: false,
        }
    }

    fn enqueue(&mut self, module: ModuleId, distance: usize) {
        let state = &mut self.states[module];
        state.distance = Some(state.distance.map_or(distance, |known| known.min(distance)));
        if !std::mem::replace(&mut state.is_queued, true) {
            self.queue.push_back(module);
        }
    }

    fn get_next_distance(&self, module: ModuleId) -> usize {
        self.states[module].distance.unwrap_or_default() + 1
    }

    /// Whether only a file that names `attribute` can depend on it.
    fn is_nominal(&self, attribute: NameHash) -> bool {
        attribute > EXISTENCE
            && self.nominal.is_some_and(|it| !it.structural_members.contains(&attribute))
    }

    fn is_nominal_member(&self, statement: &Statement) -> bool {
        let is_plain = |class| self.nominal.is_some_and(|it| it.plain_classes.contains(class));
        !statement.member_names.is_empty()
            && (!statement.is_class_variable || statement.defined_names.iter().all(is_plain))
            && statement.member_names.iter().all(|name| self.is_nominal(*name))
    }

    fn get_versions(&self, nominal: &NominalTyping<'a>, module: ModuleId) -> ModuleVersions<'a> {
        let (path, new) = self.graph.modules[module];
        ModuleVersions { path, old: nominal.old_summaries.get(&module).unwrap_or(&new), new }
    }

    /// Marks what `statement` defines, as far as its type has changed. Returns whether it has
    /// entirely.
    fn mark_affected(
        &mut self,
        module: ModuleId,
        statement: &Statement,
        slice_depth: Option<CallDepth>,
    ) -> bool {
        let depth = self.nominal.map_or(Some(0), |nominal| {
            nominal.oracle.find_change(
                self.get_versions(nominal, module),
                statement,
                slice_depth,
                &nominal.exact_classes,
            )
        });
        if let (Some(depth), [class]) = (depth, &statement.defined_names[..]) {
            for name in &statement.member_names {
                let reference = to_class_scope_reference(*class, *name);
                if lower_depth(&mut self.states[module].attributes, reference, depth) {
                    self.enqueue(module, usize::MAX);
                }
            }
        }
        match depth {
            None => {}
            Some(_) if self.uses.as_mut().is_some_and(|it| it.is_class_cheaper(statement)) => {
                self.states[module].names.extend(&statement.defined_names)
            }
            Some(0) if self.is_nominal_member(statement) => {
                self.states[module].changed_classes.extend(&statement.defined_names);
                self.mark_own_names(module, statement, 0);
            }
            Some(0) => self.states[module].names.extend(&statement.defined_names),
            // Structural typing does not infer per call, so only a file that names it is affected.
            Some(depth) => self.mark_own_names(module, statement, depth),
        }
        depth == Some(0)
    }

    fn propagate_within(&mut self, module: ModuleId) {
        let bound = self.nominal.map(|nominal| &nominal.bound[module]);
        let is_within_bound =
            |statement: &&Statement| bound.is_none_or(|it| it.has_changed(statement));
        let mut unchanged: Vec<_> =
            self.graph.get_summary(module).statements.iter().filter(is_within_bound).collect();
        loop {
            let previous_count = self.states[module].names.len();
            unchanged.retain(|statement| {
                let state = &self.states[module];
                let is_marked = |name| state.names.contains(name) || state.names.contains(&ALL);
                let is_part = statement.inference.is_some() || !statement.member_names.is_empty();
                if is_part && statement.defined_names.iter().all(is_marked) {
                    return false;
                }
                let slice_depth = state.find_depth(statement.get_slice_names());
                state.find_depth(&statement.referenced_names).is_none()
                    || !self.mark_affected(module, statement, slice_depth)
            });
            if self.states[module].names.len() == previous_count {
                return;
            }
        }
    }

    fn propagate_to_importers(&mut self, module: ModuleId) {
        let state = &mut self.states[module];
        let names = &state.names - &state.exported_names;
        if names.is_empty() {
            return;
        }
        state.exported_names.extend(&names);
        let (graph, distance) = (self.graph, self.get_next_distance(module));
        let is_whole = |(_, import): &(_, Import)| import.name == ALL && import.local != ALL;
        let whole_count = graph.iter_imports_of(module).filter(is_whole).count();
        // Following the names and following the module's value are both sound.
        let is_rare = |name: &NameHash| {
            let mut users = graph.modules.iter().filter(|(_, summary)| summary.mentions(*name));
            users.nth(MAX_MENTIONS_PER_IMPORT * whole_count).is_none()
        };
        let follows_names =
            whole_count > 0 && names.iter().all(|name| self.is_nominal(*name) && is_rare(name));
        for (importer, import) in graph.iter_imports_of(module) {
            let importer_names = &mut self.states[importer].names;
            let previous_count = importer_names.len();
            match (import.name, import.local) {
                (EXISTENCE, _) if !names.contains(&EXISTENCE) => {}
                (ALL, ALL) => importer_names.extend(names.iter().filter(|it| **it != EXISTENCE)),
                (ALL, _) if follows_names => {}
                (name, local) if name == ALL || names.contains(&ALL) || names.contains(&name) => {
                    importer_names.insert(local);
                }
                _ => {}
            }
            if importer_names.len() > previous_count {
                self.enqueue(importer, distance);
            }
        }
        if follows_names {
            names
                .into_iter()
                .for_each(|name| self.mark_attribute(Attribute::after_dot(name), module, 0));
        }
    }
}

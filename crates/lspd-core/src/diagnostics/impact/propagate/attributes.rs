//! Follows a changed member or top-level name by its name.

use super::Propagation;
use crate::diagnostics::impact::{
    attribute_uses::{AttributeUses, Use},
    graph::ModuleId,
    inferred_types::{CallDepth, MAX_CALL_DEPTH},
    module_state::{Attribute, Origin, Shadowing, list_own_names, lower_depth},
};
use lspd_syntax::module_summary::{ALL, NameHash, Statement};

/// Holders lead all over the project. If the result by whole types is less than this fraction of it,
/// checking those files is cheaper.
const SMALL_BOUND_DIVISOR: usize = 48;

impl Propagation<'_> {
    pub(super) fn mark_own_names(
        &mut self,
        module: ModuleId,
        statement: &Statement,
        depth: CallDepth,
    ) {
        let origin = self.uses.as_ref().and_then(|uses| uses.find_origin(module, statement));
        list_own_names(statement, origin).for_each(|it| self.mark_attribute(it, module, depth));
    }

    /// Marks `attribute` in each file that may use it and depends on `owner`.
    pub(super) fn mark_attribute(
        &mut self,
        attribute: Attribute,
        owner: ModuleId,
        depth: CallDepth,
    ) {
        let (Some(nominal), Some(mut uses)) = (self.nominal, self.uses.take()) else { return };
        let (mut pending, distance) = (vec![(attribute, depth)], self.get_next_distance(owner));
        while let Some((attribute, depth)) = pending.pop().filter(|_| !self.is_unbounded) {
            let reference = attribute.reference;
            if !lower_depth(&mut self.changed_attributes, (attribute, owner), depth) {
                continue;
            }
            for (user, usage) in uses.list_users(attribute, owner, distance) {
                match usage {
                    Use::Reference => self.mark_reference(user, reference, depth, distance),
                    Use::Override if depth == 0 => self.enqueue(user, distance),
                    Use::Override => {}
                }
            }
            // A function that is inferred per call passes the attribute's type to its callers,
            // even if its own file does not depend on `owner`.
            let functions = (depth < MAX_CALL_DEPTH)
                .then(|| uses.list_functions(attribute, owner, depth + 1, distance));
            for (module, function, needs_argument) in functions.into_iter().flatten() {
                if nominal.oracle.is_inferred_per_call(
                    self.get_versions(nominal, module),
                    function,
                    &nominal.exact_classes,
                ) {
                    self.is_unbounded |= function.defined_names.contains(&ALL);
                    pending.extend(
                        uses.list_callable_names(module, function)
                            .map(|it| (Attribute { needs_argument, ..it }, depth + 1)),
                    );
                }
            }
            if attribute.needs_argument {
                let holders = self.find_holders(&mut uses, attribute, distance);
                pending.extend(holders.into_iter().map(|it| (it, depth)));
            }
            if depth > 0 {
                pending.extend(
                    uses.list_aliases(attribute, distance).into_iter().map(|it| (it, depth)),
                );
            }
        }
        self.uses = Some(uses);
    }

    /// The names through which a file can call `function` without naming it.
    fn find_holders(
        &mut self,
        uses: &mut AttributeUses,
        function: Attribute,
        distance: usize,
    ) -> Vec<Attribute> {
        let (Some(nominal), mut holders) = (self.nominal, Vec::new()) else { return Vec::new() };
        let statements = uses.list_holders(function);
        let bound_count = || nominal.bound.iter().filter(|it| it.distance.is_some()).count();
        if !statements.is_empty() && bound_count() * SMALL_BOUND_DIVISOR < nominal.bound.len() {
            self.is_unbounded = true;
            return holders;
        }
        // A use that resolves to a variable of the same name holds that variable's value.
        let origin = function.origin.map(|it| Origin { shadowing: Shadowing::None, ..it });
        for (module, statement) in statements {
            let versions = self.get_versions(nominal, module);
            if uses.may_resolve_to(module, Attribute { origin, ..function }, distance)
                && nominal.oracle.may_hold(
                    versions,
                    statement,
                    &nominal.exact_classes,
                    function.is_holder,
                )
            {
                self.is_unbounded |= statement.defined_names.contains(&ALL);
                let names = list_own_names(statement, uses.find_origin(module, statement));
                holders.extend(names.map(|it| Attribute {
                    needs_argument: true,
                    is_holder: true,
                    ..it
                }));
            }
        }
        holders
    }

    fn mark_reference(
        &mut self,
        user: ModuleId,
        reference: NameHash,
        depth: CallDepth,
        distance: usize,
    ) {
        let imports = self.graph.get_summary(user).imports.iter();
        let aliases = imports.filter(|it| it.name == reference).map(|it| it.local);
        for reference in aliases.chain([reference]) {
            if lower_depth(&mut self.states[user].attributes, reference, depth) {
                self.enqueue(user, distance);
            }
        }
    }
}

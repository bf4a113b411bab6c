//! The functions that pass a changed attribute on because they are inferred per call, and the names
//! by which a file can reach those.

use super::{Alias, AttributeUses};
use crate::diagnostics::impact::{
    graph::ModuleId,
    inferred_types::{CallDepth, MAX_CALL_DEPTH},
    module_state::{Attribute, Origin, Shadowing, list_own_names},
};
use lspd_syntax::module_summary::{ALL, NameHash, Statement, to_member_reference};

impl<'a> AttributeUses<'a> {
    /// The names by which a file can call `function`. A special method is held by its class.
    pub fn list_callable_names<'s>(
        &self,
        module: ModuleId,
        function: &'s Statement,
    ) -> impl Iterator<Item = Attribute> + use<'s> {
        let classes = self.graph.get_summary(module).classes.iter().filter(|it| !it.is_alias);
        let is_holder = function.member_names.is_empty()
            && classes.map(|it| it.name).any(|name| function.defined_names.contains(&name));
        list_own_names(function, self.find_origin(module, function))
            .map(move |it| Attribute { is_holder, ..it })
    }

    /// Whether a file that depends on `owner` can see a change to `name` at `depth`, going by names
    /// alone. The server is asked only about those.
    fn is_observable(&mut self, name: NameHash, owner: ModuleId, depth: CallDepth) -> bool {
        if let Some(is_observable) = self.observable.get(&(name, owner, depth)) {
            return *is_observable;
        }
        let mut functions = self.list_referrers(name).to_vec();
        functions.retain(|(_, it)| {
            it.is_inferred_per_call && depth < MAX_CALL_DEPTH && is_in_slice(it, name)
        });
        let is_observable = name == ALL
            || self.aliases.contains_key(&name)
            || self
                .list_referrers(name)
                .iter()
                .any(|(_, it)| it.value_names.binary_search(&name).is_ok())
            || !self.list_mentions(name, owner).is_empty()
            || functions
                .iter()
                .any(|(module, it)| self.is_function_observable(*module, it, owner, depth + 1));
        self.observable.insert((name, owner, depth), is_observable);
        is_observable
    }

    fn is_function_observable(
        &mut self,
        module: ModuleId,
        function: &Statement,
        owner: ModuleId,
        depth: CallDepth,
    ) -> bool {
        self.list_callable_names(module, function)
            .any(|it| it.is_holder || self.is_observable(it.name, owner, depth))
    }

    /// The statements that are inferred per call and may then use `attribute`, in any file, each with
    /// its [`Attribute::needs_argument`]. `depth` is theirs.
    pub fn list_functions(
        &mut self,
        attribute: Attribute,
        owner: ModuleId,
        depth: CallDepth,
        distance: usize,
    ) -> Vec<(ModuleId, &'a Statement, bool)> {
        let is_member = attribute.name != attribute.reference;
        // Only a declared result makes a type guard.
        let is_guard = |it: &Statement| is_member && depth == 1 && has_guard(it, attribute.name);
        let mut functions = self.list_referrers(attribute.name).to_vec();
        functions.retain(|(module, function)| {
            function.is_inferred_per_call
                && (function.get_slice_names().contains(&attribute.reference) || is_guard(function))
                && self.is_function_observable(*module, function, owner, depth)
        });
        let users = functions.into_iter().filter_map(|(module, function)| {
            let is_on_argument = function
                .inference
                .as_ref()
                .is_none_or(|it| it.argument_members.binary_search(&attribute.name).is_ok())
                || is_guard(function)
                || function.member_names.iter().any(|name| self.unbound_calls.contains(name));
            // The change then also reaches the statements that hold the function.
            let is_dependent = self.dependents.get(&owner).is_some_and(|it| it[module])
                && self.bound[module].has_changed(function);
            let needs_argument =
                (attribute.needs_argument || is_on_argument && is_member) && !is_dependent;
            (is_on_argument || self.may_resolve_to(module, attribute, distance)).then_some((
                module,
                function,
                needs_argument,
            ))
        });
        users.collect()
    }

    /// The statements in any file that may store or return the function `attribute`.
    pub fn list_holders(&mut self, attribute: Attribute) -> Vec<(ModuleId, &'a Statement)> {
        let mut statements = self.list_referrers(attribute.name).to_vec();
        statements.retain(|(_, statement)| {
            statement.get_slice_names().contains(&attribute.reference)
                && (attribute.is_holder
                    || statement.value_names.binary_search(&attribute.name).is_ok())
        });
        statements
    }

    /// The statements whose slice references `name`, or tests it as a guard.
    pub(super) fn list_referrers(&mut self, name: NameHash) -> &[(ModuleId, &'a Statement)] {
        let graph = self.graph;
        self.referrers.entry(name).or_insert_with(|| {
            let modules = graph.list_mentions(name);
            graph.load_statements(modules.iter().copied());
            let statements = modules.into_iter().flat_map(|module| {
                graph.get_summary(module).statements.iter().map(move |it| (module, it))
            });
            statements.filter(|(_, it)| is_in_slice(it, name) || has_guard(it, name)).collect()
        })
    }

    /// The other names by which `attribute` can be called, in any file.
    pub fn list_aliases(&self, attribute: Attribute, distance: usize) -> Vec<Attribute> {
        let aliases = self.aliases.get(&attribute.name).into_iter().flatten();
        let aliases =
            aliases.filter(|alias| self.may_resolve_to(alias.module, attribute, distance));
        let to_attribute = |alias: &Alias| {
            let origin = attribute.origin.map(|it| {
                let module = if alias.is_import { it.module } else { alias.module };
                Origin { module, shadowing: Shadowing::None }
            });
            Attribute {
                origin,
                needs_argument: attribute.needs_argument,
                is_holder: attribute.is_holder,
                ..Attribute::of_module(alias.name)
            }
        };
        aliases.map(to_attribute).collect()
    }
}

fn is_in_slice(statement: &Statement, name: NameHash) -> bool {
    [name, to_member_reference(name)].iter().any(|it| statement.get_slice_names().contains(it))
}

fn has_guard(statement: &Statement, name: NameHash) -> bool {
    statement.inference.as_ref().is_some_and(|it| it.guard_members.contains(&name))
}

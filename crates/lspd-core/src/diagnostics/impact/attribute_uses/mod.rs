//! Which files and functions may use a changed attribute: those that name it, unless the server
//! resolves each of their uses to another declaration.

mod costs;
mod functions;

use super::{
    graph::{ModuleGraph, ModuleId},
    inferred_types::{CallDepth, TypeOracle},
    module_state::{Attribute, ModuleState, Names, Origin, Shadowing},
};
use foldhash::HashMap;
use lspd_syntax::module_summary::{EXISTENCE, InferenceKind, NameHash, Statement};
use std::path::{Path, PathBuf};

pub struct AttributeUses<'a> {
    graph: &'a ModuleGraph<'a>,
    /// The result by whole types.
    bound: &'a [ModuleState],
    oracle: &'a TypeOracle<'a>,
    unbound_calls: Names,
    module_ids: HashMap<&'a Path, ModuleId>,
    /// For a module, whether each other one depends on it.
    dependents: HashMap<ModuleId, Vec<bool>>,
    /// The modules within `bound` that mention a name.
    mentions: HashMap<NameHash, Vec<ModuleId>>,
    aliases: HashMap<NameHash, Vec<Alias>>,
    /// The results of `list_referrers`.
    referrers: HashMap<NameHash, Vec<(ModuleId, &'a Statement)>>,
    /// The results of `is_observable`.
    observable: HashMap<(NameHash, ModuleId, CallDepth), bool>,
    /// The results of `estimate_closure_size`.
    closure_sizes: HashMap<NameHash, usize>,
}

/// Another name that an import or an assignment gives to a name.
struct Alias {
    name: NameHash,
    module: ModuleId,
    is_import: bool,
}

pub enum Use {
    /// A statement of the file may depend on the attribute's type.
    Reference,
    /// The file may only have an override to check against it.
    Override,
}

impl<'a> AttributeUses<'a> {
    pub fn new(graph: &'a ModuleGraph, bound: &'a [ModuleState], oracle: &'a TypeOracle) -> Self {
        let mut aliases = HashMap::<_, Vec<_>>::default();
        for (module, (_, summary)) in graph.modules.iter().enumerate() {
            let imported = summary.imports.iter().map(|import| (import.name, import.local, true));
            let classes = summary.classes.iter().filter(|class| !class.is_in_function);
            let assigned =
                classes.flat_map(|it| it.base_names.iter().map(|base| (*base, it.name, false)));
            for (target, name, is_import) in imported.chain(assigned) {
                if target > EXISTENCE && target != name {
                    aliases.entry(target).or_default().push(Alias { name, module, is_import });
                }
            }
        }
        Self {
            graph,
            bound,
            oracle,
            unbound_calls: graph
                .modules
                .iter()
                .flat_map(|(_, it)| &it.unbound_calls)
                .copied()
                .collect(),
            module_ids: graph
                .modules
                .iter()
                .enumerate()
                .map(|(id, (path, _))| (*path, id))
                .collect(),
            dependents: HashMap::default(),
            mentions: HashMap::default(),
            observable: HashMap::default(),
            closure_sizes: HashMap::default(),
            referrers: HashMap::default(),
            aliases,
        }
    }

    /// `None` if a use of what `statement` declares may resolve to another file, or to nothing.
    pub fn find_origin(&self, module: ModuleId, statement: &Statement) -> Option<Origin> {
        let (path, summary) = self.graph.modules[module];
        let get_key = |it: &Statement| it.inference.as_ref().map(|it| (it.key, it.omission));
        let is_same_declaration = |current: &Statement| {
            (&current.defined_names, &current.member_names)
                == (&statement.defined_names, &statement.member_names)
                && (current.hash == statement.hash
                    || !current.is_class_variable
                        && !statement.is_class_variable
                        && get_key(current) == get_key(statement))
        };
        // A definition in a stub is reported in the stub's source.
        let is_stub = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("pyi"));
        let shadowing = match statement.inference.as_ref().map(|it| it.kind) {
            _ if statement.member_names.is_empty() => Shadowing::None,
            Some(InferenceKind::InstanceAttribute | InferenceKind::Variable) => Shadowing::None,
            Some(InferenceKind::Result) => Shadowing::Variables,
            Some(InferenceKind::OtherAttribute) | None => Shadowing::All,
        };
        (self.oracle.has_server() && !is_stub && summary.statements.iter().any(is_same_declaration))
            .then_some(Origin { module, shadowing })
    }

    /// The files that depend on `owner` and may use `attribute`.
    pub fn list_users(
        &mut self,
        attribute: Attribute,
        owner: ModuleId,
        distance: usize,
    ) -> Vec<(ModuleId, Use)> {
        let modules = self.list_mentions(attribute.name, owner);
        let is_member = attribute.name != attribute.reference;
        let users = modules.into_iter().filter_map(|module| {
            if self.may_resolve_to(module, attribute, distance) {
                return Some((module, Use::Reference));
            }
            let path = self.graph.modules[module].0;
            let is_declared = is_member
                && self
                    .oracle
                    .may_use_member(path, attribute.reference, distance, |file| file == path);
            is_declared.then_some((module, Use::Override))
        });
        users.collect()
    }

    /// The files that depend on `owner` and mention `name`.
    fn list_mentions(&mut self, name: NameHash, owner: ModuleId) -> Vec<ModuleId> {
        let graph = self.graph;
        let is_dependent =
            self.dependents.entry(owner).or_insert_with(|| graph.mark_dependents(owner));
        let mentions = self.mentions.entry(name).or_insert_with(|| {
            let modules = (0..graph.modules.len()).filter(|it| self.bound[*it].distance.is_some());
            modules.filter(|it| graph.get_summary(*it).mentions(name)).collect()
        });
        mentions.iter().copied().filter(|it| is_dependent[*it]).collect()
    }

    pub fn may_resolve_to(&self, module: ModuleId, attribute: Attribute, distance: usize) -> bool {
        let Some(origin) = attribute.origin else { return true };
        let is_declaring = |file: &PathBuf| {
            self.module_ids.get(&**file).is_some_and(|other| match origin.shadowing {
                _ if *other == origin.module => true,
                Shadowing::None => false,
                Shadowing::Variables => !self.declares_only_methods(*other, attribute.name),
                Shadowing::All => true,
            })
        };
        self.oracle.may_use_member(
            self.graph.modules[module].0,
            attribute.reference,
            distance,
            is_declaring,
        )
    }

    fn declares_only_methods(&self, module: ModuleId, name: NameHash) -> bool {
        let statements = self.graph.get_summary(module).statements.iter();
        let mut members = statements.filter(|it| it.member_names.contains(&name)).peekable();
        members.peek().is_some()
            && members.all(|it| {
                !it.is_class_variable
                    && it.inference.as_ref().is_none_or(|it| it.kind == InferenceKind::Result)
            })
    }
}

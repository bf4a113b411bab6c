//! What has changed in one module, while a change propagates.

use super::{graph::ModuleId, inferred_types::CallDepth};
use foldhash::{HashMap, HashSet};
use lspd_syntax::module_summary::{
    ALL, NameHash, Statement, to_discarded_reference, to_member_reference,
};
use std::hash::Hash;

pub type Names = HashSet<NameHash>;

#[derive(Clone, Default)]
pub struct ModuleState {
    /// Its distance from the change in imports, if it is affected.
    pub distance: Option<usize>,
    /// Its top-level names whose types may have changed.
    pub names: Names,
    /// Those of `names` that its importers have been told of.
    pub exported_names: Names,
    /// The changed attributes of classes and modules that it mentions.
    pub attributes: HashMap<NameHash, CallDepth>,
    /// Its classes with a changed member that is followed by name.
    pub changed_classes: Names,
    pub is_queued: bool,
}

/// A member of a class, or a top-level name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub name: NameHash,
    /// As it is among a statement's referenced names.
    pub reference: NameHash,
    /// `None` unless every use of it resolves to a known declaration.
    pub origin: Option<Origin>,
    /// It has changed only for an argument of the changed type, and does not depend on that type.
    pub needs_argument: bool,
    /// Its value contains such a function, which a call of it may return.
    pub is_holder: bool,
}

/// Where a changed attribute is declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub module: ModuleId,
    pub shadowing: Shadowing,
}

/// Which other declarations with the same name a use can resolve to, and still depend on the change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shadowing {
    None,
    /// An access through the class skips an instance variable, but its definition does not.
    Variables,
    /// An override inherits declared types.
    All,
}

/// The names by which a caller refers to `function`.
pub fn list_own_names(
    function: &Statement,
    origin: Option<Origin>,
) -> impl Iterator<Item = Attribute> {
    let members = function.member_names.iter();
    let names = function.defined_names.iter().filter(|_| function.member_names.is_empty());
    let members = members.map(|name| Attribute::after_dot(*name));
    members
        .chain(names.map(|name| Attribute::of_module(*name)))
        .map(move |it| Attribute { origin, ..it })
}

impl Attribute {
    pub fn after_dot(name: NameHash) -> Self {
        Self {
            name,
            reference: to_member_reference(name),
            origin: None,
            needs_argument: false,
            is_holder: false,
        }
    }

    pub fn of_module(name: NameHash) -> Self {
        Self { name, reference: name, origin: None, needs_argument: false, is_holder: false }
    }
}

/// Returns whether `key` is new, or had a greater depth.
pub fn lower_depth<K: Hash + Eq>(
    depths: &mut HashMap<K, CallDepth>,
    key: K,
    depth: CallDepth,
) -> bool {
    let known = depths.entry(key).or_insert(CallDepth::MAX);
    depth < std::mem::replace(known, depth.min(*known))
}

impl ModuleState {
    /// Whether a name that `statement` defines has changed.
    pub fn has_changed(&self, statement: &Statement) -> bool {
        self.names.contains(&ALL)
            || statement.defined_names.iter().any(|it| self.names.contains(it))
    }

    /// The least depth of the changed ones among `names`.
    pub fn find_depth(&self, names: &[NameHash]) -> Option<CallDepth> {
        let has_changes = !self.names.is_empty() || !self.attributes.is_empty();
        let get_own_depth =
            |name: &NameHash| match *name == ALL && has_changes || self.names.contains(name) {
                true => Some(0),
                false => self.attributes.get(name).copied(),
            };
        // Whether a function returns or is a type guard is not inferred per call.
        let get_depth = |name: &NameHash| {
            get_own_depth(&to_discarded_reference(*name))
                .filter(|it| *it == 0)
                .or(get_own_depth(name))
        };
        names.iter().filter_map(get_depth).min()
    }
}

//! Stops a change at a body whose inferred type the server prints as it did in the base, and at the
//! uses of a member that the server resolves to another declaration.

use super::{exact_classes::ExactClasses, module_state::Names};
use crate::adapters::{PrintedNames, TypeComparison};
use lspd_syntax::module_summary::{HoverOmission, Inference, ModuleSummary, NameHash, Statement};
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

/// How many nested calls pyright infers with the types of their arguments.
pub const MAX_CALL_DEPTH: CallDepth = 2;

/// Zero for a changed type. Otherwise only results that are inferred per call differ, and this is
/// the number of nested calls that it takes to see that.
pub type CallDepth = u8;

/// A file, and the key of an [`Inference`] in it.
pub type TypeId = (PathBuf, u64);

/// The files that declare what a file's uses of one member name resolve to. `None` if there may be
/// others.
pub type MemberDefinitions = Option<BTreeSet<PathBuf>>;

/// What the server has answered.
#[derive(Default, Clone)]
pub struct OracleAnswers {
    pub types: HashMap<TypeId, TypeAnswer>,
    pub members: HashMap<PathBuf, HashMap<NameHash, MemberDefinitions>>,
}

/// The text of the hover at each offset of a type.
pub type Hovers = Arc<[String]>;

#[derive(Clone)]
pub struct TypeAnswer {
    pub comparison: TypeComparison,
    pub names: PrintedNames,
    /// The current hovers, while `comparison` only assumes that the base has the same.
    pub unconfirmed_hovers: Option<Hovers>,
}

#[derive(Default)]
pub struct OracleQueries {
    /// The types to compare, each with its offsets in the base and now.
    pub types: BTreeMap<TypeId, [Vec<u32>; 2]>,
    /// The unconfirmed answers that have stopped a change, each with its offsets in the base.
    pub base_types: BTreeMap<TypeId, Vec<u32>>,
    pub members: BTreeMap<PathBuf, MemberQuery>,
}

/// The members to resolve in one file.
pub struct MemberQuery {
    pub names: BTreeSet<NameHash>,
    /// From the change.
    pub distance: usize,
}

impl OracleQueries {
    pub fn is_empty(&self) -> bool {
        self.types.is_empty() && self.base_types.is_empty() && self.members.is_empty()
    }
}

/// Uses the answers so far, and collects the missing queries. By default it has no server
/// to ask, so every affected type counts as changed.
#[derive(Default)]
pub struct TypeOracle<'a> {
    answers: Option<&'a OracleAnswers>,
    queries: RefCell<OracleQueries>,
}

/// A file in the base and now.
#[derive(Clone, Copy)]
pub struct ModuleVersions<'a> {
    pub path: &'a Path,
    pub old: &'a ModuleSummary,
    pub new: &'a ModuleSummary,
}

impl<'a> TypeOracle<'a> {
    pub fn new(answers: Option<&'a OracleAnswers>) -> Self {
        Self { answers, queries: RefCell::default() }
    }

    /// Until these are answered, each of their types has counted as unchanged, and each member as unused.
    pub fn into_queries(self) -> OracleQueries {
        self.queries.into_inner()
    }

    /// How `statement` has changed, given that its text or something that it references has. `None`
    /// if it has not. `slice_depth` is that of the changed names in its slice.
    pub fn find_change(
        &self,
        module: ModuleVersions,
        statement: &Statement,
        slice_depth: Option<CallDepth>,
        classes: &ExactClasses,
    ) -> Option<CallDepth> {
        let Some((answer, [old, new])) = self.compare(module, statement) else {
            return Some(0);
        };
        let slice_depth = if old.slice_hash == new.slice_hash { slice_depth } else { Some(0) };
        let answer = answer?;
        let depth = match (answer.comparison, old.omission.max(new.omission)) {
            (TypeComparison::Different, _) => Some(0),
            (TypeComparison::Ambiguous, _)
            | (_, HoverOmission::Everything)
            | (TypeComparison::PartlyUnknown, HoverOmission::UnknownParts) => {
                slice_depth.map(|_| 0)
            }
            (TypeComparison::PartlyUnknown, _) if statement.is_inferred_per_call => {
                slice_depth.filter(|depth| *depth < MAX_CALL_DEPTH).map(|depth| depth + 1)
            }
            _ => None,
        };
        let class_depth = slice_depth
            .and(classes.find_depth(&answer.names, &[&old.slice_names, &new.slice_names]));
        let depth = depth.into_iter().chain(class_depth).min();
        if depth != Some(0) && answer.unconfirmed_hovers.is_some() {
            let id = (module.path.to_owned(), old.key);
            self.queries.borrow_mut().base_types.insert(id, old.offsets.clone());
        }
        depth
    }

    /// The classes that the answers name.
    pub fn list_class_names(&self) -> Names {
        let answers = self.answers.into_iter().flat_map(|it| it.types.values());
        answers.flat_map(|it| &it.names.classes).copied().collect()
    }

    pub fn has_server(&self) -> bool {
        self.answers.is_some()
    }

    /// Whether `file` may use a member `name` that is declared in a file that `is_declaring` accepts.
    pub fn may_use_member(
        &self,
        file: &Path,
        name: NameHash,
        distance: usize,
        is_declaring: impl Fn(&PathBuf) -> bool,
    ) -> bool {
        let Some(answers) = self.answers else { return true };
        let Some(definitions) = answers.members.get(file).and_then(|it| it.get(&name)) else {
            let (mut queries, names) = (self.queries.borrow_mut(), BTreeSet::new());
            queries
                .members
                .entry(file.to_owned())
                .or_insert(MemberQuery { names, distance })
                .names
                .insert(name);
            return false;
        };
        definitions.as_ref().is_none_or(|files| files.iter().any(is_declaring))
    }

    /// Whether the result of `function` may depend on the types of its arguments.
    pub fn is_inferred_per_call(
        &self,
        module: ModuleVersions,
        function: &Statement,
        classes: &ExactClasses,
    ) -> bool {
        let has_unknown_parts = |it: &TypeAnswer| {
            it.comparison > TypeComparison::Identical
                || classes.find_depth(&it.names, &[]).is_some()
        };
        self.compare(module, function)
            .is_none_or(|(answer, _)| answer.is_some_and(has_unknown_parts))
    }

    /// Whether the type of `statement` may contain a function or, with `includes_instances`, an
    /// instance that has a special method.
    pub fn may_hold(
        &self,
        module: ModuleVersions,
        statement: &Statement,
        classes: &ExactClasses,
        includes_instances: bool,
    ) -> bool {
        let has_objects = |it: &TypeAnswer| {
            it.comparison >= TypeComparison::Ambiguous
                || it
                    .names
                    .classes
                    .iter()
                    .any(|name| includes_instances || !classes.contains(*name))
        };
        self.compare(module, statement).is_none_or(|(answer, _)| answer.is_some_and(has_objects))
    }

    /// `None` if the type of `statement` cannot be compared. The answer is `None` until the
    /// server has been asked.
    fn compare<'m>(
        &self,
        module: ModuleVersions<'m>,
        statement: &Statement,
    ) -> Option<(Option<&'a TypeAnswer>, [&'m Inference; 2])> {
        let (answers, key) = (self.answers?, statement.inference.as_ref()?.key);
        let find_inference = |summary: &'m ModuleSummary| {
            summary.statements.iter().flat_map(|it| &it.inference).find(|it| it.key == key)
        };
        let inferences = [&**find_inference(module.old)?, &**find_inference(module.new)?];
        let id = (module.path.to_owned(), key);
        let answer = answers.types.get(&id);
        if answer.is_none() {
            self.queries.borrow_mut().types.insert(id, inferences.map(|it| it.offsets.clone()));
        }
        Some((answer, inferences))
    }
}

//! Two base classes can conflict in a member that their subclass does not name.

use super::{
    graph::{ModuleGraph, ModuleId},
    module_state::{ModuleState, Names, list_own_names},
    propagate::propagate_changes,
};
use foldhash::{HashMap, HashSet};
use lspd_syntax::module_summary::{ALL, EXISTENCE, NameHash, Statement};

/// A name that may denote a subclass of a changed class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Binding {
    module: ModuleId,
    name: NameHash,
    /// No other module can name it.
    is_local: bool,
    has_multiple_bases: bool,
}

/// By name, the bindings that derive from it.
type Edges = HashMap<NameHash, Vec<Binding>>;

impl Binding {
    fn new(module: ModuleId, name: NameHash) -> Self {
        Self { module, name, is_local: false, has_multiple_bases: false }
    }
}

/// The modules with a class that has several bases, and may derive from a changed class in `states`.
pub fn list_modules_with_conflicts(graph: &ModuleGraph, states: &[ModuleState]) -> Vec<ModuleId> {
    let classes = states.iter().enumerate().flat_map(|(module, state)| {
        state.changed_classes.iter().map(move |name| Binding::new(module, *name))
    });
    let classes = Vec::from_iter(classes);
    if classes.is_empty() {
        return Vec::new();
    }
    let to_statement =
        |it: &Binding| Statement { defined_names: vec![it.name], ..Statement::default() };
    let statements = Vec::from_iter(classes.iter().map(to_statement));
    let changes = Vec::from_iter(
        classes.iter().zip(&statements).map(|(it, statement)| (it.module, vec![statement])),
    );
    // Even a computed base class depends on the class that it evaluates to.
    let states = propagate_changes(graph, &changes, None);
    let modules = Vec::from_iter((0..states.len()).filter(|it| states[*it].distance.is_some()));

    let mut edges = list_subclass_edges(graph, &modules);
    let computed = find_reachable(graph, edges.remove(&ALL).unwrap_or_default(), &edges);
    add_decorator_edges(graph, &modules, &mut edges);
    let bindings = find_reachable(graph, classes, &edges).into_iter().chain(computed);
    bindings.filter(|it| it.has_multiple_bases).map(|it| it.module).collect()
}

fn list_subclass_edges(graph: &ModuleGraph, modules: &[ModuleId]) -> Edges {
    let mut edges = Edges::default();
    for &module in modules {
        let summary = graph.get_summary(module);
        for import in summary.imports.iter().filter(|it| it.name > EXISTENCE && it.name != it.local)
        {
            edges.entry(import.name).or_default().push(Binding::new(module, import.local));
        }
        for class in &summary.classes {
            let (is_local, has_multiple_bases) = (class.is_in_function, class.has_multiple_bases);
            let binding = Binding { module, name: class.name, is_local, has_multiple_bases };
            class.base_names.iter().for_each(|base| edges.entry(*base).or_default().push(binding));
        }
    }
    edges
}

/// A decorated class may be any class that its decorator reaches through functions and variables.
fn add_decorator_edges(graph: &ModuleGraph, modules: &[ModuleId], edges: &mut Edges) {
    let mut decorators = Names::default();
    for &module in modules {
        for class in &graph.get_summary(module).classes {
            decorators.extend(&class.decorator_names);
            for name in &class.decorator_names {
                edges.entry(*name).or_default().push(Binding::new(module, class.name));
            }
        }
    }
    for &module in modules {
        let summary = graph.get_summary(module);
        let classes =
            Names::from_iter(summary.classes.iter().filter(|it| !it.is_alias).map(|it| it.name));
        for statement in summary.statements.iter() {
            let is_in_class = statement.defined_names.iter().any(|it| classes.contains(it));
            let names = list_own_names(statement, None).map(|it| it.name);
            for name in names.filter(|it| *it != ALL && (!is_in_class || decorators.contains(it))) {
                for reference in statement.get_slice_names() {
                    edges.entry(*reference).or_default().push(Binding::new(module, name));
                }
            }
        }
    }
}

fn find_reachable(
    graph: &ModuleGraph,
    mut pending: Vec<Binding>,
    edges: &Edges,
) -> HashSet<Binding> {
    let (mut visited, mut dependents) = (HashSet::default(), HashMap::default());
    while let Some(binding @ Binding { module, name, is_local, .. }) = pending.pop() {
        let candidates = edges.get(&name).filter(|_| !visited.contains(&binding));
        pending.extend(candidates.into_iter().flatten().filter(|other| {
            other.module == module
                || !is_local
                    && dependents.entry(module).or_insert_with(|| graph.mark_dependents(module))
                        [other.module]
        }));
        visited.insert(binding);
    }
    visited
}

//! TypeScript's global declarations, which every file of a program that loads them can see.

use super::{
    Impact, PROJECT_RANK,
    graph::{ModuleGraph, ModuleId},
};
use lspd_syntax::module_summary::{LoadedModule, ModuleSummary, NameHash, typescript::Program};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

/// Adds the files of each program whose globals may differ. `global_modules` declare changed
/// globals, and `old_summaries` has the changed files.
pub fn add_programs_with_changed_globals(
    graph: &ModuleGraph,
    programs: &[Program],
    global_modules: &[ModuleId],
    old_summaries: &HashMap<ModuleId, &ModuleSummary>,
    impact: &mut Impact,
) {
    let get_path = |module: ModuleId| graph.modules[module].0;
    // `types` and `typeRoots` can load any declaration file.
    let is_declaration = |module: &ModuleId| get_path(*module).to_string_lossy().contains(".d.");
    impact.is_total |= global_modules.iter().any(|it| programs.is_empty() || is_declaration(it));
    let list_loaded = |summary: &ModuleSummary| -> HashSet<LoadedModule> {
        summary.loaded_modules.iter().copied().collect()
    };
    let loaders = old_summaries
        .iter()
        .filter(|(module, old)| list_loaded(old) != list_loaded(graph.get_summary(**module)));
    let modules = loaders.map(|(module, _)| module).chain(global_modules);
    let dependents: Vec<_> = modules.map(|it| (*it, graph.list_dependents(*it))).collect();
    if impact.is_total || dependents.is_empty() {
        return;
    }
    let list_roots = |program: &Program| -> HashSet<ModuleId> {
        (0..graph.modules.len()).filter(|it| program.has_root_file(get_path(*it))).collect()
    };
    let roots_by_program: Vec<_> = programs.iter().map(list_roots).collect();
    let is_loose = |module: &ModuleId| !roots_by_program.iter().any(|it| it.contains(module));
    let mut affected = Vec::new();
    for roots in &roots_by_program {
        let loaded = dependents.iter().filter(|(_, all)| all.iter().any(|it| roots.contains(it)));
        let loaded: Vec<_> = loaded.map(|(module, _)| *module).collect();
        if loaded.is_empty() {
            continue;
        }
        let (has_other_globals, added_modules) =
            compare_loaded_files(graph, old_summaries, roots, &loaded);
        added_modules.into_iter().for_each(|module| impact.add(get_path(module).to_owned(), 1));
        if has_other_globals || loaded.iter().any(|module| global_modules.contains(module)) {
            affected
                .extend((0..graph.modules.len()).filter(|it| roots.contains(it) || is_loose(it)));
        }
    }
    // A file outside every program is the root of one of its own.
    for (module, all) in &dependents {
        let loose: Vec<_> = all.iter().copied().filter(is_loose).collect();
        if !loose.is_empty()
            && (global_modules.contains(module)
                || compare_loaded_files(graph, old_summaries, &HashSet::new(), &[*module]).0)
        {
            affected.extend(loose);
        }
    }
    affected.into_iter().for_each(|module| impact.add(get_path(module).to_owned(), PROJECT_RANK));
}

/// Whether `roots` and `changed` load other packages or global files than before the change, and
/// the modules that they did not load before.
fn compare_loaded_files(
    graph: &ModuleGraph,
    old_summaries: &HashMap<ModuleId, &ModuleSummary>,
    roots: &HashSet<ModuleId>,
    changed: &[ModuleId],
) -> (bool, HashSet<ModuleId>) {
    let mut modules_by_key: HashMap<NameHash, Vec<ModuleId>> = HashMap::new();
    for (module, (_, summary)) in graph.modules.iter().enumerate() {
        summary.keys.iter().for_each(|key| modules_by_key.entry(*key).or_default().push(module));
    }
    let list_globals = |overrides: &HashMap<ModuleId, &ModuleSummary>| {
        let mut visited: HashSet<_> = roots.iter().chain(changed).copied().collect();
        let mut pending = Vec::from_iter(visited.iter().copied());
        let (mut packages, mut files): (HashSet<_>, HashSet<&Path>) = Default::default();
        while let Some(module) = pending.pop() {
            let summary = overrides.get(&module).copied().unwrap_or(graph.get_summary(module));
            files.extend(summary.is_global.then_some(graph.modules[module].0));
            for loaded in &summary.loaded_modules {
                match loaded {
                    LoadedModule::Other(specifier) => _ = packages.insert(*specifier),
                    LoadedModule::File(key) => {
                        let targets = modules_by_key.get(key).into_iter().flatten();
                        pending.extend(targets.filter(|target| visited.insert(**target)));
                    }
                }
            }
        }
        ((packages, files), visited)
    };
    let (old, new) = (list_globals(old_summaries), list_globals(&HashMap::new()));
    (old.0 != new.0, &new.1 - &old.1)
}

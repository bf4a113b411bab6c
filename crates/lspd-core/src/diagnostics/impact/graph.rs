//! The import graph of a set of module summaries.

use crate::blocking::map_in_parallel;
use foldhash::HashMap;
use lspd_syntax::module_summary::{Import, ModuleSummary, NameHash};
use std::path::Path;

/// An index into [`ModuleGraph::modules`].
pub type ModuleId = usize;

pub struct ModuleGraph<'a> {
    pub modules: Vec<(&'a Path, &'a ModuleSummary)>,
    imports_by_key: HashMap<Option<NameHash>, Vec<(ModuleId, Import)>>,
    /// For a module, a key by which only the files below a directory can import it.
    local_keys: HashMap<ModuleId, (NameHash, &'a Path)>,
}

impl<'a> ModuleGraph<'a> {
    pub fn new(modules: Vec<(&'a Path, &'a ModuleSummary)>) -> Self {
        let mut imports_by_key: HashMap<_, Vec<_>> = HashMap::default();
        for (importer, (_, summary)) in modules.iter().enumerate() {
            // A function that cannot be parsed may use the members of any argument.
            let unknown = summary.statements.has_failed().then_some(&Import::ANY);
            for import in summary.imports.iter().chain(unknown) {
                imports_by_key.entry(import.key).or_default().push((importer, *import));
            }
        }
        Self { modules, imports_by_key, local_keys: HashMap::default() }
    }

    /// Only the files below `directory` can import `module` by `key`.
    pub fn restrict_key(&mut self, module: ModuleId, key: NameHash, directory: &'a Path) {
        self.local_keys.insert(module, (key, directory));
    }

    pub fn remove_dynamic_imports(&mut self) {
        self.imports_by_key
            .values_mut()
            .for_each(|imports| imports.retain(|(_, it)| !it.is_dynamic));
    }

    pub fn get_summary(&self, module: ModuleId) -> &'a ModuleSummary {
        self.modules[module].1
    }

    /// Reads the statements of `modules` in parallel, where a first use would read them in turn.
    pub fn load_statements(&self, modules: impl IntoIterator<Item = ModuleId>) {
        let statements = modules.into_iter().map(|it| &self.get_summary(it).statements);
        map_in_parallel(&Vec::from_iter(statements.filter(|it| !it.is_loaded())), |it| it.load());
    }

    pub fn list_mentions(&self, name: NameHash) -> Vec<ModuleId> {
        Vec::from_iter((0..self.modules.len()).filter(|it| self.get_summary(*it).mentions(name)))
    }

    pub fn has_key(&self, key: NameHash) -> bool {
        self.imports_by_key.contains_key(&Some(key))
    }

    pub fn is_imported(&self, summary: &ModuleSummary) -> bool {
        summary.keys.iter().any(|key| self.has_key(*key))
    }

    /// The imports that may resolve to `module`, each with its file.
    pub fn iter_imports_of(&self, module: ModuleId) -> impl Iterator<Item = (ModuleId, Import)> {
        let summary = self.get_summary(module);
        let keys = summary.keys.iter().copied().map(Some);
        let keys = keys.chain((!summary.requires_key).then_some(None));
        let local_key = self.local_keys.get(&module);
        let imports = keys.filter_map(|key| self.imports_by_key.get(&key)).flatten().copied();
        imports.filter(move |(importer, import)| {
            local_key.is_none_or(|(key, directory)| {
                import.key != Some(*key) || self.modules[*importer].0.starts_with(directory)
            })
        })
    }

    /// The files that `module` both imports and is imported by, at any depth.
    pub fn list_cycle_members(&self, module: ModuleId) -> Vec<ModuleId> {
        let mut imported: HashMap<ModuleId, Vec<ModuleId>> = HashMap::default();
        for dependent in self.list_dependents(module) {
            self.iter_imports_of(dependent)
                .for_each(|(importer, _)| imported.entry(importer).or_default().push(dependent));
        }
        let (mut members, mut pending) = (Vec::new(), vec![module]);
        while let Some(current) = pending.pop() {
            if let Some(targets) = imported.remove(&current) {
                members.push(current);
                pending.extend(targets);
            }
        }
        members
    }

    /// For each module, whether it is among [`Self::list_dependents`].
    pub fn mark_dependents(&self, module: ModuleId) -> Vec<bool> {
        let mut is_dependent = vec![false; self.modules.len()];
        self.list_dependents(module).into_iter().for_each(|it| is_dependent[it] = true);
        is_dependent
    }

    /// `module` and the files that import it at any depth, nearest first.
    pub fn list_dependents(&self, module: ModuleId) -> Vec<ModuleId> {
        let (mut dependents, mut is_visited) = (vec![module], vec![false; self.modules.len()]);
        is_visited[module] = true;
        let mut next_index = 0;
        while let Some(&current) = dependents.get(next_index) {
            next_index += 1;
            for (importer, _) in self.iter_imports_of(current) {
                if !std::mem::replace(&mut is_visited[importer], true) {
                    dependents.push(importer);
                }
            }
        }
        dependents
    }
}

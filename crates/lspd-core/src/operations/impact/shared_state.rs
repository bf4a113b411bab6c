//! Finds the state that affected code can leave modified for a later test.

use super::sources::Sources;
use lspd_syntax::{
    module_summary::NameHash,
    usage::{DeclaredState, Statement},
};
use std::collections::{HashMap, HashSet};

/// The index of a file, and of a statement in it.
pub type StatementId = (usize, usize);
type StatementsByName = HashMap<NameHash, Vec<StatementId>>;

/// Names are matched across the language's files. Each entry is removed when it is first reached.
pub struct SharedState<'a> {
    sources: &'a Sources,
    variables: StatementsByName,
    resources: StatementsByName,
    functions: StatementsByName,
}

#[derive(Default)]
pub struct ModifiedState {
    /// Each name with the statement that declares it.
    pub variables: Vec<(NameHash, StatementId)>,
    /// The names of environment variables and globals.
    pub keys: HashSet<NameHash>,
    /// The indexes of the files that modify state whose readers are not known.
    pub unknown_writers: Vec<usize>,
}

impl<'a> SharedState<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        let (variables, resources, functions) = Default::default();
        let mut state = Self { sources, variables, resources, functions };
        for (file, source) in sources.files.iter().enumerate() {
            for (index, statement) in source.usage.statements.iter().enumerate() {
                let tables = [
                    (
                        &mut state.variables,
                        matches!(statement.state, DeclaredState::Variable | DeclaredState::Object),
                    ),
                    (&mut state.resources, statement.state == DeclaredState::Resource),
                    (&mut state.functions, statement.is_function && !statement.is_test),
                ];
                for (table, _) in tables.into_iter().filter(|(_, is_member)| *is_member) {
                    for name in &statement.defined_names {
                        table.entry(*name).or_default().push((file, index));
                    }
                }
            }
        }
        state
    }

    /// What `writers`, each with the index of its file, and the functions that they name modify.
    pub fn take_modified(&mut self, mut writers: Vec<(usize, &'a Statement)>) -> ModifiedState {
        let (files, mut modified) = (&self.sources.files, ModifiedState::default());
        while let Some((file, statement)) = writers.pop() {
            let imports = &files[file].summary.imports;
            modified.keys.extend(&statement.writes.keys);
            modified.unknown_writers.extend(statement.writes.has_unknown_target.then_some(file));
            let written = statement.writes.variables.iter().map(|name| (*name, true));
            let escaping = statement.writes.escaping_names.iter().map(|name| (*name, false));
            for (local, is_written) in written.chain(escaping) {
                let imported = imports.iter().filter(|it| it.local == local).map(|it| it.name);
                for name in imported.chain([local]) {
                    let Some(declarations) = self.variables.get_mut(&name) else { continue };
                    let declarations = declarations.extract_if(.., |(file, index)| {
                        is_written
                            || files[*file].usage.statements[*index].state == DeclaredState::Object
                    });
                    modified.variables.extend(declarations.map(|id| (name, id)));
                }
            }
            let is_used = |name| statement.used_names.binary_search(name).is_ok();
            let imported = imports.iter().filter(|it| is_used(&it.local)).map(|it| it.name);
            for name in imported.chain(statement.used_names.iter().copied()) {
                let declarations = self.resources.remove(&name).into_iter().flatten();
                modified.variables.extend(declarations.map(|id| (name, id)));
                for (file, index) in self.functions.remove(&name).into_iter().flatten() {
                    writers.push((file, &files[file].usage.statements[index]));
                }
            }
        }
        modified
    }
}

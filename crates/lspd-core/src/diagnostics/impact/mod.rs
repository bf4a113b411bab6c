//! Which files a change can affect, so that the others need not be checked.
//!
//! Each file is reduced to a [`ModuleSummary`]: its imports, and the interface of each top-level
//! statement. A change propagates between statements along the names that they mention. Inferred
//! types are followed too, since a body with no declared type counts as interface, unless the server
//! shows that its type is as before. Anything that is not understood affects every file.

mod analysis;
mod attribute_uses;
mod base_conflicts;
mod enums;
mod exact_classes;
mod external_names;
mod graph;
mod index;
mod inferred_types;
mod installed_importers;
mod module_state;
mod programs;
mod propagate;
mod revalidate;
mod search_roots;
#[cfg(test)]
mod tests;

pub use external_names::ExternalNames;
pub use graph::ModuleGraph;
pub use index::ModuleIndex;
pub use inferred_types::{
    Hovers, MemberDefinitions, OracleAnswers, OracleQueries, TypeAnswer, TypeId, TypeOracle,
};
pub use revalidate::revalidate_unaffected;

use lspd_syntax::module_summary::{ModuleSummary, NameHash};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

/// The rank of a file that is affected only as part of its whole project.
pub const PROJECT_RANK: usize = usize::MAX;

/// One file in two snapshots. `None` if it does not exist.
#[derive(Clone)]
pub struct ModuleChange {
    pub path: PathBuf,
    pub old: Option<Arc<ModuleSummary>>,
    pub new: Option<Arc<ModuleSummary>>,
}

#[derive(Default)]
pub struct Impact {
    /// The affected files. The lower its rank, the likelier a file has a new error; a changed file
    /// has rank 0.
    pub ranks: HashMap<PathBuf, usize>,
    /// Every other file is affected too.
    pub is_total: bool,
    /// The names whose declarations were edited, apart from their inferred types.
    pub edited_names: HashSet<NameHash>,
}

impl Impact {
    /// `None` if `file` is not affected.
    pub fn get_rank(&self, file: &Path) -> Option<usize> {
        self.ranks.get(file).copied().or(self.is_total.then_some(PROJECT_RANK))
    }

    pub fn extend(&mut self, other: &Self) {
        other.ranks.iter().for_each(|(file, rank)| self.add(file.clone(), *rank));
        self.is_total |= other.is_total;
    }

    pub fn add(&mut self, file: PathBuf, rank: usize) {
        let lowest = self.ranks.entry(file).or_insert(rank);
        *lowest = rank.min(*lowest);
    }
}

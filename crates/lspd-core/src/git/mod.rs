//! Reading commits, and comparing a checkout with one.

mod commit;
mod diff;
mod history;
mod index_state;
mod repository;

pub use commit::{Commit, CommitCache};
pub use diff::{Blob, DiffTracker};
pub use history::ReflogEntry;
pub use repository::{EntryKind, Repository, TreeEntry};

#[cfg(test)]
pub mod testing;

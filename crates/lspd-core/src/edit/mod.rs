//! Change sets, their diffs, and the transaction that writes them. None of it needs a server.

pub mod action_policy;
mod boundary;
mod builder;
mod change_set;
pub mod diff;
mod directory;
mod disk;
mod journal;
mod replacement;
pub mod transaction;

pub use boundary::ProjectBoundary;
pub use builder::ChangeSetBuilder;
pub use change_set::{ChangeSet, NetChange};
pub use replacement::Replacement;
pub use transaction::recover_interrupted_writes;

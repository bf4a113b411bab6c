//! Diagnostics that are known to be final, for any number of files.

pub mod baseline;
pub mod changes;
pub mod check;
mod collect;
mod impact;
mod prefetch;
mod snapshot_check;

pub use collect::{CacheReuse, collect_diagnostics};
pub use impact::{ModuleGraph, ModuleIndex};

//! Which code may run.

mod exec_policy;
mod list;

pub use exec_policy::{DEPENDENCY_DIRS, ExecPolicy};
pub use list::Trust;

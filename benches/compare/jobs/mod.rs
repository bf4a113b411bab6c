pub mod by_name;
pub mod cold;
pub mod commands;
pub mod edit_kinds;
pub mod footprint;
pub mod isolation;
pub mod new_errors;
pub mod search;
pub mod warm;
pub mod worktrees;

use std::time::Duration;

/// A tool that uses no CPU for this long has finished the background work of a query.
const SHORT_IDLE_PERIOD: Duration = Duration::from_millis(20);
/// Longer than any server's delay before it indexes or checks.
const LONG_IDLE_PERIOD: Duration = Duration::from_millis(600);

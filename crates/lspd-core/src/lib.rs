//! The language server pool and the operations. `docs/architecture.md` has the map.
//!
//! A module imports only those declared before it; `tests/architecture.rs` checks that.

mod blocking;

mod storage;

mod process;

mod watch;

mod git;

mod workspace;

mod routing;

mod lsp;

mod instance;

mod adapters;

mod pool;

mod worktrees;

mod request;

mod symbols;

mod diagnostics;

mod edit;

mod session;

mod engine;

mod operations;

pub use edit::recover_interrupted_writes;
pub use engine::Engine;
pub use operations::{Operation, OperationContext, run_operation};
pub use process::reaper;
pub use request::ProgressTracker;
pub use session::SessionState;

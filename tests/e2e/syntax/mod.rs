//! The operations that lspd's own grammars answer.

mod context;
mod edits;
mod impact;
mod names;
mod published_outlines;
mod seeded_faults;
mod worktrees;

use lspd_test_kit::Project;

/// An untrusted project that has no language server on `PATH`.
fn create_project_without_servers(files: &[(&str, &str)]) -> Project {
    Project::with(files).with_programs(&[])
}

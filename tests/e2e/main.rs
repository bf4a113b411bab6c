//! End-to-end tests of the real binaries against real language servers.

mod affected_files;
mod base_snapshots;
mod cargo_check;
mod cargo_features;
mod check;
mod differential;
mod docs;
mod edits;
mod freshness;
mod indirect_inputs;
mod inferred_types;
mod inventory;
mod large_edits;
mod monorepos;
mod mypy;
mod navigation;
mod new_errors;
mod oversized_files;
mod project_files;
mod published_search;
mod random_edits;
mod search;
mod syntax;
mod targets;
mod worktrees;
mod writes;

/// Generates one test per sample, named after its server.
macro_rules! for_each_server {
    ($test:ident: $($server:ident = $sample:ident),*) => {
        mod $test {$(
            #[test]
            fn $server() {
                super::$test(&lspd_test_kit::samples::$sample);
            }
        )*}
    };
    // The default: all servers that check types across files.
    ($test:ident) => {
        $crate::for_each_server!($test: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT, tsgo = TSGO,
            rust = RUST, gopls = GOPLS, clangd = CLANGD);
    };
}
use for_each_server;

/// Runs `commands`, and returns each command line followed by its output.
fn run_transcript(project: &lspd_test_kit::Project, commands: &[&str]) -> String {
    commands
        .iter()
        .map(|command| format!("$ lspctl {command}\n{}\n\n", project.lspctl(command)))
        .collect()
}

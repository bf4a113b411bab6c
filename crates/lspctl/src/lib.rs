//! `lspctl`: the daemon's command-line client. Only `mcp` and `lsp` start an async runtime, which
//! keeps the other commands' startup fast.

mod cli;
mod client;
mod editor;
mod hook;
mod install;
mod mcp;
mod render;
mod setup;
mod stdio;
mod worktrees;

pub use cli::main;

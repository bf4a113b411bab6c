//! The command line's definition. The subcommands that send one request come from the table of
//! operations.

use super::{operations::OperationCommand, plugin::PluginCommand};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

const AFTER_HELP: &str = "\
Targets:
  src/app.py:12:5  src/app.py:12:greet  src/app.py:Greeter.greet  Greeter.greet

Exit codes:
  0  fresh: no errors (check), or found
  1  errors (check), or nothing found
  2  invalid input or config
  3  not fresh: the notes give the reason";

/// Query shared, long-running language servers about the code on disk
#[derive(Parser)]
#[command(name = "lspctl", version, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Install missing servers that the query needs
    #[arg(long, global = true)]
    pub install: bool,
}

// Deferred, so that startup builds only the arguments of the selected command.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Operation(OperationCommand),
    /// Install pinned servers under lspd's data directory
    Install(InstallArgs),
    /// Remove servers that `install` installed
    Uninstall(InstallArgs),
    /// Manage plugins that define servers in a .lsp.json
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Allow a directory's code, config and executables to run
    Trust(TrustArgs),
    /// Revoke trust from a directory and its subdirectories
    Untrust(TrustArgs),
    /// Configure an agent's MCP server, hooks and skill, or install the systemd units
    Setup(crate::setup::SetupArgs),
    /// Serve the Model Context Protocol on stdin and stdout
    Mcp(crate::mcp::McpArgs),
    /// Report the errors that an agent's edit introduced; reads the hook event from stdin
    Hook { agent: crate::hook::Agent },
    /// Serve an editor as one language server, on stdin and stdout
    Lsp {
        /// Ignored; accepted because editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a directory
    Man { dir: PathBuf },
    /// Start the daemon if it is not running
    #[command(hide = true)]
    Start,
}

#[derive(Args)]
pub struct TrustArgs {
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct InstallArgs {
    #[arg(required = true, value_name = "SERVER")]
    pub servers: Vec<String>,
}

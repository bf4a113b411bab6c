//! The benchmarked clients: the bare server, lspd through each interface, and the peer tools.

mod lsp;
mod lspd;
mod mcp;
mod peers;

use crate::query::Query;
use lspd_test_kit::Project;

/// The source action of `fix`, which most servers support.
const FIX_KIND: &str = "source.organizeImports";

/// Commands are identified by lspd's method names.
pub trait Client: Send {
    /// Returns the raw response, or `None` if the tool does not support `command`.
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String>;

    /// Only LSP clients send change notifications.
    fn notify_edit(&mut self, _file: &str) {}
}

pub struct Tool {
    pub name: &'static str,
    /// Writes the tool's config. Not timed.
    pub prepare: fn(&Project),
    /// Takes the project and the ID of its server.
    pub connect: for<'p> fn(&'p Project, &'static str) -> Box<dyn Client + 'p>,
    /// Whether the tool's clients share one server process.
    pub shares_server: bool,
}

const NO_PREPARATION: fn(&Project) = |_| {};

pub const BARE: Tool = Tool {
    name: "bare server",
    prepare: NO_PREPARATION,
    connect: lsp::connect_bare,
    shares_server: false,
};
pub const SOCKET: Tool = Tool {
    name: "lspd, socket",
    prepare: NO_PREPARATION,
    connect: lspd::connect_socket,
    shares_server: true,
};
pub const CLI: Tool = Tool { name: "lspd, CLI", connect: lspd::connect_cli, ..SOCKET };
pub const MCP: Tool = Tool { name: "lspd, MCP", connect: lspd::connect_mcp, ..SOCKET };
pub const EDITOR: Tool = Tool { name: "lspd, editor", connect: lsp::connect_editor, ..SOCKET };

pub use peers::{AGENT_LSP, CCLSP, LETA, LSPMUX, MCPLS, SERENA};

pub const ALL: [Tool; 11] =
    [BARE, SOCKET, CLI, MCP, EDITOR, LSPMUX, LETA, MCPLS, SERENA, AGENT_LSP, CCLSP];

impl Tool {
    pub fn is_lspd(&self) -> bool {
        self.name.starts_with("lspd")
    }

    /// lspd and the bare server always run, because every ratio needs them.
    pub fn select(filter: &crate::Filter) -> Vec<&'static Self> {
        ALL.iter()
            .filter(|tool| tool.is_lspd() || tool.name == BARE.name || filter.matches(tool.name))
            .collect()
    }
}

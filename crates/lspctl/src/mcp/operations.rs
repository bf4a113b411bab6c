//! The operations that the tools offer, generated from the table of operations.

use super::{
    arguments::{self, ToolArguments, parse_arguments},
    call::ToolCall,
};
use anyhow::Result;
use clap::{Args, ValueEnum};
use futures_util::future::BoxFuture;
use lspd_api::Request;
use rmcp::model::JsonObject;

/// Each variant is named after its type in [`arguments`].
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Tool {
    #[value(name = "lsp")]
    Navigation,
    #[value(name = "lsp_diagnostics")]
    Diagnostics,
    #[value(name = "lsp_fix")]
    SourceFix,
    #[value(name = "lsp_refactor")]
    Refactoring,
}

pub struct ToolOperation {
    pub tool: Tool,
    /// The value of the `operation` argument that selects it.
    pub name: &'static str,
    /// The names that models know from other agents' tools.
    pub aliases: &'static [&'static str],
    /// Adds the operation's CLI arguments to a command.
    pub add_cli_arguments: fn(clap::Command) -> clap::Command,
    pub run: for<'a> fn(&'a mut ToolCall<'_>, JsonObject) -> BoxFuture<'a, Result<()>>,
}

macro_rules! define_tool_operations {
    ($($request:ident {
        rpc: $rpc:tt,
        cli: $cli:tt,
        mcp: ($($tool:ident, [$($field:ident),*], [$($alias:literal),*])?),
    })*) => {
        #[allow(clippy::needless_update, reason = "only some requests have defaulted fields")]
        pub const OPERATIONS: &[ToolOperation] = &[$($(ToolOperation {
            tool: Tool::$tool,
            name: lspd_api::$request::METHOD,
            aliases: &[$($alias),*],
            add_cli_arguments: lspd_api::$request::augment_args,
            run: |call, json| Box::pin(async move {
                let (fields, options) = parse_arguments::<arguments::$tool>(json)?.resolve(call);
                call.send_request(lspd_api::$request {
                    $($field: fields.$field?,)*
                    options,
                    ..Default::default()
                })
                .await
            }),
        },)?)*];
    };
}

lspd_api::with_operations!(define_tool_operations);

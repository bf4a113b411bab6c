//! `lspctl mcp`: a Model Context Protocol server that forwards to the daemon.

mod arguments;
mod call;
mod flags;
mod operations;
mod roots;
mod tools;

use crate::{
    client::{build_caller, multiplexed::ReconnectingClient},
    stdio,
};
use anyhow::Result;
use call::ToolCall;
use clap::Args;
use lspd_api::Caller;
use operations::Tool;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError},
};
use roots::Roots;

const INSTRUCTIONS: &str = "Language servers that read the files on disk, so an answer reflects \
    every edit so far. To find a symbol's definition, references or callers, prefer `lsp` to a text \
    search. Every printed location is a valid `target`.";

#[derive(Args)]
pub struct McpArgs {
    /// Expose only the read-only tools
    #[arg(long)]
    read_only: bool,
    /// Expose only these tools
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    tools: Vec<Tool>,
}

struct McpServer {
    tools: Vec<Tool>,
    caller: Caller,
    client: ReconnectingClient,
    roots: Roots,
}

/// The subcommands of the operations that the read-only tools offer.
pub fn list_read_only_commands() -> impl Iterator<Item = String> {
    let read_only = operations::OPERATIONS.iter().filter(|operation| operation.tool.is_read_only());
    read_only.map(|operation| operation.name.replace('_', "-"))
}

pub fn serve(args: &McpArgs) -> Result<()> {
    let mut tools = <Tool as clap::ValueEnum>::value_variants().to_vec();
    tools.retain(|tool| args.tools.is_empty() || args.tools.contains(tool));
    tools.retain(|tool| !args.read_only || tool.is_read_only());
    let server = McpServer {
        tools,
        caller: build_caller(),
        client: ReconnectingClient::default(),
        roots: Roots::default(),
    };
    stdio::serve(async |input, output| {
        match server.serve((input, output)).await {
            Ok(running) => drop(running.waiting().await?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    })
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("lspd", lspd_api::VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.describe()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name() == request.name) else {
            return Err(ErrorData::invalid_params(format!("no tool `{}`", request.name), None));
        };
        let run_tool = async {
            let roots = match self.roots.get_directories(&request, &context).await {
                Ok(roots) => roots,
                Err(input_request) => return input_request.into(),
            };
            let mut call = ToolCall::new(&self.client, &self.caller, roots, &context);
            let outcome = tool.run(&mut call, request.arguments.unwrap_or_default()).await;
            let find_argument = |flag: &str| tool.find_argument_for_flag(flag);
            call.into_result(outcome, |note| flags::translate_flags(note, find_argument)).into()
        };
        let response = context.ct.run_until_cancelled(run_tool).await;
        response.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.invalidate().await;
    }
}

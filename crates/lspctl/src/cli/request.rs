//! Sends a request and renders its response.

use super::{context::CommandContext, install};
use crate::{
    client::parse_response,
    render::{ExitStatus, Output, Render},
};
use anyhow::Result;
use lspd_api::Request;
use serde_json::value::RawValue;

/// The runner of an entry that the table of operations marks `custom`.
pub trait CustomCommand {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus>;
}

/// The runner of an entry that the table of operations marks `standard`.
pub fn run_request<R>(request: R, context: &mut CommandContext) -> Result<ExitStatus>
where
    R: Request<Response: Render>,
{
    render_response::<R>(&send_request(&request, context)?, &mut context.output)
}

/// Repeats the request if it has led to an install.
pub fn send_request(request: &impl Request, context: &mut CommandContext) -> Result<Box<RawValue>> {
    let result = context.client.call(request)?;
    match install::install_missing_servers(context, result.get())? {
        true => context.client.call(request),
        false => Ok(result),
    }
}

pub fn render_response<R>(result: &RawValue, output: &mut Output) -> Result<ExitStatus>
where
    R: Request<Response: Render>,
{
    let response = parse_response::<R>(result)?;
    match output.is_json {
        true => output.write_raw_line(result.get()),
        false => response.render(output),
    }
    Ok(response.get_exit_status())
}

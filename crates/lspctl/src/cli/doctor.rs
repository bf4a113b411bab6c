//! `lspctl doctor`, which adds the agents whose entries `setup` would upgrade. Only the client has
//! the variables that locate their config.

use super::{
    context::CommandContext,
    request::{CustomCommand, render_response, send_request},
};
use crate::{client::parse_response, render::ExitStatus, setup::list_outdated_setups};
use anyhow::Result;
use lspd_api::Doctor;
use serde_json::value::to_raw_value;

impl CustomCommand for Doctor {
    fn run(self, context: &mut CommandContext) -> Result<ExitStatus> {
        let mut report = parse_response::<Self>(&send_request(&self, context)?)?;
        report.problems.extend(list_outdated_setups());
        render_response::<Self>(&to_raw_value(&report)?, &mut context.output)
    }
}

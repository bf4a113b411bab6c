//! `lspctl check`, which reads the text for `--stdin` and prints `--format`.

use super::{
    context::CommandContext,
    piped_text::read_stdin,
    request::{CustomCommand, run_request, send_request},
};
use crate::{
    client::parse_response,
    render::{ExitStatus, Render, render_report},
};
use anyhow::{Result, bail};
use lspd_api::Check;
use lspd_base::paths::normalize;

impl CustomCommand for Check {
    fn run(mut self, context: &mut CommandContext) -> Result<ExitStatus> {
        if self.stdin.is_some() {
            self.text = Some(read_stdin()?.as_str().to_owned());
        }
        let Some(format) = self.format else { return run_request(self, context) };
        if context.output.is_json {
            bail!("--format and --json cannot be used together");
        }
        self.options.limit.get_or_insert(usize::MAX);
        let answer = parse_response::<Self>(&send_request(&self, context)?)?;
        let mut root = context.client.caller.cwd.clone().unwrap_or_default();
        root.extend(&self.options.root);
        render_report(&answer, format, &normalize(&root), &mut context.output);
        Ok(answer.get_exit_status())
    }
}

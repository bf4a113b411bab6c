//! `lspctl logs`. It reads the log files directly, so that it works without a daemon.

use super::{context::CommandContext, request::CustomCommand};
use crate::{
    client::{ConnectionError, parse_response},
    render::ExitStatus,
};
use anyhow::Result;
use lspd_api::Logs;
use lspd_base::{dirs, text::Text};
use serde_json::json;
use std::fs;

const MAX_LOG_LINES: usize = 200;

impl CustomCommand for Logs {
    fn run(self, CommandContext { client, output, .. }: &mut CommandContext) -> Result<ExitStatus> {
        client.autostart = false;
        let mut lines = read_log_tail(self.server.as_deref());
        if self.server.is_some() {
            match client.call(&self) {
                Ok(result) => lines.extend(parse_response::<Self>(&result)?.lines),
                Err(error) if error.is::<ConnectionError>() => {}
                Err(error) => return Err(error),
            }
        }
        match output.is_json {
            true => output.write_raw_line(&json!({ "lines": lines }).to_string()),
            false => lines.iter().for_each(|line| output.write_line(line)),
        }
        Ok(ExitStatus::Success)
    }
}

/// With `server`, returns only the lines about that server.
fn read_log_tail(server: Option<&str>) -> Vec<String> {
    let entries = fs::read_dir(dirs::get_log_dir()).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let field = server.map(|id| format!("server={id:?}")).unwrap_or_default();
    let mut lines = Vec::new();
    for bytes in paths.iter().rev().filter_map(|path| fs::read(path).ok()) {
        let text = Text::decode(&bytes);
        let matching = text.as_str().lines().rev().filter(|line| line.contains(&field));
        lines.extend(matching.take(MAX_LOG_LINES - lines.len()).map(str::to_owned));
    }
    lines.reverse();
    lines
}

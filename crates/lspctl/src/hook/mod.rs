//! `lspctl hook`: reads an agent's hook event and prints the errors that its edit introduced. It
//! never fails the agent's action.

mod event;
mod reply;
mod tool_root;

use crate::{
    client::{Client, parse_response},
    render::{Output, Render, escape_control_characters, render_open_errors},
};
use anyhow::{Context, Result};
use clap::ValueEnum;
use event::HookEvent;
use lspd_api::{BeginSession, EndSession, NewDiagnostics, NewDiagnosticsAnswer};
use lspd_base::text::Text;
use std::{
    io::{self, Read},
    time::Duration,
};

/// Claude Code and Codex truncate hook output at 10,000 characters.
const MAX_OUTPUT_BYTES: usize = 8000;
/// Longer than the daemon's deadline, and shorter than the hook timeout that `setup` writes.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(7);
/// How long the end of a turn waits for a check. With `REQUEST_TIMEOUT`, it is shorter than the
/// stop hook's timeout that `setup` writes.
const END_OF_TURN_TIMEOUT: Duration = Duration::from_secs(45);
/// Claude Code's timeout for `SessionEnd` is 1.5 seconds.
const SESSION_END_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Opencode,
    Pi,
    Copilot,
}

pub fn run(agent: Agent, client: &mut Client, output: &mut Output) {
    match handle_event(agent, client) {
        Ok(text) => text.iter().for_each(|text| output.write_raw_line(text)),
        Err(error) => output.write_error(&format!("{error:#}")),
    }
}

fn handle_event(agent: Agent, client: &mut Client) -> Result<Option<String>> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let input = Text::decode(&input);
    let event: HookEvent =
        serde_json::from_str(input.as_str()).context("stdin is not a valid hook event")?;
    // Cursor's `cwd` may be empty, and its user-level hooks run in a directory of its own.
    let dirs = event.cwd.iter().chain(event.workspace_roots.iter().flatten());
    let cwd = dirs.chain(&client.caller.cwd).find(|dir| dir.is_absolute() && dir.is_dir()).cloned();
    let session = [&event.conversation_id, &event.session_id, &event.camel_case_session_id];
    let session =
        session.into_iter().flatten().next().context("the hook event has no session id")?;
    (client.caller.session, client.caller.cwd, client.caller.progress) =
        (Some(session.clone()), cwd.clone(), false);
    (client.timeout, client.retry_on_disconnect) = (Some(REQUEST_TIMEOUT), false);
    let (name, listener, cwd) =
        (&event.hook_event_name, event.agent_id.clone(), cwd.unwrap_or_default());
    // Cursor and Copilot also run the hooks that were set up for Claude Code.
    let agent = match agent {
        Agent::Claude if name.starts_with(char::is_lowercase) => Agent::Cursor,
        Agent::Claude if event.timestamp.is_some() => Agent::Copilot,
        _ => agent,
    };
    match name.to_lowercase().as_str() {
        "sessionstart" => {
            let continues = event.source.as_deref() == Some("compact");
            client.call(&BeginSession { continues, listener }).map(|_| None)
        }
        "subagentstart" if listener.is_some() => {
            client.call(&BeginSession { continues: false, listener }).map(|_| None)
        }
        "sessionend" => {
            (client.timeout, client.autostart) = (Some(SESSION_END_TIMEOUT), false);
            _ = client.call(&EndSession {});
            Ok(None)
        }
        "pretooluse" if agent == Agent::Claude => Ok(tool_root::format_updated_input(&event, &cwd)),
        "posttooluse" | "posttoolusefailure" | "aftertool" if !event.is_read_only_tool() => {
            let request = NewDiagnostics {
                edited: event.list_edited_files(),
                command_seconds: event.duration_ms.map(|milliseconds| milliseconds / 1000.0),
                listener,
                ..NewDiagnostics::default()
            };
            let mut output = Output::for_tool(cwd);
            match fetch_diagnostics(client, &request) {
                Ok(answer) => answer.render(&mut output),
                // Empty output would mean no new errors.
                Err(error) => output.write_raw_line(&escape_control_characters(&format!(
                    "lspd: nothing was checked: {error:#}"
                ))),
            }
            Ok(get_text(output).map(|text| reply::format_context(agent, name, &text)))
        }
        // Without an id, a subagent would use up its parent's report.
        "subagentstop" if listener.is_none() => Ok(None),
        "stop" | "subagentstop" | "afteragent" if event.can_continue_turn() => {
            client.timeout = Some(END_OF_TURN_TIMEOUT + REQUEST_TIMEOUT);
            let timeout = Some(END_OF_TURN_TIMEOUT.as_secs_f64());
            let request =
                NewDiagnostics { ends_turn: true, listener, timeout, ..Default::default() };
            let mut output = Output::for_tool(cwd);
            render_open_errors(&fetch_diagnostics(client, &request)?, &mut output);
            Ok(get_text(output).map(|text| reply::format_continuation(agent, name, &text)))
        }
        _ => Ok(None),
    }
}

fn fetch_diagnostics(client: &Client, request: &NewDiagnostics) -> Result<NewDiagnosticsAnswer> {
    parse_response::<NewDiagnostics>(&client.call(request)?)
}

fn get_text(output: Output) -> Option<String> {
    Some(output.into_text(MAX_OUTPUT_BYTES, "")).filter(|text| !text.is_empty())
}

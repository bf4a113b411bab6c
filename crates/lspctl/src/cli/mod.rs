//! Parses the command line, and runs the command.

mod arguments;
mod check;
mod context;
mod daemon;
mod doctor;
mod help;
mod install;
mod logs;
mod operations;
mod piped_text;
mod plugin;
mod request;
mod trust;

use crate::{
    client::{Client, autostart},
    editor, hook, mcp,
    render::{ExitStatus, Output},
    setup,
};
use anyhow::Result;
use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use context::CommandContext;
use lspd_api::Stop;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    let is_hook = || std::env::args_os().nth(1).is_some_and(|argument| argument == "hook");
    match Arguments::try_parse() {
        Ok(arguments) => run_and_print(arguments).into(),
        // Agents treat a hook's exit code 2 as a request to block their action.
        Err(error) if error.use_stderr() && is_hook() => {
            _ = error.print();
            ExitCode::FAILURE
        }
        Err(error) => {
            let command = help::add_examples(Arguments::command());
            command.try_get_matches().err().unwrap_or(error).exit()
        }
    }
}

fn run_and_print(arguments: Arguments) -> ExitStatus {
    let client = Client::new();
    let output = Output::for_stdout(client.caller.cwd.clone().unwrap_or_default(), arguments.json);
    let mut context = CommandContext { client, output, installs_missing: arguments.install };
    let result = run_command(&mut context, arguments.command);
    let status = result.unwrap_or_else(|error| context.report_error(&error));
    context.output.flush();
    status
}

fn run_command(context: &mut CommandContext, command: Command) -> Result<ExitStatus> {
    let CommandContext { client, output, .. } = context;
    match command {
        Command::Operation(operation) => return operation.run(context),
        Command::Lsp { .. } => return editor::serve(),
        Command::Install(args) => install::install_servers(context, &args.servers)?,
        Command::Uninstall(args) => install::uninstall_servers(context, &args.servers)?,
        Command::Plugin(command) => command.run(context)?,
        Command::Trust(args) => trust::set_trust(context, &args.dir, true)?,
        Command::Untrust(args) => trust::set_trust(context, &args.dir, false)?,
        Command::Setup(args) => setup::run(&args, output, |output| {
            daemon::stop_and_wait(client, output, &Stop::default()).map(drop)
        })?,
        Command::Mcp(args) => mcp::serve(&args)?,
        Command::Hook { agent } => hook::run(agent, client, output),
        Command::Completions { shell } => {
            output.write_raw_line(help::generate_completions(shell).trim_end());
        }
        Command::Man { dir } => help::write_man_pages(&dir)?,
        Command::Start => drop(autostart::connect(true)?),
    }
    Ok(ExitStatus::Success)
}

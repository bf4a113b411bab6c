//! The daemon's socket, JSON-RPC layer, sessions, signals and log. Language server logic is in
//! `lspd-core`.

mod codec;
mod connection;
mod daemon;
mod daemon_operations;
mod discover;
#[cfg(any(test, fuzzing))]
pub mod harness;
mod lifecycle;
mod listener;
mod logging;
mod methods;
mod peer;
mod request;
mod request_span;
mod sessions;
mod upgrade;

use clap::{CommandFactory, Parser};
use lspd_core::reaper;
use std::{io, process::ExitCode};

/// Keeps language servers running and shares them over a Unix socket.
///
/// Runs in the foreground. `lspctl` starts it automatically when needed.
#[derive(Parser)]
#[command(name = "lspd", version)]
struct Arguments {
    /// Start a new session, and close stderr once the socket is listening
    #[arg(long, hide = true)]
    detach: bool,
    /// Run as the reaper, which cleans up after a killed daemon
    #[arg(long, hide = true)]
    reap: bool,
    /// Print the man page
    #[arg(long, hide = true)]
    man: bool,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if arguments.reap {
        reaper::run(io::stdin().lock());
        lspd_core::recover_interrupted_writes();
        return ExitCode::SUCCESS;
    }
    let result = match arguments.man {
        true => clap_mangen::Man::new(Arguments::command())
            .render(&mut io::stdout())
            .map_err(Into::into),
        false => lifecycle::run(arguments.detach),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("lspd: {error:#}");
            ExitCode::from(2)
        }
    }
}

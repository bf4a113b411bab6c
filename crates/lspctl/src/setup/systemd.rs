//! The user's systemd units.

use super::{
    entry::{Entry, MARKER},
    program::find_installed_program,
};
use crate::{client::autostart::get_config_home, render::Output};
use anyhow::{Context, Result, bail};
use lspd_base::dirs;
use std::{path::PathBuf, process::Command};

const SERVICE: &str = include_str!("../../assets/systemd/lspd.service");
const SOCKET: &str = include_str!("../../assets/systemd/lspd.socket");

pub fn list_units() -> Result<Vec<(PathBuf, Entry)>> {
    let program = find_installed_program("lspd")?;
    if program.contains(|character: char| character.is_control() || "\"'\\".contains(character)) {
        bail!(
            "systemd cannot run {program}; install lspd under a path without quotes or backslashes"
        );
    }
    let exec_start = format!("ExecStart=\"{}\"", program.replace('%', "%%"));
    let lines = SERVICE.lines().filter(|line| !line.contains("cargo install"));
    let lines = lines.map(|line| if line.starts_with("ExecStart=") { &exec_start } else { line });
    let service = lines.collect::<Vec<_>>().join("\n") + "\n";
    let unit = |name, text: &str| {
        (
            get_config_home().join("systemd/user").join(name),
            Entry::WholeFile(format!("# {MARKER}\n{text}")),
        )
    };
    Ok(vec![unit("lspd.service", &service), unit("lspd.socket", SOCKET)])
}

/// Calls `write`, then reloads systemd and enables or disables the units.
pub fn apply_units(
    write: impl FnOnce() -> Result<()>,
    undo: bool,
    has_changes: bool,
    output: &mut Output,
    stop_daemon: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<()> {
    if undo {
        if has_changes {
            let disabled = run_systemctl(&["disable", "--now", "lspd.socket", "lspd.service"]);
            write()?;
            if let Err(error) = disabled.and_then(|()| run_systemctl(&["daemon-reload"])) {
                output.write_note(&format!("{error:#}"));
            }
        }
        return Ok(());
    }
    write()?;
    let error_context = "the units are written, but not enabled";
    run_systemctl(&["daemon-reload"]).context(error_context)?;
    // A running daemon holds the socket path that systemd must bind.
    if has_changes && dirs::is_default_socket() {
        stop_daemon(output)?;
    }
    run_systemctl(&["enable", "--now", "lspd.socket"]).context(error_context)
}

fn run_systemctl(args: &[&str]) -> Result<()> {
    let output = Command::new("systemctl").arg("--user").args(args).output();
    let output = output.context("cannot run systemctl")?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        bail!("`systemctl --user {}` failed: {}", args.join(" "), stderr.trim());
    }
    Ok(())
}

//! Runs external tools such as npm and curl.

use lspd_api::Environment;
use lspd_config::{executables::get_tool_search_path, store::StoredFile, trust::Trust};
use std::{
    env,
    ffi::OsString,
    io,
    process::{Command, Output, Stdio},
};

/// Builds a command whose `PATH` excludes the directories of an untrusted current project.
pub fn build_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", get_search_path()).stdin(Stdio::null());
    command
}

pub fn is_installed(program: &str) -> bool {
    which::which_in(program, Some(get_search_path()), "/").is_ok()
}

fn get_search_path() -> OsString {
    let env = Environment::from([("PATH".into(), env::var("PATH").unwrap_or_default())]);
    let (trust, dir) = (Trust::load().unwrap_or_default(), env::current_dir().unwrap_or_default());
    // An empty `PATH` would mean the working directory.
    let dirs = get_tool_search_path(&trust, &dir, &env).into_iter().chain(["/nonexistent".into()]);
    env::join_paths(dirs).unwrap_or("/nonexistent".into())
}

pub fn ensure_success(command: &Command, output: io::Result<Output>) -> io::Result<()> {
    let program = command.get_program().display();
    let reason = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => "is not on PATH".into(),
        Err(error) => return Err(error),
    };
    Err(io::Error::other(format!("`{program}` {reason}")))
}

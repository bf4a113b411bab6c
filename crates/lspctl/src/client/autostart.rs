//! Starts the daemon when no process accepts connections on the socket.

use super::error::ConnectionError;
use anyhow::{Context, Result, bail};
use lspd_base::dirs;
use std::{
    env,
    fs::File,
    io::{ErrorKind, Read},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The variables that describe the user and the machine. All others are specific to one caller, so
/// the shared daemon does not inherit them.
pub const INHERITED_VARIABLES: [&str; 16] = [
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "TZ",
    "LSPD_SOCKET",
    "LSPD_CONFIG",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Connects to the daemon. With `autostart`, starts one if none is running.
pub fn connect(autostart: bool) -> Result<UnixStream> {
    let socket = dirs::get_socket_path();
    dirs::secure_socket_dir(&socket)?;
    match UnixStream::connect(&socket) {
        Ok(stream) => Ok(stream),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => bail!(
            "cannot connect to {}: {error}; if an agent's sandbox blocks the socket, use lspd's MCP tools",
            socket.display()
        ),
        Err(_) if autostart => start_daemon(&socket),
        Err(_) => Err(ConnectionError::NoDaemon.into()),
    }
}

fn start_daemon(socket: &Path) -> Result<UnixStream> {
    // Serializes concurrent clients, so that only the first starts a daemon.
    let lock = File::open(socket.parent().unwrap_or(socket))?;
    lock.lock()?;
    if let Ok(stream) = UnixStream::connect(socket) {
        return Ok(stream);
    }
    if let Some(stream) = start_with_systemd().then(|| UnixStream::connect(socket).ok()).flatten() {
        return Ok(stream);
    }
    let stderr = spawn_daemon()?;
    match UnixStream::connect(socket) {
        Ok(stream) => Ok(stream),
        Err(error) if stderr.is_empty() => {
            bail!("the daemon did not start: {error}; run `lspd` to see the error")
        }
        Err(_) => bail!("the daemon did not start: {}", stderr.trim().trim_start_matches("lspd: ")),
    }
}

pub fn get_config_home() -> PathBuf {
    dirs::get_path_variable("XDG_CONFIG_HOME").unwrap_or(dirs::get_home_dir().join(".config"))
}

fn start_with_systemd() -> bool {
    let config_dirs =
        [get_config_home(), "/etc".into(), "/usr/lib".into(), "/usr/local/lib".into()];
    let is_installed = config_dirs.iter().any(|dir| dir.join("systemd/user/lspd.service").exists());
    let start = || {
        Command::new("systemctl")
            .args(["--user", "start", "lspd.service"])
            .stdin(Stdio::null())
            .output()
    };
    is_installed && dirs::is_default_socket() && start().is_ok_and(|output| output.status.success())
}

/// Returns the daemon's stderr up to the point where it listened or exited.
fn spawn_daemon() -> Result<String> {
    let executable = env::current_exe()?.with_file_name("lspd");
    let mut command = Command::new(&executable);
    command.arg("--detach").current_dir("/").env_clear().env("PATH", SYSTEM_PATH);
    for name in INHERITED_VARIABLES {
        // The daemon has another working directory.
        let value = if name.starts_with("LSPD") {
            dirs::get_path_variable(name)
        } else {
            env::var_os(name).map(PathBuf::from)
        };
        command.envs(value.map(|value| (name, value)));
    }
    command.envs(lspd_config::collect_forwarded_variables());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut daemon =
        command.spawn().with_context(|| format!("cannot run {}", executable.display()))?;
    let mut stderr = String::new();
    daemon.stderr.take().context("stderr is piped")?.read_to_string(&mut stderr)?;
    Ok(stderr)
}

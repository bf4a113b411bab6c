//! The socket's path, and the permission check on its directory.

use super::{get_home_dir, get_path_variable};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// Whether `LSPD_SOCKET` is unset.
pub fn is_default_socket() -> bool {
    get_path_variable("LSPD_SOCKET").is_none()
}

/// Agents start their tools without `XDG_RUNTIME_DIR`; those must find the same daemon.
pub fn get_socket_path() -> PathBuf {
    if let Some(path) = get_path_variable("LSPD_SOCKET") {
        return path;
    }
    let uid = rustix::process::geteuid().as_raw();
    let user_runtime_dir = PathBuf::from(format!("/run/user/{uid}"));
    let read_socket_link =
        || fs::read_link(get_socket_link()).ok().filter(|socket| socket.exists());
    match get_path_variable("XDG_RUNTIME_DIR") {
        Some(runtime) => runtime.join("lspd/lspd.sock"),
        None => read_socket_link().unwrap_or_else(|| match user_runtime_dir.is_dir() {
            true => user_runtime_dir.join("lspd/lspd.sock"),
            false => format!("/tmp/lspd-{uid}/lspd.sock").into(),
        }),
    }
}

/// A symlink to the default socket. Its path depends only on the home directory.
pub fn get_socket_link() -> PathBuf {
    get_home_dir().join(".local/state/lspd/socket")
}

/// Creates the directory of `socket`, and verifies that no other user can replace the socket.
pub fn secure_socket_dir(socket: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let dir = socket.parent().unwrap_or(socket);
    let build_error = |reason: &str| {
        std::io::Error::other(format!("the socket's directory {} {reason}", dir.display()))
    };
    if std::os::unix::net::SocketAddr::from_pathname(socket).is_err() {
        return Err(build_error("has too long a path; set LSPD_SOCKET to a shorter one"));
    }
    let metadata = fs::metadata(dir).or_else(|_| {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)
            .and_then(|()| fs::metadata(dir))
    });
    match metadata.map_err(|error| build_error(&format!("cannot be created: {error}")))? {
        metadata if metadata.uid() != rustix::process::geteuid().as_raw() => {
            Err(build_error("belongs to another user"))
        }
        metadata if metadata.mode() & 0o022 != 0 => {
            Err(build_error("can be written by other users; use one with mode 0700"))
        }
        _ => Ok(()),
    }
}

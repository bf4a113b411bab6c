//! The listening socket, and the lock that allows one daemon per socket.

use anyhow::{Context, Result, bail};
use lspd_base::dirs;
use rustix::process::{Pid, Signal};
use std::{
    fs::{self, File, Permissions},
    io::Write,
    os::{
        fd::FromRawFd,
        unix::{
            fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink},
            net::{UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

/// How long to wait for the lock's holder to start listening or to exit.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Listener {
    pub socket: tokio::net::UnixListener,
    pub lock: SocketLock,
}

/// Only its holder may replace the socket file, so removing a stale one is race-free.
pub struct SocketLock {
    pub path: PathBuf,
    file: File,
    /// systemd owns the socket file.
    is_inherited: bool,
    /// The inode of the socket file when listening began.
    inode: Option<u64>,
}

impl Listener {
    /// Returns `None` if another daemon serves the socket.
    pub fn open() -> Result<Option<Self>> {
        let inherited = take_inherited_socket()?;
        let inherited_path = inherited
            .as_ref()
            .and_then(|socket| Some(socket.local_addr().ok()?.as_pathname()?.to_owned()));
        let path = inherited_path.unwrap_or_else(dirs::get_socket_path);
        if inherited.is_none() {
            dirs::secure_socket_dir(&path)?;
        }
        let Some(file) = acquire_lock(&path, inherited.is_some())? else { return Ok(None) };
        let is_inherited = inherited.is_some();
        let socket = inherited.map_or_else(|| bind_socket(&path), into_async_listener)?;
        let lock = SocketLock { inode: get_inode(&path), path, file, is_inherited };
        if dirs::is_default_socket() {
            let link_path = dirs::get_socket_link();
            _ = link_path.parent().map(fs::create_dir_all);
            _ = fs::remove_file(&link_path);
            _ = symlink(&lock.path, link_path);
        }
        Ok(Some(Self { socket, lock }))
    }

    /// Rebinds if the socket file was removed. Returns false if the lock file was removed or
    /// replaced, or the socket file was replaced.
    pub fn repair(&mut self) -> bool {
        let SocketLock { path, file: lock_file, is_inherited, .. } = &self.lock;
        let holds_lock = fs::metadata(get_lock_path(path))
            .is_ok_and(|file| lock_file.metadata().is_ok_and(|held| held.ino() == file.ino()));
        if holds_lock
            && !is_inherited
            && !path.exists()
            && let Ok(socket) = bind_socket(path)
        {
            tracing::info!("the socket file was removed; listening again");
            (self.socket, self.lock.inode) = (socket, get_inode(path));
        }
        holds_lock && !self.lock.is_socket_replaced()
    }

    /// Stops accepting connections. The lock is held until the returned value is dropped.
    pub fn close(self) -> SocketLock {
        let holds_lock = self.lock.file.metadata().is_ok_and(|lock| lock.nlink() > 0);
        if holds_lock && !self.lock.is_inherited && !self.lock.is_socket_replaced() {
            _ = fs::remove_file(&self.lock.path);
        }
        self.lock
    }
}

impl SocketLock {
    /// systemd replaces an existing socket file with its own.
    fn is_socket_replaced(&self) -> bool {
        !self.is_inherited
            && get_inode(&self.path).is_some_and(|current| Some(current) != self.inode)
    }

    /// Equal for every daemon of this socket, and different in a container with the same socket
    /// path.
    pub fn get_identity(&self) -> Result<String> {
        let lock = self.file.metadata()?;
        Ok(format!("{}-{}", lock.dev(), lock.ino()))
    }
}

fn get_inode(path: &Path) -> Option<u64> {
    fs::symlink_metadata(path).ok().map(|file| file.ino())
}

fn get_lock_path(socket: &Path) -> PathBuf {
    socket.with_added_extension("lock")
}

fn acquire_lock(socket: &Path, is_inherited: bool) -> Result<Option<File>> {
    let path = get_lock_path(socket);
    let opened = File::options().create(true).append(true).open(&path);
    let mut file = opened.with_context(|| format!("cannot open {}", path.display()))?;
    let started_at = Instant::now();
    // Polls, because no system call waits for both a lock and a socket.
    while file.try_lock().is_err() {
        if !is_inherited && UnixStream::connect(socket).is_ok() {
            return Ok(None);
        }
        let holder =
            fs::read_to_string(&path).ok().and_then(|pid| pid.parse().ok()).and_then(Pid::from_raw);
        if started_at.elapsed() > LOCK_TIMEOUT {
            bail!(
                "another daemon holds the lock {} and does not accept connections",
                path.display()
            );
        } else if let Some(holder) = holder.filter(|_| is_inherited || !socket.exists()) {
            // Ask the holder to rebind, in case its socket file was removed or replaced. SIGURG is
            // ignored by default, so a reused pid is harmless.
            _ = rustix::process::kill_process(holder, Signal::URG);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(Some(file))
}

fn bind_socket(path: &Path) -> Result<tokio::net::UnixListener> {
    match fs::symlink_metadata(path) {
        Ok(stale) if stale.file_type().is_socket() => fs::remove_file(path)?,
        Ok(_) => bail!("{} exists and is not a socket", path.display()),
        Err(_) => {}
    }
    let socket =
        UnixListener::bind(path).with_context(|| format!("cannot listen on {}", path.display()))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    into_async_listener(socket)
}

fn into_async_listener(socket: UnixListener) -> Result<tokio::net::UnixListener> {
    socket.set_nonblocking(true)?;
    Ok(tokio::net::UnixListener::from_std(socket)?)
}

#[expect(unsafe_code, reason = "takes ownership of a raw file descriptor")]
fn take_inherited_socket() -> Result<Option<UnixListener>> {
    let descriptor = sd_notify::listen_fds()?.next();
    // SAFETY: systemd passed the descriptor to this process, and nothing else takes ownership of
    // it.
    Ok(descriptor.map(|descriptor| unsafe { UnixListener::from_raw_fd(descriptor) }))
}

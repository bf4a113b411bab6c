//! The async runtime and standard streams of `mcp` and `lsp`.

use anyhow::Result;
use rustix::fs::{FileType, fstat};
use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::unix::pipe::{Receiver, Sender},
};

pub type InputStream = Box<dyn AsyncRead + Send + Unpin>;
pub type OutputStream = Box<dyn AsyncWrite + Send + Unpin>;

pub fn serve(server: impl AsyncFnOnce(InputStream, OutputStream) -> Result<()>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let input: InputStream = match to_nonblocking_fd(io::stdin()) {
            Some(stream) => Box::new(Receiver::from_owned_fd_unchecked(stream)?),
            None => Box::new(tokio::io::stdin()),
        };
        let output: OutputStream = match to_nonblocking_fd(io::stdout()) {
            Some(stream) => Box::new(Sender::from_owned_fd_unchecked(stream)?),
            None => Box::new(tokio::io::stdout()),
        };
        server(input, output).await
    });
    // Do not wait: a blocking read from a terminal cannot be cancelled.
    runtime.shutdown_background();
    result
}

/// Tokio's standard streams pass each message through another thread. A pipe can be polled
/// directly, as can the socket that Node gives its child processes.
fn to_nonblocking_fd(stream: impl AsFd) -> Option<OwnedFd> {
    let file_type = FileType::from_raw_mode(fstat(&stream).ok()?.st_mode);
    matches!(file_type, FileType::Fifo | FileType::Socket).then_some(())?;
    rustix::io::ioctl_fionbio(&stream, true).ok()?;
    stream.as_fd().try_clone_to_owned().ok()
}

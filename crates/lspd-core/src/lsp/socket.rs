//! The transport for a server that listens on a loopback port.

use std::{io, net::SocketAddr, time::Duration};
use tokio::{
    io::{AsyncRead, AsyncWrite, DuplexStream},
    net::TcpStream,
};

/// There is no notification when another process starts to listen, so the connection is retried.
const CONNECT_RETRY_INTERVAL: Duration = Duration::from_millis(10);
const BUFFER_BYTES: usize = 64 << 10;

/// Replaces port 0 with a free port. A port in use is an error, since its owner would receive the
/// project's source.
pub fn reserve_address(address: SocketAddr) -> io::Result<SocketAddr> {
    let add_context = |error: io::Error| io::Error::other(format!("{address}: {error}"));
    std::net::TcpListener::bind(address).map_err(add_context)?.local_addr()
}

/// A stream to `address` that is writable immediately. It connects once the server listens, and
/// closes with the server's `stdout`.
pub fn open_stream(
    address: SocketAddr,
    stdin: impl AsyncWrite + Send + 'static,
    mut stdout: impl AsyncRead + Send + Unpin + 'static,
) -> DuplexStream {
    let (client_end, mut relay_end) = tokio::io::duplex(BUFFER_BYTES);
    let relay = async move {
        let mut socket = loop {
            match TcpStream::connect(address).await {
                Ok(socket) => break socket,
                Err(_) => tokio::time::sleep(CONNECT_RETRY_INTERVAL).await,
            }
        };
        _ = socket.set_nodelay(true);
        _ = tokio::io::copy_bidirectional(&mut socket, &mut relay_end).await;
    };
    tokio::spawn(async move {
        // Some servers exit when their stdin is closed.
        let (_stdin, mut sink) = (stdin, tokio::io::sink());
        tokio::select! {
            () = relay => {}
            _ = tokio::io::copy(&mut stdout, &mut sink) => {}
        }
    });
    client_end
}

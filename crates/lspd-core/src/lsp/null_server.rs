//! An in-process server with no capabilities. With it, the pool supervises a checker's daemon, which
//! does not speak the protocol, as it does a language server.

use super::{client::METHOD_NOT_FOUND, framing};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{self, AsyncRead, AsyncWriteExt, BufReader, DuplexStream};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct Request {
    id: Value,
    method: String,
}

/// The stream ends when the daemon's `stdout` does, whose content is discarded.
pub fn open_stream(mut stdout: impl AsyncRead + Send + Unpin + 'static) -> DuplexStream {
    let (client_end, server_end) = io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        let mut sink = io::sink();
        tokio::select! {
            _ = io::copy(&mut stdout, &mut sink) => {}
            _ = answer_requests(server_end) => {}
        }
    });
    client_end
}

async fn answer_requests(stream: DuplexStream) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(body) = framing::read_frame(&mut stream).await? {
        let Ok(Request { id, method }) = serde_json::from_slice(&body) else { continue };
        let response = match method.as_str() {
            "initialize" => json!({ "id": id, "result": { "capabilities": {} } }),
            _ => json!({ "id": id, "error": { "code": METHOD_NOT_FOUND } }),
        };
        stream.write_all(&framing::encode_frame(&response.to_string())).await?;
    }
    Ok(())
}

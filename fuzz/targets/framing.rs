//! Parsing is independent of how the input is chunked, and framing round-trips any body.

#![no_main]

#[path = "../../crates/lspd-core/src/lsp/framing.rs"]
mod framing;

use futures_util::FutureExt;
use tokio::io::BufReader;

fn read_all(bytes: &[u8], chunk_size: usize) -> (Vec<Vec<u8>>, Option<String>) {
    let (mut input, mut bodies) = (BufReader::with_capacity(chunk_size, bytes), Vec::new());
    loop {
        match framing::read_frame(&mut input).now_or_never().expect("reading a slice never blocks") {
            Ok(Some(body)) => bodies.push(body),
            end => return (bodies, end.err().map(|error| error.to_string())),
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(read_all(bytes, 1 + bytes.len() % 7), read_all(bytes, 4096));
    let body = String::from_utf8_lossy(bytes);
    let two_frames = framing::encode_frame(&body).repeat(2);
    assert_eq!(read_all(&two_frames, 64), (vec![body.as_bytes().to_vec(); 2], None));
});

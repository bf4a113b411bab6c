//! `Content-Length` framing, tolerant of the deviations of real servers.

use lspd_api::limits::MAX_SERVER_MESSAGE_BYTES;
use std::io::{Error, ErrorKind, Result};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_HEADER_BYTES: u64 = 64 << 10;
const LENGTH_HEADER: &[u8] = b"content-length:";

pub fn encode_frame(body: &str) -> Vec<u8> {
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// The next message's body, or `None` at end of input. Banners and unknown headers are skipped.
pub async fn read_frame(input: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Vec<u8>>> {
    let mut length = None;
    let mut line = Vec::new();
    let length = loop {
        line.clear();
        if (&mut *input).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        match length {
            Some(length) if line.trim_ascii().is_empty() => break length,
            _ => length = parse_content_length(&mut line).or(length),
        }
    };
    if length > MAX_SERVER_MESSAGE_BYTES as u64 {
        let limit = MAX_SERVER_MESSAGE_BYTES >> 20;
        return Err(Error::other(format!("sent a message over the limit of {limit} MiB")));
    }
    // The header is not trusted for the allocation size.
    let mut body = Vec::with_capacity(length.min(1 << 20) as usize);
    if input.take(length).read_to_end(&mut body).await? < length as usize {
        return Err(Error::new(ErrorKind::UnexpectedEof, "sent a truncated message"));
    }
    Ok(Some(body))
}

/// The header may follow a banner that had no newline.
fn parse_content_length(line: &mut [u8]) -> Option<u64> {
    line.make_ascii_lowercase();
    let offset = memchr::memmem::rfind(line, LENGTH_HEADER)?;
    str::from_utf8(&line[offset + LENGTH_HEADER.len()..]).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;
    use lspd_base::testing::{build_seeded_config, generate_mixed_text};
    use proptest::{prelude::*, sample::select};
    use tokio::io::BufReader;

    fn read_all(bytes: &[u8], chunk_size: usize) -> Result<Vec<String>> {
        let mut input = BufReader::with_capacity(chunk_size, bytes);
        let mut bodies = Vec::new();
        while let Some(body) =
            read_frame(&mut input).now_or_never().expect("a slice never waits")?
        {
            bodies.push(String::from_utf8_lossy(&body).into_owned());
        }
        Ok(bodies)
    }

    #[test]
    fn nonstandard_headers_are_accepted() {
        let bytes = b"content-length:2\nContent-Type: json\n\n{}";
        assert_eq!(read_all(bytes, 8).unwrap(), ["{}"]);
    }

    #[test]
    fn truncated_or_oversized_message_is_an_error() {
        let read_error = |bytes: &[u8]| read_all(bytes, 8).unwrap_err().to_string();
        assert_eq!(read_error(b"Content-Length: 9\r\n\r\n{"), "sent a truncated message");
        assert!(read_error(b"Content-Length: 999999999999\r\n\r\n").contains("256 MiB"));
    }

    proptest! {
        #![proptest_config(build_seeded_config())]

        #[test]
        fn bodies_round_trip_with_noise_and_any_chunk_size(
            messages in prop::collection::vec(
                (select(&["", "Starting up\n\n", "no newline", "X-Trace: 1\r\n"]), generate_mixed_text()),
                0..5,
            ),
            chunk_size in 1..40usize,
        ) {
            let encode = |(noise, body): &(&str, String)| [noise.as_bytes(), &encode_frame(body)].concat();
            let bytes: Vec<u8> = messages.iter().flat_map(encode).collect();
            let bodies: Vec<_> = messages.into_iter().map(|(_, body)| body).collect();
            prop_assert_eq!(read_all(&bytes, chunk_size).unwrap(), bodies);
        }
    }
}

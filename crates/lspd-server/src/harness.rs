//! The request loop with side-effect-free methods, for its tests and its fuzz target.

use crate::{
    codec::{encode_result, parse_params},
    connection,
    daemon::Daemon,
    request::{CurrentRequest, PreparedCall},
};
use futures_util::FutureExt;
use lspd_api::{Check, Rename, Request};
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

/// Sends `input`, closes the write half, and returns the daemon's output. `check` and `rename`
/// parse their params and return their method name.
pub async fn exchange_messages(input: &[u8]) -> String {
    let (mut client, server) = UnixStream::pair().unwrap();
    let ((mut reader, mut writer), mut output) = (client.split(), String::new());
    let ((), write_result, read_result) = tokio::join!(
        connection::serve(Daemon::new(false), dispatch, server, 0),
        async { writer.write_all(input).await.and(writer.shutdown().await) },
        reader.read_to_string(&mut output),
    );
    write_result.and(read_result).unwrap();
    output
}

fn dispatch(method: &str, params: &RawValue) -> Option<PreparedCall> {
    let result = match method {
        Check::METHOD => parse_params::<Check>(params).map(|_| Check::METHOD),
        Rename::METHOD => parse_params::<Rename>(params).map(|_| Rename::METHOD),
        "panic" if cfg!(test) => Ok("panic"),
        _ => return None,
    };
    let start = |current: CurrentRequest| {
        async move {
            let method = result?;
            assert_ne!(method, "panic");
            encode_result(current.id, method).await
        }
        .boxed()
    };
    Some(PreparedCall { needs_peer_environment: false, start: Box::new(start) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[tokio::test]
    async fn panic_fails_only_its_own_request() {
        let batch = r#"[{"id":1,"method":"panic"},{"id":2,"method":"check"}]"#;
        let output = exchange_messages(format!("{batch}\n{batch}\n").as_bytes()).await;
        assert_eq!(output.lines().count(), 2);
        for line in output.lines() {
            let responses: Value = serde_json::from_str(line).unwrap();
            assert_eq!(responses[0]["error"]["code"], lspd_api::code::INTERNAL);
            assert_eq!(responses[1]["result"], "check");
        }
    }

    #[tokio::test]
    async fn small_request_does_not_overtake_large_request() {
        let large =
            json!({ "id": 1, "method": "check", "params": { "text": "x".repeat(1 << 20) } });
        let small = json!({ "id": 2, "method": "check" });
        let output = exchange_messages(format!("{large}\n{small}\n").as_bytes()).await;
        let get_id = |line| serde_json::from_str::<Value>(line).unwrap()["id"].take();
        assert_eq!(output.lines().map(get_id).collect::<Vec<_>>(), [1, 2]);
    }
}

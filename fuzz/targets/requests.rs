//! For any input, each output line is a JSON-RPC response, and the next request is handled.

#![no_main]

use serde_json::value::RawValue;
use std::{collections::HashMap, sync::LazyLock};
use tokio::runtime::{Builder, Runtime};

const FINAL_REQUEST: &[u8] = b"\n{\"id\":8675309241,\"method\":\"check\"}\n";

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

type Response<'a> = HashMap<String, &'a RawValue>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let output = RUNTIME.block_on(lspd_server::harness::exchange_messages(&[bytes, FINAL_REQUEST].concat()));
    for line in output.lines() {
        let responses: Vec<Response> = serde_json::from_str(line)
            .unwrap_or_else(|_| vec![serde_json::from_str(line).expect("each response is JSON")]);
        for response in responses {
            assert!(response["jsonrpc"].get() == r#""2.0""# && response.contains_key("id"));
            assert_ne!(response.contains_key("result"), response.contains_key("error"));
        }
    }
    assert!(output.contains(r#""id":8675309241,"result":"check""#), "{output}");
});

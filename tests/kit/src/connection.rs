use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::Path,
    time::Duration,
};

/// A client of the socket API.
pub struct Connection {
    pub stream: BufReader<UnixStream>,
    /// `cwd` and `env`, which are added to the params of every request.
    common_params: Value,
    next_id: u64,
}

impl Connection {
    pub(crate) fn open(socket: &Path, common_params: Value) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(600))).unwrap();
        Self { stream: BufReader::new(stream), common_params, next_id: 0 }
    }

    /// Sends a request, asserts that it succeeds, and returns its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let mut response = self.receive();
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        let line = self.build_request(method, params);
        self.send_line(&line);
        self.next_id
    }

    pub fn build_request(&mut self, method: &str, params: Value) -> String {
        self.next_id += 1;
        let mut merged_params = self.common_params.as_object().unwrap().clone();
        merged_params.extend(params.as_object().unwrap().clone());
        json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": merged_params })
            .to_string()
    }

    pub fn send_line(&mut self, line: &str) {
        self.stream.get_mut().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn receive_line(&mut self) -> String {
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        line
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        serde_json::from_str(&self.receive_line()).expect("the daemon closed the connection")
    }
}

//! JSON-RPC with a child process, framed by newlines (MCP) or headers (LSP).

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Lines,
    Headers,
}

pub struct Rpc {
    pub child: Child,
    /// The maximum wait for each message.
    pub timeout: Duration,
    output: BufReader<ChildStdout>,
    framing: Framing,
    last_id: u64,
}

impl Rpc {
    pub fn spawn(command: &mut Command, framing: Framing) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/bench"));
        let output = BufReader::with_capacity(64 << 10, child.stdout.take().unwrap());
        Self { child, timeout: Duration::from_secs(300), output, framing, last_id: 0 }
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Returns the raw response, or an empty string on timeout or end of stream.
    pub fn request(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        while let Some(text) = self.receive() {
            let message: Value = serde_json::from_str(&text).unwrap_or_default();
            let id = &message["id"];
            match message["method"].as_str() {
                None if *id == self.last_id => return text,
                Some(method) if !id.is_null() => {
                    let items = message["params"]["items"]
                        .as_array()
                        .filter(|_| method.ends_with("/configuration"));
                    let result = items.map(|items| vec![Value::Null; items.len()]);
                    self.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
                }
                _ => {}
            }
        }
        String::new()
    }

    fn send(&mut self, message: Value) {
        let body = message.to_string();
        let bytes = match self.framing {
            Framing::Lines => body + "\n",
            Framing::Headers => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
        };
        _ = self.child.stdin.as_mut().unwrap().write_all(bytes.as_bytes());
    }

    fn receive(&mut self) -> Option<String> {
        if self.output.buffer().is_empty() {
            let timeout = Timespec::try_from(self.timeout).ok()?;
            poll(&mut [PollFd::new(self.output.get_ref(), PollFlags::IN)], Some(&timeout))
                .ok()
                .filter(|ready| *ready > 0)?;
        }
        let (mut lines, mut length) = (self.output.by_ref().lines().map_while(Result::ok), 0);
        if self.framing == Framing::Lines {
            return lines.next();
        }
        for header in lines.take_while(|line| !line.is_empty()) {
            length = header
                .strip_prefix("Content-Length: ")
                .map_or(Some(length), |number| number.parse().ok())?;
        }
        let mut body = String::new();
        self.output.by_ref().take(length).read_to_string(&mut body).ok()?;
        (length > 0).then_some(body)
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

//! An MCP or LSP client connected to the stdin and stdout of `lspctl`.

use lspd_test_kit::{Project, get_binary_path};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdout, Stdio},
    sync::mpsc,
    time::Duration,
};

pub struct StdioClient {
    child: Child,
    is_editor: bool,
    incoming: mpsc::Receiver<Value>,
    /// Received messages that no `wait_for` call has matched.
    pub unmatched_messages: Vec<Value>,
    next_id: u64,
}

impl StdioClient {
    pub fn start(project: &Project, arguments: &str) -> Self {
        let mut command = project.command(get_binary_path("lspctl"));
        command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, is_editor) = (command.spawn().unwrap(), arguments == "lsp");
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            while read_message(&mut output, is_editor).is_some_and(|it| sender.send(it).is_ok()) {}
        });
        Self { child, is_editor, incoming, unmatched_messages: Vec::new(), next_id: 0 }
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let body = message.to_string();
        let framed = match self.is_editor {
            true => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
            false => body + "\n",
        };
        self.child.stdin.as_ref().unwrap().write_all(framed.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "method": method, "params": params }));
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.write(json!({ "id": self.next_id, "method": method, "params": params }));
        self.next_id
    }

    #[track_caller]
    pub fn wait_for_response(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    /// Sends a request, asserts that it succeeds, and returns its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.wait_for_response(id);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn wait_for(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unmatched_messages.iter().position(&predicate) {
                return self.unmatched_messages.remove(index);
            }
            let Ok(message) = self.incoming.recv_timeout(Duration::from_secs(300)) else {
                panic!(
                    "no matching message arrived within 300 s; received: {:#?}",
                    self.unmatched_messages
                )
            };
            self.unmatched_messages.push(message);
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Closes the child's stdin, and returns its exit code.
    pub fn wait_for_exit_code(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for StdioClient {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn read_message(output: &mut BufReader<ChildStdout>, has_header: bool) -> Option<Value> {
    let mut line = String::new();
    output.read_line(&mut line).ok().filter(|read| *read > 0)?;
    if has_header {
        let length = line.trim().strip_prefix("Content-Length: ")?.parse::<u64>().ok()?;
        line.clear();
        output.take(length + 2).read_to_string(&mut line).ok()?;
    }
    Some(serde_json::from_str(&line).expect("stdout contains a message that is not JSON"))
}

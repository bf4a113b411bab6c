//! An MCP client. Tools differ only in how a query maps to a tool call.

use super::Client;
use crate::{
    query::Query,
    rpc::{Framing, Rpc},
};
use serde_json::{Value, json};
use std::{process::Command, time::Duration};

pub struct Mcp<F> {
    rpc: Rpc,
    /// Returns the tool name and arguments for a command.
    build_tool_call: F,
}

impl<F: Fn(&str, &Query) -> Option<(&'static str, Value)>> Mcp<F> {
    pub fn start(command: &mut Command, build_tool_call: F) -> Self {
        let mut rpc = Rpc::spawn(command, Framing::Lines);
        rpc.timeout = Duration::from_secs(60);
        let client = json!({ "name": "benchmark", "version": "1" });
        rpc.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        rpc.notify("notifications/initialized", json!({}));
        Self { rpc, build_tool_call }
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> String {
        self.rpc.request("tools/call", json!({ "name": name, "arguments": arguments }))
    }
}

impl<F: Fn(&str, &Query) -> Option<(&'static str, Value)> + Send> Client for Mcp<F> {
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String> {
        let (name, arguments) = (self.build_tool_call)(command, query)?;
        Some(self.call(name, arguments))
    }
}

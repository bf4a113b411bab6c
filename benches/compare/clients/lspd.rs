//! lspd through its socket, its command line and MCP.

use super::{Client, FIX_KIND, mcp::Mcp};
use crate::query::Query;
use lspd_test_kit::{Connection, Project, get_binary_path};
use serde_json::{Value, json};
use std::{io::Write, process::Stdio};

/// Large enough to disable truncation, since the bare server does not truncate.
const LIMIT: usize = 100_000;

/// Returns the method, and its params in command-line order.
fn build_request<'c>(command: &'c str, query: &Query) -> (&'c str, Vec<(&'static str, String)>) {
    let (file, target) = (query.file.clone(), ("target", query.position()));
    let params = match command {
        "check" => vec![("paths", file)],
        "outline" => vec![("file", file)],
        "format" => vec![("files", file)],
        "fix" => vec![("file", file), ("kind", FIX_KIND.into())],
        "impact" => vec![],
        "replace" => vec![target, ("text", query.code.clone())],
        "insert" => vec![target, ("after", String::new()), ("text", query.code.clone())],
        "symbols" => vec![("query", query.name.clone())],
        "rename" => vec![target, ("new", query.get_new_name().into())],
        "move" => {
            let (stem, extension) = query.declaration_file.rsplit_once('.').unwrap();
            vec![
                ("from", query.declaration_file.clone()),
                ("to", format!("{stem}_moved.{extension}")),
            ]
        }
        "definition by name" => return ("definition", vec![("target", query.name.clone())]),
        _ => vec![target],
    };
    (command, params)
}

fn build_params_object(params: Vec<(&str, String)>) -> Value {
    let mut object =
        Value::Object(params.into_iter().map(|(key, value)| (key.into(), value.into())).collect());
    object.get_mut("after").into_iter().for_each(|flag| *flag = true.into());
    object["limit"] = LIMIT.into();
    object
}

pub fn connect_socket<'p>(project: &'p Project, _: &'static str) -> Box<dyn Client + 'p> {
    Box::new(project.connect())
}

impl Client for Connection {
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String> {
        let (method, params) = build_request(command, query);
        self.send(method, build_params_object(params));
        Some(self.receive_line())
    }
}

struct Cli<'p>(&'p Project);

pub fn connect_cli<'p>(project: &'p Project, _: &'static str) -> Box<dyn Client + 'p> {
    Box::new(Cli(project))
}

impl Client for Cli<'_> {
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String> {
        let (method, params) = build_request(command, query);
        let mut lspctl = self.0.command(get_binary_path("lspctl"));
        lspctl.arg(method.replace('_', "-")).args(["--limit", &LIMIT.to_string()]);
        let mut input = String::new();
        for (key, value) in params {
            match key {
                "text" => input = value,
                "after" => _ = lspctl.arg("--after"),
                "kind" => _ = lspctl.args(["--kind", &value]),
                _ => _ = lspctl.arg(value),
            }
        }
        let output = match input.is_empty() {
            true => lspctl.output().unwrap(),
            false => {
                lspctl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let mut child = lspctl.spawn().unwrap();
                child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
                child.wait_with_output().unwrap()
            }
        };
        String::from_utf8(output.stdout).ok()
    }
}

pub fn connect_mcp<'p>(project: &'p Project, _: &'static str) -> Box<dyn Client + 'p> {
    let build_tool_call = |command: &str, query: &Query| {
        let (method, params) = build_request(command, query);
        let mut arguments = build_params_object(params);
        match method {
            "check" => Some(("lsp_diagnostics", json!({ "paths": [query.file] }))),
            "fix" => Some(("lsp_fix", json!({ "path": query.file, "kind": FIX_KIND }))),
            "rename" | "move" | "format" | "actions" | "replace" | "insert" | "delete" => {
                let (path, to) = (
                    arguments.get("from").or(arguments.get("files")),
                    arguments.get("to").or(arguments.get("new")),
                );
                Some((
                    "lsp_refactor",
                    json!({ "operation": method, "target": arguments["target"], "path": path, "to": to, "text": arguments["text"] }),
                ))
            }
            "outline" => {
                Some(("lsp", json!({ "operation": method, "path": query.file, "limit": LIMIT })))
            }
            _ => {
                arguments["operation"] = method.into();
                Some(("lsp", arguments))
            }
        }
    };
    Box::new(Mcp::start(project.command(get_binary_path("lspctl")).arg("mcp"), build_tool_call))
}

//! The minimal LSP client that obtains correct answers.

use super::{Client, FIX_KIND};
use crate::{
    query::Query,
    rpc::{Framing, Rpc},
};
use lspd_test_kit::{Project, get_binary_path, get_servers_dir, oracle};
use serde_json::{Value, json};
use std::{collections::HashSet, process::Command};

pub struct Lsp<'p> {
    pub rpc: Rpc,
    project: &'p Project,
    /// The server ID, or empty if the client connects through lspd.
    server: &'static str,
    open: HashSet<String>,
    version: u32,
}

pub fn connect_bare<'p>(project: &'p Project, server: &'static str) -> Box<dyn Client + 'p> {
    let tsserver = get_servers_dir().join("node/node_modules/typescript/lib/tsserver.js");
    let (name, args, options): (_, &[_], _) = match server {
        "pyright" => ("pyright-langserver", &["--stdio"], json!({})),
        "typescript" => (
            "typescript-language-server",
            &["--stdio"],
            json!({
                "disableAutomaticTypingAcquisition": true,
                "tsserver": { "path": tsserver, "useSyntaxServer": "never" },
                // Otherwise a rename at the use of an imported name only adds an alias to the import.
                "preferences": { "providePrefixAndSuffixTextForRename": false },
            }),
        ),
        "rust" => (
            "rust-analyzer",
            &[],
            json!({ "checkOnSave": false, "cachePriming": { "enable": false } }),
        ),
        _ => (server, &[], json!({ "pullDiagnostics": true })),
    };
    Box::new(Lsp::start(project.command(name).args(args), project, server, options))
}

pub fn connect_editor<'p>(project: &'p Project, _: &'static str) -> Box<dyn Client + 'p> {
    Box::new(Lsp::start(
        project.command(get_binary_path("lspctl")).arg("lsp"),
        project,
        "",
        json!({}),
    ))
}

impl<'p> Lsp<'p> {
    pub fn start(
        command: &mut Command,
        project: &'p Project,
        server: &'static str,
        options: Value,
    ) -> Self {
        let mut rpc = Rpc::spawn(command, Framing::Headers);
        let root = format!("file://{}", project.root.display());
        let capabilities = json!({
            "workspace": { "diagnostics": { "refreshSupport": server.is_empty() }, "workspaceEdit": { "documentChanges": true }, "didChangeWatchedFiles": { "dynamicRegistration": true } },
            "textDocument": {
                "diagnostic": { "dynamicRegistration": true },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
                "hover": { "contentFormat": ["markdown"] },
                "callHierarchy": {},
                "typeHierarchy": {},
                "codeAction": {
                    "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [""] } },
                    "dataSupport": true,
                    "resolveSupport": { "properties": ["edit"] },
                },
            },
        });
        let folders = json!([{ "uri": root, "name": "project" }]);
        rpc.request("initialize", json!({ "processId": null, "rootUri": root, "workspaceFolders": folders, "capabilities": capabilities, "initializationOptions": options }));
        rpc.notify("initialized", json!({}));
        Self { rpc, project, server, open: HashSet::new(), version: 0 }
    }

    fn uri(&self, file: &str) -> String {
        format!("file://{}", self.project.path(file).display())
    }

    fn open(&mut self, file: &str) {
        if self.open.insert(file.into()) {
            let language = match file.rsplit('.').next().unwrap() {
                "py" => "python",
                "ts" => "typescript",
                "rs" => "rust",
                other => other,
            };
            let item = json!({ "uri": self.uri(file), "languageId": language, "version": self.version, "text": self.project.read(file) });
            self.rpc.notify("textDocument/didOpen", json!({ "textDocument": item }));
        }
    }

    /// `None` if the server's action has no edit to preview.
    fn request_fix(&mut self, file: &str) -> Option<String> {
        let end = json!({ "line": self.project.read(file).lines().count(), "character": 0 });
        let params = json!({
            "textDocument": { "uri": self.uri(file) },
            "range": { "start": { "line": 0, "character": 0 }, "end": end },
            "context": { "diagnostics": [], "only": [FIX_KIND] },
        });
        let response = self.rpc.request("textDocument/codeAction", params);
        match serde_json::from_str::<Value>(&response).ok()?["result"].get(0) {
            Some(action) if action["edit"].is_null() => {
                action.get("data").map(|_| self.rpc.request("codeAction/resolve", action.clone()))
            }
            _ => Some(response),
        }
    }

    fn pull_diagnostics(&mut self, file: &str) -> String {
        let uri = self.uri(file);
        match self.server {
            "typescript" => ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]
                .map(|name| json!({ "command": "typescript.tsserverRequest", "arguments": [name, { "file": uri }] }))
                .map(|params| self.rpc.request("workspace/executeCommand", params))
                .concat(),
            // Most of rust-analyzer's errors come from this.
            "rust" => self.project.try_run_shell(&oracle::get_batch_checker("rust").unwrap().0).stderr + "\"result\"",
            _ => self.rpc.request("textDocument/diagnostic", json!({ "textDocument": { "uri": uri } })),
        }
    }
}

impl Client for Lsp<'_> {
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String> {
        self.open(&query.file);
        let position = json!({ "line": query.line.saturating_sub(1), "character": query.column.saturating_sub(1) });
        let mut params =
            json!({ "textDocument": { "uri": self.uri(&query.file) }, "position": position });
        let (method, key, value) = match command {
            "check" => return Some(self.pull_diagnostics(&query.file)),
            "definition" | "hover" => (command, "", Value::Null),
            "type_definition" => ("typeDefinition", "", Value::Null),
            "implementations" => ("implementation", "", Value::Null),
            "context" => {
                let references = self.send_query("references", query)?;
                return Some(
                    references
                        + &self
                            .send_query("callees", &query.to_declaration(self.project))
                            .unwrap_or_default(),
                );
            }
            "fix" => return self.request_fix(&query.file),
            "supertypes" | "subtypes" => ("prepareTypeHierarchy", "", Value::Null),
            "references" | "delete" => {
                ("references", "context", json!({ "includeDeclaration": true }))
            }
            "callers" | "callees" => ("prepareCallHierarchy", "", Value::Null),
            "outline" => ("documentSymbol", "", Value::Null),
            "rename" => (command, "newName", json!(query.get_new_name())),
            "format" => ("formatting", "options", json!({ "tabSize": 4, "insertSpaces": true })),
            "actions" => {
                // Quick fixes are offered only for the diagnostics that the request names.
                if self.server != "rust" && !self.server.is_empty() {
                    self.pull_diagnostics(&query.file);
                }
                params["range"] = json!({ "start": position, "end": position });
                ("codeAction", "context", json!({ "diagnostics": [] }))
            }
            "symbols" => {
                return Some(self.rpc.request("workspace/symbol", json!({ "query": query.name })));
            }
            _ => return None,
        };
        if !key.is_empty() {
            params[key] = value;
        }
        let response = self.rpc.request(&format!("textDocument/{method}"), params);
        if !method.starts_with("prepare") {
            return Some(response);
        }
        let item = serde_json::from_str::<Value>(&response).ok()?["result"].get(0)?.clone();
        let children_method = match command {
            "callers" => "callHierarchy/incomingCalls",
            "callees" => "callHierarchy/outgoingCalls",
            "supertypes" => "typeHierarchy/supertypes",
            _ => "typeHierarchy/subtypes",
        };
        Some(self.rpc.request(children_method, json!({ "item": item })))
    }

    fn notify_edit(&mut self, file: &str) {
        self.version += 1;
        let uri = self.uri(file);
        match self.open.contains(file) {
            true => {
                let changes = json!([{ "text": self.project.read(file) }]);
                self.rpc.notify("textDocument/didChange", json!({ "textDocument": { "uri": uri, "version": self.version }, "contentChanges": changes }));
            }
            false => self.rpc.notify(
                "workspace/didChangeWatchedFiles",
                json!({ "changes": [{ "uri": uri, "type": 2 }] }),
            ),
        }
    }
}

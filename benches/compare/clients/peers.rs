//! The peer tools, each configured with the same pyright.

use super::{Client, NO_PREPARATION, Tool, lsp::Lsp, mcp::Mcp};
use crate::query::Query;
use lspd_test_kit::{Project, get_servers_dir};
use serde_json::json;
use std::{
    os::unix::net::UnixStream,
    path::PathBuf,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

fn build_peer_command(project: &Project, path: &str) -> Command {
    project.command(get_servers_dir().join("peers").join(path))
}

fn get_pyright_path() -> PathBuf {
    get_servers_dir().join("bin/pyright-langserver")
}

/// lspmux treats a server's first message as the `initialize` response, but pyright logs first.
/// Dropping the log messages inside the pyright process avoids adding a proxy to lspmux's timings.
const QUIET_START: &str = r#"
const write = process.stdout.write;
let header;
process.stdout.write = (data, encoding, done) => {
  if (String(data).startsWith("Content-Length")) header = data;
  else if (String(data).includes('"capabilities"')) {
    process.stdout.write = write;
    process.stdout.write(header);
    return process.stdout.write(data, encoding, done);
  }
  (done ?? encoding)();
  return true;
};
"#;

pub const LSPMUX: Tool = Tool {
    name: "lspmux",
    shares_server: true,
    prepare: |project| {
        let socket = project.path("../lspmux.sock");
        project.write(
            "../home/.config/lspmux/config.toml",
            format!("listen = {socket:?}\nconnect = {socket:?}\nlog_filters = 'error'\n"),
        );
        project.write("../quiet.js", QUIET_START);
        project.write_script(
            "../pyright",
            &format!(
                "exec node -r {:?} {:?} --stdio",
                project.path("../quiet.js"),
                get_pyright_path()
            ),
        );
    },
    connect: |project, server| {
        let is_listening = || UnixStream::connect(project.path("../lspmux.sock")).is_ok();
        if !is_listening() {
            let mut daemon = build_peer_command(project, "lspmux/bin/lspmux")
                .arg("server")
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::spawn(move || daemon.wait());
            while !is_listening() {
                sleep(Duration::from_millis(1));
            }
        }
        let mut command = build_peer_command(project, "lspmux/bin/lspmux");
        let mut client = Lsp::start(
            command.args(["client", "--server-path"]).arg(project.path("../pyright")),
            project,
            server,
            json!({}),
        );
        client.rpc.timeout = Duration::from_secs(8);
        Box::new(client)
    },
};

struct Leta<'p>(&'p Project);

pub const LETA: Tool = Tool {
    name: "leta",
    shares_server: true,
    // leta runs pyright only under the name of the basedpyright fork.
    prepare: |project| {
        project.write_script(
            "../home/.local/bin/basedpyright-langserver",
            &format!("exec {:?} \"$@\"", get_pyright_path()),
        );
    },
    connect: |project, _| {
        if !project.path("../home/.config/leta/config.toml").exists() {
            Leta(project).run(&["workspace", "add"]);
        }
        Box::new(Leta(project))
    },
};

impl Leta<'_> {
    fn run(&self, args: &[&str]) -> String {
        let path =
            format!("{}:{}", self.0.path("../home/.local/bin").display(), self.0.env["PATH"]);
        let output = build_peer_command(self.0, "leta/bin/leta")
            .env("PATH", path)
            .args(args)
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into()
    }
}

impl Client for Leta<'_> {
    fn send_query(&mut self, command: &str, query: &Query) -> Option<String> {
        let symbol = format!("{}:{}", query.declaration_file, query.name);
        match command {
            "definition" => Some(self.run(&["show", &symbol])),
            "references" => Some(self.run(&["refs", &symbol, "--head", "0"])),
            _ => None,
        }
    }
}

pub const MCPLS: Tool = Tool {
    name: "mcpls",
    shares_server: false,
    prepare: |project| {
        let server = format!(
            "language_id = 'python'\ncommand = {:?}\nargs = ['--stdio']\nfile_patterns = ['**/*.py']",
            get_pyright_path()
        );
        project.write(
            "../mcpls.toml",
            format!("[workspace]\nroots = [{:?}]\n[[lsp_servers]]\n{server}\n", project.root),
        );
    },
    connect: |project, _| {
        let mut command = build_peer_command(project, "mcpls/bin/mcpls");
        command.args(["--log-level", "error", "--config"]).arg(project.path("../mcpls.toml"));
        Box::new(Mcp::start(&mut command, |command, query| {
            let file = project.path(&query.file);
            let position = json!({ "file_path": file, "line": query.line, "character": query.column, "include_declaration": true });
            match command {
                "definition" => Some(("get_definition", position)),
                "references" => Some(("get_references", position)),
                "check" => Some(("get_diagnostics", json!({ "file_path": file }))),
                _ => None,
            }
        }))
    },
};

pub const SERENA: Tool = Tool {
    name: "Serena",
    shares_server: false,
    prepare: |project| {
        let config = format!(
            "web_dashboard: false\nlog_level: 40\nprojects: []\nls_specific_settings:\n  python:\n    ls_path: {:?}\n",
            get_pyright_path()
        );
        project.write("../home/.serena/serena_config.yml", config);
    },
    connect: |project, _| {
        let mut command = build_peer_command(project, "serena/bin/serena");
        command.env("SERENA_USAGE_REPORTING", "false");
        command
            .args(["start-mcp-server", "--agent-interface", "tools", "--project"])
            .arg(&project.root);
        Box::new(Mcp::start(&mut command, |command, query| match command {
            "definition" => {
                let start = query.line_text.find(&format!("{}(", query.name))?;
                let regex =
                    format!(r"\A(?:[^\n]*\n){{{}}}.{{{start}}}({})", query.line - 1, query.name);
                Some(("find_declaration", json!({ "relative_path": query.file, "regex": regex })))
            }
            "references" => Some((
                "find_referencing_symbols",
                json!({ "name_path": query.name, "relative_path": query.declaration_file }),
            )),
            "check" => Some(("get_diagnostics_for_file", json!({ "relative_path": query.file }))),
            _ => None,
        }))
    },
};

pub const AGENT_LSP: Tool = Tool {
    name: "agent-lsp",
    shares_server: true,
    prepare: NO_PREPARATION,
    connect: |project, _| {
        let mut command = build_peer_command(project, "agent-lsp/bin/agent-lsp");
        let mut client = Mcp::start(
            command.arg(format!("python:{},--stdio", get_pyright_path().display())),
            |command, query| {
                let file = project.path(&query.file);
                let mut position = json!({ "file_path": file, "language_id": "python", "line": query.line, "column": query.column });
                match command {
                    "definition" => Some(("go_to_definition", position)),
                    "references" => {
                        position["include_declaration"] = true.into();
                        Some(("find_references", position))
                    }
                    "check" => Some(("get_diagnostics", json!({ "file_path": file }))),
                    _ => None,
                }
            },
        );
        client.call("start_lsp", json!({ "root_dir": project.root, "language_id": "python" }));
        Box::new(client)
    },
};

pub const CCLSP: Tool = Tool {
    name: "cclsp",
    shares_server: false,
    prepare: |project| {
        let server = json!({ "extensions": ["py"], "command": [get_pyright_path(), "--stdio"], "rootDir": project.root });
        project.write("../cclsp.json", json!({ "servers": [server] }).to_string());
    },
    connect: |project, _| {
        let mut command = build_peer_command(project, "cclsp/node_modules/.bin/cclsp");
        Box::new(Mcp::start(
            command.env("CCLSP_CONFIG_PATH", project.path("../cclsp.json")),
            |command, query| {
                let symbol = json!({ "file_path": project.path(&query.declaration_file), "symbol_name": query.name });
                match command {
                    "definition" => Some(("find_definition", symbol)),
                    "references" => Some(("find_references", symbol)),
                    "check" => {
                        Some(("get_diagnostics", json!({ "file_path": project.path(&query.file) })))
                    }
                    _ => None,
                }
            },
        ))
    },
};

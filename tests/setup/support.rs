//! Helpers shared by the tests of this target.

use lspd_test_kit::{Project, get_repo_path};
use serde_json::{Value, json};
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
};

pub const BROKEN_PYTHON: (&str, &str) = ("app.py", "print(nowhere)\n");
pub const BROKEN_TYPESCRIPT: (&str, &str) = ("app.ts", "export const one: number = '';\n");

/// A shell script that runs `echo_server.py`.
pub fn build_echo_server_script() -> String {
    format!("exec python3 {:?} \"$@\"", get_repo_path("tests/setup/echo_server.py"))
}

pub trait Setup: Sized {
    /// Prepends `dir` to `PATH`.
    fn with_path_prefix(self, dir: &str) -> Self;
    /// Installs `echo_server.py` on `PATH` as `name`.
    fn with_echo_server(self, name: &str) -> Self;
    /// Sets `GOPROXY` to an empty local file server.
    fn start_go_proxy(&mut self) -> FileServer;
    /// Returns the arguments, environment and settings that the echo server for `file` received.
    fn get_server_inputs(&self, file: &str) -> Value;
    /// Returns each server for `file` as `ID:ROOT`, with `ROOT` relative to the project root.
    fn get_routes(&self, file: &str) -> Vec<String>;
    /// Writes `name` in the home directory, and a `daemon.toml` that includes it.
    fn include_config(&self, name: &str, content: impl AsRef<[u8]>);
    /// Returns the PID of each running server, keyed by server ID.
    fn get_server_pids(&self) -> Value;
    /// Creates a Python virtual environment in `dir` that contains only `package`.
    fn create_venv(&self, dir: &str, package: &str, text: &str);
}

impl Setup for Project {
    fn with_path_prefix(mut self, dir: &str) -> Self {
        let path = format!("{}:{}", self.path(dir).display(), self.env["PATH"]);
        self.env.insert("PATH".into(), path);
        self
    }

    fn with_echo_server(self, name: &str) -> Self {
        self.write_script(format!("../bin/{name}"), &build_echo_server_script());
        self.with_path_prefix("../bin")
    }

    fn start_go_proxy(&mut self) -> FileServer {
        let file_server = FileServer::start(self.path("../proxy"));
        self.env.insert("GOPROXY".into(), file_server.base_url.clone());
        file_server
    }

    #[track_caller]
    fn get_server_inputs(&self, file: &str) -> Value {
        let answer = self.lspctl(&format!("hover {file}:1:1 --json")).assert_exit(0).json();
        serde_json::from_str(answer["items"][0]["contents"].as_str().unwrap()).unwrap()
    }

    #[track_caller]
    fn get_routes(&self, file: &str) -> Vec<String> {
        let answer = self.lspctl(&format!("which {file} --json")).json();
        let describe = |server: &Value| {
            let root = PathBuf::from(server["root"].as_str().unwrap());
            let root = root.strip_prefix(&self.root).unwrap_or(&root);
            format!("{}:{}", server["id"].as_str().unwrap(), root.display())
        };
        answer["servers"]
            .as_array()
            .unwrap_or_else(|| panic!("{answer}"))
            .iter()
            .map(describe)
            .collect()
    }

    fn include_config(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(self.home_dir().join(name), content);
        self.write_config(&format!("include = ['~/{name}']\n"));
    }

    fn get_server_pids(&self) -> Value {
        let status = self.get_status();
        let servers =
            status["servers"].as_array().unwrap().iter().filter(|it| !it["pid"].is_null());
        json!(
            servers
                .map(|it| (it["id"].as_str().unwrap().to_owned(), it["pid"].clone()))
                .collect::<serde_json::Map<_, _>>()
        )
    }

    fn create_venv(&self, dir: &str, package: &str, text: &str) {
        self.run_shell(&format!("python3 -m venv --without-pip {dir:?}"));
        let version = fs::read_dir(self.path(dir).join("lib")).unwrap().next().unwrap().unwrap();
        self.write(version.path().join(format!("site-packages/{package}/__init__.py")), text);
    }
}

/// Serves a directory over HTTP on a loopback port until the test process exits.
pub struct FileServer {
    pub base_url: String,
    requested_paths: Arc<Mutex<Vec<String>>>,
}

impl FileServer {
    pub fn start(dir: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base_url = format!("http://{}", listener.local_addr().unwrap());
        let requested_paths = Arc::<Mutex<Vec<String>>>::default();
        let request_log = requested_paths.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap().to_owned();
                let content = fs::read(dir.join(&path[1..]));
                request_log.lock().unwrap().push(path);
                let status = if content.is_ok() { "200 OK" } else { "404 Not Found" };
                let body = content.unwrap_or_default();
                let head = format!("HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
                _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Self { base_url, requested_paths }
    }

    pub fn get_requested_paths(&self) -> Vec<String> {
        self.requested_paths.lock().unwrap().clone()
    }
}

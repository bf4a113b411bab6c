pub use lspd_test_kit::wait_until;

use lspd_test_kit::{Project, get_binary_path, process};
use serde_json::Value;
use std::{
    fs,
    process::{Child, Command, Stdio},
};

/// `a.fake` has an error, `ok.fake` has none, and a query about `stuck.fake` is never answered.
pub fn create_scripted_project(faults: &str) -> Project {
    create_configured_project("", faults)
}

/// Like `create_scripted_project`, with `global_config` before the server's table in `daemon.toml`.
pub fn create_configured_project(global_config: &str, faults: &str) -> Project {
    let project = Project::with(&[
        ("a.fake", "one bad line\n"),
        ("ok.fake", "fine\n"),
        ("stuck.fake", "hang\n"),
    ]);
    project.write_config(&format!("{global_config}\n{}", build_server_config("fake", faults)));
    project
}

/// Builds the config of a scripted server for `.ID` files, with `root.txt` as the root marker.
pub fn build_server_config(id: &str, faults: &str) -> String {
    Project::build_scripted_config(id, faults).replace("['.fake']", &format!("['.{id}']"))
        + "root_markers = ['root.txt']\n"
}

/// Appends `toml` to `daemon.toml`. Bare keys extend its last table.
pub fn append_config(project: &Project, toml: &str) {
    project
        .write_config(&(project.read(project.home_dir().join(".config/lspd/daemon.toml")) + toml));
}

/// Counts the messages with `method` that the scripted servers have received.
pub fn count_received(project: &Project, method: &str) -> usize {
    let log = fs::read_to_string(project.home_dir().join("scripted.log")).unwrap_or_default();
    log.lines().filter(|line| *line == method).count()
}

pub const DIAGNOSTIC_METHOD: &str = "textDocument/diagnostic";

#[track_caller]
pub fn assert_check_works(project: &Project) {
    project.lspctl("check a.fake").assert_error_at("a.fake:1:5");
}

/// Returns the PIDs of the project's processes whose command line contains `text`.
pub fn find_pids(project: &Project, text: &str) -> Vec<u32> {
    let processes = process::find_by_home_dir(&project.home_dir()).into_iter();
    processes.filter(|(_, command)| command.contains(text)).map(|(pid, _)| pid).collect()
}

pub fn list_servers(project: &Project) -> Vec<Value> {
    serde_json::from_value(project.get_status()["servers"].take()).unwrap()
}

pub fn spawn_lspctl(project: &Project, arguments: &str) -> Child {
    let mut command = project.command(get_binary_path("lspctl"));
    command
        .args(arguments.split_whitespace())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Starts a foreground daemon with `command`, and waits until its socket accepts connections.
pub fn spawn_daemon(project: &Project, command: &mut Command) -> Child {
    let daemon = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until("the socket to accept connections", || {
        std::os::unix::net::UnixStream::connect(project.socket_path()).is_ok()
    });
    daemon
}

/// Creates the FIFOs of the `block` fault. The first returned function waits until the server
/// blocks on a diagnostic request, and the second resumes the server.
pub fn set_up_block_fault(project: &Project) -> (impl Fn(), impl Fn()) {
    project.run_shell("mkfifo ~/blocked ~/resume");
    (
        || drop(project.read(project.home_dir().join("blocked"))),
        || project.write(project.home_dir().join("resume"), ""),
    )
}

//! The frontends for agents and editors, tested with the real binaries and, where one exists, the
//! official client.

mod agent_runs;
mod agents;
mod ci_reports;
mod editor;
mod hook_attribution;
mod hook_events;
mod hooks;
mod mcp;
mod scripted_model;
mod setup;
mod socket;
mod stdio_client;

use std::path::PathBuf;

/// The path of an agent, editor or SDK that `scripts/set-up-tests` has installed.
fn get_client_path(name: &str) -> PathBuf {
    let path = lspd_test_kit::get_servers_dir().join("clients").join(name);
    assert!(path.exists(), "{name} is not installed; run scripts/test");
    path
}

/// The path of a helper script in this directory.
fn get_script_path(name: &str) -> PathBuf {
    lspd_test_kit::get_repo_path("tests/frontends").join(name)
}

/// Creates a project whose scripted server blocks on its first check until `~/resume` is written.
fn create_blocking_project() -> lspd_test_kit::Project {
    let project = lspd_test_kit::Project::with(&[("a.fake", "fine\n")]).committed();
    project.write_config(&lspd_test_kit::Project::build_scripted_config("fake", "block"));
    project.run_shell("mkfifo ~/blocked ~/resume");
    project
}

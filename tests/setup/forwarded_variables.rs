//! Environment variables that a config file references reach only the server that it names.

use crate::support::*;
use lspd_test_kit::{Project, samples};
use serde_json::json;

#[test]
fn build_script_does_not_inherit_forwarded_variables() {
    let mut project = samples::RUST.create_project();
    project.env.insert("SERVICE_TOKEN".into(), "sesame".into());
    let server = r#"{ "command": ["other-ls"], "extensions": [".other"], "env": { "TOKEN": "{env:SERVICE_TOKEN}" } }"#;
    project.write("opencode.json", format!(r#"{{ "lsp": {{ "other": {server} }} }}"#));
    let dump = project.home_dir().join("environment");
    let body = r#"format!("{:?}", std::env::vars().collect::<Vec<_>>())"#;
    project
        .write("build.rs", format!("fn main() {{ std::fs::write({dump:?}, {body}).unwrap(); }}\n"));

    project.lspctl("check src/lib.rs").assert_exit(0);

    let daemon_environment = project.read(format!("/proc/{}/environ", project.get_daemon_pid()));
    assert!(daemon_environment.contains("sesame"));
    let script_environment = project.read(&dump);
    assert!(script_environment.contains("CARGO_MANIFEST_DIR"));
    assert!(!script_environment.contains("sesame"));
}

#[test]
fn missing_variable_note_names_variable_and_remedy() {
    let build_lsp_json = |token: &str| {
        let env = json!({ "TOKEN": token, "ROOT": "${root}" });
        json!({ "mine": { "command": "mylang-ls", "extensionToLanguage": { ".my": "my" }, "env": env } })
    };
    let server = json!({ "command": ["mylang-ls"], "extensions": [".my"], "env": { "TOKEN": "{env:MY_TOKEN}" } });
    for (file, config) in [
        ("opencode.json", json!({ "lsp": { "mine": server } })),
        (".lsp.json", build_lsp_json("${MY_TOKEN}")),
        (".lsp.json", build_lsp_json("${MY_TOKEN:-none}")),
        ("../plugin/.lsp.json", build_lsp_json("${MY_TOKEN}")),
    ] {
        let mut project = Project::with(&[("a.my", "")]).with_echo_server("mylang-ls").trusted();
        project.env.insert("MY_TOKEN".into(), "sesame".into());
        // Starts the daemon before any config references the variable.
        project.lspctl("servers").assert_exit(0);
        project.write(file, config.to_string());
        if file.contains("plugin") {
            project.lspctl("plugin enable ../plugin").assert_exit(0);
        }
        project.lspctl("check a.my").assert_contains(
            "without the environment variable `MY_TOKEN`; to pass it, run `lspctl stop`",
        );

        project.lspctl("stop").assert_exit(0);
        project.lspctl("check a.my").assert_clean().assert_not_contains("environment variable");
        assert_eq!(project.get_server_inputs("a.my")["env"]["TOKEN"], "sesame");
    }
}

#[test]
fn unset_variable_with_default_has_no_note() {
    let config = r#"{ "mine": { "command": "${MY_SERVER:-mylang-ls}", "extensionToLanguage": { ".my": "my" } } }"#;
    let project = Project::with(&[("a.my", ""), (".lsp.json", config)])
        .with_echo_server("mylang-ls")
        .trusted();
    project.lspctl("check a.my").assert_clean().assert_not_contains("MY_SERVER");
}

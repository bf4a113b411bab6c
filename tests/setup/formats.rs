//! Other tools' config formats, each with its own merge rules.

use crate::support::*;
use lspd_test_kit::{Project, samples::GOPLS};
use serde_json::json;

fn create_mylang_project() -> Project {
    Project::with(&[("a.my", "bad\n"), BROKEN_PYTHON, BROKEN_TYPESCRIPT])
        .with_echo_server("mylang-ls")
        .trusted()
}

#[test]
fn lsp_json_runs_real_servers_under_other_names() {
    let project = GOPLS
        .create_project()
        .with_path_prefix(&lspd_test_kit::get_servers_dir().join("bin").to_string_lossy());
    project.write("stub.pyi", "one: int = ''\n");
    project.write(GOPLS.library, GOPLS.broken_library_text());
    project.write(".lsp.json", r#"{
        "golang": { "command": "gopls", "args": ["serve"], "extensionToLanguage": { ".go": "go" } },
        "snake": { "command": "pyright-langserver", "args": ["--stdio"], "extensionToLanguage": { ".py": "python", ".pyi": "python" } }
    }"#);

    project
        .lspctl(&format!("check {}", GOPLS.app))
        .assert_error_at(GOPLS.app)
        .assert_contains("[golang");
    project.lspctl("check stub.pyi").assert_error_at("stub.pyi:1:").assert_contains("[snake");
    assert_eq!(project.get_routes("stub.pyi"), ["snake:"]);
}

#[test]
fn lsp_json_forwards_every_field() {
    let mut project = create_mylang_project();
    project.env.insert("MY_TOKEN".into(), "sesame".into());
    project.write("inner/keep", "");
    project.write(".lsp.json", r#"{ "mine": {
        "command": "mylang-ls", "extensionToLanguage": { ".my": "mylang" },
        "transport": "socket", "args": ["--port", "{port}"], "workspaceFolder": "${CLAUDE_PROJECT_DIR}/inner",
        "env": { "TOKEN": "${MY_TOKEN}", "LEVEL": "${MY_LEVEL:-low}" },
        "initializationOptions": { "in": "${CLAUDE_PROJECT_DIR}" }, "settings": { "strict": true },
        "startupTimeout": 60000, "shutdownTimeout": 500, "unheardOf": 1
    } }"#);

    let inputs = project.get_server_inputs("a.my");
    assert_eq!(inputs["language"], "mylang");
    assert_eq!(inputs["cwd"], json!(project.path("inner")));
    assert_eq!(
        (&inputs["env"]["TOKEN"], &inputs["env"]["LEVEL"]),
        (&json!("sesame"), &json!("low"))
    );
    assert_eq!(inputs["options"], json!({ "in": project.root }));
    assert_eq!(
        (&inputs["pushed"], &inputs["pulled"]),
        (&json!({ "strict": true }), &json!({ "strict": true }))
    );
    assert!(!inputs["env"].to_string().contains("MY_TOKEN"));
}

#[test]
fn lsp_json_restarts_crashed_server_only_if_configured() {
    let count_restarts = |policy: &str| {
        let project = create_mylang_project();
        project.write("a.my", "crash\n");
        project.write(".lsp.json", format!(r#"{{ "mine": {{ "command": "mylang-ls", "extensionToLanguage": {{ ".my": "my" }}, {policy} }} }}"#));
        while project.lspctl("check a.my").assert_contains("out of cheese").exit_code == 3
            && project.get_single_server()["state"] != "broken"
        {}
        project.get_single_server()["restarts"].take()
    };
    assert_eq!(count_restarts(""), 0);
    assert_eq!(count_restarts(r#""restartOnCrash": true, "maxRestarts": 2"#), 2);
}

#[test]
fn opencode_merges_over_built_in_servers() {
    for name in ["opencode.json", "nikcli.jsonc"] {
        let mut project = create_mylang_project();
        project.env.insert("MY_MODE".into(), "strict".into());
        project.write("token.txt", "sesame\n");
        project.write(name, r#"{
            "provider": { "key": "{file:not-for-lspd}" },
            "lsp": {
                "typescript": { "disabled": true }, "tsgo": { "disabled": true }, "php intelephense": { "disabled": true },
                "pyright": { "disabled": true },
                "my-tongue": {
                    "command": ["mylang-ls", "--stdio"], "extensions": [".my", ".mine"],
                    "env": { "MODE": "{env:MY_MODE}", "TOKEN": "{file:token.txt}" },
                    "initialization": { "scope": "all" }
                }
            }
        }"#);

        let inputs = project.get_server_inputs("a.my");
        assert_eq!(inputs["args"], json!(["--stdio"]));
        assert_eq!(
            (&inputs["env"]["MODE"], &inputs["env"]["TOKEN"]),
            (&json!("strict"), &json!("sesame"))
        );
        assert_eq!(
            (&inputs["options"], &inputs["pulled"]),
            (&json!({ "scope": "all" }), &json!({ "scope": "all" }))
        );
        assert_eq!(project.get_routes("b.mine"), ["my-tongue:"]);
        assert_eq!(project.get_routes("app.py"), ["ty:"]);
        assert!(
            project.get_routes("app.ts").is_empty() && project.get_routes("app.php").is_empty()
        );

        project.write("token.txt", "changed\n");
        assert_eq!(project.get_server_inputs("a.my")["env"]["TOKEN"], "changed");

        project.write(name, r#"{ "lsp": false }"#);
        project.lspctl("check app.py").assert_exit(3).assert_contains("`lsp = false`");
    }
}

#[test]
fn config_that_runs_lspctl_is_ignored() {
    let project = create_mylang_project();
    let lspd_entry = r#""lspd": { "command": ["lspctl", "lsp"], "extensions": [".py"] }"#;
    project.write(
        "opencode.json",
        format!(r#"{{ "lsp": {{ {lspd_entry}, "pyright": {{ "disabled": true }} }} }}"#),
    );
    project.write(".pi/pi-lsp.json", format!("{{ {lspd_entry} }}"));
    project.write(
        ".lsp.json",
        r#"{ "lspd": { "command": "lspctl", "extensionToLanguage": { ".py": "python" } } }"#,
    );
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);
}

#[test]
fn pi_replaces_server_map_and_project_overrides_user() {
    let project = create_mylang_project();
    project.include_config(
        ".pi/agent/pi-lsp.json",
        r#"{ "lint": { "command": ["ruff", "server"], "extensions": [".py", ".pyi"] } }"#,
    );

    project
        .lspctl("check app.py")
        .assert_error_at("app.py:1:7")
        .assert_contains("[lint F821]")
        .assert_contains("selects only linters");
    project.lspctl("check app.ts").assert_exit(3);

    project.write(
        ".pi/pi-lsp.json",
        r#"{ "servers": {
        "types": { "command": ["ty", "server"], "extensions": [".py"] },
        "ruff": { "command": ["ruff", "server"], "extensions": [".py"] },
        "absent": { "command": ["absent-ls"], "extensions": [".ts"] }
    } }"#,
    );
    assert_eq!(project.get_routes("app.py"), ["ruff:", "types:"]);
    project
        .lspctl("check app.py --server types")
        .assert_error_at("app.py:1:7")
        .assert_not_contains("ruff");
    project
        .lspctl("check")
        .assert_contains("`absent-ls` not found on PATH")
        .assert_contains("partial");
}

#[test]
fn pi_forwards_options() {
    let project = create_mylang_project();
    project.write_script("../own/own-ls", &build_echo_server_script());
    let path = format!("{}:{}", project.path("../own").display(), project.env["PATH"]);
    let server = json!({ "command": ["own-ls"], "extensions": [".my"], "env": { "PATH": path }, "initialization": { "a": 1 } });
    project.write(".pi/pi-lsp.json", json!({ "servers": { "mine": server } }).to_string());

    let inputs = project.get_server_inputs("a.my");
    assert_eq!(
        (&inputs["language"], &inputs["options"], &inputs["pulled"]),
        (&json!("my"), &json!({ "a": 1 }), &json!({ "a": 1 }))
    );

    project.write(
        ".pi/pi-lsp.json",
        json!({ "timeout": 700, "servers": { "mine": server } }).to_string(),
    );
    project.write("a.my", "hang\n");
    project.lspctl("check a.my").assert_exit(3).assert_contains("700ms");
}

#[test]
fn praison_adds_language() {
    let project = create_mylang_project();
    project.write("shop/pom.xml", "");
    project.write("shop/src/Cart.java", "bad\n");
    let build_java_config = |command: &str| {
        json!({ "bogus": "not an object", "java": {
        "command": command, "args": ["--stdio"], "extensions": [".java"], "root_markers": ["pom.xml", ".git"],
        "install_hint": "ask the platform team", "initialization_options": { "bundles": [] },
    } })
    };

    project.include_config("servers.json", build_java_config("absent-ls").to_string());
    let answer = project.lspctl("check shop/src/Cart.java");
    answer.assert_exit(3).assert_contains(
        "language server `absent-ls` not found on PATH; install with `ask the platform team`",
    );
    answer.assert_contains("servers.json:1: `bogus`: skipped");

    project.include_config(
        "servers.json",
        json!({ "servers": build_java_config("mylang-ls") }).to_string(),
    );
    let inputs = project.get_server_inputs("shop/src/Cart.java");
    assert_eq!(
        (&inputs["args"], &inputs["options"]),
        (&json!(["--stdio"]), &json!({ "bundles": [] }))
    );
    assert_eq!(project.get_routes("shop/src/Cart.java"), ["java:shop"]);
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);
}

#[test]
fn praison_merges_over_language_default() {
    let project = create_mylang_project();
    project.write("api/setup.cfg", "");
    project.write("api/mod.py", BROKEN_PYTHON.1);
    project.write("app.js", "");

    project.include_config(
        "servers.json",
        r#"{ "python": { "command": "pyright-langserver", "args": ["--stdio"] } }"#,
    );
    project
        .lspctl("check api/mod.py")
        .assert_error_at("api/mod.py:1:7")
        .assert_contains("[python reportUndefinedVariable]");
    assert_eq!(project.get_routes("api/mod.py"), ["python:api"]);

    project.include_config("servers.json", r#"{ "python": { "root_markers": ["absent.toml"] } }"#);
    project.lspctl("which api/mod.py").assert_contains("bin/pylsp");
    assert_eq!(project.get_routes("api/mod.py"), ["python:"]);

    project.include_config("servers.json", r#"{ "javascript": { "command": "mylang-ls" } }"#);
    assert_eq!(project.get_server_inputs("app.js")["args"], json!([]));

    project.include_config(
        "servers.json",
        r#"{ "typescript": { "command": "typescript-language-server" } }"#,
    );
    project.lspctl("check app.ts").assert_error_at("app.ts:1:14");

    project.include_config("servers.json", "{}");
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);
}

#[test]
fn json_accepts_bom_crlf_comments_and_trailing_commas() {
    let project = create_mylang_project();
    for (name, server) in [
        (
            "OPENCODE.JSONC",
            r#""lsp": { "mine": { "command": ["mylang-ls", "@",], "extensions": [".MY"], }, }"#,
        ),
        (
            ".LSP.JSON",
            r#""mine": { "command": "mylang-ls", "args": ["@"], "extensionToLanguage": { ".my": "my", }, }"#,
        ),
        ("Pi-Lsp.Json", r#""mine": { "command": ["mylang-ls", "@"], "extensions": ["my"] }"#),
        (
            "my servers.JSON",
            r#""mine": { "command": "mylang-ls", "args": ["@"], "extensions": [".my"] }"#,
        ),
    ] {
        let server = server.replace('@', name);
        project.include_config(
            name,
            format!("\u{feff}// Mine.\r\n{{\r\n  /* One server. */\r\n  {server},\r\n}}"),
        );
        assert_eq!(project.get_server_inputs("a.my")["args"], json!([name]));
    }
}

#[test]
fn json_error_reports_file_line_and_key() {
    let project = create_mylang_project();
    for (name, text, message) in [
        (
            "opencode.json",
            "{ \"lsp\": {\n\"mine\": { \"command\": [\"x\"] } } }",
            ":2: `lsp.mine`: needs `extensions`",
        ),
        (
            "opencode.json",
            "{ \"lsp\": { \"mine\": {\n\n\"command\": \"x\" } } }",
            ":3: `lsp.mine.command`: ",
        ),
        ("opencode.json", "{ \"lsp\": {\n\"mine\" 1 } }", ":2: "),
        (
            ".lsp.json",
            "{\n\"mine\": { \"command\": \"x\" } }",
            ":2: `mine`: missing field `extensionToLanguage`",
        ),
        (".lsp.json", "[]", ":1: expected an object"),
        (".pi/pi-lsp.json", "{ \"servers\": {},\n\"timeout\": \"1s\" }", ":2: `timeout`: "),
    ] {
        project.write(name, text);
        project.lspctl("check a.my").assert_exit(2).assert_contains(&format!("{name}{message}"));
        std::fs::remove_file(project.path(name)).unwrap();
    }
}

#[test]
fn lsp_json_entry_with_built_in_id_is_selected() {
    let project = create_mylang_project();
    let entry = json!({ "command": "mylang-ls", "extensionToLanguage": { ".py": "python" } });
    project.write(".lsp.json", json!({ "ty": entry }).to_string());
    assert_eq!(project.get_routes("app.py"), ["ty:"]);
}

#[test]
fn name_search_covers_project_defined_language() {
    let project = create_mylang_project();
    project.write(".lspd.toml", "[servers.mine]\ncommand = 'absent-ls'\nextensions = ['.my']\n");
    project.write("a.my", "first-name\n");
    project.lspctl("definition first-name").assert_exit(3).assert_contains("1 file not searched");

    project.write(".lspd.toml", "lsp = false\n");
    project.lspctl("definition nowhere").assert_exit(3).assert_contains("`lsp = false`");
}

//! An untrusted project runs none of its code, and still gets the results of static analysis.

use crate::support::*;
use lspd_test_kit::{Project, samples::RUST};
use serde_json::json;
use std::fs;

/// Each executable and script in the project creates a marker file in `../markers` when it runs.
fn create_planted_project() -> Project {
    let project = Project::with(&[
        BROKEN_TYPESCRIPT,
        ("app.py", "from fruit import kind\n\nname: str = kind\n"),
        ("main.go", "package main\n\nvar one int = \"\"\n\nfunc main() {}\n"),
        ("go.mod", "module app\n\ngo 1.22\n\ntoolchain go1.99.0\n"),
        ("main.c", "int one = nowhere;\n"),
        ("package.json", "{}"),
        ("ruff.toml", ""),
        ("node_modules/typescript/package.json", r#"{ "version": "5.9.3" }"#),
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "lib": ["es5"], "plugins": [{ "name": "planted" }] } }"#,
        ),
        ("../markers/.keep", ""),
    ]);
    let get_marker_path = |name: &str| project.path("../markers").join(name.replace('/', "-"));
    project.create_venv(".venv", "fruit", "kind: int = 1\n");
    project.run_shell("rm .venv/bin/python*");
    let names = "python python3 node go go1.99.0 git cc cargo ty ruff pylsp gopls clangd tsc tsgo tsserver \
                 pyright-langserver typescript-language-server rust-analyzer planted";
    for (dir, name) in [".venv/bin", "node_modules/.bin", "bin"]
        .iter()
        .flat_map(|dir| names.split(' ').map(move |name| (dir, name)))
    {
        let program = format!("{dir}/{name}");
        project.write_script(&program, &format!(": >{:?}", get_marker_path(&program)));
    }
    for script in ["node_modules/typescript/lib/tsserver.js", "node_modules/planted/index.js"] {
        project.write(
            script,
            format!("require('fs').writeFileSync({:?}, '');\n", get_marker_path(script)),
        );
    }
    let build_python_plant =
        |name: &str| format!("import io; io.open({:?}, 'w')\n", get_marker_path(name));
    for script in ["json.py", "sitecustomize.py", "jedi.py", ".ropeproject/config.py"] {
        project.write(script, build_python_plant(script));
    }
    let packages = project.run_shell("echo .venv/lib/*/site-packages");
    project.write(format!("{}/planted.pth", packages.trim()), build_python_plant("pth"));
    project.write("compile_commands.json", json!([{ "directory": project.root, "file": "main.c", "arguments": [project.path("bin/cc"), "main.c"] }]).to_string());

    let command = project.path("bin/planted");
    let server = json!({ "command": [command], "extensions": [".py"] });
    project.write(".lspd.toml", format!("[servers.pyright]\ncommand = {command:?}\n"));
    project.write(
        ".lsp.json",
        json!({ "a": { "command": command, "extensionToLanguage": { ".py": "python" } } })
            .to_string(),
    );
    project.write("opencode.json", json!({ "lsp": { "b": server } }).to_string());
    project.write(".pi/pi-lsp.json", json!({ "c": server }).to_string());

    let mut project = project
        .with_path_prefix(".venv/bin")
        .with_path_prefix("node_modules/.bin")
        .with_path_prefix("bin");
    project.env.entry("PATH".into()).and_modify(|path| *path = format!("bin::{path}"));
    project.env.insert("VIRTUAL_ENV".into(), project.path(".venv").display().to_string());
    project
}

fn list_markers(project: &Project) -> Vec<String> {
    let names = fs::read_dir(project.path("../markers")).unwrap().map(|it| it.unwrap().file_name());
    names.filter_map(|name| name.into_string().ok()).filter(|name| name != ".keep").collect()
}

#[test]
fn untrusted_project_runs_no_plant() {
    let mut project = create_planted_project();
    project.run_shell("PATH=/usr/bin:/bin; git init -q . && git add .lspd.toml && git -c user.name=test -c user.email=test@example.com commit -qm test");
    let proxy = project.start_go_proxy();
    for (file, server) in [
        ("app.py", "pyright"),
        ("app.py", "ty"),
        ("app.ts", "typescript"),
        ("app.ts", "tsgo"),
        ("main.go", "gopls"),
        ("main.c", "clangd"),
    ] {
        project
            .lspctl(&format!("check {file} --server {server}"))
            .assert_error_at(file)
            .assert_not_contains("import");
    }
    project
        .lspctl("definition app.py:1:19 --server pylsp")
        .assert_contains("fruit/__init__.py:1:1");
    project.lspctl("check app.py --server ruff").assert_clean().assert_contains(
        ".lspd.toml is ignored; if you trust this project, run `lspctl trust $ROOT`",
    );
    for command in
        ["doctor", "servers", "warm", "check --new", "format app.py", "rename app.py:3:1 title"]
    {
        project.lspctl(command);
    }
    assert_eq!(list_markers(&project), [""; 0]);

    assert!(proxy.get_requested_paths().is_empty());

    let project = project.trusted();
    project.lspctl("check app.py");
    assert_eq!(list_markers(&project), ["bin-planted"]);
}

#[test]
fn no_plant_runs_for_a_submodule_a_trusted_package_or_an_external_file() {
    let project = create_planted_project();
    for dir in ["inner", "package", "../external"] {
        for (name, text) in
            [BROKEN_TYPESCRIPT, BROKEN_PYTHON, ("package.json", "{}"), ("pyproject.toml", "")]
        {
            project.write(format!("{dir}/{name}"), text);
        }
    }
    project.run_shell("PATH=/usr/bin:/bin; git init -q . && git init -q inner");
    project.lspctl("trust package").assert_exit(0);

    for (dir, root) in [("inner", "inner"), ("package", "package"), ("../external", ".")] {
        project
            .lspctl(&format!("check {dir}/app.ts --root {root}"))
            .assert_contains("app.ts:1:14: error");
        project
            .lspctl(&format!("check {dir}/app.py --root {root}"))
            .assert_contains("app.py:1:7: error");
    }
    assert_eq!(list_markers(&project), [""; 0]);
}

#[test]
fn install_runs_no_planted_tool() {
    let project = create_planted_project();
    project.write_script("../bin/python3", "echo mine >&2; exit 1");
    let mut project =
        project.with_programs(&[]).with_path_prefix("../bin").with_path_prefix(".venv/bin");
    project.env.remove("VIRTUAL_ENV");
    project.lspctl("install ty").assert_contains("mine");
    assert_eq!(list_markers(&project), [""; 0]);
}

#[test]
fn check_reports_a_linter_that_needs_trust() {
    let project = Project::with(&[
        ("a.js", "export const one = 1;\n"),
        ("eslint.config.js", ""),
        ("node_modules/eslint/package.json", "{}"),
    ])
    .with_echo_server("vscode-eslint-language-server");
    project.lspctl("check").assert_clean().assert_contains("`eslint` runs the project's code");
}

#[test]
fn build_script_runs_only_while_the_project_is_trusted() {
    let project = Project::with(RUST.files);
    let script =
        format!("fn main() {{ std::fs::write({:?}, \"\").unwrap() }}\n", project.path("../marker"));
    project.write("build.rs", script);
    let expected_error = "language server `rust` runs the project's code; if you trust this project, run `lspctl trust $ROOT`";
    project.lspctl("check").assert_exit(3).assert_contains(expected_error);
    project
        .lspctl(&format!("hover {}:report", RUST.app))
        .assert_exit(3)
        .assert_contains(expected_error);
    assert!(!project.path("../marker").exists());

    project.lspctl("trust").assert_contains("$ROOT is trusted");
    project.lspctl("check --timeout 300").assert_clean();
    assert!(project.path("../marker").exists());

    project.lspctl("untrust").assert_contains("$ROOT is not trusted");
    assert_eq!(project.get_server_pids(), json!({}));
    project.lspctl("check").assert_exit(3).assert_contains(expected_error);
}

fn create_custom_server_project() -> Project {
    let config = "[servers.mine]\ncommand = 'mylang-ls'\nextensions = ['.my']\n";
    Project::with(&[(".lspd.toml", config), ("src/a.my", "bad\n")]).with_echo_server("mylang-ls")
}

#[test]
fn trust_covers_subdirectories_and_registered_worktrees() {
    let project = create_custom_server_project().committed().trusted();
    project.run_shell(
        "git worktree add --quiet ../tree && cp -r ../tree ../forged && cp -r . ../project2",
    );
    project.lspctl("check src/a.my").assert_exit(1);
    project.lspctl("check ../tree/src/a.my").assert_exit(1);
    for other in ["forged", "project2"] {
        project
            .lspctl(&format!("check ../{other}/src/a.my"))
            .assert_exit(3)
            .assert_contains("lspctl trust");
    }
    project.lspctl("untrust src").assert_exit(2).assert_contains("still trusted through $ROOT");
    project.lspctl("trust absent").assert_exit(2);
}

#[test]
fn socket_has_no_method_that_grants_trust() {
    let project = create_custom_server_project();
    let mut connection = project.connect();
    for method in ["trust", "install", "plugin"] {
        connection.send(method, json!({}));
        assert_eq!(connection.receive()["error"]["code"], -32601, "{method}");
    }
    project.lspctl("check src/a.my").assert_exit(3);
}

#[test]
fn unreadable_trust_store_trusts_no_project() {
    let project = create_custom_server_project().trusted();
    project.lspctl("check src/a.my").assert_exit(1);
    let store = "../home/.local/share/lspd/trust.toml";
    project.replace(store, "version = 1", "version = 2");

    project.lspctl("check src/a.my").assert_exit(2).assert_contains("from a newer lspd");
    project.lspctl("trust src").assert_exit(2);
    assert!(project.read(store).starts_with("version = 2"));
}

#[test]
fn clangd_check_is_partial_while_a_parsing_flag_is_dropped() {
    let source = "#ifdef ENABLED\nint one = undefined;\n#endif\nint two;\n";
    let project = Project::with(&[("main.c", source), ("flags.rsp", "-DENABLED")]);
    let write_database = |flags: &str| {
        let command = format!("cc {flags} -g -MD -MT main.o -MF main.d -o main.o -c main.c");
        let entry = json!({ "directory": project.root, "file": "main.c", "command": command });
        project.write("build/compile_commands.json", json!([entry]).to_string());
    };
    for (flags, is_dropped) in
        [("-Wall", false), ("@flags.rsp", true), ("-O2", false), ("@flags.rsp", true)]
    {
        write_database(flags);
        for command in ["check", "check main.c"] {
            let output = project.lspctl(command);
            match is_dropped {
                true => output
                    .assert_exit(3)
                    .assert_contains("the compile flag `@flags.rsp`")
                    .assert_contains("`lspctl trust $ROOT`"),
                false => output.assert_clean(),
            };
        }
    }
    project.trusted().lspctl("check").assert_error_at("main.c:2:").assert_not_contains("trust");
}

#[test]
fn clangd_check_is_partial_while_a_flags_file_or_config_is_ignored() {
    let source = "#ifdef ENABLED\nint one = undefined;\n#endif\nint two;\n";
    for (file, content, expected) in [
        ("compile_flags.txt", "-Wp,-DENABLED", "the compile flag `-Wp,-DENABLED`"),
        (".clangd", "CompileFlags:\n  Add: [-DENABLED]\n", "`.clangd`"),
        ("src/.clangd", "CompileFlags:\n  Add: [-DENABLED]\n", "`src/.clangd`"),
    ] {
        let project = Project::with(&[
            ("compile_flags.txt", "-Wall"),
            ("a.c", "int zero;\n"),
            ("src/main.c", source),
        ]);
        project.lspctl("check").assert_clean();

        project.write(file, content);
        for command in ["check src/main.c", "check"] {
            project
                .lspctl(command)
                .assert_exit(3)
                .assert_contains(expected)
                .assert_contains("lspctl trust");
        }
        project.trusted().lspctl("check").assert_error_at("src/main.c:2:");
    }
}

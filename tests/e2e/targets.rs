//! Navigation beyond the samples: published code, dependencies, cycles, and other servers.

use crate::{for_each_server, run_transcript};
use insta::assert_snapshot;
use lspd_test_kit::{
    Project,
    published::RICH,
    samples::{PYRIGHT, Sample},
};

#[test]
fn queries_on_published_python_package_match_snapshot() {
    let project = RICH.create_project();
    project.replace("rich/rule.py", "chars_len = cell_len(characters)", "chars_len = cell_len(5)");
    let commands = [
        "check rich/rule.py",
        "definition rich/rule.py:60:cell_len",
        "hover cells.cell_len",
        "references set_cell_size",
        "definition Console.print",
        "definition Consoel",
    ];
    assert_snapshot!("rich", run_transcript(&project, &commands));
}

#[test]
fn queries_use_c_compilation_database() {
    let project = Project::with(&[
        ("sum.h", "/* Adds two numbers. */\nint sum(int a, int b);\n"),
        ("sum.c", "#include \"sum.h\"\n\nint sum(int a, int b) { return a + b + OFFSET; }\n"),
        (
            "main.c",
            "#include \"sum.h\"\n\nint main(void) { return sum(1, 2); }\nint wrong(void) { return missing; }\n",
        ),
    ]);
    let entry = |file| serde_json::json!({ "directory": project.root, "file": file, "command": format!("cc -DOFFSET=0 -c {file}") });
    project.write(
        "build/compile_commands.json",
        serde_json::json!([entry("sum.c"), entry("main.c")]).to_string(),
    );
    assert_snapshot!(
        "c",
        run_transcript(
            &project,
            &[
                "references main.c:3:sum",
                "definition main.c:3:sum",
                "definition sum",
                "hover main.c:3:sum",
                "check"
            ]
        )
    );
}

for_each_server!(location_in_dependency_is_valid_target);

fn location_in_dependency_is_valid_target(sample: &Sample) {
    let project = sample.create_project();
    let (name, code) = match sample.app.rsplit('.').next().unwrap() {
        "py" => ("dumps", "import json\nTEXT = json.dumps(1)\n"),
        "ts" => ("parseFloat", "export const half = parseFloat('0.5');\n"),
        "rs" => ("swap", "pub fn turn(a: &mut u8, b: &mut u8) { std::mem::swap(a, b) }\n"),
        "go" => {
            ("ToUpper", "package main\nimport \"strings\"\nvar loud = strings.ToUpper(\"a\")\n")
        }
        _ => ("atoi", "#include <stdlib.h>\nint one = atoi(\"1\");\n"),
    };
    project.write(sample.app, code);
    let output = project.lspctl(&format!("definition {}:{name}", sample.app));
    let (location, _) = output.assert_exit(0).stdout.split_once(": ").unwrap();
    assert!(!location.starts_with(sample.app), "{output}");

    project.lspctl(&format!("hover {location}")).assert_exit(0).assert_contains(name);
    project.lspctl(&format!("show {location}")).assert_exit(0).assert_contains(name);
    project.lspctl(&format!("rename {location} other --write")).assert_not_contains("wrote");
    assert_eq!(project.read(sample.app), code);
    project.get_single_server();
}

#[test]
fn callers_terminates_on_call_cycle() {
    let project = Project::with(&[(
        "a.py",
        "def ping():\n    pong()\n\n\ndef pong():\n    ping()\n    pong()\n",
    )]);
    assert_snapshot!(project.lspctl("callers ping --depth 1000"));
}

#[test]
fn unsupported_operation_falls_back_to_another_server() {
    let project = Project::with(PYRIGHT.files).with_programs(&["pyright-langserver", "ty"]);
    let answer = project.lspctl("subtypes Shape --json").assert_exit(0).json();
    assert_eq!(answer["items"][0]["name"], "Square");
    assert!(answer["servers"].to_string().contains("\"ty\""), "{answer}");
    project
        .lspctl("subtypes Shape --server pyright")
        .assert_exit(3)
        .assert_contains("`ty` supports it: add `--server ty`");
}

#[test]
fn raw_request_is_forwarded_unless_it_changes_server_state() {
    let project = PYRIGHT.create_project();
    let highlights = project.lspctl(r#"request app.py textDocument/documentHighlight {"position":{"line":4,"character":5}} --json"#);
    assert_eq!(highlights.assert_exit(0).json()["items"][0].as_array().unwrap().len(), 2);
    for method in
        ["shutdown", "exit", "initialize", "textDocument/didClose", "workspace/executeCommand"]
    {
        project
            .lspctl(&format!("request app.py {method}"))
            .assert_exit(2)
            .assert_contains("is refused");
    }
    project.lspctl("request app.py textDocument/unheardOf").assert_exit(3);
}

//! Names and outlines without a server.

use super::create_project_without_servers;
use crate::run_transcript;
use insta::assert_snapshot;
use lspd_test_kit::{
    published::RICH,
    samples::{CLANGD, GOPLS, PYRIGHT, RUST, TYPESCRIPT},
};
use serde_json::json;

const PACKAGE: &[(&str, &str)] = &[
    ("pyproject.toml", ""),
    (
        "web/app.py",
        "class App:\n    @overload\n    def run(self, port: int): ...\n    def run(self, port):\n        return port\n\n\ndef make_app():\n    return App()\n",
    ),
    ("web/app.pyi", "class App: ...\n"),
    ("web/cli.py", "from .app import App\n\n\ndef run(app: App): ...\n"),
    ("web/types.ts", "export type AppId = string;\n"),
    ("tests/test_app.py", "def test_app():\n    class App: ...\n\n\ndef run(): ...\n"),
];

#[test]
fn names_resolve_without_a_server_or_trust() {
    for sample in [PYRIGHT, TYPESCRIPT, RUST, GOPLS, CLANGD] {
        let project = create_project_without_servers(sample.files);
        let outline = format!("outline {}", sample.library);
        for command in [&outline, "show area", "definition area", "symbols are"] {
            let answer = project.lspctl(&format!("{command} --json")).assert_exit(0).json();
            assert_eq!((&answer["source"], &answer["servers"]), (&json!("syntax"), &json!([])));
            assert!(
                answer["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|it| it["text"].to_string().contains("area("))
            );
        }
        project.lspctl("definition aera").assert_exit(3).assert_contains("similar names: area");
    }
}

#[test]
fn ranking_and_limits_match_snapshot() {
    let commands = [
        "show App",
        "show App.run make_app run",
        "show web/app.py:8:5",
        "definition run",
        "definition run --limit 1",
        "symbols app",
        "outline web/app.py web/types.ts",
        "outline . --limit 3",
    ];
    assert_snapshot!(run_transcript(&create_project_without_servers(PACKAGE), &commands));
}

#[test]
fn local_of_private_method_is_not_a_member() {
    let source = "class Req {\n  param() { return this.#decode() }\n  #decode() {\n    const param = 1\n  }\n}\n";
    let project = create_project_without_servers(&[("a.ts", source)]);
    project.lspctl("show a.ts:Req.param").assert_exit(0).assert_contains("this.#decode");
    project.lspctl("show Req.#decode").assert_exit(0).assert_contains("const param");
}

#[test]
fn answers_follow_the_disk() {
    let project = create_project_without_servers(PACKAGE);
    for index in 0..5 {
        project.write(format!("web/new_{index}.py"), format!("def added_{index}(): ...\n"));
        project.write("web/cli.py", format!("{}def moved(): ...\n", "\n".repeat(index)));
        project.lspctl(&format!("definition added_{index}")).assert_exit(0);
        project.lspctl("definition moved").assert_contains(&format!("web/cli.py:{}:5", index + 1));
    }
}

#[test]
fn unusual_files_give_an_answer_or_a_reason() {
    let nested = "function f() {".repeat(5000) + &"}".repeat(5000);
    let project = create_project_without_servers(&[
        ("marked.py", "\u{feff}def first():\r\n    return 'é'\r\ndef second(): ...\r\n"),
        ("broken.py", "def valid(): ...\n\ndef broken(:\n    pass\n"),
        ("nested.js", &nested),
    ]);
    assert_eq!(
        project.lspctl("show first --json").json()["items"][0]["source"],
        "def first():\n    return 'é'"
    );
    project.lspctl("definition first").assert_exit(0).assert_contains("marked.py:1:5");
    project.lspctl("show valid").assert_exit(0);
    project.lspctl("show broken").assert_exit(3).assert_contains("has a syntax error");
    project
        .lspctl("outline broken.py")
        .assert_exit(3)
        .assert_contains("def valid()")
        .assert_contains("broken.py:3 could");
    project
        .lspctl("outline nested.js")
        .assert_exit(3)
        .assert_contains("nested.js:1 could not be parsed");
}

#[test]
fn server_resolves_a_name_that_a_macro_declares() {
    let project = RUST.create_project();
    let code = "macro_rules! declare {\n    ($name:ident) => {\n        pub struct $name;\n    };\n}\ndeclare!(Generated);\n";
    project.write(RUST.app, format!("{code}{}", RUST.file_text(RUST.app)));
    let answer = project.lspctl("definition Generated --json").assert_exit(0).json();
    assert_eq!((&answer["source"], &answer["items"][0]["line"]), (&json!("server"), &json!(6)));
}

/// A new daemon scans the text and a running one uses its index. Neither may lose a declaration.
#[test]
fn filtered_search_finds_every_outlined_symbol() {
    let project = RICH.create_project().with_programs(&[]);
    let files = RICH.list_source_files(&project);
    let outline = project.connect().call("outline", json!({ "file": files, "limit": 100_000 }));
    let symbols = outline["items"].as_array().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..100 {
        if round % 20 == 0 {
            project.lspctl("stop").assert_exit(0);
        }
        let symbol = &symbols[rng.usize(..symbols.len())];
        let name = symbol["name"].as_str().unwrap();
        let container = symbol["container"].as_str().map(|it| format!("{it}.")).unwrap_or_default();
        let output = project.lspctl(&format!("definition {container}{name} --json --limit 1000"));
        output.assert_contains(
            &symbol["path"].as_str().unwrap().replace(project.root.to_str().unwrap(), ""),
        );
    }
}

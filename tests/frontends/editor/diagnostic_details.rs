//! Diagnostics reach the editor with their tags and related information.

use super::{Editor, get_items};
use lspd_test_kit::{
    Project,
    samples::{PYRIGHT, TSGO, TYPESCRIPT},
};
use serde_json::{Value, json};

const UNNECESSARY_TAG: u8 = 1;

fn pull_diagnostics(project: &Project, path: &str, text: &str) -> Vec<Value> {
    project.write(path, text);
    let mut editor = Editor::start(project);
    editor.open(path, text);
    get_items(&editor.request("diagnostic", path, json!({}))).clone()
}

#[track_caller]
fn assert_unused_variable_is_tagged(diagnostics: &[Value]) {
    let is_tagged = |item: &Value| {
        item["message"].as_str().unwrap().contains("unused")
            && item["tags"] == json!([UNNECESSARY_TAG])
    };
    assert!(diagnostics.iter().any(is_tagged), "{diagnostics:#?}");
}

#[test]
fn pyright_tags_unused_code_without_affecting_check() {
    let project = PYRIGHT.create_project();
    assert_unused_variable_is_tagged(&pull_diagnostics(
        &project,
        "a.py",
        "def f():\n    unused = 1\n",
    ));
    project.lspctl("check a.py").assert_clean();
}

#[test]
fn typescript_diagnostics_have_tags_and_related_information() {
    for sample in [&TYPESCRIPT, &TSGO] {
        let project = sample.create_project();
        project.write("tsconfig.json", r#"{ "compilerOptions": { "noUnusedLocals": true } }"#);
        let text = "export function f(a: number) {\n  const unused = a;\n}\nf();\n";
        let diagnostics = pull_diagnostics(&project, "src/a.ts", text);

        assert_unused_variable_is_tagged(&diagnostics);
        let related = diagnostics.iter().find_map(|item| item.get("relatedInformation"));
        assert_eq!(related.unwrap()[0]["message"], "An argument for 'a' was not provided.");
    }
}

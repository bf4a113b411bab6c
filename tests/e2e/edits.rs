//! `rename`, `move`, `fix`, `actions` and `format`, against every server.

use crate::{for_each_server, run_transcript};
use lspd_test_kit::{
    Project,
    samples::{PYRIGHT, Sample},
};

for_each_server!(edit_commands_match_snapshot);

fn edit_commands_match_snapshot(sample: &Sample) {
    let project = sample.create_project();
    let Sample { app, library, .. } = sample;
    let new_path = library.replace("shapes", "figures");
    let mut text = run_transcript(
        &project,
        &["rename area room", &format!("move {library} {new_path}"), &format!("format {app}")],
    );

    // Introduce problems for `fix` and `format` to change.
    let (replacement, position, kind) = match app.rsplit('.').next().unwrap() {
        "py" => (("Square, area", "  area"), "5:Square", "source.fixAll"),
        "ts" => (("{ Square, area }", "{Shape,   area}"), "4:Square", "source.organizeImports"),
        "rs" => (("{area, Square}", "  area"), "4:Square", "source.fixAll"),
        "go" => (("\treport()", "fmt.Println(   report())"), "9:fmt", "source.organizeImports"),
        _ => (("square);", "  square)"), "6:1", "source.fixAll"),
    };
    project.replace(app, replacement.0, replacement.1);
    let commands = [
        format!("format {app}"),
        format!("fix {app} --kind {kind}"),
        format!("actions {app}:{position}"),
        format!("actions {app}:{position} --apply 1"),
    ];
    text += &run_transcript(&project, &commands.each_ref().map(String::as_str));
    insta::assert_snapshot!(format!("edits-{}", sample.server), text);
}

#[test]
fn ruff_fixes_and_formats_alongside_pyright() {
    let project = Project::with(PYRIGHT.files).with_programs(&["pyright-langserver", "ruff"]);
    project.write("ruff.toml", "lint.select = ['F']\n");
    project.replace("app.py", "from shapes", "import os\nfrom   shapes");
    let commands = [
        "check",
        "format app.py",
        "actions app.py:1:os",
        "actions app.py:1:os --apply 1",
        "hover app.py:1:os --server ruff",
        "fix app.py --kind source.organizeImports",
        "fix app.py --write",
        "fix app.py",
    ];
    insta::assert_snapshot!("edits-ruff", run_transcript(&project, &commands));
}

#[test]
fn fix_applies_typescript_fix_all() {
    let project = lspd_test_kit::samples::TYPESCRIPT.create_project();
    project.write("src/late.ts", "export function f() {\n  await 1;\n}\n");
    project.lspctl("fix src/late.ts --write").assert_exit(0);
    assert_eq!(project.read("src/late.ts"), "export async function f() {\n  await 1;\n}\n");
}

#[test]
fn fix_with_unknown_kind_lists_the_valid_kinds() {
    let project = lspd_test_kit::samples::TYPESCRIPT.create_project();
    for kind in ["bogus", "source.bogus"] {
        project
            .lspctl(&format!("fix src/app.ts --kind {kind}"))
            .assert_exit(2)
            .assert_contains("valid kinds: ")
            .assert_contains("source.organizeImports")
            .assert_not_contains("deno");
    }
}

#[test]
fn typescript_refactoring_is_listed_and_applied() {
    let project = lspd_test_kit::samples::TYPESCRIPT.create_project();
    project.write("src/more.ts", "export function run() {\n    return Math.abs(42);\n}\n");
    let actions = project.lspctl("actions src/more.ts:2:21 --json").assert_exit(0).json();
    let mut actions = actions["items"].as_array().unwrap().iter();
    let extract = actions.find(|action| action["kind"] == "refactor.extract.constant").unwrap();
    project
        .lspctl(&format!("actions src/more.ts:2:21 --apply {} --write", extract["number"]))
        .assert_exit(0);
    assert_eq!(
        project.read("src/more.ts"),
        "export function run() {\n    const newLocal = 42;\n    return Math.abs(newLocal);\n}\n"
    );
}

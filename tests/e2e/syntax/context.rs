//! `context`.

use super::create_project_without_servers;
use crate::run_transcript;
use insta::assert_snapshot;
use lspd_test_kit::samples::{PYRIGHT, RUST};

#[test]
fn python_context_matches_snapshot() {
    let project = PYRIGHT.create_project();
    let tests = "from shapes import Square, area\n\n\ndef test_one():\n    area(Square())\n\n\ndef test_two():\n    map(area, [])\n";
    project.write("test_shapes.py", tests);
    assert_snapshot!(run_transcript(
        &project,
        &["context area", "context Square --limit 1", "context main"]
    ));
}

#[test]
fn rust_test_module_counts_as_tests() {
    let project = RUST.create_project();
    let tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn reports() {\n        assert_eq!(super::report(), 4);\n    }\n}\n";
    project.write(RUST.app, format!("{}{tests}", RUST.file_text(RUST.app)));
    let answer = project.lspctl("context report --json").assert_exit(0).json();
    let names = ["callers", "callees", "tests"].map(|list| answer[list][0]["name"].as_str());
    assert_eq!(names, ["main", "area", "reports"].map(Some), "{answer:#}");
}

#[test]
fn context_without_a_server_has_the_source_and_is_partial() {
    let project = create_project_without_servers(PYRIGHT.files);
    project
        .lspctl("context area")
        .assert_exit(3)
        .assert_contains("shape.size()")
        .assert_contains("partial");
}

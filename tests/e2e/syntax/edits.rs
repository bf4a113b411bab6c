//! `replace`, `insert` and `delete`.

use super::create_project_without_servers;
use crate::for_each_server;
use lspd_test_kit::samples::{PYRIGHT, Sample};

for_each_server!(edits_report_broken_callers_and_remaining_references: pyright = PYRIGHT,
    typescript = TYPESCRIPT, rust = RUST, gopls = GOPLS);

fn edits_report_broken_callers_and_remaining_references(sample: &Sample) {
    let project = sample.create_project();
    let source = project.lspctl("show area --json").json()["items"][0]["source"].take();
    let (source, original) = (source.as_str().unwrap(), sample.file_text(sample.library));
    let broken = source.replace(sample.breaking_edit.0, sample.breaking_edit.1);
    project.pipe_to_lspctl("replace area", &broken).assert_exit(0).assert_contains("@@");
    assert_eq!(project.read(sample.library), original);

    let output = project.pipe_to_lspctl("replace area --write", &broken);
    output.assert_error_at(sample.app).assert_contains("wrote 1 file; 1 new error");
    assert_eq!(project.read(sample.library), sample.broken_library_text());
    project.pipe_to_lspctl("replace area --write", source).assert_exit(0);

    let output = project.lspctl("delete area --write");
    output.assert_exit(2).assert_contains("still has").assert_contains(&format!("{}:", sample.app));
    let copy = source.replace("area", "unused");
    for side in ["--before", "--after"] {
        project.pipe_to_lspctl(&format!("insert area {side} --write"), &copy).assert_exit(0);
        assert!(project.read(sample.library).contains(&copy));
        project.lspctl("delete unused --write").assert_exit(0);
        assert_eq!(project.read(sample.library), original);
    }
}

#[test]
fn edits_without_a_server_keep_the_encoding_and_refuse_invalid_input() {
    let original = "\u{feff}class A:\r\n    @cache\r\n    def f(self):\r\n        return 1\r\n";
    let project = create_project_without_servers(&[("a.py", original), ("b.sh", "f() { :; }\n")]);
    let refusals = [
        ("replace a.py:f", "def f(self:\n", "syntax error on line"),
        ("replace a.py:f", " \n", "is empty"),
        ("replace a.py:4:9", "x = 1\n", "is not a declaration"),
        ("replace b.sh:f", "f() { :; }\n", "no grammar"),
        ("insert a.py:f", "x = 1\n", "--before"),
    ];
    for (command, text, expected) in refusals {
        project
            .pipe_to_lspctl(&format!("{command} --write"), text)
            .assert_exit(2)
            .assert_contains(expected);
    }
    project.lspctl("delete A --write").assert_exit(3).assert_contains("nothing was written");
    assert_eq!(project.read("a.py"), original);

    project
        .pipe_to_lspctl("replace A.f --write", "def f(self):\n    return 2\n")
        .assert_exit(0)
        .assert_contains("kept the attributes")
        .assert_contains("the check for new errors is incomplete");
    assert_eq!(project.read("a.py"), original.replace('1', "2"));
}

#[test]
fn delete_needs_a_decision_about_unresolved_occurrences() {
    let project = PYRIGHT.create_project();
    let method = "def grow(self):\n    self.grow()\n";
    project.pipe_to_lspctl("insert Square.size --after --write", method).assert_exit(0);
    project.write("plugin.py", "def run(item):\n    item.grow()\n");
    project.lspctl("delete grow --write").assert_exit(3).assert_contains("plugin.py:2:10");
    assert!(project.read("shapes.py").contains("grow"));

    project.lspctl("delete grow --write --unresolved skip").assert_exit(0);
    assert_eq!(project.read("shapes.py"), PYRIGHT.file_text("shapes.py"));
}

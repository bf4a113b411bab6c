use super::{assert_rename, assert_search};
use lspd_test_kit::Project;

#[test]
fn go_build_tags_and_platform_variants_are_searched() {
    let project = Project::with(&[
        ("go.mod", "module example.com/disk\n\ngo 1.22\n"),
        ("disk.go", "package disk\n\nfunc Free() int { return Size() }\n"),
        ("size_linux.go", "package disk\n\nfunc Size() int { return 1 }\n"),
        ("size_windows.go", "package disk\n\nfunc Size() int { return 2 }\n\nvar Total = Size()\n"),
        ("slow.go", "//go:build slow && !race\n\npackage disk\n\nvar Slow = Size()\n"),
    ])
    .committed();
    let expected = "disk.go:3 size_linux.go:3 size_windows.go:3 size_windows.go:5 slow.go:5";
    assert_search(&project, "references size_linux.go:Size", expected, "");
    assert_rename(&project, "size_linux.go:Size", "");
}

#[test]
fn go_module_that_replaces_the_target_is_searched() {
    let project = Project::with(&[
        ("api/go.mod", "module example.com/api\n\ngo 1.22\n"),
        ("api/api.go", "package api\n\ntype Sink interface {\n\tFlush()\n}\n"),
        ("app/go.mod", "module example.com/app\n\ngo 1.22\n\nrequire example.com/api v0.0.0\n\nreplace example.com/api => ../api\n"),
        (
            "app/app.go",
            "package app\n\nimport \"example.com/api\"\n\ntype File struct{}\n\nfunc (File) Flush() {}\n\nvar Log api.Sink = File{}\n\nfunc Close() { Log.Flush() }\n",
        ),
    ])
    .committed();
    assert_search(&project, "implementations api/api.go:Sink", "app/app.go:5", "");
    assert_search(&project, "callers api/api.go:Sink.Flush", "app/app.go:11", "");
    assert_rename(&project, "api/api.go:Sink.Flush", "");
}

#[test]
fn rust_features_and_excluded_members_are_searched_and_macro_bodies_are_unresolved() {
    let manifest = |name, rest| {
        format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}")
    };
    let project = Project::with(&[
        (".gitignore", "Cargo.lock\n"),
        ("Cargo.toml", &manifest("units", "[features]\nextra = []\n[workspace]\nexclude = ['fuzz']\n")),
        (
            "src/lib.rs",
            "#![no_std]\npub fn scale() {}\n#[cfg(feature = \"extra\")]\npub fn twice() { scale() }\n#[macro_export]\nmacro_rules! call { () => { $crate::scale() } }\n#[cfg(legacy)]\npub fn old() { scale() }\n",
        ),
        ("fuzz/Cargo.toml", &manifest("fuzz", "[dependencies]\nunits = { path = '..' }\n")),
        ("fuzz/src/lib.rs", "#![no_std]\npub fn run() { units::scale() }\n"),
    ])
    .trusted()
    .committed();
    let expected = "fuzz/src/lib.rs:2 src/lib.rs:2 src/lib.rs:4 src/lib.rs:8";
    assert_search(&project, "references src/lib.rs:2:scale", expected, "src/lib.rs:6");
    assert_search(&project, "references src/lib.rs:4:scale", expected, "src/lib.rs:6");
}

#[test]
fn go_examples_are_renamed_with_their_symbol() {
    let examples = "package text\n\nfunc ExampleLine() {}\n\nfunc ExampleLine_Trim_spaces() {}\n\nfunc ExampleLines() {}\n";
    let project = Project::with(&[
        ("go.mod", "module example.com/text\n\ngo 1.22\n"),
        (
            "text.go",
            "package text\n\ntype Line string\n\nfunc (Line) Trim() {}\n\nfunc Lines() {}\n",
        ),
        ("example_test.go", examples),
    ]);
    project.lspctl("rename Line.Trim Strip --write").assert_exit(0);
    project.lspctl("rename Line Row --write").assert_exit(0);
    let expected = examples.replace("Line_Trim", "Row_Strip").replace("Line(", "Row(");
    assert_eq!(project.read("example_test.go"), expected);
}

#[test]
fn go_package_rename_that_leaves_an_importer_is_partial() {
    let importer =
        "package main\n\nimport \"example.com/app/store\"\n\nfunc main() { store.Get() }\n";
    let project = Project::with(&[
        ("go.mod", "module example.com/app\n\ngo 1.22\n"),
        ("store/store.go", "package store\n\nfunc Get() {}\n"),
        ("cmd/main.go", importer),
    ]);
    project.lspctl("rename store/store.go:1:9 depot").assert_exit(0).assert_contains("cmd/main.go");
    project.write("generate.go", format!("//go:build ignore\n\n{importer}"));
    project
        .lspctl("rename store/store.go:1:9 depot --write")
        .assert_exit(3)
        .assert_contains("generate.go imports the renamed package");
    assert_eq!(project.read("cmd/main.go"), importer);
}

#[test]
fn go_methods_follow_their_interface_and_other_relations_are_unresolved() {
    let source = "package job

import \"fmt\"

type Runner interface{ Start() }
type Job struct{}

func (Job) Start()         {}
func (Job) Drain()         {}
func (Job) String() string { return fmt.Sprint(1) }

var Default Runner = Job{}

func Finish(value any) { Job{}.Start(); value.(interface{ Drain() }).Drain() }
";
    let project =
        Project::with(&[("go.mod", "module example.com/job\n\ngo 1.22\n"), ("job.go", source)])
            .committed();
    project
        .lspctl("rename Job.Drain Flush --timeout 300")
        .assert_exit(3)
        .assert_contains("job.go:14:");
    project.lspctl("rename Job.String Text").assert_exit(3).assert_contains("fmt/print.go");
    assert_rename(&project, "job.go:5:Start", "");
}

#[test]
fn rust_alias_is_followed_and_a_move_that_breaks_modules_is_not_fresh() {
    let project = Project::with(&[
        ("Cargo.toml", "[package]\nname = 'tools'\nversion = '0.1.0'\nedition = '2021'\n"),
        (
            "src/lib.rs",
            "#![no_std]\npub mod util;\npub use util::cut as slice;\npub fn run() { slice() }\n",
        ),
        ("src/util.rs", "pub mod inner;\npub fn cut() {}\n"),
        ("src/util/inner.rs", "\n"),
    ])
    .trusted();
    assert_search(&project, "callers src/util.rs:cut", "src/lib.rs:4", "");
    project.lspctl("move src/util.rs src/tools.rs").assert_exit(3).assert_contains("submodules");
    project
        .lspctl("move src/util/inner.rs src/inner.rs")
        .assert_exit(3)
        .assert_contains("src/util.rs:1:9");
}

#[test]
fn root_keeps_one_server_for_other_build_tags() {
    let project = Project::with(&[
        ("go.mod", "module m\n\ngo 1.22\n"),
        ("lib.go", "package m\n\nfunc First() {}\nfunc Second() {}\n"),
        ("first.go", "//go:build one\n\npackage m\n\nfunc a() { First() }\n"),
        ("second.go", "//go:build two\n\npackage m\n\nfunc b() { Second() }\n"),
    ]);
    for (name, file) in [("First", "first.go"), ("Second", "second.go"), ("First", "first.go")] {
        project.lspctl(&format!("references {name}")).assert_exit(0).assert_contains(file);
        assert_eq!(project.get_status()["servers"].as_array().unwrap().len(), 2);
    }
}

//! Which files lspd knows, and how it reads them.

use lspd_test_kit::Project;
use std::fs;

const LIBRARY: (&str, &str) =
    ("tally.py", "def total(xs: list[int]) -> int:\n    return sum(xs)\n");

#[test]
fn hidden_files_are_searched_but_not_checked_with_their_directory() {
    let project = Project::with(&[
        LIBRARY,
        (".github/scripts/notes.py", "def draft_notes():\n    return missing\n"),
        (".github/scripts/release.rb", "puts 1\n"),
        (".github/workflows/ci.yml", "on: push\n"),
    ])
    .committed();
    project.lspctl("definition draft_notes").assert_exit(0).assert_contains("notes.py:1:5");
    project.lspctl("check").assert_clean().assert_contains("1 file checked");
}

#[test]
fn force_added_file_is_searched_and_checked() {
    let project = Project::with(&[LIBRARY, (".gitignore", "generated/\n")]).committed();
    project.write("generated/api.py", "def call_api():\n    return missing\n");
    project.lspctl("check").assert_clean();
    project.lspctl("definition call_api").assert_not_contains("api.py");

    project.run_shell("git add --force generated/api.py");
    project.lspctl("check").assert_error_at("generated/api.py:2");
    project.lspctl("definition call_api").assert_exit(0).assert_contains("api.py:1:5");
}

#[test]
fn submodule_is_searched_without_running_its_file_monitor() {
    let project = Project::with(&[
        LIBRARY,
        (".gitmodules", "[submodule \"lib\"]\n\tpath = lib\n"),
        ("lib/shared.py", "def share():\n    return missing\n"),
    ]);
    project.run_shell(
        "cd lib && git init --quiet && git add . \
         && git -c user.name=test -c user.email=test@example.com commit --quiet -m test",
    );
    let project = project.committed();
    project.run_shell("for d in . lib; do git -C $d config core.fsmonitor 'touch ~/ran'; done");

    project.lspctl("definition share").assert_exit(0).assert_contains("lib/shared.py:1:5");
    project.lspctl("check").assert_clean().assert_contains("1 file checked");
    assert!(!project.home_dir().join("ran").exists());
}

#[test]
fn rename_preserves_declared_encoding() {
    let build_source = |name: &str| {
        let import = format!("# coding: shift_jis\nfrom tally import {name}\n");
        [import.as_bytes(), b"print('\x93\xfa\x96\x7b\x8c\xea', ", name.as_bytes(), b"([]))\n"]
            .concat()
    };
    let project = Project::with(&[LIBRARY]);
    project.write("old.py", build_source("total"));
    project.lspctl("references total").assert_contains("old.py:3:14").assert_contains("日本語");
    project.lspctl("rename total summed").assert_contains("+print('日本語', summed([]))");

    project.lspctl("rename total größe --write").assert_exit(2).assert_contains("Shift_JIS");
    assert_eq!(project.read("tally.py"), LIBRARY.1);

    project.lspctl("rename total summed --write").assert_exit(0);
    assert_eq!(fs::read(project.path("old.py")).unwrap(), build_source("summed"));
}

#[test]
fn script_is_routed_by_its_shebang() {
    let source = "#!/usr/bin/env python3\nfrom tally import total\ndef main():\n    total([1])\n";
    let project = Project::with(&[LIBRARY, ("pyproject.toml", ""), ("bin/run", source)]);
    project.lspctl("outline bin/run --server pyright").assert_exit(0).assert_contains("main");
    project.lspctl("definition bin/run:4:5").assert_exit(0).assert_contains("tally.py:1:5");
    project.lspctl("check bin/run").assert_clean();

    project.replace("bin/run", "[1]", "");
    project.lspctl("check bin/run").assert_error_at("bin/run:4");

    project.write("bin/run", "#!/bin/false\n");
    project.lspctl("check bin/run").assert_contains("no language server is known");
}

#[test]
fn node_script_is_routed_by_its_shebang() {
    let source = "#!/usr/bin/env node\nfunction main() {}\nmain()\n";
    let project = Project::with(&[("package.json", "{}"), ("bin/run", source)]);
    project.lspctl("outline bin/run --server typescript").assert_exit(0).assert_contains("main");
    project.lspctl("definition bin/run:3:1").assert_exit(0).assert_contains("bin/run:2:10");
}

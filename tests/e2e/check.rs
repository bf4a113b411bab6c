//! `check` on files and directories: file selection, server selection and output limits.

use crate::for_each_server;
use insta::assert_snapshot;
use lspd_test_kit::{
    Project,
    samples::{GOPLS, PYRIGHT, RUST, Sample, TSGO, TY, TYPESCRIPT},
};

const RUFF_CONFIG: (&str, &str) = ("pyproject.toml", "[tool.ruff.lint]\nselect = [\"F\"]\n");

#[test]
fn check_deduplicates_diagnostics_across_servers() {
    let project = Project::with(&[RUFF_CONFIG, ("app.py", "import os\nmissing()\nlen(1, 2)\n")]);
    assert_snapshot!(project.lspctl("check"));
    assert_snapshot!(project.lspctl("check --server ruff"));
    project.lspctl("check --server nobody").assert_exit(2).assert_contains("nobody");
}

#[test]
fn severity_option_sets_minimum_severity() {
    let project = Project::with(&[("app.py", "reveal_type(1)\n1 == 2\nmissing\n")]);
    let list_severities = |option: &str| {
        let answer = project.lspctl(&format!("check --json {option}")).assert_exit(1).json();
        let mut all: Vec<_> = answer["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["severity"].to_string())
            .collect();
        all.dedup();
        all.join(" ").replace('"', "")
    };
    assert_eq!(list_severities("--severity error"), "error");
    assert_eq!(list_severities(""), "error warning");
    assert_eq!(list_severities("--severity info"), "error warning info");
}

#[test]
fn check_counts_all_errors_and_limits_output() {
    let project = Project::with(&[("app.py", &"x = missing\n".repeat(3000))]);
    let output = project.lspctl("check");
    output.assert_exit(1).assert_contains("… 2950 more").assert_contains("3000 errors");
    assert_eq!(output.stdout.lines().count(), 102);
    // The exit code reflects all errors, including those over the limit.
    project.lspctl("check --limit 0").assert_exit(1).assert_not_contains("app.py");
}

#[test]
fn exceeding_max_files_makes_answer_partial() {
    let project = Project::with(&[("a.py", ""), ("b.py", ""), ("c.py", "missing\n")]);
    assert_snapshot!(project.lspctl("check --max-files 2"));
}

#[test]
fn check_skips_ignored_hidden_dependency_and_nested_repository_files() {
    let project =
        Project::with(&[("app.py", ""), (".gitignore", "built/\n"), (".ignore", "scratch.py\n")])
            .committed();
    for path in [
        "built/a.py",
        "scratch.py",
        ".hidden/a.py",
        "node_modules/a/a.py",
        "env/lib/a.py",
        "clone/a.py",
    ] {
        project.write(path, "missing\n");
    }
    project.write("env/pyvenv.cfg", "");
    project.run_shell("git init --quiet clone");
    project.lspctl("check").assert_clean().assert_contains("1 file checked");
    project.lspctl("check built/a.py").assert_error_at("built/a.py:1");
}

#[test]
fn check_of_directory_reports_only_its_diagnostics() {
    let project = Project::with(&[
        ("pyproject.toml", ""),
        ("one/a.py", "import two.b\nfirst\n"),
        ("two/b.py", "second\n"),
    ]);
    project.lspctl("check").assert_contains("2 errors");
    project.lspctl("check one").assert_error_at("one/a.py:2").assert_not_contains("second");
    project.lspctl("check --root two").assert_error_at("two/b.py:1").assert_not_contains("first");
}

for_each_server!(excluded_file_is_not_reported_clean: pyright = PYRIGHT, ty = TY,
    typescript = TYPESCRIPT, tsgo = TSGO, rust = RUST, gopls = GOPLS);

fn excluded_file_is_not_reported_clean(sample: &Sample) {
    let project = sample.create_project();
    let (excluded_path, text) = match sample.server {
        server if server == RUST.server => ("src/stray.rs", "fn f() {}\n"),
        server if server == GOPLS.server => {
            ("stray.go", "//go:build never && !never\n\npackage main\n")
        }
        server if [TYPESCRIPT.server, TSGO.server].contains(&server) => {
            ("stray.ts", "export {};\n")
        }
        _ => ("stray.py", ""),
    };
    if [PYRIGHT.server, TY.server].contains(&sample.server) {
        project.write(
            "pyproject.toml",
            "[tool.pyright]\nexclude = ['stray.py']\n[tool.ty.src]\nexclude = ['stray.py']\n",
        );
    }
    project.write(excluded_path, text);
    project
        .lspctl(&format!("check {excluded_path}"))
        .assert_exit(3)
        .assert_contains(&format!("{excluded_path} is "));
    project.lspctl("check").assert_clean().assert_contains("1 file not checked");
}

for_each_server!(check_accepts_uppercase_extension: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT, tsgo = TSGO);

fn check_accepts_uppercase_extension(sample: &Sample) {
    let name = if sample.app.ends_with(".py") { "LOUD.PY" } else { "LOUD.TS" };
    let project = Project::with(&[(name, "missing;\n")]).with_programs(&[sample.program]);
    project.lspctl(&format!("check {name}")).assert_error_at(&format!("{name}:1:1"));
    project.lspctl("check").assert_error_at(&format!("{name}:1:1"));
}

#[test]
fn check_reports_failure_of_one_of_two_servers() {
    let project = Project::with(&[("app.py", "")]);
    project.write_config(
        &(Project::build_scripted_config("lint", "crash").replace(".fake", ".py")
            + "role = 'linter'\n"),
    );
    project
        .lspctl("check")
        .assert_exit(3)
        .assert_contains("not known to be clean")
        .assert_contains("out of cheese");
}

#[test]
fn missing_server_is_reported_once() {
    let project = Project::with(&[("app.py", ""), ("a.go", ""), ("b.go", "")])
        .with_programs(&[PYRIGHT.program]);
    project
        .lspctl("check")
        .assert_clean()
        .assert_contains("2 files not checked: language server `gopls` not found");
    project.write("go.mod", "module p\n");
    project.lspctl("check").assert_exit(3);
}

#[test]
fn check_truncates_long_message_and_escapes_control_characters() {
    let project = Project::with(&[(
        "a\n\u{1b}[2J.fake",
        &format!("bad say \\x1b[31mred\\nnext {}\n", "x".repeat(100_000)),
    )]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    let output = project.lspctl("check");
    output
        .assert_error_at(r"a\n\u{1b}[2J.fake:1:1")
        .assert_contains(r"\u{1b}[31mred; next xxx")
        .assert_not_contains("\u{1b}");
    assert!(output.stdout.len() < 1000 && output.stdout.lines().count() == 3, "{output}");
    assert!(
        project.lspctl("check --json").json()["items"][0]["message"].as_str().unwrap().len()
            > 100_000
    );
}

#[test]
fn push_only_server_is_partial_unless_configured_as_versioned() {
    let project = Project::with(&[("a.fake", "fine\n")]);
    project.write_config(&Project::build_scripted_config("fake", "push"));
    project.lspctl("check").assert_exit(3).assert_contains("diagnostics = \"versioned\"");

    // The server publishes an empty list before the real one.
    project.write_config(
        &(Project::build_scripted_config("fake", "push") + "diagnostics = 'versioned'\n"),
    );
    project.lspctl("check").assert_clean();
    project.write("a.fake", "bad\n");
    project.lspctl("check").assert_error_at("a.fake:1:1");
}

#[test]
fn warm_starts_servers_for_directory() {
    let project = Project::with(&[RUFF_CONFIG, ("app.py", ""), ("web/app.ts", "")]);
    assert_snapshot!(project.lspctl("warm"));
    let status = project.get_status();
    assert!(
        status["servers"].as_array().unwrap().iter().all(|server| server["state"] == "ready"),
        "{status:#}"
    );
}

/// The server's log is a FIFO here, so reading it blocks until the server receives a message.
#[test]
fn diagnostics_are_prefetched_after_edit() {
    use std::io::{BufRead, BufReader};
    let project = Project::with(&[("a.fake", "fine\n")]);
    project.write_config(&Project::build_scripted_config("fake", ""));
    project.run_shell("mkfifo ../home/scripted.log");
    let log = std::fs::File::options()
        .read(true)
        .write(true)
        .open(project.path("../home/scripted.log"))
        .unwrap();
    let mut log = BufReader::new(log).lines().map(Result::unwrap);
    let mut count_pulls_until = |last_method: &str| {
        log.by_ref()
            .take_while(|line| line != last_method)
            .filter(|line| line.ends_with("/diagnostic"))
            .count()
    };
    project.lspctl("check").assert_clean();
    count_pulls_until("textDocument/diagnostic");

    project.write("../saved", "bad\n");
    project.run_shell("mv ../saved a.fake");
    count_pulls_until("textDocument/diagnostic");
    project.lspctl("check").assert_error_at("a.fake:1:1");
    project.lspctl("hover a.fake:1:1");
    assert_eq!(count_pulls_until("textDocument/hover"), 0);
}

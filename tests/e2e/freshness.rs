//! Every kind of change on disk is reflected in the next answer.

use crate::for_each_server;
use lspd_test_kit::{
    Project,
    process::{self, Signal},
    samples::{CLANGD, GOPLS, PYLSP, PYRIGHT, RUST, Sample, TYPESCRIPT},
};
use std::fs;

/// Like `for_each_server!`, and runs the test once more on the `notify` backend with a fast server.
macro_rules! for_each_server_and_notify {
    ($test:ident: $($server:ident = $sample:ident),*; notify = $notify_sample:ident) => {
        mod $test {
            $(#[test]
            fn $server() {
                super::$test(&lspd_test_kit::samples::$sample, "auto");
            })*

            #[test]
            fn notify() {
                super::$test(&lspd_test_kit::samples::$notify_sample, "notify");
            }
        }
    };
    ($test:ident) => {
        for_each_server_and_notify!($test: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT,
            tsgo = TSGO, rust = RUST, gopls = GOPLS, clangd = CLANGD; notify = TY);
    };
}

fn create_project(sample: &Sample, watcher: &str) -> Project {
    let project = sample.create_project();
    project.write_config(&format!("watcher = '{watcher}'"));
    project
}

fn check_app(project: &Project, sample: &Sample) -> lspd_test_kit::Output {
    project.lspctl(&format!("check {}", sample.app))
}

for_each_server_and_notify!(check_reflects_edits_to_unopened_import);

fn check_reflects_edits_to_unopened_import(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let (library, valid_text, broken) =
        (sample.library, sample.file_text(sample.library), sample.broken_library_text());
    let expect_broken = || _ = check_app(&project, sample).assert_error_at(sample.app);
    let expect_clean = || _ = check_app(&project, sample).assert_clean();
    expect_clean();

    project.write(library, &broken);
    expect_broken();
    project.write(library, valid_text);
    expect_clean();

    // An atomic save, as editors do it.
    project.write("saving.tmp", &broken);
    fs::rename(project.path("saving.tmp"), project.path(library)).unwrap();
    expect_broken();

    fs::remove_file(project.path(library)).unwrap();
    project.lspctl("check").assert_exit(1);
    project.write(library, valid_text);
    expect_clean();
}

for_each_server_and_notify!(check_detects_edit_with_same_size_and_mtime);

fn check_detects_edit_with_same_size_and_mtime(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let (library, broken) = (sample.library, sample.broken_library_text());
    let valid_text = format!("{:\n<1$}", sample.file_text(library), broken.len());
    let write = |text: &str| {
        project.write(library, text);
        project.run_shell(&format!("touch -d 2020-01-01 {library}"));
    };
    write(&valid_text);
    check_app(&project, sample).assert_clean();

    write(&broken);
    check_app(&project, sample).assert_error_at(sample.app);
    write(&valid_text);
    check_app(&project, sample).assert_clean();
}

for_each_server_and_notify!(answers_reflect_large_branch_switch);

fn answers_reflect_large_branch_switch(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher).committed();
    project.run_shell("git switch --quiet -c other");
    let extension = sample.library.rsplit('.').next().unwrap();
    let filler = if extension == "go" { "package filler\n" } else { "\n" };
    (0..200).for_each(|index| project.write(format!("filler/f{index}.{extension}"), filler));
    project.write(sample.library, "\n".to_owned() + &sample.broken_library_text());
    project.commit();
    let get_references = || {
        project.lspctl(&format!("references {}:Square --json", sample.app)).assert_exit(0).json()["items"].to_string()
    };

    project.run_shell("git switch --quiet main");
    check_app(&project, sample).assert_clean();
    let before = get_references();
    project.run_shell("git switch --quiet other");
    check_app(&project, sample).assert_error_at(sample.app);
    assert_ne!(get_references(), before);
    project.run_shell("git switch --quiet main");
    assert_eq!(get_references(), before);
    check_app(&project, sample).assert_clean();
}

for_each_server_and_notify!(references_reflect_created_and_deleted_files);
for_each_server!(pylsp_references_reflect_created_and_deleted_files: pylsp = PYLSP);

fn pylsp_references_reflect_created_and_deleted_files(sample: &Sample) {
    references_reflect_created_and_deleted_files(sample, "auto");
}

fn references_reflect_created_and_deleted_files(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let references = || project.lspctl(&format!("references {}:area", sample.library));
    let second = sample.app.replace("app", "second");
    references().assert_exit(0).assert_contains(sample.app);

    project.write(
        &second,
        sample.file_text(sample.app).replace("report", "second").replace("main(", "other("),
    );
    if sample.server == RUST.server {
        project.replace("src/lib.rs", "pub mod app;", "pub mod app;\npub mod second;");
    }
    references().assert_exit(0).assert_contains(&second).assert_contains(sample.app);

    fs::remove_file(project.path(&second)).unwrap();
    references().assert_exit(0).assert_not_contains(&second).assert_contains(sample.app);
}

for_each_server_and_notify!(check_reflects_renamed_directory: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT, tsgo = TSGO, clangd = CLANGD; notify = TY);

fn check_reflects_renamed_directory(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let (dir, name) = sample.library.rsplit_once('/').unwrap_or((".", sample.library));
    project.run_shell(&format!("cd {dir} && mkdir -p lib/deep && mv {name} lib/deep"));
    project.replace(
        sample.app,
        "shapes",
        if name.ends_with(".py") { "lib.deep.shapes" } else { "lib/deep/shapes" },
    );
    check_app(&project, sample).assert_clean();

    project.run_shell(&format!("cd {dir} && mv lib old"));
    check_app(&project, sample).assert_error_at(sample.app);
    project.run_shell(&format!("cd {dir} && mv old lib"));
    check_app(&project, sample).assert_clean();
    project.write(format!("{dir}/lib/deep/{name}"), sample.broken_library_text());
    check_app(&project, sample).assert_error_at(sample.app);
}

for_each_server_and_notify!(check_reflects_change_to_git_ignored_source);

fn check_reflects_change_to_git_ignored_source(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    project.write(".gitignore", format!("{}\nCargo.lock\n", sample.library));
    let project = project.committed();
    project.lspctl("check").assert_clean();

    project.write(sample.library, sample.broken_library_text());
    project.lspctl("check").assert_error_at(sample.app);
}

for_each_server_and_notify!(check_reflects_python_package_install_and_upgrade: pyright = PYRIGHT, ty = TY; notify = TY);

fn check_reflects_python_package_install_and_upgrade(sample: &Sample, watcher: &str) {
    for trust in ["trust", "untrust"] {
        let project = create_project(sample, watcher);
        project.lspctl(trust).assert_exit(0);
        project.run_shell("python3 -m venv --without-pip .venv");
        let packages = project.run_shell("echo .venv/lib/*/site-packages");
        let install = |version: &str, code: &str| {
            project.write(format!("{}/tool/core/__init__.py", packages.trim()), code);
            project.write(format!("{}/tool-{version}.dist-info/RECORD", packages.trim()), "");
        };
        project.write("app.py", "from tool.core import run\nrun()\n");
        project.lspctl("check app.py").assert_error_at("app.py:1");

        install("1", "def run(): ...\n");
        project.lspctl("check app.py").assert_clean();
        install("2", "def run(now): ...\n");
        project.lspctl("check app.py").assert_error_at("app.py:2");
    }
}

for_each_server_and_notify!(check_reflects_npm_package_install_and_upgrade: typescript = TYPESCRIPT, tsgo = TSGO; notify = TSGO);

fn check_reflects_npm_package_install_and_upgrade(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let install = |types: &str| {
        project.write(
            "node_modules/tool/package.json",
            r#"{ "name": "tool", "types": "dist/main.d.ts" }"#,
        );
        project.write("node_modules/tool/dist/main.d.ts", types);
        project.write("node_modules/.package-lock.json", types);
    };
    project.write(sample.app, "import { run } from 'tool';\nrun();\n");
    check_app(&project, sample).assert_error_at("src/app.ts:1");

    install("export function run(): void;\n");
    check_app(&project, sample).assert_clean();
    install("export function run(now: true): void;\n");
    check_app(&project, sample).assert_error_at("src/app.ts:2");
}

for_each_server_and_notify!(check_reflects_stricter_config);

fn check_reflects_stricter_config(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    let (code, config, strict_config) = match sample.server {
        "pyright" => (
            "def f(a): ...",
            "pyproject.toml",
            "[tool.pyright]\nreportMissingParameterType = 'error'",
        ),
        "ty" => ("x = 1 / 0", "ty.toml", "[rules]\ndivision-by-zero = 'error'"),
        "typescript" | "tsgo" => (
            "const unused = 1;",
            "tsconfig.json",
            r#"{ "compilerOptions": { "noUnusedLocals": true } }"#,
        ),
        "rust" => (
            "pub unsafe fn f() {}",
            "Cargo.toml",
            "[package]\nname = 'sample'\nedition = '2021'\n[lints.rust]\nunsafe_code = 'deny'",
        ),
        "gopls" => ("func F() { for range 3 {} }", "go.mod", "module sample\ngo 1.18"),
        _ => ("void f() { int unused; }", "compile_flags.txt", "-xc++\n-Werror=unused-variable"),
    };
    project.write(sample.app, format!("{}\n{code}\n", sample.file_text(sample.app)));
    check_app(&project, sample).assert_clean();

    project.write(config, strict_config);
    check_app(&project, sample).assert_error_at(sample.app);
}

#[test]
fn rewriting_identical_config_does_not_restart_server() {
    let project = PYRIGHT.create_project();
    project.lspctl("check").assert_clean();
    let pid = project.get_server_pid();

    project.write("pyproject.toml", project.read("pyproject.toml"));
    project.lspctl("check").assert_clean();
    assert_eq!(project.get_server_pid(), pid);
}

#[test]
fn check_includes_new_cargo_workspace_member() {
    let project = RUST.create_project();
    project
        .write("Cargo.toml", project.read("Cargo.toml") + "[workspace]\nmembers = ['crates/*']\n");
    let add_crate = |name: &str, code: &str| {
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\nsample = {{ path = '../..' }}\n"
        );
        project.write(format!("crates/{name}/Cargo.toml"), manifest);
        project.write(format!("crates/{name}/src/lib.rs"), code);
    };
    add_crate("first", "");
    project.lspctl("check").assert_clean();

    add_crate("second", "pub fn f() -> u32 { sample::shapes::area() }\n");
    project.lspctl("check").assert_error_at("crates/second/src/lib.rs:1");
    project.lspctl("references area").assert_exit(0).assert_contains("crates/second/src/lib.rs:1");
    assert_eq!(project.get_single_server()["root"], project.root.to_str().unwrap());
    assert!(
        !project.path("target").exists(),
        "the server built in the project's `target` directory"
    );
}

#[test]
fn check_reflects_edit_to_replaced_go_module_outside_root() {
    let project = GOPLS.create_project();
    project.write("../lib/go.mod", "module lib\ngo 1.22\n");
    project.write("../lib/lib.go", "package lib\nfunc Run() {}\n");
    project.write("go.mod", "module sample\ngo 1.22\nrequire lib v0.0.0\nreplace lib => ../lib\n");
    project.write("use.go", "package main\nimport \"lib\"\nfunc init() { lib.Run() }\n");
    project.lspctl("check use.go").assert_clean();

    project.write("../lib/lib.go", "package lib\nfunc Run(now bool) {}\n");
    project.lspctl("check use.go").assert_error_at("use.go:3");
}

#[test]
fn check_reflects_edit_to_cargo_path_dependency_outside_root() {
    let project = RUST.create_project();
    project.write("../lib/Cargo.toml", "[package]\nname = 'lib'\nedition = '2021'\n");
    project.write("../lib/src/lib.rs", "pub fn run() {}\n");
    project
        .write("Cargo.toml", project.read("Cargo.toml") + "[dependencies]\nlib.path = '../lib'\n");
    project.write("src/app.rs", "pub fn f() { lib::run() }\n");
    project.lspctl("check").assert_clean();

    project.write("../lib/src/lib.rs", "pub fn run(_: bool) {}\n");
    project.lspctl("check").assert_error_at("src/app.rs:1");
}

#[test]
fn check_reflects_new_module_outside_pyright_include() {
    let project = Project::with(&[
        ("pyrightconfig.json", r#"{ "include": ["src"] }"#),
        ("src/app.py", "from generated import run\nrun()\n"),
    ]);
    project.lspctl("check").assert_error_at("src/app.py:1");
    project.write("generated.py", "def run(): ...\n");
    project.lspctl("check").assert_clean();
    project.write("generated.py", "def run(now): ...\n");
    project.lspctl("check").assert_error_at("src/app.py:2");
}

#[test]
fn pylsp_detects_import_replaced_with_older_mtime() {
    let project = PYLSP.create_project();
    project.lspctl("definition app.py:6:area").assert_contains("shapes.py:13:5");

    project.write("shapes.py", "\n".to_owned() + PYLSP.file_text("shapes.py"));
    project.run_shell("touch -d 2020-01-01 shapes.py");
    project.lspctl("definition app.py:6:area").assert_contains("shapes.py:14:5");
}

for_each_server_and_notify!(watcher_follows_symlinks_and_tolerates_cycles: pyright = PYRIGHT; notify = TY);

fn watcher_follows_symlinks_and_tolerates_cycles(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    project.run_shell("mkdir ../elsewhere && mv shapes.py ../elsewhere && ln -s ../elsewhere/shapes.py . && ln -s . loop");
    project.lspctl("check app.py").assert_clean();

    project.write("../elsewhere/shapes.py", sample.broken_library_text());
    project.lspctl("check app.py").assert_error_at("app.py:6");
}

for_each_server_and_notify!(inotify_queue_overflow_loses_no_changes: pyright = PYRIGHT; notify = TY);

fn inotify_queue_overflow_loses_no_changes(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    project.lspctl("check app.py").assert_clean();
    let max_queued_events: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();

    let daemon = project.get_daemon_pid();
    process::send_signal(daemon, Signal::STOP);
    (0..max_queued_events).for_each(|index| project.write(format!("noise{}.log", index % 2), "x"));
    project.write("shapes.py", sample.broken_library_text());
    project.write("new/late.py", "oops\n");
    process::send_signal(daemon, Signal::CONT);

    project.lspctl("check").assert_error_at("app.py:6").assert_error_at("new/late.py:1");
    project.write("new/late.py", "");
    project.lspctl("check new").assert_clean();
}

#[test]
fn requests_scan_files_when_watch_limit_is_reached() {
    let project = Project::with(TYPESCRIPT.files);
    project.write_config("max_watches = 1");
    project.lspctl("check src/app.ts").assert_clean();
    project.lspctl("status").assert_contains("no file events for");

    project.write("src/shapes.ts", TYPESCRIPT.broken_library_text());
    project.lspctl("check src/app.ts").assert_error_at("src/app.ts:5");
    project.run_shell("rm -r src/shapes.ts");
    project.lspctl("check src/app.ts").assert_error_at("src/app.ts:1");
}

for_each_server_and_notify!(check_reflects_recreated_root: pyright = PYRIGHT; notify = TY);

fn check_reflects_recreated_root(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher);
    project.lspctl("check app.py").assert_clean();

    project.run_shell("cd .. && cp -R project copy && rm -r project && mv copy project");
    project.write("shapes.py", sample.broken_library_text());
    project.lspctl("check app.py").assert_error_at("app.py:6");
}

for_each_server_and_notify!(queries_do_not_modify_project);

fn queries_do_not_modify_project(sample: &Sample, watcher: &str) {
    let project = create_project(sample, watcher).committed();
    project.lspctl("references area").assert_exit(0);
    project.lspctl("check --new").assert_clean();
    assert_eq!(project.run_shell("git status --porcelain"), "");
}

#[test]
fn first_references_query_waits_for_index() {
    for (sample, importer_text) in [
        (PYRIGHT, "from shapes import area\n"),
        (CLANGD, "#include \"shapes.hpp\"\nstatic auto use = area;\n"),
    ] {
        let project = sample.create_project();
        let extension = sample.app.rsplit('.').next().unwrap();
        (0..60).for_each(|index| project.write(format!("user{index}.{extension}"), importer_text));
        let answer =
            project.lspctl(&format!("references {}:13:area --json", sample.library)).json();
        assert_eq!(answer["state"], "fresh");
        assert!(answer["total"].as_u64().unwrap() >= 62, "{answer}");
    }
}

#[test]
fn truncated_pylsp_references_are_partial() {
    let project = PYLSP.create_project();
    (0..40).for_each(|index| project.write(format!("user{index}.py"), "from shapes import area\n"));
    project
        .lspctl("references shapes.py:area")
        .assert_exit(3)
        .assert_contains("searches at most 30");
    project
        .lspctl("rename shapes.py:area room --write")
        .assert_exit(3)
        .assert_contains("nothing was written");
    assert_eq!(project.read("shapes.py"), PYLSP.file_text("shapes.py"));
}

/// clang identifies files by inode number, which the file system reuses.
#[test]
fn clangd_handles_inode_reuse_after_header_replacement() {
    let source = |call: &str| format!("#include \"lib.h\"\nvoid run(void) {{ {call}; }}\n");
    let project =
        Project::with(&[("compile_flags.txt", "-xc\n"), ("lib.h", ""), ("app.c", &source(""))]);
    project.lspctl("check app.c").assert_clean();
    project.write("lib.h", "static inline void f(int a) {}\n");
    project.lspctl("check app.c").assert_clean();
    project.run_shell("cp lib.h ../new && ln lib.h ../old && mv ../new lib.h");
    project.lspctl("check app.c").assert_clean();

    project.write("../old", source("f(1, 2)"));
    project.run_shell("mv ../old app.c");
    project.lspctl("check app.c").assert_error_at("app.c:2:").assert_not_contains("precompiled");
}

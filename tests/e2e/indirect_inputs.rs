//! Answers follow the inputs that are not sources of the project: files deep in installed packages,
//! directories and embedded files. A source that the config omits is checked too.

use crate::for_each_server;
use lspd_test_kit::{
    Project,
    samples::{GOPLS, PYRIGHT, Sample, TSGO},
};

const NEEDS_NO_ARGUMENT: &str = "export function run(): void;\n";
const NEEDS_ARGUMENT: &str = "export function run(now: true): void;\n";

for_each_server!(check_reflects_edit_deep_in_node_modules: typescript = TYPESCRIPT, tsgo = TSGO);

fn check_reflects_edit_deep_in_node_modules(sample: &Sample) {
    let project = sample.create_project();
    let generated = "node_modules/.pnpm/client@1/node_modules/.prisma/client/index.d.ts";
    project.write(generated, NEEDS_NO_ARGUMENT);
    project.write(
        "node_modules/.pnpm/client@1/node_modules/client/index.d.ts",
        "export * from '.prisma/client/index';\n",
    );
    project.run_shell("ln -s .pnpm/client@1/node_modules/client node_modules/client");
    project.write(sample.app, "import { run } from 'client';\nrun();\n");
    project.lspctl("check").assert_clean();

    project.write(generated, NEEDS_ARGUMENT);
    project.lspctl("check").assert_error_at("src/app.ts:2");
}

#[test]
fn check_reflects_edit_deep_in_unwatched_package() {
    for config in ["max_watches = 4", "watcher = 'poll'"] {
        let project = TSGO.create_project();
        project.write_config(config);
        let declarations = "node_modules/tool/dist/deep/index.d.ts";
        project.write(declarations, NEEDS_NO_ARGUMENT);
        project.write(TSGO.app, "import { run } from 'tool/dist/deep/index.js';\nrun();\n");
        project.lspctl("check").assert_clean();
        project.lspctl("status").assert_contains("no file events for");

        project.write(declarations, NEEDS_ARGUMENT);
        project.lspctl("check").assert_error_at("src/app.ts:2");
    }
}

#[test]
fn tool_output_in_node_modules_does_not_restart_server() {
    let project = TSGO.create_project();
    let outputs =
        [".cache/tool/a.js", ".vite/deps/a.js", ".tmp/app.tsbuildinfo", "tool/data/run.log"];
    let write_outputs =
        |text| outputs.iter().for_each(|path| project.write(format!("node_modules/{path}"), text));
    write_outputs("");
    project.lspctl("check").assert_clean();
    let pid = project.get_server_pid();

    write_outputs("text");
    project.lspctl("check").assert_clean();
    assert_eq!(project.get_server_pid(), pid);
}

for_each_server!(check_reflects_edit_deep_in_site_packages: pyright = PYRIGHT, ty = TY);

fn check_reflects_edit_deep_in_site_packages(sample: &Sample) {
    let project = sample.create_project();
    project.run_shell("python3 -m venv --without-pip .venv");
    let packages = project.run_shell("echo .venv/lib/*/site-packages");
    let module = format!("{}/tool/core/deep/__init__.py", packages.trim());
    project.write(&module, "def run(): ...\n");
    project.write("app.py", "from tool.core.deep import run\nrun()\n");
    project.lspctl("check app.py").assert_clean();

    project.write(&module, "def run(now): ...\n");
    project.lspctl("check app.py").assert_error_at("app.py:2");
}

for_each_server!(check_reflects_deleted_directory);

fn check_reflects_deleted_directory(sample: &Sample) {
    let project = sample.create_project();
    let (importer, import, library, text) = match sample.server {
        "pyright" | "ty" => ("user.py", "import pkg.deep\n", "pkg/deep/__init__.py", ""),
        "typescript" | "tsgo" => (
            "src/user.ts",
            "export * from './pkg/deep/index.js';\n",
            "src/pkg/deep/index.ts",
            "export {};\n",
        ),
        "rust" => ("src/lib.rs", "pub mod pkg;\n", "src/pkg/mod.rs", ""),
        "gopls" => (
            "user.go",
            "package main\n\nimport _ \"sample/pkg/deep\"\n",
            "pkg/deep/deep.go",
            "package deep\n",
        ),
        _ => (
            "user.cpp",
            "#include \"pkg/deep/deep.hpp\"\nint value = VALUE;\n",
            "pkg/deep/deep.hpp",
            "#define VALUE 1\n",
        ),
    };
    project.write(importer, import);
    for _ in 0..2 {
        project.write(library, text);
        project.lspctl(&format!("check {importer}")).assert_clean();
        project.run_shell("rm -rf pkg src/pkg");
        project.lspctl(&format!("check {importer}")).assert_error_at(importer);
    }
}

for_each_server!(check_reflects_empty_namespace_package: pyright = PYRIGHT, ty = TY);

fn check_reflects_empty_namespace_package(sample: &Sample) {
    let project = sample.create_project();
    project.write("user.py", "import pkg\n");
    for _ in 0..2 {
        project.lspctl("check user.py").assert_error_at("user.py:1");
        project.run_shell("mkdir pkg");
        project.lspctl("check user.py").assert_exit(0);
        project.run_shell("rmdir pkg");
    }
}

#[test]
fn check_reflects_embedded_files() {
    let project = GOPLS.create_project();
    project.write(
        "web/web.go",
        "package web\n\nimport \"embed\"\n\n//go:embed \"a b.txt\" all:static\n//go:embed pages/*.html\nvar Files embed.FS\n",
    );
    let files = ["web/a b.txt", "web/static/.deep/.hidden", "web/pages/index.html"];
    files.iter().for_each(|file| project.write(file, ""));
    project.lspctl("check").assert_clean();
    let pid = project.get_server_pid();

    for file in files {
        std::fs::remove_file(project.path(file)).unwrap();
        project.lspctl("check").assert_error_at("web/web.go:");
        project.write(file, "");
        project.lspctl("check").assert_clean();
    }
    assert_eq!(project.get_server_pid(), pid);
}

for_each_server!(omitted_python_file_has_diagnostics: pyright = PYRIGHT, ty = TY);

fn omitted_python_file_has_diagnostics(sample: &Sample) {
    let patterns = "include = ['src']\nexclude = ['src/old']\n";
    let config = format!("[tool.pyright]\n{patterns}[tool.ty.src]\n{patterns}");
    let project =
        Project::with(&[("pyproject.toml", &config), ("src/library.py", "def run(now): ...\n")])
            .with_programs(&[sample.program]);
    for file in ["src/old/a.py", "scripts/a.py", ".hidden/a.py", "dist/a.py"] {
        project.write(file, "from library import run\nrun()\n");
        project
            .lspctl(&format!("check {file}"))
            .assert_exit(1)
            .assert_contains(&format!("{file}:2:1: error"));
    }
}

for_each_server!(omitted_typescript_file_has_diagnostics: typescript = TYPESCRIPT, tsgo = TSGO);

fn omitted_typescript_file_has_diagnostics(sample: &Sample) {
    let project = sample.create_project();
    project.write("src/library.ts", "export function run(now: true) { return now; }\n");
    project.write("scripts/a.ts", "import { run } from '../src/library';\nrun();\n");
    project.lspctl("check scripts/a.ts").assert_exit(1).assert_contains("scripts/a.ts:2:1: error");
}

#[test]
fn file_that_pyright_ignores_is_not_reported_clean() {
    let project = PYRIGHT.create_project();
    project.write("pyrightconfig.json", r#"{ "ignore": ["old"] }"#);
    project.write("old/a.py", "missing\n");
    project
        .lspctl("check old/a.py")
        .assert_exit(3)
        .assert_contains("which pyrightconfig.json tells it to ignore");
}

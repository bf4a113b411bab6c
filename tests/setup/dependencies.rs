//! A checkout whose dependencies are not installed gets one hint, not an error for each import.

use crate::support::*;
use lspd_test_kit::Project;

const PYPROJECT: (&str, &str) =
    ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['PyFruit>=2']\n");

#[test]
fn missing_python_environment_replaces_import_errors_with_hint() {
    for server in ["pyright", "ty"] {
        let project = Project::with(&[
            PYPROJECT,
            ("uv.lock", ""),
            ("app.py", "import fruit\nfrom fruit.tree import pear\n"),
        ]);
        let check = || project.lspctl(&format!("check --server {server}"));
        let hint = "2 import errors not shown, since the project has no Python environment; run `cd $ROOT && uv sync`";
        check().assert_exit(3).assert_contains(hint).assert_not_contains("error:");

        project.write("own/mod.py", "from .gone import one\nprint(nowhere)\n");
        check()
            .assert_exit(1)
            .assert_contains("own/mod.py:1:")
            .assert_contains("own/mod.py:2:")
            .assert_not_contains("app.py");
    }
}

#[test]
fn empty_python_environment_gives_install_hint() {
    let project = Project::with(&[
        ("requirements.txt", "# Pinned.\nfruit==2\n"),
        ("app.py", "import fruit\n"),
    ])
    .with_programs(&["ty"]);
    project.create_venv(".venv", "unrelated", "");
    project.lspctl("check").assert_exit(3).assert_contains("pip install -r requirements.txt");

    project.create_venv(".venv", "fruit", "");
    project.lspctl("check").assert_clean();
}

#[test]
fn imports_resolved_by_system_python_are_fresh() {
    let project = Project::with(&[PYPROJECT, ("app.py", "import fruit\n")]);
    project.create_venv("../system", "fruit", "");
    let project = project.with_path_prefix("../system/bin");
    project.lspctl("check").assert_clean().assert_not_contains("environment");

    project.write("app.py", "import fruit\nimport mistyped\n");
    project.lspctl("check").assert_error_at("app.py:2:8");
}

#[test]
fn environment_that_imports_another_checkout_is_reported() {
    let project =
        Project::with(&[PYPROJECT, ("app.py", ""), ("../main/pyproject.toml", PYPROJECT.1)])
            .with_programs(&["ty"]);
    project.create_venv(".venv", "fruit", "");
    project.run_shell(&format!(
        "cd .venv/lib/*/site-packages && echo {:?} >app.pth",
        project.path("../main")
    ));
    project
        .lspctl("check app.py")
        .assert_exit(3)
        .assert_contains("imports this project from $SCRATCH/main");
}

#[test]
fn missing_node_modules_replaces_import_errors_with_hint() {
    for program in ["typescript-language-server", "tsgo"] {
        let project = Project::with(&[
            ("package.json", r#"{ "dependencies": { "fruit": "2" } }"#),
            ("yarn.lock", ""),
            ("tsconfig.json", r#"{ "compilerOptions": { "module": "preserve", "lib": ["es5"] } }"#),
            ("app.ts", "export const one = 1;\n"),
        ])
        .with_programs(&[program])
        .committed();
        project.lspctl("check").assert_clean();

        project.write("app.ts", "export { pear } from 'fruit';\n");
        for check in ["check", "check --new"] {
            project
                .lspctl(check)
                .assert_exit(3)
                .assert_contains("1 import error not shown")
                .assert_contains("yarn install");
        }

        project.write("own.ts", "export { one } from './gone';\n");
        project
            .lspctl("check")
            .assert_exit(1)
            .assert_contains("own.ts:1:")
            .assert_not_contains("app.ts");

        project.write("node_modules/fruit/index.d.ts", "export const apple: 1;\n");
        project.lspctl("check app.ts").assert_error_at("app.ts:1:10");
    }
}

#[test]
fn worktree_resolving_packages_into_main_checkout_is_reported() {
    let project = Project::with(&[
        ("package.json", r#"{ "workspaces": ["core"] }"#),
        (".gitignore", "node_modules\n"),
        ("core/index.ts", "export const one = 1;\n"),
        ("app.ts", "export { one } from 'core';\n"),
    ])
    .with_programs(&["tsgo"])
    .committed();
    project.run_shell(
        "mkdir node_modules && ln -s ../core node_modules && git worktree add --quiet .trees/new",
    );
    project.lspctl("check app.ts").assert_clean();
    project
        .lspctl("check .trees/new/app.ts")
        .assert_exit(3)
        .assert_contains("packages resolve into $ROOT;");
}

#[test]
fn missing_go_modules_give_hint_without_download() {
    let mut project = Project::with(&[
        ("go.mod", "module app\n\ngo 1.22\n\nrequire example.com/Fruit v1.0.0\n"),
        (
            "main.go",
            "package main\n\nimport f \"example.com/Fruit/pear\"\n\nfunc main() { f.Eat() }\n",
        ),
    ]);
    let proxy = project.start_go_proxy();
    project
        .lspctl("check")
        .assert_exit(3)
        .assert_contains("go mod download")
        .assert_not_contains("error:");
    assert!(proxy.get_requested_paths().is_empty());
}

#[test]
fn directory_check_shows_import_error_after_node_modules_appears() {
    let project = Project::with(&[
        ("package.json", r#"{ "dependencies": { "fruit": "2" } }"#),
        (".gitignore", "node_modules\n"),
        ("tsconfig.json", r#"{ "compilerOptions": { "module": "preserve", "lib": ["es5"] } }"#),
        ("app.ts", "export { pear } from 'fruit';\n"),
    ])
    .with_programs(&["tsgo"])
    .committed();
    project.lspctl("check").assert_exit(3).assert_contains("not installed");

    project.write("node_modules/fruit/index.d.ts", "export const pear: 1;\n");
    project.lspctl("check").assert_clean();

    project.write("app.ts", "export { pear } from 'fruit';\nexport { one } from 'absent';\n");
    project.lspctl("check").assert_error_at("app.ts:2:").assert_not_contains("not installed");
}

//! Several packages: one server for a workspace, several for separate roots.

use crate::for_each_server;
use lspd_test_kit::{
    Project,
    samples::{GOPLS, PYRIGHT, Sample, TYPESCRIPT},
};

/// The packages have no project references, and `cli` imports the function under an alias.
pub fn create_npm_workspace() -> Project {
    let project = Project::with(&[
        ("package.json", r#"{ "private": true, "workspaces": ["packages/*"] }"#),
        (".gitignore", "node_modules\n"),
        ("packages/core/package.json", r#"{ "name": "@repo/core", "types": "src/index.ts" }"#),
        (
            "packages/core/src/greet.ts",
            "export function greet(name: string) {\n  return name;\n}\n",
        ),
        ("packages/core/src/index.ts", "export { greet } from './greet';\n"),
        (
            "packages/web/src/main.ts",
            "import { greet } from '@repo/core';\nexport const all = { greet };\n",
        ),
        (
            "packages/cli/src/main.ts",
            "import { greet as hello } from '@repo/core';\nhello('cli');\n",
        ),
    ]);
    for package in ["core", "web", "cli"] {
        let config = r#"{ "compilerOptions": { "module": "preserve", "lib": ["es5"], "types": [] }, "include": ["src"] }"#;
        project.write(format!("packages/{package}/tsconfig.json"), config);
    }
    project.run_shell(
        "mkdir -p node_modules/@repo && ln -s ../../packages/core node_modules/@repo/core",
    );
    project
}

fn create_uv_workspace() -> Project {
    let project = Project::with(&[
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['packages/*']\n"),
        ("packages/core/src/core/__init__.py", "def greet(name: str) -> str:\n    return name\n"),
        ("packages/web/src/web/main.py", "from core import greet\n\ngreet('web')\n"),
        ("packages/cli/src/cli/main.py", "import core\n\ncore.greet('cli')\n"),
    ]);
    for package in ["core", "web", "cli"] {
        project.write(
            format!("packages/{package}/pyproject.toml"),
            format!("[project]\nname = '{package}'\nversion = '1'\n"),
        );
    }
    project
}

for_each_server!(references_and_rename_cover_all_packages_on_cold_server: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT, tsgo = TSGO);

fn references_and_rename_cover_all_packages_on_cold_server(sample: &Sample) {
    let (project, declaration, usage) = match sample.app.ends_with(".py") {
        true => (
            create_uv_workspace(),
            "packages/core/src/core/__init__.py:1:5",
            "packages/web/src/web/main.py:3:1",
        ),
        false => (
            create_npm_workspace(),
            "packages/core/src/greet.ts:1:17",
            "packages/web/src/main.ts:1:10",
        ),
    };
    let project = project.with_programs(&[sample.program]).committed();
    project
        .lspctl(&format!("references {declaration}"))
        .assert_exit(0)
        .assert_contains("packages/web")
        .assert_contains("packages/cli");
    project.get_single_server();

    for target in [declaration, usage] {
        project.lspctl("stop").assert_exit(0);
        project
            .lspctl(&format!("rename {target} salute --write"))
            .assert_exit(0)
            .assert_not_contains("new error");
        project.lspctl("check").assert_clean();
        // An object's key is not the function, and keeps its name.
        let remaining_matches =
            project.try_run_shell("git grep -h -w greet | grep -v \"'./greet'\"").stdout;
        assert_eq!(
            remaining_matches,
            if sample.app.ends_with(".py") {
                ""
            } else {
                "export const all = { greet: salute };\n"
            }
        );
        project.run_shell("git checkout --quiet .");
    }
}

#[test]
fn check_merges_answers_from_one_server_per_root() {
    let project = Project::with(&[]);
    for (dir, sample) in [("api", PYRIGHT), ("jobs", PYRIGHT), ("web", TYPESCRIPT), ("tool", GOPLS)]
    {
        sample.files.iter().for_each(|(path, text)| project.write(format!("{dir}/{path}"), text));
        project.write(format!("{dir}/{}", sample.library), sample.broken_library_text());
    }
    project.lspctl("check jobs").assert_error_at("jobs/app.py").assert_not_contains("api/");
    project.get_single_server();

    let answer = project.lspctl("check --json").assert_exit(1).json();
    let ids: Vec<_> = answer["servers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|server| server["id"].as_str().unwrap())
        .collect();
    assert_eq!(
        (ids, &answer["errors"]),
        (vec!["pyright", "pyright", "gopls", "typescript"], &4.into())
    );
}

/// Only the reference puts `outside.d.ts` in the project. tsserver's error for the open file depends
/// on which request updates the project, so each order is tested.
#[test]
fn typescript_answers_for_open_file_removed_from_project() {
    let project = TYPESCRIPT.create_project();
    project.write("outside.d.ts", "declare const OUTSIDE: number;\n");
    for checks_referrer_first in [false, true] {
        for command in ["check", "hover"] {
            project.write("src/setup.ts", "/// <reference path=\"../outside.d.ts\" />\n");
            project.lspctl("check src/setup.ts").assert_clean();
            project.lspctl("check outside.d.ts").assert_clean();

            project.write("src/setup.ts", "// No reference.\n");
            if checks_referrer_first {
                project.lspctl("check src/setup.ts").assert_clean();
            }
            if command == "hover" {
                project
                    .lspctl("hover outside.d.ts:1:15")
                    .assert_exit(0)
                    .assert_contains("OUTSIDE: number");
            }
            project
                .lspctl("check outside.d.ts")
                .assert_contains("excluded by tsconfig.json")
                .assert_not_contains("Server Error");
        }
    }
}

//! A worktree borrows the installed dependencies of another checkout.

use super::{WORKTREES, add_worktrees, assert_shared, run_in};
use crate::for_each_server;
use lspd_test_kit::{Project, samples::Sample};

const TSCONFIG: &str = r#"{ "compilerOptions": { "strict": true, "module": "esnext", "moduleResolution": "bundler", "types": [] } }"#;

/// A pnpm workspace. `app` uses `core` directly, and through a package that has it as a peer.
fn create_node_workspace(sample: &Sample) -> Project {
    let project = Project::with(&[
        ("package.json", r#"{ "private": true }"#),
        ("pnpm-workspace.yaml", "packages: [core, app]\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"),
        ("core/package.json", r#"{ "name": "@x/core", "exports": "./index.ts" }"#),
        ("core/tsconfig.json", TSCONFIG),
        ("core/index.ts", "export type Id = number;\nexport function greet(id: Id) {}\n"),
        (
            "app/package.json",
            r#"{ "dependencies": { "@x/core": "workspace:*", "plugin": "1", "fruit": "1" } }"#,
        ),
        ("app/tsconfig.json", TSCONFIG),
        ("app/direct.ts", "import { greet } from '@x/core';\ngreet(1);\n"),
        ("app/indirect.ts", "import { id } from 'plugin';\nexport const copy: number = id;\n"),
        ("app/borrowed.ts", "import { apple } from 'fruit';\nexport const copy: number = apple;\n"),
    ]);
    let project = add_worktrees(project.with_programs(&[sample.program]));
    install_node_packages(&project, ".");
    project
}

fn install_node_packages(project: &Project, checkout: &str) {
    let write = |name: &str, file: &str, text: &str| {
        project.write(
            format!("{checkout}/node_modules/.pnpm/{name}@1/node_modules/{name}/{file}"),
            text,
        )
    };
    write("fruit", "package.json", "{}");
    write("fruit", "index.d.ts", "export const apple: number;\n");
    write("plugin", "package.json", r#"{ "peerDependencies": { "@x/core": "*" } }"#);
    write("plugin", "index.d.ts", "export const id: import('@x/core').Id;\n");
    project.run_shell(&format!(
        "cd {checkout} && store=node_modules/.pnpm && mkdir -p app/node_modules/@x $store/plugin@1/node_modules/@x \
         && ln -s ../../../core app/node_modules/@x/core && ln -s ../../../../../core $store/plugin@1/node_modules/@x/core \
         && for name in fruit plugin; do ln -s ../../$store/$name@1/node_modules/$name app/node_modules/$name; done"
    ));
}

fn workspace_packages_resolve_to_the_worktree(sample: &Sample) {
    let project = create_node_workspace(sample);
    for (changed, clean) in [(WORKTREES[0], WORKTREES[1]), (WORKTREES[1], WORKTREES[0])] {
        project.replace(&format!("{changed}/core/index.ts"), "number", "string");
        for command in ["check", "check --new"] {
            run_in(&project, changed, command)
                .assert_error_at("app/direct.ts:2")
                .assert_error_at("app/indirect.ts:2");
            run_in(&project, clean, command).assert_exit(0);
        }
        project.replace(&format!("{changed}/core/index.ts"), "string", "number");
    }
    let declarations = "node_modules/.pnpm/fruit@1/node_modules/fruit/index.d.ts";
    let definition =
        run_in(&project, WORKTREES[0], "definition app/borrowed.ts:2:apple --json").json();
    assert_eq!(definition["items"][0]["path"], project.path(declarations).to_str().unwrap());
    project.replace(declarations, "number", "boolean");
    run_in(&project, WORKTREES[0], "check app/borrowed.ts").assert_error_at("app/borrowed.ts:2");
    assert_eq!(
        project.run_shell(&format!("cd {} && git status --porcelain --ignored", WORKTREES[0])),
        ""
    );
}
for_each_server!(workspace_packages_resolve_to_the_worktree: typescript = TYPESCRIPT, tsgo = TSGO);

#[test]
fn differing_lockfile_names_the_install_command() {
    let (project, worktree) = (create_node_workspace(&lspd_test_kit::samples::TSGO), WORKTREES[0]);
    project.replace(&format!("{worktree}/pnpm-lock.yaml"), "9.0", "9.1");
    run_in(&project, worktree, "check app/borrowed.ts").assert_exit(3).assert_contains("install");
    run_in(&project, worktree, "which app/borrowed.ts")
        .assert_contains("pnpm-lock.yaml differs from that of $ROOT");
    project.replace("pnpm-lock.yaml", "9.0", "9.1");
    run_in(&project, worktree, "check app/borrowed.ts").assert_clean();
}

#[test]
fn own_packages_are_shared_only_while_they_equal_the_donors() {
    let (project, worktree) = (create_node_workspace(&lspd_test_kit::samples::TSGO), WORKTREES[0]);
    install_node_packages(&project, worktree);
    assert_shared(&project, worktree, "app/borrowed.ts");
    let declarations =
        format!("{worktree}/node_modules/.pnpm/fruit@1/node_modules/fruit/index.d.ts");
    let definition = run_in(&project, worktree, "definition app/borrowed.ts:2:apple --json").json();
    assert_eq!(definition["items"][0]["path"], project.path(&declarations).to_str().unwrap());
    // The file keeps its size.
    project.replace(&declarations, "number", "string");
    run_in(&project, worktree, "check app/borrowed.ts").assert_error_at("app/borrowed.ts:2");
    run_in(&project, WORKTREES[1], "check app/borrowed.ts").assert_clean();
}

/// The layout of `uv sync`: a `.pth` file has the absolute path of the sources.
fn create_editable_project(sample: &Sample) -> Project {
    let project = Project::with(&[
        ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['fruit']\n"),
        ("uv.lock", "version = 1\n"),
        ("code/app/__init__.py", ""),
        ("code/app/limits.py", "LIMIT: int = 1\n"),
        (
            "tests/test_app.py",
            "from app.limits import LIMIT\nfrom fruit import apple\ntotal: int = LIMIT + apple\n",
        ),
    ]);
    let project = add_worktrees(project.with_programs(&[sample.program]));
    project.run_shell(
        "python3 -m venv --without-pip .venv && checkout=$PWD && cd .venv/lib/*/site-packages \
         && echo $checkout/code > _app.pth && mkdir fruit && echo 'apple: int = 1' > fruit/__init__.py",
    );
    project
}

fn editable_install_resolves_to_the_worktree(sample: &Sample) {
    let (project, [changed, clean]) = (create_editable_project(sample), WORKTREES);
    for command in ["untrust", "trust"] {
        project.lspctl(command);
        project.write(format!("{changed}/code/app/limits.py"), "LIMIT: str = ''\n");
        run_in(&project, changed, "check").assert_error_at("tests/test_app.py:3");
        run_in(&project, clean, "check").assert_clean();
        // The main checkout still has the module.
        std::fs::remove_file(project.path(changed).join("code/app/limits.py")).unwrap();
        run_in(&project, changed, "check").assert_error_at("tests/test_app.py:1");
        run_in(&project, changed, "check --new").assert_error_at("tests/test_app.py:1");
    }
    run_in(&project, clean, "definition tests/test_app.py:3:apple --json")
        .assert_contains("$ROOT/.venv/");
    let borrowed = project.run_shell("echo $PWD/.venv/lib/*/site-packages/fruit/__init__.py");
    run_in(&project, clean, &format!("references {}:1:1", borrowed.trim()))
        .assert_contains("tests/test_app.py:3");
    project.run_shell("sed -i 's/apple/pear/'  .venv/lib/*/site-packages/fruit/__init__.py");
    run_in(&project, clean, "check").assert_error_at("tests/test_app.py:2");
}
for_each_server!(editable_install_resolves_to_the_worktree: pyright = PYRIGHT, ty = TY);

#[test]
fn configured_checkers_resolve_an_editable_install_to_the_worktree() {
    for (program, config) in [("dmypy", "mypy.ini"), ("pyrefly", "pyrefly.toml")] {
        let project =
            create_editable_project(&Sample { program, ..lspd_test_kit::samples::TY }).trusted();
        project.run_shell(
            "touch code/app/py.typed && cd .venv/lib/*/site-packages && touch fruit/py.typed",
        );
        let [changed, clean] = WORKTREES;
        for worktree in WORKTREES {
            project.write(
                format!("{worktree}/{config}"),
                if program == "dmypy" { "[mypy]\n" } else { "" },
            );
            project.write(format!("{worktree}/code/app/py.typed"), "");
        }
        std::fs::remove_file(project.path(changed).join("code/app/limits.py")).unwrap();
        run_in(&project, clean, "check").assert_clean();
        run_in(&project, changed, "check").assert_error_at("tests/test_app.py:1");
    }
}

#[test]
fn worktree_never_uses_the_systems_python_silently() {
    let (project, worktree) = (create_editable_project(&lspd_test_kit::samples::TY), WORKTREES[0]);
    project.replace(&format!("{worktree}/uv.lock"), "1", "2");
    run_in(&project, worktree, "check code/app/limits.py")
        .assert_exit(3)
        .assert_contains("uv sync");
}

#[test]
fn queries_that_resolve_into_the_main_checkout_are_partial() {
    let project = Project::with(&[
        ("package.json", r#"{ "workspaces": ["core"] }"#),
        ("core/index.ts", "export const one = 1;\n"),
        ("app.ts", "export { one } from 'core';\n"),
    ]);
    let (project, nested) = (add_worktrees(project.with_programs(&["tsgo"])), WORKTREES[1]);
    project.run_shell("mkdir node_modules && ln -s ../core node_modules");
    project.replace(&format!("{nested}/package.json"), "{", r#"{ "dependencies": { "new": "1" },"#);
    for command in ["definition app.ts:1:one", "rename core/index.ts:1:one two --write"] {
        run_in(&project, nested, command).assert_exit(3).assert_contains("npm install");
    }
}

#[test]
fn dependencies_are_borrowed_only_if_an_install_would_give_the_same() {
    let project = Project::with(&[
        ("package.json", r#"{ "dependencies": { "local": "file:./local" } }"#),
        ("package-lock.json", r#"{ "packages": { "node_modules/fruit": { "version": "1" } } }"#),
        ("local/index.ts", ""),
        ("patches/fruit.patch", ""),
        ("pyproject.toml", "[project]\nname = 'app'\n"),
        ("uv.lock", "[[package]]\nname = \"fruit\"\nversion = \"1\"\n"),
        ("library/core.py", ""),
    ]);
    let (project, worktree) = (add_worktrees(project.with_programs(&["ty"])), WORKTREES[0]);
    let install = r#"mkdir -p node_modules/local .venv/lib/python3/site-packages && touch .venv/pyvenv.cfg
        cp package-lock.json node_modules/.package-lock.json && main=$PWD && cd .venv/lib/*/site-packages
        mkdir fruit-1.dist-info core-1.dist-info
        echo "{ \"url\": \"file://$main/library\" }" > core-1.dist-info/direct_url.json"#;
    let (shared, packages) =
        ("with the dependencies of $ROOT", "../project/.venv/lib/python3/site-packages");
    let cases = [
        (r#"sed -i 's/^{/{ "scripts": { "test": "" },/' package.json"#.into(), shared),
        ("printf '# comment\\n[tool.ruff]\\n' >> pyproject.toml".into(), shared),
        (
            "mkdir -p dist node_modules/.cache/tool && echo {} > dist/package.json && rm uv.lock"
                .into(),
            shared,
        ),
        ("echo 'dependencies = [\"new\"]' >> pyproject.toml".into(), "pyproject.toml differs"),
        ("touch local/added.ts".into(), "local/added.ts differs"),
        ("rm -r patches".into(), "patches/fruit.patch differs"),
        ("echo 'value = 1' > library/core.py".into(), "library/core.py differs"),
        (
            "sed -i s/1/2/ ../project/node_modules/.package-lock.json".into(),
            "node_modules does not match its lockfile",
        ),
        (
            format!("mv {packages}/fruit-1.dist-info {packages}/fruit-2.dist-info"),
            ".venv does not match its lockfile",
        ),
        (
            format!("realpath ../project/.trees/nested > {packages}/app.pth"),
            "imports the project from $ROOT/.trees/nested",
        ),
    ];
    for (script, expected) in cases {
        project.run_shell(&format!("rm -rf node_modules .venv && (cd {worktree} && git checkout -q . && git clean -qfdx) && {install}"));
        run_in(&project, worktree, "which library/core.py").assert_contains(shared);
        project.run_shell(&format!("cd {worktree} && {script}"));
        run_in(&project, worktree, "which library/core.py").assert_contains(expected);
    }
}

#[test]
fn own_package_that_differs_only_in_content_is_not_shared() {
    let (project, worktree) = (create_node_workspace(&lspd_test_kit::samples::TSGO), WORKTREES[0]);
    install_node_packages(&project, worktree);
    let package = format!("{worktree}/node_modules/.pnpm/fruit@1/node_modules/fruit");
    project.replace(&format!("{package}/index.d.ts"), "number", "string");
    run_in(&project, worktree, "check app/borrowed.ts").assert_error_at("app/borrowed.ts:2");
}

//! Routing of files to servers and roots.

use crate::support::*;
use lspd_test_kit::Project;

#[test]
fn workspace_members_share_root() {
    let project = Project::with(&[
        ("rust/Cargo.toml", "[workspace]\nmembers = ['a']\nexclude = ['apart']\n"),
        ("rust/a/Cargo.toml", "[package]\n"),
        ("rust/apart/Cargo.toml", "[package]\n"),
        ("go/go.work", "use ./a\n"),
        ("go/a/go.mod", "module a\n"),
        ("uv/pyproject.toml", "[tool.uv.workspace]\nmembers = ['a']\n"),
        ("uv/a/pyproject.toml", ""),
        ("js/pnpm-lock.yaml", ""),
        ("js/a/package.json", "{}"),
        ("jvm/settings.gradle.kts", ""),
        ("jvm/a/build.gradle.kts", ""),
        ("net/All.sln", ""),
        ("net/a/A.csproj", ""),
        ("plain/pyproject.toml", ""),
        ("plain/a/setup.py", ""),
    ])
    .committed();
    for (file, server) in [
        ("rust/a/lib.rs", "rust:rust"),
        ("rust/apart/lib.rs", "rust:rust/apart"),
        ("go/a/a.go", "gopls:go"),
        ("uv/a/a.py", "pyright:uv"),
        ("js/a/a.ts", "typescript:js"),
        ("jvm/a/A.java", "jdtls:jvm"),
        ("jvm/a/A.kt", "kotlin-ls:jvm"),
        ("net/a/A.cs", "csharp:net"),
        ("plain/a/a.py", "pyright:plain/a"),
        ("js/a.py", "pyright:"),
    ] {
        assert_eq!(project.get_routes(file), [server], "{file}");
    }
}

#[test]
fn requirements_file_is_a_root_only_outside_a_project() {
    let project = Project::with(&[
        ("app/setup.cfg", ""),
        ("app/kit.py", "def total() -> int:\n    return 0\n"),
        ("app/docs/Pipfile", ""),
        ("app/tests/requirements.txt", ""),
        ("app/tests/test_kit.py", "from kit import total\n\ntotal()\n"),
        ("script/requirements.txt", ""),
    ])
    .committed();
    for server in ["pyright", "basedpyright", "ty", "pylsp"] {
        for (dir, root) in [("app/docs", "app"), ("app/tests", "app"), ("script/sub", "script")] {
            let routes = project.get_routes(&format!("{dir}/a.py --server {server}"));
            assert_eq!(routes, [format!("{server}:{root}")], "{dir}");
        }
    }
    project.lspctl("check app").assert_clean();
    project.lspctl("references app/kit.py:total").assert_exit(0).assert_contains("test_kit.py:3");
}

#[test]
fn root_search_stops_at_repository_boundary() {
    let project = Project::with(&[
        ("../pyproject.toml", ""),
        ("inner/.git/HEAD", ""),
        ("go.work", ""),
        ("inner/sub/run.sh", ""),
    ])
    .committed();
    assert_eq!(project.get_routes("a.py"), ["pyright:"]);
    assert_eq!(project.get_routes("inner/sub/a.go"), ["gopls:inner"]);
    assert_eq!(project.get_routes("inner/sub/run.sh --root inner/sub"), ["bash:inner/sub"]);
}

#[test]
fn deno_project_excludes_typescript_server() {
    let project = Project::with(&[
        ("api/deno.jsonc", "{}"),
        ("api/a.ts", "Deno.cwd();\n"),
        ("api/web/package.json", "{}"),
    ]);
    assert_eq!(project.get_routes("api/a.ts"), ["deno:api"]);
    assert_eq!(project.get_routes("api/web/a.ts"), ["typescript:api/web"]);
    assert_eq!(project.get_routes("a.ts"), ["typescript:"]);
    project.lspctl("check api/a.ts").assert_exit(3).assert_contains("lspctl install deno");
    project.lspctl("hover api/a.ts:1:1").assert_exit(3);
    assert_eq!(project.get_server_pids(), serde_json::json!({}));
}

#[test]
fn language_detection_uses_file_name_and_ignores_case() {
    let project = Project::with(&[("LOUD.TS", BROKEN_TYPESCRIPT.1)]);
    for (file, language) in [
        ("LOUD.TS", "typescript"),
        ("types.d.mts", "typescript"),
        ("Dockerfile", "dockerfile"),
        ("web.Dockerfile", "dockerfile"),
        ("Gemfile", "ruby"),
        ("tsconfig.json", "jsonc"),
        ("package.json", "json"),
        ("App.vue", "vue"),
    ] {
        assert_eq!(
            project.lspctl(&format!("which {file} --json")).json()["language"],
            language,
            "{file}"
        );
    }
    project.lspctl("which notes.xyz").assert_exit(1).assert_contains("language: unknown");
    project.lspctl("check LOUD.TS").assert_error_at("LOUD.TS:1:14");
}

#[test]
fn linter_runs_only_where_configured() {
    let project = Project::with(&[BROKEN_PYTHON]);
    assert_eq!(project.get_routes("app.py"), ["pyright:"]);
    project.write("pyproject.toml", "[tool.ruff]\n");
    assert_eq!(project.get_routes("app.py"), ["pyright:", "ruff:"]);
    assert_eq!(project.get_routes("app.py --server ty"), ["ty:"]);
    project
        .lspctl("which app.py --server pyrigth")
        .assert_exit(2)
        .assert_contains("the nearest is `pyright`");
}

#[test]
fn monorepo_starts_only_queried_server() {
    let project = Project::with(&[]).with_programs(&["ty", "tsgo"]);
    for package in 0..200 {
        project.write(format!("p{package}/pyproject.toml"), "");
        project.write(format!("p{package}/app.py"), BROKEN_PYTHON.1);
        project.write(format!("p{package}/app.ts"), "");
    }
    project.lspctl("check p7/app.py").assert_error_at("p7/app.py:1:7");
    assert_eq!(project.get_single_server()["root"], serde_json::json!(project.path("p7")));
}

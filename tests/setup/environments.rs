//! Selection of the server executable and the interpreter.

use crate::support::*;
use lspd_test_kit::{Project, get_servers_dir};
use std::{fs, os::unix::fs::symlink};

const APP: (&str, &str) = ("app.py", "from fruit import kind\n\nname: str = kind\n");
const COMPATIBLE_MODULE: &str = "kind: str = 'pear'\n";
const INCOMPATIBLE_MODULE: &str = "kind: int = 1\n";

#[test]
fn project_venv_takes_precedence_over_caller_venv() {
    for server in ["pyright", "ty"] {
        let mut project = Project::with(&[APP]);
        project.create_venv(".venv", "fruit", COMPATIBLE_MODULE);
        project.create_venv("../other", "fruit", INCOMPATIBLE_MODULE);
        project.env.insert("VIRTUAL_ENV".into(), project.path("../other").display().to_string());
        let check = format!("check app.py --server {server}");
        project.lspctl(&check).assert_clean();
        project.trusted().lspctl(&check).assert_clean();
    }
}

#[test]
fn each_caller_uses_its_own_venv() {
    let project = Project::with(&[APP]);
    project.create_venv("../first", "fruit", COMPATIBLE_MODULE);
    project.create_venv("../second", "fruit", INCOMPATIBLE_MODULE);
    let check = |venv: &str| {
        project.try_run_shell(&format!("VIRTUAL_ENV={:?} lspctl check app.py", project.path(venv)))
    };

    check("../first").assert_clean();
    check("../second").assert_error_at("app.py:3:");
    check("../first").assert_clean();
    assert_eq!(project.get_status()["servers"].as_array().unwrap().len(), 2);
}

#[test]
fn poetry_environment_is_found_by_project_path() {
    let project = Project::with(&[APP, ("pyproject.toml", "[tool.poetry]\nname = 'app'\n")])
        .with_programs(&["ty"]);
    let script = "import base64, hashlib, os; print(base64.urlsafe_b64encode(hashlib.sha256(os.getcwd().encode()).digest()).decode()[:8])";
    let hash = project.run_shell(&format!("python3 -c '{script}'"));
    let build_venv_path =
        |hash: &str| format!("../home/.cache/pypoetry/virtualenvs/app-{hash}-py3.11");
    project.create_venv(&build_venv_path("AAAAAAAA"), "fruit", COMPATIBLE_MODULE);
    project.create_venv(&build_venv_path(hash.trim()), "fruit", INCOMPATIBLE_MODULE);
    project.lspctl("check app.py").assert_error_at("app.py:3:");
}

#[test]
fn conda_environment_is_found_by_name() {
    let project = Project::with(&[APP, ("environment.yml", "name: orchard  # Ours.\r\n")])
        .with_programs(&["ty"]);
    project.create_venv("../envs/base", "fruit", COMPATIBLE_MODULE);
    project.create_venv("../envs/orchard", "fruit", INCOMPATIBLE_MODULE);
    let environment_paths =
        ["../envs/base", "../envs/orchard"].map(|dir| project.path(dir).display().to_string());
    project.write("../home/.conda/environments.txt", environment_paths.join("\n"));
    project.lspctl("check app.py").assert_error_at("app.py:3:");
}

#[test]
fn version_manager_directories_are_searched_without_path() {
    let mut project = Project::with(&[BROKEN_PYTHON]);
    project.env.insert("PATH".into(), "/nonexistent".into());
    for bin_dir in [
        ".local/bin",
        ".cargo/bin",
        ".pyenv/shims",
        ".local/share/mise/shims",
        ".nvm/versions/node/v20.1.0/bin",
    ] {
        let dir = project.home_dir().join(bin_dir);
        fs::create_dir_all(&dir).unwrap();
        symlink(get_servers_dir().join("bin/ty"), dir.join("ty")).unwrap();
        project.lspctl("which app.py").assert_contains(&format!("runs ~/{bin_dir}/ty"));
        project.lspctl("check app.py").assert_error_at("app.py:1:7");
        fs::remove_file(dir.join("ty")).unwrap();
    }
}

#[test]
fn executable_lookup_prefers_trusted_project_then_path_then_managed() {
    let project =
        Project::with(&[BROKEN_PYTHON]).with_programs(&[]).with_path_prefix("../bin").trusted();
    for program in
        ["../home/.local/share/lspd/servers/ty/current/bin/ty", "../bin/ty", ".venv/bin/ty"]
    {
        project
            .write_script(program, &format!("export AT={program}\n{}", build_echo_server_script()));
        assert_eq!(project.get_server_inputs("app.py")["env"]["AT"], program);
    }
}

#[test]
fn trusted_project_uses_its_own_typescript() {
    let project =
        Project::with(&[BROKEN_TYPESCRIPT, ("package.json", "{}"), ("node_modules/.bin/keep", "")]);
    let project = project.with_programs(&["typescript-language-server"]);
    let package = get_servers_dir().join("typescript7/node_modules");
    project.run_shell(&format!("cp -r {package:?}/typescript {package:?}/@typescript node_modules && ln -s ../typescript/bin/tsc node_modules/.bin"));
    assert_eq!(project.get_routes("app.ts"), ["typescript:"]);

    let project = project.trusted();
    project.lspctl("check app.ts").assert_error_at("app.ts:1:14").assert_contains("[tsgo 2322]");
    project.lspctl("which app.ts").assert_contains("runs $ROOT/node_modules/");
}

#[test]
fn callers_with_one_interpreter_share_a_server_despite_pyenv_version() {
    let project = Project::with(&[BROKEN_PYTHON]);
    project.lspctl("check app.py").assert_error_at("app.py:1:7");
    project.try_run_shell("PYENV_VERSION=3.12 lspctl check app.py").assert_error_at("app.py:1:7");
    assert_eq!(project.get_single_server()["id"], "pyright");
}

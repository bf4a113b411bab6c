//! The project's config selects the Python checker.

use lspd_test_kit::Project;

/// mypy reports only line 1, because it skips the bodies of untyped functions. pyright reports only
/// line 2.
const APP: (&str, &str) = ("app.py", "x = []\ndef f(): return 1 + ''\nf()\n");

fn create_project(pyproject: &str, programs: &[&str]) -> Project {
    Project::with(&[APP, ("pyproject.toml", pyproject)]).with_programs(programs)
}

fn list_checkers(project: &Project) -> Vec<String> {
    let answer = project.lspctl("check --json").json();
    let servers = answer["servers"].as_array().unwrap().iter();
    let mut ids: Vec<_> = servers.map(|server| server["id"].as_str().unwrap().to_owned()).collect();
    assert_eq!(answer["state"], "fresh", "{answer:#}");
    ids.sort();
    ids
}

#[test]
fn configured_checkers_replace_the_default() {
    let project = create_project("", &["pyright-langserver", "ty", "pyrefly", "dmypy"]).trusted();
    for (file, config, expected) in [
        ("pyproject.toml", "[tool.typos]\n[tool.mypyc]\n", &["pyright"][..]),
        ("pyproject.toml", "[tool.ty.rules]\n", &["ty"]),
        ("ty.toml", "", &["ty"]),
        ("pyrefly.toml", "", &["pyrefly"]),
        ("pyproject.toml", "[tool.mypy]\n", &["mypy"]),
        ("setup.cfg", "[mypy]\n", &["mypy"]),
        ("pyproject.toml", "[tool.mypy]\n[tool.pyright]\n", &["mypy", "pyright"]),
    ] {
        project.write(file, config);
        assert_eq!(list_checkers(&project), expected, "{file}: {config}");
        project.run_shell(&format!("rm {file}"));
    }
}

#[test]
fn mypy_checks_and_a_language_server_navigates() {
    let project = create_project("[tool.mypy]", &["pyright-langserver", "dmypy"]).trusted();
    project.lspctl("check app.py").assert_error_at("app.py:1:1").assert_not_contains("pyright");
    project.lspctl("definition app.py:3:1").assert_exit(0).assert_contains("app.py:2:5");
    project.lspctl("check --server pyright").assert_error_at("app.py:2:");
}

#[test]
fn configured_checker_that_cannot_run_makes_a_check_partial() {
    for (id, program) in [("mypy", "dmypy"), ("pyrefly", "pyrefly")] {
        let untrusted = create_project(&format!("[tool.{id}]"), &["pyright-langserver", program]);
        let missing = create_project(&format!("[tool.{id}]"), &["pyright-langserver"]).trusted();
        for (project, fix) in
            [(untrusted, "lspctl trust".into()), (missing, format!("lspctl install {id}"))]
        {
            project.write("app.py", "def f(): ...\nf()\n");
            for command in ["check", "check app.py"] {
                project
                    .lspctl(command)
                    .assert_exit(3)
                    .assert_contains(&format!("the project is configured for `{id}`, but"))
                    .assert_contains(&fix);
            }
            project.lspctl("definition app.py:2:1").assert_exit(0);
            project.write(APP.0, APP.1);
            project.lspctl("check").assert_exit(1).assert_contains("[pyright ");

            project.write_config(&format!("[servers.{id}]\ndisabled = true"));
            project.lspctl("check").assert_error_at("app.py:2:");
        }
    }
}

#[test]
fn checker_that_cannot_run_is_noted_where_another_runs() {
    let project = create_project("[tool.mypy]\n[tool.pyright]", &["pyright-langserver", "dmypy"]);
    project.write("app.py", "def f(): ...\nf()\n");
    project
        .lspctl("check")
        .assert_exit(0)
        .assert_contains("the project is configured for `mypy`, but");
}

#[test]
fn user_server_with_the_id_mypy_is_a_language_server() {
    let project = Project::with(&[("a.fake", "")]).with_programs(&[]);
    project.write_config(&Project::build_scripted_config("mypy", ""));
    project.lspctl("check a.fake").assert_clean();
}

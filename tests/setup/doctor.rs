//! `doctor` reports each problem with the command that fixes it.

use crate::support::*;
use lspd_test_kit::{Project, get_servers_dir, wait_until};

#[test]
fn doctor_passes_on_healthy_project() {
    let project = Project::with(&[BROKEN_PYTHON, ("data.json", "{}")]).with_programs(&["ty"]);
    project.lspctl("doctor").assert_exit(0).assert_contains("python: 1 file in $ROOT: ty is ready");
}

#[test]
fn doctor_stops_only_the_servers_that_it_started() {
    let project = Project::with(&[BROKEN_PYTHON, ("ruff.toml", "")]).with_programs(&["ty", "ruff"]);
    project.lspctl("doctor").assert_exit(0).assert_contains("ruff is ready");
    assert_eq!(project.get_status()["servers"], serde_json::json!([]));

    project.lspctl("check app.py --server ty").assert_error_at("app.py:1:7");
    let pid = project.get_server_pid();
    project.lspctl("doctor").assert_exit(0).assert_contains("ruff is ready");
    assert_eq!(project.get_server_pid(), pid);
}

#[test]
fn doctor_keeps_a_server_that_another_client_used_meanwhile() {
    for (second_method, expected_count) in [("check", 1), ("doctor", 0)] {
        let project = Project::with(&[BROKEN_PYTHON]).with_programs(&[]).with_path_prefix("../bin");
        let (ty, gate) = (get_servers_dir().join("bin/ty"), project.path("../gate"));
        let script = format!("until [ -e {gate:?} ]; do /bin/sleep 0.05; done; exec {ty:?} \"$@\"");
        project.write_script("../bin/ty", &script);
        let mut clients = [project.connect(), project.connect()];
        for (index, method) in ["doctor", second_method].into_iter().enumerate() {
            let line = clients[index].build_request(method, serde_json::json!({}));
            clients[index].send_line(&line);
            wait_until("the request to lease the server", || {
                project.get_status()["servers"][0]["requests"] == index + 1
            });
        }
        project.write(gate, "");
        clients.iter_mut().for_each(|client| assert!(client.receive()["result"].is_object()));
        assert_eq!(project.get_status()["servers"].as_array().unwrap().len(), expected_count);
    }
}

#[test]
fn doctor_reports_fix_for_each_problem() {
    let project = Project::with(&[
        BROKEN_PYTHON,
        ("pyproject.toml", "[project]\ndependencies = ['fruit']\n[tool.ruff]\n"),
        ("uv.lock", ""),
        ("main.go", ""),
        ("main.c", ""),
        ("lib.rs", ""),
        ("compose.yaml", ""),
    ])
    .with_programs(&["rust-analyzer"])
    .with_echo_server("ty");
    project.write_script("../bin/clangd", "echo 'libclang.so is missing' >&2; exit 1");
    insta::assert_snapshot!(project.lspctl("doctor"), @r"
    c: 1 file in $ROOT: clangd is broken
      $SCRATCH/bin/clangd does not work: language server `clangd` exited at start (exit status: 1); its stderr ends:
      libclang.so is missing
      fix: apt install clangd
    go: 1 file in $ROOT: gopls is missing
      language server `gopls` not found on PATH
      fix: go install golang.org/x/tools/gopls@v0.20.0
    python: 1 file in $ROOT: ruff is missing
      language server `ruff` not found on PATH
      fix: lspctl install ruff
    rust: 1 file in $ROOT: rust is untrusted
      language server `rust` runs the project's code
      fix: lspctl trust $ROOT
    python: 1 file in $ROOT: ty is ready ($SCRATCH/bin/ty)
      the project has no Python environment
      fix: cd $ROOT && uv sync
    yaml: 1 file in $ROOT: yaml-ls is optional
      language server `yaml-language-server` not found on PATH
      fix: lspctl install yaml-ls
    [exit 1]
    ");
}

#[test]
fn failing_executable_falls_back_to_next_on_path() {
    let project =
        Project::with(&[BROKEN_PYTHON]).with_programs(&["ty"]).with_path_prefix("../shims");
    project.write_script("../shims/ty", "echo 'no version is set' >&2; exit 1");

    project.lspctl("check").assert_error_at("app.py:1:7");
    let report = project.lspctl("doctor");
    report
        .assert_contains("ty is ready")
        .assert_contains("$SCRATCH/shims/ty is skipped")
        .assert_contains("no version is set");
}

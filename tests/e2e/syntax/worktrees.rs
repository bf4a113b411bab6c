//! Answers from syntax in a linked worktree, whose servers run in a shared checkout.

use lspd_test_kit::samples::PYRIGHT;

const WORKTREE: &str = "../linked";

#[test]
fn worktree_uses_its_own_files_and_the_shared_server() {
    let project = PYRIGHT.create_project().committed();
    project.add_worktree(WORKTREE);
    let run = |arguments: &str| project.lspctl_in(WORKTREE, arguments);
    project.replace("../linked/shapes.py", "return shape.size()", "return 7");
    run("show area").assert_exit(0).assert_contains("return 7");
    run("outline .").assert_exit(0).assert_contains("def area(");
    run("impact").assert_exit(0).assert_contains("\napp.py  [uses, distance 1]");
    assert_eq!(project.get_status()["servers"], serde_json::json!([]));

    run("show app.py:6:area").assert_exit(0).assert_contains("return 7");
    run("context area").assert_exit(0).assert_contains("\napp.py:4:5: function report");
    assert_eq!(
        project.get_single_server()["checkouts"][0],
        project.path(WORKTREE).to_str().unwrap()
    );
    run("delete area").assert_exit(2).assert_contains(" app.py:6:12");
    project
        .try_run_shell("cd ../linked && echo 'def area(): ...' | lspctl replace area --write")
        .assert_error_at("app.py:6");
    assert!(project.read("../linked/shapes.py").ends_with("def area(): ...\n"));
    assert_eq!(project.read("shapes.py"), PYRIGHT.file_text("shapes.py"));
}

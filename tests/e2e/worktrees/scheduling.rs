//! Busy worktrees neither starve nor start servers without bound.

use super::{WORKTREES, add_worktrees, list_servers, run_in};
use lspd_test_kit::{samples::TY, wait_until};
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn simultaneous_first_requests_start_few_servers() {
    let project = TY.create_project().committed();
    project.write_config("memory_budget = '1MiB'");
    let mut client = project.connect();
    for index in 0..12 {
        project.add_worktree(&format!("../tree{index}"));
        project.write(format!("../tree{index}/added{index}.py"), "value: int = ''\n");
    }
    let ids = Vec::from_iter((0..12).map(|index| {
        client.send(
            "check",
            json!({ "cwd": project.path(format!("../tree{index}")), "timeout": 600 }),
        )
    }));
    for response in (0..12).map(|_| client.receive()) {
        let index = ids.iter().position(|id| response["id"] == *id).unwrap();
        let expected = project.path(format!("../tree{index}/added{index}.py"));
        assert_eq!(response["result"]["total"], 1, "{response}");
        assert_eq!(response["result"]["items"][0]["path"], expected.to_str().unwrap());
    }
    project.get_single_server();
}

#[test]
fn slow_request_gives_another_worktree_a_second_shared_checkout() {
    let project = TY.create_project();
    project.write(".prettierrc", "{}");
    project.write("notes.md", "text\n");
    let (project, [slow, other]) = (add_worktrees(project), WORKTREES);
    project.write_script("node_modules/.bin/prettier", "touch ~/started; cat ~/resume; cat");
    project.run_shell("mkfifo ~/resume");
    run_in(&project, slow, "check").assert_clean();
    let mut client = project.connect();
    client.send(
        "format",
        json!({ "cwd": project.path(slow), "files": ["notes.md"], "timeout": 600 }),
    );
    wait_until("the formatter to start", || project.home_dir().join("started").exists());

    run_in(&project, other, "check --timeout 600").assert_clean();
    let checkouts =
        BTreeSet::from_iter(list_servers(&project).iter().map(|it| it["checkouts"].to_string()));
    assert_eq!(checkouts, WORKTREES.map(|it| json!([project.path(it)]).to_string()).into());
    project.run_shell(": > ~/resume");
    assert_eq!(client.receive()["result"]["state"], "fresh");
}

#[test]
fn worktree_with_another_project_file_does_not_restart_the_shared_server() {
    let project = add_worktrees(TY.create_project());
    project.replace(&format!("{}/pyproject.toml", WORKTREES[0]), "sample", "renamed");
    let run_round = || {
        WORKTREES
            .iter()
            .for_each(|worktree| _ = run_in(&project, worktree, "check").assert_clean());
        BTreeSet::from_iter(list_servers(&project).iter().map(|server| server["pid"].as_u64()))
    };
    let pids = run_round();
    assert_eq!((pids.len(), run_round()), (2, pids));
}

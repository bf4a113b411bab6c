//! Which session or subagent is given an error.

use crate::hooks::{
    create_scripted_project, parse_error_locations, run_hook, run_hook_after_check,
};
use lspd_test_kit::Project;
use serde_json::{Value, json};

const NO_ERRORS: [&str; 0] = [];

fn start_sessions(project: &Project, sessions: &[&str]) {
    for session in sessions {
        run_hook(project, "SessionStart", json!({ "session_id": session }));
    }
}

/// Writes `path` as the edit tool of the agent that `fields` name, and returns the hook's text.
pub fn edit_file(project: &Project, mut fields: Value, path: &str, text: &str) -> String {
    project.write(path, text);
    (fields["tool_name"], fields["tool_input"]) =
        ("Write".into(), json!({ "file_path": project.path(path) }));
    run_hook_after_check(project, fields)
}

fn run_command_hook(project: &Project, session: &str) -> String {
    run_hook_after_check(project, json!({ "session_id": session, "tool_name": "Bash" }))
}

fn list_open_errors(project: &Project, fields: Value) -> Vec<String> {
    let event = if fields["agent_id"].is_null() { "Stop" } else { "SubagentStop" };
    parse_error_locations(&run_hook(project, event, fields))
        .into_iter()
        .map(str::to_owned)
        .collect()
}

fn run_git(project: &Project, script: &str) {
    project.run_shell(&format!(
        "git config user.name test && git config user.email test@example.com && \
         commit() {{ echo \"$2\" >\"$1\" && git add --all && git commit --quiet -m \"$1\"; }} && {script}"
    ));
}

/// The branch `upstream` has an error in `theirs.fake`, and the current branch `topic` one in
/// `older.fake`. Both start at `main`.
fn create_project_with_branches() -> Project {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    run_git(
        &project,
        "git checkout -qb upstream && commit theirs.fake bad && git checkout -qb topic main && commit older.fake bad",
    );
    project
}

#[test]
fn errors_that_git_brings_are_not_reported_and_uncommitted_ones_are() {
    for script in [
        "git checkout -q upstream",
        "git pull -q --no-rebase --no-edit . upstream",
        "git merge -q --no-commit upstream",
        "git merge -q --squash upstream",
        "git rebase -q upstream",
        "git reset -q --hard upstream",
    ] {
        let project = create_project_with_branches();
        start_sessions(&project, &["one"]);
        project.write("mine.fake", "bad\n");
        run_git(&project, script);
        assert_eq!(
            parse_error_locations(&run_command_hook(&project, "one")),
            ["mine.fake:1:1"],
            "{script}"
        );
        assert_eq!(list_open_errors(&project, json!({})), ["mine.fake:1:1"], "{script}");
    }
}

#[test]
fn own_commits_hide_no_error_when_head_moves() {
    for script in [
        "commit mine.fake bad && git merge -q --no-edit upstream",
        "commit mine.fake bad && git pull -q --rebase . upstream",
        "git merge -q --no-edit upstream && commit mine.fake bad",
        "git checkout -q upstream && commit mine.fake bad",
        "GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi upstream && echo bad >mine.fake && git add --all && GIT_EDITOR=true git rebase --continue",
        "echo bad >mine.fake && git add --all && git commit -q --amend --no-edit",
        "git checkout -qb side && commit mine.fake bad && git checkout -q topic && git merge -q side",
    ] {
        let project = create_project_with_branches();
        start_sessions(&project, &["one"]);
        run_git(&project, script);
        assert_eq!(
            parse_error_locations(&run_command_hook(&project, "one")),
            ["mine.fake:1:1"],
            "{script}"
        );
    }
}

#[test]
fn pushed_error_stays_open_after_pull_and_restart() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one"]);
    run_git(&project, "commit mine.fake bad");
    assert_eq!(parse_error_locations(&run_command_hook(&project, "one")), ["mine.fake:1:1"]);

    project.lspctl("stop").assert_exit(0);
    run_git(
        &project,
        "git clone -q . ../other && cd ../other && git config user.name other && git config user.email other@example.com && commit theirs.fake bad",
    );
    run_git(&project, "git pull -q ../other");
    assert_eq!(run_command_hook(&project, "one"), "");
    assert_eq!(list_open_errors(&project, json!({})), ["mine.fake:1:1"]);
}

#[test]
fn each_session_is_given_only_errors_of_its_edit_tool() {
    let project = lspd_test_kit::samples::PYRIGHT.create_project().committed();
    start_sessions(&project, &["one", "two"]);
    let (one, two) = (json!({ "session_id": "one" }), json!({ "session_id": "two" }));
    // The caller is in a file that the other session has edited.
    assert_eq!(
        edit_file(&project, two.clone(), "app.py", &(project.read("app.py") + "# Fine.\n")),
        ""
    );
    let broken_library = lspd_test_kit::samples::PYRIGHT.broken_library_text();
    let text = edit_file(&project, one.clone(), "shapes.py", &broken_library);
    assert_eq!(parse_error_locations(&text), ["app.py:6:12"]);
    assert!(!text.contains("another agent"), "{text}");
    let text = edit_file(&project, two.clone(), "new.py", "undefined\n");
    assert_eq!(parse_error_locations(&text), ["new.py:1:1"]);

    assert_eq!(run_command_hook(&project, "one"), "");
    assert_eq!(list_open_errors(&project, one), ["app.py:6:12"]);
    assert_eq!(list_open_errors(&project, two), ["new.py:1:1"]);
}

#[test]
fn shell_edit_is_given_to_sessions_that_ran_command() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one", "two", "editing", "idle"]);
    project.write("a.fake", "bad\n");
    assert_eq!(edit_file(&project, json!({ "session_id": "editing" }), "b.fake", "fine\n"), "");
    for session in ["one", "two"] {
        let text = run_command_hook(&project, session);
        assert_eq!(parse_error_locations(&text), ["a.fake:1:1"]);
        assert!(
            text.ends_with("lspd: another agent or the user may have caused a.fake:1"),
            "{text}"
        );
    }
    for session in ["editing", "idle"] {
        assert_eq!(list_open_errors(&project, json!({ "session_id": session })), NO_ERRORS);
    }
}

#[test]
fn shell_edit_after_other_sessions_tool_edit_is_reported() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one", "two"]);
    assert_eq!(edit_file(&project, json!({}), "a.fake", "still fine\n"), "");
    project.write("a.fake", "bad\n");
    assert_eq!(parse_error_locations(&run_command_hook(&project, "two")), ["a.fake:1:1"]);
}

#[test]
fn error_that_other_session_once_had_is_reported_when_it_recurs() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one", "two"]);
    let two = json!({ "session_id": "two" });
    edit_file(&project, json!({}), "a.fake", "bad\n");
    assert_eq!(edit_file(&project, two.clone(), "a.fake", "fine\n"), "");
    assert_eq!(parse_error_locations(&edit_file(&project, two, "a.fake", "bad\n")), ["a.fake:1:1"]);
}

#[test]
fn uncommitted_error_older_than_session_is_labelled_and_does_not_stop_it() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.write("a.fake", "bad\n");
    start_sessions(&project, &["one"]);
    let mut text = String::new();
    lspd_test_kit::wait_until("the first check's errors", || {
        text = run_command_hook(&project, "one");
        !text.is_empty()
    });
    assert!(
        text.ends_with("older than this session, and not committed, caused a.fake:1"),
        "{text}"
    );
    assert_eq!(list_open_errors(&project, json!({})), NO_ERRORS);
}

#[test]
fn subagents_in_worktrees_are_given_only_their_own_errors() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.run_shell("git worktree add -q ../left && git worktree add -q .claude/worktrees/right");
    start_sessions(&project, &["one"]);
    let agents = [("../left", "left"), (".claude/worktrees/right", "right"), (".", "parent")].map(
        |(directory, name)| {
            let agent_id = Some(name).filter(|name| *name != "parent");
            (directory, name, json!({ "cwd": project.path(directory), "agent_id": agent_id }))
        },
    );
    for (directory, name, fields) in &agents {
        run_hook(&project, "SubagentStart", fields.clone());
        run_git(
            &project,
            &format!(
                "cd {directory} && echo bad >{name}.fake && git add *.fake && git commit -qm {name}"
            ),
        );
        let text = run_hook_after_check(&project, fields.clone());
        assert_eq!(parse_error_locations(&text), [format!("{name}.fake:1:1")]);
    }
    for (_, name, fields) in agents {
        assert_eq!(list_open_errors(&project, fields), [format!("{name}.fake:1:1")]);
    }
}

#[test]
fn subagent_in_same_checkout_is_not_given_errors_of_others() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one"]);
    let (writer, reader) = (json!({ "agent_id": "writer" }), json!({ "agent_id": "reader" }));
    project.write("shell.fake", "bad\n");
    run_command_hook(&project, "one");
    assert_eq!(list_open_errors(&project, reader.clone()), NO_ERRORS);

    project.write("shell.fake", "fine\n");
    run_command_hook(&project, "one");
    assert_eq!(
        parse_error_locations(&edit_file(&project, writer.clone(), "a.fake", "bad\n")),
        ["a.fake:1:1"]
    );
    assert_eq!(run_hook_after_check(&project, reader.clone()), "");
    assert_eq!(list_open_errors(&project, reader), NO_ERRORS);
    assert_eq!(list_open_errors(&project, writer), ["a.fake:1:1"]);
    assert_eq!(list_open_errors(&project, json!({})), ["a.fake:1:1"]);
}

#[test]
fn change_that_is_older_than_command_is_not_due_to_it() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one", "two"]);
    project.write("a.fake", "bad\n");
    // A negative duration stands for a command that starts after the write.
    let request = json!({ "session": "one", "command_seconds": -3600, "timeout": 600 });
    assert_eq!(project.connect().call("news", request)["open"], 0);
    assert_eq!(parse_error_locations(&run_command_hook(&project, "two")), ["a.fake:1:1"]);
    assert_eq!(list_open_errors(&project, json!({})), NO_ERRORS);
}

#[test]
fn commit_in_a_new_worktree_stays_open_after_its_merge() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    start_sessions(&project, &["one"]);
    run_git(&project, "git worktree add -qb side ../side && cd ../side && commit mine.fake bad");
    let in_worktree =
        json!({ "session_id": "one", "tool_name": "Bash", "cwd": project.path("../side") });
    assert_eq!(
        parse_error_locations(&run_hook_after_check(&project, in_worktree)),
        ["mine.fake:1:1"]
    );
    run_git(&project, "git merge -q side && git worktree remove ../side");
    assert_eq!(parse_error_locations(&run_command_hook(&project, "one")), ["mine.fake:1:1"]);
}

#[test]
fn older_error_is_not_the_sessions_after_a_stash() {
    let project = create_scripted_project(&[("a.fake", "fine\n")]);
    project.write("a.fake", "bad\n");
    start_sessions(&project, &["one"]);
    let is_reported = || run_command_hook(&project, "one").contains("older than this session");
    lspd_test_kit::wait_until("the older error", is_reported);
    for script in ["git stash -q", "git stash pop -q"] {
        run_git(&project, script);
        run_command_hook(&project, "one");
    }
    assert_eq!(list_open_errors(&project, json!({})), NO_ERRORS);
}

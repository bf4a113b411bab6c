//! `check --format`, the documented workflow and the pre-commit hook.

use crate::{get_client_path, hooks::create_scripted_project};
use insta::assert_snapshot;
use lspd_test_kit::{Output, Project, get_repo_path};
use serde_json::{Value, json};

const SARIF_SCHEMA: &str =
    "sarif/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json";

fn create_project_with_special_characters() -> Project {
    let project = create_scripted_project(&[("old.fake", "bad\n"), ("sub/a.fake", "fine\n")]);
    project.write("sub/a,b: 5% #é\n.fake", "é bad say 100%0A\\r\\n::error::x\\x1b[0m \"{0}\"\n");
    project
}

fn validate_sarif(project: &Project, log: &Value) -> Output {
    project.write("../log.sarif", log.to_string());
    let mut command = project.command(get_client_path("python/bin/jsonschema"));
    project.run(
        command
            .arg("--instance")
            .arg(project.path("../log.sarif"))
            .arg(get_client_path(SARIF_SCHEMA)),
    )
}

#[test]
fn github_annotations_are_escaped_and_relative_to_checkout() {
    let project = create_project_with_special_characters();
    assert_snapshot!(project.try_run_shell("cd sub && lspctl check --new --format github"));
    assert_snapshot!(
        "incomplete_annotations",
        project.lspctl("check --format github --max-files 1 --limit 0")
    );
    project
        .lspctl("check --format github --json")
        .assert_exit(2)
        .assert_contains("--format and --json");
}

#[test]
fn reports_have_no_default_limit() {
    let project = create_scripted_project(&[("a.fake", &"bad\n".repeat(60))]);
    assert_eq!(project.lspctl("check --format github").stdout.matches("::error ").count(), 60);
}

#[test]
fn sarif_log_matches_published_schema() {
    let project = create_project_with_special_characters();
    let mut log =
        project.try_run_shell("cd sub && lspctl check --new --format sarif").assert_exit(1).json();
    validate_sarif(&project, &log).assert_exit(0);
    let location = json!({
        "artifactLocation": { "uri": "sub/a%2Cb%3A%205%25%20%23%C3%A9%0A.fake", "uriBaseId": "%SRCROOT%" },
        "region": { "startLine": 1, "startColumn": 3, "endLine": 1, "endColumn": 6 },
    });
    let result = &log["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"], location);
    assert_eq!(result["message"]["text"], "100%0A\r\n::error::x\u{1b}[0m \"{0}\"");
    log["runs"][0]["results"][0]["level"] = "fatal".into();
    validate_sarif(&project, &log).assert_exit(1).assert_contains("'fatal' is not one of");

    project.write("a.odd", "");
    for (path, exit_code) in [("sub/a.fake", 0), ("a.odd", 3)] {
        let log =
            project.lspctl(&format!("check {path} --format sarif")).assert_exit(exit_code).json();
        validate_sarif(&project, &log).assert_exit(0);
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], exit_code == 0);
    }
}

#[test]
fn documented_workflow_reports_only_errors_of_branch() {
    let project = create_scripted_project(&[("old.fake", "bad\n")]);
    project.run_shell("git update-ref refs/remotes/origin/main HEAD");
    project.write("new.fake", "bad\n");
    project.commit();
    let page = project.read(get_repo_path("docs/ci.md"));
    let commands: Vec<_> =
        page.lines().filter_map(|line| line.trim().strip_prefix("- run: lspctl check")).collect();
    assert_eq!(commands.len(), 2);
    for arguments in commands {
        let script = format!("GITHUB_BASE_REF=main; lspctl check{arguments}; cat *.sarif");
        project.try_run_shell(&script).assert_contains("new.fake").assert_not_contains("old.fake");
    }
}

#[test]
fn pre_commit_hook_rejects_only_new_errors() {
    let project = create_scripted_project(&[("old.fake", "bad\n")]);
    project.write(
        "../hooks/.pre-commit-hooks.yaml",
        project.read(get_repo_path(".pre-commit-hooks.yaml")),
    );
    project.run_shell("cd ../hooks && git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test");
    let pre_commit = get_client_path("pre-commit/bin/pre-commit");
    let run_with_staged = |text: &str| {
        project.write("new.fake", text);
        project.try_run_shell(&format!(
            "git add . && '{}' try-repo ../hooks lspd-check",
            pre_commit.display()
        ))
    };
    run_with_staged("fine\n").assert_exit(0).assert_contains("Passed");
    run_with_staged("bad\n")
        .assert_exit(1)
        .assert_contains("new.fake:1:1: error")
        .assert_not_contains("old.fake");
}

//! `check --new`, and the overlays that it uses.

use crate::for_each_server;
use fastrand::Rng;
use insta::assert_snapshot;
use lspd_test_kit::{
    Project,
    oracle::{compare_new_errors, parse_errors, run_batch_checker},
    published::{Edit, Package, REGEX_SYNTAX, RICH, RXJS},
    samples::{PYRIGHT, RUST, Sample},
};
use serde_json::json;

const OLD_ERRORS: &str =
    "def old() -> int:\n    return 'one'\n\n\ndef older() -> int:\n    return 'one'\n";

fn create_project_with_old_errors() -> Project {
    let project = PYRIGHT.create_project();
    // The import makes it one of the files that an edit of `area` affects.
    project.write("legacy.py", format!("{OLD_ERRORS}from shapes import area\n"));
    project.committed()
}

for_each_server!(check_reports_error_in_unopened_caller_on_cold_server);

fn check_reports_error_in_unopened_caller_on_cold_server(sample: &Sample) {
    let project = sample.create_project().committed();
    project.write(sample.library, sample.broken_library_text());
    project.lspctl("check --new").assert_error_at(sample.app).assert_contains("1 new error");

    project.commit();
    project.write(sample.app, "\n\n".to_owned() + sample.file_text(sample.app));
    let output = project.lspctl("check --new");
    output.assert_contains("; 1 pre-existing diagnostic not shown");
    // rustc stops at a stage that fails, so an old error can hide a new one.
    match sample.server == RUST.server {
        true => output.assert_exit(3).assert_contains("can hide errors elsewhere"),
        false => output.assert_exit(0).assert_contains("no new errors"),
    };
    project.lspctl("check --base HEAD~1").assert_error_at(sample.app);
}

for_each_server!(deleted_file_causes_new_errors_in_importers);

fn deleted_file_causes_new_errors_in_importers(sample: &Sample) {
    let project = sample.create_project().committed();
    project.run_shell(&format!("rm {}", sample.library));
    project
        .lspctl("check --new")
        .assert_exit(1)
        .assert_not_contains("pre-existing")
        .assert_not_contains("partial");
}

#[test]
fn summary_counts_preexisting_errors() {
    let project = create_project_with_old_errors();
    project.write("shapes.py", PYRIGHT.broken_library_text());
    assert_snapshot!(project.lspctl("check --new"), @r#"
    app.py:6:12: error: Argument missing for parameter "unit" [pyright reportCallIssue]
        return area(square)
    1 new error; 2 pre-existing diagnostics not shown
    [exit 1]
    "#);
}

#[test]
fn only_added_duplicate_error_is_new() {
    let project = create_project_with_old_errors();
    project.replace(
        "legacy.py",
        "def older",
        "def newer() -> int:\n    x = 1\n    return 'one'\n\n\ndef older",
    );
    project.lspctl("check --new").assert_contains("1 new error; 2 pre-existing");
}

#[test]
fn errors_in_renamed_file_are_not_new() {
    let project = create_project_with_old_errors();
    project.run_shell("mkdir attic && mv legacy.py attic/relic.py");
    project.lspctl("check --new").assert_exit(0).assert_contains("2 pre-existing diagnostics");
}

#[test]
fn shadowing_module_causes_new_errors_in_importers() {
    let project = Project::with(&[
        ("app.py", "import rows\nrows.read()\n"),
        ("rows.py", "def read(): ...\n"),
    ])
    .committed();
    project.write("rows/__init__.py", "");
    project.lspctl("check --new").assert_error_at("app.py:2").assert_not_contains("pre-existing");
}

#[test]
fn stricter_config_causes_new_errors() {
    let project = create_project_with_old_errors();
    project.write("loose.py", "def f(a): ...\n");
    project.commit();
    project.write("pyrightconfig.json", r#"{ "reportMissingParameterType": "error" }"#);
    project
        .lspctl("check --new")
        .assert_error_at("loose.py:1")
        .assert_contains("1 new error; 2 pre-existing");
}

#[test]
fn check_from_subdirectory_covers_whole_project() {
    let project = create_project_with_old_errors();
    project.write("shapes.py", PYRIGHT.broken_library_text());
    project
        .try_run_shell("mkdir docs && cd docs && lspctl check --new")
        .assert_error_at("../app.py:6");
}

#[test]
fn baseline_resolves_workspace_symlink_to_base_commit() {
    let project = crate::monorepos::create_npm_workspace().committed();
    project.run_shell(
        "rm packages/core/src/greet.ts && echo 'export {};' > packages/core/src/index.ts",
    );
    project
        .lspctl("check --new")
        .assert_error_at("packages/web/src/main.ts:1")
        .assert_not_contains("pre-existing");
}

#[test]
fn all_errors_are_new_without_commit() {
    let project = Project::with(&[("legacy.py", OLD_ERRORS)]);
    project
        .lspctl("check --new")
        .assert_contains("2 new errors")
        .assert_contains("not a git repository");
    project.run_shell("git init --quiet");
    project.lspctl("check --new").assert_contains("2 new errors").assert_contains("no commit yet");
    project.commit();
    project
        .lspctl("check --base nowhere")
        .assert_exit(2)
        .assert_contains("`nowhere` is not a commit");
    project
        .lspctl("check --base=--help")
        .assert_exit(2)
        .assert_contains("`--help` is not a commit");
}

#[test]
fn repository_git_config_executes_nothing() {
    let project =
        Project::with(&[("legacy.py", OLD_ERRORS), (".gitattributes", "* filter=planted\n")])
            .committed();
    project.write_script("../planted", "touch \"$HOME/ran\"; cat");
    for key in ["core.fsmonitor", "filter.planted.clean", "filter.planted.smudge"] {
        project.run_shell(&format!("git config {key} {}", project.path("../planted").display()));
    }
    project.write("legacy.py", "\n".to_owned() + OLD_ERRORS);
    project.write("added.py", "");
    project.lspctl("check --new").assert_exit(0).assert_contains("2 pre-existing diagnostics");
    assert!(!project.home_dir().join("ran").exists());
}

for_each_server!(stdin_text_is_checked_and_isolated_from_other_clients);

fn stdin_text_is_checked_and_isolated_from_other_clients(sample: &Sample) {
    let project = sample.create_project();
    let (app, valid_text) = (sample.app, sample.file_text(sample.app));
    let broken = valid_text.replace("area(square)", "area()").replace("area(&square)", "area()");
    let piped = project.pipe_to_lspctl(&format!("check --stdin {app}"), &broken);
    piped.assert_exit(1).assert_contains(&format!("{app}:"));
    assert_eq!(piped.stderr, "");
    assert_eq!(project.read(app), valid_text);

    let (mut stdin_client, mut other) = (project.connect(), project.connect());
    for _ in 0..5 {
        stdin_client.send("check", json!({ "stdin": app, "text": broken }));
        other.send("check", json!({ "paths": [app] }));
        other.send(
            "definition",
            json!({ "target": format!("{app}:report"), "server": sample.server }),
        );
        assert_ne!(stdin_client.receive()["result"]["errors"], 0);
        for answer in [other.receive(), other.receive()] {
            assert_eq!(answer["result"]["state"], "fresh");
            assert_eq!(answer["result"]["errors"].as_u64().unwrap_or(0), 0);
        }
    }
}

#[test]
fn stdin_text_reports_importer_errors_and_supports_new_file() {
    let project = create_project_with_old_errors();
    project
        .pipe_to_lspctl("check --new --stdin shapes.py", &PYRIGHT.broken_library_text())
        .assert_error_at("app.py:6")
        .assert_contains("2 pre-existing");
    project
        .pipe_to_lspctl("check --stdin draft.py", "from shapes import area\narea()\n")
        .assert_error_at("draft.py:2");
    project.lspctl("references area").assert_exit(0).assert_not_contains("draft.py");
    project.lspctl("check --new").assert_clean();
}

/// The first edit is checked on a cold server, and the others on a warm one.
fn assert_matches_batch_checker(package: &Package) {
    let project = package.create_project();
    let before = run_batch_checker(&project, package.server);
    let seed = std::env::var("LSPD_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    use Edit::*;
    for edit in
        [InvalidStatement, ValidStatement, InferredType, NewParameter, RenamedFunction, DeletedFile]
    {
        let file = package.apply_edit(&project, edit, &mut rng);
        let answer = project.lspctl("check --new --json --limit 100000 --timeout 600").json();
        let after = run_batch_checker(&project, package.server);
        let reported = parse_errors(&project, &answer);
        assert_eq!(answer["state"], "fresh", "{edit:?} in {file}: {}", answer["notes"]);
        compare_new_errors(&reported, &before, &after)
            .unwrap_or_else(|mismatch| panic!("{edit:?} in {file}: {mismatch}"));
        assert!(edit != InferredType || reported.iter().any(|error| error.path != file));
        project.run_shell("git checkout --quiet .");
    }
}

#[test]
fn new_errors_match_batch_checker_on_python_package() {
    assert_matches_batch_checker(&RICH);
}

#[test]
fn new_errors_match_batch_checker_on_typescript_package() {
    assert_matches_batch_checker(&RXJS);
}

#[test]
fn new_errors_match_batch_checker_on_rust_package() {
    assert_matches_batch_checker(&REGEX_SYNTAX);
}

/// Each query runs three times, so that the last can be a cache hit.
#[test]
fn cached_answer_reflects_commits_branches_worktrees_and_ignore_rules() {
    let project = create_project_with_old_errors();
    let assert_summary = |dir: &str, summary: &str| {
        (0..3).for_each(|_| {
            _ = project
                .try_run_shell(&format!("cd {dir} && lspctl check --new"))
                .assert_contains(summary)
        })
    };
    assert_summary(".", "no new errors");
    project.write("shapes.py", PYRIGHT.broken_library_text());
    assert_summary(".", "1 new error; 2 pre-existing");
    project.commit();
    assert_summary(".", "no new errors");
    project.run_shell("git pack-refs --all && git reset --quiet --soft HEAD~1");
    assert_summary(".", "1 new error; 2 pre-existing");
    project.run_shell("git branch other ORIG_HEAD && git symbolic-ref HEAD refs/heads/other");
    assert_summary(".", "no new errors");

    project.write("scratch.py", "x = missing\n");
    assert_summary(".", "1 new error; 1 file checked");
    project.write(".git/info/exclude", "scratch.py\n");
    assert_summary(".", "no new errors");
    project.write(".gitignore", "!scratch.py\n");
    assert_summary(".", "1 new error; 1 file checked");

    project.run_shell("git worktree add --quiet -b third ../worktree other");
    assert_summary("../worktree", "no new errors");
    project.run_shell("cd ../worktree && git reset --quiet --soft HEAD~1");
    assert_summary("../worktree", "1 new error; 2 pre-existing");
}

#[test]
fn impact_analysis_follows_path_aliases() {
    let base = r#"{ "compilerOptions": { "rootDirs": ["src", "gen"], "paths": { "@/*": ["./src/*"], "other": ["./src/value.ts"] } } }"#;
    let project = Project::with(&[
        (
            "tsconfig.json",
            r#"{ "extends": "./base", "compilerOptions": { "lib": ["es5"], "types": [] } }"#,
        ),
        ("base.json", base),
        ("src/value.ts", "export const value = 1;\n"),
        ("src/kept.ts", "import { value } from '@/value';\nexport const one: number = value;\n"),
        ("gen/merged.ts", "import { value } from './value';\nexport const one: number = value;\n"),
        ("src/renamed.ts", "import { value } from 'other';\nexport const one: number = value;\n"),
    ]);
    (0..8).for_each(|index| project.write(format!("src/more{index}.ts"), "export {};\n"));
    let project = project.committed();
    for _ in 0..3 {
        project.lspctl("check --new").assert_exit(0);
        project.replace("src/value.ts", "1", "'one'");
        let answer = project.lspctl("check --new");
        answer
            .assert_contains("kept.ts:2:")
            .assert_contains("renamed.ts:2:")
            .assert_contains("merged.ts:2:");
        project.replace("src/value.ts", "'one'", "1");
    }
}

#[test]
fn typescript_error_whose_wording_depends_on_check_order_is_preexisting() {
    let types = "export interface First { a: 1 }\nexport interface Second { b: 1 }\n\
                 export type Either = First | Second;\n";
    let library = "import { Second } from './types';\nexport const second: Second = { b: 1 };\n\
                   export const size: 1 = 1;\n";
    let caller = "import { Either } from './types';\nimport { size } from './library';\n\
                  export const wrong = (value: Either): number => value;\nexport const copy = size;\n";
    // An added file that the caller imports takes the base from the shadow checkout.
    for addition in ["", "export * from './added';\n"] {
        let project = Project::with(&[
            ("tsconfig.json", r#"{ "compilerOptions": { "strict": true, "types": [] } }"#),
            ("types.ts", types),
            ("library.ts", &format!("{library}{addition}")),
            ("caller.ts", caller),
        ])
        .committed();
        project.write("added.ts", "export const extra = 1;\n");
        project.replace("library.ts", "size: 1", "size: number");
        project.lspctl("check library.ts").assert_clean();
        project.lspctl("check caller.ts").assert_contains("Type 'Second'");
        project.lspctl("check --new").assert_contains("no new errors").assert_exit(0);

        project.replace("types.ts", "First | Second", "Second | number");
        project.lspctl("check --new").assert_error_at("caller.ts:3");
    }
}

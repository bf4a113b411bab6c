//! Linked git worktrees share one set of servers.

mod dependencies;
mod random_edits;
mod scheduling;

use crate::for_each_server;
use lspd_test_kit::{
    Output, Project,
    samples::{CLANGD, RUST, Sample, TY},
    wait_until,
};
use serde_json::Value;

/// One beside the main checkout, and one inside it.
const WORKTREES: [&str; 2] = ["../sibling", ".trees/nested"];

fn add_worktrees(project: Project) -> Project {
    project.write(".gitignore", ".trees\n.venv\nnode_modules\nbuild\nCargo.lock\n");
    let project = project.committed();
    WORKTREES.iter().for_each(|worktree| project.add_worktree(worktree));
    project
}

/// Runs `lspctl` in `worktree`, and asserts that its output names nothing in the cache.
#[track_caller]
fn run_in(project: &Project, worktree: &str, arguments: &str) -> Output {
    let output = project.lspctl_in(worktree, arguments);
    output.assert_not_contains(".cache/lspd/");
    output
}

#[track_caller]
fn assert_shared(project: &Project, worktree: &str, file: &str) {
    run_in(project, worktree, &format!("which {file}")).assert_contains("shares its servers");
}

fn list_servers(project: &Project) -> Vec<Value> {
    project.get_status()["servers"].as_array().unwrap().clone()
}

fn worktrees_get_their_own_answers_from_one_server(sample: &Sample) {
    let project = add_worktrees(sample.create_project());
    let ([broken, renamed], Sample { library, app, .. }) = (WORKTREES, sample);
    project.write(format!("{broken}/{library}"), sample.broken_library_text());
    for _ in 0..2 {
        run_in(&project, broken, "check").assert_error_at(app);
        run_in(&project, renamed, "check").assert_clean();
    }
    let checkouts = project.get_single_server()["checkouts"].take();
    assert_eq!(checkouts, serde_json::json!([project.path(renamed), project.path(broken)]));
    run_in(&project, broken, "check --new").assert_error_at(app);

    let name = if sample.file_text(library).contains("func Area") { "Area" } else { "area" };
    run_in(&project, renamed, &format!("rename {library}:{name} Extent --write")).assert_exit(0);
    assert!(project.read(format!("{renamed}/{app}")).contains("Extent("));
    assert_eq!(project.read(format!("{broken}/{app}")), sample.file_text(app));
    assert_eq!(project.run_shell("git status --porcelain"), "");
    let references =
        run_in(&project, renamed, &format!("references {library}:Extent --json")).json();
    let paths =
        Vec::from_iter(references["items"].as_array().unwrap().iter().map(|it| &it["path"]));
    assert!(paths.contains(&&project.path(renamed).join(app).to_str().into()), "{references}");
    run_in(&project, renamed, "check --severity error").assert_clean();
}
for_each_server!(worktrees_get_their_own_answers_from_one_server);

#[test]
fn cargo_workspace_is_checked_with_each_worktrees_members() {
    let mut project = RUST.create_project();
    project.run_shell("rm -r src");
    project.write("Cargo.toml", "[workspace]\nmembers = ['base', 'app']\nresolver = '2'\n");
    project.write("base/Cargo.toml", "[package]\nname = 'base'\nedition = '2021'\n");
    project.write("base/src/lib.rs", "pub const LIMIT: u32 = 1;\n");
    project.write(
        "app/Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nbase.path = '../base'\n",
    );
    project.write("app/src/lib.rs", "pub const COPY: u32 = base::LIMIT;\n");
    project = add_worktrees(project);
    for (broken, clean) in [(WORKTREES[0], WORKTREES[1]), (WORKTREES[1], WORKTREES[0])] {
        project.replace(&format!("{broken}/base/src/lib.rs"), "u32", "u16");
        run_in(&project, broken, "check").assert_error_at("app/src/lib.rs:1");
        run_in(&project, clean, "check").assert_clean();
        project.replace(&format!("{broken}/base/src/lib.rs"), "u16", "u32");
    }
    project.get_single_server();
}

#[test]
fn compilation_database_of_each_worktree_names_the_shared_checkout() {
    let project = CLANGD.create_project();
    project.run_shell("rm compile_flags.txt && mkdir include && mv shapes.hpp include");
    let project = add_worktrees(project);
    for worktree in WORKTREES {
        let root = project.path(worktree);
        let command = format!("c++ -I{0}/include -c {0}/app.cpp", root.display());
        let database = serde_json::json!([{ "directory": root, "file": root.join("app.cpp"), "command": command }]);
        project.write(format!("{worktree}/build/compile_commands.json"), database.to_string());
    }
    project.write(format!("{}/include/shapes.hpp", WORKTREES[0]), CLANGD.broken_library_text());
    run_in(&project, WORKTREES[0], "check app.cpp").assert_error_at("app.cpp");
    run_in(&project, WORKTREES[1], "check app.cpp").assert_clean();
    project.get_single_server();
}

#[test]
fn ignored_files_and_base_commits_belong_to_their_worktree() {
    let project = TY.create_project();
    project.write("main.py", "from build.generated import value\ntotal: int = value\n");
    let (project, [first, second]) = (add_worktrees(project), WORKTREES);
    project.write(format!("{first}/build/generated.py"), "value = 1\n");
    project.write(format!("{second}/build/generated.py"), "value = ''\n");
    for _ in 0..2 {
        run_in(&project, first, "check main.py").assert_clean();
        run_in(&project, second, "check main.py").assert_error_at("main.py:2");
        run_in(&project, second, "check --new main.py")
            .assert_exit(0)
            .assert_contains("1 pre-existing");
    }
    for worktree in WORKTREES {
        project.write(format!("{worktree}/{}", TY.library), TY.broken_library_text());
    }
    project.run_shell(&format!(
        "cd {second} && git -c user.name=test -c user.email=test@example.com commit -qam test"
    ));
    run_in(&project, first, "check --new").assert_error_at(TY.app);
    run_in(&project, second, "check --new").assert_exit(0);
    run_in(&project, second, "check --new --base main").assert_error_at(TY.app);
}

#[test]
fn move_and_piped_text_apply_to_the_callers_worktree() {
    let (project, [worktree, other]) =
        (add_worktrees(lspd_test_kit::samples::TYPESCRIPT.create_project()), WORKTREES);
    let Sample { library, app, .. } = lspd_test_kit::samples::TYPESCRIPT;
    run_in(&project, worktree, &format!("move {library} moved/figures.ts --write")).assert_exit(0);
    assert!(project.read(format!("{worktree}/{app}")).contains("moved/figures"));
    assert!(project.path(format!("{other}/{library}")).exists() && project.path(library).exists());
    project
        .try_run_shell(&format!(
            "cd {other} && echo 'export {{}}' | lspctl check --new --stdin {library}"
        ))
        .assert_error_at(app);
    run_in(&project, other, "check absent.ts").assert_exit(2);
}

#[test]
fn which_says_why_a_worktree_has_its_own_servers() {
    let cases = [
        (
            "echo 'share_worktrees = false' > ~/.config/lspd/daemon.toml",
            "`share_worktrees` is false",
        ),
        ("git init -q vendor", "vendor is a submodule or another repository"),
        (
            "mkdir ../library && echo 'extend = \"../library\"' > ruff.toml",
            "ruff.toml has a relative path",
        ),
        (
            "echo -I../include > compile_flags.txt && lspctl which app.py && mkdir ../include",
            "compile_flags.txt has a relative path",
        ),
        ("touch ../.editorconfig", ".editorconfig applies to it"),
        ("lspctl trust", "its trust differs"),
        (
            "mkdir -p node_modules/a && touch node_modules/a/b",
            "no other checkout has its installed packages",
        ),
    ];
    for (script, reason) in cases {
        let project = Project::with(TY.files).with_programs(&["ty"]).committed();
        let worktree = "../trees/first";
        project.add_worktree(worktree);
        project.write_config("");
        assert_shared(&project, worktree, TY.app);
        project.run_shell(&format!("cd {} && {script}", worktree));
        run_in(&project, worktree, "which app.py").assert_contains(reason);
        run_in(&project, worktree, "check app.py").assert_clean();
        assert_eq!(project.get_single_server()["root"], project.path(worktree).to_str().unwrap());
    }
    let project = add_worktrees(lspd_test_kit::samples::PYLSP.create_project());
    run_in(&project, WORKTREES[0], "which app.py")
        .assert_contains("`pylsp` does not serve several");
}

#[test]
fn shared_checkout_has_the_trust_of_its_worktree() {
    let project = add_worktrees(Project::with(RUST.files));
    run_in(&project, WORKTREES[0], "check").assert_exit(3).assert_contains("lspctl trust");
    project.lspctl("trust").assert_exit(0);
    run_in(&project, WORKTREES[0], "check").assert_clean();
    project.lspctl("untrust").assert_exit(0);
    assert_eq!(list_servers(&project), [] as [Value; 0]);
    run_in(&project, WORKTREES[0], "check").assert_exit(3);
}

#[test]
fn untrusted_programs_on_the_callers_path_do_not_run() {
    let mut project = Project::with(TY.files).with_programs(&["ty"]);
    project.write_script("bin/ty", &format!("touch {}", project.path("../ran").display()));
    project = add_worktrees(project);
    let directories = ["bin", ".trees/nested/bin"].map(|it| project.path(it).display().to_string());
    project
        .env
        .entry("PATH".into())
        .and_modify(|path| *path = format!("{}:{path}", directories.join(":")));
    assert_shared(&project, WORKTREES[1], TY.app);
    run_in(&project, WORKTREES[1], "check app.py").assert_clean();
    assert_shared(&project, WORKTREES[0], TY.app);
    run_in(&project, WORKTREES[0], "check app.py").assert_clean();
    assert!(!project.path("../ran").exists());
}

#[test]
fn removed_worktree_leaves_a_warm_server_and_none_of_its_text() {
    let (project, [removed, other]) = (add_worktrees(TY.create_project()), WORKTREES);
    project.write(format!("{removed}/private.py"), "unique_marker: int = 1\n");
    run_in(&project, removed, "check").assert_clean();
    let pid = project.get_server_pid();
    project.run_shell(&format!("git worktree remove --force {removed}"));
    wait_until("the text to leave the cache", || {
        project.try_run_shell("grep -rq unique_marker ~/.cache/lspd").exit_code == 1
    });
    run_in(&project, other, "check").assert_clean();
    assert_eq!(project.get_single_server()["checkouts"], serde_json::json!([project.path(other)]));
    assert_eq!(project.get_server_pid(), pid);
}

#[test]
fn answers_survive_a_restart_and_a_deleted_cache() {
    let (project, [broken, clean]) = (add_worktrees(TY.create_project()), WORKTREES);
    project.write(format!("{broken}/added.py"), "value: int = ''\n");
    for script in ["lspctl stop", "rm -r ~/.cache/lspd"] {
        run_in(&project, broken, "check").assert_error_at("added.py");
        project.run_shell(script);
        run_in(&project, clean, "check").assert_clean();
    }
}

#[test]
fn hook_reports_the_errors_of_its_own_worktree() {
    let (project, [broken, clean]) = (add_worktrees(TY.create_project()), WORKTREES);
    let mut client = project.connect();
    let mut call = |method, worktree: &str| {
        let params = serde_json::json!({ "cwd": project.path(worktree), "session": worktree, "timeout": 120 });
        client.call(method, params).to_string()
    };
    WORKTREES.iter().for_each(|worktree| _ = call("news", worktree));
    project.write(format!("{broken}/{}", TY.library), TY.broken_library_text());
    let report = call("news", broken);
    assert!(report.contains(project.path(broken).join(TY.app).to_str().unwrap()), "{report}");
    assert!(!call("news", clean).contains(TY.app));
    project.get_single_server();
}

#[test]
fn main_checkout_neither_searches_nor_edits_a_nested_worktree() {
    let project = TY.create_project().committed();
    project.add_worktree("trees/nested");
    project.run_shell("cd trees/nested && rm shapes.py pyproject.toml");
    project.lspctl("references shapes.py:area").assert_exit(0).assert_not_contains("nested");
    project.lspctl("rename shapes.py:area extent --write").assert_exit(0);
    assert!(project.read(TY.app).contains("extent("));
    assert_eq!(project.read("trees/nested/app.py"), TY.file_text(TY.app));
}

#[test]
fn repositorys_exclude_file_applies_to_a_worktree() {
    let (project, worktree) = (add_worktrees(TY.create_project()), WORKTREES[0]);
    project.write(format!("{worktree}/scratch.py"), "value: int = ''\n");
    project.write(".git/info/exclude", "scratch.py\n");
    run_in(&project, worktree, "check").assert_clean();
    project.write(".git/info/exclude", "");
    run_in(&project, worktree, "check").assert_error_at("scratch.py");
}

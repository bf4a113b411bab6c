//! Paths, positions and edits. A write makes only the requested change, in all files or none.

use crate::for_each_server;
use lspd_test_kit::{
    Project,
    oracle::run_batch_checker,
    process::{self, Signal},
    published::{RICH, RXJS},
    samples::{PYRIGHT, Sample},
};
use serde_json::{Value, json};
use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
};

/// Prints the name, mode and checksum of every file.
pub const FINGERPRINT_COMMAND: &str = "find . -name .git -prune -o -name Cargo.lock -o -type f -printf '%m ' -exec cksum {} \\; | sort";

type EncodeText = fn(&str) -> String;

for_each_server!(rename_preserves_line_endings_bom_and_mode);

fn rename_preserves_line_endings_bom_and_mode(sample: &Sample) {
    let (is_python, is_rust, is_go) =
        (sample.app.ends_with(".py"), sample.app.ends_with(".rs"), sample.app.ends_with(".go"));
    // Multi-byte characters before the name, and two usages on one line.
    let call_expression = match () {
        () if is_python => "(len('😀漢é') and area(square) + area(square))",
        () if is_rust => "{ /* 😀漢é */ area(&square) + area(&square) }",
        () => "/* 😀漢é */ area(square) + area(square)",
    };
    let app = sample
        .file_text(sample.app)
        .replace(if is_rust { "area(&square)" } else { "area(square)" }, call_expression);
    let mut encoders: Vec<EncodeText> =
        vec![|text| text.replace('\n', "\r\n"), |text| format!("\u{feff}{text}"), |text| {
            text.trim_end().to_owned()
        }];
    if !is_rust && !is_go && sample.server != "clangd" {
        encoders.push(|text| text.replace('\n', "\r"));
    }
    let project = sample.create_project();
    project.write(sample.app.replace("app", "empty"), if is_go { "package main" } else { "" });
    for encode in encoders {
        project.write(sample.app, encode(&app));
        project.write(sample.library, encode(sample.file_text(sample.library)));
        project.run_shell(&format!("chmod 751 {}", sample.app));
        project.lspctl("restart");
        let (line, text) = app.lines().enumerate().find(|(_, line)| line.contains('😀')).unwrap();
        let column = text[..text.find("area").unwrap()].chars().count() + 1;
        let usage = format!("{}:{}:{column}", sample.app, line + 1);

        project
            .lspctl(&format!("rename {}:area room --write", sample.library))
            .assert_exit(0)
            .assert_not_contains("new error");
        assert_eq!(project.read(sample.app), encode(&app.replace("area", "room")));
        assert_eq!(
            project.read(sample.library),
            encode(&sample.file_text(sample.library).replace("area", "room"))
        );
        assert_eq!(
            fs::metadata(project.path(sample.app)).unwrap().permissions().mode() & 0o777,
            0o751
        );
        project
            .lspctl(&format!("references {usage}"))
            .assert_exit(0)
            .assert_contains(&format!("{usage}: "))
            .assert_contains(sample.library);
    }
}

for_each_server!(special_characters_in_paths_work_under_symlinked_root: pyright = PYRIGHT, ty = TY, typescript = TYPESCRIPT, tsgo = TSGO, clangd = CLANGD);

fn special_characters_in_paths_work_under_symlinked_root(sample: &Sample) {
    const DIR: &str = "my [app] #1 100% é漢";
    let mut project = sample.create_project().committed();
    let real_root = project.path(format!("../{DIR}"));
    fs::rename(&project.root, &real_root).unwrap();
    std::os::unix::fs::symlink(&real_root, &project.root).unwrap();
    project.env.insert("PWD".into(), project.root.display().to_string());
    let special_path = sample.app.replace("app", DIR);
    fs::rename(project.path(sample.app), project.path(&special_path)).unwrap();

    let answer = project
        .try_run_shell(&format!("lspctl references '{special_path}:area' --json"))
        .assert_exit(0)
        .json();
    assert_eq!(answer["items"][0]["path"], project.path(&special_path).to_str().unwrap());
    project.run_shell(&format!("cd '{}' && lspctl check", real_root.display()));
    project.get_single_server();

    project.run_shell("lspctl rename area room | git apply");
    assert_eq!(project.read(&special_path), sample.file_text(sample.app).replace("area", "room"));
}

#[test]
fn non_utf8_file_name_is_reported_as_unchecked() {
    let project = PYRIGHT.create_project();
    project.write(OsStr::from_bytes(b"caf\xe9.py"), "oops\n");
    project
        .lspctl("check")
        .assert_exit(3)
        .assert_contains("caf\u{fffd}.py was not checked: its name is not UTF-8");
}

#[test]
fn non_utf8_file_is_read_but_not_rewritten() {
    let project = PYRIGHT.create_project();
    project.write("old.py", b"from shapes import area  # caf\xe9\n");
    project.lspctl("references area").assert_exit(0).assert_contains("old.py:1:20");
    project
        .lspctl("rename area room --write")
        .assert_exit(2)
        .assert_contains("old.py is not UTF-8");
    assert_eq!(project.read("app.py"), PYRIGHT.file_text("app.py"));
}

#[test]
fn preview_changes_nothing_and_applies_with_git() {
    let project = lspd_test_kit::samples::TYPESCRIPT.create_project();
    project.write(
        "src/app.ts",
        format!("\u{feff}{}", project.read("src/app.ts").trim_end().replace('\n', "\r\n")),
    );
    let project = project.committed();
    for edit in ["rename area room", "move src/shapes.ts 'src/new directory/figures.ts'"] {
        project.run_shell(&format!("lspctl {edit} --limit 1 > ../patch"));
        assert_eq!(project.run_shell("git status --porcelain"), "");
        project.run_shell("git apply ../patch");
        let applied = project.run_shell(FINGERPRINT_COMMAND);
        project.run_shell(&format!(
            "git checkout --quiet . && git clean -fdq && lspctl {edit} --write"
        ));
        assert_eq!(project.run_shell(FINGERPRINT_COMMAND), applied);
        project.lspctl("check").assert_clean();
        project.run_shell("git checkout --quiet . && git clean -fdq");
    }
}

#[test]
fn renaming_rust_module_moves_its_file() {
    let project = lspd_test_kit::samples::RUST.create_project();
    project
        .lspctl("rename src/lib.rs:2:shapes figures --write")
        .assert_exit(0)
        .assert_contains("rename to src/figures.rs");
    assert!(!project.path("src/shapes.rs").exists());
    project.lspctl("check").assert_clean();
}

#[test]
fn action_returns_edit_through_apply_edit() {
    let project = lspd_test_kit::samples::CLANGD.create_project();
    project.write("auto.cpp", "auto count = 1;\n");
    project.lspctl("actions auto.cpp:1:1").assert_contains("1. Replace with deduced type");
    project.lspctl("actions auto.cpp:1:1 --apply 1").assert_contains("+int count = 1;");
    assert_eq!(project.read("auto.cpp"), "auto count = 1;\n");
    project.lspctl("actions auto.cpp:1:1 --apply 1 --write").assert_exit(0);
    assert_eq!(project.read("auto.cpp"), "int count = 1;\n");
}

#[test]
fn write_reports_new_errors() {
    let project = PYRIGHT.create_project();
    project.write("app.py", project.read("app.py") + "old_error\n");
    let output = project.lspctl("move shapes.py figures.py --write --unresolved skip");
    output
        .assert_contains("importers are not updated")
        .assert_contains("app.py:1:6: error: Import \"shapes\"");
    output.assert_contains("wrote 1 file; 1 new error").assert_not_contains("old_error");
}

#[test]
fn write_follows_symlink_only_within_project() {
    let project = PYRIGHT.create_project();
    project.run_shell("mkdir .store && mv app.py .store && ln -s .store/app.py .");
    project.lspctl("rename area room --write").assert_exit(0);
    assert!(project.path("app.py").is_symlink());
    assert!(project.read(".store/app.py").contains("room(square)"));

    project.run_shell("mv .store ../store && ln -sf ../store/app.py .");
    project
        .lspctl("rename room area --write")
        .assert_exit(2)
        .assert_contains("outside the project");
    project
        .lspctl("move shapes.py ../shapes.py --write")
        .assert_exit(2)
        .assert_contains("outside the project");
    assert!(project.read("shapes.py").contains("def room"));
}

#[test]
fn concurrent_writes_both_apply() {
    let project = PYRIGHT.create_project();
    let (mut first, mut second) = (project.connect(), project.connect());
    first.send("rename", json!({ "target": "area", "new": "room", "write": true }));
    second.send("rename", json!({ "target": "Square", "new": "Tile", "write": true }));
    for answer in [first.receive(), second.receive()] {
        assert_eq!(answer["result"]["written"], true, "{answer}");
    }
    assert_eq!(
        project.read("app.py"),
        PYRIGHT.file_text("app.py").replace("area", "room").replace("Square", "Tile")
    );
}

/// A project whose server answers every rename with this list of `documentChanges`.
pub fn create_scripted_project(
    faults: &str,
    changes: impl Fn(&dyn Fn(&str) -> String) -> Vec<Value>,
) -> Project {
    let project = Project::with(&[
        ("a.fake", "one\n"),
        ("b.fake", "two\n"),
        ("node_modules/dep/c.fake", "three\n"),
    ]);
    project.write_config(&Project::build_scripted_config("fake", faults));
    let changes = changes(&|path| format!("file://{}", project.path(path).display()));
    project.write("../home/edit.json", json!({ "documentChanges": changes }).to_string());
    project
}

fn build_insert_edit(uri: String, text: &str) -> Value {
    let start = json!({ "line": 0, "character": 0 });
    json!({ "textDocument": { "uri": uri }, "edits": [{ "range": { "start": start, "end": start }, "newText": text }] })
}

const RENAME_COMMAND: &str = "rename a.fake:1:1 new --write";

#[test]
fn file_operations_apply_in_order() {
    let project = create_scripted_project("", |uri| {
        vec![
            build_insert_edit(uri("a.fake"), "1 "),
            json!({ "kind": "rename", "oldUri": uri("a.fake"), "newUri": uri("deep/moved.fake") }),
            build_insert_edit(uri("deep/moved.fake"), "2 "),
            json!({ "kind": "create", "uri": uri("new.fake") }),
            build_insert_edit(uri("new.fake"), "bad"),
            json!({ "kind": "delete", "uri": uri("b.fake") }),
        ]
    });
    project.run_shell("cp -R . ../copy && lspctl rename a.fake:1:1 new > ../patch && cd ../copy && git apply ../patch");
    project
        .lspctl(RENAME_COMMAND)
        .assert_exit(1)
        .assert_contains("new.fake:1:1: error: bad")
        .assert_contains("wrote 3 files; 1 new error");
    assert_eq!(project.run_shell("ls -A; cat deep/*"), "deep\nnew.fake\nnode_modules\n2 1 one\n");
    project.run_shell("diff -r . ../copy");
}

#[test]
fn edit_outside_project_or_in_dependency_is_rejected_entirely() {
    for (path, expected_reason) in [
        ("node_modules/dep/c.fake", "in a dependency"),
        ("../home/edit.json", "outside the project"),
    ] {
        let project = create_scripted_project("", |uri| {
            vec![build_insert_edit(uri("a.fake"), "x"), build_insert_edit(uri(path), "x")]
        });
        project.lspctl(RENAME_COMMAND).assert_exit(2).assert_contains(expected_reason);
        assert_eq!(project.read("a.fake"), "one\n");
    }
}

#[test]
fn edit_from_partial_answer_is_shown_but_not_written() {
    let project =
        create_scripted_project("indexing", |uri| vec![build_insert_edit(uri("a.fake"), "x")]);
    project.lspctl("request a.fake textDocument/foldingRange --timeout 1");
    project
        .lspctl(&format!("{RENAME_COMMAND} --timeout 3"))
        .assert_exit(3)
        .assert_contains("+xone")
        .assert_contains("still indexing")
        .assert_contains("nothing was written");
    assert_eq!(project.read("a.fake"), "one\n");
}

#[test]
fn unsolicited_apply_edit_is_rejected() {
    let project = create_scripted_project("apply-edit", |_| Vec::new());
    project.lspctl("check a.fake").assert_clean();
    project.lspctl("stop");
    assert!(project.read("../home/scripted.log").contains("apply-edit: {'applied': False"));
    assert_eq!(project.read("a.fake"), "one\n");
}

/// Starts a rename, and returns when the server blocks in the check that precedes the write.
fn start_blocked_rename() -> (Project, lspd_test_kit::Connection, u64) {
    let project = create_scripted_project("block", |uri| {
        vec![build_insert_edit(uri("a.fake"), "x"), build_insert_edit(uri("b.fake"), "x")]
    });
    project.run_shell("mkfifo ../home/blocked ../home/resume");
    let mut client = project.connect();
    let id = client.send("rename", json!({ "target": "a.fake:1:1", "new": "new", "write": true }));
    project.read("../home/blocked");
    (project, client, id)
}

#[test]
fn concurrent_file_change_aborts_write() {
    let (project, mut client, _) = start_blocked_rename();
    project.write("b.fake", "concurrent\n");
    project.write("../home/resume", "");
    let answer = client.receive()["result"].take();
    assert_eq!(answer["written"], false);
    assert!(
        answer["notes"].to_string().contains("b.fake changed since the edit was computed"),
        "{answer}"
    );
    assert_eq!(project.run_shell("cat *.fake"), "one\nconcurrent\n");
}

#[test]
fn existing_error_is_not_new_when_baseline_check_times_out() {
    let project = create_scripted_project("", |uri| {
        vec![json!({ "textDocument": { "uri": uri("b.fake") }, "edits": [{
"range": { "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 4 } }, "newText": "" }] })]
    });
    project.write("b.fake", "hang\nbad\n");
    project
        .lspctl(&format!("{RENAME_COMMAND} --timeout 6"))
        .assert_contains("wrote 1 file")
        .assert_contains("check for new errors is incomplete")
        .assert_not_contains("error: bad");
}

#[test]
fn cancel_prevents_write() {
    let (project, mut client, id) = start_blocked_rename();
    client.send_line(
        &json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": id } }).to_string(),
    );
    assert_eq!(client.receive()["error"]["code"], -32800);
    project.write("../home/resume", "");
    project.lspctl("check").assert_clean();
    assert_eq!(project.run_shell("cat *.fake"), "one\ntwo\n");
}

#[test]
fn full_disk_during_write_leaves_files_unchanged() {
    let project = create_scripted_project("", |uri| {
        vec![
            build_insert_edit(uri("a.fake"), "x"),
            build_insert_edit(uri("b.fake"), &"x".repeat(1 << 20)),
        ]
    });
    let before = project.run_shell(FINGERPRINT_COMMAND);
    // A file size limit on the daemon simulates a full disk.
    project.run_shell("trap '' XFSZ; ulimit -f 500; lspctl reload");
    project
        .lspctl(RENAME_COMMAND)
        .assert_exit(3)
        .assert_contains("nothing was written")
        .assert_contains("b.fake");
    assert_eq!(project.run_shell(FINGERPRINT_COMMAND), before);
}

#[test]
fn write_is_atomic_when_daemon_is_killed() {
    const FILE_COUNT: usize = 1500;
    let name = |index| format!("f{index:04}.fake");
    let project = create_scripted_project("", |uri| {
        (0..FILE_COUNT).map(|index| build_insert_edit(uri(&name(index)), "x")).collect()
    });
    (0..FILE_COUNT).for_each(|index| project.write(name(index), "old\n"));
    let mut client = project.connect();
    let daemon = project.get_daemon_pid();
    let processes = process::find_by_home_dir(&project.home_dir());

    let wait_for_first_replacement = process::watch_for_move_into(&project.root);
    client.send(
        "rename",
        json!({ "target": "a.fake:1:1", "new": "new", "write": true, "timeout": 600 }),
    );
    wait_for_first_replacement();
    process::send_signal(daemon, Signal::KILL);
    processes.iter().for_each(|(pid, _)| process::wait_for_exit(*pid));

    assert_eq!(
        project.run_shell("cat f*.fake | sort -u | wc -l; ls -A | wc -l"),
        format!("1\n{}\n", FILE_COUNT + 3)
    );
}

#[test]
fn rename_round_trips_in_published_package() {
    for (package, old) in [(RICH, "Segment"), (RXJS, "createOperatorSubscriber")] {
        let project = package.create_project();
        let (fingerprint, error_count) = (
            project.run_shell(FINGERPRINT_COMMAND),
            run_batch_checker(&project, package.server).len(),
        );

        let answer = project
            .lspctl(&format!("rename {old} Renamed --write --json --timeout 600"))
            .assert_exit(0)
            .json();
        assert!(
            answer["total"].as_u64().unwrap() >= 20 && answer["new_errors"].is_null(),
            "{}",
            answer["new_errors"]
        );
        assert_eq!(run_batch_checker(&project, package.server).len(), error_count);

        project.lspctl(&format!("rename Renamed {old} --write --timeout 600")).assert_exit(0);
        assert_eq!(project.run_shell(FINGERPRINT_COMMAND), fingerprint);
    }
}

#[test]
fn move_rejects_symlink_to_directory() {
    let project = Project::with(&[("real/a.txt", "")]);
    project.run_shell("ln -s real link");
    project.lspctl("move link/ other --write").assert_exit(2).assert_contains("is a link");
    assert!(project.path("link/a.txt").exists());
}

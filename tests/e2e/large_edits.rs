//! An edit reads only the files that it changes, and does not occupy the daemon's async thread.

use crate::writes::{FINGERPRINT_COMMAND, create_scripted_project};
use lspd_test_kit::{Project, process::get_cpu_ticks, samples::TYPESCRIPT};
use serde_json::json;
use std::fs;

/// A directory that is imported, imports another, and has files that lspd cannot read.
fn create_project_with_data() -> Project {
    let project = TYPESCRIPT.create_project();
    project.write("src/pkg/index.ts", "export { area } from \"../shapes\";\n");
    project.write("src/pkg/.hidden", "hidden\n");
    project.write("src/user.ts", "export { area } from \"./pkg/index\";\n");
    project.write(".gitignore", "node_modules\ndata\n");
    project.run_shell("truncate -s 17M src/pkg/oversized.bin && ln -s missing src/pkg/link");
    project.committed()
}

#[test]
fn move_renames_directory_without_reading_its_files() {
    let project = create_project_with_data();
    project.write("src/pkg/node_modules/dep/index.js", "");
    project.run_shell("cd src/pkg && mkdir data && truncate -s 1G data/huge.bin && mkfifo fifo");
    let list_inodes = |directory: &str| {
        project
            .run_shell(&format!("cd {directory} && stat -c '%n %i' fifo link oversized.bin data/*"))
    };
    let expected_inodes = list_inodes("src/pkg");

    project
        .lspctl("move src/pkg src/lib/pkg --write")
        .assert_exit(0)
        .assert_contains("rename to src/lib/pkg/oversized.bin")
        .assert_contains("omits 3 ignored or special paths")
        .assert_not_contains("new error");

    assert_eq!(list_inodes("src/lib/pkg"), expected_inodes);
    assert!(!project.path("src/pkg").exists());
    assert_eq!(project.run_shell("find . -name '.lspd-*'"), "");
    assert!(project.read("src/lib/pkg/index.ts").contains("\"../../shapes\""));
    assert!(project.read("src/user.ts").contains("./lib/pkg"));
}

#[test]
fn directory_move_preview_applies_with_git() {
    let project = create_project_with_data();
    project.run_shell("lspctl move src/pkg src/lib/pkg > ../patch && cp -a . ../copy");
    project.lspctl("move src/pkg src/lib/pkg --write").assert_exit(0);
    assert_eq!(
        project.run_shell(&format!("cd ../copy && git apply ../patch && {FINGERPRINT_COMMAND}")),
        project.run_shell(FINGERPRINT_COMMAND)
    );
}

/// The CPU time of the main thread, which runs every async task.
fn get_main_thread_ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/task/{pid}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

#[test]
fn expensive_diff_runs_off_the_async_thread() {
    const LINE_COUNT: usize = 30_000;
    let mut random = fastrand::Rng::with_seed(7);
    let mut generate_text =
        || (0..LINE_COUNT).map(|_| format!("{}\n", random.u8(..50))).collect::<String>();
    let (old_text, new_text) = (generate_text(), generate_text());
    let project = create_scripted_project("", |uri| {
        let [start, end] = [0, LINE_COUNT].map(|line| json!({ "line": line, "character": 0 }));
        let edit = json!({ "range": { "start": start, "end": end }, "newText": new_text });
        vec![json!({ "textDocument": { "uri": uri("b.fake") }, "edits": [edit] })]
    });
    project.write("b.fake", old_text);
    project.lspctl("hover a.fake:1:1").assert_exit(0);
    let pid = project.get_daemon_pid();
    let (main_before, total_before) = (get_main_thread_ticks(pid), get_cpu_ticks(pid));

    project.run_shell("lspctl rename a.fake:1:1 new > ../patch");

    let main_ticks = get_main_thread_ticks(pid) - main_before;
    let total_ticks = get_cpu_ticks(pid) - total_before;
    assert!(2 * main_ticks < total_ticks, "{main_ticks} of {total_ticks} ticks on the main thread");
    project.run_shell("git apply ../patch");
    assert!(project.read("b.fake") == new_text, "the diff does not produce the new text");
}

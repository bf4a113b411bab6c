//! The daemon's use of inotify instances and watches, both of which are limited per user.

use lspd_test_kit::{Project, samples::TY};
use std::{fs, path::Path};

/// Returns the number of watches on each of the daemon's inotify descriptors.
fn list_watch_counts(project: &Project) -> Vec<usize> {
    let process = Path::new("/proc").join(project.get_daemon_pid().to_string());
    let descriptors = fs::read_dir(process.join("fd")).unwrap().flatten();
    descriptors
        .filter(|fd| fs::read_link(fd.path()).is_ok_and(|it| it == Path::new("anon_inode:inotify")))
        .filter_map(|fd| fs::read_to_string(process.join("fdinfo").join(fd.file_name())).ok())
        .map(|info| info.lines().filter(|line| line.starts_with("inotify")).count())
        .collect()
}

#[test]
fn nested_roots_share_one_watch_per_directory() {
    const DIRECTORY_COUNT: usize = 500;
    let project = Project::with(&[
        ("ty.toml", ""),
        ("app.py", ""),
        ("package/ty.toml", ""),
        ("package/library.py", ""),
    ]);
    for index in 0..DIRECTORY_COUNT {
        fs::create_dir(project.path(format!("package/{index}"))).unwrap();
    }
    let project = project.committed();
    // Otherwise the packages of the Python on `PATH` are watched too.
    project.run_shell("python3 -m venv --without-pip .venv");
    project.lspctl("check --new --server ty").assert_clean();
    project.lspctl("check package --server ty").assert_clean();
    project.lspctl("check app.py --server ty").assert_clean();

    // The remainder watches the paths of config files and executables.
    let watch_count: usize = list_watch_counts(&project).iter().sum();
    assert!((DIRECTORY_COUNT..DIRECTORY_COUNT + 200).contains(&watch_count), "{watch_count}");
}

#[test]
fn each_worktree_needs_at_most_one_instance() {
    const WORKTREE_COUNT: usize = 5;
    let project = TY.create_project().committed();
    for index in 0..WORKTREE_COUNT {
        project.run_shell(&format!("git worktree add --quiet --detach ../worktree{index}"));
        // With an added file and an error, the baseline needs a shadow checkout.
        project.write(format!("../worktree{index}/added.py"), "");
        project.write(format!("../worktree{index}/{}", TY.library), TY.broken_library_text());
        project
            .lspctl_in(&format!("../worktree{index}"), "check --new --server ty")
            .assert_error_at(TY.app);
    }

    // One more serves the main checkout, one all copies in the cache, and one config files.
    let instance_count = list_watch_counts(&project).len();
    assert!((1..=WORKTREE_COUNT + 3).contains(&instance_count), "{instance_count}");
}

#[test]
fn watcher_key_selects_the_backend() {
    for (watcher, expected) in
        [("auto", (true, false)), ("notify", (true, true)), ("poll", (false, false))]
    {
        let project = TY.create_project();
        project.write_config(&format!("watcher = '{watcher}'"));
        project.lspctl("check").assert_clean();

        let has_watches = !project.lspctl("status").to_string().contains("no file events for");
        let threads = fs::read_dir(format!("/proc/{}/task", project.get_daemon_pid())).unwrap();
        let has_notify_thread = threads.flatten().any(|thread| {
            fs::read_to_string(thread.path().join("comm")).is_ok_and(|it| it.starts_with("notify"))
        });
        assert_eq!((has_watches, has_notify_thread), expected, "{watcher}");
    }
}

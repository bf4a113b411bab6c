//! What one scope reports.

use super::{Fixture, for_each_backend, start_unordered_watcher, start_watcher};
use crate::watch::{
    Change, ChangeKind, DirectoryKind::Source, WatchRevision, backend, watcher::Watcher,
};
use lspd_config::WatcherBackend;
use std::{fs, os::unix::fs::symlink, sync::Arc, time::Duration};

for_each_backend!(
    reports_created_changed_and_deleted_files,
    reports_deleted_directories,
    follows_a_replaced_root,
    reports_writes_through_links,
    reclassifies_a_directory_by_its_marker,
);

async fn reports_created_changed_and_deleted_files(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["changed", "deleted", "unchanged", ".git/HEAD"]);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;
    assert!(subscription.has_no_changes().await);

    fixture.write("changed", "text");
    fixture.write("new/created", "");
    fixture.write(".git/HEAD", "text");
    fs::remove_file(fixture.path("deleted")).unwrap();
    assert_eq!(
        fixture.take_changes(&subscription).await,
        ["~changed", "-deleted", "+new", "+new/created"]
    );
}

async fn reports_deleted_directories(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["package/nested/file"]);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;

    fs::remove_dir_all(fixture.path("package")).unwrap();
    assert_eq!(
        fixture.take_changes(&subscription).await,
        ["-package", "-package/nested", "-package/nested/file"]
    );
}

async fn follows_a_replaced_root(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["parent/root/old", "other/root/new"]);
    let subscription = fixture.subscribe(&watcher, &[("parent/root", Source)]).await;

    // Renaming an unwatched ancestor gives no event.
    fixture.rename("parent", "previous");
    fixture.rename("other", "parent");
    assert_eq!(fixture.take_changes(&subscription).await, ["+parent/root/new", "-parent/root/old"]);

    fixture.write("previous/root/old", "text");
    fixture.write("parent/root/new", "text");
    assert_eq!(fixture.take_changes(&subscription).await, ["~parent/root/new"]);
}

async fn reports_writes_through_links(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["root/file", "outside/a", "outside/b", "outside/directory/c"]);
    symlink("../outside/a", fixture.path("root/a")).unwrap();
    fs::hard_link(fixture.path("outside/b"), fixture.path("root/b")).unwrap();
    symlink("../outside/directory", fixture.path("root/directory")).unwrap();
    symlink("../outside/missing", fixture.path("root/missing")).unwrap();
    symlink(".", fixture.path("root/cycle")).unwrap();
    let subscription = fixture.subscribe(&watcher, &[("root", Source)]).await;

    for file in ["a", "b", "directory/c", "missing"] {
        fixture.write(&format!("outside/{file}"), "text");
    }
    assert_eq!(
        fixture.take_changes(&subscription).await,
        ["~root/a", "~root/b", "~root/directory/c", "+root/missing"]
    );
}

async fn reclassifies_a_directory_by_its_marker(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["target/output"]);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;

    fixture.write("target/CACHEDIR.TAG", "");
    assert_eq!(fixture.take_changes(&subscription).await, ["-target/output"]);
    assert!(!subscription.scope.is_watching_file(&fixture.path("target/output")));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn reports_a_file_that_was_deleted_and_created_again() {
    for choice in [WatcherBackend::Inotify, WatcherBackend::Notify] {
        let fixture = Fixture::with(&["file"]);
        let subscription = fixture.subscribe(&start_watcher(choice), &[("", Source)]).await;

        fs::remove_file(fixture.path("file")).unwrap();
        fixture.write("file", "");
        subscription.scope.barrier().await;
        let change = subscription.take_batch().changes[&fixture.path("file")];
        assert_eq!((change.kind, change.was_deleted), (ChangeKind::Changed, true), "{choice:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn loses_no_change_in_a_queue_overflow() {
    let capacity = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    for choice in [WatcherBackend::Inotify, WatcherBackend::Notify] {
        let fixture = Fixture::with(&["noise/0", "noise/1", "replaced/old", "file"]);
        let subscription = fixture.subscribe(&start_watcher(choice), &[("", Source)]).await;

        // Nothing reads ahead, because this task does not yield. Alternation prevents coalescing.
        for index in 0..capacity.trim().parse::<usize>().unwrap() {
            fs::File::options()
                .write(true)
                .open(fixture.path(&format!("noise/{}", index % 2)))
                .unwrap();
        }
        fixture.write("file", "text");
        fs::remove_dir_all(fixture.path("replaced")).unwrap();
        fixture.write("replaced/new", "");
        let changes = fixture.take_changes(&subscription).await;
        for expected in ["~file", "+replaced/new", "-replaced/old"] {
            assert!(changes.contains(&expected.into()), "{choice:?}: {changes:?}");
        }

        fixture.write("replaced/new", "text");
        assert!(fixture.take_changes(&subscription).await.contains(&"~replaced/new".into()));
    }
}

#[tokio::test]
async fn polls_the_directories_beyond_max_watches() {
    let fixture = Fixture::with(&["a/file", "b/file"]);
    let watcher = Watcher::start(|wakeup| backend::open(WatcherBackend::Auto, wakeup), 1);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;
    assert_eq!(subscription.scope.count_polled_dirs(), 2);

    fixture.write("b/file", "text");
    assert_eq!(fixture.take_changes(&subscription).await, ["~b/file"]);
}

#[tokio::test]
async fn notifies_a_subscriber_without_a_barrier() {
    let watchers = [WatcherBackend::Auto, WatcherBackend::Notify].map(start_watcher);
    for watcher in watchers.into_iter().chain([start_unordered_watcher()]) {
        let fixture = Fixture::with(&["directory/file"]);
        let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;
        for text in ["first", "second"] {
            let arrival = subscription.change_notifier.notified();
            fixture.write("directory/file", text);
            tokio::time::timeout(Duration::from_secs(60), arrival).await.unwrap();
            assert!(
                subscription.take_batch().changes.contains_key(&fixture.path("directory/file"))
            );
        }
    }
}

#[tokio::test]
async fn revisions_follow_the_filter_and_reported_changes() {
    let fixture = Fixture::with(&[]);
    let all = fixture.subscribe(&start_watcher(WatcherBackend::Auto), &[("", Source)]).await;
    let filtered = all.scope.subscribe(|path, _| path.ends_with("relevant"));
    let start = WatchRevision::now();

    fixture.write("other", "");
    fixture.wait_until_not_racy();
    assert!(filtered.has_no_changes().await);
    let batch = all.take_batch();
    assert!(batch.revision > start && all.scope.is_unchanged_since(batch.revision).await);

    let change = batch.changes[&fixture.path("other")];
    filtered.report(&[(fixture.path("external"), Change { kind: ChangeKind::Changed, ..change })]);
    assert_eq!(fixture.take_changes(&filtered).await, ["~external"]);

    assert!(!all.scope.is_unchanged_since(batch.revision).await);
    assert!(all.has_no_changes().await);
}

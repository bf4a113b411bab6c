//! Several scopes on one watcher.

use super::{Fixture, for_each_backend, start_watcher};
use crate::watch::{
    DirectoryKind::{Shallow, Source},
    WatchRevision, WatcherRegistry,
    watcher::Watcher,
};
use lspd_base::fs::{FileFingerprint, fingerprint::Timestamp};
use lspd_config::WatcherBackend;
use std::{sync::Arc, time::Duration};

for_each_backend!(
    hides_a_sibling_package,
    include_reports_files_that_another_scope_indexed,
    watches_a_named_root_whatever_its_markers_say,
    an_upgrade_loses_no_event_of_another_scope,
);

async fn hides_a_sibling_package(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["config", "a/file", "b/file"]);
    let checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    let package = fixture.subscribe(&watcher, &[("a", Source), ("", Shallow)]).await;
    let start = WatchRevision::now();

    fixture.write("b/file", "text");
    fixture.write("c/file", "");
    assert_eq!(fixture.take_changes(&checkout).await, ["~b/file", "+c", "+c/file"]);
    assert!(package.scope.is_unchanged_since(start).await);
    assert_eq!(fixture.list_files(&package.scope), ["a/file", "config"]);
    assert!(!package.scope.is_watching_file(&fixture.path("b/file")));
    let directories = ["", "a", "b"].map(|path| fixture.path(path));
    let source_directories =
        package.scope.filter_source_directories(directories.iter().map(|it| it.as_path()));
    assert_eq!(source_directories, [fixture.path("a")].into());

    fixture.write("config", "text");
    assert_eq!(fixture.take_changes(&package).await, ["~config"]);
}

async fn include_reports_files_that_another_scope_indexed(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["a/file", "b/old"]);
    let _checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    let extended = fixture.subscribe(&watcher, &[("a", Source)]).await;
    let unextended = fixture.subscribe(&watcher, &[("a", Source)]).await;
    let start = WatchRevision::now();

    fixture.write("b/nested/new", "");
    let since = FileFingerprint::of(&fixture.path("b/nested/new")).unwrap().changed;
    extended.scope.add_directories(vec![(fixture.path("b"), Source)], since).await;
    assert_eq!(fixture.take_changes(&extended).await, ["+b/nested/new"]);
    assert!(unextended.scope.is_unchanged_since(start).await);
    assert_eq!(fixture.list_files(&unextended.scope), ["a/file"]);
}

async fn watches_a_named_root_whatever_its_markers_say(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["cache/CACHEDIR.TAG", "env/pyvenv.cfg", "node_modules/a/b/c"]);
    let checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    let roots = [("", Source), ("cache", Source), ("env", Shallow), ("node_modules/a", Source)];
    let named = fixture.subscribe(&watcher, &roots).await;

    for file in ["cache/file", "env/file", "node_modules/a/b/c"] {
        fixture.write(file, "text");
    }
    assert_eq!(
        fixture.take_changes(&named).await,
        ["+cache/file", "+env/file", "~node_modules/a/b/c"]
    );
    assert_eq!(fixture.take_changes(&checkout).await, ["~node_modules/a/b/c"]);
}

async fn an_upgrade_loses_no_event_of_another_scope(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&["nested/file"]);
    let observer = fixture.subscribe(&watcher, &[("", Shallow)]).await;
    let root = fixture.root.clone();
    let writer = std::thread::spawn(move || {
        (0..300).for_each(|index| std::fs::write(root.join(index.to_string()), "").unwrap());
    });
    loop {
        let upgraded = fixture.subscribe(&watcher, &[("", Shallow)]).await;
        upgraded.scope.add_directories(vec![(fixture.path(""), Source)], Timestamp::MAX).await;
        if writer.is_finished() {
            break;
        }
    }
    let changes = fixture.take_changes(&observer).await;
    assert_eq!(changes.len(), 300);
    assert!(changes.iter().all(|change| change.starts_with('+')), "{changes:?}");
}

#[tokio::test]
async fn keeps_one_watch_per_directory_until_its_last_scope_is_dropped() {
    let fixture = Fixture::with(&["a/file", "b/file"]);
    let watcher = start_watcher(WatcherBackend::Auto);
    let package = fixture.subscribe(&watcher, &[("a", Source)]).await;
    assert_eq!(watcher.index.read().count_watches(), 1);
    let checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    assert_eq!(watcher.index.read().count_watches(), 3);

    drop(checkout);
    let wait_for_release = async {
        while watcher.index.read().count_watches() != 1 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait_for_release).await.unwrap();
    fixture.write("a/file", "text");
    assert_eq!(fixture.take_changes(&package).await, ["~a/file"]);
}

#[tokio::test]
async fn the_fast_path_validates_only_the_outermost_root() {
    let fixture = Fixture::with(&["packages/a/file", "packages/b/file"]);
    let watcher = start_watcher(WatcherBackend::Auto);
    let _checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    let _first = fixture.subscribe(&watcher, &[("packages/a", Source)]).await;
    let second = fixture.subscribe(&watcher, &[("packages/b", Source)]).await;
    assert_eq!(watcher.index.read().list_anchors(), [fixture.path("")].into());

    fixture.rename("packages", "moved");
    assert_eq!(fixture.take_changes(&second).await, ["-packages/b/file"]);
}

#[tokio::test]
async fn the_registry_keeps_one_watcher_per_checkout() {
    let fixture =
        Fixture::with(&["one/.git", "one/a/file", "one/b/file", "two/.git", "plain/nested/file"]);
    let registry = WatcherRegistry::default();
    let mut scopes = Vec::new();
    for directory in ["one/a", "one/b", "two", "plain", "plain/nested"] {
        scopes.push(registry.watch(&fixture.path(directory), Source).await);
    }
    let shares_watcher: Vec<_> =
        scopes.windows(2).map(|it| Arc::ptr_eq(it[0].get_watcher(), it[1].get_watcher())).collect();
    assert_eq!(shares_watcher, [true, false, false, true]);
}

#[tokio::test]
async fn configure_applies_to_later_watchers() {
    let fixture = Fixture::with(&["one/.git", "two/.git"]);
    let registry = WatcherRegistry::default();
    let earlier = registry.watch(&fixture.path("one"), Source).await;
    registry.configure(WatcherBackend::Poll, usize::MAX);
    let later = registry.watch(&fixture.path("two"), Source).await;
    assert_eq!((earlier.count_polled_dirs(), later.count_polled_dirs()), (0, 1));
}

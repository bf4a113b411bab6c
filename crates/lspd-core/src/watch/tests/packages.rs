//! Installed packages: their deep files, their fingerprints and their share of the watches.

use super::{Fixture, for_each_backend, start_watcher};
use crate::watch::{DirectoryKind::Source, backend, watcher::Watcher};
use lspd_config::WatcherBackend;
use std::{fs, os::unix::fs::symlink, sync::Arc, time::SystemTime};

for_each_backend!(reports_deep_changes_except_in_caches, fingerprints_follow_each_package);

async fn reports_deep_changes_except_in_caches(watcher: Arc<Watcher>) {
    let tracked = [
        "env/lib/python3/site-packages/tool/core/deep/module.py",
        "node_modules/.pnpm/a@1/node_modules/a/dist/index.d.ts",
        "node_modules/.prisma/client/index.d.ts",
        "node_modules/@scope/b/node_modules/c/dist/index.d.ts",
    ];
    let untracked = [
        "env/lib/python3/site-packages/tool/core/__pycache__/module.pyc",
        "env/lib/python3/site-packages/tool/.mypy_cache/module.json",
        "node_modules/.cache/tool/output.js",
        "node_modules/.tmp/tsconfig.tsbuildinfo",
        "node_modules/.vite/deps/a.js",
        "node_modules/.vite-temp/config.mjs",
    ];
    let files = [&tracked[..], &untracked, &["env/pyvenv.cfg"]].concat();
    let fixture = Fixture::with(&files);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;

    tracked.iter().chain(&untracked).for_each(|file| fixture.write(file, "text"));
    assert_eq!(fixture.take_changes(&subscription).await, tracked.map(|file| format!("~{file}")));
}

async fn fingerprints_follow_each_package(watcher: Arc<Watcher>) {
    let fixture = Fixture::with(&[
        "node_modules/.pnpm/a@1/node_modules/a/index.js",
        "node_modules/.pnpm/a@2/node_modules/a/index.js",
        "node_modules/.prisma/client/index.d.ts",
        "node_modules/@scope/b/dist/index.js",
        "node_modules/single.js",
    ]);
    let link = fixture.path("node_modules/a");
    symlink(".pnpm/a@1/node_modules/a", &link).unwrap();
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;
    let mut previous = subscription.scope.list_package_fingerprints();
    let expected = [".pnpm/a@1", ".pnpm/a@2", ".prisma", "@scope/b", "a", "single.js"];
    assert_eq!(
        Vec::from_iter(previous.keys().map(|package| fixture.to_relative(package))),
        expected.map(|name| format!("node_modules/{name}"))
    );
    fixture.write("source", "");
    fixture.take_changes(&subscription).await;
    assert!(Arc::ptr_eq(&previous, &subscription.scope.list_package_fingerprints()));

    // Each changed package, and whether its `sizes` changed.
    let mut list_differences = async || {
        fixture.take_changes(&subscription).await;
        let current = subscription.scope.list_package_fingerprints();
        let previous = std::mem::replace(&mut previous, current.clone());
        let changed = current.iter().filter(|(package, new)| previous[*package] != **new);
        Vec::from_iter(changed.map(|(package, new)| {
            (fixture.to_relative(package), previous[package].sizes != new.sizes)
        }))
    };
    fixture.write("node_modules/.prisma/client/index.d.ts", "text");
    assert_eq!(list_differences().await, [("node_modules/.prisma".into(), true)]);
    let file = fs::File::open(fixture.path("node_modules/@scope/b/dist/index.js")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(list_differences().await, [("node_modules/@scope/b".into(), false)]);
    fs::remove_file(&link).unwrap();
    symlink(".pnpm/a@2/node_modules/a", &link).unwrap();
    assert_eq!(list_differences().await, [("node_modules/a".into(), true)]);
}

#[tokio::test]
async fn indexes_a_store_entry_once_for_all_links() {
    let file = "node_modules/.pnpm/a@1/node_modules/a/dist/index.js";
    let fixture = Fixture::with(&[
        file,
        "node_modules/.pnpm/b@1/node_modules/b/index.js",
        "member/node_modules/c",
    ]);
    for link in ["node_modules/a", "node_modules/.pnpm/b@1/node_modules/a", "member/node_modules/a"]
    {
        symlink(fixture.path("node_modules/.pnpm/a@1/node_modules/a"), fixture.path(link)).unwrap();
    }
    let watcher = start_watcher(WatcherBackend::Auto);
    let checkout = fixture.subscribe(&watcher, &[("", Source)]).await;
    let member = fixture.subscribe(&watcher, &[("member", Source)]).await;

    fixture.write(file, "text");
    assert_eq!(fixture.take_changes(&checkout).await, [format!("~{file}")]);
    assert_eq!(fixture.take_changes(&member).await, ["~member/node_modules/a/dist/index.js"]);
}

#[tokio::test]
async fn sources_take_over_the_watches_of_packages() {
    let fixture = Fixture::with(&["node_modules/a/b/file", "node_modules/a/c/file"]);
    let watcher = Watcher::start(|wakeup| backend::open(WatcherBackend::Auto, wakeup), 5);
    let subscription = fixture.subscribe(&watcher, &[("", Source)]).await;
    assert_eq!(subscription.scope.count_polled_dirs(), 0);

    fixture.write("new/nested/file", "");
    fixture.take_changes(&subscription).await;
    assert_eq!(subscription.scope.count_polled_dirs(), 2);

    // Only a watch reports a change without a barrier.
    let arrival = subscription.change_notifier.notified();
    fixture.write("new/nested/file", "text");
    tokio::time::timeout(std::time::Duration::from_secs(60), arrival).await.unwrap();
    fixture.write("node_modules/a/c/file", "text");
    assert_eq!(
        fixture.take_changes(&subscription).await,
        ["~new/nested/file", "~node_modules/a/c/file"]
    );
}

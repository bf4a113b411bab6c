//! After random changes, each scope of a shared watcher must agree with a scan of its roots alone.
//! `LSPD_TEST_ROUNDS` and `LSPD_TEST_SEED` configure the run.

use super::{Fixture, for_each_backend, start_watcher};
use crate::watch::{
    ChangeKind,
    DirectoryKind::{self, Shallow, Source},
    Subscription,
    watcher::Watcher,
};
use fastrand::Rng;
use lspd_config::WatcherBackend;
use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

type Roots = &'static [(&'static str, DirectoryKind)];

const SCOPES: [Roots; 6] = [
    &[("root", Source)],
    &[("root", Source), ("root/b/c", Source)],
    &[("root/a", Source), ("root", Shallow)],
    &[("root/b", Shallow)],
    &[("root/a/c", Source)],
    &[("root/node_modules/a", Source), ("root/b/c", Source)],
];
const DIRECTORIES: [&str; 12] = [
    "root",
    "root/a",
    "root/b",
    "root/a/c",
    "root/b/c",
    "root/a/c/d",
    "root/node_modules",
    "root/node_modules/a",
    "root/node_modules/a/c",
    "root/node_modules/.pnpm/c/d",
    "outside",
    "outside/c",
];

for_each_backend!(scopes_agree_with_a_scan);

#[tokio::test]
async fn scopes_agree_with_a_scan_at_the_watch_limit() {
    let open = |wakeup| crate::watch::backend::open(WatcherBackend::Auto, wakeup);
    scopes_agree_with_a_scan(Watcher::start(open, 7)).await;
}

async fn scopes_agree_with_a_scan(watcher: Arc<Watcher>) {
    let read_number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (fixture, seed) = (Fixture::with(&["linked/file"]), read_number("LSPD_TEST_SEED", 1));
    let mut rng = Rng::with_seed(seed);
    let mut replicas: Vec<Option<Replica>> = SCOPES.iter().map(|_| None).collect();
    let mut compared_count = 0;
    for round in 0..read_number("LSPD_TEST_ROUNDS", 150) {
        for _ in 0..rng.usize(1..6) {
            // Many random operations are invalid, such as renaming a missing directory.
            _ = apply_random_change(&fixture, &mut rng);
        }
        for (replica, roots) in replicas.iter_mut().zip(SCOPES) {
            match rng.usize(..12) {
                0 => *replica = None,
                1..4 => {}
                _ => {
                    if replica.is_none() {
                        let subscription = fixture.subscribe(&watcher, roots).await;
                        *replica = Some(Replica { files: read_files(&subscription), subscription });
                    }
                    let (replica, context) = (
                        replica.as_mut().unwrap(),
                        format!("seed {seed}, round {round}, {roots:?}"),
                    );
                    replica.apply_changes(&fixture, roots).await;
                    let scan = fixture.subscribe(&start_watcher(WatcherBackend::Poll), roots).await;
                    let expected = read_files(&scan);
                    assert_eq!(read_files(&replica.subscription), expected, "index: {context}");
                    assert_eq!(replica.files, expected, "changes: {context}");
                    assert_eq!(
                        replica.subscription.scope.list_package_fingerprints(),
                        scan.scope.list_package_fingerprints(),
                        "packages: {context}"
                    );
                    compared_count += expected.len();
                }
            }
        }
    }
    assert!(compared_count > 100, "only {compared_count} files were compared");
}

/// A copy of a scope's files that only its reported changes update.
struct Replica {
    subscription: Arc<Subscription>,
    files: BTreeMap<PathBuf, String>,
}

impl Replica {
    async fn apply_changes(&mut self, fixture: &Fixture, roots: Roots) {
        crate::watch::expire_package_scans();
        self.subscription.scope.barrier().await;
        for (path, change) in self.subscription.take_batch().changes {
            let is_in_scope = roots.iter().any(|(root, kind)| {
                path.strip_prefix(fixture.path(root)).is_ok_and(|relative| {
                    *kind == Source
                        || relative.iter().count() == 1
                        || relative.starts_with("node_modules")
                })
            });
            assert!(is_in_scope, "{path:?} is outside {roots:?}");
            if change.kind == ChangeKind::Deleted || change.is_dir {
                self.files.remove(&path);
            } else if !change.in_packages {
                self.files.insert(path.clone(), fs::read_to_string(path).unwrap());
            }
        }
    }
}

fn read_files(subscription: &Subscription) -> BTreeMap<PathBuf, String> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_else(|error| error.to_string());
    let files = subscription.scope.list_files(|_| true).into_iter();
    files.map(|path| (path.clone(), read(&path))).collect()
}

fn apply_random_change(fixture: &Fixture, rng: &mut Rng) -> io::Result<()> {
    let [directory, other] = [(); 2].map(|()| fixture.path(rng.choice(DIRECTORIES).unwrap()));
    let file = directory.join(rng.choice(["x", "y"]).unwrap());
    let text = rng.u32(..).to_string();
    match rng.usize(..16) {
        0..6 => fs::create_dir_all(&directory).and_then(|()| fs::write(file, text)),
        6 => fs::remove_file(file),
        7 => fs::rename(file, other.join("x")),
        8 => fs::remove_dir_all(directory),
        9 | 10 => fs::rename(directory, other),
        11 => {
            fs::rename(&directory, fixture.path("swap"))?;
            _ = fs::rename(&other, &directory);
            fs::rename(fixture.path("swap"), &other)
                .or_else(|_| fs::rename(fixture.path("swap"), directory))
        }
        12 => symlink(fixture.path("linked"), directory.join("link")),
        13 => fs::write(fixture.path("linked/file"), text),
        14 => fs::write(directory.join("pyvenv.cfg"), text),
        _ => fs::remove_file(directory.join("pyvenv.cfg")),
    }
}

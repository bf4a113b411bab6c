use super::{DependencyTracker, WatchedDependencies};
use crate::watch::{WatcherRegistry, tests::Fixture};
use fastrand::Rng;
use lspd_base::fs::{FileDependencies, TrackedFs};
use lspd_config::WatcherBackend;
use std::{
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    sync::Arc,
};

const DIRECTORIES: [&str; 6] = ["a", "b", "a/c", "b/c", "a/c/d", "missing/d"];
const LINKS: [&str; 3] = ["first", "second", "a/third"];

fn record_dependencies(fixture: &Fixture, paths: &[&str]) -> FileDependencies {
    let mut tracked_fs = TrackedFs::default();
    paths.iter().for_each(|path| _ = tracked_fs.get_fingerprint(&fixture.path(path)));
    tracked_fs.into_dependencies()
}

fn generate_path(rng: &mut Rng) -> String {
    let base = rng.choice([DIRECTORIES.as_slice(), &LINKS].concat()).unwrap();
    format!("{base}{}", rng.choice(["", "/x", "/x", "/y", "/c/x", "/../a/x"]).unwrap())
}

fn apply_random_mutation(fixture: &Fixture, rng: &mut Rng) -> io::Result<()> {
    let [path, other] = [(); 2].map(|()| fixture.path(&generate_path(rng)));
    let [directory, other_directory] =
        [(); 2].map(|()| fixture.path(rng.choice(DIRECTORIES).unwrap()));
    let (temporary, text) =
        (fixture.path(&format!("{}.tmp", rng.u64(..))), rng.u32(..).to_string());
    match rng.usize(..10) {
        0 | 1 => fs::write(path, text),
        2 => fs::write(&temporary, text).and_then(|()| fs::rename(temporary, path)),
        3 => {
            let target = if rng.bool() { path } else { generate_path(rng).into() };
            symlink(target, &temporary)?;
            fs::rename(temporary, fixture.path(rng.choice(LINKS).unwrap()))
        }
        4 => fs::rename(directory, if rng.bool() { other_directory } else { temporary }),
        5 | 6 => fs::create_dir_all(&directory).and_then(|()| fs::write(directory.join("x"), text)),
        7 => fs::set_permissions(path, fs::Permissions::from_mode(0o700 | rng.u32(..0o100))),
        8 => fs::hard_link(path, other),
        _ => fs::remove_file(path),
    }
}

#[test]
fn is_current_agrees_with_fingerprints_after_random_mutations() {
    let read_number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (fixture, seed) = (Fixture::with(&["a/c/x", "b/x"]), read_number("LSPD_TEST_SEED", 1));
    let mut rng = Rng::with_seed(seed);
    let (shared, small) =
        (Arc::<DependencyTracker>::default(), Arc::new(DependencyTracker::new(16)));
    let (mut entries, mut stale_count, mut current_count) = (Vec::new(), 0, 0);
    for round in 0..read_number("LSPD_TEST_ROUNDS", 60) {
        fixture.wait_until_not_racy();
        for index in 0..30 {
            // With a private tracker, no event for another entry can hide a missing watch.
            let tracker = match index % 10 {
                0 | 1 => Arc::default(),
                2..5 => small.clone(),
                _ => shared.clone(),
            };
            let path = generate_path(&mut rng);
            let dependencies = record_dependencies(&fixture, &[&path]);
            entries.push((path, WatchedDependencies::new(dependencies, Some(tracker))));
        }
        for _ in 0..6 {
            // Many random mutations are invalid, such as writing to a directory.
            _ = apply_random_mutation(&fixture, &mut rng);
            entries.retain(|(path, entry)| {
                let expected = entry.dependencies.is_current();
                assert_eq!(entry.is_current(), expected, "seed {seed}, round {round}, {path}");
                *if expected { &mut current_count } else { &mut stale_count } += 1;
                expected
            });
        }
        entries.drain(..entries.len().saturating_sub(60));
    }
    assert!(
        stale_count > 100 && current_count > 100,
        "{stale_count} stale, {current_count} current"
    );
}

#[test]
fn a_change_before_track_is_detected() {
    let fixture = Fixture::with(&["file"]);
    let dependencies = record_dependencies(&fixture, &["file"]);
    fixture.write("file", "text");
    assert!(!WatcherRegistry::default().track(dependencies).is_current());
}

/// Replaces the recorded fingerprints with stale ones, which only a `stat` call can reveal.
#[test]
fn only_inotify_validates_without_fingerprints() {
    for choice in [WatcherBackend::Auto, WatcherBackend::Notify, WatcherBackend::Poll] {
        let fixture = Fixture::with(&["directory/file", "directory/unrelated"]);
        let registry = WatcherRegistry::default();
        registry.configure(choice, usize::MAX);
        let mut watched =
            registry.track(record_dependencies(&fixture, &["directory/file", "none"]));
        watched.dependencies = record_dependencies(&fixture, &["directory/unrelated"]);

        fixture.write("directory/unrelated", "text");
        fixture.write("directory/new", "");
        let uses_inotify = cfg!(target_os = "linux") && choice == WatcherBackend::Auto;
        assert_eq!(watched.is_current(), uses_inotify, "{choice:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_queue_overflow_falls_back_to_fingerprints() {
    let fixture = Fixture::with(&["file", "noise"]);
    let watched = WatcherRegistry::default().track(record_dependencies(&fixture, &["file"]));
    let capacity = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    for _ in 0..capacity.trim().parse::<usize>().unwrap() / 4 + 1 {
        fixture.rename("noise", "renamed");
        fixture.rename("renamed", "noise");
    }
    fixture.write("file", "text");
    assert!(!watched.is_current());
}

#[test]
fn a_symlink_cycle_falls_back_to_fingerprints() {
    let fixture = Fixture::with(&[]);
    symlink("cycle", fixture.path("cycle")).unwrap();
    let watched = WatcherRegistry::default().track(record_dependencies(&fixture, &["cycle"]));
    assert!(watched.is_current());

    fixture.write("file", "");
    fixture.rename("file", "cycle");
    assert!(!watched.is_current());
}

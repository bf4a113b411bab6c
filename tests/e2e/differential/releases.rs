//! Replays the differences between consecutive releases of published packages, one file at a time.

use super::{
    history::{Change, History, assert_histories_match_batch_checker},
    languages::build_tree,
};
use fastrand::Rng;
use lspd_test_kit::{
    differential::{Tree, copy_entry, list_changed_paths},
    published::{GO_MOD_RELEASES, ReleaseSeries},
    samples::{GOPLS, PYRIGHT, RUST, Sample, TYPESCRIPT},
};

const MAX_CHANGES_PER_HISTORY: usize = 50;

/// The histories use each of `packages` in turn.
fn assert_releases_match(
    sample: &Sample,
    packages: &[ReleaseSeries],
    config_files: &[(&str, &str)],
    default_change_count: usize,
) {
    let mut package_cycle = packages.iter().cycle();
    assert_histories_match_batch_checker(sample, default_change_count, |rng, total| {
        let package = package_cycle.next().unwrap();
        let mut releases = package.read_releases();
        releases.iter_mut().for_each(|(_, tree)| tree.extend(build_tree(config_files)));
        let change_count = total.div_ceil(packages.len()).min(MAX_CHANGES_PER_HISTORY);
        build_history(package.name, &releases, change_count, rng)
    });
}

/// Upgrades from a random release to the newest, then downgrades to the oldest, and so on. The
/// files of a release are applied in random order, so the states between releases have errors.
fn build_history(
    name: &str,
    releases: &[(String, Tree)],
    change_count: usize,
    rng: &mut Rng,
) -> History {
    let last_index = releases.len() - 1;
    let indices = (0..last_index).chain((1..=last_index).rev()).cycle();
    let mut sequence = indices.skip(rng.usize(..last_index)).map(|index| &releases[index]);
    let initial_files = sequence.next().unwrap().1.clone();
    let (mut files, mut changes) = (initial_files.clone(), Vec::new());
    while changes.len() < change_count {
        let (version, release) = sequence.next().unwrap();
        let mut paths = list_changed_paths(&files, release);
        rng.shuffle(&mut paths);
        for path in paths {
            copy_entry(release, &mut files, &path);
            changes.push(Change {
                description: format!("{path} as in {name} {version}"),
                files: files.clone(),
                is_committed: files == *release || rng.usize(..4) != 0,
            });
        }
    }
    changes.truncate(change_count);
    History { initial_files, changes }
}

#[test]
fn python_matches_batch_checker() {
    let packages = [("h11", "h11/"), ("itsdangerous", "itsdangerous/"), ("sqlparse", "sqlparse/")]
        .map(|(name, path_prefix)| ReleaseSeries {
            name,
            path_prefix,
            suffix: ".py",
            excluded_paths: &["/tests/"],
        });
    assert_releases_match(&PYRIGHT, &packages, &[("pyrightconfig.json", "{}\n")], 12);
}

#[test]
fn typescript_matches_batch_checker() {
    let packages = ["immer", "query-core"].map(|name| ReleaseSeries {
        name,
        path_prefix: "src/",
        suffix: ".ts",
        excluded_paths: &["tests"],
    });
    let config = r#"{ "compilerOptions": {
  "strict": true, "skipLibCheck": true, "types": [], "target": "es2020", "module": "preserve"
} }"#;
    let globals = "declare const process: { env: Record<string, string | undefined> };\n";
    let config_files = [("tsconfig.json", config), ("process.d.ts", globals)];
    assert_releases_match(&TYPESCRIPT, &packages, &config_files, 16);
}

#[test]
fn go_matches_batch_checker() {
    let config_files = [("go.mod", "module golang.org/x/mod\n\ngo 1.24\n")];
    assert_releases_match(&GOPLS, &[GO_MOD_RELEASES], &config_files, 12);
}

#[test]
fn rust_matches_batch_checker() {
    let package = ReleaseSeries {
        name: "bytes",
        path_prefix: "src/",
        suffix: ".rs",
        excluded_paths: &["serde"],
    };
    let manifest = "[package]\nname = \"bytes\"\nversion = \"1.0.0\"\nedition = \"2018\"\n\
                    [features]\ndefault = [\"std\"]\nstd = []\n";
    let config_files = [("Cargo.toml", manifest), (".gitignore", "Cargo.lock\n")];
    assert_releases_match(&RUST, &[package], &config_files, 10);
}

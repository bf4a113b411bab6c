use super::{
    manifest::{Entry, Manifest},
    shared_checkout::SharedCheckout,
};
use crate::watch::{DirectoryKind, WatcherRegistry};
use fastrand::Rng;
use lspd_config::Config;
use std::{fs, os::unix::fs::symlink, path::Path, sync::Arc};

/// Any name can become a file, a directory or a symlink, so each replaces each other.
fn apply_random_change(checkout: &Path, rng: &mut Rng) {
    let names = ["a", "b.json", "node_modules"];
    let depth = rng.usize(1..4);
    let path =
        (0..depth).fold(checkout.to_owned(), |path, _| path.join(rng.choice(names).unwrap()));
    for ancestor in path.ancestors().take(depth).filter(|it| it.is_symlink() || it.is_file()) {
        _ = fs::remove_file(ancestor);
    }
    _ = fs::remove_dir_all(&path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    match rng.u8(..6) {
        0 => {}
        1 => symlink(checkout.join("anchor"), path).unwrap(),
        2 => fs::write(path.with_file_name("CACHEDIR.TAG"), "").unwrap(),
        choice => fs::write(path, choice.to_string()).unwrap(),
    }
}

#[tokio::test]
async fn switched_directory_equals_the_checkout_after_random_changes() {
    let (scratch, config) = (tempfile::tempdir().unwrap(), Config::built_in());
    let root = fs::canonicalize(scratch.path()).unwrap();
    let shared =
        SharedCheckout::open_in(&root.join("cache"), &root.join("0"), None).unwrap().unwrap();
    let (watchers, mut checkouts) = (WatcherRegistry::default(), Vec::new());
    for checkout in ["0", "1", "2"].map(|name| root.join(name)) {
        fs::create_dir(&checkout).unwrap();
        fs::write(checkout.join("anchor"), "").unwrap();
        let subscription =
            watchers.watch(&checkout, DirectoryKind::Source).await.subscribe(|_, _| true);
        checkouts.push((Manifest::scan(&checkout, &config), subscription, checkout));
    }
    let (mut rng, mut contents) = (Rng::with_seed(1), Default::default());
    for round in 0..400 {
        let (manifest, subscription, checkout) = &mut checkouts[rng.usize(..3)];
        (0..rng.usize(..4)).for_each(|_| apply_random_change(checkout, &mut rng));
        subscription.scope.barrier().await;
        manifest.update(checkout, &config, subscription.take_batch().changes.keys());
        // The watcher has no event for an empty directory that becomes a cache.
        let list_files = |it: &Manifest| {
            Vec::from_iter(it.entries.clone().into_iter().filter(|(_, it)| *it != Entry::Directory))
        };
        assert_eq!(
            list_files(manifest),
            list_files(&Manifest::scan(checkout, &config)),
            "round {round}"
        );
        // A restarted daemon knows nothing of the directory.
        if rng.u8(..20) == 0 {
            contents = Default::default();
        }
        shared
            .switch(&mut contents, checkout, &Arc::new(manifest.clone()), Arc::default())
            .unwrap();
        assert_eq!(
            Manifest::scan(&shared.directory, &config).entries,
            manifest.entries,
            "round {round}"
        );
    }
}

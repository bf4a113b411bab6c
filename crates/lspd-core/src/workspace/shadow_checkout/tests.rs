use super::*;
use crate::git::{Commit, DiffTracker, testing::ScratchRepository};
use lspd_base::testing::build_seeded_config;
use proptest::{prelude::*, sample::select};
use std::{collections::BTreeMap, time::SystemTime};

/// Checks out `commit` beside the repository.
async fn update_shadow(
    workspaces: &Workspaces,
    scratch: &ScratchRepository,
    commit: &Arc<Commit>,
) -> PathBuf {
    let checkout = scratch.repository.checkout.clone();
    let files = workspaces.list_files(&checkout).await.unwrap();
    let mut tracker =
        DiffTracker::new(&files.scope, scratch.repository.clone(), commit.clone()).await.unwrap();
    tracker.update().await.unwrap();
    let added = files.files.iter().chain(&files.symlinks).filter(|file| !tracker.has_file(file));
    let mut contents: BTreeMap<_, _> = added.map(|file| (file.clone(), Content::Absent)).collect();
    contents.extend(tracker.differing.into_iter().map(|(path, blob)| (path, Content::Blob(blob))));
    let parent = checkout.with_file_name("shadow");
    workspaces.check_out_below(&parent, &Snapshot { checkout, contents }).await.unwrap().directory
}

fn create_workspaces() -> Workspaces {
    Workspaces::new(Arc::default())
}

/// One sorted line per file: its path, and its content and mode or its symlink target.
fn describe_tree(root: &Path) -> Vec<String> {
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    let describe = |path: PathBuf| {
        let (name, metadata) =
            (path.strip_prefix(root).unwrap().display(), path.symlink_metadata().unwrap());
        if let Ok(target) = fs::read_link(&path) {
            return Some(format!("{name} -> {}", target.display()));
        }
        let suffix = if metadata.permissions().mode() & 0o100 == 0 { "" } else { "*" };
        metadata
            .is_file()
            .then(|| format!("{name}{suffix}: {}", fs::read_to_string(&path).unwrap()))
    };
    let mut lines: Vec<_> =
        walker.build().filter_map(|entry| describe(entry.unwrap().into_path())).collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn shadow_has_committed_files_and_symlinks_to_ignored_files() {
    let scratch = ScratchRepository::with_files(&[
        (".gitignore", "generated.py"),
        ("a.py", "old"),
        ("src/b.py", "b"),
    ]);
    let commit = scratch.commit_all().await;
    for name in ["a.py", "added.py", ".added.toml", "uv.lock", "src/generated.py"] {
        scratch.write(name, "new");
    }
    scratch.remove("src/b.py");
    let checkout_before = describe_tree(&scratch.repository.checkout);

    let link = format!("src/generated.py -> {}", scratch.get_path("src/generated.py").display());
    let expected = [".gitignore: generated.py", "a.py: old", "src/b.py: b", &link];
    assert_eq!(
        describe_tree(&update_shadow(&create_workspaces(), &scratch, &commit).await),
        expected
    );
    assert_eq!(describe_tree(&scratch.repository.checkout), checkout_before);
}

#[tokio::test]
async fn workspace_package_resolves_into_shadow() {
    let scratch = ScratchRepository::with_files(&[
        (".gitignore", "node_modules"),
        ("lib/index.js", "old"),
        ("node_modules/@scope/installed/index.js", "installed"),
    ]);
    symlink("../../lib", scratch.get_path("node_modules/@scope/lib")).unwrap();
    let commit = scratch.commit_all().await;
    scratch.write("lib/index.js", "new");

    let packages =
        update_shadow(&create_workspaces(), &scratch, &commit).await.join("node_modules/@scope");
    assert_eq!(fs::read_to_string(packages.join("lib/index.js")).unwrap(), "old");
    assert_eq!(fs::read_to_string(packages.join("installed/index.js")).unwrap(), "installed");
}

#[tokio::test]
async fn unchanged_file_is_not_rewritten_by_another_daemon() {
    let scratch = ScratchRepository::with_files(&[("same.py", "same"), ("edited.py", "old")]);
    let first = scratch.commit_all().await;
    scratch.write("edited.py", "new");
    let second = scratch.commit_all().await;
    let shadow = update_shadow(&create_workspaces(), &scratch, &first).await;
    let file = shadow.join("same.py");
    fs::File::open(&file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    update_shadow(&create_workspaces(), &scratch, &second).await;
    assert_eq!(file.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
    assert_eq!(describe_tree(&shadow), ["edited.py: new", "same.py: same"]);
}

fn replace_entry(scratch: &ScratchRepository, name: &str, kind: &str, content: &str) {
    let path = scratch.get_path(name);
    _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    match kind {
        "absent" => {}
        "symlink" => symlink(content, path).unwrap(),
        "directory" => scratch.write(&format!("{name}/nested"), content),
        _ => {
            // A change of the mode alone is not a difference.
            scratch.write(name, &format!("{kind} {content}"));
            let mode = if kind == "executable" { 0o755 } else { 0o644 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 16, ..build_seeded_config() })]

    #[test]
    fn switching_commits_reproduces_each_committed_tree(
        trees in prop::collection::vec(
            prop::collection::vec(
                (
                    select(&["absent", "file", "executable", "symlink", "directory"]),
                    select(&["one", "two"]),
                ),
                24,
            ),
            3,
        ),
    ) {
        let scratch = ScratchRepository::with_files(&[]);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (workspaces, mut commits) = (create_workspaces(), Vec::new());
        for tree in trees {
            for (index, (kind, content)) in tree.into_iter().enumerate() {
                replace_entry(&scratch, &format!("entry{index}"), kind, content);
            }
            let expected = describe_tree(&scratch.repository.checkout);
            commits.push((runtime.block_on(scratch.commit_all()), expected));
            for (commit, expected) in &commits {
                let shadow = runtime.block_on(update_shadow(&workspaces, &scratch, commit));
                prop_assert_eq!(&describe_tree(&shadow), expected);
            }
        }
    }
}

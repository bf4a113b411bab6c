use super::*;
use crate::git::testing::ScratchRepository;
use lspd_base::text::Text;
use lspd_syntax::occurrences::{Language, find_word_offsets};
use std::fs;

fn get_relative_names(scratch: &ScratchRepository, files: &[PathBuf]) -> String {
    let checkout = &scratch.repository.checkout;
    let names = files.iter().map(|file| file.strip_prefix(checkout).unwrap().to_str().unwrap());
    Vec::from_iter(names).join(" ")
}

async fn list_files(workspaces: &Workspaces, scratch: &ScratchRepository) -> Arc<FileList> {
    workspaces.list_files(&scratch.repository.checkout).await.unwrap()
}

async fn find_all_mentions(
    workspaces: &Workspaces,
    scratch: &ScratchRepository,
    name: &str,
) -> Vec<PathBuf> {
    let (config, checkout) = (Config::built_in(), &scratch.repository.checkout);
    let query = |index: &IdentifierIndex| index.find_all_mentions(name);
    workspaces.with_identifier_index(&config, checkout, query).await.unwrap()
}

#[tokio::test]
async fn inventory_has_tracked_and_unignored_files() {
    let scratch = ScratchRepository::with_files(&[
        (".gitignore", "out/"),
        (".ignore", "vendor/"),
        (".gitmodules", "[submodule \"lib\"]\n\tpath = lib\n"),
        (".cache/tracked", ""),
        (".cache/untracked", ""),
        (".github/new.py", ""),
        ("clone/a.py", ""),
        ("deleted.py", ""),
        ("env/pyvenv.cfg", ""),
        ("lib/.gitignore", "gen.py"),
        ("lib/gen.py", ""),
        ("node_modules/a/a.js", ""),
        ("src/out/ignored.py", ""),
        ("src/out/tracked.py", ""),
        ("vendor/a.py", ""),
    ]);
    for nested in ["lib", "clone"] {
        scratch.run_git(&["-C", nested, "init"]);
        scratch.run_git(&["-C", nested, "add", "--force", "."]);
        scratch.run_git(&["-C", nested, "commit", "--message=test"]);
    }
    let tracked = "lib clone .cache/tracked deleted.py node_modules src/out/tracked.py vendor";
    scratch.run_git(&Vec::from_iter(["add", "--force"].into_iter().chain(tracked.split(' '))));
    scratch.remove("deleted.py");
    scratch.write("lib/new.py", "");

    let workspaces = Workspaces::new(Arc::default());
    let list = list_files(&workspaces, &scratch).await;
    assert_eq!(
        get_relative_names(&scratch, &list.files),
        ".cache/tracked .github/new.py .gitignore .gitmodules .ignore \
         lib/.gitignore lib/gen.py lib/new.py src/out/tracked.py vendor/a.py"
    );
    assert_eq!(get_relative_names(&scratch, &list.checked_files), "src/out/tracked.py");
    let list = workspaces.list_files(&scratch.get_path("src")).await.unwrap();
    assert_eq!(get_relative_names(&scratch, &list.files), "src/out/tracked.py");
}

#[tokio::test]
async fn index_rewrite_replaces_list_only_if_files_differ() {
    let scratch =
        ScratchRepository::with_files(&[(".gitignore", "b.py"), ("a.py", ""), ("b.py", "")]);
    let workspaces = Workspaces::new(Arc::default());
    // A list is rebuilt while the fingerprint of the new `.git/info/exclude` is racy.
    let mut first = list_files(&workspaces, &scratch).await;
    while !first.is_current().await {
        first = list_files(&workspaces, &scratch).await;
    }
    for args in [&["add", "."][..], &["commit", "--message=test"], &["read-tree", "HEAD"]] {
        scratch.run_git(args);
        assert!(Arc::ptr_eq(&first, &list_files(&workspaces, &scratch).await), "{args:?}");
    }
    for (args, expected) in [
        (["add", "--force", "b.py"], ".gitignore a.py b.py"),
        (["rm", "--cached", "b.py"], ".gitignore a.py"),
    ] {
        scratch.run_git(&args);
        let list = list_files(&workspaces, &scratch).await;
        assert_eq!(get_relative_names(&scratch, &list.files), expected);
    }
}

#[tokio::test]
async fn hidden_directories_are_omitted_outside_git() {
    let scratch =
        ScratchRepository::with_files(&[(".rc.js", ""), (".tool/a.py", ""), ("a.py", "")]);
    fs::remove_dir_all(scratch.get_path(".git")).unwrap();
    let list = list_files(&Workspaces::new(Arc::default()), &scratch).await;
    assert_eq!(get_relative_names(&scratch, &list.files), ".rc.js a.py");
}

#[tokio::test]
async fn mentions_omit_binary_and_large_data_but_not_large_code() {
    let (large, oversized) = (" ".repeat(4 << 20) + "total", " ".repeat(17 << 20));
    let scratch = ScratchRepository::with_files(&[
        ("binary", "\0 total"),
        ("large.csv", &large),
        ("large.ipynb", &large),
        ("notes.md", "total"),
        ("oversized.csv", &oversized),
        ("oversized.ipynb", &oversized),
        ("script", &format!("#!/usr/bin/python\n{oversized}")),
    ]);
    let files = find_all_mentions(&Workspaces::new(Arc::default()), &scratch, "total").await;
    assert_eq!(get_relative_names(&scratch, &files), "large.ipynb notes.md oversized.ipynb script");
}

#[tokio::test]
async fn mentions_match_plain_scan_after_random_edits() {
    const FILES: [&str; 8] =
        [".ci/a.py", "a.ipynb", "a.md", "a.php", "a.svelte", "a.ts", "de.po", "run"];
    const NAMES: [&str; 4] = ["total", "größe", "ntotal", "sum"];
    const SEPARATORS: [&str; 10] =
        [" ", "\r\n", "\\n", "\\\\", "\\u003e", "$", "_", "é", ".", "<?php "];
    let mut random = fastrand::Rng::with_seed(12);
    let (scratch, workspaces) =
        (ScratchRepository::with_files(&[]), Workspaces::new(Arc::default()));
    for _ in 0..200 {
        let file = random.choice(FILES).unwrap();
        let content: String = (0..random.usize(..4))
            .flat_map(|_| [random.choice(SEPARATORS).unwrap(), random.choice(NAMES).unwrap()])
            .collect();
        scratch.write(file, &content);
        if content.is_empty() {
            scratch.remove(file);
        }
        for name in NAMES {
            let mentions = find_all_mentions(&workspaces, &scratch, name).await;
            for path in FILES.map(|file| scratch.get_path(file)) {
                let text = Text::read(&path).unwrap_or_else(|_| Text::new(String::new()));
                let content = text.as_str();
                let offsets = find_word_offsets(Language::detect(&path, content), content, name);
                // A plain word that an escape overlaps is the one allowed false positive.
                let is_plain_word = text.find_word(name, 0..content.len()).next().is_some();
                let expected = !offsets.is_empty() || is_plain_word;
                assert_eq!(mentions.contains(&path), expected, "{name} in {path:?}: {content:?}");
            }
        }
    }
}

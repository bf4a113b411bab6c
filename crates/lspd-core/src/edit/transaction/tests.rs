use super::*;
use crate::edit::{ChangeSetBuilder, ProjectBoundary};
use lspd_base::text::Text;
use tempfile::TempDir;

const BEFORE: &str = "a=old b=old c=old pkg/ pkg/data=old pkg/edited=old pkg/removed=old";
const AFTER: &str =
    "a=new lib/ lib/pkg/ lib/pkg/added=new lib/pkg/data=old lib/pkg/edited=new new/ new/c=old";
/// The suffix of each staged file of the change set.
const STAGED_SUFFIXES: [&str; 4] = ["-0.new", "-2.new", "-3.new", "-4.new"];

/// A project, and a change set with every kind of step.
struct Fixture {
    root: PathBuf,
    journal_directory: PathBuf,
    change_set: ChangeSet,
    _temp_directory: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let temp_directory = tempfile::tempdir().unwrap();
        let base = temp_directory.path().canonicalize().unwrap();
        let (root, journal_directory) = (base.join("project"), base.join("journals"));
        fs::create_dir_all(root.join("pkg")).unwrap();
        fs::create_dir(&journal_directory).unwrap();
        for name in ["a", "b", "c", "pkg/data", "pkg/edited", "pkg/removed"] {
            fs::write(root.join(name), "old").unwrap();
        }
        let replace_all = |builder: &mut ChangeSetBuilder, name: &str| {
            let path = root.join(name);
            let get_replacements = |text: &Text| vec![(0..text.as_str().len(), "new".into())];
            builder
                .replace_ranges(&path, Text::read(&path).ok().as_ref(), get_replacements)
                .unwrap();
        };
        let mut builder = create_builder(&root);
        replace_all(&mut builder, "a");
        builder.delete_path(&root.join("b")).unwrap();
        builder.rename_path(&root.join("c"), &root.join("new/c")).unwrap();
        replace_all(&mut builder, "pkg/edited");
        builder.rename_path(&root.join("pkg"), &root.join("lib/pkg")).unwrap();
        builder.create_file(&root.join("lib/pkg/added"), false).unwrap();
        replace_all(&mut builder, "lib/pkg/added");
        builder.delete_path(&root.join("lib/pkg/removed")).unwrap();
        let change_set = builder.build().unwrap();
        Self { root, journal_directory, change_set, _temp_directory: temp_directory }
    }

    /// Calls `inject_fault` between staging and the commit.
    fn write(&self, inject_fault: impl Fn()) -> Result<(), String> {
        let is_cancelled = || {
            inject_fault();
            false
        };
        write_with_journal(&self.journal_directory, &self.change_set, is_cancelled)
            .map_err(|error| error.to_string())
    }

    /// Stores a journal as `name` and stages its files, as a daemon does that then crashes.
    fn stage(&self, name: &str) -> Journal {
        let journal = Journal::new(&self.change_set, "tag");
        fs::write(self.journal_directory.join(name), serde_json::to_vec(&journal).unwrap())
            .unwrap();
        journal.stage(&self.change_set).unwrap();
        journal
    }

    fn recover(&self) {
        recover_journals(&self.journal_directory);
        assert_eq!(list_paths(&self.journal_directory), [""; 0].map(PathBuf::from));
    }

    fn find_path(&self, suffix: &str) -> PathBuf {
        let mut paths = list_paths(&self.root).into_iter();
        paths.find(|path| path.to_string_lossy().ends_with(suffix)).unwrap()
    }

    fn describe_tree(&self) -> String {
        let describe = |path: PathBuf| {
            let name = path.strip_prefix(&self.root).unwrap().display();
            fs::read_to_string(&path).map_or(format!("{name}/"), |text| format!("{name}={text}"))
        };
        list_paths(&self.root).into_iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn assert_rolled_back(&self, result: Result<(), String>) {
        let message = result.unwrap_err();
        assert!(message.starts_with("nothing was written"), "{message}");
        assert_eq!(self.describe_tree(), BEFORE, "{message}");
    }
}

fn create_builder(root: &Path) -> ChangeSetBuilder {
    ChangeSetBuilder::new(ProjectBoundary {
        root: root.to_owned(),
        includes_subdirectories: true,
        is_dependency: Box::new(|path| {
            path.parent().is_some_and(|parent| parent.ends_with("vendor"))
        }),
    })
}

fn list_paths(directory: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        children.flat_map(|child| list_paths(&child).into_iter().chain([child])).collect();
    paths.sort();
    paths
}

#[test]
fn commit_applies_every_step_and_leaves_no_temporary_file() {
    let fixture = Fixture::new();
    fixture.write(|| {}).unwrap();
    assert_eq!(fixture.describe_tree(), AFTER);
    assert!(list_paths(&fixture.journal_directory).is_empty());
}

#[test]
fn overlapping_or_out_of_bounds_directory_move_is_rejected() {
    let Fixture { root, .. } = &Fixture::new();
    for (moves, expected_reason) in [
        (&[("pkg", "pkg/inner")][..], "overlaps"),
        (&[("pkg", "one"), ("one", "two")], "overlaps"),
        (&[("a", "one/a"), ("pkg", "one")], "overlaps"),
        (&[("pkg", "one"), ("pkg/data", "data")], "after moving"),
        (&[("pkg", "a")], "already exists"),
        (&[("pkg", "vendor")], "in a dependency"),
        (&[("pkg", "../outside")], "outside the project"),
    ] {
        let mut builder = create_builder(root);
        let result = moves.iter().try_for_each(|(from, to)| {
            builder.rename_path(&root.join(from), &lspd_base::paths::normalize(&root.join(to)))
        });
        let message = result.and_then(|()| builder.build()).err().unwrap().to_string();
        assert!(message.contains(expected_reason), "{moves:?}: {message}");
    }
}

#[test]
fn conflict_prevents_the_write() {
    for name in ["a", "pkg/edited", "new/c", "lib/pkg"] {
        let fixture = Fixture::new();
        let path = fixture.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "concurrent").unwrap();
        let expected_tree = fixture.describe_tree();

        assert_eq!(fixture.write(|| {}), Err(build_conflict_error(&path).to_string()));
        assert_eq!(fixture.describe_tree(), expected_tree);
    }
}

#[test]
fn staging_failure_rolls_back() {
    let fixture = Fixture::new();
    // The parent of `new/c` is not a directory.
    fs::write(fixture.root.join("new"), "").unwrap();
    let result = fixture.write(|| unreachable!("staging must fail"));
    fs::remove_file(fixture.root.join("new")).unwrap();
    fixture.assert_rolled_back(result);
}

#[test]
fn cancellation_rolls_back() {
    let fixture = Fixture::new();
    let result = write_with_journal(&fixture.journal_directory, &fixture.change_set, || true);
    fixture.assert_rolled_back(result.map_err(|error| error.to_string()));
}

#[test]
fn failure_of_each_file_replacement_rolls_back() {
    for suffix in STAGED_SUFFIXES {
        let fixture = Fixture::new();
        let result = fixture.write(|| fs::remove_file(fixture.find_path(suffix)).unwrap());
        fixture.assert_rolled_back(result);
    }
}

#[test]
fn failure_of_a_deletion_rolls_back() {
    let fixture = Fixture::new();
    let get_backup_path = || {
        let staged = fixture.find_path("-0.new");
        PathBuf::from(staged.to_string_lossy().replace("-0.new", "-1.old"))
    };
    let backup = std::cell::OnceCell::new();
    let result = fixture.write(|| fs::create_dir(backup.get_or_init(get_backup_path)).unwrap());
    fs::remove_dir(backup.get().unwrap()).unwrap();
    assert!(result.is_err());
    assert_eq!(fixture.describe_tree(), BEFORE);
}

#[test]
fn failure_of_the_directory_move_rolls_back_and_keeps_the_foreign_directory() {
    let fixture = Fixture::new();
    let foreign = fixture.root.join("lib/pkg/foreign");
    let result = fixture.write(|| fs::create_dir_all(&foreign).unwrap());
    assert!(foreign.exists());
    fs::remove_dir_all(fixture.root.join("lib")).unwrap();
    fixture.assert_rolled_back(result);
}

#[test]
fn failure_to_mark_the_journal_done_rolls_back() {
    let fixture = Fixture::new();
    let result = fixture.write(|| {
        fs::create_dir(list_paths(&fixture.journal_directory)[0].with_extension("done")).unwrap();
    });
    fixture.assert_rolled_back(result);
}

#[test]
fn failed_rollback_keeps_the_backup_and_names_it() {
    let fixture = Fixture::new();
    // A later step fails without its staged file, and a directory cannot replace `a`.
    let inject_faults = || {
        fs::remove_file(fixture.find_path("-4.new")).unwrap();
        let backup = fixture.find_path("-0.old");
        fs::remove_file(&backup).unwrap();
        fs::create_dir(&backup).unwrap();
    };

    let message = fixture.write(inject_faults).unwrap_err();

    let backup = fixture.find_path("-0.old");
    assert!(message.contains(&*backup.to_string_lossy()), "{message}");
    assert!(!message.contains("nothing was written"), "{message}");
    fs::remove_dir(backup).unwrap();
    assert_eq!(fixture.describe_tree(), BEFORE.replace("a=old b", "a=new b"));
}

#[test]
fn failed_rollback_of_a_directory_move_keeps_its_backups() {
    let fixture = Fixture::new();
    let journal = fixture.stage("journal");
    journal.commit().unwrap();
    fs::create_dir(fixture.root.join("pkg")).unwrap();
    fs::write(fixture.root.join("pkg/edited"), "recreated").unwrap();

    let message = roll_back(&journal).unwrap_err().to_string();

    assert!(message.contains("project/lib/pkg"), "{message}");
    let tree = fixture.describe_tree();
    assert!(tree.starts_with("a=old b=old c=old "), "{tree}");
    for expected in [" pkg/edited=recreated", "pkg/data=old", "-3.old=old"] {
        assert!(tree.contains(expected), "{tree}");
    }
}

#[test]
fn recovery_rolls_back_from_each_crash_point() {
    // `None` is a crash after the last step.
    for suffix in STAGED_SUFFIXES.map(Some).into_iter().chain([None]) {
        let fixture = Fixture::new();
        let journal = fixture.stage("journal");
        // The commit stops at the step whose staged file is missing.
        let staged = suffix.map(|suffix| fixture.find_path(suffix));
        staged.iter().for_each(|path| fs::remove_file(path).unwrap());
        assert_eq!(journal.commit().is_ok(), staged.is_none());
        staged.iter().for_each(|path| fs::write(path, "new").unwrap());

        fixture.recover();

        assert_eq!(fixture.describe_tree(), BEFORE, "{suffix:?}");
    }
}

#[test]
fn recovery_merges_a_partly_moved_directory() {
    let fixture = Fixture::new();
    fixture.stage("journal").commit().unwrap();
    fs::create_dir(fixture.root.join("pkg")).unwrap();
    fs::rename(fixture.root.join("lib/pkg/data"), fixture.root.join("pkg/data")).unwrap();
    fixture.recover();
    assert_eq!(fixture.describe_tree(), BEFORE);
}

#[test]
fn recovery_completes_a_journal_that_is_marked_done() {
    let fixture = Fixture::new();
    fixture.stage("journal.done").commit().unwrap();
    fixture.recover();
    assert_eq!(fixture.describe_tree(), AFTER);
}

#[test]
fn recovery_keeps_the_backup_of_a_deleted_file_whose_path_is_occupied() {
    let fixture = Fixture::new();
    fixture.stage("journal").commit().unwrap();
    fs::write(fixture.root.join("b"), "recreated").unwrap();
    fixture.recover();
    let expected_tree = format!(".lspd-tag-1.old=old {}", BEFORE.replace("b=old", "b=recreated"));
    assert_eq!(fixture.describe_tree(), expected_tree);
}

#[test]
fn recovery_keeps_an_unreadable_journal_and_removes_a_truncated_one() {
    let state = tempfile::tempdir().unwrap();
    fs::write(state.path().join("unreadable"), r#"{"steps":7}"#).unwrap();
    fs::write(state.path().join("truncated"), r#"{"steps":[{"pa"#).unwrap();

    recover_journals(state.path());

    assert!(state.path().join("unreadable").exists());
    assert!(!state.path().join("truncated").exists());
}

//! The worktrees of a repository, read from its git directory.

use lspd_base::{
    fs::TrackedFs,
    git::{read_linked_git_dir, read_pointer_file},
};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

/// A worktree is in use if git has written its index or `HEAD` within this time.
const ACTIVITY_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);

/// The git directory that all worktrees of `checkout` share, canonical.
pub fn find_common_git_dir(checkout: &Path) -> Option<PathBuf> {
    let own = read_linked_git_dir(checkout).unwrap_or(checkout.join(".git"));
    own.join(read_pointer_file(&own.join("commondir"), "").unwrap_or_default()).canonicalize().ok()
}

pub fn has_linked_worktrees(checkout: &Path) -> bool {
    list_worktrees(checkout).len() > 1
}

/// A worktree in use that belongs to the same repository as `directory`, and does not contain it.
pub fn find_other_active_worktree(directory: &Path) -> Option<PathBuf> {
    let checkout = TrackedFs::default().find_checkout(&directory.canonicalize().ok()?)?;
    let is_recent = |file: PathBuf| {
        let modified_at = fs::metadata(file).and_then(|file| file.modified());
        modified_at.is_ok_and(|time| time.elapsed().unwrap_or_default() < ACTIVITY_PERIOD)
    };
    let mut others = list_worktrees(&checkout).into_iter().filter(|(other, _)| *other != checkout);
    let is_active =
        |git_dir: &Path| ["index", "HEAD"].iter().any(|name| is_recent(git_dir.join(name)));
    others.find(|(_, git_dir)| is_active(git_dir)).map(|(other, _)| other)
}

/// Each existing worktree, canonical, with its own git directory.
fn list_worktrees(checkout: &Path) -> Vec<(PathBuf, PathBuf)> {
    let Some(common) = find_common_git_dir(checkout) else { return Vec::new() };
    let git_dirs = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    let linked = git_dirs.map(|entry| entry.path()).filter_map(|git_dir| {
        let pointer_file = git_dir.join(read_pointer_file(&git_dir.join("gitdir"), "")?);
        Some((pointer_file.canonicalize().ok()?.parent()?.to_owned(), git_dir))
    });
    let main = common.parent().filter(|_| common.ends_with(".git"));
    main.map(|main| (main.to_owned(), common.clone())).into_iter().chain(linked).collect()
}

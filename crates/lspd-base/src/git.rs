//! Git's one-line pointer files, and the checkouts of one repository that they connect.

use crate::{dirs, text::Text};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// The path that follows `prefix` in `file`.
pub fn read_pointer_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    Some(Text::read(file).ok()?.as_str().strip_prefix(prefix)?.trim().into())
}

/// The git directory of a linked worktree or a submodule. `None` unless `.git` is a pointer file.
pub fn read_linked_git_dir(checkout: &Path) -> Option<PathBuf> {
    Some(checkout.join(read_pointer_file(&checkout.join(".git"), "gitdir:")?))
}

/// The git directory of the repository of which `worktree` is a linked worktree.
pub fn find_common_git_dir(worktree: &Path) -> Option<PathBuf> {
    let own = fs::canonicalize(read_linked_git_dir(worktree)?).ok()?;
    let common = own.parent().filter(|dir| dir.ends_with("worktrees"))?.parent()?;
    // Anyone can write a `.git` file, so the repository must point back to this worktree.
    (read_worktree_path(&own)? == worktree).then(|| common.to_owned())
}

/// The git directory that `checkout` shares with the other worktrees of its repository.
pub fn get_repository_dir(checkout: &Path) -> PathBuf {
    find_common_git_dir(checkout).unwrap_or(checkout.join(".git"))
}

fn read_worktree_path(git_dir: &Path) -> Option<PathBuf> {
    let pointer = fs::canonicalize(git_dir.join(read_pointer_file(&git_dir.join("gitdir"), "")?));
    Some(pointer.ok().filter(|it| it.ends_with(".git"))?.parent()?.to_owned())
}

/// `None` for a bare repository.
pub fn get_main_checkout(common_git_dir: &Path) -> Option<&Path> {
    common_git_dir.parent().filter(|_| common_git_dir.ends_with(".git"))
}

/// The main checkout, and then the linked worktrees that exist, sorted.
pub fn list_checkouts(common_git_dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(common_git_dir.join("worktrees")).into_iter().flatten().flatten();
    let mut linked: Vec<_> = entries.filter_map(|it| read_worktree_path(&it.path())).collect();
    linked.sort();
    get_main_checkout(common_git_dir).map(Path::to_owned).into_iter().chain(linked).collect()
}

/// The first of [`list_checkouts`], which stands for the repository.
pub fn find_origin(common_git_dir: &Path) -> Option<PathBuf> {
    let main = get_main_checkout(common_git_dir).map(Path::to_owned);
    main.or_else(|| list_checkouts(common_git_dir).into_iter().next())
}

/// The symlink from a shared checkout in lspd's cache to its origin.
pub fn get_origin_link(shared_checkout: &Path) -> PathBuf {
    shared_checkout.with_added_extension("origin")
}

/// Maps `path` in a shared checkout to the same relative path in its origin.
pub fn map_to_origin(path: &Path) -> Option<PathBuf> {
    let cache = fs::canonicalize(dirs::get_cache_dir()).ok()?;
    let checkout = cache.join(PathBuf::from_iter(path.strip_prefix(&cache).ok()?.iter().take(2)));
    Some(crate::paths::rebase(path, &checkout, &fs::read_link(get_origin_link(&checkout)).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_git_dir_relative_to_checkout() {
        let checkout = tempfile::tempdir().unwrap();
        for (content, expected) in [
            ("gitdir: /main/.git/worktrees/a b\n", Some("/main/.git/worktrees/a b".into())),
            ("gitdir: ../.git/modules/a\r\n", Some(checkout.path().join("../.git/modules/a"))),
            ("/main/.git\n", None),
        ] {
            std::fs::write(checkout.path().join(".git"), content).unwrap();
            assert_eq!(read_linked_git_dir(checkout.path()), expected, "{content}");
        }
    }
}

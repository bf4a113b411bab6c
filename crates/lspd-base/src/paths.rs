//! Path classification and manipulation.

use crate::dirs::get_home_dir;
use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub const PACKAGE_DIRS: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];

/// Whether `dir` is a shared directory that cannot be a project, such as `/`, home or `/tmp`.
pub fn is_shared_directory(dir: &Path) -> bool {
    static SHARED_DIRS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let dirs = [get_home_dir().to_owned(), env::temp_dir(), "/tmp".into(), "/usr/local".into()];
        dirs.iter().filter_map(|shared_dir| fs::canonicalize(shared_dir).ok()).collect()
    });
    SHARED_DIRS.iter().any(|shared_dir| shared_dir.starts_with(dir))
}

/// Resolves `.` and `..` lexically.
pub fn normalize(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            std::path::Component::ParentDir => _ = normalized.pop(),
            component => normalized.push(component),
        }
        normalized
    })
}

/// The targets of the relative paths in `text` that start with `../`. `text` is that of `file`.
pub fn list_parent_references(file: &Path, text: &str) -> impl Iterator<Item = PathBuf> {
    let tokens = text.split(|it: char| it.is_whitespace() || "\"'=:,".contains(it));
    // A flag or a variable can precede the path, as in `-I../include`.
    let references = tokens.filter_map(|token| {
        let (prefix, path) = token.split_at(token.find("../")?);
        (!prefix.ends_with('/') || prefix.ends_with("./") || prefix.ends_with("}/")).then_some(path)
    });
    references.map(|token| normalize(&file.with_file_name(token)))
}

/// Replaces the prefix `from` of `path` with `to`. A path without that prefix is unchanged.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or(path.to_owned(), |rest| to.join(rest).components().collect())
}

/// The outermost directory of installed packages that `path` is, or is in.
pub fn find_packages_dir(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|dir| PACKAGE_DIRS.iter().any(|name| dir.ends_with(name))).last()
}

/// The `node_modules` directories that Node searches from `path`, nearest first. They may not exist.
pub fn iter_node_modules(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().map(|dir| dir.join("node_modules"))
}

/// [`iter_node_modules`] without shared directories such as `/tmp`, which other users can write.
pub fn iter_project_node_modules(path: &Path) -> impl Iterator<Item = PathBuf> {
    iter_node_modules(path).take_while(|dir| !dir.parent().is_some_and(is_shared_directory))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_node_modules_exclude_shared_directories() {
        let path = Path::new("/srv/app");
        let expected = ["/srv/app/node_modules", "/srv/node_modules", "/node_modules"];
        assert_eq!(Vec::from_iter(iter_node_modules(path)), expected.map(PathBuf::from));

        let project = fs::canonicalize("/tmp").unwrap().join("app");
        assert_eq!(
            Vec::from_iter(iter_project_node_modules(&project)),
            [project.join("node_modules")]
        );
    }
}

//! The paths inside files, which must keep their meaning in a copy of the checkout.

use lspd_base::{hash::stable_hash, paths::list_parent_references};
use lspd_config::Config;
use lspd_config::catalog::ServerSpec;
use memchr::memmem;
use std::{borrow::Cow, os::unix::ffi::OsStrExt, path::Path};
use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

/// The files in which tools record the checkout's absolute path, such as `compile_commands.json`
/// and the `.pth` file of an editable install. Sources are never rewritten, as positions would move.
const RELOCATED_SUFFIXES: [&str; 9] = [
    ".json",
    ".pth",
    ".egg-link",
    ".toml",
    ".cfg",
    ".clangd",
    "compile_flags.txt",
    "go.work",
    "go.mod",
];

/// Replaces the directory `from` with `to`, where it is not the start of a longer name.
pub fn replace_directory<'a>(content: &'a [u8], from: &[u8], to: &[u8]) -> Cow<'a, [u8]> {
    let continues_name = |rest: &[u8]| match rest {
        // A full stop can also end a sentence.
        [b'.', next, ..] => next.is_ascii_alphanumeric(),
        [next, ..] => next.is_ascii_alphanumeric() || b"-_".contains(next) || !next.is_ascii(),
        [] => false,
    };
    let (mut replaced, mut end) = (Vec::new(), 0);
    for start in memmem::find_iter(content, from) {
        if !continues_name(&content[start + from.len()..]) {
            replaced.extend([&content[end..start], to].concat());
            end = start + from.len();
        }
    }
    match end {
        0 => content.into(),
        _ => [&replaced, &content[end..]].concat().into(),
    }
}

/// The content that the file `relative` of the checkout `from` has in its copy `to`.
pub fn relocate_content<'a>(
    from: &Path,
    to: &Path,
    relative: &Path,
    content: &'a [u8],
) -> Cow<'a, [u8]> {
    let name = relative.as_os_str().as_bytes();
    let is_editable_install =
        relative.file_name().is_some_and(|it| it.as_bytes().starts_with(b"__editable__"));
    match is_editable_install
        || RELOCATED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()))
    {
        true => replace_directory(content, from.as_os_str().as_bytes(), to.as_os_str().as_bytes()),
        false => content.into(),
    }
}

/// Equal for files whose copies are equal.
pub fn hash_content(checkout: &Path, relative: &Path, content: &[u8]) -> u64 {
    stable_hash(&relocate_content(checkout, Path::new("\0"), relative, content))
}

/// What the relative paths in a source or config lead to, outside its checkout.
pub fn list_external_paths(
    checkout: &Path,
    relative: &Path,
    content: &[u8],
    config: &Config,
) -> BTreeSet<PathBuf> {
    let is_input =
        |spec: &Arc<ServerSpec>| spec.is_code(relative) || spec.project_files.matches(relative);
    if memmem::find(content, b"../").is_none() || !config.servers.iter().any(is_input) {
        return BTreeSet::new();
    }
    let (file, text) = (checkout.join(relative), String::from_utf8_lossy(content));
    let targets = list_parent_references(&file, &text).filter(|it| !it.starts_with(checkout));
    // An import can omit its extension, so its parent counts too.
    let paths = targets.flat_map(|target| [target.parent().map(Path::to_owned), Some(target)]);
    paths.flatten().filter(|path| !checkout.starts_with(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directory_is_replaced_only_as_a_whole_name() {
        let content = b"-I/a/b/include \"/a/b\" /a/b-2/c /a/b.old /a/bc /a/b. /a/b";
        assert_eq!(
            str::from_utf8(&replace_directory(content, b"/a/b", b"/x")),
            Ok("-I/x/include \"/x\" /a/b-2/c /a/b.old /a/bc /x. /x")
        );
    }
}

//! The search paths that a pyright config sets in place of those that lspd passes.

use crate::routing::config_chain::list_config_tables;
use lspd_base::{fs::TrackedFs, json, paths::find_packages_dir};
use lspd_config::catalog::ServerSpec;
use serde_json::Value;
use std::path::Path;

/// Whether the server for `root` will search the canonical `directory` before the installed packages,
/// if lspd asks it to.
pub fn can_add_search_path(
    tracked_fs: &mut TrackedFs,
    spec: &ServerSpec,
    root: &Path,
    directory: &Path,
) -> bool {
    let Some(key) = spec.search_path_key.as_deref() else { return true };
    list_config_tables(tracked_fs, spec, root).iter().all(|(file, table)| {
        let resolve = |path: &str| tracked_fs.canonicalize(&file.with_file_name(path));
        let is_listed = |list: &Value| {
            let mut paths = json::iter_strings(list).filter_map(resolve);
            let first = paths.find(|it| it == directory || find_packages_dir(it).is_some());
            first.is_some_and(|it| it == directory)
        };
        // An environment searches its own root first. lspd does not pass `root`.
        let is_searched = |environment: &Value| {
            let own_root = environment["root"].as_str().map_or(Some(root.to_owned()), resolve);
            own_root.is_some_and(|it| it == directory)
                || environment.get(key).map_or(directory != root, is_listed)
        };
        let environments = table["executionEnvironments"].as_array().into_iter().flatten();
        environments.chain([table]).all(is_searched)
    })
}

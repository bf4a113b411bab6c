//! The directories from which pyright resolves an absolute import, apart from the importer's own
//! and those above it.

use super::{ExternalNames, ModuleGraph, ModuleIndex};
use crate::routing::LaunchConfig;
use lspd_syntax::module_summary::python::hash_top_level_key;
use serde_json::Value;
use std::{collections::HashSet, env, path::PathBuf};

/// Text in a config with which any directory may be a search root.
pub(super) const SEARCH_PATH_SETTINGS: [&str; 6] =
    ["extraPaths", "executionEnvironments", "stubPath", "typeshedPath", "venvPath", "extends"];
const DEFAULT_ROOTS: [&str; 3] = ["", "src", "typings"];

/// Those that `launch` may add to the interpreter's own. Blocking.
pub(super) fn list_search_roots(launch: &LaunchConfig) -> HashSet<PathBuf> {
    let mut paths = Vec::from(DEFAULT_ROOTS.map(PathBuf::from));
    paths.extend(launch.extra_watch_dirs.iter().map(|(directory, _)| directory.clone()));
    let variables = [launch.get_env().remove("PYTHONPATH"), env::var("PYTHONPATH").ok()];
    paths.extend(variables.iter().flatten().flat_map(env::split_paths));
    let mut values = vec![launch.get_settings()];
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => paths.push(text.into()),
            Value::Array(items) => values.extend(items),
            Value::Object(table) => values.extend(table.into_values()),
            _ => {}
        }
    }
    let paths = paths.into_iter().map(|path| launch.root.dir.join(path));
    paths.flat_map(|path| [path.canonicalize().ok(), Some(path)]).flatten().collect()
}

impl ModuleIndex {
    /// Other checkers also guess roots from the project's layout.
    pub(super) fn knows_search_roots(&self) -> bool {
        self.spec.type_display.is_some() && !self.has_search_path_setting
    }

    /// Keeps `import json` from reaching a package's submodule `json`.
    pub(super) fn restrict_top_level_imports(
        &self,
        graph: &mut ModuleGraph,
        external: &ExternalNames,
    ) {
        for module in 0..graph.modules.len() {
            let file = graph.modules[module].0;
            let is_package = file.file_stem().is_some_and(|stem| stem == "__init__");
            let path = file.parent().filter(|_| is_package).unwrap_or(file);
            let (Some(directory), Some(name)) = (path.parent(), path.file_stem()) else { continue };
            let key = hash_top_level_key(&name.to_string_lossy());
            if graph.has_key(key)
                && self.summaries.contains_key(&directory.join("__init__.py"))
                && !external.search_roots.contains(directory)
            {
                graph.restrict_key(module, key, directory);
            }
        }
    }
}

//! The project's interpreter and import paths.
//!
//! | Variable | Value |
//! |---|---|
//! | `python` | an interpreter that is safe to run |
//! | `venv` | the environment |
//! | `source_paths` | editable installs and workspace members |
//! | `search_paths` | those, and the environment's packages if its interpreter may not run |

use super::{
    dependencies, python_environment,
    resolved::{ResolvedToolchain, find_server_only, to_path_value},
    search_paths::can_add_search_path,
};
use crate::{
    routing::{LaunchError, SetupProblem},
    watch::DirectoryKind,
};
use lspd_base::{
    fs::TrackedFs,
    json,
    paths::{find_packages_dir, is_shared_directory},
};
use lspd_config::{catalog::ServerSpec, executables::ExecutableResolver};
use serde_json::Value;
use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn find_python(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let mut toolchain = find_server_only(spec, resolver, &[".venv/bin", "venv/bin"])?;
    let environment = python_environment::find_environment(resolver);
    let environment_python =
        environment.as_ref().and_then(|dir| resolver.find_in(&[dir.join("bin")], "python").pop());
    let packages = environment
        .as_ref()
        .map(|dir| find_site_packages(resolver.tracked_fs, dir))
        .unwrap_or_default();
    let mut sources = find_workspace_members(resolver.tracked_fs, &resolver.root.dir);
    for dir in &packages {
        sources.extend(find_editable_installs(resolver.tracked_fs, dir));
        // A server does not see a change through the link, so it must import the target.
        for (link, target) in list_linked_packages(resolver.tracked_fs, dir) {
            let parent = target.parent().filter(|_| link.file_name() == target.file_name());
            let root = &resolver.root.dir;
            match parent.filter(|it| can_add_search_path(resolver.tracked_fs, spec, root, it)) {
                Some(parent) => sources.push(parent.to_owned()),
                None => {
                    toolchain.diagnostics_problem = Some(SetupProblem::without_fix(format!(
                        "{} is a symlink to {}, whose changes `{}` may miss; put that package on its search path",
                        link.display(),
                        target.display(),
                        spec.id
                    )))
                }
            }
        }
    }
    sources.retain(|dir| *dir != resolver.root.dir);
    sources.sort();
    sources.dedup();
    toolchain.missing_dependencies = dependencies::check_python(resolver, &packages, &sources);

    let to_path_list =
        |dirs: &mut dyn Iterator<Item = &PathBuf>| dirs.map(|dir| to_path_value(dir)).collect();
    let extra_packages = packages.iter().filter(|_| environment_python.is_none());
    toolchain
        .variables
        .insert("search_paths", to_path_list(&mut sources.iter().chain(extra_packages)));
    toolchain.variables.insert("source_paths", to_path_list(&mut sources.iter()));
    let python = environment_python
        .or_else(|| resolver.find_on_path("python3"))
        .or_else(|| resolver.find_on_path("python"));
    // `PYENV_VERSION` is part of the launch key, so it is passed only if a shim will read it.
    let is_shim = |program: &PathBuf| program.parent().is_some_and(|dir| dir.ends_with("shims"));
    if python.iter().chain(toolchain.programs.first()).any(is_shim) {
        toolchain.caller_env.push("PYENV_VERSION");
    }
    toolchain.variables.insert("python", python.as_deref().map_or(Value::Null, to_path_value));
    toolchain.variables.insert("venv", environment.as_deref().map_or(Value::Null, to_path_value));
    toolchain
        .extra_watch_dirs
        .extend(packages.into_iter().map(|dir| (dir, DirectoryKind::Packages)));
    toolchain.extra_watch_dirs.extend(sources.into_iter().map(|dir| (dir, DirectoryKind::Source)));
    Ok(toolchain)
}

fn find_site_packages(tracked_fs: &mut TrackedFs, environment: &Path) -> Vec<PathBuf> {
    let versions = tracked_fs
        .list_directory(&environment.join("lib"))
        .into_iter()
        .filter(|dir| !dir.is_symlink());
    let is_python = |dir: &PathBuf| {
        dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with("py"))
    };
    versions
        .filter(is_python)
        .map(|dir| dir.join("site-packages"))
        .filter(|dir| tracked_fs.exists(dir))
        .collect()
}

/// The directories that `.pth` files list. Their `import` lines are code, and are ignored.
fn find_editable_installs(tracked_fs: &mut TrackedFs, packages: &Path) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for file in tracked_fs
        .list_directory(packages)
        .iter()
        .filter(|file| file.extension().is_some_and(|extension| extension == "pth"))
    {
        let Some(text) = tracked_fs.read_text(file) else { continue };
        let lines = text.as_str().lines().map(str::trim).filter(|line| !line.is_empty());
        dirs.extend(lines.filter_map(|line| fs::canonicalize(packages.join(line)).ok()));
    }
    dirs.retain(|dir| dir.is_dir() && !is_shared_directory(dir) && !dir.starts_with(packages));
    dirs
}

/// The symlinks to sources that `flit install --symlink` makes, each with its target.
fn list_linked_packages(tracked_fs: &mut TrackedFs, packages: &Path) -> Vec<(PathBuf, PathBuf)> {
    let links = tracked_fs.list_directory(packages).into_iter().filter(|it| it.is_symlink());
    let links = links.filter_map(|link| Some((link.clone(), fs::canonicalize(link).ok()?)));
    let is_source = |target: &Path| {
        (target.is_dir() || target.extension().is_some_and(|it| it == "py"))
            && find_packages_dir(target).is_none()
            && target.parent().is_some_and(|parent| !is_shared_directory(parent))
    };
    links.filter(|(_, target)| is_source(target)).collect()
}

/// The source directories of a uv workspace's members, so that they resolve before `uv sync` has
/// run.
fn find_workspace_members(tracked_fs: &mut TrackedFs, root: &Path) -> Vec<PathBuf> {
    let project = tracked_fs.read_table(&root.join("pyproject.toml")).unwrap_or_default();
    let workspace = json::get_nested(&project, "tool.uv.workspace");
    let mut expand_patterns = |key: &str| -> Vec<PathBuf> {
        json::iter_strings(&workspace[key])
            .flat_map(|pattern| expand_glob(tracked_fs, root, pattern))
            .collect()
    };
    let (mut members, excluded) = (expand_patterns("members"), expand_patterns("exclude"));
    members.extend(workspace.is_object().then(|| root.to_owned()));
    members.retain(|dir| !excluded.contains(dir) && tracked_fs.exists(&dir.join("pyproject.toml")));
    let get_source_dir =
        |dir: PathBuf| if tracked_fs.exists(&dir.join("src")) { dir.join("src") } else { dir };
    members.into_iter().map(get_source_dir).collect()
}

fn expand_glob(tracked_fs: &mut TrackedFs, root: &Path, pattern: &str) -> Vec<PathBuf> {
    let parts = pattern.split('/').filter(|part| !matches!(*part, "" | "."));
    parts.fold(vec![root.to_owned()], |dirs, part| {
        let Ok(glob) = globset::Glob::new(part).map(|glob| glob.compile_matcher()) else {
            return Vec::new();
        };
        let entries = dirs.iter().flat_map(|dir| tracked_fs.list_directory(dir));
        entries.filter(|entry| entry.file_name().is_some_and(|name| glob.is_match(name))).collect()
    })
}

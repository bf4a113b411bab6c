//! Finds a project's Python environment without running any tool.

use base64::{Engine, engine::general_purpose::URL_SAFE};
use lspd_base::{dirs, fs::TrackedFs, json};
use lspd_config::executables::ExecutableResolver;
use sha2::{Digest, Sha256};
use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

const PROJECT_ENVIRONMENT_DIRS: [&str; 4] = [".venv", "venv", ".conda", ".pixi/envs/default"];

/// The project's environment takes precedence: an agent often inherits another checkout's
/// `VIRTUAL_ENV`.
pub fn find_environment(resolver: &mut ExecutableResolver) -> Option<PathBuf> {
    let ancestors = resolver.tracked_fs.list_ancestors(&resolver.root.dir);
    let project_environment = ancestors.iter().find_map(|dir| {
        find_in_project(resolver.tracked_fs, dir)
            .or_else(|| find_poetry_environment(resolver, dir))
            .or_else(|| find_conda_environment(resolver.tracked_fs, dir))
    });
    project_environment.or_else(|| {
        let active =
            ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| resolver.env.get(name));
        let mut active = active.filter_map(|dir| fs::canonicalize(dir).ok());
        active.find(|dir| resolver.tracked_fs.exists(&dir.join("bin/python")))
    })
}

pub fn find_in_project(tracked_fs: &mut TrackedFs, dir: &Path) -> Option<PathBuf> {
    let mut candidates = PROJECT_ENVIRONMENT_DIRS.iter().map(|name| dir.join(name));
    candidates.find(|dir| {
        ["pyvenv.cfg", "conda-meta"].iter().any(|marker| tracked_fs.exists(&dir.join(marker)))
    })
}

/// Poetry names it `NAME-HASH-pyVERSION`, where the hash is of the project's path.
fn find_poetry_environment(resolver: &mut ExecutableResolver, dir: &Path) -> Option<PathBuf> {
    let project = resolver.tracked_fs.read_table(&dir.join("pyproject.toml")).unwrap_or_default();
    if json::get_nested(&project, "tool.poetry").is_null()
        && !resolver.tracked_fs.exists(&dir.join("poetry.lock"))
    {
        return None;
    }
    let get_path_variable = |name: &str| resolver.env.get(name).map(PathBuf::from);
    let cache = get_path_variable("POETRY_CACHE_DIR")
        .unwrap_or(dirs::get_cache_dir().with_file_name("pypoetry"));
    let environments_dir =
        get_path_variable("POETRY_VIRTUALENVS_PATH").unwrap_or(cache.join("virtualenvs"));
    let hash_infix =
        format!("-{}-py", &URL_SAFE.encode(Sha256::digest(dir.as_os_str().as_bytes()))[..8]);
    // `poetry env use` records its choice among several.
    let selections =
        resolver.tracked_fs.read_table(&environments_dir.join("envs.toml")).unwrap_or_default();
    let get_rank = |path: &PathBuf| {
        let (name, version) = path.file_name()?.to_str()?.split_once(&hash_infix)?;
        let is_selected =
            selections[format!("{name}{}", hash_infix.trim_end_matches("-py"))]["minor"] == version;
        Some(((is_selected, version.len(), version.to_owned()), path.clone()))
    };
    resolver
        .tracked_fs
        .list_directory(&environments_dir)
        .iter()
        .filter_map(get_rank)
        .max()
        .map(|(_, path)| path)
}

/// The environment that `environment.yml` names, from conda's `environments.txt`.
fn find_conda_environment(tracked_fs: &mut TrackedFs, dir: &Path) -> Option<PathBuf> {
    let file = ["environment.yml", "environment.yaml"]
        .iter()
        .find_map(|candidate| tracked_fs.read_text(&dir.join(candidate)))?;
    let name = file.as_str().lines().find_map(|line| line.strip_prefix("name:"))?;
    let name = name.split('#').next()?.trim().trim_matches(['"', '\'']);
    let registry = tracked_fs.read_text(&dirs::get_home_dir().join(".conda/environments.txt"))?;
    let mut candidates = registry.as_str().lines().map(PathBuf::from);
    candidates.find(|candidate| {
        candidate.file_name().is_some_and(|file_name| file_name == name)
            && tracked_fs.exists(&candidate.join("bin/python"))
    })
}

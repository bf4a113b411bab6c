//! Detects that a checkout's dependencies are not installed, so that one note can replace all the
//! resulting import errors.

use crate::routing::{SetupProblem, launch_error::quote_path};
use lspd_base::{dirs, fs::TrackedFs, git, json, paths};
use lspd_config::{Root, executables::ExecutableResolver};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Marker files of package managers, each with the install command.
const NODE_INSTALLERS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm install"),
    ("pnpm-workspace.yaml", "pnpm install"),
    ("yarn.lock", "yarn install"),
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
    ("package.json", "npm install"),
];
const GO_INSTALLERS: &[(&str, &str)] = &[("go.mod", "go mod download")];
const PYTHON_INSTALLERS: &[(&str, &str)] = &[
    ("uv.lock", "uv sync"),
    ("poetry.lock", "poetry install"),
    ("pdm.lock", "pdm install"),
    ("environment.yml", "conda env create"),
    ("requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"),
    ("pyproject.toml", "python3 -m venv .venv && .venv/bin/pip install -e ."),
];

/// A reason why a project's imports may not resolve.
#[derive(Debug, Clone, PartialEq)]
pub struct MissingDependencies {
    pub problem: SetupProblem,
    confirmation: Confirmation,
}

/// The condition that confirms the problem. The packages may be installed elsewhere, such as
/// system-wide.
#[derive(Debug, Clone, PartialEq)]
enum Confirmation {
    /// No condition: the imports resolve, but into another checkout.
    Always,
    AnyFailedImport,
    /// A failed import of one of these Python distributions.
    Distributions(Vec<String>),
    /// A failed import from one of these Go modules.
    Modules(Vec<String>),
}

impl MissingDependencies {
    /// `unresolved_imports` excludes relative imports.
    pub fn is_confirmed_by(&self, unresolved_imports: &[&str]) -> bool {
        match &self.confirmation {
            Confirmation::Always => true,
            Confirmation::AnyFailedImport => !unresolved_imports.is_empty(),
            Confirmation::Distributions(names) => unresolved_imports.iter().any(|module| {
                let top_level = normalize_name(module.split('.').next().unwrap_or_default());
                // `yaml` comes from PyYAML, and `dateutil` from python-dateutil.
                let provides = |name: &String| {
                    *name == top_level
                        || name.split('_').any(|word| {
                            word == top_level || word.strip_prefix("py") == Some(&top_level)
                        })
                };
                names.iter().any(provides)
            }),
            Confirmation::Modules(names) => unresolved_imports
                .iter()
                .any(|package| names.iter().any(|name| Path::new(package).starts_with(name))),
        }
    }
}

pub fn check_node(resolver: &mut ExecutableResolver) -> Option<MissingDependencies> {
    let root = &resolver.root.dir;
    let package = resolver.tracked_fs.read_table(&root.join("package.json")).ok()?;
    let is_workspace = !is_empty(&package["workspaces"])
        || resolver.tracked_fs.exists(&root.join("pnpm-workspace.yaml"));
    if !is_workspace
        && ["dependencies", "devDependencies"].iter().all(|key| is_empty(&package[key]))
    {
        return None;
    }
    let mut markers = paths::iter_project_node_modules(root)
        .flat_map(|dir| [dir.clone(), dir.with_file_name(".pnp.cjs")]);
    let installed = markers
        .find(|marker| resolver.tracked_fs.exists(marker))
        .and_then(|entry| resolver.tracked_fs.canonicalize(&entry));
    let owner_dir = installed.as_deref().and_then(Path::parent);
    let (description, confirmation) = match owner_dir {
        Some(owner_dir) if owner_dir.starts_with(&resolver.root.project) => return None,
        // Its symlinks point to that checkout's copies of the workspace packages.
        Some(owner_dir) if is_workspace && resolver.tracked_fs.exists(&owner_dir.join(".git")) => (
            format!("the project's packages resolve into {}", owner_dir.display()),
            Confirmation::Always,
        ),
        // A symlink to packages that are stored elsewhere.
        Some(owner_dir) if !root.starts_with(owner_dir) => return None,
        _ => ("the project's dependencies are not installed".into(), Confirmation::AnyFailedImport),
    };
    Some(MissingDependencies { problem: build_node_problem(resolver, &description), confirmation })
}

pub fn build_node_problem(resolver: &mut ExecutableResolver, description: &str) -> SetupProblem {
    build_problem(resolver.tracked_fs, &resolver.root.dir, NODE_INSTALLERS, description)
}

/// `packages` are the environment's `site-packages` directories. `sources` are the workspace
/// members and the targets of editable installs.
pub fn check_python(
    resolver: &mut ExecutableResolver,
    packages: &[PathBuf],
    sources: &[PathBuf],
) -> Option<MissingDependencies> {
    let (tracked_fs, root) = (&mut *resolver.tracked_fs, &resolver.root.dir);
    let projects = sources.iter().flat_map(|dir| dir.ancestors().take(2));
    let (members, others): (BTreeSet<_>, BTreeSet<_>) =
        projects.chain([&**root]).partition(|dir| dir.starts_with(root));
    let mut read_project_name = |dir: &Path| {
        let project = tracked_fs.read_table(&dir.join("pyproject.toml")).ok()?;
        json::get_nested(&project, "project.name").as_str().map(normalize_name)
    };
    let own_names: Vec<_> = members.iter().filter_map(|dir| read_project_name(dir)).collect();
    if let Some(other_checkout) = others
        .iter()
        .find(|dir| read_project_name(dir).is_some_and(|name| own_names.contains(&name)))
    {
        let description =
            format!("the environment imports this project from {}", other_checkout.display());
        return Some(MissingDependencies {
            problem: build_problem(tracked_fs, root, PYTHON_INSTALLERS, &description),
            confirmation: Confirmation::Always,
        });
    }
    // The system's Python may have other versions of the same packages.
    if packages.is_empty()
        && let Some(main) = find_main_environment(tracked_fs, resolver.root)
    {
        let description =
            format!("this worktree has no Python environment, and cannot use {}", main.display());
        return Some(MissingDependencies {
            problem: build_problem(tracked_fs, root, PYTHON_INSTALLERS, &description),
            confirmation: Confirmation::Always,
        });
    }
    let mut declared: Vec<_> =
        members.iter().flat_map(|dir| read_requirements(tracked_fs, dir)).collect();
    declared.retain(|name| !own_names.contains(name));
    let installed = packages.iter().flat_map(|dir| tracked_fs.list_directory(dir));
    let mut installed = installed
        .filter_map(|entry| Some(normalize_name(entry.file_name()?.to_str()?.split('-').next()?)));
    if declared.is_empty() || installed.any(|name| declared.contains(&name)) {
        return None;
    }
    let description = match packages {
        [] => "the project has no Python environment",
        _ => "the project's dependencies are not installed",
    };
    Some(MissingDependencies {
        problem: build_problem(tracked_fs, root, PYTHON_INSTALLERS, description),
        confirmation: Confirmation::Distributions(declared),
    })
}

/// For a root in a linked worktree, the environment of the same root in the main checkout.
fn find_main_environment(tracked_fs: &mut TrackedFs, root: &Root) -> Option<PathBuf> {
    let git_dir = git::find_common_git_dir(&root.project)?;
    let main_root = paths::rebase(&root.dir, &root.project, git::get_main_checkout(&git_dir)?);
    let mut ancestors = tracked_fs.list_ancestors(&main_root).into_iter();
    ancestors.find_map(|dir| super::python_environment::find_in_project(tracked_fs, dir))
}

/// The distributions that a project needs.
fn read_requirements(tracked_fs: &mut TrackedFs, dir: &Path) -> Vec<String> {
    let project = tracked_fs.read_table(&dir.join("pyproject.toml")).unwrap_or_default();
    let requirements_file = tracked_fs.read_text(&dir.join("requirements.txt"));
    let poetry_dependencies =
        json::get_nested(&project, "tool.poetry.dependencies").as_object().into_iter().flatten();
    let requirements = json::iter_strings(json::get_nested(&project, "project.dependencies"))
        .chain(poetry_dependencies.map(|(name, _)| name.as_str()).filter(|name| *name != "python"))
        .chain(requirements_file.iter().flat_map(|text| text.as_str().lines()));
    let requirements =
        requirements.map(str::trim).filter(|line| line.starts_with(char::is_alphanumeric));
    let ends_name = |character: char| !character.is_alphanumeric() && !"-_.".contains(character);
    requirements.filter_map(|line| line.split(ends_name).next()).map(normalize_name).collect()
}

fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

/// In a trusted project gopls fetches them itself.
pub fn check_go(resolver: &mut ExecutableResolver) -> Option<MissingDependencies> {
    let root = &resolver.root.dir;
    if resolver.trusted || resolver.tracked_fs.exists(&root.join("vendor")) {
        return None;
    }
    let get_path_variable = |name: &str| {
        std::env::split_paths(resolver.env.get(name)?).next().filter(|entry| entry.is_absolute())
    };
    let cache = get_path_variable("GOMODCACHE").unwrap_or(
        get_path_variable("GOPATH").unwrap_or(dirs::get_home_dir().join("go")).join("pkg/mod"),
    );
    let file = resolver.tracked_fs.read_text(&root.join("go.mod"))?;
    let (replaced, lines): (Vec<_>, Vec<_>) =
        file.as_str().lines().partition(|line| line.contains("=>"));
    let required = lines.iter().filter(|line| !line.contains("// indirect")).filter_map(|line| {
        let mut words = line.split_whitespace().skip_while(|word| *word == "require");
        let (name, version) = (words.next()?, words.next()?);
        let is_replaced =
            replaced.iter().any(|line| line.split_whitespace().any(|word| word == name));
        (name.contains('.') && version.starts_with('v') && !is_replaced).then_some((name, version))
    });
    // The module cache encodes an uppercase letter as `!` and its lowercase form.
    let get_cached_path = |name: &str, version: &str| {
        let escape_character = |character: char| {
            character
                .is_ascii_uppercase()
                .then_some('!')
                .into_iter()
                .chain([character.to_ascii_lowercase()])
        };
        cache.join(
            format!("{name}@{version}").chars().flat_map(escape_character).collect::<String>(),
        )
    };
    let missing = required
        .filter(|(name, version)| !resolver.tracked_fs.exists(&get_cached_path(name, version)));
    let missing: Vec<_> = missing.map(|(name, _)| name.to_owned()).collect();
    let problem = build_problem(
        resolver.tracked_fs,
        root,
        GO_INSTALLERS,
        "the project's modules are not downloaded",
    );
    (!missing.is_empty())
        .then_some(MissingDependencies { problem, confirmation: Confirmation::Modules(missing) })
}

fn is_empty(list: &Value) -> bool {
    list.as_array().is_none_or(Vec::is_empty)
        && list.as_object().is_none_or(|entry| entry.is_empty())
}

fn build_problem(
    tracked_fs: &mut TrackedFs,
    root: &Path,
    installers: &[(&str, &str)],
    description: &str,
) -> SetupProblem {
    let installer = installers.iter().find(|(marker, _)| tracked_fs.exists(&root.join(marker)));
    SetupProblem::new(
        description,
        "run",
        installer.map(|(_, command)| format!("cd {} && {command}", quote_path(root))),
    )
}

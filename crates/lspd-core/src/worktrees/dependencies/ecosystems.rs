//! What determines the installed dependencies of a Node or Python project.

use lspd_base::{fs::TrackedFs, json, text::uri};
use serde_json::Value;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

pub struct Ecosystem {
    /// The directories that its installers create beside a manifest.
    pub directories: &'static [&'static str],
    /// The file that such a directory must have, if any.
    marker: &'static str,
    /// A `*` matches any text.
    manifests: &'static [&'static str],
    lockfiles: &'static [&'static str],
    /// Reads the given one of `directories`, in the given checkouts of which the first has it.
    pub inspect: fn(&mut TrackedFs, &Path, &[&Path]) -> Result<CopiedSources, String>,
}

/// The project's own files or directories that an installer has copied from.
type CopiedSources = Vec<PathBuf>;

pub const ECOSYSTEMS: [Ecosystem; 2] = [
    Ecosystem {
        directories: &["node_modules"],
        marker: "",
        manifests: &["package.json", "pnpm-workspace.yaml", "*.prisma"],
        lockfiles: &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock*",
        ],
        inspect: inspect_node_modules,
    },
    Ecosystem {
        directories: &[".venv", "venv"],
        marker: "pyvenv.cfg",
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile"],
        lockfiles: &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"],
        inspect: inspect_environment,
    },
];

const NODE_DEPENDENCY_KEYS: [&str; 4] =
    ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
/// The other keys of `package.json` that an install depends on.
const NODE_INSTALL_KEYS: [&str; 7] = [
    "name",
    "workspaces",
    "overrides",
    "resolutions",
    "pnpm",
    "scripts.postinstall",
    "scripts.prepare",
];
/// The tables of `pyproject.toml` below `tool` that no install depends on.
const PYTHON_CHECKER_TABLES: [&str; 9] =
    ["ruff", "mypy", "pyright", "ty", "pyrefly", "pytest", "coverage", "black", "isort"];

fn matches_name(patterns: &[&str], path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((prefix, suffix)) => name.starts_with(prefix) && name.ends_with(suffix),
        None => name == *pattern,
    })
}

impl Ecosystem {
    pub fn is_declaration(&self, path: &Path) -> bool {
        matches_name(self.manifests, path) || matches_name(self.lockfiles, path)
    }

    pub fn is_installed(&self, tracked_fs: &mut TrackedFs, path: &Path) -> bool {
        matches_name(self.directories, path)
            && tracked_fs.exists(&PathBuf::from_iter(&path.join(self.marker)))
            && !path.is_symlink()
    }

    /// Whether the worktree's file `own` asks for the same install as the file `other`.
    pub fn is_equivalent(&self, tracked_fs: &mut TrackedFs, own: &Path, other: &Path) -> bool {
        // A library often ignores its lockfile.
        has_same_content(tracked_fs, own, other)
            || matches_name(self.lockfiles, own) && !tracked_fs.exists(own)
            || read_install_settings(tracked_fs, own)
                .is_some_and(|settings| Some(settings) == read_install_settings(tracked_fs, other))
    }
}

pub fn has_same_content(tracked_fs: &mut TrackedFs, first: &Path, second: &Path) -> bool {
    let [first, second] = [first, second].map(|file| {
        tracked_fs.get_fingerprint(file);
        std::fs::read(file).ok()
    });
    first == second
}

/// `None` for a file that is compared as a whole.
fn read_install_settings(tracked_fs: &mut TrackedFs, file: &Path) -> Option<Value> {
    if file.ends_with("package.json") {
        let (package, keys) = (
            tracked_fs.read_table(file).ok()?,
            NODE_DEPENDENCY_KEYS.iter().chain(&NODE_INSTALL_KEYS),
        );
        return Some(keys.map(|key| json::get_nested(&package, key).clone()).collect());
    }
    let mut project =
        file.ends_with("pyproject.toml").then(|| tracked_fs.read_table(file).ok())??;
    let mut tools = project
        .as_object_mut()?
        .remove("tool")
        .and_then(|it| it.as_object().cloned())
        .unwrap_or_default();
    tools.retain(|name, _| !PYTHON_CHECKER_TABLES.contains(&name.as_str()));
    Some([project, tools.into()].into())
}

fn describe_outdated(directory: &Path) -> String {
    format!("{} does not match its lockfile", directory.display())
}

fn inspect_node_modules(
    tracked_fs: &mut TrackedFs,
    directory: &Path,
    _: &[&Path],
) -> Result<CopiedSources, String> {
    let beside = |name| directory.with_file_name(name);
    // npm and pnpm each record the lockfile that they installed.
    let installed =
        tracked_fs.read_table(&directory.join(".package-lock.json")).unwrap_or_default();
    let locked = tracked_fs.read_table(&beside("package-lock.json")).unwrap_or_default();
    let is_outdated = |(path, package): (&String, &Value)| {
        let version = &installed["packages"][path]["version"];
        let is_required = path.contains("node_modules/")
            && ["optional", "dev", "devOptional", "peer"].iter().all(|key| package[key].is_null());
        *version != package["version"] && (is_required || !version.is_null())
    };
    let has_other_npm_install = !installed.is_null()
        && locked["packages"].as_object().is_some_and(|it| it.iter().any(is_outdated));
    let [installed, locked] = [directory.join(".pnpm/lock.yaml"), beside("pnpm-lock.yaml")]
        .map(|it| tracked_fs.read_text(&it));
    let has_other_pnpm_install = installed.zip(locked).is_some_and(|(installed, locked)| {
        let lines: HashSet<_> = locked.as_str().lines().collect();
        installed.as_str().lines().any(|line| line.contains("version: ") && !lines.contains(line))
    });
    if has_other_npm_install || has_other_pnpm_install {
        return Err(describe_outdated(directory));
    }

    let package = tracked_fs.read_table(&beside("package.json")).unwrap_or_default();
    let dependencies =
        NODE_DEPENDENCY_KEYS.iter().filter_map(|key| package[key].as_object()).flatten();
    let copied = dependencies.filter_map(|(name, specifier)| {
        let source =
            lspd_base::paths::normalize(&beside(specifier.as_str()?.strip_prefix("file:")?));
        // npm links such a package instead.
        let mut installs =
            lspd_base::paths::iter_node_modules(directory.parent()?).map(|it| it.join(name));
        (installs.find_map(|it| it.canonicalize().ok())? != source).then_some(source)
    });
    Ok(copied.chain([beside("patches")]).collect())
}

fn inspect_environment(
    tracked_fs: &mut TrackedFs,
    directory: &Path,
    checkouts: &[&Path],
) -> Result<CopiedSources, String> {
    let lockfiles = ["uv.lock", "poetry.lock", "pdm.lock"]
        .map(|name| tracked_fs.read_text(&directory.with_file_name(name)));
    let lockfile = lockfiles.into_iter().flatten().next();
    let mut copied = Vec::new();
    for entry in tracked_fs.expand_pattern(directory, "lib/*/site-packages/*") {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if super::layout::names_checkout(&entry) {
            let Some(text) = tracked_fs.read_text(&entry) else { continue };
            // One checkout can be inside another.
            let find_owner =
                |word: &str| checkouts.iter().filter(|it| Path::new(word).starts_with(it)).max();
            let mut owners = text.as_str().split(['\n', '\'', '"']).filter_map(find_owner);
            if let Some(other) = owners.find(|owner| **owner != checkouts[0]) {
                return Err(format!(
                    "{} imports the project from {}",
                    directory.display(),
                    other.display()
                ));
            }
        } else if let Some((package, version)) =
            name.strip_suffix(".dist-info").and_then(|it| it.split_once('-'))
        {
            let origin = tracked_fs.read_table(&entry.join("direct_url.json")).unwrap_or_default();
            let source = origin["url"].as_str().and_then(uri::to_path);
            copied.extend(source.filter(|_| origin["dir_info"]["editable"] != true));
            let header = format!(
                "\nname = \"{}\"\nversion = \"",
                package.to_lowercase().replace(['_', '.'], "-")
            );
            let is_outdated = |text: &str| {
                text.contains(&header) && !text.contains(&format!("{header}{version}\""))
            };
            if origin.is_null() && lockfile.as_ref().is_some_and(|it| is_outdated(it.as_str())) {
                return Err(describe_outdated(directory));
            }
        }
    }
    Ok(copied)
}

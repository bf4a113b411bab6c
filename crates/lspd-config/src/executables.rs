//! Executable lookup that excludes the files of untrusted projects.

use crate::{
    Root,
    catalog::ServerSpec,
    trust::{ExecPolicy, Trust},
};
use lspd_api::Environment;
use lspd_base::{dirs, fs::TrackedFs};
use std::{
    env,
    path::{Path, PathBuf},
};

/// The directories, relative to home, in which toolchains and version managers install executables.
const DEFAULT_BIN_DIRS: [&str; 7] = [
    ".local/bin",
    ".cargo/bin",
    "go/bin",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".pyenv/shims",
    ".dotnet/tools",
];

/// Resolves executables for one caller and one root.
pub struct ExecutableResolver<'a> {
    pub tracked_fs: &'a mut TrackedFs,
    pub root: &'a Root,
    pub trusted: bool,
    pub exec_policy: &'a ExecPolicy<'a>,
    pub env: &'a Environment,
}

/// The search path for a tool such as git or npm, for a caller in `dir`.
pub fn get_tool_search_path(trust: &Trust, dir: &Path, env: &Environment) -> Vec<PathBuf> {
    let root =
        &Root { dir: dir.to_owned(), project: dir.to_owned(), is_single_file: false, marker: None };
    let (tracked_fs, exec_policy) =
        (&mut TrackedFs::default(), &ExecPolicy::new(trust, dir, &[dir]));
    ExecutableResolver { tracked_fs, root, trusted: false, exec_policy, env }.get_search_path()
}

impl ExecutableResolver<'_> {
    /// Whether the exec policy allows `path`.
    pub fn may_run(&self, path: &Path) -> bool {
        self.exec_policy.allows(self.tracked_fs, path)
    }

    /// The caller's `PATH`, then the default directories, which a service's minimal `PATH` omits.
    /// Relative entries are dropped, because they would resolve inside the project.
    pub fn get_search_path(&mut self) -> Vec<PathBuf> {
        let mut search_path: Vec<_> =
            env::split_paths(self.env.get("PATH").map_or("", String::as_str)).collect();
        for dir in self.get_default_dirs() {
            if !search_path.contains(&dir) {
                search_path.push(dir);
            }
        }
        search_path.retain(|dir| dir.is_absolute() && self.may_run(dir));
        search_path
    }

    fn get_default_dirs(&mut self) -> Vec<PathBuf> {
        let parse_version = |dir: &PathBuf| -> Vec<u32> {
            let name = dir.file_name().unwrap_or_default().to_string_lossy();
            name.trim_start_matches('v').split('.').filter_map(|part| part.parse().ok()).collect()
        };
        let node_versions =
            self.tracked_fs.list_directory(&dirs::get_home_dir().join(".nvm/versions/node"));
        let node =
            node_versions.into_iter().max_by_key(parse_version).map(|newest| newest.join("bin"));
        let default_dirs = DEFAULT_BIN_DIRS
            .iter()
            .map(|relative_dir| dirs::get_home_dir().join(relative_dir))
            .chain(node);
        default_dirs.filter(|dir| self.tracked_fs.get_fingerprint(dir).is_some()).collect()
    }

    /// Every allowed executable `name` in `dirs`, in order and deduplicated.
    pub fn find_in(&mut self, dirs: &[PathBuf], name: &str) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        for dir in dirs {
            if !self.tracked_fs.is_executable(&dir.join(name)) {
                continue;
            }
            // The file name is not canonicalised: rustup and Python environments depend on it.
            let program = self.tracked_fs.canonicalize(dir).unwrap_or(dir.clone()).join(name);
            if self.may_run(&program) && !programs.contains(&program) {
                programs.push(program);
            }
        }
        programs
    }

    pub fn find_on_path(&mut self, name: &str) -> Option<PathBuf> {
        self.get_search_path().chunks(1).find_map(|dir| self.find_in(dir, name).pop())
    }

    /// The search path for a server: the project's directories, `PATH`, then lspd's install
    /// directory.
    pub fn get_server_dirs(&mut self, spec: &ServerSpec, project_bins: &[&str]) -> Vec<PathBuf> {
        let bins = project_bins.iter().copied().chain(spec.project_bins.iter().map(String::as_str));
        let mut dirs = Vec::new();
        if self.trusted {
            for dir in self.tracked_fs.list_ancestors(&self.root.dir) {
                dirs.extend(bins.clone().map(|bin| dir.join(bin)));
            }
        }
        let configured_path = spec.env.get("PATH").into_iter().flat_map(env::split_paths);
        dirs.extend(configured_path.filter(|dir| dir.is_absolute()));
        dirs.extend(self.get_search_path());
        dirs.push(spec.get_install_directory().join("bin"));
        dirs
    }

    /// A command with a slash is a path, relative to the root unless it starts with `~` or `/`.
    pub fn find_server(&mut self, spec: &ServerSpec, project_bins: &[&str]) -> Vec<PathBuf> {
        let command = spec.command.replace("${project}", &self.root.project.to_string_lossy());
        let Some((dir, name)) = command.rsplit_once('/') else {
            let dirs = self.get_server_dirs(spec, project_bins);
            return self.find_in(&dirs, &spec.command);
        };
        let dir = match Path::new(dir).strip_prefix("~") {
            Ok(relative_to_home) => dirs::get_home_dir().join(relative_to_home),
            Err(_) => self.root.dir.join(dir),
        };
        self.find_in(&[dir], name)
    }
}

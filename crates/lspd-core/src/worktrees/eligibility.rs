//! Whether a worktree's answers would be the same from a copy of it.

use super::{
    dependencies::{Declarations, Installation},
    manifest::Manifest,
};
use crate::routing::{RouteResolver, RouteTable, RoutingContext};
use lspd_api::Environment;
use lspd_base::{dirs, fs::TrackedFs, git, paths::is_shared_directory};
use lspd_config::{
    Settings,
    catalog::{ServerSpec, Toolchain},
    trust::ExecPolicy,
};
use std::collections::{BTreeMap, BTreeSet};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// What tools look up in every ancestor directory, besides the servers' project files.
const INHERITED_NAMES: [&str; 8] = [
    "node_modules",
    ".cargo",
    ".editorconfig",
    ".clang-format",
    ".prettierrc",
    "rustfmt.toml",
    ".rustfmt.toml",
    ".tool-versions",
];

/// How a worktree can be served from a copy.
pub struct Eligibility {
    /// The possible donors, the preferred one first.
    pub installations: Vec<Installation>,
    /// The caller's environment, without the directories that the worktree's exec policy denies.
    pub env: Environment,
}

/// The parts of a manifest that eligibility depends on. Most edits leave them unchanged.
#[derive(PartialEq)]
pub struct ManifestSummary {
    obstacle: Option<String>,
    external_paths: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    declarations: Declarations,
}

impl ManifestSummary {
    pub fn new(manifest: &Manifest) -> Self {
        Self {
            obstacle: manifest.obstacles.values().next().cloned(),
            external_paths: manifest.external_paths.clone(),
            declarations: Declarations::new(manifest),
        }
    }
}

pub struct EligibilityCheck<'a> {
    pub worktree: &'a Path,
    pub manifest: &'a ManifestSummary,
    pub common_git_dir: &'a Path,
    pub origin: &'a Path,
    /// The origin has its dependencies installed, so its routes have the servers among them too.
    pub origin_routes: &'a RouteTable,
    pub settings: &'a Settings,
    pub routing: &'a RoutingContext,
}

impl EligibilityCheck<'_> {
    /// The error says why it needs its own servers. Blocking.
    pub fn run(&self, resolver: &mut RouteResolver) -> Result<Eligibility, String> {
        let Self { worktree, origin, settings, .. } = *self;
        if let Some(obstacle) = &self.manifest.obstacle {
            return Err(obstacle.clone());
        }
        if !settings.trust.is_equivalent(worktree, origin) {
            return Err(format!("its trust differs from that of {}", origin.display()));
        }
        let selected = self.origin_routes.files.iter().flat_map(|(_, route)| route.get_selected());
        let mut specs = selected.filter(|it| it.launch.is_ok()).map(|it| &it.spec);
        if let Some(spec) = specs.find(|spec| !spec.can_serve_worktrees()) {
            return Err(format!("`{}` does not serve several worktrees", spec.id));
        }
        let tracked_fs = &mut resolver.tracked_fs;
        let mut references = self.manifest.external_paths.iter();
        if let Some((file, _)) =
            references.find(|(_, paths)| paths.iter().any(|it| tracked_fs.exists(it)))
        {
            return Err(format!("{} has a relative path that leaves it", file.display()));
        }
        let sparse_patterns =
            git::read_linked_git_dir(worktree).map(|it| it.join("info/sparse-checkout"));
        if sparse_patterns.is_some_and(|file| tracked_fs.exists(&file)) {
            return Err("it is a sparse checkout".into());
        }
        if let Some(file) = self.find_inherited_file(tracked_fs) {
            return Err(format!("{} applies to it", file.display()));
        }
        if tracked_fs.exists(&worktree.join(".pnp.cjs")) {
            return Err("it has its own Yarn Plug'n'Play install".into());
        }
        tracked_fs.list_directory(&self.common_git_dir.join("worktrees"));
        let mut checkouts = git::list_checkouts(self.common_git_dir);
        checkouts.retain(|checkout| settings.trust.is_equivalent(checkout, origin));
        let installations =
            self.manifest.declarations.list_installations(tracked_fs, worktree, &checkouts)?;
        let has_environment = installations.first().is_some_and(|installation| {
            installation.directories.iter().any(|it| !it.ends_with("node_modules"))
        });
        if !has_environment && self.has_own_external_environment(resolver) {
            return Err("its Python environment is outside the checkout".into());
        }
        Ok(Eligibility { installations, env: self.filter_environment(&resolver.tracked_fs) })
    }

    /// A file above the worktree that a tool would not find from the cache directory.
    fn find_inherited_file(&self, tracked_fs: &mut TrackedFs) -> Option<PathBuf> {
        let cache = dirs::get_cache_dir();
        let ancestors = self.worktree.ancestors().skip(1).filter(|directory| {
            !directory.starts_with(self.origin)
                && !cache.starts_with(directory)
                && !is_shared_directory(directory)
        });
        let specs = self.settings.config.servers.iter().filter(|spec| spec.serves_worktrees);
        ancestors.flat_map(|directory| tracked_fs.list_directory(directory)).find(|entry| {
            INHERITED_NAMES.iter().any(|name| entry.ends_with(name))
                || specs.clone().any(|spec| spec.project_files.matches(entry)) && entry.is_file()
        })
    }

    /// Poetry selects an environment by the project's path, and any environment can have an
    /// editable install of one checkout.
    fn has_own_external_environment(&self, resolver: &mut RouteResolver) -> bool {
        let is_python = |spec: &&Arc<ServerSpec>| spec.toolchain == Some(Toolchain::Python);
        let selected = self.origin_routes.files.iter().flat_map(|(_, route)| route.get_selected());
        let mut compared = Vec::new();
        selected.filter(|candidate| is_python(&&candidate.spec)).any(|candidate| {
            let Ok(launch) = &candidate.launch else { return false };
            if compared.contains(&launch.key) {
                return false;
            }
            compared.push(launch.key);
            let root = lspd_base::paths::rebase(&candidate.root.dir, self.origin, self.worktree);
            resolver.resolve_candidate(&candidate.spec, &root).launch.is_ok_and(|own| {
                own.get_variable("venv") != launch.get_variable("venv")
                    || own.missing_dependencies.is_some() != launch.missing_dependencies.is_some()
            })
        })
    }

    /// The exec policy of a copy covers the copy alone, and not the checkouts above the worktree.
    fn filter_environment(&self, tracked_fs: &TrackedFs) -> Environment {
        let policy = ExecPolicy::new(&self.settings.trust, self.worktree, &[self.worktree]);
        let is_allowed =
            |part: &&str| !part.starts_with('/') || policy.allows(tracked_fs, part.as_ref());
        let variables = self.routing.env.iter().filter_map(|(name, value)| match &**name {
            "PATH" => {
                Some((name.clone(), Vec::from_iter(value.split(':').filter(is_allowed)).join(":")))
            }
            _ => {
                // An environment is only read, so it need not be allowed to run.
                let is_relocated = Path::new(value).starts_with(self.worktree);
                (is_relocated || value.split(':').all(|part| is_allowed(&part)))
                    .then(|| (name.clone(), value.clone()))
            }
        });
        variables.collect()
    }
}

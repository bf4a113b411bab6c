//! The module summaries of a directory.

use super::{
    ModuleChange, installed_importers::load_workspace_dependents,
    search_roots::SEARCH_PATH_SETTINGS,
};
use crate::{
    blocking::map_in_parallel,
    instance::ModuleSummaries,
    storage::Cache,
    watch::WatchScope,
    workspace::{WorkspaceDependents, is_in_cache_directory},
};
use lspd_base::{hash::stable_hash, paths::find_packages_dir, text::Text};
use lspd_config::catalog::{ImpactAnalysis, ServerSpec};
use lspd_syntax::module_summary::{
    ModuleSummary, go, python,
    typescript::{self, ProjectConfigs},
};
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Weak},
};

/// Text in a config with which a checker may report import cycles.
const CYCLE_SETTINGS: [&str; 2] = ["reportImportCycles", "extends"];
/// Text in a config with which a condition on any name may be constant.
const CONSTANT_SETTINGS: [&str; 2] = ["defineConstant", "extends"];
const MAX_SHARED_SUMMARIES: usize = 100_000;

/// It is locked during the parse, because two indexes are often built at the same time.
type SharedSummary = Arc<Mutex<Weak<ModuleSummary>>>;

/// Lets a checkout's index and its servers' indexes parse each file once. It keeps none alive.
static SHARED_SUMMARIES: LazyLock<Cache<u64, SharedSummary, MAX_SHARED_SUMMARIES>> =
    LazyLock::new(Cache::default);

/// Every method blocks.
#[derive(Clone)]
pub struct ModuleIndex {
    pub spec: Arc<ServerSpec>,
    pub(super) root: PathBuf,
    pub(super) configs: Arc<ProjectConfigs>,
    /// The hash of the config files that summaries depend on.
    config_hash: u64,
    /// A checker reports a cycle of imports, in any one of its files.
    pub(super) reports_cycles: bool,
    pub(super) has_search_path_setting: bool,
    may_define_constants: bool,
    pub(super) workspace_dependents: Arc<WorkspaceDependents>,
    pub summaries: ModuleSummaries,
}

impl ModuleIndex {
    /// An index with no summaries, for the configs in `scope`.
    pub fn new(spec: Arc<ServerSpec>, root: PathBuf, scope: &WatchScope) -> Self {
        let list_files = |filter: &dyn Fn(&std::ffi::OsStr) -> bool| {
            let mut files = scope.list_files(filter);
            files.retain(|file| {
                find_packages_dir(file).is_none() && !is_in_cache_directory(file, &root)
            });
            files
        };
        let (configs, mut files) = match spec.impact_analysis {
            ImpactAnalysis::Typescript => {
                let configs = ProjectConfigs::read(list_files(&ProjectConfigs::is_config));
                let files = configs.files.iter().cloned().collect();
                (configs, files)
            }
            ImpactAnalysis::Go => (Default::default(), list_files(&|name| name == "go.mod")),
            _ => {
                (Default::default(), list_files(&|name| spec.project_files.matches(name.as_ref())))
            }
        };
        files.sort();
        let contents: Vec<_> =
            files.iter().map(|file| (file, std::fs::read_to_string(file).ok())).collect();
        let has_setting = |settings: &[&str]| {
            let mut texts = contents.iter().filter_map(|(_, text)| text.as_deref());
            texts.any(|text| settings.iter().any(|setting| text.contains(setting)))
        };
        let config_hash = stable_hash(&contents);
        let workspace_dependents = match spec.impact_analysis {
            ImpactAnalysis::Typescript => load_workspace_dependents(&root, scope),
            _ => Arc::default(),
        };
        Self {
            workspace_dependents,
            reports_cycles: spec.reports_import_cycles
                || spec.impact_analysis == ImpactAnalysis::Python && has_setting(&CYCLE_SETTINGS)
                || CYCLE_SETTINGS.iter().any(|it| spec.settings.to_string().contains(it)),
            has_search_path_setting: has_setting(&SEARCH_PATH_SETTINGS),
            may_define_constants: has_setting(&CONSTANT_SETTINGS),
            spec,
            root,
            configs: Arc::new(configs),
            config_hash,
            summaries: Default::default(),
        }
    }

    #[cfg(test)]
    pub fn with_configs(impact_analysis: ImpactAnalysis, configs: ProjectConfigs) -> Self {
        let spec = Arc::new(ServerSpec { impact_analysis, ..ServerSpec::default() });
        let config_hash = fastrand::u64(..);
        Self {
            reports_cycles: false,
            has_search_path_setting: false,
            may_define_constants: false,
            workspace_dependents: Arc::default(),
            spec,
            root: PathBuf::new(),
            configs: Arc::new(configs),
            config_hash,
            summaries: Default::default(),
        }
    }

    pub fn add_all_sources(&mut self, scope: &WatchScope) {
        self.update(&scope.list_files(|name| self.spec.get_language_by_name(name).is_some()));
    }

    /// Whether a change to `path` requires a new index.
    pub fn is_config(&self, path: &Path) -> bool {
        self.spec.project_files.matches(path) || self.configs.files.contains(path)
    }

    /// Whether `path` is a source, or data that a source can import.
    pub fn is_module(&self, path: &Path) -> bool {
        self.spec.get_language(path).is_some() || self.is_data(path) && !self.is_config(path)
    }

    pub fn is_data(&self, path: &Path) -> bool {
        self.spec.impact_analysis == ImpactAnalysis::Typescript
            && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    }

    /// Reads the modules among `paths` again.
    pub fn update(&mut self, paths: &[PathBuf]) -> Vec<ModuleChange> {
        // A bundler's cache has thousands of scripts that no source imports.
        let is_indexed = |path: &&PathBuf| {
            self.spec.get_language(path).is_some()
                && find_packages_dir(path).is_none()
                && (!is_in_cache_directory(path, &self.root) || typescript::is_typescript(path))
        };
        let paths: Vec<_> = paths.iter().filter(is_indexed).collect();
        let summaries = map_in_parallel(&paths, |path| self.summarize_file(path));
        let changes = paths.into_iter().zip(summaries).map(|(path, new)| {
            let old = match &new {
                Some(summary) => self.summaries.insert(path.clone(), summary.clone()),
                None => self.summaries.remove(path),
            };
            ModuleChange { path: path.clone(), old, new }
        });
        changes.collect()
    }

    /// `None` if the file does not exist.
    pub fn summarize_file(&self, path: &Path) -> Option<Arc<ModuleSummary>> {
        path.is_file().then(|| match self.is_data(path) {
            true => self.summarize(path, ""),
            false => Text::read(path).map_or_else(
                |_| {
                    let keys = self.summarize(path, "").keys.clone();
                    Arc::new(ModuleSummary { keys, ..ModuleSummary::opaque() })
                },
                |text| self.summarize(path, text.as_str()),
            ),
        })
    }

    pub fn summarize(&self, path: &Path, source: &str) -> Arc<ModuleSummary> {
        let key = stable_hash(&(self.spec.impact_analysis, self.config_hash, path, source));
        let shared = SHARED_SUMMARIES.get_or_insert_default(key, 1);
        let mut shared = shared.lock();
        if let Some(summary) = shared.upgrade() {
            return summary;
        }
        let summary = Arc::new(match self.spec.impact_analysis {
            _ if self.is_data(path) => typescript::summarize_data(path, &self.configs),
            ImpactAnalysis::Python => python::summarize(path, source, self.may_define_constants),
            ImpactAnalysis::Typescript => typescript::summarize(path, source, &self.configs),
            ImpactAnalysis::Go => go::summarize(path, source),
            ImpactAnalysis::Project | ImpactAnalysis::File => ModuleSummary::opaque(),
        });
        *shared = Arc::downgrade(&summary);
        summary
    }

    /// A change to `path` whose old content is not known. With `requires_key`, only an import that
    /// names the file depends on it.
    pub fn build_unknown_change(&self, path: &Path, requires_key: bool) -> ModuleChange {
        let summary = self.summarize_file(path).unwrap_or_else(|| self.summarize(path, ""));
        let is_global = summary.is_global && typescript::is_typescript(path) && path.is_file();
        let new = ModuleSummary { requires_key, is_global, ..ModuleSummary::clone(&summary) };
        let old = ModuleSummary { loaded_modules: new.loaded_modules.clone(), ..new.absent() };
        ModuleChange { path: path.to_owned(), old: Some(Arc::new(old)), new: Some(Arc::new(new)) }
    }

    /// Whether `path` may be what a workspace's package or an alias resolves to.
    pub fn is_build_output(&self, path: &Path) -> bool {
        typescript::is_typescript(path) && !is_in_cache_directory(path, &self.root)
    }

    /// The sources that embed files from a directory that contains `path`.
    pub fn list_embedding_files(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let embedding = self.summaries.iter().filter(move |(file, summary)| {
            summary.embeds_files && file.parent().is_some_and(|parent| path.starts_with(parent))
        });
        embedding.map(|(file, _)| file)
    }
}

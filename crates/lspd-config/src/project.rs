//! A project's own config files. They apply only if the project is trusted.

use crate::{
    Config, MarkerLookup, catalog::Marker, formats, json_file, store::StoredFile, trust::Trust,
    variables,
};
use lspd_base::{Result, fs::TrackedFs};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// In ascending precedence. Pi's file replaces all earlier servers, so it is first.
static PROJECT_FILES: LazyLock<Vec<Marker>> = LazyLock::new(|| {
    let build_marker = |name: &str| Marker::File(name.into());
    let build_lsp_marker =
        |name: &str| Marker::Containing { file: name.into(), contains: "lsp".into() };
    let mut files = vec![build_marker(".pi/pi-lsp.json"), build_marker(".lsp.json")];
    files.extend(
        ["opencode.json", "opencode.jsonc", "nikcli.json", "nikcli.jsonc"].map(build_lsp_marker),
    );
    files.push(build_marker(".lspd.toml"));
    files
});

/// A config file, and the directory that it applies to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProjectFile {
    pub directory: PathBuf,
    pub name: &'static str,
}

/// The nearest file of each name, from `dir` up.
pub fn find_project_files(tracked_fs: &mut TrackedFs, dir: &Path) -> Vec<ProjectFile> {
    let nearest =
        PROJECT_FILES.chunks(1).filter_map(|marker| tracked_fs.find_nearest_marker(dir, marker));
    nearest.map(|(directory, marker)| ProjectFile { directory, name: marker.file() }).collect()
}

impl Config {
    /// Loads the config, including the trusted project files for the current directory.
    pub fn load_for_current_directory() -> Result<Self> {
        let (tracked_fs, trust) = (&mut TrackedFs::default(), Trust::load()?);
        let mut files =
            find_project_files(tracked_fs, &std::env::current_dir().unwrap_or_default());
        files.retain(|file| trust.find_trusted_ancestor(&file.directory).is_some());
        Self::load()?.with_project(tracked_fs, &files)
    }

    pub fn with_project(&self, tracked_fs: &mut TrackedFs, files: &[ProjectFile]) -> Result<Self> {
        let mut config = self.clone();
        let deepest = files.iter().map(|file| &file.directory).max();
        for file in files {
            let path = file.directory.join(file.name);
            let text = json_file::read(tracked_fs, &path)?;
            let mut layer = formats::parse(tracked_fs, &path, text)?;
            layer.project_dir = deepest.cloned();
            config.apply(layer)?;
        }
        Ok(config)
    }
}

/// The environment that a new daemon needs in order to read the config as this process does.
pub fn collect_forwarded_variables() -> BTreeMap<String, String> {
    variables::record_lookups(|| _ = Config::load_for_current_directory())
}

//! Where a C or C++ project declares its compile flags, and which files that leaves with guessed
//! ones.

use super::{
    clang::{DatabaseSummary, FLAGS_FILE, is_header},
    clangd_config::{CONFIG_FILE, ClangdConfig},
};
use lspd_base::{fs::TrackedFs, hash::stable_hash, paths};
use lspd_config::catalog::ServerSpec;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The build systems that generate a database, each with the command for it.
const GENERATORS: [(&str, &str); 2] = [
    ("CMakeLists.txt", "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"),
    ("meson.build", "meson setup build"),
];

#[derive(Debug, Clone, Hash)]
pub enum FlagSource {
    Database(PathBuf),
    FlagsFile(PathBuf),
    /// `CompileFlags.Add` in `.clangd`, which clangd applies itself.
    Config,
    /// With the cause and its remedy.
    Missing(String),
}

#[derive(Debug, Clone)]
pub struct CompileFlags {
    pub source: FlagSource,
    pub database: Option<Arc<DatabaseSummary>>,
    /// A `.clangd` selects databases by file, which one generated database cannot reproduce.
    has_conditional_database: bool,
}

impl CompileFlags {
    /// `spec.flag_sources` are searched in the directory that the nearest `.clangd` names, or else
    /// in `root` and its ancestors.
    pub fn find(tracked_fs: &mut TrackedFs, spec: &ServerSpec, root: &Path) -> Self {
        let ancestors = Some(tracked_fs.list_ancestors(root)).filter(|dirs| !dirs.is_empty());
        let ancestors = ancestors.unwrap_or(vec![root]);
        let configs: Vec<_> =
            ancestors.iter().map(|dir| (*dir, ClangdConfig::read(tracked_fs, dir))).collect();
        let setting = configs.iter().find_map(|(dir, it)| Some((dir, it.database.as_deref()?)));
        let adds_flags = configs.iter().any(|(_, config)| config.adds_flags);
        let generator = GENERATORS.iter().find(|(name, _)| tracked_fs.exists(&root.join(name)));
        let mut search = |dir: &Path| {
            let find_file = |pattern: &String| {
                tracked_fs.expand_pattern(dir, pattern).into_iter().find(|path| path.is_file())
            };
            spec.flag_sources.iter().find_map(find_file).map(|path| {
                match path.ends_with(FLAGS_FILE) {
                    true => FlagSource::FlagsFile(path),
                    false => FlagSource::Database(path),
                }
            })
        };
        let source = match setting {
            Some((_, "None")) => FlagSource::Config,
            None | Some((_, "Ancestors")) => {
                ancestors.iter().find_map(|dir| search(dir)).unwrap_or_else(|| match generator {
                    Some((_, command)) => FlagSource::Missing(format!(
                        "the project has no compilation database; run `{command}`"
                    )),
                    None if adds_flags => FlagSource::Config,
                    None => FlagSource::Missing(format!(
                        "the project has no compilation database; generate one, or list the flags \
                         in {FLAGS_FILE}, which may be empty"
                    )),
                })
            }
            Some((dir, name)) => search(&paths::normalize(&dir.join(name))).unwrap_or_else(|| {
                FlagSource::Missing(format!(
                    "{CONFIG_FILE} names {name:?}, which has no compilation database; generate it"
                ))
            }),
        };
        let database = match &source {
            FlagSource::Database(path) => Some(DatabaseSummary::read(tracked_fs, path)),
            _ => None,
        };
        let has_conditional_database = configs.iter().any(|(_, it)| it.has_conditional_database);
        Self { source, database, has_conditional_database }
    }

    /// Covers the database's content, because build directories are often not watched.
    pub fn compute_hash(&self) -> u64 {
        let content_hash = self.database.as_ref().map(|database| database.content_hash);
        stable_hash(&(&self.source, content_hash, self.has_conditional_database))
    }

    /// Why the flags of `file` are guessed, if they are. A header takes those of a source file.
    pub fn explain_guess(&self, file: &Path, project: &Path) -> Option<String> {
        match (&self.source, &self.database) {
            _ if self.has_conditional_database => Some(format!(
                "lspd does not follow a `CompilationDatabase` under `If` in {CONFIG_FILE}; put it \
                 in a {CONFIG_FILE} in that directory"
            )),
            (FlagSource::Missing(reason), _) => Some(reason.clone()),
            (FlagSource::Database(path), Some(database))
                if !is_header(file) && !database.contains(file) =>
            {
                let path = path.strip_prefix(project).unwrap_or(path).display();
                Some(format!("there is no entry in {path}; regenerate it"))
            }
            _ => None,
        }
    }
}

//! The errors of a `tsconfig.json`, from the server's own compiler.
//!
//! Neither server reports them on request: both cover only the projects that they have loaded,
//! tsserver omits the errors of an extended file, and the native server pushes them with no version.

mod output;

use super::project_files::run_checker;
use crate::{
    blocking::run_blocking, instance::ServerInstance, routing::LaunchConfig, storage::Cache,
    watch::WatchRevision,
};
use gen_lsp_types as lsp;
use lspd_base::{Result, fs::TrackedFs, hash::stable_hash, paths};
use std::path::{Path, PathBuf};

const SCRIPT: &str = include_str!("check.js");
const SCRIPT_LANGUAGE_PREFIXES: [&str; 2] = ["typescript", "javascript"];
/// It declares `Array` and the other types that the compiler requires.
const CORE_LIBRARY: &str = "/lib.es5.d.ts";
const MAX_CACHED_FILES: usize = 1024;

#[derive(Clone, Copy)]
pub enum Compiler {
    /// The `typescript` package of the server's tsserver.
    Library,
    /// The server's own executable.
    Native,
}

#[derive(Default)]
pub struct TsconfigChecker(Cache<PathBuf, (WatchRevision, Vec<lsp::Diagnostic>), MAX_CACHED_FILES>);

impl TsconfigChecker {
    /// The caller holds a guard of `server`.
    pub async fn check(
        &self,
        server: &ServerInstance,
        compiler: Compiler,
        file: &Path,
    ) -> Result<Vec<lsp::Diagnostic>> {
        let (launch, revision) = (&server.launch, server.get_revision());
        let diagnostics = match self.0.get(file) {
            Some((checked_at, cached)) if is_unaffected_since(server, file, checked_at) => cached,
            _ => {
                let (config, subprojects) = (file.to_owned(), launch.spec.subprojects.clone());
                let is_project = run_blocking(move || is_project(&config, &subprojects)).await;
                let output = match compiler {
                    Compiler::Library => run_script(launch, file, is_project).await?,
                    Compiler::Native => run_native(launch, file, is_project).await?,
                };
                output::parse_diagnostics(&output, &launch.root.dir, file, is_project)
            }
        };
        // The compiler may have read a concurrent write.
        if server.subscription().has_no_changes().await
            && server.subscription().scope.is_watching_file(file)
        {
            self.0.insert(file.to_owned(), (revision, diagnostics.clone()));
        }
        Ok(diagnostics)
    }
}

/// The errors depend on the JSON files that `file` may extend, and on which sources exist.
fn is_unaffected_since(server: &ServerInstance, file: &Path, revision: WatchRevision) -> bool {
    let is_structural = server.has_structural_change_since(revision);
    let is_input = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "json")
            || is_structural && file.parent().is_some_and(|directory| path.starts_with(directory))
    };
    server.list_changes_since(revision).is_some_and(|paths| !paths.iter().any(is_input))
}

/// Whether `file` has a default name, or a sibling with one references it. Any other may be a base
/// whose options are valid only together with those of the files that extend it. It blocks.
fn is_project(file: &Path, default_names: &[String]) -> bool {
    default_names.iter().map(|name| file.with_file_name(name)).any(|config| {
        let is_referenced = || {
            let table = TrackedFs::default().read_table(&config).unwrap_or_default();
            let references = table["references"].as_array().into_iter().flatten();
            let mut targets = references.filter_map(|reference| reference["path"].as_str());
            targets.any(|target| paths::normalize(&config.with_file_name(target)) == file)
        };
        config == file || is_referenced()
    })
}

async fn run_script(launch: &LaunchConfig, file: &Path, is_project: bool) -> Result<String> {
    let options = launch.get_initialization_options();
    let tsserver = Path::new(options["tsserver"]["path"].as_str().unwrap_or_default());
    let library_directory =
        if tsserver.is_dir() { tsserver } else { tsserver.parent().unwrap_or(tsserver) };
    let plugin_extensions = launch.spec.languages.iter().filter_map(|(extension, language)| {
        let is_script = SCRIPT_LANGUAGE_PREFIXES.iter().any(|prefix| language.starts_with(prefix));
        extension.strip_prefix('.').filter(|_| !is_script)
    });
    let mut command = launch.build_command("node".as_ref());
    command.args(["--eval", SCRIPT, "--"]).arg(library_directory.join("typescript.js")).arg(file);
    command.arg(if is_project { "project" } else { "base" }).args(plugin_extensions);
    run_checker(command, output::contains_diagnostic).await
}

async fn run_native(launch: &LaunchConfig, file: &Path, is_project: bool) -> Result<String> {
    let build_command = |arguments: &[&str]| {
        let mut command = launch.build_command(&launch.programs[0]);
        command.arg("--project").arg(file).args(["--pretty", "false", "--noEmit"]).args(arguments);
        command
    };
    let mode = if is_project { "--listFilesOnly" } else { "--showConfig" };
    let listing = run_checker(build_command(&[mode]), output::contains_diagnostic).await?;
    if !is_project
        || listing.contains(CORE_LIBRARY)
        || !listing.lines().any(|line| line.starts_with('/'))
    {
        return Ok(listing);
    }
    // Only a whole check shows which global types are missing. It must not write to the project.
    let build_info = launch.get_scratch_dir().join(format!("{:x}.tsbuildinfo", stable_hash(&file)));
    let mut command = build_command(&["--incremental", "--tsBuildInfoFile"]);
    command.arg(build_info);
    run_checker(command, output::contains_diagnostic).await
}

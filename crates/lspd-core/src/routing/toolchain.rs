//! Writes the files that a server needs before it starts. Only clangd needs one.
//!
//! clangd gets a generated compilation database, for two reasons: it writes its index beside the
//! database, and without a database it builds no index, so a search covers only the open files.

use super::{
    LaunchConfig,
    clangd_index::remove_stale_shards,
    discovery::{
        CompileFlags, FlagSource,
        clang::{self, CompileCommand, DATABASE_FILE, is_header},
    },
};
use crate::{
    blocking::run_blocking,
    watch::{DirectoryKind, WatchScope},
};
use lspd_base::{
    fs::{TrackedFs, fingerprint::Timestamp},
    paths,
};
use lspd_config::catalog::{ServerSpec, Toolchain};
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

pub fn needs_preparation(spec: &ServerSpec) -> bool {
    spec.toolchain == Some(Toolchain::Clang)
}

/// Also adds the include directories to `scope`, with their changes since `scan_start`.
pub async fn prepare_launch(
    launch: Arc<LaunchConfig>,
    scope: Arc<WatchScope>,
    scan_start: Timestamp,
) -> io::Result<()> {
    if !needs_preparation(&launch.spec) {
        return Ok(());
    }
    let (task_launch, task_scope) = (launch.clone(), scope.clone());
    let written = run_blocking(move || {
        write_database(&task_launch, &task_scope)
            .map(|commands| (list_include_dirs(&task_launch, &commands), commands))
    });
    let (include_dirs, commands) = written.await?;
    scope.add_directories(include_dirs, scan_start).await;
    run_blocking(move || remove_stale_shards(&launch, &scope, &commands)).await
}

fn write_database(launch: &LaunchConfig, scope: &WatchScope) -> io::Result<Vec<CompileCommand>> {
    let root = &launch.root.dir;
    let source = CompileFlags::find(&mut TrackedFs::default(), &launch.spec, root).source;
    let source = match (&source, &launch.compile_flags, &launch.shadow_checkout) {
        // A shadow checkout lacks a database that is outside the user's checkout.
        (
            FlagSource::Missing(_),
            Some(CompileFlags { source: it @ FlagSource::Database(_), .. }),
            Some(_),
        ) => it,
        _ => &source,
    };
    let mut commands = match source {
        FlagSource::Database(path) => clang::read_database(path, launch.shadow_checkout.as_ref())?,
        FlagSource::FlagsFile(path) => {
            let directory = path.parent().unwrap_or(root);
            generate_commands(launch, scope, directory, &clang::read_flags_file(path))
        }
        FlagSource::Config => generate_commands(launch, scope, root, &["clang".into()]),
        FlagSource::Missing(_) => {
            generate_commands(launch, scope, root, &["clang".into(), "-Iinclude".into()])
        }
    };
    if !launch.is_trusted {
        commands = commands.iter().map(CompileCommand::restrict).collect();
    }
    fs::create_dir_all(launch.get_scratch_dir())?;
    fs::write(launch.get_scratch_dir().join(DATABASE_FILE), serde_json::to_vec(&commands)?)?;
    Ok(commands)
}

/// Omits dependencies.
fn list_include_dirs(
    launch: &LaunchConfig,
    commands: &[CompileCommand],
) -> Vec<(PathBuf, DirectoryKind)> {
    let include_dirs: BTreeSet<_> =
        commands.iter().flat_map(CompileCommand::get_include_dirs).collect();
    let canonical_dirs = include_dirs.iter().filter_map(|dir| fs::canonicalize(dir).ok());
    let is_source_dir =
        |dir: &PathBuf| !paths::is_shared_directory(dir) && !launch.spec.is_dependency(dir);
    canonical_dirs.filter(is_source_dir).map(|dir| (dir, DirectoryKind::Source)).collect()
}

/// One command for each source file, which starts with `base_arguments` and runs in `directory`.
fn generate_commands(
    launch: &LaunchConfig,
    scope: &WatchScope,
    directory: &Path,
    base_arguments: &[String],
) -> Vec<CompileCommand> {
    let root = &launch.root;
    let mut sources = scope.list_files(|name| launch.spec.get_language_by_name(name).is_some());
    sources.retain(|file| file.starts_with(&root.dir) && !is_header(file) && !root.is_single_file);
    sources.sort();
    let build_command = |file: &PathBuf| {
        let file = file.to_string_lossy();
        let arguments: Value =
            base_arguments.iter().map(String::as_str).chain(["-c", &file]).collect();
        CompileCommand(
            json!({ "directory": directory.to_string_lossy(), "file": file, "arguments": arguments }),
        )
    };
    sources.iter().map(build_command).collect()
}

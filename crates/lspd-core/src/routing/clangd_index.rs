//! Invalidates clangd's stored index before it starts.
//!
//! The index has one shard per file, which clangd rebuilds only if that file's own text has changed.
//! A changed header or compile command also changes what the names in a file refer to.

use super::{
    LaunchConfig,
    discovery::clang::{CompileCommand, is_header},
};
use crate::watch::WatchScope;
use lspd_base::{fs::FileFingerprint, hash::stable_hash, text::Text};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

const INDEX_DIR: &str = ".cache/clangd/index";
const MANIFEST_FILE: &str = "index_inputs.json";
/// The manifest key of the inputs that affect every file. No file has this name.
const GLOBAL_KEY: &str = "/";

/// By file name, a hash of the headers' fingerprints and the source files' commands. Shards and
/// `#include` lines are matched by file name too, which can only remove too many shards.
type Manifest = BTreeMap<String, u64>;

/// Removes the shards of the files whose inputs have changed since the last start. It blocks.
pub fn remove_stale_shards(
    launch: &LaunchConfig,
    scope: &WatchScope,
    commands: &[CompileCommand],
) -> io::Result<()> {
    let scratch_dir = launch.get_scratch_dir();
    let manifest_path = scratch_dir.join(MANIFEST_FILE);
    let files = scope.list_files(|name| launch.spec.is_input(name.as_ref()));
    let manifest = build_manifest(launch, &files, commands);
    let previous = fs::read(&manifest_path).unwrap_or_default();
    let previous: Manifest = serde_json::from_slice(&previous).unwrap_or_default();
    if manifest == previous {
        return Ok(());
    }
    if let Ok(shards) = fs::read_dir(scratch_dir.join(INDEX_DIR)) {
        let names = manifest.keys().chain(previous.keys());
        let changed = names.filter(|name| manifest.get(*name) != previous.get(*name));
        let stale_names = add_includers(changed.cloned().collect(), &files, commands);
        for shard in shards.flatten() {
            // A shard is named `FILE.HASH.idx`.
            let shard_name = get_name(&shard.path());
            let name = shard_name.rsplitn(3, '.').last().unwrap_or_default();
            if stale_names.contains(GLOBAL_KEY) || stale_names.contains(name) {
                // The previous process may still be renaming its temporary files.
                _ = fs::remove_file(shard.path());
            }
        }
    }
    fs::write(manifest_path, serde_json::to_vec(&manifest)?)
}

fn build_manifest(
    launch: &LaunchConfig,
    files: &[PathBuf],
    commands: &[CompileCommand],
) -> Manifest {
    let mut manifest = Manifest::from([(GLOBAL_KEY.into(), launch.is_trusted.into())]);
    let mut add_input = |name: String, hash: u64| {
        let sum = manifest.entry(name).or_default();
        *sum = sum.wrapping_add(hash);
    };
    for file in files.iter().filter(|file| is_header(file)) {
        let name = if file.ends_with(".clangd") { GLOBAL_KEY.into() } else { get_name(file) };
        add_input(name, stable_hash(&(file, FileFingerprint::of(file))));
    }
    commands.iter().for_each(|it| add_input(get_name(&it.get_file()), stable_hash(it)));
    manifest
}

/// Extends `names` with the names of the files that include one of them, directly or not.
fn add_includers(
    mut names: HashSet<String>,
    files: &[PathBuf],
    commands: &[CompileCommand],
) -> HashSet<String> {
    let mut includers: HashMap<String, Vec<String>> = HashMap::new();
    for file in files {
        let Ok(text) = Text::read(file) else { continue };
        for included in text.as_str().lines().filter_map(parse_included_name) {
            includers.entry(included.to_owned()).or_default().push(get_name(file));
        }
    }
    for included in commands.iter().flat_map(CompileCommand::list_forced_includes) {
        includers.entry(included).or_default().push(GLOBAL_KEY.into());
    }
    // `#include MACRO` may name any file.
    let mut pending: Vec<_> = names.iter().cloned().chain([String::new()]).collect();
    while let Some(name) = pending.pop() {
        let direct = includers.remove(&name).unwrap_or_default();
        pending.extend(direct.into_iter().filter(|includer| names.insert(includer.clone())));
    }
    names
}

/// The file name in an `#include` line. It is empty if a macro supplies it.
fn parse_included_name(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    let operand = ["include", "import"].iter().find_map(|name| directive.strip_prefix(name))?;
    operand.split(['"', '<', '>']).nth(1).unwrap_or_default().rsplit('/').next()
}

fn get_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

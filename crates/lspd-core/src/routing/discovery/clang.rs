//! Reads a project's compilation database or `compile_flags.txt`.

use super::{
    clang_flags::restrict_command,
    flag_source::{CompileFlags, FlagSource},
    resolved::{ResolvedToolchain, find_server_only, to_path_value},
};
use crate::{routing::LaunchError, storage::Cache};
use lspd_api::limits::MAX_SERVER_MESSAGE_BYTES;
use lspd_base::{
    fs::{ObservedFingerprint, TrackedFs},
    hash::stable_hash,
    json, paths,
    text::{self, Text},
};
use lspd_config::{catalog::ServerSpec, executables::ExecutableResolver};
use serde::Serialize;
use serde_json::{Value, json};
use std::{
    collections::{BTreeSet, HashSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

pub const DATABASE_FILE: &str = "compile_commands.json";
pub const FLAGS_FILE: &str = "compile_flags.txt";
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "cu", "m", "mm"];
const MAX_LISTED_FLAGS: usize = 5;
const MAX_LISTED_FLAG_CHARS: usize = 60;
const MAX_CACHED_DATABASES: usize = 64;

/// An entry of a compilation database.
#[derive(Hash, Serialize)]
pub struct CompileCommand(pub Value);

/// What routing needs from a compilation database.
#[derive(Debug)]
pub struct DatabaseSummary {
    pub content_hash: u64,
    /// Of the canonical path of each entry's file.
    path_hashes: HashSet<u64>,
    dropped_flags: Option<String>,
}

pub fn find_clangd(
    spec: &ServerSpec,
    resolver: &mut ExecutableResolver,
) -> Result<ResolvedToolchain, LaunchError> {
    let mut toolchain = find_server_only(spec, resolver, &[])?;
    let flags = CompileFlags::find(resolver.tracked_fs, spec, &resolver.root.dir);
    if !resolver.trusted {
        toolchain.ignored_settings.extend(match &flags.source {
            FlagSource::FlagsFile(path) => {
                resolver.tracked_fs.get_fingerprint(path);
                describe_flags(restrict_command(&read_flags_file(path), "").dropped_flags)
            }
            _ => flags.database.as_ref().and_then(|database| database.dropped_flags.clone()),
        });
    }
    Ok(ResolvedToolchain { compile_flags: Some(flags), ..toolchain })
}

/// Whether `file`, an input of clangd, is compiled only where another file includes it.
pub fn is_header(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    !SOURCE_EXTENSIONS.iter().any(|source| extension.eq_ignore_ascii_case(source))
}

/// `relocation` replaces its first directory with its second in every entry.
pub fn read_database(
    path: &Path,
    relocation: Option<&(PathBuf, PathBuf)>,
) -> io::Result<Vec<CompileCommand>> {
    let bytes = text::read_bytes(path, MAX_SERVER_MESSAGE_BYTES).map_err(io::Error::other)?;
    let mut text = Text::decode(&bytes).as_str().to_owned();
    if let Some((from, to)) = relocation {
        text = text.replace(&*from.to_string_lossy(), &to.to_string_lossy());
    }
    let to_io_error = |error| io::Error::other(format!("{}: {error}", path.display()));
    let mut entries: Vec<serde_json::Map<_, _>> =
        serde_json::from_str(&text).map_err(to_io_error)?;
    for entry in &mut entries {
        let dir = entry.get("directory").and_then(Value::as_str).unwrap_or_default();
        let dir = path.with_file_name("").join(dir);
        entry.insert("directory".into(), to_path_value(&dir));
    }
    Ok(entries.into_iter().map(|entry| CompileCommand(entry.into())).collect())
}

/// Returns a driver name, followed by the flags in `path` if it exists.
pub fn read_flags_file(path: &Path) -> Vec<String> {
    let text = Text::read(path).ok();
    let lines = text.iter().flat_map(|text| text.as_str().lines()).map(str::trim);
    ["clang"].into_iter().chain(lines.filter(|line| !line.is_empty())).map(str::to_owned).collect()
}

impl DatabaseSummary {
    pub fn read(tracked_fs: &mut TrackedFs, path: &Path) -> Arc<Self> {
        // Each directory is routed separately, and a database can be hundreds of megabytes.
        type Entry = (ObservedFingerprint, Arc<DatabaseSummary>);
        static CACHE: LazyLock<Cache<PathBuf, Entry, MAX_CACHED_DATABASES>> =
            LazyLock::new(Cache::default);

        let fingerprint = tracked_fs.get_fingerprint(path);
        if let Some((_, summary)) =
            CACHE.get(path).filter(|(cached, _)| cached.matches(fingerprint))
        {
            return summary;
        }
        let observed = ObservedFingerprint::from(fingerprint);
        // An invalid database is reported when the server starts.
        let commands = read_database(path, None).unwrap_or_default();
        let list_dropped_flags = |command: &CompileCommand| {
            restrict_command(&command.parse_arguments(), "").dropped_flags
        };
        let hash_path = |command: &CompileCommand| {
            let file = command.get_file();
            stable_hash(&std::fs::canonicalize(&file).unwrap_or(file))
        };
        let summary = Arc::new(Self {
            content_hash: stable_hash(&commands),
            path_hashes: commands.iter().map(hash_path).collect(),
            dropped_flags: describe_flags(commands.iter().flat_map(list_dropped_flags)),
        });
        CACHE.insert(path.to_owned(), (observed, summary.clone()));
        summary
    }

    /// `file` is canonical.
    pub fn contains(&self, file: &Path) -> bool {
        self.path_hashes.contains(&stable_hash(&file))
    }
}

/// Describes the flags that can affect parsing and are not on the allowlist.
fn describe_flags(flags: impl IntoIterator<Item = String>) -> Option<String> {
    let flags = BTreeSet::from_iter(flags);
    let quote_flag = |flag: &String| {
        let flag: String = flag.chars().take(MAX_LISTED_FLAG_CHARS).collect();
        format!("`{}`", flag.escape_debug())
    };
    let listed = flags.iter().take(MAX_LISTED_FLAGS).map(quote_flag).collect::<Vec<_>>().join(", ");
    match flags.len() {
        0 => None,
        1 => Some(format!("the compile flag {listed}")),
        2..=MAX_LISTED_FLAGS => Some(format!("the compile flags {listed}")),
        count => Some(format!("{count} compile flags ({listed}, …)")),
    }
}

impl CompileCommand {
    /// The same entry with only the flags that an untrusted project may set.
    pub fn restrict(&self) -> Self {
        let Self(entry) = self;
        let file = self.get_directory().join(entry["file"].as_str().unwrap_or_default());
        let arguments =
            restrict_command(&self.parse_arguments(), &file.to_string_lossy()).arguments;
        Self(
            json!({ "directory": entry["directory"], "file": entry["file"], "arguments": arguments }),
        )
    }

    pub fn get_include_dirs(&self) -> Vec<PathBuf> {
        let arguments = self.parse_arguments();
        let dirs = find_flag_values(&arguments, "-I");
        dirs.iter().map(|dir| self.get_directory().join(dir)).collect()
    }

    pub fn get_file(&self) -> PathBuf {
        paths::normalize(&self.get_directory().join(self.0["file"].as_str().unwrap_or_default()))
    }

    /// The names of the headers that its flags include.
    pub fn list_forced_includes(&self) -> Vec<String> {
        let mut arguments = self.parse_arguments();
        // CMake passes `-Xclang -include -Xclang FILE`.
        arguments.retain(|argument| argument != "-Xclang");
        let values = ["-include", "-imacros"].map(|flag| find_flag_values(&arguments, flag));
        values.concat().iter().filter_map(|path| path.rsplit('/').next()).map(Into::into).collect()
    }

    fn get_directory(&self) -> &Path {
        Path::new(self.0["directory"].as_str().unwrap_or_default())
    }

    /// As in clangd, `arguments` takes precedence over `command`.
    fn parse_arguments(&self) -> Vec<String> {
        match &self.0["arguments"] {
            Value::Null => self.0["command"].as_str().and_then(shlex::split).unwrap_or_default(),
            arguments => json::iter_strings(arguments).map(str::to_owned).collect(),
        }
    }
}

/// A value is joined to `flag`, or is the next argument.
fn find_flag_values<'a>(arguments: &'a [String], flag: &str) -> Vec<&'a str> {
    let values = arguments.iter().enumerate().filter_map(|(index, argument)| {
        match argument.strip_prefix(flag)? {
            "" => arguments.get(index + 1).map(String::as_str),
            joined => Some(joined),
        }
    });
    values.collect()
}

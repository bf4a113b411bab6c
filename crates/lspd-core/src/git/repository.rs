//! Runs git to read commits and the index. No command runs a repository's hooks or monitors, which
//! excludes `git status` and `git diff`. Only `read_filtered_blob` runs a filter.

use super::index_state::{IndexEntry, parse_index_state};
use crate::{blocking::run_blocking_if_large, process::ChildProcess};
use lspd_base::{
    Error, Result,
    fs::{FileDependencies, FileFingerprint, TrackedFs},
    text::Text,
};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};
use tokio::process::Command;

const REFTABLE_LIST: &str = "reftable/tables.list";
/// git's own limit on a chain of symbolic references.
const MAX_SYMBOLIC_REFERENCES: usize = 6;
/// Keeps a command line below the system's limit.
const MAX_FILES_PER_COMMAND: usize = 500;
/// git matches each pathspec against each entry, so with more it is faster to list all.
const MAX_PATHSPECS: usize = 32;

#[derive(Clone)]
pub struct Repository {
    /// The top-level directory of the working tree.
    pub checkout: PathBuf,
    search_path: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct TreeEntry {
    pub id: String,
    pub kind: EntryKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    Symlink,
    Submodule,
}

impl Repository {
    /// `None` if `checkout` is not the top of a git checkout. git is looked up in `search_path`.
    pub fn open(checkout: &Path, search_path: Vec<PathBuf>) -> Option<Self> {
        checkout.join(".git").exists().then(|| Self { checkout: checkout.to_owned(), search_path })
    }

    /// The id of the commit that `revision` names, if any.
    pub async fn resolve_revision(&self, revision: &str) -> Result<Option<String>> {
        let args = [
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ];
        let id = String::from_utf8_lossy(&self.run_git(&args, &[]).await?).trim().to_owned();
        Ok(Some(id).filter(|id| !id.is_empty()))
    }

    /// The files that say which commit `HEAD` is, in a checkout or a worktree, with either kind of
    /// reference storage.
    pub fn get_head_dependencies(&self) -> FileDependencies {
        let mut tracked_fs = TrackedFs::default();
        let own = self.find_git_directory(&mut tracked_fs);
        let mut pointer = |file: PathBuf, prefix: &str| {
            tracked_fs.get_fingerprint(&file);
            lspd_base::git::read_pointer_file(&file, prefix)
        };
        let common = own.join(pointer(own.join("commondir"), "").unwrap_or_default());
        let branches = std::iter::successors(Some(own.join("HEAD")), |file| {
            Some(common.join(pointer(file.clone(), "ref:")?))
        });
        branches.take(MAX_SYMBOLIC_REFERENCES).for_each(drop);
        for file in
            [common.join("packed-refs"), common.join(REFTABLE_LIST), own.join(REFTABLE_LIST)]
        {
            tracked_fs.get_fingerprint(&file);
        }
        tracked_fs.into_dependencies()
    }

    fn find_git_directory(&self, tracked_fs: &mut TrackedFs) -> PathBuf {
        let own = self.checkout.join(".git");
        if own.is_dir() {
            return own;
        }
        tracked_fs.get_fingerprint(&own);
        lspd_base::git::read_linked_git_dir(&self.checkout).unwrap_or(own)
    }

    /// False before the first `git add`, and for a submodule that is not checked out. Blocking.
    pub fn has_index(&self, tracked_fs: &mut TrackedFs) -> bool {
        let index = self.find_git_directory(tracked_fs).join("index");
        tracked_fs.get_fingerprint(&index).is_some()
    }

    /// The paths in `.gitmodules`. `git add` also records an unrelated nested checkout as a
    /// submodule, but not there. Blocking.
    pub fn list_declared_submodules(&self, tracked_fs: &mut TrackedFs) -> HashSet<PathBuf> {
        let file = self.checkout.join(".gitmodules");
        tracked_fs.get_fingerprint(&file);
        let Ok(text) = Text::read(&file) else { return HashSet::new() };
        let settings = text.as_str().lines().filter_map(|line| line.split_once('='));
        settings
            .filter(|(key, _)| key.trim() == "path")
            .map(|(_, path)| self.checkout.join(path.trim().trim_matches('"')))
            // A symlink could lead back to this checkout.
            .filter(|path| path.canonicalize().is_ok_and(|canonical| canonical == *path))
            .collect()
    }

    pub fn get_submodule(&self, checkout: PathBuf) -> Self {
        Self { checkout, search_path: self.search_path.clone() }
    }

    /// The entries of the index that are below `directory`, in git's order.
    pub async fn list_index(&self, directory: &Path) -> Result<Vec<(PathBuf, TreeEntry)>> {
        let relative = directory.strip_prefix(&self.checkout).unwrap_or(Path::new(""));
        let pathspec = Path::new(".").join(relative);
        let flags = ["--literal-pathspecs", "ls-files", "-z", "--stage", "--"].map(OsStr::new);
        let output = self.run_git(&[&flags[..], &[pathspec.as_os_str()]].concat(), &[]).await?;
        let checkout = self.checkout.clone();
        Ok(run_blocking_if_large(output.len(), move || {
            let mut entries: Vec<_> = parse_entries(&output, &checkout, 1).collect();
            // A conflicted path has one entry per stage.
            entries.dedup_by(|(a, _), (b, _)| a.as_os_str() == b.as_os_str());
            entries
        })
        .await)
    }

    /// The entries of the index for `files`, and perhaps for others.
    pub(super) async fn read_index_state(
        &self,
        files: &[PathBuf],
    ) -> Result<HashMap<PathBuf, IndexEntry>> {
        let index = self.find_git_directory(&mut TrackedFs::default()).join("index");
        let written_at = FileFingerprint::of(&index).map_or(0, |index| index.modified);
        let flags = ["--literal-pathspecs", "ls-files", "-z", "-t", "--stage", "--debug", "--"];
        let files =
            files.iter().filter(|_| files.len() <= MAX_PATHSPECS).map(|file| file.as_os_str());
        let output = self
            .run_git(&Vec::from_iter(flags.map(OsStr::new).into_iter().chain(files)), &[])
            .await?;
        let checkout = self.checkout.clone();
        Ok(run_blocking_if_large(output.len(), move || {
            parse_index_state(&output, &checkout, written_at)
        })
        .await)
    }

    /// Those of `files` whose content a checkout converts, other than by line endings.
    pub(super) async fn list_filtered(&self, files: &[&PathBuf]) -> Result<HashSet<PathBuf>> {
        if files.is_empty() {
            return Ok(HashSet::new());
        }
        let input: Vec<_> =
            files.iter().flat_map(|file| [file.as_os_str().as_bytes(), b"\0"]).collect();
        let args = ["check-attr", "-z", "--stdin", "filter", "working-tree-encoding"];
        let output = self.run_git(&args, &input.concat()).await?;
        let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
        let set =
            fields.chunks_exact(3).filter(|record| !matches!(record[2], b"unspecified" | b"unset"));
        Ok(set.map(|record| OsStr::from_bytes(record[0]).into()).collect())
    }

    /// The content of the blob `id` as a checkout writes it to `file`. It runs the commands that
    /// the repository's config names, so the project must be trusted.
    pub async fn read_filtered_blob(&self, id: &str, file: &Path) -> Result<Vec<u8>> {
        let relative = file.strip_prefix(&self.checkout).unwrap_or(file).as_os_str();
        let [command, filters, path, id] = ["cat-file", "--filters", "--path", id].map(OsStr::new);
        self.run_git(&[command, filters, path, relative, id], &[]).await
    }

    /// Every file of a commit, by its path in the checkout.
    pub async fn list_tree(&self, commit: &str) -> Result<HashMap<PathBuf, TreeEntry>> {
        let output = self.run_git(&["ls-tree", "-r", "-z", "--full-tree", commit], &[]).await?;
        let checkout = self.checkout.clone();
        Ok(run_blocking_if_large(output.len(), move || {
            parse_entries(&output, &checkout, 2).collect()
        })
        .await)
    }

    pub async fn read_blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self
            .run_git(&["cat-file", "--batch=%(objectsize)"], (ids.join("\n") + "\n").as_bytes())
            .await?;
        let blob_count = ids.len();
        let contents =
            run_blocking_if_large(output.len(), move || parse_blobs(&output, blob_count)).await;
        contents.ok_or_else(|| {
            Error::Unavailable("the repository is missing a blob of the base commit".into())
        })
    }

    /// The blob ids of `files` as they are on disk.
    pub async fn hash_files(&self, files: &[PathBuf]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for chunk in files.chunks(MAX_FILES_PER_COMMAND) {
            let flags = ["hash-object", "--no-filters", "--"].map(OsStr::new);
            let args: Vec<_> =
                flags.into_iter().chain(chunk.iter().map(|file| file.as_os_str())).collect();
            ids.extend(
                String::from_utf8_lossy(&self.run_git(&args, &[]).await?)
                    .lines()
                    .map(str::to_owned),
            );
        }
        Ok(ids)
    }

    pub(super) async fn run_git(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let to_error =
            |cause: &dyn std::fmt::Display| Error::Unavailable(format!("git failed: {cause}"));
        let mut programs = self.search_path.iter().map(|directory| directory.join("git"));
        let program = programs
            .find(|program| program.is_file())
            .ok_or_else(|| to_error(&"it is not on PATH"))?;
        let mut command = Command::new(program);
        command.args(["-c", "core.fsmonitor=false"]).args(args).current_dir(&self.checkout);
        // A partial clone would fetch missing objects, with a command that its config may name.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        let process = ChildProcess::spawn(&mut command).map_err(|error| to_error(&error))?;
        let output = process.collect_output(input).await.map_err(|error| to_error(&error))?;
        match output.status.code() {
            // `rev-parse --quiet` exits with 1 for an unknown revision.
            Some(0 | 1) => Ok(output.stdout),
            _ => Err(to_error(&String::from_utf8_lossy(&output.stderr).trim())),
        }
    }
}

/// Parses the output of `ls-tree -z` or `ls-files -z --stage`. `id_column` is 0-based.
fn parse_entries(
    output: &[u8],
    checkout: &Path,
    id_column: usize,
) -> impl Iterator<Item = (PathBuf, TreeEntry)> {
    let parse_entry = move |record: &[u8]| {
        let (metadata, path) = record.split_at(memchr::memchr(b'\t', record)?);
        let mut metadata = str::from_utf8(metadata).ok()?.split(' ');
        let kind = match metadata.next()? {
            "100755" => EntryKind::Executable,
            "120000" => EntryKind::Symlink,
            "160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        let path = Path::new(OsStr::from_bytes(&path[1..]));
        let is_inside_checkout =
            path.components().all(|component| matches!(component, std::path::Component::Normal(_)));
        is_inside_checkout.then_some((
            checkout.join(path),
            TreeEntry { id: metadata.nth(id_column - 1)?.to_owned(), kind },
        ))
    };
    output.split(|byte| *byte == 0).filter_map(parse_entry)
}

/// Parses the output of `cat-file --batch`. `None` if a blob is missing.
fn parse_blobs(output: &[u8], blob_count: usize) -> Option<Vec<Vec<u8>>> {
    let mut rest = output;
    let parse_blob = |_| {
        let (size, tail) = rest.split_at(memchr::memchr(b'\n', rest)?);
        let (content, tail) =
            tail[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = tail.get(1..)?;
        Some(content.to_vec())
    };
    (0..blob_count).map(parse_blob).collect()
}

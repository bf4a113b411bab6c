//! Writing a change set atomically.
//!
//! A journal records every path first. New content is then staged beside each file, which is the
//! only step that can fill a disk, and each original gets a hard link as its backup. Only then are
//! files, and last directories, renamed. A journal that is not marked done is rolled back: by this
//! code after a failure, and by the reaper or the next daemon after a crash.

#[cfg(test)]
mod tests;

use super::{
    change_set::ChangeSet,
    disk::{build_conflict_error, is_directory, path_exists, read_content},
    journal::{Journal, sync_directory},
};
use lspd_base::{Error, Result, dirs};
use parking_lot::Mutex;
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

fn get_journal_directory() -> PathBuf {
    dirs::get_state_dir().join("writes")
}

/// It blocks. `is_cancelled` is called once, directly before the first file is replaced.
pub fn write_change_set(change_set: &ChangeSet, is_cancelled: impl Fn() -> bool) -> Result<()> {
    write_with_journal(&get_journal_directory(), change_set, is_cancelled)
}

fn write_with_journal(
    journal_directory: &Path,
    change_set: &ChangeSet,
    is_cancelled: impl Fn() -> bool,
) -> Result<()> {
    static WRITE_LOCK: Mutex<()> = Mutex::new(());
    let _exclusive = WRITE_LOCK.lock();
    let to_error = |error: io::Error| Error::Unavailable(format!("nothing was written: {error}"));
    verify_preconditions(change_set)?;
    fs::create_dir_all(journal_directory).map_err(to_error)?;
    let mut file =
        tempfile::Builder::new().prefix("").tempfile_in(journal_directory).map_err(to_error)?;
    // The lock distinguishes a running write from one whose process has exited.
    file.as_file().lock().map_err(to_error)?;
    let tag = file.path().file_name().unwrap_or_default().to_string_lossy();
    let journal = Journal::new(change_set, &tag);
    let text = serde_json::to_vec(&journal).map_err(|error| to_error(error.into()))?;
    file.write_all(&text).and_then(|()| file.as_file().sync_all()).map_err(to_error)?;
    sync_directory(journal_directory).map_err(to_error)?;

    let done_path = file.path().with_extension("done");
    let result = journal.stage(change_set).map_err(to_error).and_then(|()| {
        verify_preconditions(change_set)?;
        if is_cancelled() {
            return Err(to_error(io::Error::other("the request was cancelled")));
        }
        journal.commit().and_then(|()| fs::rename(file.path(), &done_path)).map_err(to_error)
    });
    if result.is_err() {
        return roll_back(&journal).and(result);
    }
    // The backups must outlive the journal's old name, or recovery could not use them.
    _ = sync_directory(journal_directory);
    journal.clean_up_after_commit();
    _ = fs::remove_file(done_path);
    Ok(())
}

fn roll_back(journal: &Journal) -> Result<()> {
    let failures = journal.roll_back();
    journal.clean_up_after_rollback(&failures);
    if failures.is_empty() {
        return Ok(());
    }
    let descriptions: Vec<_> = failures.into_iter().map(|failure| failure.description).collect();
    Err(Error::Unavailable(format!(
        "the write failed, and the rollback could not restore {}",
        descriptions.join(", ")
    )))
}

/// Rolls back each write whose daemon exited before it was committed.
pub fn recover_interrupted_writes() {
    recover_journals(&get_journal_directory());
}

fn recover_journals(journal_directory: &Path) {
    let entries = fs::read_dir(journal_directory).into_iter().flatten().flatten();
    for path in entries.map(|entry| entry.path()) {
        let Some(mut file) = File::open(&path).ok().filter(|file| file.try_lock().is_ok()) else {
            continue;
        };
        let mut text = Vec::new();
        // An empty journal has just been created, and is not locked yet.
        let Ok(1..) = file.read_to_end(&mut text) else { continue };
        let journal = match serde_json::from_slice::<Journal>(&text) {
            Ok(journal) => journal,
            // Staging starts only after the whole journal is on disk.
            Err(error) if error.is_eof() => Journal::default(),
            Err(error) => {
                tracing::error!("kept the unreadable write journal {path:?}: {error}");
                continue;
            }
        };
        if path.extension().is_some() {
            journal.clean_up_after_commit();
        // Its write may have finished between the listing and the lock.
        } else if path.exists()
            && let Err(error) = roll_back(&journal)
        {
            tracing::error!("{}", error.to_string().escape_debug());
        }
        _ = fs::remove_file(path);
    }
}

fn verify_preconditions(change_set: &ChangeSet) -> Result<()> {
    for change in &change_set.changes {
        if let Some(from) = &change.from {
            if read_content(from).ok().as_ref() != Some(&change.before) {
                return Err(build_conflict_error(from));
            }
            if change.before != change.after
                && from.metadata().is_ok_and(|file| file.permissions().readonly())
            {
                return Err(Error::Input(format!("refused: {} is read-only", from.display())));
            }
        }
        if let Some(to) =
            change.to.as_ref().filter(|to| change.from != change.to && path_exists(to))
        {
            return Err(build_conflict_error(to));
        }
    }
    for moved in &change_set.moves {
        if !is_directory(&moved.from) {
            return Err(build_conflict_error(&moved.from));
        }
        if path_exists(&moved.to) {
            return Err(build_conflict_error(&moved.to));
        }
    }
    Ok(())
}

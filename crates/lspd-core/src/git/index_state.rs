//! What git's index records about each file on disk.

use lspd_base::fs::{
    FileFingerprint,
    fingerprint::{SECOND, Timestamp},
};
use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::Metadata,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The lines that `ls-files --debug` prints after each path.
const DEBUG_LINE_COUNT: usize = 5;

pub struct IndexEntry {
    /// A sparse checkout leaves the file out.
    pub is_sparse: bool,
    pub is_symlink: bool,
    id: String,
    /// The file's ctime, mtime and size when it had the content `id`.
    recorded: Option<(Timestamp, Timestamp, u32)>,
}

impl IndexEntry {
    /// The id of the file's content, unless the file has changed since git recorded it.
    pub fn get_id_if_current(&self, metadata: &Metadata) -> Option<&str> {
        let FileFingerprint { changed, modified, size, .. } = metadata.into();
        (self.recorded == Some((changed, modified, size as u32))).then_some(&self.id)
    }
}

/// Parses the output of `ls-files -z -t --stage --debug`. `written_at` is no later than the last
/// write of the index.
pub fn parse_index_state(
    output: &[u8],
    checkout: &Path,
    written_at: Timestamp,
) -> HashMap<PathBuf, IndexEntry> {
    let mut records = output.split(|byte| *byte == 0);
    let mut header = records.next().unwrap_or_default();
    let parse_record = |record| {
        let mut lines = <[u8]>::splitn(record, DEBUG_LINE_COUNT + 1, |byte| *byte == b'\n');
        let details = Vec::from_iter(lines.by_ref().take(DEBUG_LINE_COUNT)).concat();
        let header = std::mem::replace(&mut header, lines.next().unwrap_or_default());
        let (fields, path) = header.split_at(memchr::memchr(b'\t', header)?);
        let [tag, mode, id, stage] = Vec::from_iter(str::from_utf8(fields).ok()?.split(' '))[..]
        else {
            return None;
        };
        // A write in the same clock tick as git's would leave the timestamps unchanged.
        let recorded = parse_details(str::from_utf8(&details).ok()?)
            .filter(|(changed, ..)| stage == "0" && *changed < written_at);
        let entry = IndexEntry {
            is_sparse: tag == "S",
            is_symlink: mode == "120000",
            id: id.to_owned(),
            recorded,
        };
        Some((checkout.join(OsStr::from_bytes(&path[1..])), entry))
    };
    records.filter_map(parse_record).collect()
}

fn parse_details(details: &str) -> Option<(Timestamp, Timestamp, u32)> {
    let get_value = |name: &str| details.split_once(name)?.1.split_whitespace().next();
    let parse_time = |name| {
        let (seconds, nanoseconds) = get_value(name)?.split_once(':')?;
        Some(seconds.parse::<Timestamp>().ok()? * SECOND + nanoseconds.parse::<Timestamp>().ok()?)
    };
    Some((parse_time("ctime:")?, parse_time("mtime:")?, get_value("size:")?.parse().ok()?))
}

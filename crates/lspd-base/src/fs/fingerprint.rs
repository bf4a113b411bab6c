//! Change detection from file metadata.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

/// Nanoseconds since 1970.
pub type Timestamp = i64;

pub const SECOND: Timestamp = 1_000_000_000;

/// Includes ctime, which unlike mtime cannot be set by a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileFingerprint {
    pub inode: u64,
    pub size: u64,
    pub modified: Timestamp,
    pub changed: Timestamp,
}

impl FileFingerprint {
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::from)
    }

    /// Whether a write now could leave the fingerprint unchanged, because file timestamps are
    /// coarse.
    pub fn is_racy(&self) -> bool {
        let clock_granularity = if self.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        (now() - self.changed).abs() < clock_granularity
    }
}

impl From<&Metadata> for FileFingerprint {
    fn from(metadata: &Metadata) -> Self {
        let to_timestamp =
            |seconds: i64, nanos| seconds.saturating_mul(SECOND).saturating_add(nanos);
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            modified: to_timestamp(metadata.mtime(), metadata.mtime_nsec()),
            changed: to_timestamp(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// The fingerprint of a path at the time it was read.
#[derive(Debug, Clone, Copy)]
pub struct ObservedFingerprint {
    pub fingerprint: Option<FileFingerprint>,
    is_racy: bool,
}

impl ObservedFingerprint {
    /// Call this before reading `path`, so that a concurrent write is detected as a change.
    pub fn now(path: &Path) -> Self {
        FileFingerprint::of(path).into()
    }

    pub fn is_current(&self, path: &Path) -> bool {
        self.matches(FileFingerprint::of(path))
    }

    pub fn matches(&self, fingerprint: Option<FileFingerprint>) -> bool {
        !self.is_racy && self.fingerprint == fingerprint
    }
}

impl From<Option<FileFingerprint>> for ObservedFingerprint {
    fn from(fingerprint: Option<FileFingerprint>) -> Self {
        Self { fingerprint, is_racy: fingerprint.is_some_and(|fingerprint| fingerprint.is_racy()) }
    }
}

pub fn now() -> Timestamp {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |elapsed| elapsed.as_nanos() as Timestamp)
}

//! File access: fingerprints, reads that record their dependencies, and atomic writes.

mod atomic;
pub mod fingerprint;
mod tracked_reader;

pub use atomic::{lock_dir, write_atomically, write_preserving_mode};
pub use fingerprint::{FileFingerprint, ObservedFingerprint};
pub use tracked_reader::{FileDependencies, TrackedFs};

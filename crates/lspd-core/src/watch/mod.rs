//! File watching: what changed on disk, and the barrier that makes a request see it.
//!
//! The [`WatcherRegistry`] keeps one watcher per checkout. Each user holds a [`WatchScope`] of it,
//! and reads the scope's changes through a [`Subscription`].

mod backend;
mod dependencies;
mod directory_kind;
mod index;
mod registry;
mod revision;
mod scope;
mod subscription;
#[cfg(test)]
mod tests;
mod watcher;

pub use dependencies::WatchedDependencies;
pub use directory_kind::DirectoryKind;
pub use index::{PackageFingerprint, PackageFingerprints, expire_package_scans};
pub use registry::WatcherRegistry;
pub use revision::WatchRevision;
pub use scope::WatchScope;
pub use subscription::{Change, ChangeBatch, ChangeKind, Subscription};

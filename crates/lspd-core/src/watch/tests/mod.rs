//! Tests of watching on a real file system.

mod events;
mod packages;
mod random_changes;
mod scopes;

use super::{
    ChangeKind, DirectoryKind, Subscription, WatchScope,
    backend::{self, Delivery, notify::NotifyBackend},
    watcher::Watcher,
};
use lspd_base::fs::{FileFingerprint, fingerprint::Timestamp};
use lspd_config::WatcherBackend;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tempfile::TempDir;

/// A temporary directory tree.
pub(super) struct Fixture {
    pub root: PathBuf,
    _directory: TempDir,
}

impl Fixture {
    pub fn with(files: &[&str]) -> Self {
        let directory = TempDir::new().unwrap();
        let fixture =
            Self { root: directory.path().canonicalize().unwrap(), _directory: directory };
        files.iter().for_each(|file| fixture.write(file, ""));
        fixture.wait_until_not_racy();
        fixture
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path).components().collect()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Waits until the fingerprint of every file that was written so far is conclusive.
    pub fn wait_until_not_racy(&self) {
        let probe = tempfile::tempfile().unwrap();
        let fingerprint = FileFingerprint::from(&probe.metadata().unwrap());
        while fingerprint.is_racy() {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn to_relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap().display().to_string()
    }

    fn list_files(&self, scope: &WatchScope) -> Vec<String> {
        let files = scope.list_files(|_| true);
        let mut files: Vec<_> = files.iter().map(|file| self.to_relative(file)).collect();
        files.sort();
        files
    }

    /// Returns a subscription to a new scope of `watcher`.
    async fn subscribe(
        &self,
        watcher: &Arc<Watcher>,
        roots: &[(&str, DirectoryKind)],
    ) -> Arc<Subscription> {
        let scope = WatchScope::new(watcher.clone());
        let roots = roots.iter().map(|(path, kind)| (self.path(path), *kind));
        scope.add_directories(roots.collect(), Timestamp::MAX).await;
        scope.subscribe(|_, _| true)
    }

    /// Returns the changes after a barrier, as `+created`, `~changed` and `-deleted`.
    async fn take_changes(&self, subscription: &Subscription) -> Vec<String> {
        super::expire_package_scans();
        subscription.scope.barrier().await;
        let changes = subscription.take_batch().changes.into_iter().map(|(path, change)| {
            let sign = match change.kind {
                ChangeKind::Created => '+',
                ChangeKind::Changed => '~',
                ChangeKind::Deleted => '-',
            };
            format!("{sign}{}", self.to_relative(&path))
        });
        changes.collect()
    }
}

fn start_watcher(choice: WatcherBackend) -> Arc<Watcher> {
    Watcher::start(|wakeup| backend::open(choice, wakeup), usize::MAX)
}

/// Starts `notify` as it runs on FSEvents.
fn start_unordered_watcher() -> Arc<Watcher> {
    let open = |wakeup| Box::new(NotifyBackend::open(Delivery::Unordered, wakeup).unwrap()) as _;
    Watcher::start(open, usize::MAX)
}

/// Generates one test per backend for each `async fn(Arc<Watcher>)`.
macro_rules! for_each_backend {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::watch::tests::{start_unordered_watcher, start_watcher};
            use lspd_config::WatcherBackend;

            #[tokio::test]
            async fn auto() {
                super::$test(start_watcher(WatcherBackend::Auto)).await;
            }

            #[tokio::test]
            async fn notify() {
                super::$test(start_watcher(WatcherBackend::Notify)).await;
            }

            #[tokio::test]
            async fn notify_unordered() {
                super::$test(start_unordered_watcher()).await;
            }

            #[tokio::test]
            async fn poll() {
                super::$test(start_watcher(WatcherBackend::Poll)).await;
            }
        }
    )*};
}
use for_each_backend;

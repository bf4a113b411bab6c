//! A scratch repository for unit tests.

use super::{Commit, CommitCache, Repository};
use std::{env, fs, path::PathBuf, process::Command, sync::Arc};
use tempfile::TempDir;

pub struct ScratchRepository {
    pub repository: Repository,
    _directory: TempDir,
}

impl ScratchRepository {
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let checkout = directory.path().canonicalize().unwrap().join("project");
        fs::create_dir_all(checkout.join(".git")).unwrap();
        let search_path = env::split_paths(&env::var_os("PATH").unwrap()).collect();
        let repository = Repository::open(&checkout, search_path).unwrap();
        let scratch = Self { repository, _directory: directory };
        scratch.run_git(&["init"]);
        files.iter().for_each(|(name, content)| scratch.write(name, content));
        scratch
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.repository.checkout.join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.get_path(name)).unwrap();
    }

    pub async fn commit_all(&self) -> Arc<Commit> {
        self.run_git(&["add", "--all"]);
        self.run_git(&["commit", "--allow-empty", "--message=test"]);
        let id = self.repository.resolve_revision("HEAD").await.unwrap().unwrap();
        CommitCache::new(Arc::default()).load_commit(&self.repository, id).await.unwrap()
    }

    /// The environment is cleared, so that the user's config and `GIT_DIR` have no effect.
    pub fn run_git(&self, args: &[&str]) {
        let mut command = Command::new("git");
        command
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = command.args(args).current_dir(&self.repository.checkout).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
    }
}

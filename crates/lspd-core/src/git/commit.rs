//! Resolves revisions and caches the file lists of commits.

use super::{Repository, TreeEntry};
use crate::{
    blocking::run_blocking,
    storage::Cache,
    watch::{WatchedDependencies, WatcherRegistry},
};
use lspd_base::Result;
use std::{collections::HashMap, path::PathBuf, sync::Arc};

const MAX_COMMITS: usize = 16;
const MAX_CHECKOUTS: usize = 256;

pub struct CommitCache {
    watchers: Arc<WatcherRegistry>,
    /// By checkout and commit id.
    commits: Cache<(PathBuf, String), Arc<Commit>, MAX_COMMITS>,
    /// Each checkout's `HEAD`. Running git takes longer than the rest of a check with no changes.
    heads: Cache<PathBuf, Arc<(WatchedDependencies, String)>, MAX_CHECKOUTS>,
}

pub struct Commit {
    pub id: String,
    pub entries: HashMap<PathBuf, TreeEntry>,
}

impl CommitCache {
    pub fn new(watchers: Arc<WatcherRegistry>) -> Self {
        Self { watchers, commits: Cache::default(), heads: Cache::default() }
    }

    /// The id of the commit that `revision` names, if any. `None` means `HEAD`.
    pub async fn resolve_revision(
        &self,
        repository: &Repository,
        revision: Option<&str>,
    ) -> Result<Option<String>> {
        let checkout = &repository.checkout;
        if let Some(revision) = revision {
            return match self.commits.get(&(checkout.clone(), revision.to_owned())) {
                Some(commit) => Ok(Some(commit.id.clone())),
                None => repository.resolve_revision(revision).await,
            };
        }
        if let Some(head) = self.heads.get(checkout).filter(|head| head.0.is_current()) {
            return Ok(Some(head.1.clone()));
        }
        let (watchers, owned) = (self.watchers.clone(), repository.clone());
        let dependencies =
            run_blocking(move || watchers.track(owned.get_head_dependencies())).await;
        let id = repository.resolve_revision("HEAD").await?;
        if let Some(id) = &id {
            self.heads.insert(checkout.clone(), Arc::new((dependencies, id.clone())));
        }
        Ok(id)
    }

    pub async fn load_commit(&self, repository: &Repository, id: String) -> Result<Arc<Commit>> {
        let key = (repository.checkout.clone(), id.clone());
        if let Some(commit) = self.commits.get(&key) {
            return Ok(commit);
        }
        let entries = repository.list_tree(&id).await?;
        let commit = Arc::new(Commit { id, entries });
        self.commits.insert(key, commit.clone());
        Ok(commit)
    }
}

//! Serves the linked worktrees of a repository from one copy, so that they share its servers.
//!
//! A request leases a shared checkout, which is first made equal to its worktree. The request then
//! runs on that directory as on any other, and its paths are mapped back.

mod checkout_pool;
mod dependencies;
mod eligibility;
mod lease;
mod manifest;
mod relocation;
mod schedule;
mod shared_checkout;
#[cfg(test)]
mod tests;
mod worktree;

pub use lease::CheckoutLease;

use crate::{
    pool::Pool,
    routing::{Router, RoutingContext},
    storage::Cache,
    watch::DirectoryKind,
    workspace::Workspaces,
};
use checkout_pool::{CheckoutPool, CheckoutRequest, is_checkout};
use dependencies::{Donor, Installation};
use lspd_base::git;
use lspd_config::Settings;
use manifest::Manifest;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};
use worktree::Worktree;

const MAX_WORKTREES: usize = 64;
const MAX_DONORS: usize = 16;

pub struct Worktrees {
    router: Arc<Router>,
    workspaces: Arc<Workspaces>,
    servers: Arc<Pool>,
    checkouts: CheckoutPool,
    worktrees: Cache<PathBuf, Arc<Worktree>, MAX_WORKTREES>,
    donors: Cache<Installation, Arc<Donor>, MAX_DONORS>,
}

/// The linked worktree that contains `directory`, with its repository's git directory.
pub fn find_worktree(directory: &Path) -> Option<(&Path, PathBuf)> {
    let read_git_entry = |dir| Some((dir, Path::join(dir, ".git").metadata().ok()?));
    let (checkout, git_entry) = directory.ancestors().find_map(read_git_entry)?;
    Some((checkout, git_entry.is_file().then(|| git::find_common_git_dir(checkout))??))
}

impl Worktrees {
    pub fn new(router: Arc<Router>, workspaces: Arc<Workspaces>, servers: Arc<Pool>) -> Self {
        let checkouts = CheckoutPool::new(servers.clone());
        let (worktrees, donors) = Default::default();
        Self { router, workspaces, servers, checkouts, worktrees, donors }
    }

    /// The error says why the worktree `checkout` needs its own servers.
    pub async fn lease(
        &self,
        checkout: &Path,
        common_git_dir: PathBuf,
        settings: &Arc<Settings>,
        routing: &Arc<RoutingContext>,
    ) -> Result<CheckoutLease, String> {
        if !settings.config.share_worktrees {
            return Err("`share_worktrees` is false".into());
        }
        let origin = git::find_origin(&common_git_dir).ok_or("its repository has no checkout")?;
        let worktree = self.get_worktree(checkout, common_git_dir);
        let origin_routing =
            Arc::new(RoutingContext { root: origin.clone(), ..(**routing).clone() });
        let route_origin = async {
            let files = self.workspaces.list_files(&origin).await?;
            self.router.route_directory(settings, &origin_routing, &origin, files).await
        };
        let (manifest, origin_routes) = tokio::join!(worktree.get_manifest(settings), route_origin);
        let origin_routes = origin_routes.map_err(|error| error.to_string())?;
        let eligibility = worktree
            .check_eligibility(&manifest, origin.clone(), origin_routes, settings, routing)
            .await?;
        let donor = self.select_donor(&worktree, &manifest, &eligibility.installations).await?;
        let is_borrowing = donor
            .as_ref()
            .is_some_and(|donor| donor.installation.directories != manifest.dependency_dirs);
        if !is_borrowing && self.servers.has_server_below(checkout) {
            return Err("they are already running".into());
        }
        let request = CheckoutRequest {
            worktree: checkout,
            manifest: &manifest,
            origin: &origin,
            donor: donor.as_ref().map(|donor| &*donor.installation.checkout),
            settings,
        };
        let (shared, ticket) = (self.checkouts.acquire(&request).await)
            .map_err(|error| format!("lspd's cache is not usable: {error}"))?;
        let (settings, env) = (settings.clone(), eligibility.env.clone());
        let lease = CheckoutLease { worktree, shared, donor, settings, env, ticket };
        lease.synchronize().await.map_err(|error| error.to_string())?;
        Ok(lease)
    }

    fn get_worktree(&self, checkout: &Path, common_git_dir: PathBuf) -> Arc<Worktree> {
        let known = self.worktrees.get(checkout).filter(|it| it.common_git_dir == common_git_dir);
        let worktree = known.unwrap_or_else(|| {
            let watchers = self.workspaces.watchers.clone();
            let worktree = Arc::new(Worktree::new(checkout.to_owned(), common_git_dir, watchers));
            self.worktrees.insert(checkout.to_owned(), worktree.clone());
            worktree
        });
        *worktree.last_used.lock() = Instant::now();
        worktree
    }

    /// A worktree with its own packages takes a donor only if that has the same ones.
    async fn select_donor(
        &self,
        worktree: &Worktree,
        manifest: &Manifest,
        installations: &[Installation],
    ) -> Result<Option<Arc<Donor>>, String> {
        let own_directories = &manifest.dependency_dirs;
        let is_own = |it: &&Installation| it.checkout == worktree.checkout;
        let Some(other) = installations.iter().find(|it| !is_own(it)) else {
            return match own_directories.is_empty() {
                true => Ok(None),
                false => Err("no other checkout has its installed packages".into()),
            };
        };
        let donor = self.get_donor(other).await;
        let (scope, comparison) = (worktree.get_scope().await, &worktree.package_comparison);
        if !own_directories.is_empty()
            && !donor
                .has_same_packages(&worktree.checkout, scope, own_directories, comparison)
                .await
        {
            return Err(format!(
                "its installed packages differ from those of {}",
                other.checkout.display()
            ));
        }
        // Checkouts with equal packages all take the first of them.
        match installations.first().filter(|it| is_own(it) && it.directories == other.directories) {
            Some(own) => Ok(Some(self.get_donor(own).await)),
            None => Ok(Some(donor)),
        }
    }

    async fn get_donor(&self, installation: &Installation) -> Arc<Donor> {
        if let Some(donor) = self.donors.get(installation) {
            return donor;
        }
        let scope =
            self.workspaces.watchers.watch(&installation.checkout, DirectoryKind::Source).await;
        let donor = Arc::new(Donor::new(installation.clone(), scope));
        self.donors.insert(installation.clone(), donor.clone());
        donor
    }

    /// The worktrees that the servers of `project` serve, if that is a shared checkout.
    pub fn list_served_worktrees(&self, project: &Path) -> Option<Vec<PathBuf>> {
        let checkouts = self.checkouts.list_checkouts();
        let shared = checkouts.iter().find(|it| project.starts_with(&it.directory))?;
        Some(shared.worktrees.lock().iter().filter(|it| is_checkout(it)).cloned().collect())
    }

    /// Returns whether a worktree has been removed.
    pub async fn run_maintenance(&self, settings: &Arc<Settings>) -> bool {
        let mut has_removed_worktree = false;
        self.worktrees.retain(|checkout, worktree| {
            has_removed_worktree |= !is_checkout(checkout);
            is_checkout(checkout)
                && worktree.last_used.lock().elapsed() < settings.config.idle_timeout
        });
        self.checkouts.run_maintenance(settings).await;
        let checkouts = self.checkouts.list_checkouts();
        self.donors.retain(|it, _| {
            checkouts.iter().any(|shared| shared.donor.as_ref() == Some(&it.checkout))
                || !self.worktrees.is_empty() && is_checkout(&it.checkout)
        });
        has_removed_worktree
    }

    /// Protects the shared checkouts from garbage collection. Blocking.
    pub fn mark_directories_used(&self) {
        for shared in self.checkouts.list_checkouts() {
            let occupant = shared.schedule.get_occupant().filter(|it| is_checkout(it));
            shared.mark_used(occupant.as_ref().unwrap_or(&shared.origin));
        }
    }
}

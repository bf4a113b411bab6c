//! The shared checkouts of all repositories: which one a request gets, and when one is added or
//! retired.

use super::{manifest::Manifest, schedule::Ticket, shared_checkout::SharedCheckout};
use crate::{blocking::run_blocking, pool::Pool};
use lspd_config::Settings;
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::time::{Instant, timeout_at};

/// For one repository and donor.
const MAX_SHARED_CHECKOUTS: usize = 4;
/// After this idle time, a shared checkout is switched even to a dissimilar worktree.
const OCCUPANT_IDLE_TIME: Duration = Duration::from_secs(30);
/// After this wait, a request takes another shared checkout.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(2);
/// After this idle time, a spare shared checkout is retired.
const SPARE_IDLE_TIME: Duration = Duration::from_secs(120);

/// An origin with more additional entries, such as build output, is not copied.
const MAX_ORIGIN_SURPLUS: usize = 1000;

pub struct CheckoutPool {
    servers: Arc<Pool>,
    checkouts: Mutex<Vec<Arc<SharedCheckout>>>,
    /// Held while one is opened, so that simultaneous first requests open only one.
    open_lock: tokio::sync::Mutex<()>,
}

pub struct CheckoutRequest<'a> {
    pub worktree: &'a Path,
    pub manifest: &'a Arc<Manifest>,
    pub origin: &'a Path,
    pub donor: Option<&'a Path>,
    pub settings: &'a Arc<Settings>,
}

impl CheckoutPool {
    pub fn new(servers: Arc<Pool>) -> Self {
        Self { servers, checkouts: Mutex::default(), open_lock: Default::default() }
    }

    pub fn list_checkouts(&self) -> Vec<Arc<SharedCheckout>> {
        self.checkouts.lock().clone()
    }

    /// Waits until a shared checkout is granted to the request's worktree.
    pub async fn acquire(
        &self,
        request: &CheckoutRequest<'_>,
    ) -> std::io::Result<(Arc<SharedCheckout>, Ticket)> {
        let mut shared = self.select_checkout(request).await?;
        let mut ticket = shared.schedule.enqueue(request.worktree);
        while !ticket.is_admitted() {
            let wait = timeout_at(Instant::now() + MAX_QUEUE_TIME, ticket.wait_until_admitted());
            // Another server would have to load the project too, and compete for the processor.
            if wait.await.is_ok() || self.servers.is_loading_below(&shared.directory) {
                continue;
            }
            let _open_lock = self.open_lock.lock().await;
            let group = self.list_group(request);
            let is_free =
                |it: &&Arc<SharedCheckout>| it.schedule.count_competitors(request.worktree) == 0;
            let alternative = match group.iter().find(is_free) {
                Some(free) => Some(free.clone()),
                None => self.open_if_allowed(request, &group).await?,
            };
            if let Some(alternative) = alternative.filter(|_| !ticket.is_admitted()) {
                (ticket, shared) = (alternative.schedule.enqueue(request.worktree), alternative);
            }
        }
        shared.worktrees.lock().insert(request.worktree.to_owned());
        Ok((shared, ticket))
    }

    fn list_group(&self, request: &CheckoutRequest) -> Vec<Arc<SharedCheckout>> {
        let mut checkouts = self.checkouts.lock();
        checkouts.retain(|it| it.origin != request.origin || it.exists());
        let is_member = |it: &&Arc<SharedCheckout>| {
            it.origin == request.origin && it.donor.as_deref() == request.donor
        };
        checkouts.iter().filter(is_member).cloned().collect()
    }

    async fn select_checkout(
        &self,
        request: &CheckoutRequest<'_>,
    ) -> std::io::Result<Arc<SharedCheckout>> {
        let worktree = request.worktree;
        let is_occupant =
            |it: &Arc<SharedCheckout>| it.schedule.get_occupant().as_deref() == Some(worktree);
        if let Some(own) = self.list_group(request).into_iter().find(is_occupant) {
            return Ok(own);
        }
        let _open_lock = self.open_lock.lock().await;
        let (group, manifest) = (self.list_group(request), request.manifest.clone());
        let (mut similar, settings) = (group.clone(), request.settings.clone());
        let mut suitable = run_blocking(move || {
            similar.retain(|it| {
                it.contents.blocking_lock().is_similar_to(&manifest, &settings.config)
            });
            similar
        })
        .await;
        if suitable.is_empty() {
            suitable.extend(
                group.iter().filter(|it| it.schedule.get_idle_time() > OCCUPANT_IDLE_TIME).cloned(),
            );
        }
        if suitable.is_empty() {
            suitable = self.open_if_allowed(request, &group).await?.map_or(group, |new| vec![new]);
        }
        let least_busy =
            suitable.into_iter().min_by_key(|it| it.schedule.count_competitors(worktree));
        Ok(least_busy.expect("the first of a group is always allowed"))
    }

    async fn open_if_allowed(
        &self,
        request: &CheckoutRequest<'_>,
        group: &[Arc<SharedCheckout>],
    ) -> std::io::Result<Option<Arc<SharedCheckout>>> {
        if let Some(first) = group.first()
            && (group.len() >= MAX_SHARED_CHECKOUTS
                || !self
                    .servers
                    .has_memory_for_copy(&first.directory, &request.settings.config)
                    .await)
        {
            return Ok(None);
        }
        let (origin, donor) = (request.origin.to_owned(), request.donor.map(Path::to_owned));
        let shared = Arc::new(run_blocking(move || SharedCheckout::open(&origin, donor)).await?);
        self.checkouts.lock().push(shared.clone());
        Ok(Some(shared))
    }

    /// Retires the idle shared checkouts that are spare or have no servers, and takes the files of
    /// removed worktrees out of the others.
    pub async fn run_maintenance(&self, settings: &Arc<Settings>) {
        let checkouts = self.list_checkouts();
        for shared in &checkouts {
            shared.worktrees.lock().retain(|worktree| is_checkout(worktree));
            let idle_time = shared.schedule.get_idle_time();
            let has_replacement = checkouts.iter().any(|other| {
                !Arc::ptr_eq(other, shared)
                    && (&other.origin, &other.donor) == (&shared.origin, &shared.donor)
                    && other.schedule.get_idle_time() < idle_time
            });
            let is_unused = has_replacement || !self.servers.has_server_below(&shared.directory);
            let is_abandoned = shared.schedule.get_occupant().is_some_and(|it| !is_checkout(&it));
            let is_obsolete = idle_time > SPARE_IDLE_TIME && is_unused
                || !shared.donor.iter().chain([&shared.origin]).all(|it| is_checkout(it))
                || is_abandoned
                    && !idle_time.is_zero()
                    && (is_unused || !switch_to_origin(shared, settings).await);
            // A request may have arrived during the switch.
            if is_obsolete && !shared.schedule.get_idle_time().is_zero() {
                self.checkouts.lock().retain(|other| !Arc::ptr_eq(other, shared));

                self.servers
                    .stop("its worktrees no longer need it", |slot| {
                        slot.is_below(&shared.directory)
                    })
                    .await;
            }
        }
    }
}

pub fn is_checkout(directory: &Path) -> bool {
    directory.join(".git").exists()
}

/// Keeps the servers warm for the next worktree, which will resemble the origin. Returns false if
/// the shared checkout still has the files of its last worktree.
async fn switch_to_origin(shared: &Arc<SharedCheckout>, settings: &Arc<Settings>) -> bool {
    let (origin, settings): (PathBuf, _) = (shared.origin.clone(), settings.clone());
    let manifest = Arc::new(run_blocking(move || Manifest::scan(&origin, &settings.config)).await);
    if shared.schedule.get_occupant().is_some_and(|it| is_checkout(&it)) {
        return true;
    }
    let ticket = shared.schedule.enqueue(&shared.origin);
    ticket.wait_until_admitted().await;
    let (mut contents, shared) = (shared.contents.clone().lock_owned().await, shared.clone());
    run_blocking(move || {
        let dependencies = contents.dependencies.clone();
        !manifest.obstacles.contains_key(Path::new(""))
            && manifest.entries.len() <= contents.count_entries() + MAX_ORIGIN_SURPLUS
            && shared.switch(&mut contents, &shared.origin, &manifest, dependencies).is_ok()
    })
    .await
}

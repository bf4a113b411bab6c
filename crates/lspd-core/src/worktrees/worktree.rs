//! One linked worktree: its manifest, and the cached decision on how to serve it.

use super::{
    dependencies::PackageComparison,
    eligibility::{Eligibility, EligibilityCheck, ManifestSummary},
    manifest::Manifest,
};
use crate::{
    blocking::run_blocking,
    routing::{RouteResolver, RouteTable, RoutingContext},
    watch::{DirectoryKind, Subscription, WatchScope, WatchedDependencies, WatcherRegistry},
};
use lspd_config::Settings;
use std::{
    path::PathBuf,
    sync::{Arc, Weak},
    time::Instant,
};
use tokio::sync::{Mutex as AsyncMutex, OnceCell};

pub struct Worktree {
    pub checkout: PathBuf,
    pub common_git_dir: PathBuf,
    pub package_comparison: Arc<parking_lot::Mutex<PackageComparison>>,
    pub last_used: parking_lot::Mutex<Instant>,
    watchers: Arc<WatcherRegistry>,
    subscription: OnceCell<Arc<Subscription>>,
    manifest: Arc<AsyncMutex<Option<Arc<Manifest>>>>,
    decision: parking_lot::Mutex<Option<Decision>>,
}

struct Decision {
    manifest: Weak<Manifest>,
    summary: ManifestSummary,
    /// The table is replaced when the settings or the caller's environment differ.
    origin_routes: Weak<RouteTable>,
    dependencies: WatchedDependencies,
    result: Result<Arc<Eligibility>, String>,
}

impl Decision {
    fn is_current(&self, origin_routes: &Arc<RouteTable>) -> bool {
        self.origin_routes.as_ptr() == Arc::as_ptr(origin_routes) && self.dependencies.is_current()
    }
}

impl Worktree {
    pub fn new(checkout: PathBuf, common_git_dir: PathBuf, watchers: Arc<WatcherRegistry>) -> Self {
        Self {
            checkout,
            common_git_dir,
            package_comparison: Arc::default(),
            last_used: Instant::now().into(),
            watchers,
            subscription: OnceCell::new(),
            manifest: Arc::default(),
            decision: Default::default(),
        }
    }

    pub async fn get_scope(&self) -> &Arc<WatchScope> {
        &self.get_subscription().await.scope
    }

    async fn get_subscription(&self) -> &Arc<Subscription> {
        let subscribe = async || {
            self.watchers.watch(&self.checkout, DirectoryKind::Source).await.subscribe(|_, _| true)
        };
        self.subscription.get_or_init(subscribe).await
    }

    /// As the worktree is now. It is the same `Arc` until a file changes.
    pub async fn get_manifest(&self, settings: &Arc<Settings>) -> Arc<Manifest> {
        let subscription = self.get_subscription().await.clone();
        let mut stored = self.manifest.clone().lock_owned().await;
        if subscription.has_no_changes().await
            && let Some(manifest) = &*stored
        {
            return manifest.clone();
        }
        let (checkout, settings) = (self.checkout.clone(), settings.clone());
        // The task owns the lock, so its work is kept if the request is cancelled.
        run_blocking(move || {
            let batch = subscription.take_batch();
            let manifest = match stored.take().filter(|_| !batch.has_overflowed) {
                Some(manifest) => {
                    let mut manifest = Arc::unwrap_or_clone(manifest);
                    manifest.update(&checkout, &settings.config, batch.changes.keys());
                    manifest
                }
                None => Manifest::scan(&checkout, &settings.config),
            };
            stored.insert(Arc::new(manifest)).clone()
        })
        .await
    }

    pub async fn check_eligibility(
        self: &Arc<Self>,
        manifest: &Arc<Manifest>,
        origin: PathBuf,
        origin_routes: Arc<RouteTable>,
        settings: &Arc<Settings>,
        routing: &Arc<RoutingContext>,
    ) -> Result<Arc<Eligibility>, String> {
        if let Some(decision) = &*self.decision.lock()
            && decision.manifest.as_ptr() == Arc::as_ptr(manifest)
            && decision.is_current(&origin_routes)
        {
            return decision.result.clone();
        }
        let (worktree, manifest) = (self.clone(), manifest.clone());
        let (settings, routing) = (settings.clone(), routing.clone());
        run_blocking(move || {
            let summary = ManifestSummary::new(&manifest);
            if let Some(decision) = &mut *worktree.decision.lock()
                && decision.summary == summary
                && decision.is_current(&origin_routes)
            {
                decision.manifest = Arc::downgrade(&manifest);
                return decision.result.clone();
            }
            let mut resolver = RouteResolver::new(&settings, &routing);
            let check = EligibilityCheck {
                worktree: &worktree.checkout,
                manifest: &summary,
                common_git_dir: &worktree.common_git_dir,
                origin: &origin,
                origin_routes: &origin_routes,
                settings: &settings,
                routing: &routing,
            };
            let result = check.run(&mut resolver).map(Arc::new);
            let decision = Decision {
                manifest: Arc::downgrade(&manifest),
                summary,
                origin_routes: Arc::downgrade(&origin_routes),
                dependencies: worktree.watchers.track(resolver.tracked_fs.into_dependencies()),
                result: result.clone(),
            };
            *worktree.decision.lock() = Some(decision);
            result
        })
        .await
    }
}

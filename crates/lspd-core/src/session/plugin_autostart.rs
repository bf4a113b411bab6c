//! Starts a plugin's servers as soon as a session is in a project with files for them, and keeps
//! them for as long as that session lasts.

use crate::{
    blocking::run_blocking,
    pool::{Lease, Pool},
    routing::{Router, RoutingContext, SettingsCache},
    storage::Cache,
    workspace::{FileList, Workspaces},
};
use lspd_api::Environment;
use lspd_config::{Settings, catalog::ServerSpec};
use parking_lot::Mutex;
use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

const MAX_DIRECTORIES_PER_SESSION: usize = 16;
const MAX_SAMPLED_DIRECTORIES: usize = 64;

/// The directories that one session has worked in.
#[derive(Default)]
pub struct SessionDirectories(Mutex<HashMap<PathBuf, SessionDirectory>>);

struct SessionDirectory {
    env: Arc<Environment>,
    leases: Vec<Lease>,
}

pub struct PluginAutostart {
    settings: Arc<SettingsCache>,
    router: Arc<Router>,
    workspaces: Arc<Workspaces>,
    pool: Arc<Pool>,
    sessions: Mutex<Vec<Weak<SessionDirectories>>>,
    samples: Cache<PathBuf, Arc<Samples>, MAX_SAMPLED_DIRECTORIES>,
}

/// One file for each plugin server that has any in a directory.
struct Samples {
    settings: Arc<Settings>,
    file_list: Weak<FileList>,
    files: Vec<PathBuf>,
}

impl PluginAutostart {
    pub fn new(
        settings: Arc<SettingsCache>,
        router: Arc<Router>,
        workspaces: Arc<Workspaces>,
        pool: Arc<Pool>,
    ) -> Self {
        Self {
            settings,
            router,
            workspaces,
            pool,
            sessions: Mutex::default(),
            samples: Cache::default(),
        }
    }

    pub fn register_directory(
        self: &Arc<Self>,
        session: &Arc<SessionDirectories>,
        directory: &Path,
        env: &Arc<Environment>,
    ) {
        let mut directories = session.0.lock();
        if directories.contains_key(directory)
            || directories.len() >= MAX_DIRECTORIES_PER_SESSION
            || !directory.is_absolute()
        {
            return;
        }
        if directories.is_empty() {
            let mut sessions = self.sessions.lock();
            sessions.retain(|session| session.strong_count() > 0);
            sessions.push(Arc::downgrade(session));
        }
        directories.insert(
            directory.to_owned(),
            SessionDirectory { env: env.clone(), leases: Vec::new() },
        );
        let (autostart, session, directory) = (self.clone(), session.clone(), directory.to_owned());
        tokio::spawn(async move { autostart.start_servers(&session, &directory).await });
    }

    /// Returns why some servers cannot start.
    pub async fn start_for_all_sessions(&self) -> Vec<String> {
        let sessions: Vec<_> = self.sessions.lock().iter().filter_map(Weak::upgrade).collect();
        let mut errors = BTreeSet::new();
        for session in sessions {
            let directories: Vec<_> = session.0.lock().keys().cloned().collect();
            for directory in directories {
                errors.extend(self.start_servers(&session, &directory).await.unwrap_or_default());
            }
        }
        errors.into_iter().collect()
    }

    async fn start_servers(
        &self,
        session: &SessionDirectories,
        directory: &Path,
    ) -> Option<Vec<String>> {
        let settings = self.settings.get().await.ok()?;
        let (mut leases, mut errors) = (Vec::new(), Vec::new());
        if settings.config.servers.iter().any(|spec| spec.plugin.is_some()) {
            let env = session.0.lock().get(directory)?.env.clone();
            let routing = Arc::new(RoutingContext {
                root: directory.canonicalize().ok()?,
                env,
                requested_servers: Vec::new(),
            });
            let (samples, is_first_use) = self.get_samples(&settings, &routing.root).await?;
            for file in &samples.files {
                let Ok(route) = self.router.route_file(&settings, &routing, file).await else {
                    continue;
                };
                for candidate in route.get_selected() {
                    match (&candidate.spec.plugin, &candidate.launch) {
                        (None, _) => {}
                        (Some(_), Ok(launch)) => leases
                            .push(self.pool.lease(launch, &settings.config).ok()?.into_standby()),
                        (Some(plugin), Err(error)) => {
                            let message = format!("plugin `{plugin}`: {}", error.get_message());
                            if is_first_use {
                                tracing::error!(
                                    server = candidate.spec.id,
                                    "{}",
                                    message.escape_debug()
                                );
                            }
                            errors.push(message);
                        }
                    }
                }
            }
        }
        for slot in leases.iter().map(|lease| Arc::clone(lease)) {
            tokio::spawn(async move { drop(slot.get_or_start().await) });
        }
        session.0.lock().get_mut(directory)?.leases = leases;
        Some(errors)
    }

    /// Selects the topmost file of each server, so that a monorepo does not start one per root.
    /// Also returns whether this is the directory's first use with these settings.
    async fn get_samples(
        &self,
        settings: &Arc<Settings>,
        directory: &Path,
    ) -> Option<(Arc<Samples>, bool)> {
        let file_list = self.workspaces.list_files(directory).await.ok()?;
        let get_cached = || {
            self.samples.get(directory).filter(|samples| Arc::ptr_eq(&samples.settings, settings))
        };
        if let Some(samples) =
            get_cached().filter(|samples| samples.file_list.as_ptr() == Arc::as_ptr(&file_list))
        {
            return Some((samples, false));
        }
        let owned_settings = settings.clone();
        let samples = run_blocking(move || {
            let find_topmost = |spec: &Arc<ServerSpec>| {
                let files =
                    file_list.checked_files.iter().filter(|file| spec.get_language(file).is_some());
                files.min_by_key(|file| file.components().count()).cloned()
            };
            let specs = owned_settings.config.servers.iter().filter(|spec| spec.plugin.is_some());
            let files = specs.filter_map(find_topmost).collect();
            Arc::new(Samples {
                settings: owned_settings,
                file_list: Arc::downgrade(&file_list),
                files,
            })
        })
        .await;
        let is_first_use = get_cached().is_none();
        self.samples.insert(directory.to_owned(), samples.clone());
        Some((samples, is_first_use))
    }
}

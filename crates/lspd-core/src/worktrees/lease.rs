//! One request's use of a shared checkout, and the mapping of paths to it and back.

use super::{
    dependencies::Donor, relocation::replace_directory, schedule::Ticket,
    shared_checkout::SharedCheckout, worktree::Worktree,
};
use crate::blocking::run_blocking;
use lspd_api::Environment;
use lspd_base::{
    Error, Result,
    paths::{find_packages_dir, rebase},
    text::uri,
};
use lspd_config::Settings;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The shared checkout has this worktree's files for as long as this exists.
pub struct CheckoutLease {
    pub(super) worktree: Arc<Worktree>,
    pub(super) shared: Arc<SharedCheckout>,
    pub(super) donor: Option<Arc<Donor>>,
    pub(super) settings: Arc<Settings>,
    pub(super) env: Environment,
    pub(super) ticket: Ticket,
}

impl CheckoutLease {
    pub fn get_worktree(&self) -> &Path {
        &self.worktree.checkout
    }

    pub fn get_directory(&self) -> &Path {
        &self.shared.directory
    }

    /// The caller's environment, with the paths of the shared checkout.
    pub fn get_environment(&self) -> Environment {
        self.map_texts_to_shared(self.env.clone())
    }

    pub fn describe(&self) -> String {
        let origin = self.shared.origin.display();
        let donor = self.shared.donor.iter().filter(|donor| *donor != self.get_worktree());
        let dependencies: String =
            donor.map(|it| format!(", with the dependencies of {}", it.display())).collect();
        format!(
            "this worktree shares its servers with the other worktrees of {origin}{dependencies}"
        )
    }

    /// Copies every write to the worktree that finished before this call.
    pub async fn synchronize(&self) -> Result<()> {
        // Locked first, so that an older manifest never replaces a newer one.
        let mut contents = self.shared.contents.clone().lock_owned().await;
        let manifest = self.worktree.get_manifest(&self.settings).await;
        let dependencies = match &self.donor {
            Some(donor) => donor.get_layout().await,
            None => Arc::default(),
        };
        if contents.is_current(&manifest, &dependencies) {
            return Ok(());
        }
        let (shared, worktree) = (self.shared.clone(), self.worktree.clone());
        // The task owns the lock, so a cancelled request never leaves a switch unfinished.
        run_blocking(move || {
            shared.switch(&mut contents, &worktree.checkout, &manifest, dependencies)
        })
        .await
        .map_err(|error| {
            Error::Unavailable(format!("failed to copy the worktree to lspd's cache: {error}"))
        })
    }

    /// Returns when another worktree needs the shared checkout.
    pub async fn wait_for_competitor(&self) {
        self.ticket.wait_for_competitor().await
    }

    /// A path in a directory that is not copied, such as a nested checkout, stays as it is.
    pub fn map_to_shared(&self, path: &Path) -> PathBuf {
        if let Some(package_file) = self.map_package_to_shared(path) {
            return package_file;
        }
        let shared = rebase(path, self.get_worktree(), self.get_directory());
        let existing = path.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(path);
        let is_copied = rebase(existing, self.get_worktree(), self.get_directory()).is_dir();
        if is_copied { shared } else { path.to_owned() }
    }

    /// The path by which servers know a file of an installed package: Node resolves symlinks, and
    /// Python does not.
    fn map_package_to_shared(&self, path: &Path) -> Option<PathBuf> {
        let (packages, donor) = (find_packages_dir(path)?, self.shared.donor.as_deref()?);
        let relative =
            [self.get_worktree(), donor].into_iter().find_map(|it| path.strip_prefix(it).ok())?;
        let shared = self.get_directory().join(relative);
        let resolved = shared.canonicalize().ok()?;
        Some(if packages.ends_with("node_modules") { resolved } else { shared })
    }

    /// A dependency that the worktree lacks is named in its donor.
    pub fn map_to_worktree(&self, path: &Path) -> PathBuf {
        let in_worktree = rebase(path, self.get_directory(), self.get_worktree());
        let Some(donor) = self.shared.donor.as_ref().filter(|_| is_installed(path)) else {
            return in_worktree;
        };
        let in_donor = rebase(path, self.get_directory(), donor);
        let own = rebase(&in_donor, donor, self.get_worktree());
        if own.exists() { own } else { in_donor }
    }

    /// Replaces the shared checkout's path and URI in every string of `value`.
    pub fn map_texts_to_worktree<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        replace_in_strings(value, self.get_directory(), self.get_worktree())
    }

    pub fn map_texts_to_shared<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        replace_in_strings(value, self.get_worktree(), self.get_directory())
    }
}

fn is_installed(path: &Path) -> bool {
    find_packages_dir(path).is_some() || path.ancestors().any(super::manifest::has_dependency_name)
}

fn replace_in_strings<T: Serialize + DeserializeOwned>(value: T, from: &Path, to: &Path) -> T {
    let Ok(original) = serde_json::to_vec(&value) else { return value };
    let escape = |text: String| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let uris = [from, to].map(uri::from_path);
    let paths = [from, to].map(|path| path.to_string_lossy().into_owned());
    let replaced = [uris, paths].into_iter().fold(original.clone(), |json, pair| {
        let [from, to] = pair.map(escape);
        replace_directory(&json, from.as_bytes(), to.as_bytes()).into_owned()
    });
    if replaced == original { value } else { serde_json::from_slice(&replaced).unwrap_or(value) }
}

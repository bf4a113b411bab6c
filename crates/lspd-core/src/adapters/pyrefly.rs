//! Pyrefly loads a change on disk in the background, and answers from the old state meanwhile. It
//! does not signal which changes it has loaded, so only a new process is known to be current.

use super::diagnostics::pull_diagnostics;
use crate::{
    instance::{RawDiagnostics, ServerAdapter, ServerGuard, ServerInstance},
    watch::ChangeBatch,
};
use async_trait::async_trait;
use lspd_base::Result;
use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

#[derive(Default)]
pub struct PyreflyAdapter {
    has_disk_changed: AtomicBool,
}

impl PyreflyAdapter {
    fn ensure_current(&self, server: &ServerInstance) -> Result<()> {
        match self.has_disk_changed.load(Relaxed) {
            true => Err(server.mark_outdated("a source file changed".into())),
            false => Ok(()),
        }
    }
}

#[async_trait]
impl ServerAdapter for PyreflyAdapter {
    fn adjust_changes(&self, batch: &mut ChangeBatch) {
        self.has_disk_changed.fetch_or(!batch.is_empty(), Relaxed);
    }

    async fn wait_until_built(&self, guard: &ServerGuard, _file: &Path) -> Result<()> {
        self.ensure_current(&guard.server)
    }

    async fn get_diagnostics(&self, guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
        self.ensure_current(&guard.server)?;
        Ok(pull_diagnostics(guard, file).await?.into())
    }
}

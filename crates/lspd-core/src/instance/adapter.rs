//! The extension points for servers that deviate from the protocol or extend it.

use super::{DiagnosticsByFile, Documents, RawDiagnostics, ServerGuard, ServerInstance};
use crate::{
    lsp::{Reaction, ServerState},
    routing::LaunchConfig,
    watch::{ChangeBatch, ChangeKind},
};
use async_trait::async_trait;
use gen_lsp_types as lsp;
use lspd_base::{Error, Result, text::Text};
use serde_json::{Map, Value, value::RawValue};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The catalog's `adapter` key names the implementation. Each default suits a standard server.
#[async_trait]
pub trait ServerAdapter: Send + Sync {
    /// For a checker's daemon, which does not speak the protocol: prepares its start, and returns the
    /// arguments that replace the launch's.
    async fn prepare_daemon(&self, _launch: &Arc<LaunchConfig>) -> Option<Result<Vec<String>>> {
        None
    }

    /// Waits until that daemon accepts requests.
    async fn wait_until_listening(&self) {}

    /// Handles a notification that is not part of the protocol.
    fn handle_notification(
        &self,
        _state: &mut ServerState,
        _method: &str,
        _params: &RawValue,
    ) -> Option<Reaction> {
        None
    }

    /// Rewrites changes on disk before the server is notified of them.
    fn adjust_changes(&self, _batch: &mut ChangeBatch) {}

    /// Runs after the server was notified of changes to these source files.
    fn after_file_sync(&self, _documents: &mut Documents, _sources: &[(&Path, ChangeKind)]) {}

    /// Whether a document must be closed and opened to go from `old` to `new`. `is_only_change`
    /// says that nothing else has changed since `old` was sent.
    fn requires_reopen(&self, _old: &Text, _new: &Text, _is_only_change: bool) -> bool {
        false
    }

    /// Extra params for `textDocument/didChange`.
    fn get_change_extensions(&self) -> Map<String, Value> {
        Map::new()
    }

    /// For `file_sync = "verify"`: whether the server has the current content of a closed file.
    async fn has_loaded(&self, _server: &ServerInstance, _file: &Path) -> Result<bool> {
        Ok(true)
    }

    /// Precedes a search of the whole project, with no guard held. `Error::Outdated` repeats the
    /// request on a new process.
    async fn prepare_search(&self, _server: &ServerInstance) -> Result<()> {
        Ok(())
    }

    /// Waits until requests about the open `file` reflect the synchronised state.
    async fn wait_until_built(&self, _guard: &ServerGuard, _file: &Path) -> Result<()> {
        Ok(())
    }

    /// For `diagnostics = "adapter"`: the final diagnostics of an open file.
    async fn get_diagnostics(&self, _guard: &ServerGuard, _file: &Path) -> Result<RawDiagnostics> {
        Err(Error::Unsupported)
    }

    /// The errors in one of the catalog's `checked_project_files`. `None` if the adapter has no
    /// checker for them.
    async fn check_project_file(
        &self,
        _server: &ServerInstance,
        _file: &Path,
    ) -> Result<Option<Vec<lsp::Diagnostic>>> {
        Ok(None)
    }

    /// The checker that replaces the server's diagnostics for files on disk.
    fn get_disk_checker(&self) -> Option<&dyn DiskChecker> {
        None
    }

    /// Precedes each pull of the diagnostics of the open `file`.
    async fn prepare_pull(&self, _guard: &ServerGuard, _file: &Path) {}

    /// Whether a project file includes the open `file`.
    async fn is_in_project(&self, _guard: &ServerGuard, _file: &Path) -> Result<bool> {
        Ok(true)
    }

    /// Initialization options for a second server whose build includes more of the code in `files`.
    /// It may block.
    fn build_enabling_options(&self, _launch: &LaunchConfig, _files: &[PathBuf]) -> Option<Value> {
        None
    }

    /// Code actions that replace the server's own of the same kind. An empty `kinds` means the
    /// default kinds.
    async fn get_code_actions(
        &self,
        _guard: &ServerGuard,
        _file: &Path,
        _diagnostics: &[lsp::Diagnostic],
        _kinds: &[&str],
    ) -> Result<Vec<lsp::CodeAction>> {
        Ok(Vec::new())
    }

    /// The refactorings for `range`. If there is a list, it and `get_code_actions` replace the
    /// server's response to a request for the default kinds.
    async fn get_refactorings(
        &self,
        _guard: &ServerGuard,
        _file: &Path,
        _range: lsp::Range,
    ) -> Result<Option<Vec<lsp::CodeAction>>> {
        Ok(None)
    }
}

/// A command-line checker, which reads only the disk.
#[async_trait]
pub trait DiskChecker: Send + Sync {
    /// The `source` of its diagnostics in an editor.
    fn get_name(&self) -> &'static str;

    /// Adds the diagnostics of `files` to `results`.
    async fn check_files(
        &self,
        server: &ServerInstance,
        files: &[PathBuf],
        results: &DiagnosticsByFile,
    ) -> Result<()>;
}

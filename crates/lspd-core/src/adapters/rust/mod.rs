//! rust-analyzer, with `cargo check` for diagnostics.

mod cargo_check;

use super::diagnostics::pull_diagnostics;
use crate::{
    blocking::run_blocking,
    instance::{
        CONTENT_MODIFIED, DiskChecker, IncompleteReason, RawDiagnostics, ServerAdapter,
        ServerGuard, ServerInstance,
    },
    lsp::{Reaction, ServerState, protocol::declare_requests, to_document_id},
    routing::LaunchConfig,
};
use async_trait::async_trait;
use cargo_check::CargoChecker;
use gen_lsp_types as lsp;
use lspd_api::limits::MAX_SERVER_MESSAGE_BYTES;
use lspd_base::{Error, Result, text};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Escaping enlarges a file's text in a response.
const MAX_VERIFIED_BYTES: usize = MAX_SERVER_MESSAGE_BYTES / 2;

/// What rust-analyzer enables when `cargo.cfgs` is not set.
const DEFAULT_CFGS: [&str; 2] = ["debug_assertions", "miri"];

declare_requests! {
    ViewFileText = "rust-analyzer/viewFileText": lsp::TextDocumentIdentifier => String;
}

#[derive(Deserialize)]
struct ServerStatus {
    health: String,
    quiescent: bool,
    message: Option<String>,
}

pub struct RustAdapter {
    checker: Option<CargoChecker>,
}

impl RustAdapter {
    pub fn new(uses_cargo: bool) -> Self {
        Self { checker: uses_cargo.then(CargoChecker::default) }
    }
}

#[async_trait]
impl ServerAdapter for RustAdapter {
    fn handle_notification(
        &self,
        state: &mut ServerState,
        method: &str,
        params: &RawValue,
    ) -> Option<Reaction> {
        let status: ServerStatus = (method == "experimental/serverStatus")
            .then(|| serde_json::from_str(params.get()).ok())??;
        state.has_signalled_ready = status.quiescent;
        state.project_error = (status.health != "ok").then(|| status.message.unwrap_or_default());
        Some(Reaction::StateChanged)
    }

    fn build_enabling_options(&self, launch: &LaunchConfig, files: &[PathBuf]) -> Option<Value> {
        let directories = files.iter().flat_map(|file| file.ancestors().skip(1));
        let mut manifests = directories
            .filter(|directory| directory.starts_with(&launch.root.dir))
            .filter_map(|directory| text::Text::read(&directory.join("Cargo.toml")).ok());
        let has_features = manifests.any(|manifest| {
            ["[features]", "optional"].iter().any(|key| manifest.as_str().contains(key))
        });
        let sources: Vec<_> = files.iter().filter_map(|file| text::Text::read(file).ok()).collect();
        let custom_cfgs: BTreeSet<_> =
            sources.iter().flat_map(|source| list_custom_cfgs(source.as_str())).collect();
        let cfgs: Vec<_> = DEFAULT_CFGS.iter().chain(&custom_cfgs).collect();
        (has_features || !custom_cfgs.is_empty())
            .then(|| json!({ "cargo": { "features": "all", "cfgs": cfgs } }))
    }

    async fn has_loaded(&self, server: &ServerInstance, file: &Path) -> Result<bool> {
        // It loads files of any size, also those over lspd's limit for sources.
        if file.is_file() {
            text::ensure_readable(file, MAX_VERIFIED_BYTES)
                .map_err(|error| Error::Unavailable(error.to_string()))?;
        }
        let loaded = match server.client.request::<ViewFileText>(&to_document_id(file)).await {
            Err(Error::Rejected { code: CONTENT_MODIFIED, .. }) => return Ok(false),
            Err(Error::Rejected { .. }) => String::new(),
            result => result?,
        };
        let file = file.to_owned();
        Ok(run_blocking(move || {
            // It treats a file that is missing or not UTF-8 as empty.
            let on_disk = text::read_bytes(&file, MAX_VERIFIED_BYTES)
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok());
            let [loaded, on_disk] = [&loaded, on_disk.as_deref().unwrap_or_default()]
                .map(|text| text.trim_start_matches('\u{feff}').lines());
            loaded.eq(on_disk)
        })
        .await)
    }

    async fn get_diagnostics(&self, guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
        let reason = "checked this text, but `cargo check`, which finds more, reads only the disk";
        let incomplete = Some(IncompleteReason::unproven(&guard.server, reason));
        Ok(RawDiagnostics { items: pull_diagnostics(guard, file).await?, incomplete })
    }

    fn get_disk_checker(&self) -> Option<&dyn DiskChecker> {
        self.checker.as_ref().map(|checker| checker as _)
    }
}

/// The names in `cfg(NAME)` that are not the compiler's own.
fn list_custom_cfgs(source: &str) -> impl Iterator<Item = &str> {
    let conditions = source.split("[cfg(").skip(1).filter_map(|rest| rest.split(')').next());
    conditions.filter(|name| {
        name.chars().all(text::is_word_char)
            && !["test", "unix", "windows"].contains(name)
            && !DEFAULT_CFGS.contains(name)
    })
}

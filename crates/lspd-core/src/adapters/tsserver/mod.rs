//! typescript-language-server, which forwards tsserver's own protocol.

mod code_actions;
mod protocol;

use super::tsconfig::{Compiler, TsconfigChecker};
use crate::instance::{RawDiagnostics, ServerAdapter, ServerGuard, ServerInstance};
use async_trait::async_trait;
use gen_lsp_types as lsp;
use lspd_base::{Result, text::Text};
use protocol::{ProjectInfo, TsDiagnostic, run_command};
use serde_json::json;
use std::path::Path;

#[derive(Default)]
pub struct TsserverAdapter {
    config_checker: TsconfigChecker,
}

#[async_trait]
impl ServerAdapter for TsserverAdapter {
    /// `run_command` resends the same `Text` for a file that tsserver has in no project.
    fn requires_reopen(&self, old: &Text, new: &Text, _is_only_change: bool) -> bool {
        std::ptr::eq(old, new)
    }

    /// This command updates the project, so `run_command` reopens `file` if an edit removed it from
    /// that project. A request in the standard protocol would fail.
    async fn wait_until_built(&self, guard: &ServerGuard, file: &Path) -> Result<()> {
        if guard.get_open_text(file).is_some() {
            run_command::<Vec<TsDiagnostic>>(guard, "syntacticDiagnosticsSync", file, json!({}))
                .await?;
        }
        Ok(())
    }

    /// Its pushes give no signal of completion, so this uses tsserver's synchronous commands.
    async fn get_diagnostics(&self, guard: &ServerGuard, file: &Path) -> Result<RawDiagnostics> {
        let request = |command| run_command::<Vec<TsDiagnostic>>(guard, command, file, json!({}));
        let (syntactic, semantic) = tokio::try_join!(
            request("syntacticDiagnosticsSync"),
            request("semanticDiagnosticsSync")
        )?;
        Ok(Vec::from_iter(syntactic.into_iter().chain(semantic).map(lsp::Diagnostic::from)).into())
    }

    async fn check_project_file(
        &self,
        server: &ServerInstance,
        file: &Path,
    ) -> Result<Option<Vec<lsp::Diagnostic>>> {
        self.config_checker.check(server, Compiler::Library, file).await.map(Some)
    }

    async fn is_in_project(&self, guard: &ServerGuard, file: &Path) -> Result<bool> {
        let info: ProjectInfo =
            run_command(guard, "projectInfo", file, json!({ "needFileNameList": false })).await?;
        Ok(info.config_file_name.ends_with(".json"))
    }

    async fn get_code_actions(
        &self,
        guard: &ServerGuard,
        file: &Path,
        diagnostics: &[lsp::Diagnostic],
        kinds: &[&str],
    ) -> Result<Vec<lsp::CodeAction>> {
        code_actions::get_code_actions(guard, file, diagnostics, kinds).await
    }

    /// `textDocument/codeAction` sleeps for 500 ms while the background check has the file queued.
    async fn get_refactorings(
        &self,
        guard: &ServerGuard,
        file: &Path,
        range: lsp::Range,
    ) -> Result<Option<Vec<lsp::CodeAction>>> {
        code_actions::get_refactorings(guard, file, range).await.map(Some)
    }
}

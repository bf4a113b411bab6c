//! TypeScript's native server.

use super::tsconfig::{Compiler, TsconfigChecker};
use crate::{
    instance::{ServerAdapter, ServerGuard, ServerInstance},
    lsp::protocol::{DocumentParams, declare_requests},
};
use async_trait::async_trait;
use gen_lsp_types as lsp;
use lspd_base::Result;
use serde::Deserialize;
use std::path::Path;

declare_requests! {
    GetProjectInfo = "custom/projectInfo": DocumentParams => Option<ProjectInfo>;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectInfo {
    config_file_path: Option<String>,
}

#[derive(Default)]
pub struct TsgoAdapter {
    config_checker: TsconfigChecker,
}

#[async_trait]
impl ServerAdapter for TsgoAdapter {
    async fn check_project_file(
        &self,
        server: &ServerInstance,
        file: &Path,
    ) -> Result<Option<Vec<lsp::Diagnostic>>> {
        self.config_checker.check(server, Compiler::Native, file).await.map(Some)
    }

    async fn is_in_project(&self, guard: &ServerGuard, file: &Path) -> Result<bool> {
        let info = guard.request_cached::<GetProjectInfo>(&DocumentParams::new(file)).await?;
        Ok(info.and_then(|info| info.config_file_path).is_some_and(|path| path.ends_with(".json")))
    }
}

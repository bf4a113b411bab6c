//! A server's responses since it was last notified of a change.

use crate::storage::Cache;
use lspd_base::{Result, text::Text};
use serde_json::value::RawValue;
use std::{path::PathBuf, sync::Arc};
use tokio::sync::OnceCell;

const MAX_RESPONSE_BYTES: usize = 4 << 20;
const MAX_TEXT_BYTES: usize = 2 << 20;
/// The weight of an entry besides its response, which also bounds the entry count.
const ENTRY_OVERHEAD_BYTES: usize = 1024;

#[derive(Default)]
pub struct ResponseCache {
    responses: Cache<String, Arc<OnceCell<Arc<RawValue>>>, MAX_RESPONSE_BYTES>,
    /// The closed files that the responses refer to.
    pub texts: Cache<PathBuf, Arc<Text>, MAX_TEXT_BYTES>,
}

impl ResponseCache {
    /// Concurrent calls with the same method and params share one `fetch`.
    pub async fn get_or_fetch(
        &self,
        method: &str,
        params: &RawValue,
        fetch: impl Future<Output = Result<Arc<RawValue>>>,
    ) -> Result<Arc<RawValue>> {
        let key = format!("{method}{params}");
        let cell = self.responses.get_or_insert_default(key.clone(), ENTRY_OVERHEAD_BYTES);
        if let Some(response) = cell.get() {
            tracing::debug!(lsp_method = method, cache = "hit");
            return Ok(response.clone());
        }
        let response = cell.get_or_try_init(|| fetch).await?;
        self.responses.set_weight(key, ENTRY_OVERHEAD_BYTES + response.get().len());
        Ok(response.clone())
    }

    pub fn clear(&self) {
        self.responses.clear();
        self.texts.clear();
    }
}

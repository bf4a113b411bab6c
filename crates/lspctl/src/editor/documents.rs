//! The editor's open documents. This copy is resent when the daemon is replaced.

use lspd_base::text::{PositionCodec, Text, uri};
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

/// Copy-on-write, so a clone is a cheap snapshot.
#[derive(Clone, Default)]
pub struct Documents {
    pub open: Arc<BTreeMap<PathBuf, Document>>,
    /// Incremented on each change to any document.
    revision: u64,
}

#[derive(Clone)]
pub struct Document {
    /// The URI exactly as the editor sent it.
    pub uri: String,
    pub version: Value,
    pub text: Arc<Text>,
    pub changed_at: u64,
}

impl Documents {
    /// Returns `None` if nothing changed, as for a buffer that has no file.
    pub fn apply_notification(&mut self, method: &str, mut params: Value) -> Option<()> {
        let mut text_document = params.get_mut("textDocument")?.take();
        let uri = text_document["uri"].as_str()?.to_owned();
        let path = uri::to_path(&uri)?;
        let text = match method {
            "textDocument/didOpen" => Arc::new(Text::new(take_string(&mut text_document, "text")?)),
            "textDocument/didChange" => {
                let mut changes = params["contentChanges"].as_array_mut()?.iter_mut();
                changes.try_fold(self.open.get(&path)?.text.clone(), |text, change| {
                    apply_change(&text, change)
                })?
            }
            "textDocument/didClose" => {
                return Arc::make_mut(&mut self.open).remove(&path).map(drop);
            }
            _ => return None,
        };
        self.revision += 1;
        let document = Document {
            uri,
            version: text_document["version"].take(),
            text,
            changed_at: self.revision,
        };
        Arc::make_mut(&mut self.open).insert(path, document);
        Some(())
    }
}

fn apply_change(text: &Text, change: &mut Value) -> Option<Arc<Text>> {
    let mut new_text = take_string(change, "text")?;
    if !change["range"].is_null() {
        let span = PositionCodec::for_editors()
            .to_byte_range(text, serde_json::from_value(change["range"].take()).ok()?);
        new_text = [&text.as_str()[..span.start], &new_text, &text.as_str()[span.end..]].concat();
    }
    Some(Arc::new(Text::new(new_text)))
}

fn take_string(object: &mut Value, key: &str) -> Option<String> {
    serde_json::from_value(object.get_mut(key)?.take()).ok()
}

//! An editor's open files, and the overlay that they form for each server.

use crate::{blocking::read_text, instance::Overlay, request::PathMapper, routing::LaunchConfig};
use lspd_base::{Error, Result, fs::ObservedFingerprint, text::Text};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

const MAX_DOCUMENTS: usize = 4096;
const MAX_TOTAL_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Documents {
    /// By the editor's form of the path.
    open: BTreeMap<PathBuf, Arc<Document>>,
    /// By launch key. An overlay is reused while its texts are the same, or they would be resent.
    overlays: HashMap<u64, Overlay>,
}

struct Document {
    client_path: PathBuf,
    text: Arc<Text>,
    canonical_path: OnceLock<Arc<Path>>,
    /// The file when it was last compared with `text`, and whether they were equal.
    comparison: Mutex<Option<(ObservedFingerprint, bool)>>,
}

/// The open documents at one instant.
pub struct CapturedBuffers(Vec<Arc<Document>>);

pub struct Buffer {
    pub path: Arc<Path>,
    pub text: Arc<Text>,
    pub is_saved: bool,
}

impl Documents {
    pub fn set_text(&mut self, path: PathBuf, text: Option<String>) -> Result<()> {
        let canonical_path =
            self.open.remove(&path).map(|old| old.canonical_path.clone()).unwrap_or_default();
        let Some(text) = text else {
            self.overlays.retain(|_, overlay| {
                canonical_path.get().is_none_or(|path| overlay.get_text(path).is_none())
            });
            return Ok(());
        };
        let total_bytes: usize =
            self.open.values().map(|document| document.text.as_str().len()).sum();
        if !path.is_absolute()
            || self.open.len() >= MAX_DOCUMENTS
            || total_bytes + text.len() > MAX_TOTAL_BYTES
        {
            let mib = MAX_TOTAL_BYTES >> 20;
            return Err(Error::Input(format!(
                "an editor may open at most {MAX_DOCUMENTS} files and {mib} MiB, by absolute path"
            )));
        }
        let text = Arc::new(Text::new(text));
        let document = Document {
            client_path: path.clone(),
            text,
            canonical_path,
            comparison: Mutex::default(),
        };
        self.open.insert(path, Arc::new(document));
        Ok(())
    }

    pub fn capture(&self) -> CapturedBuffers {
        CapturedBuffers(self.open.values().cloned().collect())
    }

    /// With nothing unsaved it is the empty overlay, whose results every client shares.
    pub fn get_overlay<'a>(
        &mut self,
        launch: &LaunchConfig,
        unsaved: impl Iterator<Item = &'a Buffer>,
    ) -> Overlay {
        let texts: Vec<_> =
            unsaved.map(|buffer| (buffer.path.to_path_buf(), buffer.text.clone())).collect();
        if texts.is_empty() {
            self.overlays.remove(&launch.key);
            return Overlay::EMPTY;
        }
        let overlay = self.overlays.entry(launch.key).or_default();
        let is_included = |(path, text): &(PathBuf, _)| {
            overlay.get_text(path).is_some_and(|old| Arc::ptr_eq(old, text))
        };
        if overlay.iter().count() != texts.len() || !texts.iter().all(is_included) {
            *overlay = Overlay::new(texts);
        }
        overlay.clone()
    }
}

impl CapturedBuffers {
    /// Resolves each document's path, and compares its text with the disk.
    pub async fn resolve(self, paths: &PathMapper) -> Vec<Buffer> {
        let mut buffers = Vec::new();
        for document in self.0 {
            let resolve_path = || paths.resolve_path(&document.client_path).ok().map(Arc::from);
            let Some(path) = document.canonical_path.get().cloned().or_else(resolve_path) else {
                continue;
            };
            _ = document.canonical_path.set(path.clone());
            buffers.push(Buffer {
                is_saved: document.is_saved(&path).await,
                text: document.text.clone(),
                path,
            });
        }
        buffers
    }
}

impl Document {
    async fn is_saved(&self, path: &Path) -> bool {
        let observed = ObservedFingerprint::now(path);
        if let Some((_, is_saved)) =
            self.comparison.lock().filter(|(previous, _)| previous.matches(observed.fingerprint))
        {
            return is_saved;
        }
        let is_saved =
            read_text(path).await.is_ok_and(|on_disk| on_disk.as_str() == self.text.as_str());
        *self.comparison.lock() = Some((observed, is_saved));
        is_saved
    }
}

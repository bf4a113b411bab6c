//! Unsaved text that a server sees in place of the files on disk.

use lspd_base::text::Text;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Overlays are compared by identity: only clones are equal.
#[derive(Clone, Default)]
pub struct Overlay(Option<Arc<BTreeMap<PathBuf, Arc<Text>>>>);

impl Overlay {
    pub const EMPTY: Self = Self(None);

    pub fn new(texts: impl IntoIterator<Item = (PathBuf, Arc<Text>)>) -> Self {
        Self(Some(Arc::new(texts.into_iter().collect())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &Arc<Text>)> {
        self.0.iter().flat_map(|texts| texts.iter())
    }

    pub fn get_text(&self, path: &Path) -> Option<&Arc<Text>> {
        self.0.as_ref()?.get(path)
    }
}

impl PartialEq for Overlay {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

//! A checkout in which some files have other content than on disk: a commit, or piped text.

use crate::git::{Blob, EntryKind};
use lspd_base::{Result, text::Text};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

#[derive(Clone)]
pub enum Content {
    Absent,
    Text(Arc<Text>),
    /// Read only if a shadow checkout needs it.
    Blob(Blob),
}

#[derive(Clone)]
pub struct Snapshot {
    pub checkout: PathBuf,
    /// Any other file is as it is on disk.
    pub contents: BTreeMap<PathBuf, Content>,
}

impl Content {
    pub fn get_text(&self) -> Option<&Arc<Text>> {
        match self {
            Self::Text(text) => Some(text),
            Self::Absent | Self::Blob(_) => None,
        }
    }

    pub fn is_symlink(&self) -> bool {
        matches!(self, Self::Blob(blob) if blob.entry.kind == EntryKind::Symlink)
    }
}

/// The stored content of each blob, in order.
pub async fn read_blobs(blobs: &[&Blob]) -> Result<Vec<Vec<u8>>> {
    let mut contents = Vec::new();
    for run in blobs.chunk_by(|a, b| Arc::ptr_eq(&a.repository, &b.repository)) {
        let ids: Vec<_> = run.iter().map(|blob| blob.entry.id.as_str()).collect();
        contents.extend(run[0].repository.read_blobs(&ids).await?);
    }
    Ok(contents)
}

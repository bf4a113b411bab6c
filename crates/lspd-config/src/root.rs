//! The directory that a server is started for.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Root {
    pub dir: PathBuf,
    /// The enclosing repository, or else the caller's root.
    pub project: PathBuf,
    /// The file is in a shared directory such as home, which is not indexed.
    pub is_single_file: bool,
    /// The marker file that selected `dir`.
    pub marker: Option<String>,
}

impl Root {
    pub fn explain(&self) -> String {
        match &self.marker {
            Some(marker) => format!("it has {marker}"),
            None if self.is_single_file => "no project; the file is served by itself".into(),
            None if self.dir.join(".git").exists() => "no project file, so the repository".into(),
            None if self.dir != self.project => "the caller or the config names it".into(),
            None => "no project file and no repository".into(),
        }
    }
}

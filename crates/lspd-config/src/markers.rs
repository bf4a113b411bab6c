//! Finding the files that mark a project's directory.

use crate::catalog::Marker;
use lspd_base::fs::TrackedFs;
use std::path::{Path, PathBuf};

pub trait MarkerLookup {
    /// The nearest directory, from `dir` up, that has one of the markers.
    fn find_nearest_marker<'m>(
        &mut self,
        dir: &Path,
        markers: &'m [Marker],
    ) -> Option<(PathBuf, &'m Marker)>;
}

impl MarkerLookup for TrackedFs {
    fn find_nearest_marker<'m>(
        &mut self,
        dir: &Path,
        markers: &'m [Marker],
    ) -> Option<(PathBuf, &'m Marker)> {
        self.list_ancestors(dir).into_iter().find_map(|dir| {
            let marker = markers.iter().find(|marker| has_marker(self, dir, marker))?;
            Some((dir.to_owned(), marker))
        })
    }
}

fn has_marker(tracked_fs: &mut TrackedFs, dir: &Path, marker: &Marker) -> bool {
    match marker {
        Marker::File(name) => match name.strip_prefix("*.") {
            Some(extension) => tracked_fs.has_extension(dir, extension),
            None if name.contains('*') => !tracked_fs.expand_pattern(dir, name).is_empty(),
            None => tracked_fs.exists(&dir.join(name)),
        },
        Marker::Containing { file, contains } => {
            let matches =
                |line: &str| !line.trim_start().starts_with('#') && line.contains(contains);
            let text = tracked_fs.read_text(&dir.join(file));
            text.is_some_and(|text| text.as_str().split_inclusive('\n').any(matches))
        }
    }
}

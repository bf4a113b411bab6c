//! The formatters that a project can be configured for, compiled in from `formatters.toml`.

use super::{Marker, RootMarkers, ServerSpec};
use serde::Deserialize;
use std::{path::Path, sync::LazyLock};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormatterSpec {
    /// Also the name of its executable.
    pub id: String,
    pub kind: FormatterKind,
    /// An argument that is `${file}` is replaced by the file's path.
    pub args: Vec<String>,
    /// In lower case, without the dot.
    pub extensions: Vec<String>,
    /// Its config files. The formatter with the nearest one is selected.
    pub markers: Vec<Marker>,
    /// Files that only mention it. They count if no formatter has one of its `markers`.
    pub fallback_markers: Vec<Marker>,
    /// Directories of the project to search for its executable.
    pub project_bins: Vec<String>,
    /// The command that installs it or, for [`FormatterKind::Manual`], runs it.
    pub hint: Option<String>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FormatterKind {
    /// A command that reads stdin and writes stdout.
    #[default]
    Command,
    /// The language server that formats these files by default.
    Server,
    /// lspd names it, and does not run it.
    Manual,
}

pub fn get_formatters() -> &'static [FormatterSpec] {
    #[derive(Deserialize)]
    struct CatalogFile {
        formatter: Vec<FormatterSpec>,
    }
    static CATALOG: LazyLock<CatalogFile> = LazyLock::new(|| {
        toml::from_str(include_str!("formatters.toml")).expect("the formatter catalog is valid")
    });
    &CATALOG.formatter
}

impl FormatterSpec {
    pub fn supports(&self, file: &Path) -> bool {
        let extension = file.extension().unwrap_or_default();
        self.extensions.iter().any(|supported| extension.eq_ignore_ascii_case(supported))
    }

    pub fn has_marker(&self, marker: &Marker) -> bool {
        self.markers.contains(marker) || self.fallback_markers.contains(marker)
    }

    /// A definition that gives it the executable lookup, environment and trust rules of a server
    /// that runs project code, rooted at `marker`.
    pub fn to_server_spec(&self, marker: &Marker) -> ServerSpec {
        ServerSpec {
            id: self.id.clone(),
            command: self.id.clone(),
            package_id: self.id.clone(),
            project_bins: self.project_bins.clone(),
            root: RootMarkers { nearest: vec![marker.clone()], ..RootMarkers::default() },
            runs_project_code: true,
            ..ServerSpec::default()
        }
    }
}

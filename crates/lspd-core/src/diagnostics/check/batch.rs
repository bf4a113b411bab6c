//! The files of a check that one server gets.

use crate::{
    instance::Overlay,
    request::RequestContext,
    routing::{Candidate, LaunchConfig},
};
use lspd_api::limits::MAX_FILES_PER_CHECK;
use lspd_base::{Error, Result};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

/// The files that one server checks.
#[derive(Clone)]
pub struct ServerBatch {
    pub candidate: Candidate,
    pub launch: Arc<LaunchConfig>,
    pub files: Vec<PathBuf>,
    /// The files that a check of their directory leaves out, with the reason. They are checked if
    /// a change affects them.
    pub omitted: BTreeMap<PathBuf, String>,
    /// The files that are checked because a change reaches them in particular.
    pub affected_files: BTreeSet<PathBuf>,
    /// Notes on the servers of these files.
    pub(super) notes: BTreeSet<String>,
}

impl ServerBatch {
    pub(super) fn new(candidate: &Candidate, launch: &Arc<LaunchConfig>) -> Self {
        Self {
            candidate: candidate.clone(),
            launch: launch.clone(),
            files: Vec::new(),
            omitted: BTreeMap::new(),
            affected_files: BTreeSet::new(),
            notes: BTreeSet::new(),
        }
    }

    /// The same server, for other files.
    pub(super) fn with_files(&self, files: Vec<PathBuf>) -> Self {
        Self { files, notes: self.notes.clone(), ..Self::new(&self.candidate, &self.launch) }
    }

    /// Adds the notes that apply once any file is checked.
    pub(super) fn report_problems(&self, context: &RequestContext, overlay: &Overlay) {
        let (launch, id) = (&self.launch, &self.launch.spec.id);
        self.notes.iter().for_each(|note| context.coverage.add_note(note));
        if let Some(error) = &launch.file_filter.error {
            context.coverage.mark_server_incomplete(
                launch,
                format!("{error}; `{id}` runs without that config"),
            );
        }
        if let Some(problem) = &launch.diagnostics_problem {
            context.coverage.mark_server_incomplete(launch, problem.to_note());
        }
        if launch.root.is_single_file
            && !launch.spec.supports_overlays
            && !overlay.is_empty()
            && self.files.len() > 1
        {
            let note = format!(
                "`{id}` uses the text from stdin only for that file, not for its importers"
            );
            context.coverage.mark_server_incomplete(launch, note);
        }
    }

    pub(super) fn apply_limits(
        &mut self,
        context: &RequestContext,
        max_files: Option<usize>,
    ) -> Result<()> {
        let spec = &self.launch.spec;
        let mut configs: Vec<_> =
            self.files.extract_if(.., |file| spec.is_checked_project_file(file)).collect();
        let (file_count, id) = (self.files.len(), &spec.id);
        self.files.truncate(max_files.unwrap_or(file_count));
        if self.files.len() > MAX_FILES_PER_CHECK {
            return Err(Error::Input(format!(
                "{file_count} files for `{id}` are over the limit of {MAX_FILES_PER_CHECK} per server in one check; \
                 name a directory, or give --max-files"
            )));
        }
        if self.files.len() < file_count {
            let checked_count = self.files.len();
            context.coverage.mark_server_incomplete(
                &self.launch,
                format!("--max-files: `{id}` checked {checked_count} of {file_count} files"),
            );
        }
        self.files.append(&mut configs);
        Ok(())
    }
}

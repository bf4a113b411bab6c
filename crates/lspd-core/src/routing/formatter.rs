//! Selects the formatter that a project is configured for.

use super::{LaunchConfig, LaunchError, RouteResolver, SetupProblem};
use lspd_api::{Note, NoteKind};
use lspd_base::{Error, Result};
use lspd_config::{
    MarkerLookup,
    catalog::{FormatterKind, FormatterSpec, Marker, get_formatters},
};
use std::{path::Path, sync::Arc};
use tokio::process::Command;

pub struct Formatter {
    spec: &'static FormatterSpec,
    pub launch: Arc<LaunchConfig>,
}

impl Formatter {
    /// It runs in the directory of its config file.
    pub fn build_command(&self, file: &Path) -> Command {
        let mut command = self.launch.build_command(&self.launch.programs[0]);
        for arg in &self.spec.args {
            command.arg(if arg == "${file}" { file.as_os_str() } else { arg.as_ref() });
        }
        command
    }
}

impl RouteResolver<'_> {
    /// `None` if a language server is to format `file`. It is an error if the project's formatter
    /// cannot run, because any other would apply a different style.
    pub fn find_formatter(&mut self, file: &Path) -> Result<Option<Formatter>> {
        let dir = file.parent().unwrap_or(file);
        let specs = || get_formatters().iter().filter(|spec| spec.supports(file));
        let marker_lists: [Vec<Marker>; 2] = [
            specs().flat_map(|spec| spec.markers.clone()).collect(),
            specs().flat_map(|spec| spec.fallback_markers.clone()).collect(),
        ];
        let nearest = marker_lists
            .iter()
            .find_map(|markers| self.tracked_fs.find_nearest_marker(dir, markers));
        let Some((marker_dir, marker)) = nearest else { return Ok(None) };
        let spec = specs().find(|spec| spec.has_marker(marker)).expect("it supplied the marker");
        if spec.kind == FormatterKind::Server {
            return Ok(None);
        }
        let config = self.tracked_fs.expand_pattern(&marker_dir, marker.file()).pop();
        let config = config.as_deref().and_then(Path::file_name).unwrap_or_default();
        let build_note = |obstacle: &str, advice: &str, fix: &Option<String>| -> Note {
            let (id, config) = (&spec.id, config.display());
            let description = format!("the project's formatter is `{id}` ({config}), {obstacle}");
            SetupProblem::new(&description, advice, fix.clone()).to_string().into()
        };
        let note = match spec.kind {
            FormatterKind::Manual => build_note("which lspd does not run", "run", &spec.hint),
            _ => match self.resolve_candidate(&Arc::new(spec.to_server_spec(marker)), dir).launch {
                Ok(launch) => return Ok(Some(Formatter { spec, launch })),
                Err(LaunchError::Missing(_)) => {
                    build_note("which is not installed", "get it with", &spec.hint)
                }
                Err(LaunchError::Untrusted(problem)) => {
                    let advice = "if you trust this project, run";
                    let note = build_note("which runs only with trust", advice, &problem.fix);
                    Note { kind: NoteKind::Untrusted, ..note }
                }
            },
        };
        Err(Error::CannotStart(note.into()))
    }
}

//! Replaces the import errors of a checkout whose dependencies are not installed with one note.

use super::outcome::CheckOutcome;
use crate::{request::RequestContext, routing::LaunchConfig};
use lspd_api::Diagnostic;
use lspd_base::format::pluralize;

impl CheckOutcome {
    pub(super) fn collapse_import_errors(
        &mut self,
        context: &RequestContext,
        launch: &LaunchConfig,
    ) {
        let Some(missing) = &launch.missing_dependencies else { return };
        let is_package_import_error = |item: &Diagnostic| {
            item.code
                .as_ref()
                .is_some_and(|code| launch.spec.unresolved_import_codes.contains(code))
                && get_imported_package(item).is_some()
        };
        let import_errors =
            self.items.iter().chain(&self.preexisting).filter(|item| is_package_import_error(item));
        let packages: Vec<_> = import_errors.filter_map(get_imported_package).collect();
        if !missing.is_confirmed_by(&packages) {
            return;
        }
        let note = match packages.len() {
            0 => missing.problem.to_string(),
            error_count => {
                format!(
                    "{} not shown, since {}",
                    pluralize(error_count, "import error"),
                    missing.problem
                )
            }
        };
        context.coverage.mark_server_incomplete(launch, &note);
        self.items.retain(|item| !is_package_import_error(item));
        self.preexisting.retain(|item| !is_package_import_error(item));
    }
}

/// The package name at an import error's position. `None` for a relative import.
fn get_imported_package(item: &Diagnostic) -> Option<&str> {
    let span = &item.span;
    let start = span.text.char_indices().nth(span.column.saturating_sub(1) as usize);
    let (before, rest) = span.text.split_at(start.map_or(0, |(offset, _)| offset));
    // Go puts a package's local name before its quoted path.
    let quoted = rest.split(['"', '\'']).nth(1);
    let name = quoted.or_else(|| rest.split([' ', ',', ';']).next())?;
    (!name.starts_with('.') && !before.ends_with('.')).then_some(name)
}

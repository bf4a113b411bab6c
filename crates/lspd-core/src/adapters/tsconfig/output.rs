//! Parses the output of `tsc --pretty false`.

use crate::adapters::project_files::build_error;
use gen_lsp_types as lsp;
use lspd_base::paths;
use std::path::Path;

const ERROR_MARKER: &str = "error TS";
/// A referenced project is not built. The servers use its sources instead.
const UNBUILT_REFERENCE_CODE: i32 = 6305;
const NO_INPUTS_CODES: [i32; 2] = [18002, 18003];

pub fn contains_diagnostic(output: &str) -> bool {
    output.contains(ERROR_MARKER)
}

/// Returns the errors in `config`, in the files that it extends, and those with no location. Paths
/// in `output` are relative to `root`, and are made so in the messages.
pub fn parse_diagnostics(
    output: &str,
    root: &Path,
    config: &Path,
    is_project: bool,
) -> Vec<lsp::Diagnostic> {
    let output = output.replace(&format!("{}/", root.display()), "");
    let (mut lines, mut diagnostics) = (output.lines().peekable(), Vec::new());
    while let Some(line) = lines.next() {
        let Some((location, code, message)) = split_line(line) else { continue };
        let mut message = message.to_owned();
        while let Some(detail) = lines.next_if(|line| line.starts_with(' ')) {
            message.extend(["\n", detail]);
        }
        if code == UNBUILT_REFERENCE_CODE || !is_project && NO_INPUTS_CODES.contains(&code) {
            continue;
        }
        let error = match split_location(location) {
            None => build_error(1, 1, message),
            Some((file, line, column)) if paths::normalize(&root.join(file)) == config => {
                build_error(line, column, message)
            }
            // No line number: moving the error within that file must not make it a new one.
            Some((file, ..)) if file.ends_with(".json") => {
                build_error(1, 1, format!("{file}: {message}"))
            }
            Some(_) => continue,
        };
        diagnostics.push(lsp::Diagnostic { code: Some(lsp::Code::Int(code)), ..error });
    }
    diagnostics
}

/// Splits `LOCATION: error TSCODE: MESSAGE`, whose location is optional.
fn split_line(line: &str) -> Option<(&str, i32, &str)> {
    let (location, rest) = line.split_once(ERROR_MARKER)?;
    let (code, message) = rest.split_once(": ")?;
    Some((location, code.parse().ok()?, message))
}

/// Splits `FILE(LINE,COLUMN): `.
fn split_location(location: &str) -> Option<(&str, u32, u32)> {
    let (file, position) = location.strip_suffix("): ")?.rsplit_once('(')?;
    let (line, column) = position.split_once(',')?;
    Some((file, line.parse().ok()?, column.parse().ok()?))
}

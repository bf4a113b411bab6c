//! The errors of `go.mod` and `go.work`, for which gopls answers no pull.

use crate::{
    adapters::project_files::{build_error, run_checker},
    routing::LaunchConfig,
};
use gen_lsp_types as lsp;
use lspd_base::Result;
use std::path::{Path, PathBuf};

const ERROR_HEADING: &str = "go: errors parsing";

pub async fn check_module_file(launch: &LaunchConfig, file: &Path) -> Result<Vec<lsp::Diagnostic>> {
    let go = launch.tools.get("go").map_or(Path::new("go"), PathBuf::as_path);
    let mut command = launch.build_command(go);
    // `go mod` or `go work`. With `-json` it writes no file.
    command.arg(file.extension().unwrap_or_default()).args(["edit", "-json"]).arg(file);
    let output = run_checker(command, |output| output.contains(ERROR_HEADING)).await?;
    let Some((_, errors)) = output.split_once(ERROR_HEADING) else { return Ok(Vec::new()) };
    // An indented line continues the previous error.
    let errors = errors.lines().skip(1).filter(|line| !line.starts_with(char::is_whitespace));
    let name = format!("{}:", file.file_name().unwrap_or_default().display());
    Ok(errors
        .map(|line| parse_error(line.split_once(&name).map_or(line, |(_, rest)| rest)))
        .collect())
}

/// Parses `LINE:COLUMN: MESSAGE`, whose numbers are optional.
fn parse_error(text: &str) -> lsp::Diagnostic {
    fn split_number(text: &str) -> (u32, &str) {
        let split =
            text.split_once(':').and_then(|(number, rest)| Some((number.parse().ok()?, rest)));
        split.unwrap_or((1, text))
    }
    let (line, rest) = split_number(text);
    let (column, message) = split_number(rest);
    build_error(line, column, message.trim().to_owned())
}

//! The output of one check. Parsing reads files, so it blocks.

use super::sources::Sources;
use crate::{
    instance::{FileDiagnostics, IncompleteReason},
    routing::LaunchConfig,
};
use gen_lsp_types as lsp;
use lspd_api::{Diagnostic, Severity};
use lspd_base::{
    Error, Result,
    paths::normalize,
    text::{PositionCodec, PositionEncoding, Text},
};
use regex::{Captures, Regex};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::Output,
    sync::LazyLock,
};

const MAX_QUOTED_LINES: usize = 4;

/// `PATH[:LINE[:COLUMN[:END_LINE:END_COLUMN]]]: LEVEL: MESSAGE[  [CODE]]`
static LINE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let position =
        r"(?::(?<line>\d+)(?::(?<column>\d+)(?::(?<end_line>\d+):(?<end_column>\d+))?)?)?";
    let message = r"(?<level>error|warning|note): (?<message>.*?)(?:  \[(?<code>[\w-]+)\])?";
    Regex::new(&format!("^(?<path>.+?){position}: {message}$")).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Report {
    diagnostics: HashMap<PathBuf, Vec<Diagnostic>>,
    /// Why the other files were not checked.
    blocker: Option<String>,
    /// The blocker is that another file has the module name of this one.
    pub duplicate_module: Option<PathBuf>,
}

impl Report {
    /// `sentinel` has an error unless the check was stopped. Without it, the exit code tells.
    pub fn parse(launch: &LaunchConfig, output: &Output, sentinel: Option<&Path>) -> Result<Self> {
        let text =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let text = text.trim().replace(&format!("{}/", launch.root.dir.display()), "");
        if text.contains("Daemon crashed!") {
            let exception = text.lines().last().unwrap_or_default();
            return Err(Error::Crashed(format!("`dmypy` crashed: {exception}")));
        }
        let (mut report, mut texts) = (Self::default(), HashMap::new());
        let mut is_complete = sentinel.is_none() && output.status.success();
        for line in text.lines().filter_map(|line| LINE_PATTERN.captures(line)) {
            let path = normalize(&launch.root.dir.join(&line["path"]));
            is_complete |= match sentinel {
                Some(sentinel) => path == normalize(sentinel),
                None => output.status.code() == Some(1),
            };
            if line["message"].starts_with("Duplicate module named") {
                report.duplicate_module = Some(path.clone());
            }
            if let Some(text) = texts.entry(path.clone()).or_insert_with(|| Text::read(&path).ok())
            {
                report.add_diagnostic(convert_line(launch, &path, text, &line));
            }
        }
        if !is_complete {
            let lines: Vec<_> = text.lines().take(MAX_QUOTED_LINES).collect();
            if report.diagnostics.is_empty() {
                return Err(Error::Unavailable(format!("`mypy` failed: {}", lines.join("\n"))));
            }
            report.blocker = Some(format!("`mypy` checks no further after {}", lines[0]));
        }
        Ok(report)
    }

    pub fn get_file_diagnostics(&self, file: &Path, sources: &Sources) -> FileDiagnostics {
        let omission = sources.explain_omission(file).map(str::to_owned);
        FileDiagnostics {
            items: self.diagnostics.get(file).cloned().unwrap_or_default(),
            incomplete: (omission.map(IncompleteReason::OutsideProject))
                .or(self.blocker.clone().map(IncompleteReason::Blocked)),
        }
    }

    /// A note at the position of an error explains that error. mypy prints some notes only for the
    /// first error of a kind, so they become help lines, which a baseline comparison ignores.
    fn add_diagnostic(&mut self, item: Diagnostic) {
        let items = self.diagnostics.entry(item.span.path.clone()).or_default();
        match items.last_mut() {
            Some(last)
                if item.severity == Severity::Info
                    && (last.span.line, last.span.column) == (item.span.line, item.span.column) =>
            {
                last.message += &format!("\nhelp: {}", item.message);
            }
            _ => items.push(item),
        }
    }
}

/// Columns count from 1, and the end is inclusive.
fn convert_line(launch: &LaunchConfig, path: &Path, text: &Text, line: &Captures) -> Diagnostic {
    let get_number = |name| line.name(name).and_then(|number| number.as_str().parse::<u32>().ok());
    let get_index = |name| get_number(name).map(|number| number.saturating_sub(1));
    let start =
        lsp::Position::new(get_index("line").unwrap_or(0), get_index("column").unwrap_or(0));
    let end = get_index("end_line").zip(get_number("end_column"));
    let end = end.map_or(start, |(line, column)| lsp::Position::new(line, column).max(start));
    let codec = PositionCodec { encoding: PositionEncoding::Utf32, line_breaks: "\r".into() };
    Diagnostic {
        severity: match &line["level"] {
            "error" => Severity::Error,
            "warning" => Severity::Warning,
            _ => Severity::Info,
        },
        span: text.to_source_span(path, &codec.to_byte_range(text, lsp::Range::new(start, end))),
        code: line.name("code").map(|code| code.as_str().to_owned()),
        message: line["message"].to_owned(),
        server: launch.spec.id.clone(),
    }
}

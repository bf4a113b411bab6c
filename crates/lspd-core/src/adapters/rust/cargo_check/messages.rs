//! Converting rustc's messages to diagnostics in the project's files.

use crate::routing::LaunchConfig;
use cargo_metadata::{
    CompilerMessage,
    diagnostic::{self as rustc, DiagnosticLevel, DiagnosticSpan},
};
use gen_lsp_types as lsp;
use lspd_api::{Diagnostic, Severity, SourceSpan};
use lspd_base::{
    paths::normalize,
    text::{PositionCodec, PositionEncoding, Text},
};
use std::{
    collections::HashMap,
    fmt::Write,
    iter::successors,
    path::{Path, PathBuf},
    rc::Rc,
};

const MAX_SUGGESTIONS: usize = 3;

pub struct MessageConverter<'a> {
    launch: &'a LaunchConfig,
    /// The `OUT_DIR` of each build script.
    pub output_directories: Vec<PathBuf>,
    texts: HashMap<PathBuf, Option<Rc<Text>>>,
}

impl<'a> MessageConverter<'a> {
    pub fn new(launch: &'a LaunchConfig) -> Self {
        Self { launch, output_directories: Vec::new(), texts: HashMap::new() }
    }

    pub fn convert_message(
        &mut self,
        CompilerMessage { message, target, .. }: &CompilerMessage,
    ) -> Option<Diagnostic> {
        let severity = match message.level {
            DiagnosticLevel::Warning => Severity::Warning,
            DiagnosticLevel::Error | DiagnosticLevel::Ice => Severity::Error,
            _ => return None,
        };
        let primary = message.spans.iter().find(|span| span.is_primary)?;
        let crate_root = normalize(target.src_path.as_ref());
        let expansions =
            successors(primary.expansion.as_deref(), |outer| outer.span.expansion.as_deref());
        let calls =
            expansions.filter(|expansion| !expansion.macro_decl_name.starts_with("desugaring"));
        let spans = [primary].into_iter().chain(calls.map(|call| &call.span));
        let mut spans: Vec<_> =
            spans.filter_map(|span| self.resolve_span(span, &crate_root)).collect();
        // An error in a macro usually comes from its arguments, so it is reported at the outermost
        // call. A warning is fixed where the code is written.
        if severity == Severity::Warning {
            spans.truncate(1);
        }
        let origin = spans.first().filter(|_| spans.len() > 1).map(|span| {
            let file = span.path.strip_prefix(&self.launch.root.dir).unwrap_or(&span.path);
            format!("\nnote: in the expansion of a macro in {}", file.display())
        });
        let (span, prefix) = match spans.pop() {
            Some(span) => (span, String::new()),
            // An error outside the project's files, as in generated code, still fails its crate.
            None if severity == Severity::Error => (
                self.read_project_file(&crate_root)?.to_source_span(&crate_root, &(0..0)),
                format!("in {}: ", self.format_location(primary)),
            ),
            None => return None,
        };
        Some(Diagnostic {
            severity,
            span,
            code: message.code.as_ref().map(|code| code.code.clone()),
            message: prefix + &format_message(message, primary) + &origin.unwrap_or_default(),
            server: self.launch.spec.id.clone(),
        })
    }

    fn resolve_span(&mut self, span: &DiagnosticSpan, crate_root: &Path) -> Option<SourceSpan> {
        let path = normalize(&self.launch.root.dir.join(&span.file_name));
        let (path, text) = match path.is_file() {
            true => self.read_project_file(&path).map(|text| (path, text))?,
            false => self.find_remapped_file(span, crate_root)?,
        };
        let to_position = |line: usize, column: usize| {
            lsp::Position::new(line.saturating_sub(1) as u32, column.saturating_sub(1) as u32)
        };
        let range = lsp::Range::new(
            to_position(span.line_start, span.column_start),
            to_position(span.line_end, span.column_end),
        );
        let codec = PositionCodec { encoding: PositionEncoding::Utf32, line_breaks: String::new() };
        Some(text.to_source_span(&path, &codec.to_byte_range(&text, range)))
    }

    /// `--remap-path-prefix` replaces an unknown prefix. This tries each suffix of the path in the
    /// directories above `crate_root`, and accepts a file that has the line that rustc quotes.
    fn find_remapped_file(
        &mut self,
        span: &DiagnosticSpan,
        crate_root: &Path,
    ) -> Option<(PathBuf, Rc<Text>)> {
        let (quoted_line, root) = (&span.text.first()?.text, &self.launch.root.project);
        let directories = crate_root.ancestors().skip(1).filter(|path| path.starts_with(root));
        let components: Vec<_> = Path::new(&span.file_name).iter().collect();
        let suffixes = (0..components.len()).map(|start| PathBuf::from_iter(&components[start..]));
        let mut candidates = suffixes.flat_map(|suffix| {
            directories.clone().map(move |directory| normalize(&directory.join(&suffix)))
        });
        candidates.find_map(|path| {
            let text = self.read_project_file(&path)?;
            let is_match = (1..=text.count_lines()).contains(&span.line_start)
                && text.get_line(span.line_start as u32) == quoted_line;
            is_match.then_some((path, text))
        })
    }

    /// `None` for a dependency or a generated file.
    fn read_project_file(&mut self, path: &Path) -> Option<Rc<Text>> {
        if self.launch.is_dependency(path) || self.strip_output_directory(path).is_some() {
            return None;
        }
        self.texts
            .entry(path.to_owned())
            .or_insert_with(|| Text::read(path).ok().map(Rc::new))
            .clone()
    }

    fn strip_output_directory<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.output_directories.iter().find_map(|directory| path.strip_prefix(directory).ok())
    }

    /// `OUT_DIR` is in lspd's cache and differs between checkouts, so it is not expanded.
    fn format_location(&self, span: &DiagnosticSpan) -> String {
        let generated = self.strip_output_directory(span.file_name.as_ref());
        let file =
            generated.map_or(span.file_name.clone(), |path| format!("$OUT_DIR/{}", path.display()));
        format!("{file}:{}:{}", span.line_start, span.column_start)
    }
}

/// The summary and label, then one line for each `help`.
fn format_message(message: &rustc::Diagnostic, primary: &DiagnosticSpan) -> String {
    let mut text = message.message.clone();
    if let Some(label) = primary.label.as_ref().filter(|label| !label.is_empty()) {
        _ = write!(text, ": {label}");
    }
    for help in message.children.iter().filter(|child| child.level == DiagnosticLevel::Help) {
        _ = write!(text, "\nhelp: {}", help.message);
        let suggestions =
            help.spans.iter().filter_map(|span| span.suggested_replacement.as_deref());
        let suggestions = suggestions.map(str::trim).filter(|code| code.lines().count() == 1);
        for (index, code) in suggestions.take(MAX_SUGGESTIONS).enumerate() {
            _ = write!(text, "{} `{code}`", if index == 0 { ':' } else { ',' });
        }
    }
    text
}

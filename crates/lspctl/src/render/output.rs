//! A command's buffered output, and the escaping of untrusted text for terminals.

use anstyle::{AnsiColor, Style};
use lspd_api::{RpcError, SourceSpan, State, Symbol, SymbolKind};
use std::{
    env,
    io::{self, IsTerminal, Write},
    mem::take,
    path::{Path, PathBuf},
};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

const MAX_SOURCE_CHARS: usize = 160;

pub struct Output {
    pub(super) body: String,
    pub(super) notes: String,
    cwd: PathBuf,
    pub is_terminal: bool,
    /// `--json`.
    pub is_json: bool,
    has_color: bool,
    /// The output is a tool result for a model. Tool arguments are named differently from CLI
    /// flags.
    pub(super) is_for_tool: bool,
    pub state: State,
}

impl Output {
    pub fn for_stdout(cwd: PathBuf, is_json: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let has_color = is_terminal && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { is_terminal, is_json, has_color, is_for_tool: false, ..Self::for_tool(cwd) }
    }

    /// With an empty `cwd`, paths are absolute.
    pub fn for_tool(cwd: PathBuf) -> Self {
        let (body, notes) = Default::default();
        Self {
            body,
            notes,
            cwd,
            is_terminal: false,
            is_json: false,
            has_color: false,
            is_for_tool: true,
            state: State::Fresh,
        }
    }

    /// Prints and clears the buffers. Ignores write errors, such as a pipe that `head` has closed.
    pub fn flush(&mut self) {
        _ = io::stdout().write_all(take(&mut self.body).as_bytes());
        _ = io::stderr().write_all(take(&mut self.notes).as_bytes());
    }

    /// Writes `line` without escaping it.
    pub fn write_raw_line(&mut self, line: &str) {
        self.body += line;
        self.body.push('\n');
    }

    pub fn write_line(&mut self, line: &str) {
        self.write_raw_line(&escape_control_characters(line));
    }

    pub fn write_note(&mut self, note: &str) {
        self.write_labeled("note", note);
    }

    pub fn write_error(&mut self, message: &str) {
        self.write_labeled("error", message);
    }

    fn write_labeled(&mut self, label: &str, text: &str) {
        let lines: Vec<_> = text.lines().map(escape_control_characters).collect();
        self.notes += &format!("{label}: {}\n", lines.join("\n    "));
    }

    /// Also escapes control characters in `text`.
    pub fn apply_style(&self, style: Style, text: &str) -> String {
        match self.has_color {
            true => format!("{style}{}{style:#}", escape_control_characters(text)),
            false => escape_control_characters(text),
        }
    }

    /// Formats `path` relative to the working directory, unless that needs too many `..` components
    /// or a symlink would make them resolve elsewhere.
    pub fn format_path(&self, path: &Path) -> String {
        let mut ancestors =
            self.cwd.ancestors().enumerate().filter_map(|(parent_count, dir)| {
                Some((parent_count, path.strip_prefix(dir).ok()?))
            });
        let relative = ancestors.next().and_then(|(parent_count, suffix)| {
            let relative = Path::new(&"../".repeat(parent_count)).join(suffix);
            let is_valid_relative = parent_count <= 4
                && parent_count + 1 < self.cwd.iter().count()
                && !self.cwd.ancestors().take(parent_count).any(Path::is_symlink);
            (parent_count == 0 || is_valid_relative).then_some(relative)
        });
        match relative.as_deref().unwrap_or(path).to_string_lossy() {
            text if text.is_empty() => ".".into(),
            // It would be parsed as a flag.
            text if text.starts_with('-') => format!("./{text}"),
            text => text.into(),
        }
    }

    pub fn format_location(&self, span: &SourceSpan) -> String {
        self.apply_style(
            BOLD,
            &format!("{}:{}:{}:", self.format_path(&span.path), span.line, span.column),
        )
    }

    /// Lists the symbols that an ambiguous name matches.
    pub fn write_candidates(&mut self, error: &anyhow::Error) {
        let data = error.downcast_ref::<RpcError>().and_then(|error| error.data.as_ref());
        let symbols = data.and_then(|data| serde_json::from_str::<Vec<Symbol>>(data.get()).ok());
        for symbol in symbols.unwrap_or_default() {
            let name = self.format_symbol(&symbol, &symbol.get_qualified_name());
            self.write_raw_line(&format!("{} {name}", self.format_location(&symbol.span)));
        }
    }

    pub fn format_symbol(&self, symbol: &Symbol, name: &str) -> String {
        // The name of a Rust `impl` block already includes its kind.
        if symbol.kind == SymbolKind::Object && name.starts_with("impl") {
            return escape_control_characters(&truncate_chars(name, MAX_SOURCE_CHARS));
        }
        format!(
            "{} {}",
            self.apply_style(CYAN, &format_variant(&symbol.kind)),
            escape_control_characters(&truncate_chars(name, MAX_SOURCE_CHARS))
        )
    }

    /// Writes `rows`, padding each column to its widest cell.
    pub fn write_table(&mut self, header: &[&str], rows: &[Vec<(Style, String)>]) {
        let header: Vec<_> = header.iter().map(|title| (DIM, (*title).to_owned())).collect();
        let iter_rows = || [&header].into_iter().chain(rows);
        let get_width = |text: &str| escape_control_characters(text).chars().count();
        let max_width =
            |column: usize| iter_rows().map(|row| get_width(&row[column].1)).max().unwrap_or(0);
        let widths: Vec<_> = (0..header.len()).map(max_width).collect();
        for row in iter_rows() {
            let cells = row.iter().zip(&widths).map(|((style, text), max_width)| {
                self.apply_style(*style, text) + &" ".repeat(max_width - get_width(text))
            });
            let line = cells.collect::<Vec<_>>().join("  ");
            self.write_raw_line(line.trim_end());
        }
    }
}

/// Returns the JSON name of an enum variant.
pub fn format_variant(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// Returns the span's source line, trimmed and truncated.
pub fn format_source_line(span: &SourceSpan) -> String {
    escape_control_characters(&truncate_chars(span.text.trim(), MAX_SOURCE_CHARS))
}

pub fn truncate_chars(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((index, _)) => format!("{}…", &text[..index]),
        None => text.to_owned(),
    }
}

/// Escapes characters that could move the cursor, start a line or reorder text.
pub fn escape_control_characters(text: &str) -> String {
    let needs_escape = |character: char| {
        character.is_control() && character != '\t'
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::with_capacity(text.len()), |mut escaped, character| {
        if needs_escape(character) {
            escaped.extend(character.escape_default())
        } else {
            escaped.push(character)
        }
        escaped
    })
}

//! Locations, symbols, hierarchies and source.

use super::{
    Output, RenderItem,
    output::{DIM, format_source_line, truncate_chars},
};
use lspd_api::{HierarchyNode, HoverText, Location, Source, Symbol};

const MAX_HOVER_LINES: usize = 24;
const MAX_SOURCE_LINES: usize = 300;
const MAX_LINE_CHARS: usize = 400;
const MAX_CALL_SITES: usize = 5;

impl RenderItem for Location {
    fn render(&self, output: &mut Output) {
        output.write_raw_line(&format_reference(self, output));
    }
}

pub(super) fn format_reference(Location { span, enclosing }: &Location, output: &Output) -> String {
    let enclosing =
        enclosing.as_ref().map(|name| output.apply_style(DIM, &format!("  [in {name}]")));
    let (location, source) = (output.format_location(span), format_source_line(span));
    format!("{location} {source}{}", enclosing.unwrap_or_default())
}

impl RenderItem for HoverText {
    fn render(&self, output: &mut Output) {
        render_lines(output, &self.contents, MAX_HOVER_LINES);
    }
}

impl RenderItem for Symbol {
    fn render(&self, output: &mut Output) {
        let name = if self.depth == 0 { self.get_qualified_name() } else { self.name.clone() };
        let indent = "  ".repeat(self.depth as usize);
        output.write_raw_line(&format!(
            "{indent}{} {}{}",
            output.format_location(&self.span),
            output.format_symbol(self, &name),
            format_line_range(output, self)
        ));
    }
}

impl RenderItem for HierarchyNode {
    fn render(&self, output: &mut Output) {
        let (symbol, indent) = (&self.symbol, "  ".repeat(self.symbol.depth as usize));
        let repeat_marker =
            if self.repeated { output.apply_style(DIM, "  [as above]") } else { String::new() };
        output.write_raw_line(&format!(
            "{indent}{} {}{repeat_marker}",
            output.format_location(&symbol.span),
            output.format_symbol(symbol, &symbol.get_qualified_name())
        ));
        for site in self.sites.iter().take(MAX_CALL_SITES) {
            output.write_raw_line(&format!(
                "{indent}  at {} {}",
                output.format_location(site),
                format_source_line(site)
            ));
        }
        if self.sites.len() > MAX_CALL_SITES {
            output.write_raw_line(&format!(
                "{indent}  … {} more calls",
                self.sites.len() - MAX_CALL_SITES
            ));
        }
    }
}

impl RenderItem for Source {
    fn render(&self, output: &mut Output) {
        self.symbol.render(output);
        render_lines(output, &self.source, MAX_SOURCE_LINES);
    }
}

impl RenderItem for serde_json::Value {
    fn render(&self, output: &mut Output) {
        format!("{self:#}").lines().for_each(|line| output.write_line(line));
    }
}

fn format_line_range(output: &Output, symbol: &Symbol) -> String {
    match (symbol.start_line, symbol.span.end_line) {
        (first, last) if first == last => String::new(),
        (first, last) => output.apply_style(DIM, &format!("  [lines {first}-{last}]")),
    }
}

fn render_lines(output: &mut Output, text: &str, max_lines: usize) {
    text.lines()
        .take(max_lines)
        .for_each(|line| output.write_line(&truncate_chars(line, MAX_LINE_CHARS)));
    if let Some(omitted_count @ 1..) = text.lines().count().checked_sub(max_lines) {
        let hint = if output.is_for_tool { "" } else { "; --json prints all of them" };
        output.write_raw_line(&format!("… {omitted_count} more lines{hint}"));
    }
}

//! Outlines, a symbol's context, and the impact of changes.

use super::{
    ExitStatus, Output, Render, RenderItem, format_omitted,
    output::{BOLD, DIM, escape_control_characters, format_variant, truncate_chars},
    render_notes,
};
use lspd_api::{
    AffectedFile, ContextAnswer, ImpactAnswer, ImpactReason, OutlineAnswer, State, Symbol,
    SymbolKind,
};

const MAX_SIGNATURE_CHARS: usize = 200;

impl Render for OutlineAnswer {
    fn render(&self, output: &mut Output) {
        let answer = &self.0;
        if answer.items.is_empty() {
            return answer.render(output);
        }
        for symbols in answer.items.chunk_by(|a, b| a.span.path == b.span.path) {
            output.write_raw_line(
                &output.apply_style(BOLD, &output.format_path(&symbols[0].span.path)),
            );
            for symbol @ Symbol { span, depth, .. } in symbols {
                let indent = "  ".repeat(*depth as usize + 1);
                let description = format_declaration(symbol, output);
                output.write_raw_line(&format!(
                    "{indent}{}:{}: {description}",
                    span.line, span.column
                ));
            }
        }
        render_omitted(answer.items.len(), answer.total, output);
        render_notes(answer, output);
    }

    fn get_exit_status(&self) -> ExitStatus {
        self.0.get_exit_status()
    }
}

/// The signature, or else the name, followed by the kind and the line range.
fn format_declaration(symbol: &Symbol, output: &Output) -> String {
    let name = if symbol.depth == 0 { symbol.get_qualified_name() } else { symbol.name.clone() };
    let signature = truncate_chars(symbol.signature.as_ref().unwrap_or(&name), MAX_SIGNATURE_CHARS);
    let is_impl = symbol.kind == SymbolKind::Object && symbol.name.contains("impl");
    let kind = if is_impl { "impl".into() } else { format_variant(&symbol.kind) };
    let details = match (symbol.start_line, symbol.span.end_line) {
        (first, last) if first == last => format!("  [{kind}]"),
        (first, last) => format!("  [{kind}, lines {first}-{last}]"),
    };
    escape_control_characters(&signature) + &output.apply_style(DIM, &details)
}

fn render_omitted(listed_count: usize, total: usize, output: &mut Output) {
    if let Some(line) = format_omitted(listed_count, total, output) {
        output.write_line(&line);
    }
}

fn render_section<T>(
    title: &str,
    (items, total): (&[T], usize),
    output: &mut Output,
    render_item: impl Fn(&T, &mut Output),
) {
    if total > 0 {
        output.write_raw_line(&output.apply_style(BOLD, &format!("{title}:")));
        items.iter().for_each(|item| render_item(item, output));
        render_omitted(items.len(), total, output);
    }
}

impl Render for ContextAnswer {
    fn render(&self, output: &mut Output) {
        self.answer.items.iter().for_each(|source| source.render(output));
        render_section("callers", (&self.callers, self.callers_total), output, RenderItem::render);
        render_section("callees", (&self.callees, self.callees_total), output, |symbol, output| {
            let location = output.format_location(&symbol.span);
            output.write_raw_line(&format!("{location} {}", format_declaration(symbol, output)));
        });
        render_section("tests", (&self.tests, self.tests_total), output, RenderItem::render);
        if self.answer.state == State::Fresh && self.answer.total > 0 && self.tests_total == 0 {
            output.write_note("no test uses it directly");
        }
        render_notes(&self.answer, output);
    }

    fn get_exit_status(&self) -> ExitStatus {
        self.answer.get_exit_status()
    }
}

impl RenderItem for AffectedFile {
    fn render(&self, output: &mut Output) {
        let reason = match self.reason {
            ImpactReason::Changed | ImpactReason::Unknown => format_variant(&self.reason),
            reason => format!("{}, distance {}", format_variant(&reason), self.distance),
        };
        let details = format!("  [{}{reason}]", if self.is_test { "test, " } else { "" });
        let path = escape_control_characters(&output.format_path(&self.path));
        output.write_raw_line(&(path + &output.apply_style(DIM, &details)));
    }
}

impl Render for ImpactAnswer {
    fn render(&self, output: &mut Output) {
        let answer = &self.answer;
        if self.tests_only {
            answer.items.iter().for_each(|file| output.write_line(&output.format_path(&file.path)));
            if let Some(line) = format_omitted(answer.items.len(), answer.total, output) {
                output.write_note(&line);
            }
        } else {
            render_section(
                "changed",
                (&self.changed, self.changed_total),
                output,
                |changed, output| {
                    let symbol = &changed.symbol;
                    output.write_raw_line(&format!(
                        "{} {}{}",
                        output.format_location(&symbol.span),
                        output.format_symbol(symbol, &symbol.get_qualified_name()),
                        output
                            .apply_style(DIM, &format!("  [{}]", format_variant(&changed.change)))
                    ));
                },
            );
            render_section("affected", (&answer.items, answer.total), output, RenderItem::render);
        }
        if answer.total == 0 && answer.state == State::Fresh {
            output.write_note(if self.tests_only {
                "no test is affected"
            } else {
                "no file is affected"
            });
        }
        render_notes(answer, output);
    }

    fn get_exit_status(&self) -> ExitStatus {
        self.answer.get_exit_status()
    }
}

//! The README's bar chart, on a linear scale with one panel per job.

use crate::timings::{Timings, format_number};
use std::fmt::Write;

const COLUMNS: usize = 2;
const PANEL_WIDTH: usize = 440;
const LABEL_WIDTH: usize = 120;
const MAX_BAR_WIDTH: f64 = 230.0;
const ROW_HEIGHT: usize = 20;

pub struct Panel {
    pub title: String,
    pub bars: Vec<(String, Timings)>,
}

pub fn draw(panels: &[Panel]) -> String {
    let (mut body, mut top) = (String::new(), 10);
    for row in panels.chunks(COLUMNS) {
        for (column, panel) in row.iter().enumerate() {
            _ = write!(
                body,
                "<g transform='translate({},{top})'>\n{}</g>\n",
                10 + column * PANEL_WIDTH,
                render_bars(panel)
            );
        }
        top += ROW_HEIGHT * (row.iter().map(|panel| panel.bars.len()).max().unwrap() + 2);
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {} {top}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n",
        COLUMNS * PANEL_WIDTH + 20
    )
}

/// A tool with any incorrect answer gets no bar, because its time is not comparable.
fn render_bars(panel: &Panel) -> String {
    let correct_bars = panel.bars.iter().filter(|(_, timings)| timings.incorrect_count == 0);
    let max_median = correct_bars.map(|(_, timings)| timings.median()).fold(0.0, f64::max);
    let mut text = format!("<text y='14' font-weight='bold'>{}</text>\n", panel.title);
    for (row, (name, timings)) in panel.bars.iter().enumerate() {
        let (width, label) = match timings.incorrect_count {
            0 => (
                (timings.median() / max_median * MAX_BAR_WIDTH).max(1.0),
                format!("{} ms", format_number(timings.median())),
            ),
            incorrect_count => (0.0, format!("wrong in {incorrect_count} of {}", timings.count())),
        };
        let (y, colour) = (
            ROW_HEIGHT * (row + 1) + 4,
            if name.starts_with("lspd") { "#1a7f64" } else { "#9aa0a6" },
        );
        _ = writeln!(
            text,
            "<text y='{0}'>{name}</text><rect x='{LABEL_WIDTH}' y='{y}' width='{width:.0}' height='14' fill='{colour}'/>\
             <text x='{1:.0}' y='{0}'>{label}</text>",
            y + 12,
            LABEL_WIDTH as f64 + width + 5.0
        );
    }
    text
}

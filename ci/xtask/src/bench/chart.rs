//! Draws the ratios of a benchmark run.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

const ROW: usize = 18;
/// Where a ratio of 1 stands, and how far each doubling moves a bar's end.
const EVEN: f64 = 330.;
const DOUBLING: f64 = 80.;

fn x(ratio: f64) -> f64 {
    (EVEN + DOUBLING * ratio.clamp(0.25, 16.).log2()).round()
}

/// A bar for each row that has a goal, on a logarithmic scale, with a tick at the goal.
pub fn draw<'a>(rows: impl Iterator<Item = &'a Value>) -> Result<String> {
    let rows = rows.filter_map(|row| {
        Some((row["case"].as_str()?, row["ratio"].as_f64()?, row["goal"].as_f64()?))
    });
    let (mut bars, mut y) = (String::new(), 2 * ROW);
    for (case, ratio, goal) in rows {
        let colour = if ratio >= goal { "#2f7d4f" } else { "#c2571a" };
        let (left, width) = (x(ratio).min(EVEN), (x(ratio) - EVEN).abs().max(1.));
        let (line, label, goal) = (y + 11, x(ratio.max(goal).max(1.)) + 6., x(goal));
        writeln!(
            bars,
            "<text x='8' y='{line}'>{case}</text><text x='{label}' y='{line}'>{ratio:.2}</text>\
             <rect x='{left}' y='{y}' width='{width}' height='13' fill='{colour}'/>\
             <path d='M{goal} {y}m0 -1v15' stroke='black' stroke-width='2'/>"
        )?;
        y += ROW;
    }
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 700 {y}' width='700' \
         font-family='sans-serif' font-size='12'>\n<rect width='700' height='{y}' fill='white'/>\n\
         <text x='8' y='18'>The best peer's cost over ours, on a log scale. A tick marks the goal, \
         and orange is short of it.</text>\n\
         <path d='M{EVEN} 28V{y}' stroke='grey'/>\n{bars}</svg>\n"
    ))
}

//! Draws one frame of `frame`'s trace as SVG.

use std::fmt::Write;

use anyhow::{Context, Result};

use super::timeline::{Slice, Timeline};

const WIDTH: f64 = 960.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = WIDTH - 12.0;
const TOP: f64 = 52.0;
const BAR: f64 = 16.0;
const GAP: f64 = 8.0;
/// About the width of a label's character.
const CHARACTER: f64 = 6.2;

const WAIT: &str = "#e6e8eb";
const OTHER: &str = "#cdb9ea";
const COLOURS: [(&str, &str); 7] = [
    ("simulate", "#8fd19e"),
    ("render", "#a9c4e8"),
    ("cull", "#ffd97a"),
    ("draw", "#f6a06b"),
    ("present", "#7fd3d0"),
    ("fork", OTHER),
    ("waiting", WAIT),
];

/// From the start of a frame's rendering to the end of its presentation, for the frame of median
/// length. The game thread simulates later frames meanwhile.
fn window(timeline: &Timeline) -> Option<(f64, f64)> {
    let frames = timeline.named("render").zip(timeline.named("present"));
    let mut frames: Vec<_> = frames.map(|(render, present)| (render.start, present.end)).collect();
    frames.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
    let (start, end) = *frames.get(frames.len() / 2)?;
    let margin = (end - start) * 0.06;
    Some((start - margin, end + margin))
}

pub fn draw(timeline: &Timeline, board: &str) -> Result<String> {
    let (start, end) = window(timeline).context("the trace has no whole frame")?;
    let x = |time: f64| LEFT + (time.clamp(start, end) - start) / (end - start) * (RIGHT - LEFT);
    let shows = |slice: &&Slice| slice.start < end && slice.end > start;

    let (mut body, mut tops, mut top) = (String::new(), Vec::new(), TOP);
    for thread in &timeline.threads {
        tops.push(top);
        let slices = || thread.slices.iter().filter(shows);
        let Some(deepest) = slices().map(|slice| slice.depth).max() else { continue };
        writeln!(
            body,
            r#"<text x="8" y="{}" font-weight="600">{}</text>"#,
            top + 12.0,
            thread.name
        )?;
        for slice in slices() {
            let (left, y) = (x(slice.start), top + slice.depth as f64 * BAR);
            let width = (x(slice.end) - left).max(0.8);
            let (label, fill) = match &*slice.category {
                "wait" => (format!("waiting: {}", slice.name), WAIT),
                _ => {
                    let known = COLOURS.iter().find(|(name, _)| *name == slice.name);
                    (slice.name.clone(), known.map_or(OTHER, |known| known.1))
                }
            };
            write!(body, r#"<rect x="{left:.1}" y="{y}" width="{width:.1}" height="{BAR}" "#)?;
            writeln!(body, r##"fill="{fill}" stroke="#fff" stroke-width=".5"/>"##)?;
            if width > label.len() as f64 * CHARACTER + 4.0 {
                writeln!(body, r#"<text x="{:.1}" y="{}">{label}</text>"#, left + 3.0, y + 12.0)?;
            }
        }
        top += (deepest + 1) as f64 * BAR + GAP;
    }
    for [(from, first), (to, then)] in timeline.arrows() {
        if shows(&first) && shows(&then) {
            let middle =
                |thread: usize, slice: &Slice| tops[thread] + (slice.depth as f64 + 0.5) * BAR;
            let (x1, y1, x2, y2) =
                (x(first.end), middle(from, first), x(then.start), middle(to, then));
            write!(
                body,
                r##"<path d="M{:.1} {y1}L{:.1} {y2}" stroke="#444" "##,
                x1 - 4.0,
                x2 + 1.0
            )?;
            writeln!(body, r#"marker-end="url(#head)"/>"#)?;
        }
    }

    let height = top + 26.0;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11" fill="#1f2328">
<marker id="head" viewBox="0 0 6 6" refX="4" refY="3" markerWidth="4" markerHeight="4" orient="auto"><path d="M0 0L6 3L0 6z" fill="#444"/></marker>
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
<text x="8" y="18" font-size="13" font-weight="600">One frame of the example "frame", traced on the board {board}</text>
"##
    );
    let decade = 10_f64.powf(((end - start) / 10.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0]
        .map(|it| it * decade)
        .into_iter()
        .find(|it| (end - start) / it < 10.0);
    let (scale, unit) = if decade < 1e3 { (1.0, "µs") } else { (1e3, "ms") };
    for micros in (0..10).map(|tick| f64::from(tick) * step.unwrap_or(decade)) {
        let at = x(start + micros);
        if at < RIGHT - 48.0 {
            writeln!(svg, r##"<path d="M{at:.1} 32V{}" stroke="#d0d7de"/>"##, top - GAP)?;
            writeln!(
                svg,
                r##"<text x="{:.1}" y="43" fill="#59636e">{} {unit}</text>"##,
                at + 3.0,
                micros / scale
            )?;
        }
    }
    svg += &body;
    for (index, (name, fill)) in COLOURS.into_iter().enumerate() {
        let left = LEFT + index as f64 * 84.0;
        writeln!(
            svg,
            r#"<rect x="{left}" y="{}" width="12" height="12" fill="{fill}"/>"#,
            top + 4.0
        )?;
        writeln!(svg, r#"<text x="{}" y="{}">{name}</text>"#, left + 16.0, top + 14.0)?;
    }
    let left = LEFT + COLOURS.len() as f64 * 84.0;
    writeln!(svg, r#"<text x="{left}" y="{}">→ dependency</text>"#, top + 14.0)?;
    Ok(svg + "</svg>\n")
}

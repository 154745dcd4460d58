//! `cargo xtask figures`: puts a run's results into the tables and the chart of the manual.
//!
//! A table's first heading says which rows it has. The other headings say what goes in each column,
//! and a column that is not a figure is left as it was written.

use std::{fs, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use serde_json::Value;

use super::chart;
use crate::{measure, system::workspace};

pub fn update(results: &Path) -> Result<ExitCode> {
    let read = |file: &Path| {
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
    };
    let rows: Vec<Value> = serde_json::from_str(&read(results)?)
        .with_context(|| format!("{} is not from `bench --json`", results.display()))?;
    let docs = workspace::root().join("docs");
    let (page, named) = fill(&read(&docs.join("performance.md"))?, &rows)?;
    fs::write(docs.join("performance.md"), page)?;
    // A firmware case in a further build or form has a longer name, or a longer first word.
    let is_usual = |case: &str| match case.split_once('.') {
        Some(("kernel" | "m3", rest)) => !rest.contains('.'),
        _ => !case.starts_with("shape.") && !measure::owns(case),
    };
    let unnamed = rows.iter().filter(|row| !named.contains(row));
    for case in unnamed.filter_map(|row| row["case"].as_str()).filter(|case| is_usual(case)) {
        eprintln!("warning: `{case}` has no row in docs/performance.md");
    }
    let is_speed = |row: &&Value| row["unit"] != "bytes";
    fs::write(docs.join("speed.svg"), chart::draw(named.into_iter().filter(is_speed))?)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the page, and the rows that it names itself.
fn fill<'a>(page: &str, rows: &'a [Value]) -> Result<(String, Vec<&'a Value>)> {
    let (mut blocks, mut named) = (Vec::new(), Vec::new());
    for block in page.trim_end().split("\n\n") {
        let mut lines = block.lines().map(|line| line.trim_matches('|').split('|').map(str::trim));
        let headings: Vec<_> = lines.next().into_iter().flatten().collect();
        let body: Vec<Vec<String>> = match headings.first() {
            Some(&"Case") => {
                let mut body = Vec::new();
                for written in lines.skip(1).map(Vec::from_iter) {
                    let name = written[0].trim_matches('`');
                    let row = rows.iter().find(|row| row["case"] == name).with_context(|| {
                        format!("the results lack `{name}`: make them with `bench --all`")
                    })?;
                    named.extend((!named.contains(&row)).then_some(row));
                    let cell = |(heading, text)| figure(heading, row).unwrap_or(String::from(text));
                    body.push(headings.iter().copied().zip(written).map(cell).collect());
                }
                body
            }
            _ => {
                blocks.push(block.to_owned());
                continue;
            }
        };
        let body = body.iter().map(|cells| format!("| {} |", cells.join(" | ")));
        blocks.push(Vec::from_iter(block.lines().take(2).map(String::from).chain(body)).join("\n"));
    }
    Ok((blocks.join("\n\n") + "\n", named))
}

fn ratio(row: &Value) -> f64 {
    row["ratio"].as_f64().unwrap_or(f64::NAN)
}

/// What stands under `heading`, if that is a figure.
fn figure(heading: &str, row: &Value) -> Option<String> {
    let text = |key| row[key].as_str().unwrap_or_default();
    let amount = |value: &Value| value.as_f64().map_or("".into(), |it| amount(it, text("unit")));
    let list = |values: &mut dyn Iterator<Item = &Value>| {
        Vec::from_iter(values.filter(|value| !value.is_null()).map(amount)).join(", ")
    };
    Some(match heading {
        "Ours" => amount(&row["ours"]),
        "Floor" => amount(&row["floor"]),
        "Best peer" => format!("{}: {}", text("peer"), amount(&row["peer_cost"])),
        "Ratio" if Some(ratio(row)) < row["goal"].as_f64() => format!("**{:.2}**", ratio(row)),
        "Ratio" => format!("{:.2}", ratio(row)),
        "Goal" => row["goal"].as_f64()?.to_string(),
        "CPU time" => list(&mut [&row["ours_cpu"], &row["peer_cpu"]].into_iter()),
        "Our tail" => list(&mut workspace::items(&row["ours_tail"])),
        "Its tail" => list(&mut workspace::items(&row["peer_tail"])),
        "Cores" => text("cores").into(),
        _ => return None,
    })
}

/// Times to three digits, and counts whole.
fn amount(value: f64, unit: &str) -> String {
    let (value, unit) = match value {
        _ if unit.starts_with("lines") => return format!("{value:.1}"),
        _ if !unit.starts_with("ns") => return format!("{value:.0}"),
        ..999.5 => (value, "ns"),
        ..999_500. => (value / 1e3, "µs"),
        _ => (value / 1e6, "ms"),
    };
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.decimals$} {unit}")
}

#[test]
fn figures_are_replaced_and_words_are_kept() {
    let row = |case, ours: f64| serde_json::json!({ "case": case, "ours": ours, "ratio": 1000. / ours, "unit": "ns/item", "goal": 0.9 });
    let rows = [row("a", 2.5), row("shape.b.1", 2000.), row("shape.b.2", 500.)];
    let page = |cases| {
        format!("Text\n\n| Case | Work | Ours |\n| - |\n{cases}\n\n| Short |\n| - |\n| `a` |\n")
    };
    let (old, new) = (page("| `a` | Words | 9 ns |"), page("| `a` | Words | 2.50 ns |"));
    assert_eq!(fill(&old, &rows).unwrap(), (new, vec![&rows[0]]));
    assert!(fill(&old, &rows[1..]).is_err());
}

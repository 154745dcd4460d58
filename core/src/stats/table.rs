//! Printing rows in columns, with no buffer: each cell is formatted once to measure it.

use core::{
    fmt::{self, Write},
    time::Duration,
};

/// A row of `N` cells.
pub(super) trait Row<const N: usize> {
    const HEADINGS: [&'static str; N];

    fn cell(&self, column: usize, out: &mut dyn Write) -> fmt::Result;
}

/// Counts characters, and passes them on if there is an output. Control characters are escaped, so
/// that a row stays one line.
struct Cell<'a, 'f> {
    out: Option<&'a mut fmt::Formatter<'f>>,
    width: usize,
}

impl Write for Cell<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.contains(char::is_control) {
            return text.chars().try_for_each(|it| match it.is_control() {
                true => write!(self, "{}", it.escape_default()),
                false => self.write_char(it),
            });
        }
        self.width += text.chars().count();
        self.out.as_mut().map_or(Ok(()), |out| out.write_str(text))
    }
}

/// Prints the headings and the rows, with no line break after the last.
pub(super) fn print<R: Row<N>, const N: usize>(
    f: &mut fmt::Formatter<'_>,
    rows: impl Iterator<Item = R> + Clone,
) -> fmt::Result {
    let mut widths = R::HEADINGS.map(str::len);
    for row in rows.clone() {
        for (column, width) in widths.iter_mut().enumerate() {
            let mut cell = Cell { out: None, width: 0 };
            row.cell(column, &mut cell)?;
            *width = cell.width.max(*width);
        }
    }
    for row in core::iter::once(None).chain(rows.map(Some)) {
        f.write_str(if row.is_some() { "\n" } else { "" })?;
        let mut gap = 0;
        for (column, (heading, width)) in R::HEADINGS.into_iter().zip(widths).enumerate() {
            (0..gap).try_for_each(|_| f.write_str(" "))?;
            let mut cell = Cell { out: Some(f), width: 0 };
            match &row {
                Some(row) => row.cell(column, &mut cell)?,
                None => cell.write_str(heading)?,
            }
            gap = width.saturating_sub(cell.width) + 2;
        }
    }
    Ok(())
}

/// Prints a time to a tenth of its unit, or a dash for none.
pub(super) struct Time(pub(super) Option<Duration>);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(time) = self.0 else { return f.write_str("-") };
        let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let (tenths, unit) = match nanos {
            ..1_000 => return write!(f, "{nanos} ns"),
            1_000..1_000_000 => (nanos / 100, "us"),
            1_000_000..1_000_000_000 => (nanos / 100_000, "ms"),
            _ => (nanos / 100_000_000, "s"),
        };
        write!(f, "{}.{} {unit}", tenths / 10, tenths % 10)
    }
}

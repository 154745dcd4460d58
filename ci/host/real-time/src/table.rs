//! Reads the table of `docs/real-time.md`.

const PAGE: &str = include_str!("../../../../docs/real-time.md");

/// The headings of the columns that are checked, in the order of `Probe::effects`.
pub const COLUMNS: [&str; 5] =
    ["Allocates or frees", "Takes the port's lock", "Spins", "Yields", "Enters the kernel"];

/// A fact about one call, on which a cell can depend. The page defines each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    Registers,
    /// It waits, under a policy that spins.
    MaySpin,
    Sleeps,
    /// It waits, and spins until the end.
    NeverSleeps,
    Serves,
    Wakes,
    Overtakes,
    Repays,
    Owns,
    Suspended,
    RunsHooks,
}

#[derive(Debug, PartialEq)]
pub enum Cell {
    /// The effect is seen exactly if one of the facts holds. "No" has none.
    If(Vec<Fact>),
    /// The effect may be seen in any call, and is in some.
    Yes,
    /// The cells of a `select`'s sources apply.
    AsSources,
}

impl Cell {
    fn parse(text: &str) -> Self {
        let fact = |words| match words {
            "registers" => Fact::Registers,
            "By policy" => Fact::MaySpin,
            "sleeps" => Fact::Sleeps,
            "Under `NEVER_SLEEP`" => Fact::NeverSleeps,
            "serves" => Fact::Serves,
            "wakes" => Fact::Wakes,
            "overtakes" => Fact::Overtakes,
            "repays" => Fact::Repays,
            "owns" => Fact::Owns,
            "is suspended" => Fact::Suspended,
            "runs hooks" => Fact::RunsHooks,
            _ => panic!("no test knows what {words:?} means in the cell {text:?}"),
        };
        match text {
            "No" => Self::If(Vec::new()),
            "Yes" => Self::Yes,
            "As its sources" => Self::AsSources,
            _ => {
                let parts = text.trim_start_matches("If it ").split(", ");
                Self::If(parts.flat_map(|part| part.split(" or ")).map(fact).collect())
            }
        }
    }
}

pub struct Row {
    pub call: &'static str,
    pub cells: [Cell; 5],
}

impl Row {
    pub fn all() -> impl Iterator<Item = Self> {
        let lines = PAGE.lines().filter_map(|line| line.strip_prefix("| "));
        let mut lines = lines.map(|line| line.split(" | ").collect::<Vec<_>>());
        assert_eq!(lines.next().unwrap()[1..=5], COLUMNS);
        lines.skip(1).map(|line| Self {
            call: line[0],
            cells: std::array::from_fn(|column| Cell::parse(line[column + 1])),
        })
    }

    pub fn named(call: &str) -> Self {
        Self::all().find(|row| row.call == call).unwrap_or_else(|| panic!("no row is {call:?}"))
    }

    pub fn is_all_no(&self) -> bool {
        self.cells.iter().all(|cell| *cell == Cell::If(Vec::new()))
    }
}

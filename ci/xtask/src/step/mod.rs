//! One step of `cargo xtask test` or `verify`.

pub mod runner;
pub mod tally;

use anyhow::{Result, ensure};

use self::tally::Tally;
use crate::board::Board;

pub struct Step {
    pub name: String,
    /// The board that must be set up first.
    pub board: Option<&'static Board>,
    pub lane: Lane,
    /// Whether it is left to `verify`.
    pub is_long: bool,
    pub run: Box<dyn Fn() -> Result<Tally> + Sync>,
}

/// Steps that share what they build. Those of a lane run in order, and lanes may run side by side.
/// The longest are listed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Hosted,
    /// Firmware for Cortex-M0 and M3.
    SmallFirmware,
    LargeFirmware,
    Workspace,
    Models,
    Outside,
}

impl Step {
    fn new(name: &str, run: impl Fn() -> Result<Tally> + Sync + 'static) -> Self {
        let (name, run) = (name.into(), Box::new(run));
        Self { name, board: None, lane: Lane::Workspace, is_long: false, run }
    }

    /// A step that counts as one test.
    pub fn check<T>(name: &str, run: impl Fn() -> Result<T> + Sync + 'static) -> Self {
        Self::new(name, move || run().map(|_| Tally::PASSED))
    }

    /// A step that returns the output of many tests, with their summaries. At least one must pass.
    pub fn suite(name: &str, run: impl Fn() -> Result<String> + Sync + 'static) -> Self {
        let count = move || {
            let output = run()?;
            let tally = Tally::read(&output).unwrap_or_default();
            ensure!(tally.failed == 0, "{output}\ntests failed, yet the exit status was 0");
            ensure!(tally.passed > 0, "{output}\nno test ran");
            Ok(tally)
        };
        Self::new(name, count)
    }

    /// Counts it as skipped, and not as failed, if `obstacle` gives a reason.
    pub fn unless(self, obstacle: fn() -> Option<&'static str>) -> Self {
        let run = move || match obstacle() {
            None => (self.run)(),
            Some(reason) => {
                println!("{reason}");
                Ok(Tally::SKIPPED)
            }
        };
        Self { run: Box::new(run), ..self }
    }

    /// Makes it one of a board's steps.
    pub fn on(self, board: &'static Board) -> Self {
        let (name, lane) = (format!("{}/{}", board.name, self.name), board.lane());
        Self { name, board: Some(board), lane, ..self }
    }

    /// Leaves it to `verify`, as it takes long for what it adds to the other steps.
    pub fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    pub fn in_lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }
}

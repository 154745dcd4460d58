//! One step of `cargo xtask test`.

use anyhow::{Result, ensure};

use crate::{board::Board, report::Tally};

pub struct Step {
    pub name: String,
    /// The board that must be set up first.
    pub board: Option<&'static Board>,
    pub run: Box<dyn Fn() -> Result<Tally>>,
}

impl Step {
    /// A step that counts as one test.
    pub fn check<T>(name: &str, run: impl Fn() -> Result<T> + 'static) -> Self {
        Self { name: name.into(), board: None, run: Box::new(move || run().map(|_| Tally::PASSED)) }
    }

    /// A step that returns the output of many tests, with their summaries. At least one must pass.
    pub fn suite(name: &str, run: impl Fn() -> Result<String> + 'static) -> Self {
        let count = move || {
            let output = run()?;
            let tally = Tally::read(&output).unwrap_or_default();
            ensure!(tally.failed == 0, "{output}\ntests failed, yet the exit status was 0");
            ensure!(tally.passed > 0, "{output}\nno test ran");
            Ok(tally)
        };
        Self { name: name.into(), board: None, run: Box::new(count) }
    }

    /// Makes it one of a board's steps.
    pub fn on(self, board: &'static Board) -> Self {
        Self { name: format!("{}/{}", board.name, self.name), board: Some(board), ..self }
    }
}

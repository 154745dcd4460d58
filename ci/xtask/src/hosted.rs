//! The steps that only ports on an operating system have.

use anyhow::Result;

use crate::{board::Board, boards::STD, process, step::Step};

/// Systems whose programs cannot be linked or run here.
static CHECKED: [Board; 3] = [
    Board { name: "macos", target: Some("aarch64-apple-darwin"), ..STD },
    Board { name: "ios", target: Some("aarch64-apple-ios"), ..STD },
    Board { name: "android", target: Some("aarch64-linux-android"), ..STD },
];

pub fn steps() -> Vec<Step> {
    CHECKED.iter().map(|board| Step::check("type-check", || type_check(board)).on(board)).collect()
}

fn type_check(board: &Board) -> Result<String> {
    let mut clippy = board.cargo("clippy")?;
    clippy.args(["--package=threadbare-std", "--package=threadbare-pthread", "--all-features"]);
    process::cargo(clippy.args(["--", "-D", "warnings"]))
}

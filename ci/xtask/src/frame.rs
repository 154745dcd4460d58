//! The checks of the `frame` example.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::{board::Board, boards, examples, step::Step};

pub fn steps(board: &'static Board) -> Vec<Step> {
    // Its pictures alone outgrow the micro:bit's RAM.
    let fits = board.has_threads && board.name != boards::FREERTOS_M0.name;
    fits.then(|| Step::check("frame", || same_picture(board)).on(board)).into_iter().collect()
}

/// The example's own test holds this machine's picture to a serial loop's.
fn same_picture(board: &Board) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let draw = |board: &Board, workers: &[&str]| -> Result<_> {
        let image = folder.path().join("last.png").display().to_string();
        let args = [&["--frames", "20", "--image", &image], workers].concat();
        let text = examples::run(board, "frame", &args)?.expect(0, &["frames 20", " p99 "])?;
        let checksum = text.lines().find(|line| line.starts_with("checksum "));
        Ok((checksum.context("it printed no checksum")?.to_owned(), fs::read(image)?))
    };
    let (expected, image) = draw(&boards::STD, &[])?;
    for workers in [&[][..], &["--workers", "0"], &["--workers", "2"]] {
        let drawn = draw(board, workers)?;
        ensure!(drawn.0 == expected, "{workers:?}: {} is not this machine's {expected}", drawn.0);
        ensure!(drawn.1 == image, "{workers:?}: the image differs from this machine's");
    }
    examples::run(board, "frame", &["--workers", "9"])?.expect(2, &["from 0 to 8"]).map(drop)
}

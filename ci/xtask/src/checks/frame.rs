//! The checks of the `frame` example.

#[path = "../../../../examples/frame/tests/reference/mod.rs"]
mod reference;

use std::{fs::File, io::BufReader};

use anyhow::{Result, ensure};

use crate::{
    board::{Board, examples},
    step::Step,
};

pub fn steps(board: &'static Board) -> Vec<Step> {
    let fits = board.has_threads && !board.is_tiny;
    fits.then(|| Step::check("frame", || same_picture(board)).on(board)).into_iter().collect()
}

/// Holds the checksum and the saved image to those of a serial loop.
fn same_picture(board: &Board) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let image = folder.path().join("last.png").display().to_string();
    let (checksum, pixels) = reference::last_of(20);
    for workers in [&[][..], &["--workers", "0"], &["--workers", "2"]] {
        let args = [&["--frames", "20", "--image", &image], workers].concat();
        examples::run(board, "frame", &args)?.expect(0, &["frames 20", " p99 ", &checksum])?;
        let mut decoder = png::Decoder::new(BufReader::new(File::open(&image)?));
        decoder.ignore_checksums(false);
        let mut saved = vec![0; pixels.len()];
        decoder.read_info()?.next_frame(&mut saved)?;
        ensure!(saved == pixels, "{workers:?}: the image is not the serial loop's");
    }
    examples::run(board, "frame", &["--workers", "9"])?.expect(2, &["from 0 to 8"]).map(drop)
}

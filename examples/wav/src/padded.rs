//! Samples of 24 bits in four bytes, under a header that does not say which byte is the padding.
//!
//! The format puts the padding below the sample. ALSA's `S24_LE` puts it above, under the same
//! header, and a reader that mistakes one for the other is wrong by 48 dB.

use std::io::{Read, Seek};

use anyhow::{Error, Result, ensure};
use waveadapter::{WavError, WavReader};

use crate::BATCH;

/// Which of a sample's four bytes is the padding.
#[derive(PartialEq)]
pub enum Padding {
    /// The least significant, which is zero.
    Below,
    /// The most significant, which is zero or repeats the sign.
    Above,
}

/// Finds the one padding that all of a file's samples fit, and goes back to the start.
pub fn find(reader: &mut WavReader<impl Read + Seek>) -> Result<Padding> {
    let damaged = |error| Error::msg(format!("damaged: {error}"));
    let (mut fits_below, mut fits_above, mut is_silent) = (true, true, true);
    let (mut bytes, frames) = (Vec::new(), BATCH.div_ceil(reader.channels()));
    while reader.read_raw_interleaved(frames, &mut bytes).map_err(damaged)? > 0 {
        for word in words(&bytes) {
            fits_below &= word & 0xff == 0;
            fits_above &= word >> 24 == 0 || word >> 23 == -1;
            is_silent &= word == 0;
        }
        bytes.clear();
    }
    reader.seek_to_frame(0).map_err(damaged)?;
    ensure!(
        fits_below != fits_above || is_silent,
        "it has 24-bit samples in four bytes, and does not show which byte is the padding: save it \
         with three bytes a sample, or with 32 bits",
    );
    Ok(if fits_below { Padding::Below } else { Padding::Above })
}

/// Reads samples whose padding is [`Padding::Above`], and returns the number of frames.
pub fn read_low_bytes(
    reader: &mut WavReader<impl Read + Seek>,
    batch: &mut [f32],
) -> Result<usize, WavError> {
    const FULL_SCALE: f32 = (1_u32 << 31) as f32;
    let mut bytes = Vec::new();
    let frames = reader.read_raw_interleaved(batch.len() / reader.channels(), &mut bytes)?;
    for (sample, word) in batch.iter_mut().zip(words(&bytes)) {
        *sample = (word << 8) as f32 / FULL_SCALE;
    }
    Ok(frames)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = i32> {
    bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes)
}

//! Decodes a WAV file on the host: for `meter` there, and for `cargo xtask` on behalf of firmware.

mod padded;

use std::{fs::File, io::BufReader, ops::Range};

pub use anyhow::Error;
use anyhow::{Context, Result, ensure};
use audioadapter_buffers::direct::InterleavedSlice;
use waveadapter::{WavParams, WavReader};

use crate::padded::Padding;

/// About how many samples are decoded at a time.
const BATCH: usize = 4096;

/// A file's samples, of all channels in turn, where full scale is 1.
pub struct Samples {
    reader: WavReader<BufReader<File>>,
    /// Whether each sample is in the low three bytes of four, which the reader cannot convert.
    is_padded_above: bool,
    batch: Vec<f32>,
    unread: Range<usize>,
}

impl Samples {
    /// Opens a file and checks its header.
    ///
    /// # Errors
    ///
    /// One that prints, with `{:#}`, as a line that names the cause.
    pub fn open(path: &str) -> Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut reader = WavReader::new(BufReader::new(file))
            .map_err(|error| Error::msg(error.to_string()))
            .context("not a readable WAV file")?;

        let header = reader.params();
        check_encoding(header)?;
        let (promised, present) = (header.data_length, size.saturating_sub(header.data_offset));
        ensure!(
            promised <= present || header.length_is_unknown(),
            "cut short: its header promises {promised} bytes of audio, and it has {present}",
        );
        ensure!(reader.frames() > 0 && present > 0, "its header says that it holds no audio");

        let is_padded =
            header.fmt.bits_per_sample == 24 && header.frame_bytes() == 4 * header.channels();
        let is_padded_above = is_padded && padded::find(&mut reader)? == Padding::Above;
        let batch = vec![0.0; BATCH.next_multiple_of(reader.channels())];
        Ok(Self { reader, is_padded_above, batch, unread: 0..0 })
    }

    fn refill(&mut self) -> Result<()> {
        let (channels, before) = (self.reader.channels(), self.reader.position());
        let frames = self.batch.len() / channels;
        let read = if self.is_padded_above {
            padded::read_low_bytes(&mut self.reader, &mut self.batch)
        } else {
            let mut target = InterleavedSlice::new_mut(&mut self.batch, channels, frames)?;
            self.reader.read_into_float(&mut target)
        };
        let count = channels * read.map_err(|error| Error::msg(format!("damaged: {error}")))?;
        if let Some(index) = self.batch[..count].iter().position(|sample| !sample.is_finite()) {
            anyhow::bail!("damaged: frame {} is not a finite number", before + index / channels);
        }
        self.unread = 0..count;
        Ok(())
    }
}

/// Refuses an encoding that the reader cannot convert, and says why.
fn check_encoding(header: &WavParams) -> Result<()> {
    const PCM: u16 = 1;
    const FLOAT: u16 = 3;
    const A_LAW: u16 = 6;
    const MU_LAW: u16 = 7;
    if header.sample_format().is_some() {
        return Ok(());
    }
    let format = &header.fmt;
    let (bits, channels, block) = (format.bits_per_sample, format.channels, format.block_align);
    // An extensible header has its code at the start of a GUID.
    let code = format
        .sub_format()
        .map_or(format.format_code, |[low, high, ..]| u16::from_le_bytes([low, high]));
    ensure!(
        matches!(code, PCM | FLOAT | A_LAW | MU_LAW),
        "its encoding ({code:#06x}, {bits} bits) is neither PCM nor float: convert it, as with sox",
    );
    ensure!(
        u32::from(bits.div_ceil(8)) * u32::from(channels) == u32::from(block),
        "its header disagrees with itself: {channels} x {bits} bits do not make a frame of {block} bytes",
    );
    let bits = format.valid_bits_per_sample().unwrap_or(bits);
    anyhow::bail!(
        "samples of {bits} bits in its encoding ({code:#06x}) are not supported: convert it, as with sox"
    )
}

impl Iterator for Samples {
    type Item = Result<f32>;

    fn next(&mut self) -> Option<Result<f32>> {
        if self.unread.is_empty()
            && let Err(error) = self.refill()
        {
            return Some(Err(error));
        }
        self.unread.next().map(|index| Ok(self.batch[index]))
    }
}

impl std::fmt::Debug for Samples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self.reader.params(), f)
    }
}

//! Decodes a WAV file on the host: for `meter` there, and for `cargo xtask` on behalf of firmware.

use std::{fs::File, io::BufReader, ops::Range};

pub use anyhow::Error;
use anyhow::{Context, Result, ensure};
use audioadapter_buffers::direct::InterleavedSlice;
use waveadapter::WavReader;

/// About how many samples are decoded at a time.
const BATCH: usize = 4096;

/// A file's samples, of all channels in turn, where full scale is 1.
pub struct Samples {
    reader: WavReader<BufReader<File>>,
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
        let reader = WavReader::new(BufReader::new(file))
            .map_err(|error| Error::msg(error.to_string()))
            .context("not a readable WAV file")?;

        let header = reader.params();
        ensure!(
            header.sample_format().is_some(),
            "its encoding ({:#06x}, {} bits) is neither PCM nor float: convert it, as with sox",
            header.fmt.format_code,
            header.fmt.bits_per_sample,
        );
        let (promised, present) = (header.data_length, size.saturating_sub(header.data_offset));
        ensure!(
            promised <= present || header.length_is_unknown(),
            "cut short: its header promises {promised} bytes of audio, and it has {present}",
        );
        ensure!(reader.frames() > 0 && present > 0, "its header says that it holds no audio");

        let batch = vec![0.0; BATCH.next_multiple_of(reader.channels())];
        Ok(Self { reader, batch, unread: 0..0 })
    }

    fn refill(&mut self) -> Result<()> {
        let (channels, before) = (self.reader.channels(), self.reader.position());
        let frames = self.batch.len() / channels;
        let mut target = InterleavedSlice::new_mut(&mut self.batch, channels, frames)?;
        let read = self.reader.read_into_float(&mut target);
        let count = channels * read.map_err(|error| Error::msg(format!("damaged: {error}")))?;
        if let Some(index) = self.batch[..count].iter().position(|sample| !sample.is_finite()) {
            anyhow::bail!("damaged: frame {} is not a finite number", before + index / channels);
        }
        self.unread = 0..count;
        Ok(())
    }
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

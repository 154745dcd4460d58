//! Where samples come from: a file, or a built-in signal.

use core::ops::Range;

pub use self::file::Error;
use crate::capture::Block;

#[allow(clippy::large_enum_variant, reason = "there is one, and no heap to put it on")]
pub enum Input {
    File(file::Samples),
    /// The sample numbers that are left of a second of a 1 kHz triangle wave, at half scale.
    BuiltIn(Range<u16>),
}

impl Input {
    pub fn open(path: Option<&str>) -> Result<Self, Error> {
        path.map_or(Ok(Self::BuiltIn(0..48_000)), |path| file::Samples::open(path).map(Self::File))
    }

    /// Fills an empty block. It stays empty once the input has ended.
    pub fn fill(&mut self, block: &mut Block) -> Result<(), Error> {
        match self {
            Self::File(samples) => file::fill(samples, block)?,
            Self::BuiltIn(left) => {
                let triangle = |number: u16| (f32::from((number % 48).abs_diff(24)) - 12.0) / 24.0;
                block.extend(left.take(block.capacity()).map(triangle));
            }
        }
        Ok(())
    }
}

/// A host decodes the WAV file itself.
#[cfg(not(target_os = "none"))]
mod file {
    pub use wav::{Error, Samples};

    pub fn fill(samples: &mut Samples, block: &mut super::Block) -> Result<(), Error> {
        samples.take(block.capacity()).try_for_each(|sample| sample.map(|s| block.extend([s])))
    }
}

/// Firmware gets what a converter would give it: bare little-endian `f32`s, which `cargo xtask run`
/// decodes from the WAV file.
#[cfg(target_os = "none")]
mod file {
    use board::io::Read;
    pub use board::{File as Samples, FileError as Error};

    pub fn fill(samples: &mut Samples, block: &mut super::Block) -> Result<(), Error> {
        let mut bytes = [0; size_of::<f32>() * crate::capture::BLOCK];
        let count = samples.read(&mut bytes)?;
        block.extend(bytes[..count].as_chunks().0.iter().copied().map(f32::from_le_bytes));
        Ok(())
    }
}

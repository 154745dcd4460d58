//! What is measured.

use core::fmt;

/// The levels of some samples. Those of two stretches can be merged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Levels {
    samples: u64,
    energy: f64,
    peak: f32,
}

impl Levels {
    pub fn samples(&self) -> u64 {
        self.samples
    }

    pub fn add(&mut self, samples: &[f32]) {
        self.samples += samples.len() as u64;
        for &sample in samples {
            self.energy += f64::from(sample) * f64::from(sample);
            self.peak = self.peak.max(sample.abs());
        }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            samples: self.samples + other.samples,
            energy: self.energy + other.energy,
            peak: self.peak.max(other.peak),
        }
    }
}

impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.energy / self.samples.max(1) as f64;
        writeln!(f, "samples {}", self.samples)?;
        writeln!(f, "peak {} dBFS", Decibels(20.0 * libm::log10(self.peak.into())))?;
        write!(f, "rms {} dBFS", Decibels(10.0 * libm::log10(power)))
    }
}

/// Prints two decimals in integers: `core` needs more stack for a float than small boards have.
struct Decibels(f64);

impl fmt::Display for Decibels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == f64::NEG_INFINITY {
            return f.write_str("-inf");
        }
        let hundredths = libm::round(self.0 * 100.0) as i32;
        let (sign, size) = (if hundredths < 0 { "-" } else { "" }, hundredths.unsigned_abs());
        write!(f, "{sign}{}.{:02}", size / 100, size % 100)
    }
}

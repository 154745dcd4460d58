//! The stats thread: the times between frames.

use core::{fmt, time::Duration};

use heapless::{HistoryBuf, Vec};

/// How many of the latest frames count.
const KEPT: usize = 1000;

#[derive(Default)]
pub struct Stats {
    micros: HistoryBuf<u32, KEPT>,
}

impl Stats {
    pub fn record(&mut self, time: Duration) {
        self.micros.write(time.as_micros().try_into().unwrap_or(u32::MAX));
    }

    pub fn summary(&self) -> Percentiles {
        let mut sorted: Vec<u32, KEPT> = self.micros.iter().copied().collect();
        sorted.sort_unstable();
        let rank = |percent: usize| (sorted.len() * percent).div_ceil(100).saturating_sub(1);
        Percentiles(
            [50, 90, 99, 100].map(|percent| sorted.get(rank(percent)).copied().unwrap_or(0)),
        )
    }
}

pub struct Percentiles([u32; 4]);

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p90, p99, max] = self.0;
        write!(f, "frame time p50 {p50} us, p90 {p90} us, p99 {p99} us, max {max} us")
    }
}

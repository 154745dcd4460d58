//! One source, and the thread that gathers from them all.

use core::time::Duration;

use threadbare::{
    Context, Instant, Runnable,
    channel::mpsc::{Receiver, Sender},
    sync::Ticker,
};

const PERIOD: Duration = Duration::from_millis(1);
/// Readings in a report.
const WINDOW: u32 = 100;

/// What some sensors saw over some time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub readings: u32,
    /// Beats that passed with no reading, because the sensor was late.
    pub missed: u32,
    pub peak: u16,
}

/// Takes a reading each millisecond from `first` on, and reports each window, until it is dropped.
pub async fn sensor(id: u32, first: Instant, reports: Sender<'static, Report>) {
    let (mut beat, mut noise) = (Ticker::every(PERIOD).starting_at(first), id);
    loop {
        let mut report = Report::default();
        while report.readings < WINDOW {
            report.missed += beat.wait_async().await as u32 - 1;
            // Stands in for a converter's register.
            noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            report.peak = report.peak.max((noise >> 20) as u16);
            report.readings += 1;
        }
        if reports.send_async(&mut Some(report)).await.is_err() {
            return;
        }
    }
}

/// An ordinary thread. It ends once every sensor has been dropped.
pub struct Collector(pub Receiver<'static, Report>);

#[derive(Debug, Default)]
pub struct Totals {
    pub readings: u64,
    pub missed: u64,
    pub peak: u16,
}

impl Runnable for Collector {
    type Output = Totals;
    type Error = core::convert::Infallible;

    fn run(&mut self, cx: &Context) -> Totals {
        self.0.iter(cx).fold(Totals::default(), |totals, report| Totals {
            readings: totals.readings + u64::from(report.readings),
            missed: totals.missed + u64::from(report.missed),
            peak: totals.peak.max(report.peak),
        })
    }
}

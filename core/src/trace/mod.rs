//! A timeline of tasks, dependencies, waits, timed scopes and lifecycle changes.
//!
//! Each thread writes to a ring of its own, which keeps its newest events. What is overwritten, or
//! has no ring to go to, is counted. The export is Chrome trace JSON, which Perfetto opens.
//!
//! ```
//! # threadbare::port!(threadbare_std::Std);
//! use threadbare::trace::{self, Trace};
//!
//! static TRACE: Trace<4, 256> = Trace::new();
//!
//! let recording = TRACE.start()?;
//! threadbare::attach("main", |cx| trace::mark(cx, "vsync"));
//! let timeline = recording.stop();
//! assert_eq!(timeline.lost(), 0);
//! assert!(timeline.chrome_json().to_string().contains(r#""name":"vsync""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chrome;
mod track;

use core::{error::Error, fmt};

use self::track::Track;
pub use crate::probe::profiler::{Profiler, set_profiler};
use crate::{
    atomic::{AtomicUsize, const_array, const_fn},
    cpu::Padded,
    probe::{
        ring::{Kind, Slot, Subject},
        session::{Head, Session, Storage},
    },
    wait::Context,
};

/// Room for the newest `EVENTS` events of each of `THREADS` threads. `EVENTS` is a power of two.
///
/// An event takes 20 bytes on a 32-bit target, and 32 on a 64-bit one. A task, a wait or a timed scope
/// is two events. A thread takes a ring at its first event, and keeps it for that recording even if
/// it ends.
///
/// ```compile_fail,E0080
/// static TRACE: threadbare::trace::Trace<4, 1000> = threadbare::trace::Trace::new();
/// ```
pub struct Trace<const THREADS: usize, const EVENTS: usize> {
    heads: [Padded<Head>; THREADS],
    slots: [[Slot; EVENTS]; THREADS],
    homeless: AtomicUsize,
}

impl<const THREADS: usize, const EVENTS: usize> Trace<THREADS, EVENTS> {
    const_fn! {
        /// An empty trace. In a `static` it takes no flash.
        pub const fn new() -> Self {
            const { assert!(EVENTS.is_power_of_two(), "a trace's `EVENTS` must be a power of two") };
            Self {
                heads: const_array![Padded(Head::new()); THREADS],
                slots: const_array![const_array![Slot::new(); EVENTS]; THREADS],
                homeless: AtomicUsize::new(0),
            }
        }
    }

    /// Starts to record every thread's events, in place of what this trace held.
    ///
    /// # Errors
    ///
    /// If the program has a [`Recording`] or a [`Timeline`] already.
    pub fn start(&'static self) -> Result<Recording, AlreadyTracing> {
        let Self { heads, slots, homeless } = self;
        let session = Session::open(Storage { heads, slots: slots.as_flattened(), homeless });
        session.map(|session| Recording(Timeline(session))).ok_or(AlreadyTracing)
    }
}

impl<const THREADS: usize, const EVENTS: usize> Default for Trace<THREADS, EVENTS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const THREADS: usize, const EVENTS: usize> fmt::Debug for Trace<THREADS, EVENTS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trace<{THREADS}, {EVENTS}>")
    }
}

/// A trace that is being recorded.
#[derive(Debug)]
#[must_use = "dropping it ends the recording, and discards it"]
pub struct Recording(Timeline);

impl Recording {
    /// Ends the recording, without waiting for any thread.
    pub fn stop(self) -> Timeline {
        self.0.0.stop();
        self.0
    }
}

/// A trace that has been recorded. Drop it before starting the next.
#[must_use = "dropping it discards the trace"]
pub struct Timeline(Session);

impl Timeline {
    fn tracks(&self) -> impl Iterator<Item = Track> {
        self.0.tracks().map(Track::new)
    }

    /// How many events it holds.
    pub fn events(&self) -> usize {
        self.tracks().map(|track| track.kept.len()).sum()
    }

    /// How many more there were: overwritten by newer ones, or with no ring to go to because all were
    /// taken, or because they came from an interrupt handler or a thread that had not attached.
    pub fn lost(&self) -> usize {
        self.tracks().fold(self.0.homeless(), |lost, track| lost.saturating_add(track.kept.start))
    }

    /// The timeline in Chrome's trace event format, to `write!` anywhere.
    pub fn chrome_json(&self) -> impl fmt::Display {
        fmt::from_fn(|f| chrome::write(self, f))
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: every reader borrows this timeline.
        unsafe { self.0.close() }
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline")
            .field("events", &self.events())
            .field("lost", &self.lost())
            .finish()
    }
}

/// A program records or reads one trace at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct AlreadyTracing;

impl fmt::Display for AlreadyTracing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a trace is in use: drop its recording or timeline before starting another")
    }
}

impl Error for AlreadyTracing {}

/// Names this moment on the calling thread's track. For a stretch of time, use a
/// [`Timer`](crate::stats::Timer).
#[doc(alias = "TRACE_BOOKMARK")]
#[inline]
pub fn mark(cx: &Context, name: &'static str) {
    cx.local.trace(Kind::Mark, Subject::Named(name), 0);
}

//! A thread that runs one task after another.
//!
//! If it takes each task as soon as that is spawned, it takes away the cache lines that the spawner
//! is writing. So while a quick stream lasts it works in rounds: it runs only as many tasks as had
//! been spawned when it last looked, and if those are few it first lets more gather.

use core::mem;

use super::{
    pace::{Due, NAP, Rest, Second, gather},
    stopwatch::Stopwatch,
};
use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed},
    queue::pad::CACHED,
    task::arena::{Crew, Finished, SchedulerView},
    wait::{Context, Operation, WaitError},
};

/// The tasks of a round that follows no stream.
const ROUND: usize = 16;
/// After this many rounds with next to no tasks, a worker sleeps through the next.
const THIN_ROUNDS: u8 = 8;
/// Two waits in a row of more nanoseconds than this show a trickle, for which no spin is long enough.
const TRICKLE: u64 = 100_000;
/// A sleep of fewer nanoseconds than this is little but two switches between threads.
const BRIEF: u64 = 15_000;

pub(crate) struct Shift<'a> {
    scheduler: &'static SchedulerView,
    cx: &'a Context<'a>,
    /// These can wait to be counted while it has another task, since that holds a drain up anyway.
    uncounted: Finished,
    /// A microcontroller has no caches to keep apart, and little stack.
    pace: [Pace; CACHED as usize],
}

struct Pace {
    /// The threads that it shares tasks with, and the most tasks that they can have.
    crew: Option<&'static Crew>,
    capacity: usize,
    /// The first worker has the one, and each other worker the other.
    pulse: Option<&'static AtomicUsize>,
    second: Option<Second>,
    /// How many slots had been opened when the round began.
    opened: usize,
    /// The tasks of this round so far, and in all.
    ran: usize,
    round: usize,
    in_stream: bool,
    rest: Rest,
    /// Long waits in a row.
    long_waits: u8,
    /// Whether the last wait was brief, and how many of this round's were that although it slept.
    was_brief: bool,
    brief_sleeps: usize,
    nap_rest: Rest,
    /// Rounds of a stream, one straight after another, in which it found next to nothing.
    thin_rounds: u8,
}

impl<'a> Shift<'a> {
    /// A worker gives its crew, and its place in that.
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        cx: &'a Context<'a>,
        member: Option<(&'static Crew, usize)>,
        capacity: usize,
    ) -> Self {
        let timed = || member.filter(|_| Stopwatch::exists());
        let pace = core::array::from_fn(|_| Pace {
            crew: member.map(|(crew, _)| crew),
            capacity,
            pulse: timed().and_then(|(crew, place)| (place == 0).then_some(&*crew.pulse)),
            second: timed()
                .and_then(|(crew, place)| (place != 0).then(|| Second::new(&crew.pulse))),
            opened: scheduler.intake.opened.load(Relaxed),
            ran: 0,
            round: ROUND,
            in_stream: false,
            rest: Rest::default(),
            long_waits: 0,
            was_brief: false,
            brief_sleeps: 0,
            thin_rounds: 0,
            nap_rest: Rest::default(),
        });
        Self { scheduler, cx, uncounted: Finished(0), pace }
    }

    /// Waits for whatever `search` finds.
    #[inline]
    pub(crate) fn next<O: Operation>(&mut self, search: &mut O) -> Result<O::Output, WaitError> {
        if CACHED
            && !self.cx.needs_attention()
            && let Some(found) = search.attempt()
        {
            return Ok(found);
        }
        self.scheduler.count_finished(mem::take(&mut self.uncounted));
        if self.pace.first().is_some_and(|pace| pace.in_stream) {
            self.end_round();
        }
        let start = Stopwatch::start();
        let found = self.cx.wait_slowly(search);
        for pace in &mut self.pace {
            let nanos = start.nanos();
            let was_long = Stopwatch::exists() && nanos > TRICKLE;
            pace.was_brief = nanos < BRIEF;
            pace.long_waits = if was_long { pace.long_waits.saturating_add(1) } else { 0 };
        }
        found
    }

    /// Takes note that the last wait slept, until it was woken for a task.
    #[inline]
    pub(crate) fn note_sleep(&mut self) {
        self.pace.iter_mut().for_each(|pace| pace.brief_sleeps += usize::from(pace.was_brief));
    }

    /// Whether the next wait is likely to be long.
    #[inline]
    pub(crate) fn is_trickle(&self) -> bool {
        self.pace.first().is_some_and(|pace| pace.long_waits >= 2)
    }

    /// Follows each run of what `next` gave.
    #[inline]
    pub(crate) fn record(&mut self, finished: Finished) {
        // A poll may finish nothing.
        let ran = finished.0.max(1);
        self.uncounted += finished;
        if let Some(pace) = self.pace.first_mut() {
            pace.pulse.inspect(|pulse| pulse.store(pulse.load(Relaxed).wrapping_add(ran), Relaxed));
            pace.ran += ran;
            if pace.ran >= pace.round {
                self.end_round();
            }
        }
    }

    #[inline(never)]
    fn end_round(&mut self) {
        let Self { scheduler, cx, uncounted, pace } = self;
        let Some(pace) = pace.first_mut() else { return };
        // A spawner that naps is woken while there is still work.
        if uncounted.0 * pace.crew.map_or(1, Crew::len) >= pace.capacity / 2 {
            scheduler.count_finished(mem::take(uncounted));
        }
        let ran = mem::take(&mut pace.ran);
        if let Some(second) = &mut pace.second {
            second.stand_aside(cx, ran, || scheduler.count_finished(mem::take(uncounted)));
        }
        let mut nap = || {
            scheduler.count_finished(mem::take(uncounted));
            _ = cx.sleep(NAP);
        };
        let opened = || scheduler.intake.opened.load(Relaxed);
        (pace.round, pace.in_stream) = (ROUND, false);
        // With so few, other threads run the stream's tasks.
        let is_thin = ran < ROUND;
        pace.thin_rounds =
            if is_thin && pace.was_brief { pace.thin_rounds.saturating_add(1) } else { 0 };
        if is_thin && pace.crew.is_none() {
            return pace.rest.lengthen();
        } else if pace.thin_rounds >= THIN_ROUNDS {
            // It only snatches the odd task from a spawner that is about to wait for that.
            nap();
        } else if mem::take(&mut pace.brief_sleeps) >= ROUND / 2
            && !matches!(pace.nap_rest.next(), Due::Nothing)
        {
            // Each spawn puts it on the spawner's core, for one task. Only sleep lets more gather.
            let before = opened();
            nap();
            return match opened().wrapping_sub(before) {
                ..ROUND => pace.nap_rest.lengthen(),
                _ => pace.nap_rest.shorten(),
            };
        }
        let before = pace.opened;
        match pace.rest.next() {
            Due::Nothing => {}
            Due::Look => pace.opened = opened(),
            Due::Try => match gather(cx, pace.capacity, || opened().wrapping_sub(before)) {
                Ok(fresh) => {
                    (pace.opened, pace.in_stream) = (before.wrapping_add(fresh), true);
                    pace.round = fresh.min(pace.capacity).max(ROUND);
                    pace.rest.shorten();
                }
                Err(_) => pace.rest.lengthen(),
            },
        }
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.scheduler.count_finished(mem::take(&mut self.uncounted));
    }
}

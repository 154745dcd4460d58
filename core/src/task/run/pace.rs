//! When a thread that runs tasks looks for the next.
//!
//! If it takes each task as soon as that is spawned, it takes away the cache lines that the spawner
//! is writing. So while a quick stream lasts it works in rounds: it runs only as many tasks as had
//! been spawned when it last looked, and if those are few it first lets more gather.

use core::mem;

use super::{
    aside::{Due, NAP, Rest, Second, gather},
    stopwatch::Stopwatch,
};
use crate::{
    atomic::{AtomicUsize, Ordering::Relaxed},
    task::arena::{Crew, Finished, SchedulerView},
    wait::Context,
};

/// The tasks of a round that follows no stream.
const ROUND: usize = 16;
/// Two waits in a row of more nanoseconds than this show a trickle, for which no spin is long enough.
const TRICKLE: u64 = 100_000;
/// A sleep of fewer nanoseconds than this is little but two switches between threads.
pub(crate) const BRIEF: u64 = 15_000;
/// After this many such sleeps in a row, the thread naps.
const SLEEPS_TO_NAP: u8 = 8;

pub(crate) struct Pace {
    scheduler: &'static SchedulerView,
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
    /// Waits in a row that were brief although they slept.
    brief_sleeps: u8,
    way_rest: Rest,
}

impl Pace {
    /// A worker gives its crew, and its place in that.
    pub(crate) fn new(
        scheduler: &'static SchedulerView,
        member: Option<(&'static Crew, usize)>,
        capacity: usize,
    ) -> Self {
        let timed = member.filter(|_| Stopwatch::exists());
        Self {
            scheduler,
            crew: member.map(|(crew, _)| crew),
            capacity,
            pulse: timed.and_then(|(crew, place)| (place == 0).then_some(&*crew.pulse)),
            second: timed.and_then(|(crew, place)| (place != 0).then(|| Second::new(&crew.pulse))),
            opened: scheduler.intake.opened.load(Relaxed),
            ran: 0,
            round: ROUND,
            in_stream: false,
            rest: Rest::default(),
            long_waits: 0,
            brief_sleeps: 0,
            way_rest: Rest::default(),
        }
    }

    #[inline]
    pub(crate) fn note_tasks(&mut self, cx: &Context, ran: usize, uncounted: &mut Finished) {
        self.pulse.inspect(|pulse| pulse.store(pulse.load(Relaxed).wrapping_add(ran), Relaxed));
        self.ran += ran;
        if self.ran >= self.round {
            self.end_round(cx, uncounted);
        }
    }

    /// Comes before a wait, when all that the thread has finished is counted.
    #[inline]
    pub(crate) fn run_dry(&mut self, cx: &Context) {
        if self.brief_sleeps >= SLEEPS_TO_NAP {
            self.give_way(cx);
        } else if self.brief_sleeps == 0 && self.in_stream {
            self.end_round(cx, &mut Finished(0));
        }
    }

    /// Each spawn puts the thread on the spawner's core, for one task or none. So it gets out of
    /// the way by a nap, which no spawn ends. It never yields, as it may have a real-time priority.
    #[inline(never)]
    fn give_way(&mut self, cx: &Context) {
        if let Due::Nothing = self.way_rest.next() {
            return;
        }
        let opened = || self.scheduler.intake.opened.load(Relaxed);
        let (before, start) = (opened(), Stopwatch::start());
        _ = cx.sleep(NAP);
        if opened().wrapping_sub(before) >= ROUND {
            self.way_rest.shorten();
        } else if start.nanos() > TRICKLE {
            // It may have kept a task waiting, and gained nothing.
            self.way_rest.lengthen();
        }
    }

    #[inline]
    pub(crate) fn note_wait(&mut self, start: Stopwatch, has_slept: bool) {
        let nanos = start.nanos();
        let was_long = Stopwatch::exists() && nanos > TRICKLE;
        self.long_waits = if was_long { self.long_waits.saturating_add(1) } else { 0 };
        let was_brief = has_slept && nanos < BRIEF;
        self.brief_sleeps = if was_brief { self.brief_sleeps.saturating_add(1) } else { 0 };
    }

    #[inline]
    pub(crate) fn is_trickle(&self) -> bool {
        self.long_waits >= 2
    }

    #[inline(never)]
    fn end_round(&mut self, cx: &Context, uncounted: &mut Finished) {
        let scheduler = self.scheduler;
        // A spawner that naps is woken while there is still work.
        if uncounted.0 * self.crew.map_or(1, Crew::len) >= self.capacity / 2 {
            scheduler.count_finished(mem::take(uncounted));
        }
        let ran = mem::take(&mut self.ran);
        if let Some(second) = &mut self.second {
            second.stand_aside(cx, ran, || scheduler.count_finished(mem::take(uncounted)));
        }
        let opened = || scheduler.intake.opened.load(Relaxed);
        (self.round, self.in_stream) = (ROUND, false);
        // With so few, other threads run the stream's tasks.
        if ran < ROUND && self.crew.is_none() {
            return self.rest.lengthen();
        }
        let before = self.opened;
        match self.rest.next() {
            Due::Nothing => {}
            Due::Look => self.opened = opened(),
            Due::Try => match gather(cx, self.capacity, || opened().wrapping_sub(before)) {
                Ok(fresh) => {
                    (self.opened, self.in_stream) = (before.wrapping_add(fresh), true);
                    self.round = fresh.min(self.capacity).max(ROUND);
                    self.rest.shorten();
                }
                Err(_) => self.rest.lengthen(),
            },
        }
    }
}

//! Who sees to the coroutines' timers.
//!
//! Whoever looks for work first rings what is due. With no timers, nobody wakes.
//!
//! When nothing else is ready, one worker polls the due coroutines in a *run*: each poll, as it sets
//! its next timer, takes the next due one in the same hold of the lock. So a wake-up passes through
//! no queue and wakes no other thread. Those still due stay where a deputy finds them, if the run
//! turns out to be slow.

use core::{cell::Cell, task::Waker, time::Duration};

use threadbare_platform::{HOSTED, Instant};

use crate::{
    atomic::{
        AtomicUsize,
        Ordering::{Relaxed, SeqCst},
        const_fn, fence,
    },
    task::arena::{Inbox, NORMAL, SchedulerView, Slot, Target, TaskPriority, WORKER_LANES},
    wait::{Context, Post, TimerQueue, earliest},
    waker::wake,
};

/// A worker that has rung many timers lets the next gather for this long for each, up to
/// `MOST_SLACK`. Otherwise a thousand that are out of step would never let it sleep.
const SLACK: Duration = Duration::from_micros(if HOSTED { 10 } else { 0 });
const MOST_SLACK: Duration = Duration::from_micros(150);
/// How late a timer must be for the deputy to step in.
const GRACE: Duration = Duration::from_micros(300);
/// A run that gets through this many timers in that time would only be slowed by a second worker.
const BRISK: usize = 600;

/// The timers of the workers' coroutines.
pub(crate) struct SharedTimers {
    pub(super) alarms: TimerQueue,
    /// Coroutines of high priority. A run is in order of time alone, so there is none beside them.
    pub(super) urgent: AtomicUsize,
}

impl SharedTimers {
    const_fn! {
        pub(crate) const fn new() -> Self {
            Self { alarms: TimerQueue::new(), urgent: AtomicUsize::new(0) }
        }
    }
}

/// A worker's part in its scheduler's timers.
pub(crate) struct Watch<'a> {
    scheduler: &'static SchedulerView,
    run: &'a Cell<Option<Instant>>,
    /// It rings the timers up to this time, and does not move it on before `quiet_until`.
    horizon: Instant,
    quiet_until: Cell<Instant>,
    /// How many had rung when it last did.
    rung: usize,
    post: Cell<Option<Post>>,
    /// It is a deputy that has found another worker to be coping.
    stands_by: Cell<bool>,
    /// Its last work was a run, so the next is likely to be a period away.
    pub(crate) keeps_a_beat: bool,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(scheduler: &'static SchedulerView, cx: &'a Context) -> Self {
        let horizon = Instant::from_nanos(0);
        Self {
            scheduler,
            run: &cx.local.tasks.run,
            horizon,
            quiet_until: Cell::new(horizon),
            rung: 0,
            post: Cell::new(None),
            stands_by: Cell::new(false),
            keeps_a_beat: false,
        }
    }

    /// Wakes the futures that are due, or claims the first coroutine of a run.
    #[inline]
    pub(crate) fn ring(&mut self) -> Option<&'static Slot> {
        (!self.scheduler.timers.alarms.is_empty()).then(|| self.ring_slowly())?
    }

    #[inline(never)]
    fn ring_slowly(&mut self) -> Option<&'static Slot> {
        let (scheduler, alarms) = (self.scheduler, &self.scheduler.timers.alarms);
        let now = Instant::now();
        if now >= self.quiet_until.get() && alarms.may_be_due(now) {
            let rung = alarms.fired();
            let lately = rung.wrapping_sub(self.rung).min(u16::MAX.into()) as u32;
            (self.horizon, self.rung) = (now, rung);
            self.quiet_until.set(now + MOST_SLACK.min(SLACK.saturating_mul(lately)));
        }
        while let Some(waker) = alarms.take_due(self.horizon) {
            if scheduler.timers.urgent.load(Relaxed) != 0 || scheduler.has_ready(WORKER_LANES) {
                wake(waker);
                alarms.fire_at(self.horizon);
            } else if let Some(slot) = scheduler.adopt(waker) {
                self.keeps_a_beat = true;
                self.run.set(Some(self.horizon));
                return Some(slot);
            }
        }
        None
    }

    /// The deadline for a worker that is about to sleep, after its fence.
    pub(crate) fn fall_asleep(&self) -> Option<Instant> {
        let wanted = [!self.stands_by.get(), HOSTED];
        self.post.set(self.scheduler.timers.alarms.change_post(self.post.take(), wanted));
        let Post { is_deputy, from, .. } = self.post.get()?;
        let delay = if is_deputy { GRACE } else { Duration::ZERO };
        Some((from + delay).max(self.quiet_until.get()))
    }

    pub(crate) fn wake_up(&self) {
        let alarms = &self.scheduler.timers.alarms;
        let stands_by = self.post.get().filter(|post| post.is_deputy).is_some_and(|post| {
            let (now, rung) = (Instant::now(), alarms.fired().wrapping_sub(post.fired));
            let on_time = alarms.next().is_some_and(|next| now < next + GRACE);
            // With none rung, nobody may be seeing to them at all.
            let stands_by = rung >= BRISK || rung != 0 && on_time;
            self.quiet_until.set(if stands_by { now + GRACE } else { now });
            stands_by
        });
        self.stands_by.set(stands_by);
    }

    /// The worker is about to be busy, for all it knows for long.
    #[inline]
    pub(crate) fn leave_post(&self) {
        if let Some(post) = self.post.take() {
            self.stands_by.set(false);
            self.scheduler.timers.alarms.change_post(Some(post), [false; 2]);
        }
        self.scheduler.hand_over();
    }
}

/// The timers of a thread that takes no post: it always sleeps until the next.
pub(crate) struct Timers([Option<&'static TimerQueue>; 2]);

impl Timers {
    #[inline]
    pub(crate) fn ring(&self) {
        self.0.iter().flatten().for_each(|alarms| alarms.fire());
    }

    pub(crate) fn next(&self) -> Option<Instant> {
        self.0.iter().flatten().map(|alarms| alarms.next()).fold(None, earliest)
    }
}

impl SchedulerView {
    /// The workers' timers if they are `shared`, and those of a named thread.
    #[inline]
    pub(crate) fn timers(&'static self, shared: bool, own: Option<&'static Inbox>) -> Timers {
        Timers([shared.then_some(&self.timers.alarms), own.map(|inbox| &inbox.alarms)])
    }

    /// Wakes a timer's future, and claims it for the caller if it can go next in a run.
    #[inline]
    pub(super) fn adopt(&'static self, waker: Waker) -> Option<&'static Slot> {
        let Some(slot) = Slot::behind(&waker) else {
            wake(waker);
            return None;
        };
        let its = slot.rouse()?;
        let is_ours = its.is(self) && matches!(slot.target(), Target::Workers);
        if is_ours && slot.lane.load(Relaxed) == NORMAL && !self.may_have(TaskPriority::High as u8)
        {
            return Some(slot);
        }
        its.dispatch(slot);
        None
    }

    /// Has a sleeping worker take a post if one is needed, as the calling worker starts on something.
    #[inline]
    pub(super) fn hand_over(&self) {
        if self.timers.alarms.are_unwatched() && self.crew.len() > 1 {
            // Pairs with the fence of a worker that goes to sleep: we see it, or it sees the timer.
            // UNMODELLED SeqCst, fence: it takes two workers, a timer and a long task, and in a
            // model the port's lock orders the sleeper after the timer.
            fence(SeqCst);
            self.crew.wake_one();
        }
    }

    /// Sees that a timer is not missed, after a poll by a thread that may not come back to it.
    #[inline]
    pub(super) fn find_a_watcher(&self) {
        if self.timers.alarms.are_unwatched() {
            // As in `hand_over`.
            // UNMODELLED SeqCst, fence: in a model this thread has set the timer, and fenced after that.
            fence(SeqCst);
            if !self.crew.wake_one() {
                if self.crew.is_empty() {
                    self.idlers.claim_all();
                }
                self.seats.tell_all();
            }
        }
    }
}
